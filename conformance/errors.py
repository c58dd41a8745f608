"""The error for a user's mistake, which is shown without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """A bad call, a bad file or a missing backend: exit status 2."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    near = get_close_matches(word.lower(), names, n=1)
    return f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}"


def choose(what: str, word: object, choices: Collection[str]) -> str:
    """The choice that `word` spells, ignoring case, hyphens and underscores."""

    def bare(text: object) -> str:
        return str(text).strip().lower().replace("-", "").replace("_", "")

    for choice in choices:
        if bare(choice) == bare(word):
            return choice
    raise UsageError(f"unknown {what} {word!r}; {suggestion(str(word), choices)}")

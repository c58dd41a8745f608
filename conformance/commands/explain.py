"""`conformance explain`: how a case's output comes about."""

import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from conformance.errors import UsageError
from conformance.explain import choice, text
from conformance.explain.lesson import Lesson
from conformance.files import cases, output
from conformance.runs import settings


def main(arguments: Namespace) -> int:
    seed, target = settings.seed(arguments.seed), arguments.output
    if target:
        _check_animation(target)
    every = cases.load(arguments.file)
    if not every:
        raise UsageError(f"{arguments.file} has no cases")
    case = choice.case_named(every, arguments.name)
    lesson = Lesson(case, seed)
    if lesson.why_no_element and (target or arguments.at is not None):
        wanted = "nothing to animate" if target else "no element for --at"
        raise UsageError(f"{case.name} has {wanted}: {lesson.why_no_element}")
    at = None if lesson.why_no_element else choice.element(lesson, arguments.at)
    if target and at:  # before the text, since a closed pipe must not cost the file
        from conformance.explain import gif, scenes

        output.write_whole(target, gif.draw(scenes.film(lesson, at)))
    others = choice.alternatives(every, case, named=arguments.name is not None)
    print(*text.sections(lesson, at), *others, *[f"Wrote {target}"] * bool(target), sep="\n\n")
    return 0


def _check_animation(target: Path) -> None:
    for path in (target, Path(os.path.realpath(target))):  # a link is written through
        if path.suffix.lower() != ".gif":
            raise UsageError(f"-o writes a GIF, and {path} does not end in .gif")
    if not find_spec("matplotlib"):
        raise UsageError('-o needs matplotlib: in the checkout, run pip install ".[plot]"')
    output.check_writable(target)

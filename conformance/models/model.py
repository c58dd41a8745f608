"""What harvesting and comparing need of a model."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from conformance.errors import UsageError
from conformance.layers.dtypes import Array, from_tensor
from conformance.models.calls import Watch

Inputs = dict[str | int, Any]  # by position, or by name
UNSEEN = "no convolution or linear layer is seen to use its weights"
NOT_CALLED = "it is not called for this input"


class Slot(NamedTuple):
    """An input, as far as the model declares it. A dynamic axis is None or has a name."""

    name: str
    shape: tuple[int | str | None, ...] | None
    dtype: str


class ModelError(UsageError):
    """The model raised an exception."""


class Model(ABC):
    framework: str
    channels_last = False  # whether its framework's inputs usually are

    def __init__(self, label: str) -> None:
        self.label = label
        self.slots: list[Slot] = []
        self.examples: Inputs | None = None  # that came with it
        # As of the last run: what has weights and was not seen, each with the reason.
        self.skipped: dict[str, str] = {}

    @property
    def keywords(self) -> list[str]:
        """The names of its inputs, in order."""
        return [slot.name for slot in self.slots]

    def name_of(self, key: str | int) -> str | int:
        """The name of the input in this place, if it has one."""
        return self.keywords[key] if isinstance(key, int) and key < len(self.keywords) else key

    def in_slot_order(self, inputs: Inputs) -> list[Any]:
        names, given = [slot.name for slot in self.slots], [*map(self.name_of, inputs)]
        if len(given) != len(names) or set(given) != set(names):
            raise ModelError(f"it takes the inputs {names}, not {given}")
        values = list(inputs.values())
        return [values[given.index(name)] for name in names]

    @abstractmethod
    def forward(self, inputs: Inputs, watch: Watch) -> Any:
        """Runs it for inference, and leaves it as it was."""

    @abstractmethod
    def kinds(self) -> Mapping[str, str]:
        """The type of each layer that holds no others, by name."""

    def run(self, inputs: Inputs, watch: Watch) -> list[Array]:
        return [np.array(from_tensor(y)) for y in tensors_in(self.trace(inputs, watch))]

    def trace(self, inputs: Inputs, watch: Watch) -> Any:
        self.skipped = {}
        try:
            return self.forward(inputs, watch)
        except UsageError:
            raise
        except (Exception, SystemExit) as error:
            raise ModelError(one_line(error)) from error


def as_inputs(examples: Any) -> Inputs:
    """From one tensor, a sequence of them, or a mapping by name."""
    if isinstance(examples, Mapping):
        return dict(examples)
    return dict(enumerate(examples if isinstance(examples, list | tuple) else [examples]))


def given_inputs(positional: Sequence[Any], named: Mapping[str, Any]) -> Inputs:
    """A lone tuple, list or mapping holds the inputs."""
    return as_inputs(positional[0] if len(positional) == 1 else positional) | as_inputs(named)


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    elif hasattr(value, "__dataclass_fields__"):
        value = [getattr(value, name) for name in value.__dataclass_fields__]
    if isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)
    elif hasattr(type(value), "shape") and hasattr(type(value), "dtype"):
        yield value


def one_line(error: BaseException) -> str:
    """Frameworks wrap the cause in pages of context, colours and their own configuration."""
    text = str(error)
    if stressed := re.findall(r"\x1b\[1m([^\x1b]*)\x1b\[0m", text):
        text = stressed[-1]
    text = " ".join(text.rpartition("Exception encountered:")[2].split())
    text = text.partition(" Full object config")[0]
    return f"{type(error).__name__}: {text[:300]}{'...' * (len(text) > 300)}".removesuffix(": ")


def printable(text: str) -> str:
    """A layer's name comes from a file, and must not steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)

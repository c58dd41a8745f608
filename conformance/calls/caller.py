"""Makes one call of a backend, and watches what it does to memory that is not its own."""

import os
import traceback
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from conformance.backends import Backend
from conformance.layers.dtypes import Array, from_tensor
from conformance.layers.geometry import Geometry, Operands

# NaNs on each side of an argument: more than a vector register, and a multiple of any alignment.
_GUARD = 64
_OURS = os.path.dirname(os.path.dirname(__file__))


class Reply(NamedTuple):
    output: Any = None  # canonical; text if it was no array
    symptom: str | None = None  # what went wrong apart from the output, or "unsupported"
    message: str = ""
    seconds: float = 0


class _Argument:
    """An operand between NaNs, so that reading past it spoils the result and writing shows."""

    def __init__(self, like: Array) -> None:
        self.memory = np.full(like.size + 2 * _GUARD, np.nan, like.dtype)
        self.array = self.memory[_GUARD:-_GUARD].reshape(like.shape)

    def fill(self, values: Array) -> None:
        self.memory[_GUARD:-_GUARD].reshape(values.shape)[...] = values  # `array` may be read-only
        self.before = self._state()

    def _state(self) -> tuple[object, ...]:
        return self.array.shape, self.memory.tobytes()

    @property
    def changed(self) -> bool:
        return self._state() != self.before


class Caller:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.arguments: dict[str, _Argument] = {}
        self.last_output: Array = np.empty(0)

    def __call__(self, geometry: Geometry, operands: Operands) -> Reply:
        layouts = self.backend.layouts(geometry)
        x = self._place("input", layouts.write_input(operands.input))
        w = self._place("weight", layouts.write_weight(operands.weight, geometry.input_shape))
        b = None if operands.bias is None else self._place("bias", operands.bias)
        earlier, self.last_output = self.last_output, np.empty(0)
        earlier_bytes, start = earlier.tobytes(), perf_counter()
        try:
            # The data holds NaNs on purpose, and a user's pytest may turn warnings into errors.
            with np.errstate(all="ignore"):
                output = from_tensor(self.backend.call(geometry, Operands(x, w, b)))
        except NotImplementedError as error:
            return Reply(symptom="unsupported", message=str(error) or "NotImplementedError")
        except (Exception, SystemExit) as error:
            self.arguments.clear()  # it may have been changing them
            return Reply(symptom="error", message=describe(error))
        seconds = perf_counter() - start

        if changed := [name for name, argument in self.arguments.items() if argument.changed]:
            self.arguments.clear()
            message = f"the call changed its {changed[0]}, or the memory beside it"
            return Reply(symptom="arguments", message=message)
        if earlier.tobytes() != earlier_bytes:
            self.last_output = earlier
            message = "the call overwrote the output that the call before it had returned"
            return Reply(symptom="overwritten", message=message)
        if not isinstance(output, np.ndarray) or output.dtype.hasobject:
            return Reply(None if output is None else f"a {type(output).__name__}")
        self.last_output = output
        if output.ndim == x.ndim:
            output = layouts.read_output(output)
        return Reply(output, seconds=seconds)

    def _place(self, name: str, values: Array) -> Array:
        """Reuse the last call's array where it fits, as training does: its address is no key."""
        argument = self.arguments.get(name)
        if not argument or (argument.array.shape, argument.array.dtype) != (
            values.shape,
            values.dtype,
        ):
            argument = self.arguments[name] = _Argument(values)
        argument.fill(values)
        return argument.array


def describe(error: BaseException) -> str:
    """The exception, and the last lines of the user's or the framework's code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not f.filename.startswith((_OURS, "<frozen"))]
    lines = traceback.format_exception_only(error) + traceback.format_list(theirs[-2:])
    return "".join(lines).rstrip()

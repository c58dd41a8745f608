"""Makes one call of a backend, and watches what it does to memory that is not its own."""

import os
import traceback
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from conformance.backends.base import Backend, Declined
from conformance.layers.data import Call
from conformance.layers.dtypes import Array, from_tensor
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import Layouts

# NaNs on each side of an argument: more than a vector register, and a multiple of any alignment.
_GUARD = 64
_NAMES = ("input", "weight", "bias", "output_gradient")
_OURS = os.path.dirname(os.path.dirname(__file__))


class Reply(NamedTuple):
    output: Any = None  # canonical, or text if it was no array; a list of them for the gradients
    symptom: str | None = None  # what went wrong apart from the output, or "unsupported"
    message: str = ""
    seconds: float = 0
    grown: int = 0  # bytes by which the process has, at its largest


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
        self.last_results: list[Array] = []

    def __call__(self, geometry: Geometry, call: Call, variation: str) -> Reply:
        layouts = self.backend.layouts(geometry)
        tensors = zip(_NAMES, native(layouts, call), strict=True)
        x, w, b, dy = (None if t is None else self._place(name, t) for name, t in tensors)
        assert x is not None
        assert w is not None
        earlier, self.last_results = self.last_results, []
        earlier_bytes, start = [result.tobytes() for result in earlier], perf_counter()
        try:
            # The data holds NaNs on purpose, and a user's pytest may turn warnings into errors.
            with np.errstate(all="ignore"):
                returned = self.backend.call(geometry, Operands(x, w, b), dy, variation)
                results = [from_tensor(one) for one in ([returned] if dy is None else returned)]
        except Declined as error:
            return Reply(symptom="unsupported", message=str(error))
        except (Exception, SystemExit) as error:
            self.arguments.clear()  # it may have been changing them
            return Reply(symptom="error", message=describe(error))
        seconds = perf_counter() - start

        if changed := [name for name, argument in self.arguments.items() if argument.changed]:
            self.arguments.clear()
            message = f"the call changed its {changed[0]}, or the memory beside it"
            return Reply(symptom="arguments", message=message)
        if [result.tobytes() for result in earlier] != earlier_bytes:
            self.last_results = earlier
            message = "the call overwrote the output that the call before it had returned"
            return Reply(symptom="overwritten", message=message)
        # A gradient may be an argument passed on, and the next call fills that anew.
        memories = [argument.memory for argument in self.arguments.values()] * (dy is not None)
        self.last_results = [
            result
            for result in filter(_is_array, results)
            if not any(np.may_share_memory(result, memory) for memory in memories)
        ]
        if dy is None:
            return Reply(_canonical(results[0], x, layouts.read_output), seconds=seconds)
        dx = _canonical(results[0], x, layouts.read_input)
        dw = _canonical(results[1], w, lambda dw: layouts.read_weight(dw, x.shape))
        return Reply(
            [dx, dw, *(_canonical(db, dy, np.asarray) for db in results[2:])], seconds=seconds
        )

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


def native(layouts: Layouts, call: Call) -> list[Array | None]:
    """The input, the weight, the bias and the output's gradient, as a backend takes them."""
    x, w, b = call.operands
    dy = None if call.upstream is None else layouts.write_output(call.upstream)
    return [layouts.write_input(x), layouts.write_weight(w, x.shape), b, dy]


def _is_array(result: Any) -> bool:
    return isinstance(result, np.ndarray) and not result.dtype.hasobject


def _canonical(result: Any, like: Array, read: Callable[[Array], Array]) -> Any:
    if not _is_array(result):
        return None if result is None else f"a {type(result).__name__}"
    return read(result) if result.ndim == like.ndim else result


def describe(error: BaseException) -> str:
    """The exception, and the last lines of the user's or the framework's code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not f.filename.startswith((_OURS, "<frozen"))]
    lines = traceback.format_exception_only(error) + traceback.format_list(theirs[-2:])
    return "".join(lines).rstrip()

"""Judges one result against the reference."""

from typing import NamedTuple

import numpy as np

from conformance.layers.dtypes import DTYPES, Array, round_to
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.sums import Sums
from conformance.verdicts.limits import Limits

# Each way not to conform, with the status that it is reported under.
SYMPTOMS = {
    "values": "fail",
    "imprecise": "fail",  # wrong values that arithmetic in a half type could explain
    "nan": "fail",
    "shape": "fail",
    "dtype": "fail",
    "arguments": "fail",
    "overwritten": "fail",
    "accepted": "fail",
    "error": "error",
    "crash": "crash",
    "timeout": "timeout",
}
WRONG_VALUES = ("values", "imprecise", "nan")


class Verdict(NamedTuple):
    symptom: str | None = None  # none for a pass
    message: str = ""
    transform: bool = False  # it passed, but only as Winograd or an FFT would


PASS = Verdict()


class Expectation:
    """What a call must return. Making one does the slow work, so do it while the backend runs."""

    @np.errstate(all="ignore")
    def __init__(self, sums: Sums, operands: Operands) -> None:
        self.sums, self.noun = sums, "output" if isinstance(sums, Geometry) else "gradient"
        self.operands = clean = operands.each(lambda t: t.astype(np.float64))
        self.finite = all(t is None or np.isfinite(t).all() for t in operands)
        if not self.finite:
            clean = clean.each(lambda t: np.where(np.isfinite(t), t, 0))
        self.limits = Limits(sums, *clean)
        if not self.limits.integral:  # integers mostly come back exact, and need no limit
            _ = self.limits.direct

    @np.errstate(all="ignore")
    def judge(self, output: object) -> Verdict:
        sums = self.sums
        if not isinstance(output, np.ndarray):
            return Verdict("shape", f"returned {output}, not an array")
        if output.shape != sums.result_shape:
            wanted = list(sums.result_shape)
            return Verdict(
                "shape", f"the {self.noun}'s shape is {list(output.shape)}, not {wanted}"
            )
        if output.dtype != DTYPES[sums.dtype].numpy:
            return Verdict("dtype", f"the {self.noun}'s dtype is {output.dtype}, not {sums.dtype}")

        y = sums.by_channel(output).astype(np.float64)
        error = np.abs(y - self.limits.reference)
        spread = False
        if not self.finite:
            reached, near = self._reach()
            if (lost := reached & ~self._propagated(y)).any():
                message = self._describe(lost, lost, y, self._unclean_reference())
                return Verdict("nan", f"a NaN or infinity is swallowed: {message}")
            beyond = near & ~reached & ~np.isfinite(y)
            error[reached | beyond] = 0
            # Any kernel may multiply a NaN weight by padding; only a transform spreads an input.
            spread = bool(beyond.any() and np.isfinite(self.operands.weight).all())
        if not error.any() or (error <= self.limits.direct).all():
            return Verdict(transform=spread)
        return self._second_look(y, error, spread)

    def _second_look(self, y: Array, error: Array, spread: bool) -> Verdict:
        limits = self.limits
        limit = limits.direct_in_full()
        error[limits.may_overflow(y, limit)] = 0
        error[np.isnan(error)] = np.inf
        excess = np.maximum(error - limit, 0)
        if not excess.any():
            return Verdict(transform=spread)
        if limits.fits_transform(excess):
            return Verdict(transform=True)
        half = DTYPES["float16" if self.sums.dtype == "float16" else "bfloat16"]
        # Rounding both operands to the half type costs as much as two more terms.
        narrow = limit + 3 * limits.summed_with(half.roundoff)
        narrow[~np.isfinite(y) & (limits.magnitude >= half.huge)] = np.inf
        message = self._describe(excess > 0, error / limit, y, limits.reference, limit)
        return Verdict("imprecise" if (error <= narrow).all() else "values", message)

    def _reach(self) -> tuple[Array, Array]:
        """The outputs that a NaN or infinity must reach, and those that a transform lets it."""
        sums = self.sums
        x, w, b = self.operands
        reached = np.zeros(self.limits.reference.shape, bool)
        near = reached.copy()
        # A product with zero is left out, as kernels skip zeros and padding is not portable.
        if (bad := ~np.isfinite(x)).any():
            reached |= sums.evaluate(bad * 1.0, (w != 0) * 1.0) > 0
            near[sums.samples(bad).any((1, 2, 3))] = True
        if (bad := ~np.isfinite(w)).any():
            reached |= sums.evaluate((x != 0) * 1.0, bad * 1.0) > 0
            # A sum over the batch may mix groups, as a transform may within one sample.
            near[:, sums.filters(bad).any(1) | (self.noun == "gradient")] = True
        if b is not None:
            reached[:, ~np.isfinite(b)] = True
        return reached, near

    def _propagated(self, y: Array) -> Array:
        """A NaN will do for an infinity, since transforms and compensated sums subtract it."""
        propagated: Array = np.isnan(y)
        if np.isinf(y).any():
            true = self._unclean_reference()
            undecided = any(t is not None and np.isinf(t).any() for t in self.operands)
            propagated |= np.isinf(y) & ((y == true) | (np.isnan(true) & undecided))
        return propagated

    def _unclean_reference(self) -> Array:
        x, w, b = self.operands
        return self.sums.evaluate(x, w) + (0 if b is None else b[:, None])

    def _describe(
        self, wrong: Array, badness: Array, y: Array, true: Array, limit: Array | None = None
    ) -> str:
        place = int(np.argmax(self.as_result(badness)))
        where = [int(i) for i in np.unravel_index(place, self.sums.result_shape)]
        digits = 17 if self.sums.dtype == "float64" else 9
        plural = "outputs" if self.noun == "output" else "elements"
        text = f"{wrong.sum()} of {wrong.size} {plural} are wrong; the worst, at {where}, is "
        got, wanted = (self.as_result(values).flat[place] for values in (y, true))
        text += f"{got:.{digits}g} and should be {wanted:.{digits}g}"
        return text if limit is None else f"{text} within {self.as_result(limit).flat[place]:.2g}"

    def as_result(self, values: Array) -> Array:
        """From `[sample, filter, position]` back to the result's own shape."""
        result = np.empty(self.sums.result_shape, values.dtype)
        self.sums.by_channel(result)[...] = values
        return result

    @np.errstate(all="ignore")
    def bounds(self) -> tuple[Array, Array]:
        """The true result, and how far from it each element may be by the direct limit."""
        true, limit = self._unclean_reference(), self.limits.direct_in_full()
        return self.as_result(true), self.as_result(limit)

    @np.errstate(all="ignore")
    def check_expected(self, expected: Array) -> Verdict:
        """Holds the reference itself to a case's `expected`."""
        sums = self.sums
        blame = "`expected` and the reference disagree"
        if expected.shape != sums.result_shape:
            shapes = f"{list(expected.shape)} and should be {list(sums.result_shape)}"
            return Verdict("shape", f"{blame}: its shape, channels first, is {shapes}")
        given, true = sums.by_channel(expected), self._unclean_reference()
        limit = 2 * self.limits.dtype.roundoff * self.limits.magnitude
        error = np.abs(given - true)
        agrees = (error <= limit) | (np.isnan(given) & np.isnan(true))
        agrees |= round_to(sums.dtype, given) == round_to(sums.dtype, true)
        if agrees.all():
            return PASS
        message = self._describe(~agrees, np.where(agrees, 0, error), given, true, limit)
        return Verdict("values", f"{blame}: {message}")

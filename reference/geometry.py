"""Which shapes and parameters make a layer, and the shape of its output."""

from collections.abc import Sequence
from math import prod
from operator import index
from typing import Any, NamedTuple

Shape = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]
PerAxis = int | Sequence[int]
Padding = str | int | Sequence[int | Sequence[int]]

PADDING_NAMES = ("valid", "same", "same_lower")
PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class GeometryError(ValueError):
    """No result exists. `key` names the tensor or parameter to blame."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Plan(NamedTuple):
    """A convolution's parameters, checked and spelt out for each spatial axis."""

    stride: Shape
    dilation: Shape
    span: Shape
    padding: Pairs
    output_padding: Shape
    groups: int
    padding_mode: str
    output: Shape


def _require(holds: bool, key: str, message: str) -> None:
    if not holds:
        raise GeometryError(key, message)


def _each_axis(key: str, value: Any, rank: int) -> Sequence[Any]:
    values = tuple(value) if hasattr(value, "__len__") else (value,) * rank
    if len(values) != rank:
        raise GeometryError(key, f"{key} has {len(values)} entries for {rank} spatial axes")
    return values


def per_axis(key: str, value: PerAxis, rank: int, least: int) -> Shape:
    values = tuple(map(index, _each_axis(key, value, rank)))
    if values and min(values) < least:
        raise GeometryError(key, f"{key} must be at least {least}")
    return values


def padding_pairs(padding: Padding, rank: int) -> Pairs:
    """Explicit padding, however it is spelt, as one (before, after) pair for each axis."""
    return tuple(
        (before, after)
        for before, after in (
            per_axis("padding", entry, 2, least=0) for entry in _each_axis("padding", padding, rank)
        )
    )


def resolve_padding(
    padding: Padding, size: Shape, span: Shape, stride: Shape, transposed: bool
) -> Pairs:
    """The cells added before and after each axis, or cropped if `transposed`."""
    if not isinstance(padding, str):
        return padding_pairs(padding, len(size))
    _require(padding in PADDING_NAMES, "padding", f"unknown padding {padding!r}")
    pairs = []
    for cells, extent, step in zip(size, span, stride, strict=True):
        # `same` makes room for a last window, which has this many cells of the input under it.
        covered = step if transposed else (cells - 1) % step + 1
        total = 0 if padding == "valid" else max(extent - covered, 0)
        before = (total + 1) // 2 if padding == "same_lower" else total // 2
        pairs.append((before, total - before))
    return tuple(pairs)


def spans(kernel: Shape, dilation: Shape) -> Shape:
    return tuple((k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True))


def plan_convolution(
    x: Shape,
    w: Shape,
    rank: int,
    transposed: bool,
    stride: PerAxis = 1,
    padding: Padding = "valid",
    dilation: PerAxis = 1,
    groups: int = 1,
    padding_mode: str = "zeros",
    output_padding: PerAxis = 0,
) -> Plan:
    """Check a convolution of an input of shape `x` with a weight of shape `w`."""
    _require(len(x) == rank + 2, "input", f"the input needs {rank + 2} axes, not {len(x)}")
    _require(len(w) == rank + 2, "weight", f"the weight needs {rank + 2} axes, not {len(w)}")
    _require(min(x[1:]) >= 1, "input", "only the input's batch axis may be empty")
    _require(min(w) >= 1, "weight", "the weight is empty")
    channels = _output_channels(x[1], w, groups, transposed)

    stride = per_axis("stride", stride, rank, least=1)
    dilation = per_axis("dilation", dilation, rank, least=1)
    extra = per_axis("output_padding", output_padding, rank, least=0)
    size, span = x[2:], spans(w[2:], dilation)
    pairs = resolve_padding(padding, size, span, stride, transposed)
    _check_padding_mode(padding_mode, pairs, size)

    if transposed:
        fits = all(e < max(s, d) for e, s, d in zip(extra, stride, dilation, strict=True))
        _require(fits, "output_padding", "output_padding must be below max(stride, dilation)")
        if padding in ("same", "same_lower"):
            _require(not any(extra), "output_padding", f"{padding} takes no output_padding")
            extra = tuple(max(s - k, 0) for s, k in zip(stride, span, strict=True))
        axes = zip(size, stride, span, extra, pairs, strict=True)
        cells = tuple((n - 1) * s + k + e - sum(p) for n, s, k, e, p in axes)
        _require(min(cells) >= 1, "padding", "the padding crops the whole output away")
    else:
        padded = tuple(n + sum(p) for n, p in zip(size, pairs, strict=True))
        cells = tuple((n - k) // s + 1 for n, k, s in zip(padded, span, stride, strict=True))
        too_large = f"the kernel spans {list(span)} but the padded input is {list(padded)}"
        _require(min(cells) >= 1, "weight", too_large)
    output = (x[0], channels, *cells)
    return Plan(stride, dilation, span, pairs, extra, groups, padding_mode, output)


def _output_channels(channels: int, w: Shape, groups: int, transposed: bool) -> int:
    _require(groups >= 1, "groups", "groups must be at least 1")
    for count in (channels, w[0]):
        _require(count % groups == 0, "groups", f"{groups} groups do not divide {count} channels")
    wanted = w[0] if transposed else w[1] * groups
    mismatch = f"the weight takes {wanted} input channels but the input has {channels}"
    _require(wanted == channels, "weight", mismatch)
    return w[1] * groups if transposed else w[0]


def _check_padding_mode(mode: str, pairs: Pairs, size: Shape) -> None:
    _require(mode in PADDING_MODES, "padding_mode", f"unknown padding mode {mode!r}")
    if mode in ("reflect", "circular"):
        for pair, cells in zip(pairs, size, strict=True):
            most = cells - 1 if mode == "reflect" else cells
            too_deep = f"{mode} padding of an axis of {cells} is at most {most}, not {max(pair)}"
            _require(max(pair) <= most, "padding", too_deep)


def check_bias(b: Shape, outputs: int) -> None:
    _require(b == (outputs,), "bias", f"the bias needs shape [{outputs}], not {list(b)}")


def linear_shape(x: Shape, w: Shape) -> Shape:
    _require(len(x) >= 1, "input", "the input needs at least one axis")
    _require(len(w) == 2, "weight", f"the weight needs 2 axes, not {len(w)}")
    _require(min(w) >= 1, "weight", "the weight is empty")
    _require(x[-1] == w[1], "weight", f"the weight takes {w[1]} features but the input has {x[-1]}")
    return (*x[:-1], w[0])


def flatten_linear_shape(x: Shape, w: Shape, output_shape: Sequence[int] | None = None) -> Shape:
    _require(len(x) >= 2, "input", "the input needs a batch axis and at least one more")
    batch, outputs = linear_shape((x[0], prod(x[1:])), w)
    shape = (outputs,) if output_shape is None else tuple(output_shape)
    holds = prod(shape) == outputs and all(cells >= 1 for cells in shape)
    _require(holds, "output_shape", f"output_shape {list(shape)} does not hold {outputs} outputs")
    return (batch, *shape)

"""The operations, each described once."""

from typing import NamedTuple


class Op(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    rank: int = 0  # spatial axes; none for the linear ops
    transposed: bool = False


_WINDOW = ("stride", "padding", "dilation", "groups")

OPS = {
    op.name: op
    for op in (
        *(Op(f"conv{n}d", (*_WINDOW, "padding_mode"), n) for n in (1, 2, 3)),
        *(Op(f"conv_transpose{n}d", (*_WINDOW, "output_padding"), n, True) for n in (1, 2, 3)),
        Op("linear", ()),
        Op("flatten_linear", ("output_shape",)),
    )
}
PARAMETERS = tuple(dict.fromkeys(name for op in OPS.values() for name in op.parameters))

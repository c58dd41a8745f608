"""Numbers, lists, grids and tables as text of a bounded size."""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from itertools import product, zip_longest

import numpy as np

from conformance.layers.dtypes import Array
from conformance.reference import Shape

_WIDTH = 100
SIDE = 12  # the most rows or columns in a grid
_GUTTER = "    "
_CUT = -1  # in place of the indices that are left out

Block = list[str]


def number(value: float, digits: int = 6) -> str:
    """Whole numbers in full, so that a sum of them can be checked."""
    value = float(value)
    return str(int(value)) if value.is_integer() and abs(value) < 1e9 else f"{value:.{digits}g}"


def addition(terms: Iterable[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def subscript(name: str, index: Iterable[object]) -> str:
    return f"{name}[{', '.join(map(str, index))}]"


def listed(items: Sequence[object] | Array, most: int = 8, separator: str = ", ") -> str:
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*map(str, items[:most]), *rest])


def around(centre: int, size: int, most: int) -> range:
    """At most `most` indices below `size`, with `centre` as near their middle as can be."""
    start = max(min(centre - most // 2, size - most), 0)
    return range(start, min(start + most, size))


def wrapped(text: str, width: int) -> Block:
    """Never broken within a list, nor between a number and what is said of it."""
    text = re.sub(r"\[.*?\]|(?<=\d) \(.*?\)|=\(.*?\)(?!,)", _glued, text)
    return [line.replace("\0", " ") for line in textwrap.wrap(text, width, break_on_hyphens=False)]


def _glued(found: re.Match[str]) -> str:
    return found[0].replace(" ", "\0")


def prose(*sentences: str) -> str:
    return "\n".join(wrapped(" ".join(filter(None, sentences)), _WIDTH))


def table(rows: Sequence[Sequence[str]], left: int = 0, gap: str = "  ") -> Block:
    """The first `left` columns are flush left, and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        gap.join(
            text.ljust(width) if n < left else text.rjust(width)
            for n, (text, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def grid_rows(shape: Shape, cell: Callable[[Shape], str], centre: Shape = (0, 0)) -> list[Block]:
    """The cells of one or two axes near `centre`, with `...` for what is left out."""
    lines = []
    for size, middle in zip(shape, centre, strict=False):
        kept = around(middle, size, SIDE)
        lines.append([*[_CUT] * (kept.start > 0), *kept, *[_CUT] * (kept.stop < size)])
    return [
        ["..." if _CUT in (index := (*row, j)) else cell(index) for j in lines[-1]]
        for row in product(*lines[:-1])
    ]


def grid(title: str, values: Array, cell: Callable[[Shape], str] | None = None) -> Block:
    rows = grid_rows(np.shape(values), cell or (lambda index: number(values[index])))
    return [title, *table(rows, gap=" ")]


def beside(*blocks: Block) -> Block:
    """Side by side where they fit, and otherwise one below another."""
    lines = table([*zip_longest(*blocks, fillvalue="")], left=len(blocks), gap=_GUTTER)
    fits = max(map(len, lines)) + 2 <= _WIDTH
    return lines if fits else [line for block in blocks for line in block]


def section(heading: str, lines: Iterable[str]) -> str:
    return "\n".join([heading, *(f"  {line}".rstrip() for line in lines)])

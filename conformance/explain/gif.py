"""Draws a film with matplotlib, in pixels from the top left, and encodes it as a GIF."""

import io
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from PIL import Image
from PIL.ImageColor import getrgb

from conformance.explain.notation import wrapped
from conformance.explain.scenes import Film, Frame, Panel

_PAPER, _INK, _QUIET, _LINE, _PADDING = "#ffffff", "#1b1f24", "#57606a", "#b9c0c9", "#e2e5e9"
_LIT = {  # fill and frame
    "input": ("#cfe3fb", "#0a58b8"),
    "kernel": ("#fde3c0", "#a85b00"),
    "products": ("#e9defa", "#6b3fb0"),
    "output": ("#bfeac9", "#14632d"),
}
_LIT_PADDING = "#b4c3d6"
_CELL, _MARGIN, _GAP, _HEADING, _LEADING = 28, 20, 32, 38, 20
_LETTER = 8.5  # about the width of one in a cell or a caption
_LEAST_WIDTH = 520
_STEP_MS, _END_MS = 700, 2500


def draw(film: Film) -> bytes:
    # A user's matplotlibrc must not restyle it, and a name in another script is no error.
    with style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        stage, palette = _Stage(film), _palette()
        first, *rest = (
            stage.picture(frame).quantize(palette=palette, dither=Image.Dither.NONE)
            for frame in film.frames
        )
    durations, file = [*[_STEP_MS] * len(rest), _END_MS], io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def _palette() -> Image.Image:
    """One for all frames, so that each stores only what changed: the fills, shading into ink."""
    fills = [_PAPER, _PADDING, _LIT_PADDING, *(fill for fill, _ in _LIT.values())]
    lines = [_LINE, _QUIET, *(line for _, line in _LIT.values())]
    shades = [np.linspace(getrgb(fill), getrgb(_INK), 6) for fill in fills]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.vstack([*shades, *map(getrgb, lines)]).astype(np.uint8).tobytes())
    return palette


@cache
def _outline(text: str, size: int, anchor: float) -> Any:
    """Text as a path, since a collection of them draws far faster than as many `Text`s."""
    path = TextPath((0, 0), text.replace("$", r"\$"), size)
    shift = Affine2D().translate(-anchor * path.vertices[:, 0].max(initial=0), -0.36 * size)
    return path.transformed(shift)


def _panels(frame: Frame) -> Iterator[Panel]:
    return (panel for row in (*frame.rows, [frame.output]) for panel in row)


def _cell_width(panels: list[Panel]) -> int:
    text = max(len(text) for panel in panels for text in panel.cells.flat)
    label = max(len(str(label)) for panel in panels for label in (*panel.columns, ""))
    return int(max(_CELL, text * _LETTER + 4, label * 6 + 4))


def _height(panel: Panel) -> int:
    return len(panel.cells) * _CELL + _HEADING + 8


class _Stage:
    """Gives each panel a place that holds it in every frame."""

    def __init__(self, film: Film) -> None:
        panels = [panel for frame in film.frames for panel in _panels(frame)]
        self.output_cell = _cell_width([frame.output for frame in film.frames])
        self.cell = _cell_width([panel for panel in panels if panel.role != "output"])
        indent = 6 * max(len(str(text)) for panel in panels for text in (*panel.rows, "")) + 4

        rows = film.frames[0].rows
        widths = [
            max(self._width(row[column]) for frame in film.frames for row in frame.rows) + _GAP
            for column in range(len(rows[0]))
        ]
        *lefts, right = accumulate(widths, initial=_MARGIN + indent)
        right += indent
        width = int(max(right + self._width(film.frames[0].output) + _MARGIN, _LEAST_WIDTH))
        self.letters = int((width - 2 * _MARGIN) / _LETTER)
        title, room = " ".join(film.title.split()), int(self.letters * 0.85)
        self.title = title if len(title) <= room else f"{title[: room - 3]}..."
        self.remarks = [
            line for text in film.remarks for line in wrapped(text, int(self.letters * 1.2))
        ]

        heights = [max(map(_height, row)) for row in rows]
        *tops, bottom = accumulate(heights, initial=_MARGIN + _LEADING * (len(self.remarks) + 1))
        self.corners = [
            (left, top + (height - _height(panel)) // 2)
            for row, top, height in zip(rows, tops, heights, strict=True)
            for panel, left in zip(row, lefts, strict=True)
        ]
        spare = bottom - tops[0] - _height(film.frames[0].output)
        self.corners.append((right, tops[0] + max(spare, 0) // 2))
        self.caption_top = bottom - min(spare, 0) + _LEADING
        lines = max(len(wrapped(frame.caption, self.letters)) for frame in film.frames)
        height = self.caption_top + lines * _LEADING + 4

        self.canvas = FigureCanvasAgg(Figure((width / 64, height / 64), dpi=64))
        self.axes = self.canvas.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self.axes.set_axis_off()

    def _cell(self, panel: Panel) -> int:
        return self.output_cell if panel.role == "output" else self.cell

    def _width(self, panel: Panel) -> int:
        return int(max(panel.cells.shape[1] * self._cell(panel), len(panel.title) * 7.2))

    def picture(self, frame: Frame) -> Image.Image:
        self.boxes: list[tuple[Any, ...]] = []
        self.texts: list[tuple[Any, ...]] = []
        self._write(self.title, _MARGIN, _MARGIN, 17)
        for number, line in enumerate(self.remarks, 1):
            self._write(line, _MARGIN, _MARGIN + 2 + number * _LEADING, 12, _QUIET)
        for panel, (left, top) in zip(_panels(frame), self.corners, strict=True):
            self._place(panel, left, top)
        for number, line in enumerate(wrapped(frame.caption, self.letters)):
            self._write(line, _MARGIN, self.caption_top + number * _LEADING, 15)

        for old in [*self.axes.collections]:
            old.remove()
        thickness, corners, fills, edges = zip(*sorted(self.boxes), strict=True)  # lit ones on top
        boxes = PolyCollection(corners, facecolors=fills, edgecolors=edges, linewidths=thickness)
        paths, spots, inks = zip(*self.texts, strict=True)
        texts = PathCollection(paths, offsets=spots, offset_transform=self.axes.transData)
        texts.set(facecolors=inks, linewidths=0, transform=Affine2D(), snap=False)
        for collection in (boxes, texts):
            self.axes.add_collection(collection, autolim=False)
        self.canvas.draw()
        return Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")

    def _write(
        self, text: str, x: float, y: float, size: int, ink: str = _INK, anchor: float = 0
    ) -> None:
        """`anchor` is the share of the text that lies left of `x`."""
        if text.strip():
            self.texts.append((_outline(text, size, anchor), (x, y), ink))

    def _place(self, panel: Panel, left: int, top: int) -> None:
        self._write(panel.title, left, top + 14, 13)
        top, width = top + _HEADING, self._cell(panel)
        self._write(panel.sign, left - _GAP / 2, top + len(panel.cells) * _CELL / 2, 17, _INK, 0.55)
        for j, label in enumerate(panel.columns):
            self._write(str(label), left + (j + 0.5) * width, top - 7, 9, _QUIET, 0.5)
        for i, label in enumerate(panel.rows):
            self._write(str(label), left - 5, top + (i + 0.5) * _CELL, 9, _QUIET, 1)
        cells, lit, padding = np.broadcast_arrays(panel.cells, panel.lit, panel.padding)
        for (i, j), text in np.ndenumerate(cells):
            x, y = left + j * width, top + i * _CELL
            fill, edge = _LIT[panel.role] if lit[i, j] else (_PAPER, _LINE)
            if padding[i, j]:
                fill = _LIT_PADDING if lit[i, j] and panel.role == "input" else _PADDING
            corners = (x, y), (x + width, y), (x + width, y + _CELL), (x, y + _CELL)
            self.boxes.append((2.2 if lit[i, j] else 1.1, corners, fill, edge))
            ink = _QUIET if padding[i, j] else _INK
            self._write(text, x + width / 2, y + _CELL / 2, 13, ink, 0.5)

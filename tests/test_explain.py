"""`conformance explain`: what it shows must be what the reference computes."""

import re
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance import cli, reference
from conformance.backends.framework import channels_last
from conformance.commands import explain as command
from conformance.errors import UsageError
from conformance.explain import choice, scenes, text
from conformance.explain.lesson import Lesson
from conformance.files import cases
from conformance.layers.case import Case
from conformance.layers.geometry import Geometry
from conformance.layers.ops import OPS
from conformance.strategies import geometries

CASES = """
cases:
- {name: sweep, op: conv1d, input: {shape: [1, 2, 5]}, weight: {shape: [3, 2, 2]},
   dtype: [float32, bfloat16], matrix: {stride: [1, 2], padding: [valid, same]}}
- {name: too-large, op: conv1d, input: {shape: [1, 1, 2]}, weight: {shape: [1, 1, 3]},
   invalid: true}
- {name: empty, op: linear, input: {shape: [0, 3]}, weight: {shape: [2, 3]}}
- {name: rounded, op: linear, dtype: bfloat16, input: {values: [256, 1]},
   weight: {values: [[1, 1]]}, expected: {values: [7]}}
- {name: 'costs $1 \\\\ or $2 畳', op: conv_transpose1d, stride: 2,
   input: {values: [[[nan, 0.1]]]}, weight: {values: [[[inf, 1.0e-20]]]}}
- {name: resnet, op: conv2d, input: {shape: [1, 256, 56, 56]}, weight: {shape: [256, 256, 3, 3]}}
- {name: patches, op: conv3d, input: {shape: [1, 3, 16, 64, 64]},
   weight: {shape: [8, 3, 8, 32, 32]}}
- {name: head, op: flatten_linear, input: {shape: [2, 512, 7, 7]}, weight: {shape: [10, 25088]}}
"""


@pytest.fixture
def explain(tmp_path, capsys):
    """In this process, on `CASES` unless a file is given."""
    own = tmp_path / "cases.yaml"
    own.write_text(CASES, encoding="utf-8")

    def explain(*words, file=own):
        assert command.main(cli._parser().parse_args(["explain", *map(str, (file, *words))])) == 0
        return capsys.readouterr().out

    return explain


def true_output(lesson):
    geometry = lesson.geometry
    return getattr(reference, geometry.op)(*lesson.operands, **geometry.parameters)


def equation(line):
    """The index, the sum of the terms shown, and the total shown."""
    name, *sides = (side.strip() for side in re.sub(r"\(.*?\)", "", line).split("="))
    terms = re.findall(r"-?\d+", re.sub(r"-\s+", "-", sides[0]))
    return tuple(map(int, re.findall(r"\d+", name))), sum(map(int, terms)), int(sides[-1])


@pytest.mark.parametrize("op", OPS)
@settings(max_examples=40)
@given(data=st.data())
def test_every_sum_shown_is_the_references(op, data):
    dtype = data.draw(st.sampled_from(["float32", "bfloat16"]))
    geometry = data.draw(geometries(op, dtype).filter(lambda g: g.batch))
    lesson = Lesson(Case(geometry), data.draw(st.integers(0, 9)))
    true = true_output(lesson)
    at = tuple(data.draw(st.integers(0, size - 1)) for size in true.shape)

    shown = "\n\n".join(text.sections(lesson, at))
    line, claimed = re.search(
        r"(?sm)^(output\[[\d, ]+\] =.*?)\nThe reference gives (-?\d+)", shown
    ).groups()
    assert equation(line) == (at, true[at], true[at])
    assert int(claimed) == true[at]
    assert shown.count("\n") < 200

    frames = scenes.film(lesson, at).frames
    indices = [equation(frame.caption)[0] for frame in frames]
    assert at in indices
    assert [*map(int, frames[-1].output.cells.flat)] == [true[index] for index in indices]
    for frame in frames[:: len(frames) // 3 + 1]:
        index, added, total = equation(frame.caption)
        assert added == total == true[index]
        panels = [panel for row in frame.rows for panel in row]
        lit = [p.cells[np.broadcast_to(p.lit, p.cells.shape)] for p in panels]
        values = [np.array([int(cell or 0) for cell in cells]) for cells in lit]
        for window, kernel, products in zip(*[iter(values)] * 3, strict=True):
            np.testing.assert_array_equal(window * kernel, products)


def test_the_worked_example_shows_each_channel_and_both_layouts(explain, checkout):
    shown = explain("--at", "[0, 0, 4, 3]", file=checkout / "cases/worked-examples.yaml")
    assert (
        "Channel 0: sum 2\n"
        "  window         kernel     products\n"
        "   1   1   0      1  0 1     1 0 0\n"
        "   1   2   0     -1  1 0    -1 2 0\n"
        "  (0) (0) (0)     0 -1 0     0 0 0\n"
    ) in shown
    assert "output[0, 0, 4, 3] = 2 - 1 = 1\n" in shown
    assert "OIHW [1, 2, 3, 3]  HWIO [3, 3, 2, 1]  permute(2, 3, 1, 0)  permute(3, 2, 0, 1)" in shown
    assert "output[0, 0, 4, 3] is output[0, 4, 3, 0] in TensorFlow" in shown


def test_a_flatten_shows_its_order_and_how_to_port_its_weight():
    geometry = Geometry("flatten_linear", (1, 2, 3, 4), (5, 24))
    shown = "\n".join(text.sections(Lesson(Case(geometry), 0), (0, 0)))
    assert re.search(r"16 17 18 19 +0 1 2 3 +9 11 13 15\n", shown)  # flat, last axis, NHWC
    ours = np.arange(120).reshape(5, 24)
    theirs = channels_last(geometry).write_weight(ours, geometry.input_shape)
    there, back = re.findall(r"weight\.reshape.*", shown.replace("permute", "transpose"))
    np.testing.assert_array_equal(eval(there, {"weight": ours}), theirs)
    np.testing.assert_array_equal(eval(back, {"weight": theirs}), ours)


def test_every_built_in_case_can_be_named(checkout):
    for file in cases.find(checkout / "cases"):
        every = cases.load(file)
        for case in every[::7]:
            id = f"{file}::{case.name}[torch:native-{case.geometry.dtype}]"
            assert choice.case_named(every, id).geometry == case.geometry


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("sweep", "The rest of its matrix:\n  sweep,stride=1,padding=same\n"),
        ("sweep,padding=same[bfloat16]", "sweep,stride=1,padding=same\nconv1d bfloat16"),
        ("too-large", "no result exists, since the kernel spans [3] but the padded input is [2]"),
        ("empty", "the batch is empty, and so is the output [0, 2]"),
        ("rounded", "gives 257, which is 256 in bfloat16.\n`expected` and the reference disagree"),
    ],
)
def test_it_says_what_is_special(explain, name, wanted):
    assert wanted in explain(name)


@pytest.mark.parametrize("name", ["resnet", "patches", "head"])
def test_a_large_layer_stays_readable(explain, name):
    lines = explain(name).splitlines()
    assert len(lines) < 160
    assert max(map(len, lines)) <= 110


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["swep"], "did you mean 'sweep'?"),
        (["sweep,stride=3,padding=same"], "did you mean 'sweep,stride="),
        (["zzz"], "choose from sweep, too-large"),
        (["sweep[float64]"], "unknown dtype of this case 'float64'"),
        (["--at", "0,0"], "for each axis of the output [1, 3, 4], as in 0,2,3"),
        (["--at", "0,-1,0"], "a whole number from 0"),
        (["--at", "0,3,0"], "axis 1 runs from 0 to 2"),
        (["empty", "--at", "0,0"], "no element for --at: the batch is empty"),
        (["--seed", "x"], "a seed is a whole number"),
    ],
)
def test_a_bad_call_is_explained(explain, words, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        explain(*words)


def test_only_a_gif_is_replaced(explain, tmp_path):
    (tmp_path / "link.gif").symlink_to(tmp_path / "cases.yaml")
    for name in ("cases.yaml", "link.gif"):
        with pytest.raises(UsageError, match=r"cases\.yaml does not end in \.gif"):
            explain("-o", tmp_path / name)
    assert (tmp_path / "cases.yaml").read_text(encoding="utf-8") == CASES


def test_only_the_animation_needs_matplotlib(explain, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "The reference gives" in explain()
    with pytest.raises(UsageError, match=re.escape('pip install ".[plot]"')):
        explain("-o", tmp_path / "a.gif")


@pytest.mark.parametrize(
    ("name", "frames"), [("sweep", 4), ("rounded", 1), ("costs $1 \\\\ or $2 畳", 4)]
)
def test_the_animation_has_a_frame_for_each_output(explain, tmp_path, name, frames):
    pytest.importorskip("matplotlib")
    from PIL import Image

    explain(name, "-o", tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.format, gif.n_frames) == ("GIF", frames)


def test_the_command_exits_2_with_nothing_to_animate(python, write, tmp_path):
    pytest.importorskip("matplotlib")
    file = write("one.yaml", CASES.encode("ascii", "ignore").decode())
    done = python("conformance", "explain", file, "too-large", "-o", "a.gif")
    assert done.returncode == 2
    assert "nothing to animate: no result exists" in done.stdout
    assert not (tmp_path / "a.gif").exists()

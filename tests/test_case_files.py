import json
import re
import zlib
from itertools import islice

import jsonschema
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.errors import UsageError
from conformance.files import cases, writer
from conformance.files.case_model import json_schema
from conformance.layers.case import Case
from conformance.layers.data import supply
from conformance.layers.dtypes import DTYPES
from conformance.layers.ops import OPS
from conformance.strategies import geometries, operands
from conformance.verdicts.checking import check_expected

CLEAN = """\
cases:
  - name: plain
    op: conv2d
    input: {layout: NHWC, shape: [1, 2, 2, 1], values: [1, 2, 10, 0.001]}
    weight: {shape: [1, 1, 2, 2]}
    padding: same
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "cases.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return cases.load(path)

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("same", "SAME").replace("conv2d", "Conv2D").replace("NHWC", "nhwc"),
        CLEAN.replace("0.001", "1e-3").replace("10,", "010,"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        f"---\nformat: 1\n{CLEAN}---\n",
        "shared: &shared {op: linear, padding: same}\n"
        + CLEAN.replace("padding: same", "<<: *shared"),
    ],
    ids=["capitals", "numbers", "crlf", "bom", "utf-16", "utf-16-be", "markers", "merge"],
)
def test_files_as_people_save_them_read_as_a_clean_one(load, content):
    assert writer.as_text(load(content)) == writer.as_text(load(CLEAN))


@pytest.mark.parametrize("name", ["1.10", "007", "no", "2027-01-02", "größe"])
def test_a_name_stays_as_typed(load, name):
    assert load(CLEAN.replace("plain", name))[0].name == name


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("padding:", "pading:", 6, "unknown key 'pading'; did you mean 'padding'"),
        ("same", "smae", 6, "did you mean 'same'"),
        ("conv2d", "conv2", 3, "did you mean 'conv2d'"),
        ("{shape: [1, 1", "{shap: [1, 1", 5, "did you mean 'shape'"),
        ("cases:", "case:", 1, "did you mean 'cases'"),
        ("padding: same", "op: conv1d", 6, "'op' is repeated from line 3"),
        ("padding: same", "rtol: 1e-3", 6, "no tolerance"),
        ("padding: same", "stride: true", 6, "not a whole number"),
        ("padding: same", "stride: (1, 2)", 6, "write a list as [1, 2]"),
        ("padding: same", "stride: [1, 2, 3]", 6, "3 entries for 2 spatial axes"),
        ("padding: same", "padding: -1", 6, "outside the limits"),
        ("padding: same", "output_padding: 1", 6, "conv2d has no output_padding"),
        ("padding: same", "dilation: 2", 5, "the kernel spans [3, 3]"),
        ("padding: same", "invalid: true", 6, "has a result"),
        ("padding: same", "bias: {values: [1, 2]}", 6, "needs shape [1]"),
        ("padding: same", "bias: {value: [1]}", 6, "did you mean 'values'"),
        ("padding: same", "expected: {values: [[[[1]]]]}", 6, "values of every operand"),
        ("padding: same", "matrix: {strid: [1]}", 6, "did you mean 'stride'"),
        ("padding: same", "matrix: {stride: 2}", 6, "needs a list"),
        ("padding: same", "padding: 100000", 4, "past the limit"),
        ("    padding", "\tpadding", 6, "tab"),
        ("    op: conv2d\n", "", 2, "'op' is missing"),
        ("[1, 2, 10, 0.001]", "[[1, 2], [3]]", 4, "ragged"),
        ("[1, 2, 10, 0.001]", "[1, 2, 3]", 4, "takes 4 values, not 3"),
        ("0.001", "1e40", 4, "too large for float32"),
        ("NHWC", "NHWW", 4, "must name the axes NCHW"),
        ("[1, 1, 2, 2]", "[2, 2, 1, 5]", 5, "give their `layout`"),
        ("[1, 1, 2, 2]", "[99999, 99999, 2, 2]", 5, "past the limit"),
        ("same", "!!python/name:os.system", 6, "the tag"),
        ("same", "[" * 40 + "]" * 40, 6, "nested deeper"),
        ("same", "[" * 100_000, 6, "nest"),
        ("same", "&loop [*loop]", 6, "no anchor"),
        ("same\n", "same\n" + CLEAN[7:], 7, "the name 'plain' is repeated from line 2"),
        ("cases:", "format: 2\ncases:", 1, "reads format 1"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_gives_its_line_and_its_cause(load, old, new, line, cause):
    with pytest.raises(UsageError, match=rf"cases.yaml:{line}: .*{re.escape(cause)}"):
        load(CLEAN.replace(old, new))


def test_another_encoding_is_named(load):
    with pytest.raises(UsageError, match=r":2: .*save it as UTF-8"):
        load(CLEAN.replace("plain", "größe").encode("cp1252"))


def test_expansions_past_the_limits_are_refused(load):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else '1'] * 10)}]" for n in range(12)]
    with pytest.raises(UsageError, match="aliases expand past the limit"):
        load("\n".join([*levels, CLEAN]))
    many = list(range(1, 1000))
    with pytest.raises(UsageError, match="limit of 100,000 cases"):
        load(f"{CLEAN}    matrix: {{stride: {many}, dilation: {many}}}")
    with pytest.raises(UsageError, match="limit of 64 MiB"):
        load(b" " * (64 * 2**20 + 1))


def test_a_matrix_multiplies_with_the_dtypes(load):
    loaded = load(f"{CLEAN}    dtype: [float32, bfloat16]\n    matrix: {{stride: [1, [1, 3]]}}")
    assert [(case.name, case.geometry.stride, case.geometry.dtype) for case in loaded] == [
        ("plain,stride=1", (1, 1), "float32"),
        ("plain,stride=1", (1, 1), "bfloat16"),
        ("plain,stride=1x3", (1, 3), "float32"),
        ("plain,stride=1x3", (1, 3), "bfloat16"),
    ]


def test_flattened_columns_follow_the_input_as_written(checkout):
    case = cases.load(checkout / "cases/linear-and-flatten.yaml")[0]
    assert case.input.ravel().tolist() == [1, 3, 2, 4]
    assert not check_expected(case).symptom


def test_supplied_values_depend_on_the_case_and_the_seed_alone(load):
    def weights(content, seed):
        return np.stack(
            [call.operands.weight for call in supply(load(content)[-1], seed)]
        ).tobytes()

    crowded = CLEAN.replace("plain", "other").replace("2, 2]", "1, 2]") + CLEAN[7:]
    assert weights(CLEAN, 0) == weights(crowded, 0) != weights(CLEAN, 1)


def test_a_case_that_was_saved_with_a_seed_keeps_its_values(load):
    layer = "op: conv1d, input: {shape: [2, 4, 7]}, weight: {shape: [6, 4, 3]}, bias: true"
    (case,) = load(f"cases: [{{name: a, {layer}, dtype: float16, seed: 5}}]")
    calls = islice(supply(case, 0), 17)  # the kinds that 0.2.0 has
    tensors = (t for call in calls for t in (*call.operands, call.upstream) if t is not None)
    assert zlib.crc32(b"".join(t.tobytes() for t in tensors)) == 2245376003


@settings(max_examples=60)
@given(st.sampled_from(list(OPS)), st.sampled_from(list(DTYPES)), st.data())
def test_a_saved_case_reads_back_bit_for_bit(tmp_path_factory, op, dtype, data):
    geometry = data.draw(geometries(op, dtype, work=1e4).filter(lambda g: g.largest_tensor < 999))
    written = data.draw(operands(geometry))
    case = Case(geometry, "saved", "", *written)
    json.dumps(writer.as_entry(case), allow_nan=False)
    (read,) = cases.load(
        writer.save(writer.as_text([case]), tmp_path_factory.mktemp("saved") / "a.yaml")
    )
    assert read.geometry == geometry
    for before, after in zip(written, (read.input, read.weight, read.bias), strict=True):
        assert before is after is None or before.tobytes() == after.tobytes()


def test_the_shipped_schema_is_current_and_takes_the_built_in_cases(checkout):
    text = (checkout / "conformance/case.schema.json").read_text()
    assert text == json_schema(), "run: conformance schema > conformance/case.schema.json"
    validator = jsonschema.Draft202012Validator(json.loads(text))
    for path in cases.find(checkout / "cases"):
        validator.validate(yaml.safe_load(path.read_text()))
    assert validator.is_valid(yaml.safe_load(CLEAN.replace("same", "SAME")))
    assert not validator.is_valid(yaml.safe_load(CLEAN.replace("padding", "pading")))


RICH = """\
format: 1
cases:
  - &first
    name: a
    op: conv_transpose1d
    input: {layout: NWC, shape: [1, 2, 2], values: [1, 2, 3, 4]}
    weight: {values: [[[1, 2]], [[3, 4]]]}
    bias: {values: [1]}
    groups: 1
    padding: [[0, 1]]
    dtype: [float32, float16]
    matrix: {stride: [1, [2]]}
  - {<<: *first, name: b, expected: {shape: [1, 2, 1], values: [0, 0]}, seed: 3, repeat: 2}
  - {name: c, op: flatten_linear, input: {shape: [2, 3]}, weight: {shape: [4, 3]},
     output_shape: [4]}
"""
TOKENS = re.findall(r"\w+|\s+|.", RICH)
SCRAPS = st.sampled_from(
    [*sorted(set(TOKENS)), "", "0", "-1", "1e99", "nan", "[]", "{}", "null", "true", "same", "!!x"]
)


@settings(max_examples=600)
@given(
    st.lists(st.tuples(st.integers(0, len(TOKENS) - 1), SCRAPS | st.text(max_size=3)), max_size=3)
    | st.binary(max_size=40)
)
def test_any_text_loads_or_gets_a_message_with_its_line(tmp_path_factory, damage):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    if isinstance(damage, list):
        damage = "".join(dict(damage).get(*token) for token in enumerate(TOKENS)).encode()
    path.write_bytes(damage)
    message = None
    try:
        assert all(case.geometry.callable for case in cases.load(path))
    except UsageError as error:
        message = str(error)
    assert message is None or damage != RICH.encode()
    assert message is None or re.match(r".*any\.yaml:\d+: \S", message, re.DOTALL)

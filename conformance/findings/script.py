"""A finding in a framework as a script for its bug report: NumPy and that framework alone."""

import base64
import io
import os
import platform
import textwrap
from collections.abc import Iterator

import numpy as np

from conformance import backends
from conformance.backends.base import Description
from conformance.backends.framework import Framework
from conformance.calls.caller import native
from conformance.findings.evidence import Evidence
from conformance.findings.finding import Finding
from conformance.layers.data import Call, supply
from conformance.layers.dtypes import Array
from conformance.layers.geometry import Geometry
from conformance.layers.layout import Layouts
from conformance.layers.sums import GRADIENTS
from conformance.reports.machine import cpu, instruction_sets
from conformance.verdicts.verdict import WRONG_VALUES

_WRITTEN_ELEMENTS = 150  # a larger tensor is packed into one line
_MOST_ELEMENTS, _MOST_CALLS = 2**23, 20  # past these it would be no script to post
# These choose a framework's kernels. They are listed by name, so that no secret is copied.
_SETTINGS = (
    *("ATEN_CPU_CAPABILITY", "DNNL_MAX_CPU_ISA", "ONEDNN_MAX_CPU_ISA", "OMP_NUM_THREADS"),
    *("ONEDNN_DEFAULT_FPMATH_MODE", "TF_ENABLE_ONEDNN_OPTS"),
)
_POISON = """\
import ctypes
ctypes.CDLL(None).mallopt(-6, 128)  # glibc fills new memory, so that reading it unwritten shows
"""
_UNPACK = """\
def unpack(text):
    import base64, io
    return np.load(io.BytesIO(base64.b64decode(text)))["arr_0"]

"""


def script(finding: Finding, backend: str, description: Description) -> str | None:
    """It fails where the fault is, and ends quietly where it is mended."""
    if sum(case.geometry.largest_tensor for case in finding.cases) > _MOST_ELEMENTS:
        return None
    calls = [(case.geometry, call) for case in finding.cases for call in supply(case, 0)]
    calls = [
        (g, c) for g, c in calls if c.upstream is None or not description.declines_gradients(g)
    ]
    if len(calls) > _MOST_CALLS:
        return None
    adapter, check = backends.adapter(backend), finding.check
    body = ""
    for geometry, call in calls:
        last = call is calls[-1][1]
        body += adapter.program(geometry, call.upstream is not None, check.variation)
        arguments = native(adapter.layouts(geometry), call)
        names = ["x", "w", "b", *["dy"] * (call.upstream is not None)]
        body += "".join(f"{n} = {_literal(t)}\n" for n, t in zip(names, arguments, strict=False))
        run = f"run({', '.join(names)})"
        body += "\n".join(_judging(finding, adapter, call, run)) + "\n" if last else f"{run}\n\n"

    settings = {name: os.environ[name] for name in _SETTINGS if name in os.environ}
    imports = f"import os\nos.environ.update({settings!r})\n" * bool(settings)
    imports += "import numpy as np\n" + "import ml_dtypes  # for bfloat16\n" * ("bfloat16" in body)
    if platform.libc_ver()[0] == "glibc" and not finding.diagnosis.causes:
        imports += _POISON
    header = "".join(f"# {line}\n" for line in _header(finding, backend, description))
    return f"{header}{imports}{adapter.setup()}\n{_UNPACK * ('unpack(' in body)}{body}"


def _header(finding: Finding, backend: str, description: Description) -> Iterator[str]:
    packages = {
        **description.packages,
        "NumPy": np.__version__,
        "Python": platform.python_version(),
    }
    yield f"{backend}: {finding.geometry}"
    # A framework's message may hold anything, and must stay a comment.
    message = textwrap.shorten(finding.check.message.partition("\n")[0], 300)
    yield "".join(character for character in message if character.isprintable())
    yield from filter(None, [finding.manner])
    yield ", ".join(f"{name} {version}" for name, version in packages.items())
    yield ", ".join([f"CPU: {cpu()}", *instruction_sets(), f"on {platform.system()}"])


def _judging(finding: Finding, adapter: Framework, call: Call, run: str) -> Iterator[str]:
    geometry, check = finding.geometry, finding.check
    symptom, repeat = check.verdict.symptom, finding.cases[-1].repeat
    run += f"[{GRADIENTS.index(check.result)}]" if check.result in GRADIENTS else ""
    lines = [f"y = {run}"]
    if not geometry.valid:
        lines = [
            "try:",
            f"    y = {run}",
            "except Exception:",
            "    y = np.empty(0)  # as it should",
        ]
        lines.append("assert y.size == 0, f'no result exists, but it returned one of {y.shape}'")
    elif symptom in (*WRONG_VALUES, "shape", "dtype"):
        evidence = Evidence.of(geometry, call, check.result, np.empty(0))
        layouts = adapter.layouts(geometry)
        true, limit = (_as_returned(t, check.result, geometry, layouts) for t in evidence.bounds)
        lines.append(f"assert (y.shape, y.dtype) == ({true.shape}, x.dtype), (y.shape, y.dtype)")
        if symptom in WRONG_VALUES:
            yield f"expected = {_literal(true)}"
            yield f"limit = {_literal(_rounded_up(limit))}  # what rounding can explain"
            lines += [
                "y = y.astype('float64')",
                "right = (abs(y - expected) <= limit) | ~(np.isfinite(y) | np.isfinite(expected))",
                "assert right.all(), f'got {y[~right]} where {expected[~right]} is right'",
            ]
    elif symptom == "arguments":
        yield "arguments = x.tobytes(), w.tobytes(), np.asarray(b).tobytes()"
        lines.append("assert arguments == (x.tobytes(), w.tobytes(), np.asarray(b).tobytes())")
    yield (
        f"for _ in range({repeat}):\n{textwrap.indent(chr(10).join(lines), '    ')}"
        if repeat > 1
        else "\n".join(lines)
    )


def _as_returned(tensor: Array, result: str, geometry: Geometry, layouts: Layouts) -> Array:
    if result == "weight-gradient":
        return layouts.write_weight(tensor, geometry.input_shape)
    if result == "bias-gradient":
        return tensor
    return (
        layouts.write_input(tensor) if result == "input-gradient" else layouts.write_output(tensor)
    )


def _rounded_up(limit: Array) -> Array:
    """To two digits."""
    return np.array([float(f"{1.06 * value:.2g}") for value in limit.flat]).reshape(limit.shape)


def _literal(tensor: Array | None) -> str:
    if tensor is None:
        return "None"
    dtype = tensor.dtype.name
    wide = tensor.astype(np.float64 if dtype == "float64" else np.float32, order="C")
    if tensor.size > _WRITTEN_ELEMENTS:
        packed = io.BytesIO()
        np.savez_compressed(packed, wide)
        return f"unpack({base64.b64encode(packed.getvalue()).decode()!r}).astype({dtype!r})"
    values = ", ".join(str(v) if np.isfinite(v) else f"float('{v}')" for v in wide.flat)
    return f"np.array([{values}], {dtype!r}).reshape({tensor.shape})"

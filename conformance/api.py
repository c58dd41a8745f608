"""Checks for a user's own tests."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from conformance.backends.kernel import Kernels
from conformance.errors import UsageError, choose, suggestion
from conformance.layers.dtypes import DTYPES, Array, from_tensor
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.layout import Layouts
from conformance.layers.ops import OPS
from conformance.reference import check_bias
from conformance.verdicts.verdict import Expectation, Verdict

_YOUR_KERNEL = "your_kernel.py"  # in a replay command, where no file is known


def check_kernel(
    kernel: Callable[..., Any] | str | os.PathLike[str],
    op: str | None = None,
    *,
    seed: int = 0,
    minutes: float | None = None,
    failures: str | os.PathLike[str] | None = None,
) -> int:
    """Run the built-in cases and the search, and return the number of checks.

    `kernel` is a function, which runs in this process, or the path of a kernel file, which gets a
    process of its own. `op` is by default the function's name, or every op in the file. Raises
    `AssertionError` at the first finding, or with all that `minutes` of searching finds. They are
    saved too if `failures` names a folder.
    """
    __tracebackhide__ = True
    # Imported here, so that `assert_conforms` does not wait for Hypothesis and the file readers.
    from conformance.calls.runner import LocalRunner, Runner
    from conformance.reports import summary
    from conformance.reports.results import FAILING, exit_status
    from conformance.runs.gate import Gate
    from conformance.runs.settings import Settings, duration
    from conformance.runs.settings import seed as whole

    runners: dict[str, Runner] = {}
    if callable(kernel):
        name = getattr(kernel, "__name__", "kernel")
        if op is None and name not in OPS:
            raise UsageError(f"{name!r} is not the name of an op, so pass one, as in op='conv2d'")
        op = choose("op", op or name, OPS)
        runners[name] = LocalRunner(Kernels({op: kernel}))
    else:
        name = os.fspath(kernel)
    settings = Settings(
        [name],
        ops=[choose("op", op, OPS)] if op else list(OPS),
        seed=whole(str(seed)),
        minutes=None if minutes is None else duration(str(minutes)),
        failures=None if failures is None else Path(failures),
        stop_early=minutes is None,
    )
    results = []
    with closing(Gate(settings, runners)) as gate:
        jobs = [job for _, group in gate.built_in_groups() for job in group]
        jobs += gate.search_jobs()
        gate.expect(jobs)
        for job in jobs:
            results += (latest := gate.run(job))
            if settings.stop_early and any(result.status in FAILING for result in latest):
                break
    if status := exit_status(results):
        text = "\n".join(summary.failures(results)) if status == 1 else "it declined every case"
        raise AssertionError(f"{name} does not conform:\n{text}")
    return sum(result.checks for result in results)


def assert_conforms(
    output: Any,
    op: str,
    input: Any,
    weight: Any,
    bias: Any = None,
    *,
    input_layout: str | None = None,
    weight_layout: str | None = None,
    output_layout: str | None = None,
    **parameters: Any,
) -> None:
    """Raise `AssertionError` unless `output` is what `op` gives for these operands.

    Tensors may be NumPy's, torch's, TensorFlow's or JAX's. The input's dtype is the layer's.
    `parameters` are those of the function in `conformance.reference`.
    """
    __tracebackhide__ = True
    described = OPS[choose("op", op, OPS)]
    for name in parameters:
        if name not in described.parameters:
            advice = suggestion(name, (*described.parameters, "bias"))
            raise UsageError(f"{described.name} has no parameter {name!r}; {advice}")
    x, w, y = (np.asarray(from_tensor(tensor)) for tensor in (input, weight, output))
    b = None if bias is None else np.asarray(from_tensor(bias))
    dtype = choose("dtype of the input", x.dtype.name, DTYPES)
    if w.dtype != x.dtype:
        raise UsageError(f"the weight is {w.dtype} but the input is {x.dtype}")

    given = (layout and layout.upper() for layout in (input_layout, weight_layout, output_layout))
    layouts = Layouts(described, *given)
    x, w = layouts.read_input(x), layouts.read_weight(w, x.shape)
    if isinstance(parameters.get("padding"), str):
        parameters["padding"] = parameters["padding"].lower()
    geometry = Geometry(described.name, x.shape, w.shape, b is not None, dtype, **parameters)
    shape = geometry.result_shape  # which raises for an impossible layer
    if b is not None:
        check_bias(b.shape, geometry.out_channels)
    if y.ndim == len(shape):
        y = layouts.read_output(y)
    operands = Operands(x, w, b)
    verdict = Expectation(geometry, operands).judge(y)
    if verdict.symptom:
        raise AssertionError(_message(geometry, operands, y, verdict))


def _message(geometry: Geometry, operands: Operands, y: Array, verdict: Verdict) -> str:
    # Imported here, so that a passing call pays nothing for it.
    from conformance.findings.causes import diagnose
    from conformance.findings.evidence import Evidence
    from conformance.findings.finding import Finding
    from conformance.layers.case import Case
    from conformance.verdicts.checking import Check

    finding = Finding([Case(geometry, "asserted", "", *operands)], Check("", verdict), set())
    if verdict.symptom != "dtype" and y.dtype == operands.input.dtype:
        finding.diagnosis = diagnose(Evidence(geometry, *operands, y))
    return finding.report(_YOUR_KERNEL)

"""Scores PyTorch's OpInfo samples, judged by `assert_close`, on the same kernels.

Needs `pip install expecttest`. The expected values are torch's own, in the kernel's dtype.
"""

import inspect
import warnings
from importlib import import_module

import torch
import torch.nn.functional as F
from torch.testing._internal.common_methods_invocations import op_db

from conformance.backends.kernel import Kernels
from conformance.layers.dtypes import from_tensor, to_torch
from conformance.layers.geometry import Geometry, Operands
from conformance.layers.ops import OPS

from .mutation import SETS


def samples(op, dtype):
    """Each sample as a geometry, its operands and torch's output."""
    name = "linear" if op == "flatten_linear" else op  # OpInfo has no flatten with a linear
    info = next(info for info in op_db if info.name == f"nn.functional.{name}")
    for sample in info.sample_inputs("cpu", getattr(torch, dtype)):
        x, w, b = (sample.input, *sample.args, None)[:3]
        rank = OPS[op].rank
        if rank and x.ndim == rank + 1:
            x = x[None]
        if op == "flatten_linear" and x.ndim != 2:
            continue
        parameters = {key: v for key, v in sample.kwargs.items() if key in OPS[op].parameters}
        for key, value in parameters.items():
            if isinstance(value, tuple) and len(value) == 1:
                parameters[key] = value[0]
        geometry = Geometry(op, x.shape, w.shape, b is not None, dtype, **parameters)
        if geometry.valid:
            operands = Operands(x, w, b).each(lambda t: from_tensor(t).copy())
            yield geometry, operands, getattr(F, name)(x, w, b, **parameters)


def rejects(op, function):
    inspect.getmodule(function).__dict__.get("kept", {}).clear()
    backend = Kernels({op: function})
    for _, dtype in backend.description.support:
        for geometry, operands, expected in samples(op, dtype):
            if not backend.description.declines(geometry):
                try:
                    output = to_torch(backend.call(geometry, operands).copy())
                    torch.testing.assert_close(output, expected)
                except NotImplementedError:
                    pass
                except Exception:
                    return True
    return False


def main():
    warnings.simplefilter("ignore")
    for which in SETS:
        kernels = import_module(f"benchmarks.kernels.{which}").KERNELS
        rejected = [name for name, (op, function) in kernels.items() if rejects(op, function)]
        print(f"{which}: rejects {len(rejected)} of {len(kernels)}: {', '.join(rejected)}\n")


if __name__ == "__main__":
    main()

"""A correct channels-last kernel in C, compiled on import and called through ctypes.

conformance run --backend examples/channels_last.py
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import conformance

with tempfile.TemporaryDirectory() as folder:
    source, built = Path(__file__).with_suffix(".c"), f"{folder}/kernel.so"
    subprocess.run(["cc", "-O3", "-shared", "-fPIC", source, "-o", built], check=True)
    library = ctypes.CDLL(built)
library.conv2d.argtypes = [ctypes.c_void_p] * 4 + [ctypes.c_ssize_t] * 4 + [ctypes.c_void_p] * 2
library.conv2d.restype = None


@conformance.kernel(input="NHWC", weight="HWIO")
def conv2d(input, weight, bias, *, stride, padding, dilation, groups):
    axes = np.empty((2, 6), np.intp)
    for axis, (before, after) in enumerate(padding):
        size, kernel = input.shape[1 + axis], weight.shape[axis]
        cells = (before + size + after - (kernel - 1) * dilation[axis] - 1) // stride[axis] + 1
        axes[axis] = size, cells, kernel, stride[axis], dilation[axis], before
    y = np.empty((len(input), *axes[:, 1], weight.shape[3]), np.float32)
    tensors = [None if t is None else t.ctypes.data for t in (input, weight, bias, y)]
    counts = len(input), groups, weight.shape[2], weight.shape[3] // groups
    library.conv2d(*tensors, *counts, axes[0].ctypes.data, axes[1].ctypes.data)
    return y

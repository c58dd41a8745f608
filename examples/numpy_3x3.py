"""A handwritten convolution that was only ever tried on 3x3 kernels, and is wrong for others.

conformance run --backend examples/numpy_3x3.py
"""

import numpy as np


def conv2d(input, weight, bias, *, padding):
    x = np.pad(input, ((0, 0), (0, 0), *padding))
    height, width = max(x.shape[2] - 2, 0), max(x.shape[3] - 2, 0)  # the fault: 2 is 3 - 1
    y = np.zeros((len(x), len(weight), height, width), x.dtype)
    for i, j in np.ndindex(weight.shape[2:]):
        window = x[:, :, i : i + height, j : j + width]
        y += np.tensordot(weight[:, :, i, j], window, (1, 1)).swapaxes(0, 1)
    return y if bias is None else y + bias[:, None, None]

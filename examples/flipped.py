"""A convolution as a textbook defines it, which is not what a network computes.

conformance run --backend examples/flipped.py
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def conv2d(input, weight, bias, *, padding):
    windows = sliding_window_view(
        np.pad(input, ((0, 0), (0, 0), *padding)), weight.shape[2:], (2, 3)
    )
    y = np.einsum("nchwij,ocij->nohw", windows, weight[:, :, ::-1, ::-1], optimize=True)
    return y if bias is None else y + bias[:, None, None]

"""The NumPy conv2d that the speed benchmark checks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def conv2d(input, weight, bias, *, stride, padding, dilation, groups):
    outputs, channels, *kernel = weight.shape
    span = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    windows = sliding_window_view(np.pad(input, ((0, 0), (0, 0), *padding)), span, axis=(2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    windows = windows.reshape(len(input), groups, channels, *windows.shape[2:])
    filters = weight.reshape(groups, -1, channels, *kernel)
    y = np.einsum("ngchwij,gocij->ngohw", windows, filters, optimize=True)
    y = y.reshape(len(input), outputs, *y.shape[3:])
    return y if bias is None else y + bias[:, None, None]

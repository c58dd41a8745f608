"""The four floating-point types."""

from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


class DType(NamedTuple):
    numpy: np.dtype[Any]
    roundoff: float  # half the gap between 1 and the next value
    tiny: float  # the smallest normal value
    huge: float  # the largest finite value
    accumulator: str  # the narrowest type that a sound kernel sums in


def _describe(scalar: type, accumulator: str) -> DType:
    info = ml_dtypes.finfo(scalar)
    limits = float(info.eps) / 2, float(info.smallest_normal), float(info.max)
    return DType(np.dtype(scalar), *limits, accumulator)


DTYPES = {
    "float32": _describe(np.float32, "float32"),
    "float64": _describe(np.float64, "float64"),
    "float16": _describe(np.float16, "float32"),
    "bfloat16": _describe(ml_dtypes.bfloat16, "float32"),
}


def round_to(dtype: str, values: ArrayLike) -> Array:
    return np.asarray(values).astype(DTYPES[dtype].numpy, order="C", copy=False)


def from_tensor(tensor: Any) -> Any:
    """A torch, TensorFlow or JAX tensor as a NumPy array of its dtype; anything else as it is."""
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
        if str(tensor.dtype) == "torch.bfloat16":  # which torch cannot hand to NumPy
            return round_to("bfloat16", tensor.float().numpy())
        return tensor.numpy()
    return np.asarray(tensor) if hasattr(tensor, "__array__") else tensor


def to_torch(array: Array) -> Any:
    """A tensor that shares the array's memory, so that a write to it shows."""
    import torch

    if array.dtype == DTYPES["bfloat16"].numpy:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)

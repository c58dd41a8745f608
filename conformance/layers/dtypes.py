"""The four floating-point types."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class DType:
    name: str
    bits: int  # significant ones
    top: int  # the largest exponent
    accumulator: str  # the narrowest type that a sound kernel sums in

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self.name == "bfloat16":
            import ml_dtypes  # noqa: F401  # it teaches NumPy the name, and takes up to a second
        return np.dtype(self.name)

    @cached_property
    def roundoff(self) -> float:
        """Half the gap between 1 and the next value."""
        return 2.0**-self.bits

    @cached_property
    def tiny(self) -> float:
        """The smallest normal value."""
        return 2.0 ** (1 - self.top)

    @cached_property
    def huge(self) -> float:
        """The largest finite value."""
        return (2 - 2 * self.roundoff) * 2.0**self.top


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("float32", 24, 127, "float32"),
        DType("float64", 53, 1023, "float64"),
        DType("float16", 11, 15, "float32"),
        DType("bfloat16", 8, 127, "float32"),
    )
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

    if array.dtype.type.__name__ == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)

"""Small models for the tests of harvest and compare."""

import io
import warnings

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")
onnx = pytest.importorskip("onnx")
torch.set_num_threads(1)  # the models are tiny, and a second thread only spins
nn, F, layers = torch.nn, torch.nn.functional, keras.layers


class Net(nn.Module):
    """A module from its `forward(self, *inputs)` and its parts."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def trained(model):
    """With no weight, bias or statistic left at its default."""
    random = np.random.default_rng(0)
    if isinstance(model, keras.Layer):
        for w in model.weights:
            scale = np.prod(w.shape[:-1]) ** -0.5 if len(w.shape) > 1 else 0.3
            positive = w.name in ("gamma", "moving_variance")
            w.assign(
                random.uniform(0.5, 1.5, w.shape) if positive else random.normal(0, scale, w.shape)
            )
        return model
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            positive = tensor.ndim == 1 and name.endswith(("weight", "running_var"))
            scale = tensor[0].numel() ** -0.5 if tensor.ndim > 1 else 0.3
            shape = tensor.shape
            values = random.uniform(0.5, 1.5, shape) if positive else random.normal(0, scale, shape)
            tensor.copy_(torch.tensor(values))
    return model


def holding(layer, weight, bias=None):
    """The torch layer, with these values whatever their shape."""
    layer.weight = nn.Parameter(torch.tensor(np.array(weight)))
    layer.bias = None if bias is None else nn.Parameter(torch.tensor(np.array(bias)))
    return layer


def stack(shape, *parts):
    return trained(keras.Sequential([keras.Input(shape), *parts]))


def exported(module, *inputs, **options):
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), inputs, file, dynamo=False, **options)
    return onnx.load_model_from_string(file.getvalue())


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))

"""A Keras network and its port to torch.

conformance compare examples/port.py:original examples/port.py:port
"""

from functools import cache

import keras
import numpy as np
import torch
from keras import layers
from torch import nn
from torch.nn import functional as F

from conformance import convert


@cache
def original():
    model = keras.Sequential(
        [
            keras.Input((16, 12, 3)),
            layers.Conv2D(8, 3, strides=2, padding="same", activation="relu", name="stem"),
            layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2, name="depthwise"),
            layers.ReLU(),
            layers.Conv2DTranspose(4, 3, strides=2, padding="same", activation="relu", name="up"),
            layers.Flatten(),
            layers.Dense(10, name="head"),
        ]
    )
    random = np.random.default_rng(0)  # in place of training
    model.set_weights([random.normal(0, 0.2, w.shape) for w in model.get_weights()])
    return model


class Port(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, stride=2)
        self.depthwise = nn.Conv2d(8, 16, 3, padding=1, groups=8)
        self.up = nn.ConvTranspose2d(16, 4, 3, stride=2)
        self.head = nn.Linear(4 * 16 * 12, 10)
        self.pad = convert.torch_pad(convert.same_padding((16, 12), kernel=3, stride=2))
        self.crop = convert.torch_pad(convert.same_crop((3, 3), stride=2), crop=True)

    def forward(self, x):
        x = self.stem(F.pad(x, self.pad)).relu()
        x = self.depthwise(x).relu()
        x = F.pad(self.up(x), self.crop).relu()
        return self.head(x.flatten(1))


def port():
    model = Port()
    for name, op, options in (
        ("stem", "conv2d", {}),
        ("depthwise", "depthwise_conv2d", {}),
        ("up", "conv_transpose2d", {}),
        ("head", "flatten_linear", {"input_shape": (None, 16, 12, 4)}),
    ):
        kernel, bias = original().get_layer(name).get_weights()
        weight = convert.weight(kernel, op, "keras", "torch", **options)
        state = {"weight": torch.tensor(weight), "bias": torch.tensor(bias)}
        model.get_submodule(name).load_state_dict(state)
    return model

"""The reference beside its peers: float64, one thread, layers of real networks."""

import argparse
import os
import statistics
import time
from functools import cache, partial
from math import prod

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", TF_CPP_MIN_LOG_LEVEL="2")
os.environ.update(ORT_DISABLE_TELEMETRY="1", JAX_ENABLE_X64="1")
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # XLA has no other switch

import numpy as np

from conformance import reference

# The op, the input's shape, the weight's, and stride, padding and groups.
LAYERS = {
    "dense": {
        "ResNet 56": ("conv2d", (1, 64, 56, 56), (64, 64, 3, 3), 1, 1, 1),
        "ResNet 28": ("conv2d", (1, 128, 28, 28), (128, 128, 3, 3), 1, 1, 1),
        "ResNet 14, batch 8": ("conv2d", (8, 256, 14, 14), (256, 256, 3, 3), 1, 1, 1),
        "ResNet 7": ("conv2d", (1, 512, 7, 7), (512, 512, 3, 3), 1, 1, 1),
        "VGG 112": ("conv2d", (1, 128, 112, 112), (128, 128, 3, 3), 1, 1, 1),
    },
    "pointwise": {
        "ResNet expand": ("conv2d", (1, 64, 56, 56), (256, 64, 1, 1), 1, 0, 1),
        "ResNet reduce": ("conv2d", (1, 1024, 14, 14), (256, 1024, 1, 1), 1, 0, 1),
        "MobileNet project": ("conv2d", (1, 144, 56, 56), (24, 144, 1, 1), 1, 0, 1),
    },
    "depthwise": {
        "MobileNet 112": ("conv2d", (1, 32, 112, 112), (32, 1, 3, 3), 1, 1, 32),
        "MobileNet 56, stride 2": ("conv2d", (1, 144, 56, 56), (144, 1, 3, 3), 2, 1, 144),
        "MobileNet 14": ("conv2d", (1, 512, 14, 14), (512, 1, 3, 3), 1, 1, 512),
        "ConvNeXt": ("conv2d", (1, 96, 56, 56), (96, 1, 7, 7), 1, 3, 96),
    },
    "grouped": {
        "ResNeXt 56": ("conv2d", (1, 128, 56, 56), (128, 4, 3, 3), 1, 1, 32),
        "ResNeXt 14": ("conv2d", (1, 512, 14, 14), (512, 16, 3, 3), 1, 1, 32),
        "AlexNet": ("conv2d", (1, 96, 27, 27), (256, 48, 5, 5), 1, 2, 2),
    },
    "strided": {
        "ResNet stem": ("conv2d", (1, 3, 224, 224), (64, 3, 7, 7), 2, 3, 1),
        "ResNet 3x3": ("conv2d", (1, 128, 56, 56), (128, 128, 3, 3), 2, 1, 1),
        "ResNet shortcut": ("conv2d", (1, 256, 56, 56), (512, 256, 1, 1), 2, 0, 1),
        "ViT patches": ("conv2d", (1, 3, 224, 224), (768, 3, 16, 16), 16, 0, 1),
    },
}
OTHERS = {
    "Whisper": ("conv1d", (1, 384, 3000), (384, 384, 3), 2, 1, 1),
    "Conformer depthwise": ("conv1d", (4, 256, 200), (256, 1, 31), 1, 15, 256),
    "3D U-Net": ("conv3d", (1, 32, 24, 24, 24), (32, 32, 3, 3, 3), 1, 1, 1),
    "U-Net up": ("conv_transpose2d", (1, 128, 56, 56), (128, 64, 2, 2), 2, 0, 1),
    "DCGAN up": ("conv_transpose2d", (8, 256, 8, 8), (256, 128, 4, 4), 2, 1, 1),
    "HiFi-GAN up": ("conv_transpose1d", (1, 256, 256), (256, 128, 16), 8, 4, 1),
    "BERT": ("linear", (2, 128, 768), (3072, 768), 1, 0, 1),
}


def seconds(*calls):
    """The best time of each. They take turns, so that a busy moment costs them all."""
    best, deadline = [float("inf")] * len(calls), time.perf_counter() + 0.3 * len(calls)
    for turn in range(200):
        if turn > 2 and time.perf_counter() > deadline:
            break
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def keywords(op, stride, padding, groups):
    return {} if op == "linear" else {"stride": stride, "padding": padding, "groups": groups}


def ours(op, x, w, *window):
    return partial(getattr(reference, op), x, w, **keywords(op, *window))


@cache
def _torch():
    import torch

    torch.set_num_threads(1)
    return torch


def torch(op, x, w, *window):
    function = getattr(_torch().nn.functional, op)
    return partial(function, *map(_torch().from_numpy, (x, w)), **keywords(op, *window))


def onnx(op, x, w, stride, padding, groups):
    from onnx import helper
    from onnx.reference import ReferenceEvaluator

    window = {"strides": [stride] * 2, "pads": [padding] * 4, "group": groups}
    node = helper.make_node("Conv", ["x", "w"], ["y"], **window)
    return partial(ReferenceEvaluator(node).run, None, {"x": x, "w": w})


def tensorflow(op, x, w, stride, padding, groups):
    import tensorflow as tf

    x, w = tf.constant(x.transpose(0, 2, 3, 1)), tf.constant(w.transpose(2, 3, 1, 0))
    window = [1, stride, stride, 1], [[0, 0], [padding] * 2, [padding] * 2, [0, 0]]
    if groups == x.shape[3]:
        return partial(tf.nn.depthwise_conv2d, x, tf.transpose(w, [0, 1, 3, 2]), *window)
    return partial(tf.nn.conv2d, x, w, *window)


def jax(op, x, w, stride, padding, groups):
    import jax

    window = {"window_strides": (stride,) * 2, "padding": [(padding, padding)] * 2}
    conv = jax.jit(partial(jax.lax.conv_general_dilated, **window, feature_group_count=groups))
    x, w = jax.numpy.asarray(x), jax.numpy.asarray(w)
    return lambda: conv(x, w).block_until_ready()


def matmul(op, x, w, *window):
    """A bare product with as many multiplications, of matrices that are already there."""
    y = ours(op, x, w, *window)()
    columns = np.ones((w[0].size, len(y) * prod(y.shape[2:])))
    return partial(np.matmul, w.reshape(len(w), -1), columns)


def operands(x_shape, w_shape):
    return map(np.random.default_rng(0).standard_normal, (x_shape, w_shape))


def forward(peers):
    print(f"{'time of each peer over ours':36}{'ms':>7}", *(f"{p.__name__:>11}" for p in peers))
    ratios = {peer: [] for peer in peers}
    for kind, layers in LAYERS.items():
        for name, (op, x, w, *window) in layers.items():
            x, w = operands(x, w)
            chosen = [peer for peer in peers if peer is not matmul or kind == "dense"]
            own, *others = seconds(*(peer(op, x, w, *window) for peer in (ours, *chosen)))
            for peer, other in zip(chosen, others, strict=True):
                ratios[peer].append(other / own)
            print(f"{kind:11}{name:25}{own * 1e3:7.2f}", *(f"{t / own:11.2f}" for t in others))
    for label, summary in (("geometric mean", statistics.geometric_mean), ("least", min)):
        print(f"{label:43}", *(f"{summary(ratios[peer]):11.2f}" for peer in peers))


def other_paths():
    print(f"\n{'time of torch over ours':36}{'ms':>7}    forward      ms  gradients")
    conv2d = {name: layer for layers in LAYERS.values() for name, layer in [*layers.items()][:1]}
    for name, (op, x, w, *window) in (conv2d | OTHERS).items():
        x, w = operands(x, w)
        own, other = seconds(ours(op, x, w, *window), torch(op, x, w, *window))
        call = torch(op, x, w, *window)
        tensors = [tensor.requires_grad_() for tensor in call.args]
        y = call()
        own_back, other_back = seconds(
            partial(reference.gradients, op, x, w, y.detach().numpy(), **keywords(op, *window)),
            partial(_torch().autograd.grad, y, tensors, y.detach(), retain_graph=True),
        )
        columns = f"{own * 1e3:7.2f}{other / own:11.2f}{own_back * 1e3:8.2f}"
        print(f"{op:17}{name:19}{columns}{other_back / own_back:11.2f}")


def main():
    peers = {peer.__name__: peer for peer in (torch, onnx, tensorflow, jax, matmul)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="append", choices=peers, help="default: all")
    chosen = parser.parse_args().peer or peers
    forward([peer for name, peer in peers.items() if name in chosen])
    other_paths()


if __name__ == "__main__":
    main()

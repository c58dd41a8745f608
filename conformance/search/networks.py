"""Layers of well-known networks, for which kernels have fast paths of their own."""

from typing import NamedTuple

from conformance.layers.knobs import Knobs
from conformance.reference import PerAxis, Shape, per_axis


class Layer(NamedTuple):
    channels: int
    outputs: int
    size: PerAxis
    kernel: PerAxis
    stride: PerAxis = 1
    pad: PerAxis = 0
    groups: int = 1
    dilation: int = 1
    extra: int = 0
    after: int | None = None  # by default `pad`

    def knobs(self, rank: int) -> Knobs:
        def axes(value: PerAxis) -> Shape:
            return per_axis("layer", value, rank, least=0)

        return Knobs(
            groups=self.groups,
            inputs=self.channels // self.groups,
            outputs=self.outputs // self.groups,
            size=axes(self.size),
            kernel=axes(self.kernel),
            stride=axes(self.stride),
            dilation=axes(self.dilation),
            before=axes(self.pad),
            after=axes(self.pad if self.after is None else self.after),
            extra=axes(self.extra),
        )


_UPSAMPLING = (
    Layer(128, 64, 14, 2, 2),  # U-Net
    Layer(100, 512, 1, 4),  # DCGAN
    Layer(256, 128, 8, 4, 2, 1),
    Layer(64, 3, 32, 4, 2, 1),
    Layer(128, 64, 16, 3, 2, 1, extra=1),  # CycleGAN
    Layer(21, 21, 8, 16, 8, 4),  # FCN
    Layer(32, 32, 14, 4, 2, 1, groups=32),  # bilinear
    Layer(56, 1, 16, 9, 3, 4, extra=2),  # FSRCNN
)

CONVOLUTIONS = {
    "conv1d": (
        Layer(80, 384, 3000, 3, 1, 1),  # Whisper
        Layer(384, 384, 1500, 3, 2, 1),
        Layer(1, 512, 16000, 10, 5),  # wav2vec 2.0
        Layer(512, 512, 199, 3, 2),
        Layer(512, 512, 99, 2, 2),
        Layer(768, 768, 49, 128, 1, 64, groups=16),
        Layer(256, 256, 200, 31, 1, 15, groups=256),  # Conformer
        Layer(256, 512, 200, 1),
        Layer(1536, 1536, 128, 4, 1, 3, groups=1536, after=0),  # Mamba
        Layer(32, 32, 1024, 2, 1, 512, dilation=512, after=0),  # WaveNet
        Layer(64, 64, 512, 11, 1, 25, dilation=5),  # HiFi-GAN
    ),
    "conv2d": (
        Layer(3, 64, 224, 7, 2, 3),  # ResNet
        Layer(64, 64, 56, 3, 1, 1),
        Layer(64, 256, 56, 1),
        Layer(256, 64, 56, 1),
        Layer(64, 128, 56, 3, 2, 1),
        Layer(64, 128, 56, 1, 2),
        Layer(128, 128, 28, 3, 1, 1),
        Layer(512, 128, 28, 1),
        Layer(256, 256, 14, 3, 1, 1),
        Layer(256, 1024, 14, 1),
        Layer(1024, 2048, 14, 1, 2),
        Layer(512, 512, 7, 3, 1, 1),
        Layer(2048, 512, 7, 1),
        Layer(16, 16, 32, 3, 1, 1),
        Layer(128, 128, 56, 3, 1, 1, groups=32),  # ResNeXt
        Layer(3, 64, 224, 3, 1, 1),  # VGG
        Layer(3, 64, 224, 11, 4, 2),  # AlexNet
        Layer(3, 96, 227, 11, 4),
        Layer(96, 256, 27, 5, 1, 2, groups=2),
        Layer(1, 6, 28, 5, 1, 2),  # LeNet
        Layer(6, 16, 14, 5),
        Layer(1, 32, 28, 3),
        Layer(3, 32, 224, 3, 2, 1),  # MobileNet
        Layer(3, 32, 224, 3, 2, 0, after=1),
        Layer(32, 32, 112, 3, 1, 1, groups=32),
        Layer(144, 144, 56, 3, 2, 1, groups=144),
        Layer(512, 512, 14, 3, 1, 1, groups=512),
        Layer(960, 960, 7, 3, 1, 1, groups=960),
        Layer(320, 1280, 7, 1),
        Layer(240, 240, 28, 5, 1, 2, groups=240),  # EfficientNet
        Layer(144, 144, 28, 5, 2, 2, groups=144),
        Layer(1152, 48, 1, 1),
        Layer(3, 96, 224, 4, 4),  # ConvNeXt
        Layer(96, 96, 56, 7, 1, 3, groups=96),
        Layer(96, 192, 56, 2, 2),
        Layer(3, 768, 224, 16, 16),  # ViT
        Layer(3, 384, 224, 14, 14),
        Layer(3, 768, 224, 32, 32),
        Layer(128, 128, 17, (1, 7), 1, (0, 3)),  # Inception
        Layer(128, 192, 17, (7, 1), 1, (3, 0)),
        Layer(256, 256, 33, 3, 1, 6, dilation=6),  # DeepLab
        Layer(256, 256, 33, 3, 1, 12, dilation=12),
        Layer(256, 256, 28, 3, 1, 2, dilation=2),
        Layer(3, 32, 640, 6, 2, 2),  # YOLO
        Layer(256, 255, 13, 1),
        Layer(64, 128, 32, 4, 2, 1),  # DCGAN
        Layer(1, 64, 33, 9, 1, 4),  # SRCNN
        Layer(64, 64, 14, 31, 1, 15, groups=64),  # RepLKNet
    ),
    "conv3d": (
        Layer(3, 64, (8, 112, 112), (3, 7, 7), (1, 2, 2), (1, 3, 3)),  # R3D
        Layer(64, 64, (4, 28, 28), 3, 1, 1),
        Layer(64, 128, (4, 28, 28), 1, 2),
        Layer(64, 144, (4, 28, 28), (1, 3, 3), 1, (0, 1, 1)),  # R(2+1)D
        Layer(144, 64, (4, 28, 28), (3, 1, 1), 1, (1, 0, 0)),
        Layer(3, 768, (4, 224, 224), (2, 16, 16), (2, 16, 16)),  # VideoMAE
        Layer(1, 32, 32, 3, 1, 1),  # 3D U-Net
        Layer(32, 64, 16, 3, 2, 1),
        Layer(54, 54, (4, 28, 28), 3, 1, 1, groups=54),  # X3D
    ),
    "conv_transpose1d": (
        *_UPSAMPLING,
        Layer(512, 256, 32, 16, 8, 4),  # HiFi-GAN
        Layer(512, 1, 400, 16, 8),  # Conv-TasNet
        Layer(513, 1, 16, 1024, 256),  # an inverse STFT
    ),
    "conv_transpose2d": _UPSAMPLING,
    "conv_transpose3d": _UPSAMPLING[:5],
}

LINEAR = {
    "linear": (
        Knobs(batch=64, inputs=784, outputs=128),
        Knobs(batch=1, inputs=2048, outputs=1000),  # ResNet
        Knobs(batch=32, inputs=512, outputs=10),
        Knobs(batch=2, size=(128,), inputs=768, outputs=768),  # BERT
        Knobs(batch=1, size=(197,), inputs=768, outputs=3072),  # ViT
        Knobs(batch=1, size=(64,), inputs=3072, outputs=768),
        Knobs(batch=1, size=(1,), inputs=768, outputs=2304),  # GPT-2
        Knobs(batch=1, size=(1,), inputs=768, outputs=50257),
        Knobs(batch=1, size=(1,), inputs=4096, outputs=4096),  # Llama
        Knobs(batch=1, size=(8,), inputs=11008, outputs=4096),
        Knobs(batch=1, size=(56, 56), inputs=96, outputs=384),  # ConvNeXt
    ),
    "flatten_linear": (
        Knobs(batch=64, inputs=1, size=(28, 28), outputs=128),
        Knobs(batch=32, inputs=16, size=(5, 5), outputs=120),  # LeNet
        Knobs(batch=32, inputs=64, size=(7, 7), outputs=512),  # DQN
        Knobs(batch=1, inputs=256, size=(6, 6), outputs=4096),  # AlexNet
        Knobs(batch=1, inputs=512, size=(7, 7), outputs=4096),  # VGG
        Knobs(batch=8, inputs=2048, size=(1, 1), outputs=1000),  # ResNet
        Knobs(batch=16, inputs=100, outputs=128, reshape=(7, 7)),  # a generator's first layer
    ),
}

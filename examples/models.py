"""The networks in `cases/models`, with random weights. One may come with an example input.

conformance harvest examples/models.py:resnet50 -o cases/models/resnet50.yaml --force
"""


def resnet50():
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification

    model = ResNetForImageClassification(ResNetConfig(num_labels=1000))
    return model, torch.randn(1, 3, 224, 224)


def mobilenet_v2():
    import keras

    return keras.applications.MobileNetV2(weights=None)


def unet_decoder():
    """That of a U-Net with 32 filters at the top, for images of 128 by 128."""
    import keras
    from keras import layers

    x = bottom = keras.Input((8, 8, 512), name="bottom")
    skips = []
    for level, filters in enumerate((256, 128, 64, 32), 1):
        kernel = 2 + level % 2  # both are common, and an odd one is cropped on one side
        x = layers.Conv2DTranspose(filters, kernel, 2, "same", name=f"up{level}")(x)
        skips.append(keras.Input(x.shape[1:], name=f"skip{level}"))
        x = layers.Concatenate()([x, skips[-1]])
        for part in "ab":
            name = f"conv{level}{part}"
            x = layers.Conv2D(filters, 3, padding="same", activation="relu", name=name)(x)
    return keras.Model([bottom, *skips], layers.Conv2D(2, 1, name="classes")(x))


def wav2vec2():
    """The base speech encoder, on one second of sound."""
    import torch
    from transformers import Wav2Vec2Config, Wav2Vec2Model

    return Wav2Vec2Model(Wav2Vec2Config()), torch.randn(1, 16000)


def transformer():
    """One encoder and one decoder layer of the base Transformer."""
    import torch

    model = torch.nn.Transformer(num_encoder_layers=1, num_decoder_layers=1, batch_first=True)
    return model, (torch.randn(2, 50, 512), torch.randn(2, 37, 512))

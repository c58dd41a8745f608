# 24 distinct layers of 54, for an input of [1, 3, 224, 224].
format: 1
cases:
- name: resnet.embedder.embedder.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 3, 224, 224]
  weight:
    shape: [64, 3, 7, 7]
  stride: [2, 2]
  padding: [[3, 3], [3, 3]]
- name: resnet.encoder.stages.0.layers.0.layer.0.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 64, 56, 56]
  weight:
    shape: [64, 64, 1, 1]
- name: resnet.encoder.stages.0.layers.0.layer.1.convolution
  note: Also resnet.encoder.stages.0.layers.1.layer.1.convolution, resnet.encoder.stages.0.layers.2.layer.1.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 64, 56, 56]
  weight:
    shape: [64, 64, 3, 3]
  padding: [[1, 1], [1, 1]]
- name: resnet.encoder.stages.0.layers.0.layer.2.convolution
  note: Also resnet.encoder.stages.0.layers.0.shortcut.convolution, resnet.encoder.stages.0.layers.1.layer.2.convolution,
    resnet.encoder.stages.0.layers.2.layer.2.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 64, 56, 56]
  weight:
    shape: [256, 64, 1, 1]
- name: resnet.encoder.stages.0.layers.1.layer.0.convolution
  note: Also resnet.encoder.stages.0.layers.2.layer.0.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 256, 56, 56]
  weight:
    shape: [64, 256, 1, 1]
- name: resnet.encoder.stages.1.layers.0.layer.0.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 256, 56, 56]
  weight:
    shape: [128, 256, 1, 1]
- name: resnet.encoder.stages.1.layers.0.layer.1.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 128, 56, 56]
  weight:
    shape: [128, 128, 3, 3]
  stride: [2, 2]
  padding: [[1, 1], [1, 1]]
- name: resnet.encoder.stages.1.layers.0.layer.2.convolution
  note: Also resnet.encoder.stages.1.layers.1.layer.2.convolution, resnet.encoder.stages.1.layers.2.layer.2.convolution,
    resnet.encoder.stages.1.layers.3.layer.2.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 128, 28, 28]
  weight:
    shape: [512, 128, 1, 1]
- name: resnet.encoder.stages.1.layers.0.shortcut.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 256, 56, 56]
  weight:
    shape: [512, 256, 1, 1]
  stride: [2, 2]
- name: resnet.encoder.stages.1.layers.1.layer.0.convolution
  note: Also resnet.encoder.stages.1.layers.2.layer.0.convolution, resnet.encoder.stages.1.layers.3.layer.0.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 512, 28, 28]
  weight:
    shape: [128, 512, 1, 1]
- name: resnet.encoder.stages.1.layers.1.layer.1.convolution
  note: Also resnet.encoder.stages.1.layers.2.layer.1.convolution, resnet.encoder.stages.1.layers.3.layer.1.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 128, 28, 28]
  weight:
    shape: [128, 128, 3, 3]
  padding: [[1, 1], [1, 1]]
- name: resnet.encoder.stages.2.layers.0.layer.0.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 512, 28, 28]
  weight:
    shape: [256, 512, 1, 1]
- name: resnet.encoder.stages.2.layers.0.layer.1.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 256, 28, 28]
  weight:
    shape: [256, 256, 3, 3]
  stride: [2, 2]
  padding: [[1, 1], [1, 1]]
- name: resnet.encoder.stages.2.layers.0.layer.2.convolution
  note: Also resnet.encoder.stages.2.layers.1.layer.2.convolution, resnet.encoder.stages.2.layers.2.layer.2.convolution,
    resnet.encoder.stages.2.layers.3.layer.2.convolution and 2 more.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 256, 14, 14]
  weight:
    shape: [1024, 256, 1, 1]
- name: resnet.encoder.stages.2.layers.0.shortcut.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 512, 28, 28]
  weight:
    shape: [1024, 512, 1, 1]
  stride: [2, 2]
- name: resnet.encoder.stages.2.layers.1.layer.0.convolution
  note: Also resnet.encoder.stages.2.layers.2.layer.0.convolution, resnet.encoder.stages.2.layers.3.layer.0.convolution,
    resnet.encoder.stages.2.layers.4.layer.0.convolution and 1 more.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 1024, 14, 14]
  weight:
    shape: [256, 1024, 1, 1]
- name: resnet.encoder.stages.2.layers.1.layer.1.convolution
  note: Also resnet.encoder.stages.2.layers.2.layer.1.convolution, resnet.encoder.stages.2.layers.3.layer.1.convolution,
    resnet.encoder.stages.2.layers.4.layer.1.convolution and 1 more.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 256, 14, 14]
  weight:
    shape: [256, 256, 3, 3]
  padding: [[1, 1], [1, 1]]
- name: resnet.encoder.stages.3.layers.0.layer.0.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 1024, 14, 14]
  weight:
    shape: [512, 1024, 1, 1]
- name: resnet.encoder.stages.3.layers.0.layer.1.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 512, 14, 14]
  weight:
    shape: [512, 512, 3, 3]
  stride: [2, 2]
  padding: [[1, 1], [1, 1]]
- name: resnet.encoder.stages.3.layers.0.layer.2.convolution
  note: Also resnet.encoder.stages.3.layers.1.layer.2.convolution, resnet.encoder.stages.3.layers.2.layer.2.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 512, 7, 7]
  weight:
    shape: [2048, 512, 1, 1]
- name: resnet.encoder.stages.3.layers.0.shortcut.convolution
  op: conv2d
  dtype: float32
  input:
    shape: [1, 1024, 14, 14]
  weight:
    shape: [2048, 1024, 1, 1]
  stride: [2, 2]
- name: resnet.encoder.stages.3.layers.1.layer.0.convolution
  note: Also resnet.encoder.stages.3.layers.2.layer.0.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 2048, 7, 7]
  weight:
    shape: [512, 2048, 1, 1]
- name: resnet.encoder.stages.3.layers.1.layer.1.convolution
  note: Also resnet.encoder.stages.3.layers.2.layer.1.convolution.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 512, 7, 7]
  weight:
    shape: [512, 512, 3, 3]
  padding: [[1, 1], [1, 1]]
- name: classifier.1
  op: linear
  dtype: float32
  input:
    shape: [1, 2048]
  weight:
    shape: [1000, 2048]
  bias:
    shape: [1000]

# 13 distinct layers of 13, for an input of bottom=[1, 8, 8, 512], skip1=[1, 16, 16, 256], skip2=[1, 32, 32, 128], skip3=[1, 64, 64, 64], skip4=[1, 128, 128, 32].
format: 1
cases:
- name: up1
  op: conv_transpose2d
  dtype: float32
  input:
    shape: [1, 512, 8, 8]
  weight:
    shape: [512, 256, 3, 3]
  bias:
    shape: [256]
  stride: [2, 2]
  padding: same
- name: conv1a
  op: conv2d
  dtype: float32
  input:
    shape: [1, 512, 16, 16]
  weight:
    shape: [256, 512, 3, 3]
  bias:
    shape: [256]
  padding: same
- name: conv1b
  op: conv2d
  dtype: float32
  input:
    shape: [1, 256, 16, 16]
  weight:
    shape: [256, 256, 3, 3]
  bias:
    shape: [256]
  padding: same
- name: up2
  op: conv_transpose2d
  dtype: float32
  input:
    shape: [1, 256, 16, 16]
  weight:
    shape: [256, 128, 2, 2]
  bias:
    shape: [128]
  stride: [2, 2]
  padding: same
- name: conv2a
  op: conv2d
  dtype: float32
  input:
    shape: [1, 256, 32, 32]
  weight:
    shape: [128, 256, 3, 3]
  bias:
    shape: [128]
  padding: same
- name: conv2b
  op: conv2d
  dtype: float32
  input:
    shape: [1, 128, 32, 32]
  weight:
    shape: [128, 128, 3, 3]
  bias:
    shape: [128]
  padding: same
- name: up3
  op: conv_transpose2d
  dtype: float32
  input:
    shape: [1, 128, 32, 32]
  weight:
    shape: [128, 64, 3, 3]
  bias:
    shape: [64]
  stride: [2, 2]
  padding: same
- name: conv3a
  op: conv2d
  dtype: float32
  input:
    shape: [1, 128, 64, 64]
  weight:
    shape: [64, 128, 3, 3]
  bias:
    shape: [64]
  padding: same
- name: conv3b
  op: conv2d
  dtype: float32
  input:
    shape: [1, 64, 64, 64]
  weight:
    shape: [64, 64, 3, 3]
  bias:
    shape: [64]
  padding: same
- name: up4
  op: conv_transpose2d
  dtype: float32
  input:
    shape: [1, 64, 64, 64]
  weight:
    shape: [64, 32, 2, 2]
  bias:
    shape: [32]
  stride: [2, 2]
  padding: same
- name: conv4a
  op: conv2d
  dtype: float32
  input:
    shape: [1, 64, 128, 128]
  weight:
    shape: [32, 64, 3, 3]
  bias:
    shape: [32]
  padding: same
- name: conv4b
  op: conv2d
  dtype: float32
  input:
    shape: [1, 32, 128, 128]
  weight:
    shape: [32, 32, 3, 3]
  bias:
    shape: [32]
  padding: same
- name: classes
  op: conv2d
  dtype: float32
  input:
    shape: [1, 32, 128, 128]
  weight:
    shape: [2, 32, 1, 1]
  bias:
    shape: [2]

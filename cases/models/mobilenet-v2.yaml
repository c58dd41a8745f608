# 31 distinct layers of 53, for an input of [1, 224, 224, 3].
format: 1
cases:
- name: Conv1
  op: conv2d
  dtype: float32
  input:
    shape: [1, 3, 224, 224]
  weight:
    shape: [32, 3, 3, 3]
  stride: [2, 2]
  padding: same
- name: expanded_conv_depthwise
  op: conv2d
  dtype: float32
  input:
    shape: [1, 32, 112, 112]
  weight:
    shape: [32, 1, 3, 3]
  padding: same
  groups: 32
- name: expanded_conv_project
  op: conv2d
  dtype: float32
  input:
    shape: [1, 32, 112, 112]
  weight:
    shape: [16, 32, 1, 1]
  padding: same
- name: block_1_expand
  op: conv2d
  dtype: float32
  input:
    shape: [1, 16, 112, 112]
  weight:
    shape: [96, 16, 1, 1]
  padding: same
- name: block_1_depthwise
  op: conv2d
  dtype: float32
  input:
    shape: [1, 96, 113, 113]
  weight:
    shape: [96, 1, 3, 3]
  stride: [2, 2]
  groups: 96
- name: block_1_project
  op: conv2d
  dtype: float32
  input:
    shape: [1, 96, 56, 56]
  weight:
    shape: [24, 96, 1, 1]
  padding: same
- name: block_2_expand
  note: Also block_3_expand.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 24, 56, 56]
  weight:
    shape: [144, 24, 1, 1]
  padding: same
- name: block_2_depthwise
  op: conv2d
  dtype: float32
  input:
    shape: [1, 144, 56, 56]
  weight:
    shape: [144, 1, 3, 3]
  padding: same
  groups: 144
- name: block_2_project
  op: conv2d
  dtype: float32
  input:
    shape: [1, 144, 56, 56]
  weight:
    shape: [24, 144, 1, 1]
  padding: same
- name: block_3_depthwise
  op: conv2d
  dtype: float32
  input:
    shape: [1, 144, 57, 57]
  weight:
    shape: [144, 1, 3, 3]
  stride: [2, 2]
  groups: 144
- name: block_3_project
  op: conv2d
  dtype: float32
  input:
    shape: [1, 144, 28, 28]
  weight:
    shape: [32, 144, 1, 1]
  padding: same
- name: block_4_expand
  note: Also block_5_expand, block_6_expand.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 32, 28, 28]
  weight:
    shape: [192, 32, 1, 1]
  padding: same
- name: block_4_depthwise
  note: Also block_5_depthwise.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 192, 28, 28]
  weight:
    shape: [192, 1, 3, 3]
  padding: same
  groups: 192
- name: block_4_project
  note: Also block_5_project.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 192, 28, 28]
  weight:
    shape: [32, 192, 1, 1]
  padding: same
- name: block_6_depthwise
  op: conv2d
  dtype: float32
  input:
    shape: [1, 192, 29, 29]
  weight:
    shape: [192, 1, 3, 3]
  stride: [2, 2]
  groups: 192
- name: block_6_project
  op: conv2d
  dtype: float32
  input:
    shape: [1, 192, 14, 14]
  weight:
    shape: [64, 192, 1, 1]
  padding: same
- name: block_7_expand
  note: Also block_8_expand, block_9_expand, block_10_expand.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 64, 14, 14]
  weight:
    shape: [384, 64, 1, 1]
  padding: same
- name: block_7_depthwise
  note: Also block_8_depthwise, block_9_depthwise, block_10_depthwise.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 384, 14, 14]
  weight:
    shape: [384, 1, 3, 3]
  padding: same
  groups: 384
- name: block_7_project
  note: Also block_8_project, block_9_project.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 384, 14, 14]
  weight:
    shape: [64, 384, 1, 1]
  padding: same
- name: block_10_project
  op: conv2d
  dtype: float32
  input:
    shape: [1, 384, 14, 14]
  weight:
    shape: [96, 384, 1, 1]
  padding: same
- name: block_11_expand
  note: Also block_12_expand, block_13_expand.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 96, 14, 14]
  weight:
    shape: [576, 96, 1, 1]
  padding: same
- name: block_11_depthwise
  note: Also block_12_depthwise.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 576, 14, 14]
  weight:
    shape: [576, 1, 3, 3]
  padding: same
  groups: 576
- name: block_11_project
  note: Also block_12_project.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 576, 14, 14]
  weight:
    shape: [96, 576, 1, 1]
  padding: same
- name: block_13_depthwise
  op: conv2d
  dtype: float32
  input:
    shape: [1, 576, 15, 15]
  weight:
    shape: [576, 1, 3, 3]
  stride: [2, 2]
  groups: 576
- name: block_13_project
  op: conv2d
  dtype: float32
  input:
    shape: [1, 576, 7, 7]
  weight:
    shape: [160, 576, 1, 1]
  padding: same
- name: block_14_expand
  note: Also block_15_expand, block_16_expand.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 160, 7, 7]
  weight:
    shape: [960, 160, 1, 1]
  padding: same
- name: block_14_depthwise
  note: Also block_15_depthwise, block_16_depthwise.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 960, 7, 7]
  weight:
    shape: [960, 1, 3, 3]
  padding: same
  groups: 960
- name: block_14_project
  note: Also block_15_project.
  op: conv2d
  dtype: float32
  input:
    shape: [1, 960, 7, 7]
  weight:
    shape: [160, 960, 1, 1]
  padding: same
- name: block_16_project
  op: conv2d
  dtype: float32
  input:
    shape: [1, 960, 7, 7]
  weight:
    shape: [320, 960, 1, 1]
  padding: same
- name: Conv_1
  op: conv2d
  dtype: float32
  input:
    shape: [1, 320, 7, 7]
  weight:
    shape: [1280, 320, 1, 1]
- name: predictions
  op: linear
  dtype: float32
  input:
    shape: [1, 1280]
  weight:
    shape: [1000, 1280]
  bias:
    shape: [1000]

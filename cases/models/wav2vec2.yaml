# 12 distinct layers of 81, for an input of [1, 16000].
format: 1
cases:
- name: feature_extractor.conv_layers.0.conv
  op: conv1d
  dtype: float32
  input:
    shape: [1, 1, 16000]
  weight:
    shape: [512, 1, 10]
  stride: [5]
- name: feature_extractor.conv_layers.1.conv
  op: conv1d
  dtype: float32
  input:
    shape: [1, 512, 3199]
  weight:
    shape: [512, 512, 3]
  stride: [2]
- name: feature_extractor.conv_layers.2.conv
  op: conv1d
  dtype: float32
  input:
    shape: [1, 512, 1599]
  weight:
    shape: [512, 512, 3]
  stride: [2]
- name: feature_extractor.conv_layers.3.conv
  op: conv1d
  dtype: float32
  input:
    shape: [1, 512, 799]
  weight:
    shape: [512, 512, 3]
  stride: [2]
- name: feature_extractor.conv_layers.4.conv
  op: conv1d
  dtype: float32
  input:
    shape: [1, 512, 399]
  weight:
    shape: [512, 512, 3]
  stride: [2]
- name: feature_extractor.conv_layers.5.conv
  op: conv1d
  dtype: float32
  input:
    shape: [1, 512, 199]
  weight:
    shape: [512, 512, 2]
  stride: [2]
- name: feature_extractor.conv_layers.6.conv
  op: conv1d
  dtype: float32
  input:
    shape: [1, 512, 99]
  weight:
    shape: [512, 512, 2]
  stride: [2]
- name: feature_projection.projection
  op: linear
  dtype: float32
  input:
    shape: [1, 49, 512]
  weight:
    shape: [768, 512]
  bias:
    shape: [768]
- name: encoder.pos_conv_embed.conv
  op: conv1d
  dtype: float32
  input:
    shape: [1, 768, 49]
  weight:
    shape: [768, 48, 128]
  bias:
    shape: [768]
  padding: [[64, 64]]
  groups: 16
- name: encoder.layers.0.attention.q_proj
  note: Also encoder.layers.0.attention.k_proj, encoder.layers.0.attention.v_proj, encoder.layers.0.attention.out_proj
    and 44 more.
  op: linear
  dtype: float32
  input:
    shape: [1, 49, 768]
  weight:
    shape: [768, 768]
  bias:
    shape: [768]
- name: encoder.layers.0.feed_forward.intermediate_dense
  note: Also encoder.layers.1.feed_forward.intermediate_dense, encoder.layers.2.feed_forward.intermediate_dense,
    encoder.layers.3.feed_forward.intermediate_dense and 8 more.
  op: linear
  dtype: float32
  input:
    shape: [1, 49, 768]
  weight:
    shape: [3072, 768]
  bias:
    shape: [3072]
- name: encoder.layers.0.feed_forward.output_dense
  note: Also encoder.layers.1.feed_forward.output_dense, encoder.layers.2.feed_forward.output_dense, encoder.layers.3.feed_forward.output_dense
    and 8 more.
  op: linear
  dtype: float32
  input:
    shape: [1, 49, 3072]
  weight:
    shape: [768, 3072]
  bias:
    shape: [768]

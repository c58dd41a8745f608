# 10 distinct layers of 11, for an input of [2, 50, 512], [2, 37, 512].
format: 1
cases:
- name: encoder.layers.0.self_attn.in_proj_weight
  op: linear
  dtype: float32
  input:
    shape: [50, 2, 512]
  weight:
    shape: [1536, 512]
  bias:
    shape: [1536]
- name: encoder.layers.0.self_attn.out_proj
  op: linear
  dtype: float32
  input:
    shape: [100, 512]
  weight:
    shape: [512, 512]
  bias:
    shape: [512]
- name: encoder.layers.0.linear1
  op: linear
  dtype: float32
  input:
    shape: [2, 50, 512]
  weight:
    shape: [2048, 512]
  bias:
    shape: [2048]
- name: encoder.layers.0.linear2
  op: linear
  dtype: float32
  input:
    shape: [2, 50, 2048]
  weight:
    shape: [512, 2048]
  bias:
    shape: [512]
- name: decoder.layers.0.self_attn.in_proj_weight
  op: linear
  dtype: float32
  input:
    shape: [37, 2, 512]
  weight:
    shape: [1536, 512]
  bias:
    shape: [1536]
- name: decoder.layers.0.self_attn.out_proj
  note: Also decoder.layers.0.multihead_attn.out_proj.
  op: linear
  dtype: float32
  input:
    shape: [74, 512]
  weight:
    shape: [512, 512]
  bias:
    shape: [512]
- name: decoder.layers.0.multihead_attn.in_proj_weight
  op: linear
  dtype: float32
  input:
    shape: [37, 2, 512]
  weight:
    shape: [512, 512]
  bias:
    shape: [512]
- name: decoder.layers.0.multihead_attn.in_proj_weight-2
  op: linear
  dtype: float32
  input:
    shape: [50, 2, 512]
  weight:
    shape: [1024, 512]
  bias:
    shape: [1024]
- name: decoder.layers.0.linear1
  op: linear
  dtype: float32
  input:
    shape: [2, 37, 512]
  weight:
    shape: [2048, 512]
  bias:
    shape: [2048]
- name: decoder.layers.0.linear2
  op: linear
  dtype: float32
  input:
    shape: [2, 37, 2048]
  weight:
    shape: [512, 2048]
  bias:
    shape: [512]

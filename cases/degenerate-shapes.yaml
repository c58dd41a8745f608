# Axes of one and of zero, and layers that have no result.
cases:
  - name: all-ones
    op: conv2d
    input: {shape: [1, 1, 1, 1]}
    weight: {shape: [1, 1, 1, 1]}
    dtype: [float64, float32, float16, bfloat16]

  - name: kernel-fills-the-input
    op: conv2d
    input: {shape: [2, 3, 4, 5]}
    weight: {shape: [2, 3, 4, 5]}
    bias: true

  - name: kernel-fits-only-with-padding
    op: conv2d
    input: {shape: [2, 2, 1, 2]}
    weight: {shape: [3, 2, 5, 4]}
    padding: same

  - name: no-window-meets-the-input
    op: conv1d
    input: {values: [[[7]]]}
    weight: {values: [[[1]]]}
    bias: {values: [5]}
    stride: 2
    padding: 1
    expected: {values: [[[5, 5]]]}

  - name: empty-batch-transposed
    op: conv_transpose2d
    input: {shape: [0, 2, 3, 3]}
    weight: {shape: [2, 3, 2, 2]}
    stride: 2

  - name: empty-leading-axis
    op: linear
    weight: {shape: [4, 3]}
    bias: true
    matrix: {input: [{shape: [0, 3]}, {shape: [2, 0, 3]}]}

  - name: empty-batch-flattened
    op: flatten_linear
    input: {shape: [0, 2, 3]}
    weight: {shape: [4, 6]}

  - name: dilated-kernel-one-past-the-input
    op: conv1d
    input: {shape: [1, 1, 4]}
    weight: {shape: [1, 1, 3]}
    dilation: 2
    invalid: true

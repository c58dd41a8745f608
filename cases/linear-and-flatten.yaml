# Leading axes, and the order of the columns after a flatten.
cases:
  - name: columns-follow-a-channels-last-input
    op: flatten_linear
    input: {layout: NHWC, shape: [1, 1, 2, 2], values: [1, 2, 3, 4]}
    weight: {layout: IO, values: [[1], [10], [100], [1000]]}
    expected: {values: [[4321]]}

  - name: leading-axes
    op: linear
    weight: {shape: [5, 7]}
    matrix:
      input: [{shape: [7]}, {shape: [3, 7]}, {shape: [2, 3, 7]}, {shape: [2, 1, 4, 3, 7]}]
      bias: [false, true]

  - name: square-weight
    note: A transposed weight has the right shape here.
    op: linear
    input: {shape: [6, 6]}
    weight: {shape: [6, 6]}
    bias: true
    dtype: [float64, float32, float16, bfloat16]

  - name: flatten-each-rank
    op: flatten_linear
    weight: {shape: [6, 30]}
    bias: true
    matrix:
      input: [{shape: [2, 30]}, {shape: [2, 5, 6]}, {shape: [2, 2, 3, 5]}, {shape: [2, 5, 1, 2, 3]}]
      output_shape: [[6], [2, 3]]

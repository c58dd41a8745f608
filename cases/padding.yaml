# Which side gets the padding, how much of it, and what fills it.
cases:
  - name: same-puts-the-odd-cell-after
    op: conv1d
    input: {values: [[[1, 2, 3]]]}
    weight: {values: [[[1, 10]]]}
    padding: same
    expected: {values: [[[21, 32, 3]]]}

  - name: same-lower-puts-it-before
    op: conv1d
    input: {values: [[[1, 2, 3]]]}
    weight: {values: [[[1, 10]]]}
    padding: same_lower
    expected: {values: [[[10, 21, 32]]]}

  - &border
    name: reflect-leaves-out-the-edge
    op: conv1d
    input: {values: [[[1, 2, 3]]]}
    weight: {values: [[[1]]]}
    padding: [[2, 1]]
    padding_mode: reflect
    expected: {values: [[[3, 2, 1, 2, 3, 2]]]}

  - <<: *border
    name: replicate-repeats-the-edge
    padding_mode: replicate
    expected: {values: [[[1, 1, 1, 2, 3, 3]]]}

  - <<: *border
    name: circular-wraps
    padding_mode: circular
    expected: {values: [[[2, 3, 1, 2, 3, 1]]]}

  - name: same-with-an-even-and-an-odd-total
    op: conv2d
    input: {shape: [2, 3, 8, 7]}
    weight: {shape: [4, 3, 3, 4]}
    bias: true
    matrix: {padding: [same, same_lower], stride: [1, 2, [3, 2]]}

  - name: every-side-different
    op: conv2d
    input: {shape: [2, 3, 6, 5]}
    weight: {shape: [2, 3, 3, 2]}
    padding: [[1, 2], [3, 0]]
    matrix: {padding_mode: [zeros, reflect, replicate, circular]}

  - name: every-side-different-in-3d
    op: conv3d
    input: {shape: [1, 2, 4, 5, 6]}
    weight: {shape: [3, 2, 2, 3, 1]}
    padding: [[0, 1], [2, 3], [4, 0]]
    matrix: {padding_mode: [zeros, reflect, replicate, circular]}

  - name: padding-above-the-kernel
    op: conv2d
    input: {shape: [2, 2, 3, 4]}
    weight: {shape: [3, 2, 2, 2]}
    bias: true
    padding: [3, 5]
    dtype: [float64, float32, float16, bfloat16]

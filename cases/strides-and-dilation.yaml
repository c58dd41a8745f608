# Where the windows fall, and which cells they take.
cases:
  - name: stride-drops-the-remainder
    op: conv1d
    input: {values: [[[1, 2, 3, 4, 5, 6, 7]]]}
    weight: {values: [[[1, 10]]]}
    stride: 3
    expected: {values: [[[21, 54]]]}

  - name: dilation-skips-cells
    op: conv1d
    input: {values: [[[1, 2, 3, 4, 5]]]}
    weight: {values: [[[1, 10]]]}
    dilation: 3
    expected: {values: [[[41, 52]]]}

  - name: crossed
    op: conv2d
    input: {shape: [2, 3, 13, 11]}
    weight: {shape: [4, 3, 3, 2]}
    bias: true
    matrix: {stride: [1, [2, 3]], dilation: [1, [3, 2]], padding: [valid, same]}

  - name: stride-above-the-kernel
    op: conv2d
    input: {shape: [2, 2, 17, 19]}
    weight: {shape: [3, 2, 2, 1]}
    matrix: {stride: [[5, 7], 10], padding: [valid, same]}

  - name: every-axis-different
    op: conv3d
    input: {shape: [2, 2, 7, 9, 8]}
    weight: {shape: [3, 2, 2, 3, 1]}
    stride: [1, 2, 3]
    matrix: {dilation: [1, [3, 1, 2]]}

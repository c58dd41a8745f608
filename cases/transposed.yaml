# Overlaps, gaps, crops and output padding.
cases:
  - &ramp
    name: windows-overlap-and-add
    op: conv_transpose1d
    input: {values: [[[1, 10]]]}
    weight: {values: [[[1, 2, 3]]]}
    stride: 2
    expected: {values: [[[1, 2, 13, 20, 30]]]}

  - <<: *ramp
    name: output-padding-comes-before-the-crop-and-the-bias
    bias: {values: [100]}
    padding: [[1, 0]]
    output_padding: 1
    expected: {values: [[[102, 113, 120, 130, 100]]]}

  - <<: *ramp
    name: same-crops-the-odd-cell-after
    padding: same
    expected: {values: [[[1, 2, 13, 20]]]}

  - <<: *ramp
    name: same-lower-crops-it-before
    padding: same_lower
    expected: {values: [[[2, 13, 20, 30]]]}

  - name: even-and-odd-kernels
    op: conv_transpose2d
    input: {shape: [2, 3, 4, 5]}
    weight: {shape: [3, 2, 4, 3]}
    bias: true
    matrix: {stride: [1, 2, [3, 5]], padding: [valid, same, [[0, 3], [2, 1]]]}

  - name: large-output-padding
    op: conv_transpose2d
    input: {shape: [2, 2, 3, 2]}
    weight: {shape: [2, 3, 2, 3]}
    bias: true
    stride: [4, 7]
    padding: [1, 2]
    output_padding: [3, 6]

  - name: groups-and-dilation
    op: conv_transpose2d
    input: {shape: [2, 4, 4, 3]}
    weight: {shape: [4, 3, 2, 3]}
    stride: [2, 1]
    matrix: {groups: [1, 2], dilation: [1, [3, 2]]}

  - name: deep-one-sided-crop
    op: conv_transpose3d
    input: {shape: [1, 2, 4, 3, 5]}
    weight: {shape: [2, 3, 2, 3, 1]}
    stride: [2, 1, 3]
    padding: [[6, 0], [0, 4], [1, 2]]

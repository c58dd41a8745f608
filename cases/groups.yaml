# Which input channels feed which output channels.
cases:
  - name: groups-are-contiguous
    op: conv1d
    input: {values: [[[1], [2], [3], [4]]]}
    weight: {values: [[[1], [10]], [[100], [1000]]]}
    groups: 2
    expected: {values: [[[21], [4300]]]}

  - name: a-multiplier-keeps-each-channels-outputs-together
    op: conv2d
    input: {values: [[[[1]], [[10]]]]}
    weight: {shape: [4, 1, 1, 1], values: [1, 2, 3, 4]}
    groups: 2
    expected: {shape: [1, 4, 1, 1], values: [1, 2, 30, 40]}

  - name: unequal-channels
    op: conv2d
    input: {shape: [2, 6, 7, 6]}
    weight: {shape: [15, 2, 3, 2]}
    bias: true
    groups: 3
    matrix: {stride: [1, [2, 1]], dilation: [1, [1, 2]]}

  - name: depthwise
    op: conv2d
    input: {shape: [2, 5, 9, 8]}
    bias: true
    groups: 5
    padding: same
    matrix:
      weight: [{shape: [5, 1, 3, 3]}, {shape: [15, 1, 2, 3]}]
      stride: [1, 2, [1, 2]]
      dilation: [1, 2]

  - name: grouped-in-3d
    op: conv3d
    input: {shape: [1, 4, 3, 4, 5]}
    weight: {shape: [6, 2, 2, 1, 3]}
    groups: 2

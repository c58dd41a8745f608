# Both sides of the sizes at which frameworks change algorithm.
cases:
  - name: batch
    note: torch takes oneDNN from batch 2, and with oneDNN off takes Winograd from batch 16.
    op: conv2d
    weight: {shape: [5, 3, 3, 3]}
    padding: 1
    matrix:
      input: [{shape: [1, 3, 7, 6]}, {shape: [2, 3, 7, 6]}, {shape: [15, 3, 7, 6]}, {shape: [16, 3, 7, 6]}]

  - name: kernel
    note: At batch 1, torch takes oneDNN for a kernel above 3x3.
    op: conv2d
    input: {shape: [1, 3, 9, 8]}
    matrix: {weight: [{shape: [4, 3, 3, 3]}, {shape: [4, 3, 5, 5]}]}

  - name: elements
    note: At batch 1, torch takes oneDNN above 20,480 input elements.
    op: conv2d
    weight: {shape: [2, 5, 3, 3]}
    matrix: {input: [{shape: [1, 5, 64, 64]}, {shape: [1, 5, 64, 65]}]}

  - name: output-channel-block
    op: conv2d
    input: {shape: [2, 17, 5, 6]}
    bias: true
    dtype: [float32, bfloat16]
    matrix:
      weight: [{shape: [15, 17, 3, 3]}, {shape: [16, 17, 3, 3]}, {shape: [17, 17, 3, 3]}]

  - name: long-sum
    op: linear
    input: {shape: [3, 4099]}
    weight: {shape: [5, 4099]}
    dtype: [float64, float32, float16, bfloat16]

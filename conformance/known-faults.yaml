# Faults in released frameworks. Each script shows its fault with the framework alone.
# A range starts at the oldest version that is supported and stays open until a release mends it.
format: 1
faults:
  - name: torch-transposed-sums-taps-in-half
    backend: torch*
    versions: ">=2.9"
    op: &transposed [conv_transpose1d, conv_transpose2d, conv_transpose3d]
    dtype: &halves [float16, bfloat16]
    when: >-
      (not onednn or any(output_padding >= stride))
      and any((size > 1) & (kernel > 1) & (span > stride))
    symptom: imprecise
    reason: Without oneDNN, overlapping taps are added in the half type.
    link: https://github.com/pytorch/pytorch/issues/153276
    script: |
      import torch
      torch.backends.mkldnn.enabled = False
      ones = torch.ones(1, 1, 300, dtype=torch.bfloat16)
      assert torch.conv_transpose1d(ones, ones).max() == 300  # it is 256

  - name: torch-channels-last-windows-in-padding
    backend: torch:channels_last
    versions: ">=2.9"
    op: &forward [conv1d, conv2d, conv3d]
    when: onednn and bias and not meets_input[-1] and stride[-1] > 1 and dilation[-1] > size[-1]
    symptom: crash
    reason: With channels-last tensors, oneDNN can die if every window misses the input.
    script: |
      import torch
      x = torch.ones(1, 4, 2, 1).contiguous(memory_format=torch.channels_last)
      torch.conv2d(x, torch.ones(2, 2, 1, 1), torch.ones(2), (1, 2), (0, 9), (1, 2), 2)

  - name: tensorflow-empty-batch-keeps-its-shape
    backend: tensorflow*
    versions: ">=2.20"
    op: *forward
    when: onednn and batch == 0
    symptom: shape
    reason: With oneDNN, an empty batch comes back with the input's shape.
    script: |
      import tensorflow as tf
      y = tf.nn.conv2d(tf.ones([0, 3, 3, 1]), tf.ones([2, 2, 1, 2]), 1, "VALID")
      assert y.shape == [0, 2, 2, 2]  # it is [0, 3, 3, 1]

  - name: tensorflow-empty-batch-refuses-its-bias
    backend: tensorflow*
    versions: ">=2.20"
    op: *forward
    when: onednn and batch == 0 and bias and in_channels != out_channels
    symptom: error
    message: Must provide as many biases
    reason: With oneDNN, an empty batch keeps the input's channels, which the bias does not fit.
    script: |
      import tensorflow as tf
      y = tf.nn.conv2d(tf.ones([0, 3, 3, 1]), tf.ones([2, 2, 1, 2]), 1, "VALID")
      tf.nn.bias_add(y, tf.ones([2]))

  - name: tensorflow-kernel-one-past-the-input
    backend: tensorflow*
    versions: ">=2.20"
    op: *forward
    when: onednn and any(span > size + before + after)
    symptom: accepted
    reason: With oneDNN, an output of no cells comes back as uninitialised memory.
    link: https://github.com/tensorflow/tensorflow/issues/64396
    script: |
      import tensorflow as tf
      y = tf.nn.conv2d(tf.ones([1, 2, 2, 1]), tf.ones([3, 3, 1, 1]), 1, "VALID")
      assert tf.size(y) == 0  # it is 4

  - name: tensorflow-conv3d-same-shifts-its-windows
    backend: tensorflow*
    versions: ">=2.20"
    op: conv3d
    when: >-
      not onednn and padding == "same" and padding_mode == "zeros"
      and any((size - 1) % stride + 1 - span >= 2)
    symptom: [values, imprecise, nan]
    reason: Without oneDNN, SAME centres the windows where they leave cells of the input over.
    script: |
      import tensorflow as tf
      x = tf.reshape(tf.constant([1, 2, 3], "float64"), [1, 1, 1, 3, 1])
      y = tf.nn.conv3d(x, tf.ones([1] * 5, "float64"), [1, 1, 1, 3, 1], "SAME")
      assert y == 1  # it is 2

  - name: tensorflow-conv3d-sums-in-half
    backend: tensorflow*
    versions: ">=2.20"
    op: conv3d
    dtype: *halves
    when: not onednn and terms > 1
    symptom: imprecise
    reason: Without oneDNN, products are rounded to the half type and added in it.
    script: |
      import tensorflow as tf
      x = tf.reshape(tf.constant([2048, 1, -2048], "float16"), [1, 1, 1, 1, 3])
      y = tf.nn.conv3d(x, tf.ones([1, 1, 1, 3, 1], "float16"), [1] * 5, "VALID")
      assert y == 1  # it is 0

  - name: tensorflow-depthwise-sums-in-half
    backend: tensorflow*
    versions: ">=2.20"
    op: conv2d
    dtype: *halves
    when: >-
      not onednn and 1 < groups == in_channels and terms > 1
      and stride[0] == stride[1] and (stride[0] == 1 or max(dilation) == 1)
    symptom: imprecise
    reason: Without oneDNN, depthwise_conv2d adds its taps in the half type.
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 1, 3000, 2], "float16"), tf.ones([1, 3000, 2, 1], "float16")
      assert tf.reduce_max(tf.nn.depthwise_conv2d(x, w, [1] * 4, "VALID")) == 3000  # it is 2048

  - name: tensorflow-transposed-sums-in-half
    backend: tensorflow*
    versions: ">=2.20"
    op: *transposed
    dtype: *halves
    when: >-
      terms > 1
      and (not onednn or (rank == 2 and padding != "valid" and padding != "same"
                          and groups == 1 and max(dilation) == 1))
    symptom: imprecise
    reason: Without oneDNN, which takes no explicit padding here, sums are made in the half type.
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 1, 300, 1], "bfloat16"), tf.ones([1, 300, 1, 1], "bfloat16")
      y = tf.nn.conv2d_transpose(x, w, [1, 1, 598, 1], 1, [[0, 0], [0, 0], [1, 0], [0, 0]])
      assert tf.reduce_max(y) == 300  # it is 256

  - name: tensorflow-matmul-truncates-bfloat16
    backend: tensorflow*
    versions: ">=2.20"
    op: [linear, flatten_linear]
    dtype: bfloat16
    when: not onednn
    symptom: imprecise
    reason: Without oneDNN, matmul cuts its float32 result to bfloat16 and does not round it.
    script: |
      import os
      os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
      import tensorflow as tf
      y = tf.matmul(tf.constant([[7]], "bfloat16"), tf.constant([[73]], "bfloat16"))
      assert y == 512  # the nearest to 511; it is 510

  - name: tensorflow-conv3d-of-one-column-reads-past-its-input
    backend: tensorflow
    versions: ">=2.20,<2.22"
    op: conv3d
    dtype: float32
    when: >-
      onednn and in_channels == 1 and output[2] == 1 and output[1] > 1
      and stride[1] == 1 and stride[2] > 1 and kernel[2] > 1
    symptom: [values, imprecise, nan]
    reason: With oneDNN, a strided output one column wide takes some rows from stray memory.
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 1, 3, 1, 1]), tf.ones([1, 1, 2, 1, 1])
      y = tf.nn.conv3d(x, w, [1, 1, 1, 2, 1], "SAME")
      assert y[0, 0, 1, 0, 0] == 1  # it is 0, or anything

  - name: tensorflow-matmul-misplaces-a-batch-axis-of-one
    backend: tensorflow
    versions: ">=2.20,<2.22"
    op: linear
    when: onednn and len(input_shape) >= 4 and input_shape[-3] == 1 and prod(input_shape[:-2]) > 1
    symptom: [values, imprecise, nan, arguments, overwritten, crash]
    reason: With oneDNN, matmul writes rows to stray memory if the last batch axis is 1.
    script: |
      import tensorflow as tf
      y = tf.matmul(tf.ones([6, 1, 3, 1], "bfloat16") * 2, tf.ones([1, 1], "bfloat16"))
      assert tf.reduce_all(y == 2)

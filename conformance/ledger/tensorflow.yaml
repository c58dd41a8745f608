format: 1
faults:
  - name: tensorflow-empty-batch-keeps-its-shape
    backend: &cpu [tensorflow, "tensorflow:native", "tensorflow:graph", "keras:tensorflow"]
    package: tensorflow
    versions: &seen ">=2.20,<2.23"
    cpu: &epyc AMD EPYC, AVX-512 with BF16
    op: &forward [conv1d, conv2d, conv3d]
    when: onednn and batch == 0
    symptom: shape
    reason: With oneDNN, an empty batch comes back with the input's shape.
    case: empty-batch
    script: |
      import tensorflow as tf
      y = tf.nn.conv2d(tf.ones([0, 3, 3, 1]), tf.ones([2, 2, 1, 2]), 1, "VALID")
      assert y.shape == [0, 2, 2, 2]  # it is [0, 3, 3, 1]

  - name: tensorflow-empty-batch-refuses-its-bias
    same_as: tensorflow-empty-batch-keeps-its-shape
    backend: tensorflow
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: *forward
    when: onednn and batch == 0 and bias and in_channels != out_channels
    symptom: error
    reason: With oneDNN, an empty batch keeps the input's channels, which the bias does not fit.
    message: Must provide as many biases
    case: empty-batch-with-a-bias
    script: |
      import tensorflow as tf
      y = tf.nn.conv2d(tf.ones([0, 3, 3, 1]), tf.ones([2, 2, 1, 2]), 1, "VALID")
      tf.nn.bias_add(y, tf.ones([2]))

  - name: keras-empty-batch-refuses-its-bias
    same_as: tensorflow-empty-batch-keeps-its-shape
    backend: "keras:tensorflow"
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: *forward
    when: onednn and batch == 0 and bias and in_channels != out_channels
    symptom: error
    message: Incompatible shapes
    reason: Keras adds the bias by broadcasting, which the input's channels do not allow.
    case: empty-batch-with-a-bias
    script: |
      import keras, tensorflow as tf
      keras.layers.Conv2D(3, 2)(tf.ones([0, 3, 3, 2]))

  - name: tensorflow-empty-batch-gradient-keeps-its-shape
    same_as: tensorflow-empty-batch-keeps-its-shape
    backend: &tape [tensorflow, "tensorflow:native", "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: &transposed [conv_transpose1d, conv_transpose2d, conv_transpose3d]
    result: input-gradient
    when: onednn and batch == 0
    symptom: shape
    reason: With oneDNN, the gradient of an empty input comes back with the output's shape.
    case: empty-batch-transposed
    script: |
      import tensorflow as tf
      x = tf.Variable(tf.ones([0, 2, 2, 1]))
      with tf.GradientTape() as tape:
          y = tf.nn.conv2d_transpose(x, tf.ones([2, 2, 1, 1]), [0, 3, 3, 1], 1, "VALID")
      assert tape.gradient(y, x).shape == x.shape  # it is [0, 3, 3, 1]

  - name: tensorflow-kernel-one-past-the-input
    backend: tensorflow
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: *forward
    when: onednn and any(span > size + before + after)
    symptom: accepted
    reason: With oneDNN, an output of no cells comes back as uninitialised memory.
    link: https://github.com/tensorflow/tensorflow/issues/64396
    case: kernel-one-past-the-input
    script: |
      import tensorflow as tf
      y = tf.nn.conv2d(tf.ones([1, 2, 2, 1]), tf.ones([3, 3, 1, 1]), 1, "VALID")
      assert tf.size(y) == 0  # it is 4

  - name: tensorflow-conv3d-same-shifts-its-windows
    backend: *cpu
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: conv3d
    when: >-
      not onednn and padding == "same" and padding_mode == "zeros"
      and any((size - 1) % stride + 1 - span >= 2)
    symptom: &wrong [values, imprecise, nan]
    reason: Without oneDNN, SAME centres the windows where they leave cells of the input over.
    case: same-leaves-cells-over-in-3d
    script: |
      import tensorflow as tf
      x = tf.reshape(tf.constant([1, 2, 3], "float64"), [1, 1, 1, 3, 1])
      y = tf.nn.conv3d(x, tf.ones([1] * 5, "float64"), [1, 1, 1, 3, 1], "SAME")
      assert y == 1  # it is 2

  - name: tensorflow-conv3d-transpose-same-shifts-its-gradient
    same_as: tensorflow-conv3d-same-shifts-its-windows
    backend: *tape
    versions: *seen
    cpu: *epyc
    op: conv_transpose3d
    result: input-gradient
    when: not onednn and padding == "same" and any(stride - span >= 2)
    symptom: *wrong
    reason: Without oneDNN, the gradient is a conv3d whose SAME centres the windows.
    case: transposed-same-leaves-cells-over-in-3d
    script: |
      import tensorflow as tf
      x = tf.Variable(tf.ones([1] * 5, "float64"))
      with tf.GradientTape() as tape:
          y = tf.nn.conv3d_transpose(x, tf.ones([1] * 5, "float64"), [1, 1, 1, 3, 1], [1, 1, 3])
      assert tape.gradient(y, x, y) == 1  # it is 0

  - name: tensorflow-conv3d-infers-its-shape-with-swapped-dilations
    backend: ["tensorflow:graph", "tensorflow:xla", litert]
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: [conv3d, conv_transpose3d]
    result: [output, input-gradient]
    when: >-
      dilation[1] != dilation[2] and max(kernel[1:]) > 1
      and (padding != "same" or padding_mode != "zeros")
    symptom: error
    message: Negative dimension size
    reason: A graph infers the shape of Conv3D with the dilations of H and W swapped, and may refuse it.
    case: unequal-dilations-in-3d
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 1, 3, 2, 1]), tf.ones([1, 2, 2, 1, 1])
      conv = tf.function(lambda: tf.nn.conv3d(x, w, [1] * 5, "VALID", dilations=[1, 1, 2, 1, 1]))
      conv.get_concrete_function()  # raises: it subtracts 3 from the width

  - name: tensorflow-fused-depthwise-aborts-on-explicit-padding
    backend: "tensorflow:graph"
    versions: *seen
    cpu: *epyc
    op: conv2d
    result: [output, input-gradient, weight-gradient, bias-gradient]
    when: >-
      onednn and bias and 1 < groups == in_channels and padding_mode == "zeros"
      and padding != "valid" and padding != "same"
      and stride[0] == stride[1] and max(dilation) == 1
    symptom: crash
    reason: With oneDNN, a graph aborts on depthwise_conv2d with explicit padding and then bias_add.
    case: depthwise-explicit-padding-bias
    script: |
      import tensorflow as tf
      @tf.function
      def layer(x, w, b):
          y = tf.nn.depthwise_conv2d(x, w, [1] * 4, [[0, 0], [0, 0], [1, 1], [0, 0]])
          return tf.nn.bias_add(y, b)
      layer(tf.ones([1, 2, 2, 2]), tf.ones([1, 1, 2, 1]), tf.ones([2]))

  - name: tensorflow-fuses-groups-into-an-op-without-them
    backend: "tensorflow:graph"
    versions: *seen
    cpu: *epyc
    op: [conv1d, conv2d]
    dtype: [float32, float64]
    when: onednn_off and bias and groups > 1
    symptom: error
    message: Fused conv implementation does not support grouped
    reason: Without oneDNN, a graph fuses a grouped convolution and its bias into an op that then refuses.
    case: groups-with-a-bias
    script: |
      import os
      os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
      import tensorflow as tf
      layer = tf.function(lambda x, w, b: tf.nn.bias_add(tf.nn.conv2d(x, w, 1, "VALID"), b))
      layer(tf.ones([1, 1, 1, 4]), tf.ones([1, 1, 2, 2]), tf.ones([2]))

  - name: tensorflow-strided-pointwise-backward-writes-past-its-buffer
    same_as: torch-strided-pointwise-backward-writes-past-its-buffer
    backend: [tensorflow, "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: [conv1d, conv2d, conv_transpose1d, conv_transpose2d]
    result: [input-gradient, weight-gradient, bias-gradient]
    when: >-
      onednn and groups == 1 and max(kernel) == 1 and max(stride) > 1 and prod(windows) > 8
      and (transposed and out_channels < 16 or not transposed and in_channels < 16)
      and all((cells + before + after) % stride == 0)
    symptom: [crash, timeout, error, values, imprecise, nan, arguments, overwritten]
    reason: >-
      With few channels, the weight's gradient of a strided 1x1 layer writes past oneDNN's scratch
      buffer.
    case: strided-pointwise-backward-of-one-sample
    script: |
      import tensorflow as tf
      for _ in range(100):
          tf.compat.v1.nn.conv2d_backprop_filter(
              tf.ones([1, 16, 16, 7]), [1, 1, 7, 4], tf.ones([1, 8, 8, 4]), [1, 2, 2, 1], "VALID"
          )

  - name: tensorflow-bfloat16-weight-gradient-of-wide-dilated-groups
    backend: [tensorflow, "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: [conv2d, conv3d, conv_transpose2d, conv_transpose3d]
    dtype: bfloat16
    result: weight-gradient
    when: onednn and groups > 1 and dilation[-2] > 1 and stride[-2] == 1 and windows[-1] > 28
    symptom: *wrong
    reason: With oneDNN, a wide grouped layer with dilated rows reads stray memory into the gradient.
    case: wide-groups-with-dilated-rows
    script: |
      import ctypes, tensorflow as tf
      ctypes.CDLL(None).mallopt(-6, 128)  # glibc fills new memory
      x = tf.ones([1, 2, 29, 2], "bfloat16")
      options = {"strides": [1] * 4, "padding": "VALID", "dilations": [1, 2, 1, 1]}
      dw = tf.compat.v1.nn.conv2d_backprop_filter(x, [1, 1, 1, 2], x, **options)
      assert tf.reduce_all(dw == 58)

  - name: tensorflow-bfloat16-weight-gradient-of-a-shallow-volume
    same_as: torch-bfloat16-weight-gradient-of-a-shallow-volume
    backend: [tensorflow, "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: [conv3d, conv_transpose3d]
    dtype: bfloat16
    result: weight-gradient
    when: onednn and padding == "same" and span[0] > cells[0] and windows[0] > 1
    symptom: *wrong
    reason: With oneDNN, the weight's gradient is garbage if the kernel is deeper than the input.
    case: same-kernel-deeper-than-the-volume
    script: |
      import ctypes, tensorflow as tf
      ctypes.CDLL(None).mallopt(-6, 128)  # glibc fills new memory
      x, w = tf.ones([1, 2, 1, 1, 17], "bfloat16"), tf.Variable(tf.ones([3, 1, 1, 17, 1], "bfloat16"))
      with tf.GradientTape() as tape:
          y = tf.nn.conv3d(x, w, [1, 1, 1, 1, 1], "SAME")
      assert tf.reduce_sum(tf.cast(tape.gradient(y, w), "float32")) == 17 * 4

  - name: tensorflow-bfloat16-weight-gradient-of-a-narrow-input
    same_as: torch-bfloat16-weight-gradient-of-a-narrow-input
    backend: [tensorflow, "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: [conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d]
    dtype: bfloat16
    result: weight-gradient
    when: onednn and padding == "same" and stride[-1] > cells[-1] and before[-1] + after[-1] > 0
    symptom: *wrong
    reason: With oneDNN, it reads stray memory if a padded input is narrower than the stride.
    case: same-input-narrower-than-the-stride
    script: |
      import ctypes, tensorflow as tf
      ctypes.CDLL(None).mallopt(-6, 128)  # glibc fills new memory
      x, w = tf.ones([1, 1, 1, 1, 16], "bfloat16"), tf.Variable(tf.ones([1, 1, 3, 16, 1], "bfloat16"))
      with tf.GradientTape() as tape:
          y = tf.nn.conv3d(x, w, [1, 1, 1, 2, 1], "SAME")
      assert tf.reduce_sum(tf.cast(tape.gradient(y, w), "float32")) == 16

  - name: tensorflow-bfloat16-weight-gradient-of-one-row-hangs
    same_as: torch-bfloat16-weight-gradient-of-one-row-hangs
    backend: [tensorflow, "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: [conv3d, conv_transpose3d]
    dtype: bfloat16
    result: weight-gradient
    when: onednn and padding == "same" and windows[1] == 1 and span[1] > cells[1] + 1
    symptom: [timeout, crash, values, imprecise, nan]
    reason: With oneDNN, it is garbage if one output row has padding above and below.
    case: same-one-row-between-padding
    script: |
      import ctypes, tensorflow as tf
      ctypes.CDLL(None).mallopt(-6, 128)  # glibc fills new memory
      x, w = tf.ones([2, 3, 1, 2, 28], "bfloat16"), tf.Variable(tf.ones([3, 5, 5, 28, 17], "bfloat16"))
      with tf.GradientTape() as tape:
          y = tf.nn.conv3d(x, w, [1, 1, 1, 1, 1], "SAME")
      assert tf.reduce_sum(tf.cast(tape.gradient(y, w), "float32")) == 28 * 17 * 2 * 7 * 4

  - name: tensorflow-weight-gradient-of-a-strided-shallow-volume
    same_as: torch-weight-gradient-of-a-strided-shallow-volume
    backend: [tensorflow, "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: [conv3d, conv_transpose3d]
    dtype: float32
    result: [input-gradient, weight-gradient, bias-gradient]
    when: >-
      onednn and padding == "same" and dilation[0] == 1 and 1 < stride[0] < before[0]
      and -before[0] % stride[0] + span[0] > cells[0]
    symptom: [values, imprecise, nan, crash]
    reason: >-
      With oneDNN, the weight's gradient reads stray memory if the depth's padding is above its
      stride and no window fits inside the input.
    case: same-strided-kernel-as-deep-as-the-volume
    script: |
      import tensorflow as tf
      x, w = tf.ones([2, 7, 2, 2, 2]), tf.Variable(tf.ones([7, 1, 1, 2, 2]))
      with tf.GradientTape() as tape:
          y = tf.nn.conv3d(x, w, [1, 2, 1, 1, 1], "SAME")
      assert tape.gradient(y, w)[:, 0, 0, 0, 0].numpy().tolist() == [16, 24, 24, 32, 24, 24, 16]

  - name: tensorflow-bfloat16-padding-as-wide-as-the-cells-left-over
    backend: [tensorflow, "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: conv2d
    dtype: bfloat16
    result: &every [output, input-gradient, weight-gradient, bias-gradient]
    when: &left-over >-
      onednn and padding_mode == "zeros" and in_channels > groups and kernel[-1] > 1
      and before[-1] > 1 and (windows[-1] - 1) * stride[-1] + span[-1] == cells[-1]
    symptom: [values, imprecise, nan, crash]
    reason: With oneDNN, it misreads a row whose windows leave over as many cells as are padded before it.
    case: padding-as-wide-as-the-cells-left-over
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 4, 32, 4], "bfloat16"), tf.ones([1, 5, 2, 2], "bfloat16")
      x *= tf.cast(tf.range(32)[:, None], "bfloat16")
      y = tf.nn.conv2d(x, w, [1, 9], [[0, 0], [0, 1], [7, 0], [0, 0]])
      assert tf.reduce_all(tf.transpose(y[0, :4], [0, 2, 1]) == [0, 40, 130, 220])

  - name: tensorflow-bfloat16-fused-padding-as-wide-as-the-cells-left-over
    same_as: tensorflow-bfloat16-padding-as-wide-as-the-cells-left-over
    backend: "tensorflow:graph"
    versions: *seen
    cpu: *epyc
    op: conv3d
    dtype: bfloat16
    result: *every
    when: *left-over
    symptom: [values, imprecise, nan, crash]
    reason: A graph fuses tf.pad into conv3d, which then misreads such a row too.
    case: padding-as-wide-as-the-cells-left-over-in-3d
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 1, 4, 18, 2], "bfloat16"), tf.ones([1, 1, 7, 2, 3], "bfloat16")
      x *= tf.cast(tf.range(18)[:, None], "bfloat16")
      pads = [[0, 0], [0, 0], [0, 0], [4, 0], [0, 0]]
      conv = tf.function(lambda x, w: tf.nn.conv3d(tf.pad(x, pads), w, [1, 1, 1, 11, 1], "VALID"))
      assert tf.reduce_all(conv(x, w)[..., 0] == [6, 140])

  - name: tensorflow-bfloat16-crop-as-wide-as-the-output-padding
    same_as: tensorflow-bfloat16-padding-as-wide-as-the-cells-left-over
    backend: [tensorflow, "tensorflow:graph"]
    versions: *seen
    cpu: *epyc
    op: conv_transpose2d
    dtype: bfloat16
    result: [input-gradient, weight-gradient, bias-gradient]
    when: >-
      onednn and groups == 1 and out_channels > 1 and kernel[-1] > 1
      and before[-1] > 1 and output_padding[-1] == before[-1] + after[-1]
    symptom: [values, imprecise, nan, crash]
    reason: The gradient of a transposed layer's input is such a convolution.
    case: crop-as-wide-as-the-output-padding
    script: |
      import tensorflow as tf
      x, w = tf.Variable(tf.ones([1, 4, 2, 3], "bfloat16")), tf.ones([1, 7, 2, 3], "bfloat16")
      with tf.GradientTape() as tape:
          y = tf.nn.conv2d_transpose(x, w, [1, 4, 18, 2], [1, 11], [[0, 0], [0, 0], [4, 0], [0, 0]])
      dx = tape.gradient(y, x, y * 0 + tf.cast(tf.range(18)[:, None], "bfloat16"))
      assert tf.reduce_all(dx[0, :, :, 0] == [6, 140])

  - name: tensorflow-conv3d-sums-in-half
    backend: *cpu
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: conv3d
    dtype: &halves [float16, bfloat16]
    when: not onednn and terms > 1
    symptom: imprecise
    reason: Without oneDNN, products are rounded to the half type and added in it.
    case: half-sums-in-3d
    script: |
      import tensorflow as tf
      x = tf.reshape(tf.constant([2048, 1, -2048], "float16"), [1, 1, 1, 1, 3])
      y = tf.nn.conv3d(x, tf.ones([1, 1, 1, 3, 1], "float16"), [1] * 5, "VALID")
      assert y == 1  # it is 0

  - name: tensorflow-conv3d-transpose-gradient-sums-in-half
    same_as: tensorflow-conv3d-sums-in-half
    backend: *tape
    versions: *seen
    cpu: *epyc
    op: conv_transpose3d
    dtype: *halves
    result: input-gradient
    when: not onednn and out_channels * prod(kernel) > 1
    symptom: imprecise
    reason: Without oneDNN, the gradient is a conv3d that adds in the half type.
    case: half-transposed-sums-in-3d
    script: |
      import tensorflow as tf
      x = tf.Variable(tf.ones([1] * 5, "float16"))
      with tf.GradientTape() as tape:
          y = tf.nn.conv3d_transpose(x, tf.ones([1, 1, 1, 3, 1], "float16"), [1, 1, 1, 1, 3], 1)
      assert tape.gradient(y, x, y * [2048, 1, -2048]) == 1  # it is 0

  - name: tensorflow-depthwise-sums-in-half
    backend: *cpu
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: conv2d
    dtype: *halves
    when: >-
      not onednn and 1 < groups == in_channels and terms > 1
      and stride[0] == stride[1] and (stride[0] == 1 or max(dilation) == 1)
    symptom: imprecise
    reason: Without oneDNN, depthwise_conv2d adds its taps in the half type.
    case: half-depthwise-sums
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 1, 3000, 2], "float16"), tf.ones([1, 3000, 2, 1], "float16")
      assert tf.reduce_max(tf.nn.depthwise_conv2d(x, w, [1] * 4, "VALID")) == 3000  # it is 2048

  - name: keras-depthwise-1d-sums-in-half
    same_as: tensorflow-depthwise-sums-in-half
    backend: "keras:tensorflow"
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: conv1d
    dtype: *halves
    when: not onednn and 1 < groups == in_channels and terms > 1
    symptom: imprecise
    reason: DepthwiseConv1D calls depthwise_conv2d, which adds its taps in the half type.
    case: half-depthwise-sums-in-1d
    script: |
      import keras, tensorflow as tf
      layer = keras.layers.DepthwiseConv1D(3000, depthwise_initializer="ones", dtype="float16")
      assert tf.reduce_max(layer(tf.ones([1, 3000, 2], "float16"))) == 3000  # it is 2048

  - name: tensorflow-transposed-sums-in-half
    backend: *cpu
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: *transposed
    dtype: *halves
    when: >-
      terms > 1
      and (not onednn or (rank == 2 and padding != "valid" and padding != "same"
                          and groups == 1 and max(dilation) == 1))
    symptom: imprecise
    reason: Without oneDNN, which takes no explicit padding here, sums are made in the half type.
    case: half-transposed-sums-in-3d
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 1, 300, 1], "bfloat16"), tf.ones([1, 300, 1, 1], "bfloat16")
      y = tf.nn.conv2d_transpose(x, w, [1, 1, 598, 1], 1, [[0, 0], [0, 0], [1, 0], [0, 0]])
      assert tf.reduce_max(y) == 300  # it is 256

  - name: tensorflow-input-gradient-sums-in-half
    same_as: tensorflow-transposed-sums-in-half
    backend: *tape
    versions: *seen
    cpu: *epyc
    op: *forward
    dtype: *halves
    result: input-gradient
    when: &without-onednn >-
      batch > 0
      and (not onednn or rank == 2 and (
        padding != "valid" and padding != "same" and groups == 1 and max(dilation) == 1
        or 1 < groups == in_channels and stride[0] == stride[1]))
    symptom: imprecise
    reason: Without oneDNN, which takes no explicit padding here, sums are made in the half type.
    case: half-gradients-of-a-plain-convolution
    script: |
      import tensorflow as tf
      x = tf.Variable(tf.ones([1, 1, 6000, 1], "float16"))
      with tf.GradientTape() as tape:
          y = tf.nn.conv2d(x, tf.ones([1, 3000, 1, 1], "float16"), 1, "VALID")
      assert tf.reduce_max(tape.gradient(y, x)) == 3000  # it is 2048

  - name: tensorflow-weight-gradient-sums-in-half
    backend: *tape
    versions: *seen
    cpu: *epyc
    op: [conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d]
    dtype: *halves
    result: weight-gradient
    when: *without-onednn
    symptom: imprecise
    reason: Without oneDNN, which takes no explicit padding here, sums are made in the half type.
    case: half-gradients-of-a-plain-convolution
    script: |
      import tensorflow as tf
      x = tf.reshape(tf.constant([2048, 1, -2048], "float16"), [1, 1, 3, 1])
      w = tf.Variable(tf.ones([1] * 4, "float16"))
      with tf.GradientTape() as tape:
          y = tf.nn.conv2d(x, w, 1, "VALID")
      assert tape.gradient(y, w) == 1  # it is 0

  - name: tensorflow-bias-gradient-sums-in-bfloat16
    backend: *tape
    versions: *seen
    cpu: *epyc
    op: [conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d, linear, flatten_linear]
    dtype: bfloat16
    result: bias-gradient
    when: bias and batch * prod(output) > 2
    symptom: imprecise
    reason: BiasAddGrad adds in bfloat16, although it widens float16.
    link: https://github.com/tensorflow/tensorflow/issues/86378
    case: half-gradients-of-a-dense-layer
    script: |
      import tensorflow as tf
      dy = tf.constant([[256], [1], [-256]], "bfloat16")
      assert tf.raw_ops.BiasAddGrad(out_backprop=dy) == 1  # it is 0

  - name: tensorflow-batched-matmul-gradient-sums-in-half
    backend: [tensorflow, "tensorflow:native", "tensorflow:graph", "tensorflow:xla"]
    versions: *seen
    cpu: *epyc
    op: linear
    dtype: *halves
    result: weight-gradient
    when: prod(input_shape[:-2]) > 1
    symptom: imprecise
    reason: The gradient of a broadcast matmul is rounded for each batch, and then summed.
    case: half-gradients-of-a-dense-layer
    script: |
      import tensorflow as tf
      x = tf.constant([[[2048], [1]], [[-2048], [0]]], "float16")
      w = tf.Variable(tf.ones([1, 1], "float16"))
      with tf.GradientTape() as tape:
          y = tf.matmul(x, w)
      assert tape.gradient(y, w) == 1  # it is 0

  - name: tensorflow-matmul-truncates-bfloat16
    backend: *cpu
    package: tensorflow
    versions: *seen
    cpu: *epyc
    op: [linear, flatten_linear]
    dtype: bfloat16
    result: [output, input-gradient, weight-gradient]
    when: not onednn
    symptom: imprecise
    reason: Without oneDNN, matmul cuts its float32 result to bfloat16 and does not round it.
    case: bfloat16-rounds-to-nearest
    script: |
      import os
      os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
      import tensorflow as tf
      y = tf.matmul(tf.constant([[7]], "bfloat16"), tf.constant([[73]], "bfloat16"))
      assert y == 512  # the nearest to 511; it is 510

  - name: tensorflow-output-of-one-column-reads-past-its-input
    backend: [tensorflow, "tensorflow:graph"]
    versions: ">=2.20,<2.22"
    cpu: *epyc
    mended: true
    op: [conv2d, conv3d]
    when: >-
      onednn and in_channels == 1 and output[-1] == 1 and output[-2] > 1
      and stride[-2] == 1 and stride[-1] > 1 and kernel[-1] > 1
    symptom: [values, imprecise, nan]
    reason: With oneDNN, a strided output one column wide takes some rows from stray memory.
    case: one-strided-column-in-3d
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 1, 3, 1, 1]), tf.ones([1, 1, 2, 1, 1])
      y = tf.nn.conv3d(x, w, [1, 1, 1, 2, 1], "SAME")
      assert y[0, 0, 1, 0, 0] == 1  # it is 0, or anything

  - name: tensorflow-gradient-of-one-column-reads-past-its-input
    same_as: tensorflow-output-of-one-column-reads-past-its-input
    backend: [tensorflow, "tensorflow:graph"]
    versions: ">=2.20,<2.22"
    cpu: *epyc
    mended: true
    op: [conv_transpose2d, conv_transpose3d]
    result: input-gradient
    when: >-
      onednn and out_channels == 1 and size[-1] == 1 and size[-2] > 1
      and stride[-2] == 1 and stride[-1] > 1 and kernel[-1] > 1
    symptom: [values, imprecise, nan]
    reason: The gradient of a transposed layer's input is such a convolution.
    case: one-strided-column-transposed
    script: |
      import ctypes, tensorflow as tf
      ctypes.CDLL(None).mallopt(-6, 128)  # glibc fills new memory
      x = tf.Variable(tf.ones([2, 3, 1, 1]))
      with tf.GradientTape() as tape:
          y = tf.nn.conv2d_transpose(x, tf.ones([1, 3, 1, 1]), [2, 3, 3, 1], [1, 2], "VALID")
      assert tf.reduce_all(tape.gradient(y, x) == 3)

  - name: tensorflow-matmul-misplaces-a-batch-axis-of-one
    backend: [tensorflow, "tensorflow:graph"]
    versions: ">=2.20,<2.22"
    cpu: *epyc
    mended: true
    op: linear
    result: *every
    when: onednn and len(input_shape) >= 4 and input_shape[-3] == 1 and prod(input_shape[:-2]) > 1
    symptom: [values, imprecise, nan, arguments, overwritten, crash]
    reason: With oneDNN, matmul writes rows to stray memory if the last batch axis is 1.
    case: last-batch-axis-of-one
    script: |
      import tensorflow as tf
      y = tf.matmul(tf.ones([6, 1, 3, 1], "bfloat16") * 2, tf.ones([1, 1], "bfloat16"))
      assert tf.reduce_all(y == 2)

  - name: tensorflow-bfloat16-windows-in-padding
    same_as: torch-channels-last-windows-in-padding
    backend: [tensorflow, "tensorflow:graph"]
    versions: ">=2.20,<2.22"
    cpu: *epyc
    mended: true
    op: *forward
    dtype: bfloat16
    result: *every
    when: onednn and not meets_input[-1] and stride[-1] > 1 and dilation[-1] > size[-1]
    symptom: crash
    reason: oneDNN can die in bfloat16 if every window misses the input.
    case: windows-wholly-in-padding-in-bfloat16
    script: |
      import tensorflow as tf
      x, w = tf.ones([1, 2, 1, 1], "bfloat16"), tf.ones([1] * 4, "bfloat16")
      tf.nn.conv2d(x, w, [1, 2], [[0, 0], [0, 0], [1, 1], [0, 0]], dilations=[1, 2])

  - name: tensorflow-fused-windows-in-padding
    same_as: torch-channels-last-windows-in-padding
    backend: "tensorflow:graph"
    versions: ">=2.20,<2.22"
    cpu: *epyc
    mended: true
    op: *forward
    dtype: float32
    result: *every
    when: onednn and bias and not meets_input[-1] and stride[-1] > 1 and dilation[-1] > size[-1]
    symptom: crash
    reason: With the bias fused into it, oneDNN can die if every window misses the input.
    case: windows-wholly-in-padding
    script: |
      import tensorflow as tf
      @tf.function
      def layer(x, w, b):
          y = tf.nn.conv2d(x, w, [1, 2], [[0, 0], [0, 0], [1, 1], [0, 0]], dilations=[1, 2])
          return tf.nn.bias_add(y, b)
      layer(tf.ones([1, 2, 1, 1]), tf.ones([1] * 4), tf.ones([1]))

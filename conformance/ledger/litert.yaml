format: 1
faults:
  - name: litert-conv3d-swallows-infinity
    backend: litert
    versions: &seen ">=2.4,<2.5"
    cpu: &epyc AMD EPYC, AVX-512 with BF16
    op: [conv3d, conv_transpose3d]
    data: [nan, written]
    when: valid
    symptom: [nan, values]
    message: "3.40282347e+38"
    reason: In 3-D it turns NaN and infinity into the largest finite number, with no activation asked.
    case: infinity-in-3d
    script: |
      import numpy as np, tensorflow as tf
      from ai_edge_litert.interpreter import Interpreter
      conv = tf.function(lambda x: tf.nn.conv3d(x, tf.ones([1] * 5) * 2, [1] * 5, "VALID"))
      graph = conv.get_concrete_function(tf.TensorSpec([1] * 5))
      lite = Interpreter(model_content=tf.lite.TFLiteConverter.from_concrete_functions([graph]).convert())
      lite.allocate_tensors()
      lite.set_tensor(lite.get_input_details()[0]["index"], np.full([1] * 5, np.inf, "float32"))
      lite.invoke()
      assert lite.get_tensor(lite.get_output_details()[0]["index"]) == np.inf  # it is 3.4e38

  - name: litert-cannot-convert-unequal-dilations-in-3d
    same_as: tensorflow-conv3d-infers-its-shape-with-swapped-dilations
    backend: litert
    package: tensorflow
    versions: ">=2.20,<2.23"
    cpu: *epyc
    op: conv3d
    when: >-
      dilation[1] != dilation[2] and max(kernel[1:]) > 1
      and (padding != "same" or padding_mode != "zeros")
    symptom: error
    message: ConverterError
    reason: The converter finds that the graph has inferred the shape with the dilations swapped.
    case: unequal-dilations-in-a-large-volume
    script: |
      import tensorflow as tf
      w = tf.ones([1, 2, 2, 1, 1])
      conv = tf.function(lambda x: tf.nn.conv3d(x, w, [1] * 5, "VALID", dilations=[1, 1, 2, 1, 1]))
      graph = conv.get_concrete_function(tf.TensorSpec([1, 1, 5, 5, 1]))
      tf.lite.TFLiteConverter.from_concrete_functions([graph]).convert()

  - name: litert-takes-dilated-depthwise-padding-for-same
    backend: litert
    versions: *seen
    cpu: *epyc
    op: conv2d
    when: >-
      1 < groups == in_channels and max(dilation) > 1 and max(stride) == 1
      and padding_mode == "zeros" and all(before + after == span - 1)
      and any(before != (span - 1) // 2)
    symptom: [values, imprecise, nan]
    reason: Converting a dilated depthwise layer turns explicit padding of SAME's total into SAME.
    case: dilated-depthwise-padded-unevenly
    script: |
      import numpy as np, tensorflow as tf
      from ai_edge_litert.interpreter import Interpreter
      w = tf.reshape(tf.range(40.0), [5, 4, 2, 1])
      pads = [[0, 0], [4, 4], [2, 1], [0, 0]]
      conv = tf.function(lambda x: tf.nn.depthwise_conv2d(x, w, [1] * 4, pads, dilations=(2, 1)))
      graph = conv.get_concrete_function(tf.TensorSpec([1, 1, 1, 2]))
      lite = Interpreter(model_content=tf.lite.TFLiteConverter.from_concrete_functions([graph]).convert())
      lite.allocate_tensors()
      lite.set_tensor(lite.get_input_details()[0]["index"], np.ones([1, 1, 1, 2], "float32"))
      lite.invoke()
      assert lite.get_tensor(lite.get_output_details()[0]["index"]).ravel().tolist() == [20, 21]

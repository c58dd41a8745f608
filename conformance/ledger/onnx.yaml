format: 1
faults:
  - name: onnxruntime-same-shifts-its-windows
    backend: onnxruntime
    versions: &ort ">=1.32,<1.33"
    cpu: &epyc AMD EPYC, AVX-512 with BF16
    op: &forward [conv1d, conv2d, conv3d]
    when: >-
      (padding == "same" or padding == "same_lower") and padding_mode == "zeros"
      and max(dilation) == 1 and any((size - 1) % stride + 1 - span >= 2)
    symptom: [values, imprecise, nan]
    reason: auto_pad centres the windows where they leave cells of the input over.
    link: https://github.com/microsoft/onnxruntime/issues/10086
    case: same-with-stride-above-kernel
    script: |
      import os
      os.environ["ORT_DISABLE_TELEMETRY"] = "1"
      import numpy as np, onnx, onnxruntime
      model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
          layer (float[N, 1, W] x) => (float[] y) <float[1, 1, 1] w = {1}> {
              y = Conv <strides = [4], auto_pad = "SAME_UPPER"> (x, w)
          }""")
      session = onnxruntime.InferenceSession(model.SerializeToString())
      (y,) = session.run(None, {"x": np.float32([[[1, 2, 3, 4]]])})
      assert y == 1  # it is 2

  - name: onnxruntime-transposed-same-is-too-short
    backend: onnxruntime
    versions: *ort
    cpu: *epyc
    op: &transposed [conv_transpose1d, conv_transpose2d, conv_transpose3d]
    when: &too-short (padding == "same" or padding == "same_lower") and any(stride > span)
    symptom: shape
    reason: auto_pad gives fewer than size * stride cells where the stride is above the kernel.
    case: transposed-same-with-stride-above-kernel
    script: |
      import os
      os.environ["ORT_DISABLE_TELEMETRY"] = "1"
      import numpy as np, onnx, onnxruntime
      model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
          layer (float[N, 1, W] x) => (float[] y) <float[1, 1, 1] w = {1}> {
              y = ConvTranspose <strides = [2], auto_pad = "SAME_UPPER"> (x, w)
          }""")
      session = onnxruntime.InferenceSession(model.SerializeToString())
      (y,) = session.run(None, {"x": np.float32([[[1, 2]]])})
      assert y.shape == (1, 1, 4)  # it has 3 cells

  - name: onnxruntime-refuses-output-padding-below-the-dilation
    backend: onnxruntime
    versions: *ort
    cpu: *epyc
    op: *transposed
    when: padding != "same" and padding != "same_lower" and any(output_padding >= stride)
    symptom: error
    message: Computed output shape is inconsistent
    reason: It refuses an output_padding that is below the dilation but not the stride, as torch exports.
    case: output-padding-below-the-dilation-only
    script: |
      import os
      os.environ["ORT_DISABLE_TELEMETRY"] = "1"
      import numpy as np, onnx, onnxruntime
      model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
          layer (float[N, 1, W] x) => (float[] y) <float[1, 1, 1] w = {1}> {
              y = ConvTranspose <dilations = [2], output_padding = [1]> (x, w)
          }""")
      session = onnxruntime.InferenceSession(model.SerializeToString())
      (y,) = session.run(None, {"x": np.float32([[[1, 2]]])})
      assert y.shape == (1, 1, 3)

  - name: onnxruntime-cannot-wrap-an-empty-batch
    backend: onnxruntime
    versions: *ort
    cpu: *epyc
    op: *forward
    when: batch == 0 and padding_mode == "circular"
    symptom: error
    message: Unexpected mode of 3
    reason: Pad raises on an empty tensor in the mode `wrap`.
    case: empty-batch-with-copied-padding
    script: |
      import os
      os.environ["ORT_DISABLE_TELEMETRY"] = "1"
      import numpy as np, onnx, onnxruntime
      model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
          layer (float[N, 1, W] x) => (float[] y) <int64[6] pads = {0, 0, 1, 0, 0, 1}> {
              y = Pad <mode = "wrap"> (x, pads)
          }""")
      session = onnxruntime.InferenceSession(model.SerializeToString())
      (y,) = session.run(None, {"x": np.ones((0, 1, 2), "float32")})
      assert y.shape == (0, 1, 4)

  - name: openvino-transposed-same-is-too-short
    backend: openvino
    versions: &ov ">=2026.5,<2026.6"
    cpu: *epyc
    op: *transposed
    when: *too-short
    symptom: shape
    reason: auto_pad gives fewer than size * stride cells where the stride is above the kernel.
    case: transposed-same-with-stride-above-kernel
    script: |
      import sys
      sys.modules["openvino_telemetry"] = None
      import numpy as np, onnx, openvino
      model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
          layer (float[1, 1, 2] x) => (float[] y) <float[1, 1, 1] w = {1}> {
              y = ConvTranspose <strides = [2], auto_pad = "SAME_UPPER"> (x, w)
          }""")
      core = openvino.Core()
      y = core.compile_model(core.read_model(model.SerializeToString()), "CPU")(np.float32([[[1, 2]]]))
      assert y[0].shape == (1, 1, 4)  # it has 3 cells

  - name: openvino-windows-in-padding
    same_as: torch-channels-last-windows-in-padding
    backend: openvino
    versions: *ov
    cpu: *epyc
    op: *forward
    when: bias and not meets_input[-1] and stride[-1] > 1 and dilation[-1] > size[-1]
    symptom: crash
    reason: The CPU plugin can die if every window misses the input.
    case: one-cell-between-windows
    script: |
      import sys
      sys.modules["openvino_telemetry"] = None
      import numpy as np, onnx, openvino
      model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
          layer (float[2, 1, 1] x) => (float[] y) <float[1, 1, 1] w = {2}, float[1] b = {3}> {
              y = Conv <strides = [2], dilations = [2], pads = [1, 1]> (x, w, b)
          }""")
      core = openvino.Core()
      options = {"INFERENCE_PRECISION_HINT": "f32"}
      layer = core.compile_model(core.read_model(model.SerializeToString()), "CPU", options)
      layer(np.ones((2, 1, 1), "float32"))

  - name: openvino-cannot-reflect-an-empty-batch
    backend: openvino
    versions: *ov
    cpu: *epyc
    op: *forward
    when: batch == 0 and (padding_mode == "reflect" or padding_mode == "replicate")
    symptom: error
    message: Pad
    reason: Pad refuses an empty axis in the modes `reflect` and `edge`, although it does not pad it.
    case: empty-batch-with-copied-padding
    script: |
      import sys
      sys.modules["openvino_telemetry"] = None
      import numpy as np, onnx, openvino
      model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
          layer (float[0, 1, 2] x) => (float[] y) <int64[6] pads = {0, 0, 1, 0, 0, 1}> {
              y = Pad <mode = "reflect"> (x, pads)
          }""")
      core = openvino.Core()
      options = {"INFERENCE_PRECISION_HINT": "f32"}
      layer = core.compile_model(core.read_model(model.SerializeToString()), "CPU", options)
      layer(np.ones((0, 1, 2), "float32"))

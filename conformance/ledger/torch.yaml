format: 1
faults:
  - name: torch-transposed-sums-taps-in-half
    backend: &cpu [torch, "torch:channels_last", "torch:native", "torch:compile", "keras:torch"]
    package: torch
    versions: &seen ">=2.9,<2.15"
    cpu: &epyc AMD EPYC, AVX-512 with BF16
    op: &transposed [conv_transpose1d, conv_transpose2d, conv_transpose3d]
    dtype: &halves [float16, bfloat16]
    when: >-
      (not onednn or any(output_padding >= stride))
      and any((size > 1) & (kernel > 1) & (span > stride))
    symptom: imprecise
    reason: Without oneDNN, overlapping taps are added in the half type.
    link: https://github.com/pytorch/pytorch/issues/153276
    case: long-half-precision-overlap
    script: |
      import torch
      torch.backends.mkldnn.enabled = False
      ones = torch.ones(1, 1, 300, dtype=torch.bfloat16)
      assert torch.conv_transpose1d(ones, ones).max() == 300  # it is 256

  - name: torch-input-gradient-sums-taps-in-half
    same_as: torch-transposed-sums-taps-in-half
    backend: &autograd [torch, "torch:channels_last", "torch:native", "torch:compile"]
    versions: *seen
    cpu: *epyc
    op: &forward [conv1d, conv2d, conv3d]
    dtype: *halves
    result: input-gradient
    when: not onednn and any((output > 1) & (kernel > 1) & (span > stride))
    symptom: imprecise
    reason: Without oneDNN, the input's gradient adds overlapping taps in the half type.
    case: half-gradients-of-a-convolution
    script: |
      import torch
      torch.backends.mkldnn.enabled = False
      x = torch.ones(1, 1, 599, dtype=torch.bfloat16, requires_grad=True)
      torch.conv1d(x, torch.ones(1, 1, 300, dtype=torch.bfloat16)).sum().backward()
      assert x.grad.max() == 300  # it is 256

  - name: torch-weight-gradient-sums-samples-in-half
    backend: *autograd
    versions: *seen
    cpu: *epyc
    op: &convolutions [conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d]
    dtype: *halves
    result: weight-gradient
    when: batch > 1 and (not onednn or any(output_padding >= stride))
    symptom: imprecise
    reason: Without oneDNN, the weight's gradient adds the samples of a batch in the half type.
    case: half-gradients-of-a-convolution
    script: |
      import torch
      torch.backends.mkldnn.enabled = False
      w = torch.ones(1, 1, 1, dtype=torch.bfloat16, requires_grad=True)
      torch.conv1d(torch.ones(300, 1, 1, dtype=torch.bfloat16), w).sum().backward()
      assert w.grad == 300  # it is 256

  - name: torch-dilated-bias-gradient-sums-samples-in-half
    backend: *autograd
    versions: *seen
    cpu: *epyc
    op: *forward
    dtype: *halves
    result: bias-gradient
    when: not onednn and bias and batch > 1 and max(dilation) > 1
    symptom: imprecise
    reason: Without oneDNN, a dilated layer adds each sample's bias gradient in the half type.
    case: half-gradients-of-a-convolution
    script: |
      import torch
      torch.backends.mkldnn.enabled = False
      x, b = torch.ones(300, 1, 1, dtype=torch.bfloat16), torch.ones(1, dtype=torch.bfloat16)
      torch.conv1d(x, x[:1], b.requires_grad_(), dilation=2).sum().backward()
      assert b.grad == 300  # it is 256

  - name: torch-long-bias-gradient-joins-its-threads-in-half
    backend: [torch, "torch:channels_last", "torch:native"]
    versions: *seen
    cpu: *epyc
    op: [conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d, linear, flatten_linear]
    dtype: *halves
    result: bias-gradient
    when: bias and out_channels == 1 and batch * prod(output) >= 32768
    symptom: imprecise
    reason: A long sum to one number rounds each thread's part to the half type.
    case: long-gradient-of-one-bias
    script: |
      import torch
      torch.set_num_threads(2)
      b = torch.zeros(1, dtype=torch.bfloat16, requires_grad=True)
      dy = torch.cat([torch.ones(40001, 1), -torch.ones(40000, 1)]).bfloat16()
      torch.nn.functional.linear(dy, dy[:1], b).backward(dy)
      assert b.grad == 1  # it is 0

  - name: torch-channels-last-windows-in-padding
    backend: ["torch:channels_last", "torch:compile"]
    package: torch
    versions: *seen
    cpu: *epyc
    op: *forward
    result: [output, input-gradient, weight-gradient, bias-gradient]
    when: onednn and bias and not meets_input[-1] and stride[-1] > 1 and dilation[-1] > size[-1]
    symptom: crash
    reason: With channels-last tensors, oneDNN can die if every window misses the input.
    link: https://github.com/pytorch/pytorch/issues/195394
    case: windows-wholly-in-padding
    script: |
      import torch
      x = torch.ones(1, 4, 2, 1).contiguous(memory_format=torch.channels_last)
      torch.conv2d(x, torch.ones(2, 2, 1, 1), torch.ones(2), (1, 2), (0, 9), (1, 2), 2)

  - name: torch-channels-last-bfloat16-windows-in-padding
    same_as: torch-channels-last-windows-in-padding
    backend: ["torch:channels_last", "torch:compile"]
    package: torch
    versions: *seen
    cpu: *epyc
    op: *convolutions
    dtype: bfloat16
    result: [output, input-gradient, weight-gradient, bias-gradient]
    when: onednn and not meets_cells[-1] and stride[-1] > 1 and dilation[-1] > cells[-1]
    symptom: crash
    reason: In bfloat16 it dies without a bias too, and so does the gradient of a transposed layer.
    case: windows-wholly-in-padding-in-bfloat16
    script: |
      import torch
      x = torch.ones(2, 3, 3, 1, dtype=torch.bfloat16).contiguous(memory_format=torch.channels_last)
      torch.conv2d(x, torch.ones(2, 3, 1, 1, dtype=torch.bfloat16), None, (1, 2), (0, 3), (1, 2))

  - name: torch-strided-pointwise-backward-writes-past-its-buffer
    backend: ["torch:channels_last", "torch:compile"]
    versions: *seen
    cpu: *epyc
    op: [conv1d, conv2d, conv_transpose1d, conv_transpose2d]
    result: &gradients [input-gradient, weight-gradient, bias-gradient]
    when: >-
      onednn and groups == 1 and max(kernel) == 1 and max(stride) > 1 and prod(windows) > 8
      and (transposed and out_channels < 16 or not transposed and in_channels < 16)
      and all((cells + before + after) % stride == 0)
    symptom: [crash, timeout, values, imprecise, nan, arguments, overwritten]
    reason: >-
      With channels-last tensors of few channels, the weight's gradient of a strided 1x1 layer
      writes past oneDNN's scratch buffer.
    case: strided-pointwise-backward
    script: |
      import torch
      torch.set_num_threads(2)
      for _ in range(100):
          x = torch.ones(3, 6, 3, 12).contiguous(memory_format=torch.channels_last)
          torch.conv2d(x, torch.ones(1, 6, 1, 1, requires_grad=True), stride=(1, 2)).sum().backward()

  - name: torch-bfloat16-weight-gradient-of-a-shallow-volume
    backend: &onednn [torch, "torch:channels_last", "torch:compile"]
    versions: *seen
    cpu: *epyc
    op: [conv3d, conv_transpose3d]
    dtype: bfloat16
    result: weight-gradient
    when: onednn and span[0] > cells[0] and windows[0] > 1
    symptom: &wrong [values, imprecise, nan]
    reason: With oneDNN, the weight's gradient is garbage if the kernel is deeper than the input.
    case: kernel-deeper-than-the-volume
    script: |
      import torch
      x = torch.ones(2, 16, 2, 3, 3, dtype=torch.bfloat16)
      w = torch.ones(1, 16, 3, 3, 3, dtype=torch.bfloat16, requires_grad=True)
      torch.conv3d(x, w, padding=1).sum().backward()
      assert w.grad.sum() == 16 * 2 * 4 * 7 * 7

  - name: torch-weight-gradient-of-a-strided-shallow-volume
    backend: *onednn
    versions: *seen
    cpu: *epyc
    op: [conv3d, conv_transpose3d]
    dtype: float32
    result: *gradients
    when: >-
      onednn and dilation[0] == 1 and 1 < stride[0] < before[0] < span[0]
      and -before[0] % stride[0] + span[0] > cells[0]
    symptom: [values, imprecise, nan, crash]
    reason: >-
      With oneDNN, the weight's gradient reads stray memory if the depth's padding is above its
      stride and no window fits inside the input.
    case: strided-kernel-as-deep-as-the-volume
    script: |
      import torch
      x, w = torch.ones(2, 2, 7, 2, 2), torch.ones(2, 2, 7, 1, 1, requires_grad=True)
      torch.conv3d(x, w, stride=(2, 1, 1), padding=(3, 0, 0)).sum().backward()
      assert w.grad[0, 0].flatten().tolist() == [16, 24, 24, 32, 24, 24, 16]

  - name: torch-bfloat16-weight-gradient-of-a-narrow-input
    backend: *onednn
    versions: *seen
    cpu: *epyc
    op: *convolutions
    dtype: bfloat16
    result: weight-gradient
    when: onednn and stride[-1] > cells[-1] and before[-1] > 0
    symptom: *wrong
    reason: With oneDNN, the weight's gradient reads stray memory if a padded input is narrower than the stride.
    case: input-narrower-than-the-stride
    script: |
      import ctypes, torch
      ctypes.CDLL(None).mallopt(-6, 128)  # glibc fills new memory
      x = torch.ones(1, 16, 1, dtype=torch.bfloat16)
      w = torch.ones(1, 16, 2, dtype=torch.bfloat16, requires_grad=True)
      torch.conv1d(x, w, stride=2, padding=1).sum().backward()
      assert w.grad[0, 0].tolist() == [0, 1]  # the tap over the padding has read stray memory

  - name: torch-bfloat16-weight-gradient-of-one-row-hangs
    backend: *onednn
    versions: *seen
    cpu: *epyc
    op: [conv3d, conv_transpose3d]
    dtype: bfloat16
    result: weight-gradient
    when: onednn and windows[1] == 1 and span[1] > cells[1] + 1
    symptom: [timeout, crash, values, imprecise, nan]
    reason: >-
      With oneDNN, the weight's gradient is garbage, or never comes, if one output row has padding
      above and below.
    case: one-row-between-padding
    script: |
      import torch
      x = torch.ones(2, 28, 3, 1, 2, dtype=torch.bfloat16)
      w = torch.ones(17, 28, 3, 5, 5, dtype=torch.bfloat16, requires_grad=True)
      torch.conv3d(x, w, padding=(1, 2, 2)).sum().backward()
      assert w.grad[0, 0].sum() == 2 * 7 * 1 * 4

  - name: torch-bfloat16-weight-gradient-of-wide-dilated-groups
    same_as: tensorflow-bfloat16-weight-gradient-of-wide-dilated-groups
    backend: ["torch:channels_last", "torch:compile"]
    versions: *seen
    cpu: *epyc
    op: [conv2d, conv3d, conv_transpose2d, conv_transpose3d]
    dtype: bfloat16
    result: weight-gradient
    when: onednn and groups > 1 and dilation[-2] > 1 and stride[-2] == 1 and windows[-1] > 28
    symptom: *wrong
    reason: With channels-last tensors, a wide grouped layer with dilated rows reads stray memory.
    case: wide-groups-with-dilated-rows
    script: |
      import ctypes, torch
      ctypes.CDLL(None).mallopt(-6, 128)  # glibc fills new memory
      x = torch.ones(2, 2, 5, 29, dtype=torch.bfloat16).contiguous(memory_format=torch.channels_last)
      w = torch.ones(2, 1, 1, 1, dtype=torch.bfloat16, requires_grad=True)
      torch.conv2d(x, w, dilation=(2, 1), groups=2).sum().backward()
      assert (w.grad == 290).all()

  - name: torch-bfloat16-matmul-ignores-a-column-stride
    backend: "torch:channels_last"
    variation: ["* view", "* slice"]
    versions: ">=2.9,<2.10"
    cpu: *epyc
    mended: true
    op: [linear, flatten_linear]
    dtype: bfloat16
    result: weight-gradient
    when: >-
      onednn and (in_channels == 1 or out_channels == 1)
      and batch * in_channels * out_channels > 4096
    symptom: *wrong
    reason: With oneDNN, a product reads a strided column as if it were contiguous.
    case: long-column-in-bfloat16
    script: |
      import torch
      column = torch.tensor([[0, 1]] * 8192, dtype=torch.bfloat16)[:, 1:]
      assert torch.ones(1, 8192, dtype=torch.bfloat16) @ column == 8192  # it is 4096

  - name: torch-compile-replicate-padding-has-no-gradient
    backend: "torch:compile"
    versions: &compiled ">=2.13,<2.14"
    cpu: *epyc
    op: conv2d
    result: *gradients
    when: padding_mode == "replicate" and in_channels > 1
    symptom: error
    message: replication_pad2d_backward
    reason: The compiled backward pass asserts strides that the padding's gradient does not have.
    case: replicate-padding-backward
    script: |
      import torch, torch.nn.functional as F
      layer = torch.compile(lambda x, w: F.conv2d(F.pad(x, [1] * 4, "replicate"), w))
      layer(torch.ones(2, 6, 4, 5, requires_grad=True), torch.ones(2, 6, 3, 3)).sum().backward()

  - name: torch-compile-empty-batch-has-no-gradient
    backend: "torch:compile"
    versions: *compiled
    cpu: *epyc
    op: [conv2d, conv_transpose2d]
    result: *gradients
    when: batch == 0
    symptom: error
    message: expected size
    reason: The compiled backward pass asserts strides that an empty batch's gradient does not have.
    case: empty-batch-with-a-bias
    script: |
      import torch
      w = torch.ones(3, 2, 1, 2, requires_grad=True)
      torch.compile(torch.nn.functional.conv2d)(torch.ones(0, 2, 1, 2), w).sum().backward()

format: 1
faults:
  - name: jax-bias-gradient-sums-in-half
    backend: jax
    versions: &jax ">=0.10.2,<0.11"
    cpu: &epyc AMD EPYC, AVX-512 with BF16
    op: [conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d, linear, flatten_linear]
    dtype: [float16, bfloat16]
    result: bias-gradient
    when: bias and batch * prod(output) > 2
    symptom: imprecise
    reason: The gradient of a broadcast adds in the half type, although jnp.sum widens it.
    case: half-gradients-of-a-dense-layer
    script: |
      import jax, jax.numpy as jnp
      dy = jnp.array([[2048], [1], [-2048]], "float16")
      assert jax.vjp(lambda b: dy + b, dy[0])[1](dy)[0] == 1  # it is 0

  - name: jax-weight-gradient-loses-the-groups-past-4096
    backend: jax
    versions: *jax
    cpu: *epyc
    op: [conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d]
    result: weight-gradient
    when: groups > 4096 and in_channels + out_channels > 2 * groups
    symptom: [values, imprecise, nan]
    reason: The weight's gradient is wrong for a layer of more than 4,096 groups.
    case: more-than-4096-groups
    script: |
      import jax, jax.numpy as jnp
      x, w = jnp.ones((1, 1, 4097)), jnp.ones((1, 1, 8194))
      options = {"dimension_numbers": ("NWC", "WIO", "NWC"), "feature_group_count": 4097}
      total = lambda w: jax.lax.conv_general_dilated(x, w, [1], "VALID", **options).sum()
      assert (jax.grad(total)(w) == 1).all()  # the last two are 0

  - name: tensorflow-xla-weight-gradient-loses-the-groups-past-4096
    same_as: jax-weight-gradient-loses-the-groups-past-4096
    backend: "tensorflow:xla"
    versions: ">=2.20,<2.23"
    cpu: *epyc
    op: [conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d]
    result: weight-gradient
    when: groups > 4096 and in_channels + out_channels > 2 * groups
    symptom: [values, imprecise, nan]
    reason: The weight's gradient is wrong for a layer of more than 4,096 groups.
    case: more-than-4096-groups
    script: |
      import tensorflow as tf
      @tf.function(jit_compile=True)
      def gradient(x, dy):
          return tf.compat.v1.nn.conv2d_backprop_filter(x, [1, 1, 1, 8194], dy, [1] * 4, "VALID")
      assert tf.reduce_all(gradient(tf.ones([1, 1, 1, 4097]), tf.ones([1, 1, 1, 8194])) == 1)

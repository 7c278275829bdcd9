# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/family
version: 2

family:
  name: unit
  enum: UnitOp
  summary: PyTorch's other activations, with its names and defaults for their params.
  kind: unary
  extends: activation
  args: [x]

schemes:
  default:
    summary: The id in unit kernels.
    attribute: opcode

ops:
  leaky_relu:
    summary: A relu that lets a little of the negative side through.
    ids: {default: 0}
    params: {negative_slope: 0.01}
    formula: x if x > 0 else negative_slope * x
    ulp: 1

  relu6:
    summary: x, held between 0 and 6.
    ids: {default: 1}
    formula: clamp(x, 0, 6)
    integer: min(max(x, 0), 6)
    booleans: keep
    grad: 1 if 0 < x < 6 else 0
    ulp: 0

  hardtanh:
    summary: x, held between min_val and max_val.
    ids: {default: 2}
    params: {min_val: -1, max_val: 1}
    formula: clamp(x, min_val, max_val)
    grad: 1 if min_val < x < max_val else 0
    ulp: 0

  threshold:
    summary: x where it is above the threshold, and value elsewhere.
    ids: {default: 3}
    params: {threshold: 0, value: 0}
    formula: value if x <= threshold else x
    ulp: 0

  scaled_elu:
    summary: The exponential linear unit, which falls to minus alpha.
    ids: {default: 4}
    params: {alpha: 1}
    formula: x if x > 0 else alpha * expm1(x)

  selu:
    summary: The elu whose constants make a network normalize itself.
    ids: {default: 5}
    formula: 1.0507009873554805 * x if x > 0 else 1.7580993408473768 * expm1(x)

  celu:
    summary: The elu whose slope has no jump, whatever alpha is.
    ids: {default: 6}
    params: {alpha: 1}
    formula: x if x > 0 else alpha * expm1(x / alpha)
    grad: 1 if x > 0 else exp(x / alpha)
    grad_kernel: |
      hi = rounded(min(x, 0) / alpha)
      y = exp(hi)
      lo = wide_fma(-hi, alpha, min(x, 0)) / alpha
      return fma(y, lo, y) if abs(hi) < exp_zero_limit and y < inf else y

  scaled_softplus:
    summary: softplus(beta * x) / beta, or x where beta * x is above the threshold.
    ids: {default: 7}
    params: {beta: 1, threshold: 20}
    formula: x if beta * x > threshold else softplus(beta * x) / beta
    grad: 1 if beta * x > threshold else sigmoid(beta * x)
    # In the tail, what the product loses in rounding is the result's relative error.
    kernel: &scaled_softplus |
      hi, lo = two_product(beta, x)
      y = softplus(hi)
      return x if hi > threshold else fma(y, lo if -lifted_limit < hi < -1 else 0, y) / beta
    kernel_f64: *scaled_softplus
    grad_kernel: |
      hi, lo = two_product(beta, x)
      y = sigmoid(hi)
      return 1 if hi > threshold else fma(y, lo if -lifted_limit < hi < -1 else 0, y)

  hardshrink:
    summary: 0 within lambd of zero, and x elsewhere.
    ids: {default: 8}
    params: {lambd: 0.5}
    formula: 0 if abs(x) <= lambd else x
    ulp: 0

  softshrink:
    summary: x, moved towards zero by lambd, and no further than zero.
    ids: {default: 9}
    params: {lambd: 0.5}
    formula: 0 if abs(x) <= lambd else x - copysign(lambd, x)
    grad: 0 if abs(x) <= lambd else 1
    ulp: 1

  tanhshrink:
    summary: x - tanh(x), without cancellation near zero.
    ids: {default: 10}
    formula: |
      z = x * x
      series = 1 / 3 + z * (-2 / 15 + z * (17 / 315 + z * (-62 / 2835 + z * 1382 / 155925)))
      return x * z * series if abs(x) < 0.04 else x - tanh(x)
    grad: tanh(x) * tanh(x)
    kernel: &tanhshrink |
      size = abs(x)
      square, square_lo = two_product(size, size)
      share = tanhshrink_polynomial(square)
      cube = rounded(square * size)
      near = fma(cube, share, fma(square_lo, size, fma(square, size, -cube)) * share)
      far = rounded(size - 1) + 2 / (moderate_exp(2 * min(size, 20)) + 1)
      return copysign(near if size < 1 else far, x)
    kernel_f64: *tanhshrink

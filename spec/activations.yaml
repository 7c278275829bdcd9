# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/family
version: 2

family:
  name: activation
  enum: Activation
  summary: Elementwise functions of one array.
  kind: unary
  args: [x]

schemes:
  relu_first:
    summary: The numbering that starts with relu. Every backward kernel uses it.
    calls: [unary, unary_backward]
  gelu_first:
    summary: The numbering that starts with gelu, for forward kernels on Vulkan and oneAPI.

ops:
  gelu:
    summary: x times the normal distribution function, by the error function.
    ids: {relu_first: 9, gelu_first: 0}
    formula: x * (erfc(-x / sqrt(2)) / 2)
    limits: {-inf: -0.0}
    grad: erfc(-x / sqrt(2)) / 2 + x * exp(-x * x / 2) / sqrt(2 * pi)
    grad_limits: {inf: 1}
    grad_zero: [-1.25, -0.25]
    kernel: |
      size = min(abs(x), 15)
      q, s = bell_parts(size, -0.5)
      lifted_tail = rounded(fma(size, q, size) / tail_divisor(size, 1) * s)
      return fma(lifted_tail, -drop, -0.0 if x < 0 else x)
    kernel_f64: |
      size = min(abs(x), 39)
      q, s = bell_parts(size, -0.5)
      divisor, divisor_lo = long_tail_divisor(size)
      return fma(lifted_share(size, q, s, divisor, divisor_lo), -drop, -0.0 if x < 0 else x)
    grad_kernel: |
      size = min(abs(x), 15)
      q, s = bell_parts(size, -0.5)
      factor = fma(size, -1 / sqrt(2 * pi), 1 / tail_divisor(size, 1))
      below = rounded(fma(factor, q, factor) * s) * drop
      return below if x < 0 else 1 - below

  gelu_approx:
    summary: The tanh form of gelu, written with the sigmoid so that its tail does not cancel.
    ids: {relu_first: 11, gelu_first: 1}
    formula: x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x * x * x))
    limits: {-inf: -0.0}
    grad: |
      t = clamp(x, -40, 40)
      gate = 2 * sqrt(2 / pi) * (t + 0.044715 * t * t * t)
      rate = 2 * sqrt(2 / pi) * (t + 3 * 0.044715 * t * t * t)
      return sigmoid(gate) * (1 + rate * sigmoid(-gate))
    grad_zero: [-1.4, -0.4]
    kernel: |
      q, s = cubic_gate_parts(min(abs(x), 11.5))
      return gated(max(x, -11.5), q, s)
    kernel_f64: |
      size = min(abs(x), 22)
      q, s = cubic_gate_parts(size)
      return gated_by_tail(x, size, q, s)
    grad_kernel: |
      t = clamp(x, -11.5, 11.5)
      q, s = cubic_gate_parts(abs(t))
      return gated_slope(t * fma(t * t, 6 * 0.044715 * sqrt(2 / pi), 2 * sqrt(2 / pi)), q, s)

  silu:
    summary: x times its sigmoid, also called swish.
    ids: {relu_first: 10, gelu_first: 2}
    formula: x * sigmoid(x)
    limits: {-inf: -0.0}
    grad_limits: {inf: 1}
    grad_zero: [-1.8, -0.8]
    kernel: |
      q, s = exp_parts(max(-abs(x), -130), 191)
      return gated(max(x, -130), q, s)
    kernel_f64: |
      size = min(abs(x), lifted_limit)
      q, s = exp_parts(-size, lifted_bias)
      return gated_by_tail(x, size, q, s)
    grad_kernel: |
      t = clamp(x, -130, 130)
      q, s = exp_parts(-abs(t), 191)
      return gated_slope(t, q, s)

  relu:
    summary: The positive part of x.
    ids: {relu_first: 0, gelu_first: 3}
    formula: max(x, 0)
    integer: max(x, 0)
    booleans: keep
    grad: 1 if x > 0 else 0
    ulp: 0

  sigmoid:
    summary: The logistic function, 1 / (1 + exp(-x)).
    ids: {relu_first: 1, gelu_first: 4}
    formula: |
      decay = exp(-abs(x))
      return (decay if x < 0 else 1) / (1 + decay)
    grad: |
      decay = exp(-abs(x))
      return decay / fma(decay, decay + 2, 1)
    smooth_grad: (1 - tanh(x / 2) * tanh(x / 2)) / 4
    kernel: |
      lifted = lifted_decay(x)
      return (lifted if x < 0 else lift) / (lift + lifted)
    kernel_f64: |
      lifted = lifted_decay(x)
      divisor, divisor_lo = ordered_sum(lift, lifted)
      return quotient(lifted if x < 0 else lift, 0, divisor, divisor_lo)

  tanh:
    ids: {relu_first: 2, gelu_first: 5}
    formula: tanh(x)

  exp:
    ids: {relu_first: 3, gelu_first: 6}
    formula: exp(x)

  log:
    ids: {relu_first: 4, gelu_first: 7}
    formula: log(x)

  sqrt:
    summary: The square root.
    ids: {relu_first: 5, gelu_first: 8}
    formula: sqrt(x)

  rsqrt:
    summary: One over the square root.
    ids: {relu_first: 6, gelu_first: 9}
    formula: 1 / sqrt(x)
    grad: -0.5 / sqrt(x) / x

  neg:
    summary: x with its sign turned.
    ids: {relu_first: 7, gelu_first: 10}
    formula: -x
    integer: -x
    booleans: refuse
    ulp: 0

  abs:
    summary: The magnitude.
    ids: {relu_first: 8, gelu_first: 11}
    formula: abs(x)
    integer: abs(x)
    booleans: keep
    ulp: 0

  sin:
    ids: {relu_first: 13, gelu_first: 12}
    formula: sin(x)

  cos:
    ids: {relu_first: 14, gelu_first: 13}
    formula: cos(x)

  tan:
    ids: {relu_first: 15, gelu_first: 14}
    formula: tan(x)

  atan:
    ids: {relu_first: 16, gelu_first: 15}
    formula: atan(x)

  recip:
    summary: The reciprocal.
    ids: {relu_first: 17, gelu_first: 17}
    formula: 1 / x
    grad: |
      inverse = 1 / x
      return -inverse * inverse

  round:
    summary: The nearest whole number. A tie goes to the even one.
    ids: {relu_first: 12, gelu_first: 16}
    formula: round(x)
    integer: x
    booleans: keep
    ulp: 0

  floor:
    summary: The largest whole number that is not above x.
    ids: {relu_first: 18, gelu_first: 18}
    formula: floor(x)
    integer: x
    booleans: keep
    ulp: 0

  ceil:
    summary: The smallest whole number that is not below x.
    ids: {relu_first: 19, gelu_first: 19}
    formula: ceil(x)
    integer: x
    booleans: keep
    ulp: 0

  sign:
    summary: -1, 0 or 1, as x is negative, zero or positive.
    ids: {relu_first: 20, gelu_first: 20}
    formula: 1 if x > 0 else -1 if x < 0 else abs(x)
    integer: 1 if x > 0 else -1 if x < 0 else 0
    booleans: keep
    grad: 0
    ulp: 0

  softplus:
    summary: A smooth relu, log(1 + exp(x)).
    ids: {relu_first: 21, gelu_first: 21}
    formula: max(x, 0) + log1p(exp(-abs(x)))
    grad: sigmoid(x)
    kernel: |
      decay = lifted_decay(x) * drop
      return max(x, 0) + fma(decay * decay, softplus_polynomial(decay), decay)
    kernel_f64: |
      decay = lifted_decay(x) * drop
      # 1 + decay is (1 + f) * 2 ** k.
      is_large = decay > sqrt(2) - 1
      f = fma(decay, 0.5, -0.5) if is_large else decay
      rest = f - log_shortfall(f, ln2_lo if is_large else 0)
      return max(x, 0) + ((ln2_hi if is_large else 0) + rest)

  elu:
    summary: The exponential linear unit, with alpha 1.
    ids: {relu_first: 22, gelu_first: 22}
    formula: x if x > 0 else expm1(x)

  erf:
    ids: {relu_first: 23, gelu_first: 23}
    formula: erf(x)

  hard_swish:
    summary: x times its hard sigmoid.
    ids: {relu_first: 24, gelu_first: 24}
    formula: x * hard_sigmoid(x)
    limits: {-inf: -0.0}
    grad: 0 if x <= -3 else 1 if x >= 3 else (x + 1.5) / 3
    grad_zero: [-2, -1]

  hard_sigmoid:
    summary: x / 6 + 1 / 2, held between 0 and 1.
    ids: {relu_first: 25, gelu_first: 25}
    formula: clamp(x + 3, 0, 6) / 6
    grad: 1 / 6 if abs(x) < 3 else 0
    kernel: clamp(x + 3, 0, 6) * (1 / 6)

  mish:
    summary: x times the tanh of its softplus.
    ids: {relu_first: 26, gelu_first: 26}
    formula: x * tanh(softplus(x))
    limits: {-inf: -0.0}
    grad_limits: {inf: 1}
    grad_zero: [-1.7, -0.7]
    # On either side, a leading term less a small share of it, so that few roundings count in full.
    kernel: |
      t = max(x, -130)
      q, s = exp_parts(max(-abs(x), -130), 191)
      decay = fma(q, s, s) * drop
      pair = fma(decay, decay, decay)
      share = (pair if x < 0 else decay * decay) / (pair + (decay + 2 if x < 0 else 0.5))
      leading = rounded(fma(t, q, t) * s) if x < 0 else x
      return copysign(fma(-min(leading, 130), share, leading) * (drop if x < 0 else 1), x)
    kernel_f64: |
      size = min(abs(x), lifted_limit)
      q, s = exp_parts(-size, lifted_bias)
      decay = fma(q, s, s) * drop
      inner, inner_lo = ordered_sum(2 if x < 0 else 1, decay)
      divisor, divisor_lo = product_sum(decay, inner, 2 if x < 0 else 0.5)
      hi, lo = two_product(size, inner if x < 0 else decay)
      lo = fma(size, inner_lo if x < 0 else 0, lo)
      top, top_lo = product_sum(hi, q, hi)
      share = quotient(top, top_lo + fma(lo, q, lo), divisor, fma(decay, inner_lo, divisor_lo))
      return fma(share * s, -drop, -0.0 if x < 0 else x)
    grad_kernel: |
      t = clamp(x, -130, 130)
      lifted = lifted_decay(x)
      decay = lifted * drop
      divisor = fma(decay, decay + 2, 2) if x < 0 else fma(decay, decay + 1, 0.5)
      below = lifted * fma(fma(decay + 4, decay, fma(t, 4, 6)), decay, fma(t, 4, 4))
      above = decay * decay * (fma(t, decay, t) - divisor)
      quotient = rounded((below if x < 0 else above) / (divisor * divisor))
      return quotient * drop if x < 0 else 1 + quotient

  softsign:
    summary: x over one plus its magnitude.
    ids: {relu_first: 27, gelu_first: 27}
    formula: x / (1 + abs(x))
    limits: {-inf: -1, inf: 1}
    grad: |
      inverse = 1 / (1 + abs(x))
      return inverse * inverse

  log_sigmoid:
    summary: The logarithm of the sigmoid.
    ids: {relu_first: 28, gelu_first: 28}
    formula: -softplus(-x)

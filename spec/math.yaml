# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/math
#
# The math that every op and back end shares. A kernel may not count on `fma` being fused: where
# a product must be exact, it has short factors or uses `two_product` or `wide_fma`.
# A `kernel_f64` may, and it reads a constant or a polynomial with the suffix _f64 if there is one.
version: 2

constants:
  log2e: 1.4426950408889634
  ln2: 0.6931471805599453
  # 15 bits long, so that its product with a whole number under 512 is exact.
  ln2_hi: 0.693145751953125
  ln2_lo: 1.4286068203094173e-06
  log10e: 0.4342944819032518
  # As short as ln2_hi.
  log10_of_2_hi: 0.301025390625
  log10_of_2_lo: 4.605038981195214e-06
  half_pi_hi: 1.5707963705062866
  half_pi_mid: -4.371138828673793e-08
  half_pi_lo: -1.7151245100058819e-15
  # Adding this rounds a float to a whole number, which the sum holds in its low bits.
  rounder: 3 * 2 ** 22
  # Tails are computed `lift` times too large, so that they turn subnormal only in the last step.
  lift: 2.0 ** 64
  drop: 2.0 ** -64
  smallest_normal: 2.0 ** -126
  sign_bit: 0x80000000
  sign_place: 31
  fraction_bits: 23
  exponent_bias: 127
  lift_bits: 64
  lifted_bias: exponent_bias + lift_bits
  # exp(x) is normal within the first, and 0 below minus the second. The third is for lifted tails.
  exp_normal_limit: 87
  exp_zero_limit: 104
  lifted_limit: 130
  # No power comes back into range from beyond this logarithm.
  power_limit: 340
  # From here on, three parts of pi / 2 are too few.
  far_angle: 2 ** 15
  gate_linear_hi: 1.59576416015625
  gate_linear_lo: 4.961449480712e-06
  gate_cubic_hi: 0.07135481387376785
  gate_cubic_lo: 2.398832395e-09

  # 42 bits long, for whole numbers under 2048.
  ln2_hi_f64: 0.6931471805598903
  ln2_lo_f64: 5.497923018708371e-14
  log10_of_2_hi_f64: 0.30102999566383914
  log10_of_2_lo_f64: 1.42050232272661e-13
  half_pi_hi_f64: 1.5707963267948966
  half_pi_mid_f64: 6.123233995736766e-17
  half_pi_lo_f64: -1.4973849048591698e-33
  rounder_f64: 3 * 2 ** 51
  lift_f64: 2.0 ** 512
  drop_f64: 2.0 ** -512
  smallest_normal_f64: 2.0 ** -1022
  sign_place_f64: 63
  fraction_bits_f64: 52
  exponent_bias_f64: 1023
  lift_bits_f64: 512
  lifted_bias_f64: exponent_bias_f64 + lift_bits_f64
  exp_normal_limit_f64: 708
  exp_zero_limit_f64: 746
  lifted_limit_f64: 800
  power_limit_f64: 1400
  far_angle_f64: 2 ** 30
  gate_linear_hi_f64: 1.5957691216053718
  gate_linear_lo_f64: 3.589464330756845e-13
  gate_cubic_hi_f64: 0.07135481627260025
  gate_cubic_lo_f64: -6.175149918155315e-19

functions:
  # Building blocks.

  clamp:
    summary: x, held between low and high.
    args: [x, low, high]
    formula: min(max(x, low), high)

  beyond:
    summary: Whether the magnitude of x is above the limit, or x is NaN.
    args: [x, limit]
    kernel: int(bits(abs(x))) > int(bits(limit))
    kernel_f64: not abs(x) <= limit

  ordered_sum:
    summary: a + b as hi + lo, exactly, where a is zero or the larger in magnitude.
    args: [a, b]
    kernel: &ordered_sum |
      hi = rounded(a + b)
      return hi, rounded(b - rounded(hi - a))
    kernel_f64: *ordered_sum

  two_sum:
    summary: a + b as hi + lo, exactly.
    args: [a, b]
    kernel: &two_sum |
      hi = rounded(a + b)
      b_part = rounded(hi - a)
      return hi, rounded(a - rounded(hi - b_part)) + rounded(b - b_part)
    kernel_f64: *two_sum

  sum_error:
    summary: What a + b loses when it is rounded.
    args: [a, b]
    kernel: |
      _, lo = two_sum(a, b)
      return lo

  quotient:
    summary: (a + a_lo) / (b + b_lo), rounded once, where each second part is tiny.
    args: [a, a_lo, b, b_lo]
    kernel_f64: |
      inverse = 1 / b
      y = a * inverse
      return fma(fma(-y, b_lo, fma(-y, b, a) + a_lo), inverse, y)

  product_sum:
    summary: a * b + c as hi + lo, where c - hi is exact.
    args: [a, b, c]
    kernel_f64: |
      hi = fma(a, b, c)
      return hi, fma(a, b, c - hi)

  power_of_two:
    summary: 2 to the n, where that is a normal number.
    args: {n: int}
    kernel: &power_of_two from_bits(uint(n + exponent_bias) << fraction_bits)
    kernel_f64: *power_of_two

  times_power_of_two:
    summary: x times 2 to the n, for an x of moderate size and any n.
    args: {x: float, n: int}
    kernel: &times_power_of_two |
      bounded = min(max(n, 2 - 2 * exponent_bias), 2 * exponent_bias - 2)
      first = bounded >> 1
      return rounded(x * power_of_two(first)) * power_of_two(bounded - first)
    kernel_f64: *times_power_of_two

  split_exponent:
    summary: A finite, nonzero x as a fraction of magnitude 1 to 2, and a power of two.
    args: [x]
    kernel: |
      is_subnormal = abs(x) < smallest_normal
      pattern = bits(x * lift if is_subnormal else x)
      exponent = int((pattern >> 23) & 0xFF) - (int(191) if is_subnormal else 127)
      return from_bits((pattern & 0x807FFFFF) | 0x3F800000), exponent

  # Exponentials.

  exp_parts:
    summary: q and s such that exp(x) is (1 + q) * s * 2 ** (exponent_bias - bias). s must come out normal.
    args: [x, bias]
    kernel: &exp_parts |
      shifted = fma(x, log2e, rounder + bias)
      n = shifted - (rounder + bias)
      r = fma(n, -ln2_lo, fma(n, -ln2_hi, x))
      return fma(r * r, exp_polynomial(r), r), from_bits(bits(shifted) << fraction_bits)
    kernel_f64: *exp_parts

  lifted_exp_parts:
    summary: q and s such that exp(hi + lo) * lift is (1 + q) * s, for hi from -lifted_limit to 0.
    args: [hi, lo]
    kernel: &lifted_exp_parts |
      shifted = fma(hi, log2e, rounder + lifted_bias)
      n = shifted - (rounder + lifted_bias)
      r = fma(n, -ln2_hi, hi) + fma(n, -ln2_lo, lo)
      return fma(r * r, exp_polynomial(r), r), from_bits(bits(shifted) << fraction_bits)
    kernel_f64: *lifted_exp_parts

  lifted_decay:
    summary: exp(-abs(x)) * lift, or a number too small to matter.
    args: [x]
    kernel: &lifted_decay |
      q, s = exp_parts(max(-abs(x), -lifted_limit), lifted_bias)
      return fma(q, s, s)
    kernel_f64: *lifted_decay

  bell_parts:
    summary: q and s such that exp(factor * x * x) * lift is (1 + q) * s. factor is -1 or -1/2.
    args: [x, factor]
    kernel: &bell_parts |
      hi, lo = two_product(x, factor * x)
      q, s = lifted_exp_parts(hi, lo)
      return q, s
    kernel_f64: *bell_parts

  moderate_exp:
    summary: exp(x) for x within exp_normal_limit.
    args: [x]
    # In eighths of a binade. The first part of ln(2) / 8 is 12 bits long.
    kernel: |
      shifted = fma(x, 8 * log2e, rounder)
      n = shifted - rounder
      r = fma(n, -3.993273118163677e-06, fma(n, -0.086639404296875, x))
      s = from_bits(eighth_roots[int(bits(shifted)) & 7] + (bits(shifted) << 20))
      q = fma(r * r, short_exp_polynomial(r), r + eighth_root_errors[int(bits(shifted)) & 7])
      return fma(q, s, s)
    kernel_f64: |
      q, s = exp_parts(x, exponent_bias)
      return fma(q, s, s)

  exp:
    summary: e to the x.
    args: [x]
    libm: exp
    grad: exp(x)
    kernel: &exp |
      y = moderate_exp(x)
      if rare(beyond(x, exp_normal_limit)):
          # A mask goes no further.
          is_gone = x < -exp_zero_limit
          y = 0 if is_gone else y
          if rare(beyond(x, exp_normal_limit) and not is_gone):
              bias = lifted_bias if x < 0 else exponent_bias - lift_bits
              q, s = exp_parts(min(x, exp_zero_limit), bias)
              y = fma(q, s, s) * (drop if x < 0 else lift)
      return y
    kernel_f64: *exp

  moderate_expm1:
    summary: exp(x) - 1 for x within exp_normal_limit.
    args: [x]
    kernel: &moderate_expm1 |
      q, s = exp_parts(x, exponent_bias)
      return fma(q, s, rounded(s - 1))
    kernel_f64: *moderate_expm1

  expm1:
    summary: exp(x) - 1, without cancellation near zero.
    args: [x]
    libm: expm1
    grad: exp(x)
    kernel: &expm1 |
      y = copysign(moderate_expm1(max(x, -exp_normal_limit)), x)
      if rare(x > exp_normal_limit):
          y = exp(x)
      return y
    kernel_f64: *expm1

  tanh:
    summary: The hyperbolic tangent.
    args: [x]
    libm: tanh
    grad: |
      decay = exp(-2 * abs(x))
      return 4 * decay / fma(decay, decay + 2, 1)
    smooth_grad: 1 - tanh(x) * tanh(x)
    kernel: |
      grown = moderate_expm1(2 * min(abs(x), 10))
      return copysign(grown / (grown + 2), x)
    kernel_f64: |
      q, s = exp_parts(2 * min(abs(x), 20), exponent_bias)
      below, below_lo = product_sum(q, s, s - 1)
      above, above_lo = product_sum(q, s, s + 1)
      return copysign(quotient(below, below_lo, above, above_lo), x)

  hyperbolic:
    summary: (exp(x) + sign * exp(-x)) / 2 for an x that is not negative. sign is 1 or -1.
    args: [x, sign]
    # By the sum of the angles n * ln(2) and r, which takes no division.
    kernel: &hyperbolic |
      shifted = fma(x, log2e, rounder + exponent_bias - 1)
      n = shifted - (rounder + exponent_bias - 1)
      r = fma(n, -ln2_lo, fma(n, -ln2_hi, x))
      rising = bits(shifted) << fraction_bits
      falling = from_bits(bits(0.5) + bits(0.5) - rising)
      lead = rounded(fma(sign, falling, from_bits(rising)))
      slope = fma(-sign, falling, from_bits(rising))
      square = r * r
      rest = fma(slope * r, sinh_polynomial(square), lead * cosh_polynomial(square)) * square
      y = lead + fma(slope, r, rest)
      if rare(beyond(x, exp_normal_limit)):
          q, s = exp_parts(min(x, exp_zero_limit), exponent_bias - lift_bits)
          y = rounded(fma(q, s, s)) * (0.5 * lift)
      return y
    kernel_f64: *hyperbolic

  sinh:
    summary: The hyperbolic sine.
    args: [x]
    libm: sinh
    grad: cosh(x)
    kernel: &sinh copysign(hyperbolic(abs(x), -1), x)
    kernel_f64: *sinh

  cosh:
    summary: The hyperbolic cosine.
    args: [x]
    libm: cosh
    grad: sinh(x)
    kernel: &cosh hyperbolic(abs(x), 1)
    kernel_f64: *cosh

  # Logarithms.

  log_parts:
    summary: f and k such that a positive normal x is (1 + f) * 2 ** k, with 1 + f within a factor sqrt(2) of 1.
    args: [x]
    kernel: |
      offset = bits(x) - bits(sqrt(0.5))
      f = from_bits((offset & 0x7FFFFF) + bits(sqrt(0.5))) - 1
      return rounded(f), float(int(offset) >> 23)
    kernel_f64: |
      offset = bits(x) - bits(sqrt(0.5))
      f = from_bits((offset & (1 << 52) - 1) + bits(sqrt(0.5))) - 1
      return f, from_bits((offset + (1024 << 52) >> 52) | bits(2 ** 52)) - (2 ** 52 + 1024)

  log_shortfall:
    summary: f - log(1 + f) - extra, for an f from log_parts.
    args: [f, extra]
    kernel_f64: |
      s = f / (2 + f)
      square = s * s
      return fma(s, fma(-square, short_atanh_polynomial(square), f), -extra)

  scaled_log:
    summary: log(x * 2 ** -shift) for a positive normal x.
    args: [x, shift]
    kernel: |
      f, k = log_parts(x)
      return fma(k - shift, ln2, fma(f * f, log_polynomial(f), f))
    kernel_f64: |
      f, k = log_parts(x)
      n = k - shift
      return fma(n, ln2_hi, f - log_shortfall(f, n * ln2_lo))

  log:
    summary: The natural logarithm.
    args: [x]
    libm: log
    grad: 1 / x
    kernel: &log |
      y = scaled_log(x, 0)
      if rare(bits(x) - bits(smallest_normal) >= bits(inf) - bits(smallest_normal)):
          lifted = x * lift
          y = scaled_log(lifted, lift_bits) if lifted > 0 else -inf if lifted == 0 else nan
          y = x if x == inf else y
      return y
    kernel_f64: *log

  log1p:
    summary: log(1 + x), without cancellation near zero.
    args: [x]
    libm: log1p
    grad: 1 / (1 + x)
    kernel: |
      hi, lo = two_sum(1, x)
      return x if hi == 1 else log(hi) + (lo / hi if 0 < hi < 1e30 else 0)
    kernel_f64: |
      hi, lo = two_sum(1, x)
      f, k = log_parts(hi)
      y = x if hi == 1 else fma(k, ln2_hi, f - log_shortfall(f, fma(k, ln2_lo, lo / hi)))
      if rare(not 0 < hi < inf):
          y = log(hi)
      return y

  log_excess:
    summary: log(1 + f) - f, for an f from log_parts.
    args: [f]
    kernel: f * f * log_polynomial(f)
    kernel_f64: -log_shortfall(f, 0)

  log_in_base:
    summary: The logarithm of x in the base where that of e is of_e, and that of 2 is hi + lo.
    args: [x, of_e, hi, lo]
    kernel: &log_in_base |
      f, k = log_parts(x)
      is_odd = bits(x) - bits(smallest_normal) >= bits(inf) - bits(smallest_normal)
      if rare(is_odd):
          f, k = log_parts(x * lift)
          k = k - lift_bits
      y = fma(k, hi, fma(f, of_e, fma(log_excess(f), of_e, k * lo)))
      if rare(is_odd):
          y = y if 0 < rounded(x * lift) < 1 else log(x)
      return y
    kernel_f64: *log_in_base

  log2:
    summary: The logarithm in base 2.
    args: [x]
    libm: log2
    grad: log2e / x
    kernel: &log2 log_in_base(x, log2e, 1, 0)
    kernel_f64: *log2

  log10:
    summary: The logarithm in base 10.
    args: [x]
    libm: log10
    grad: log10e / x
    kernel: &log10 log_in_base(x, log10e, log10_of_2_hi, log10_of_2_lo)
    kernel_f64: *log10

  asinh:
    summary: The inverse hyperbolic sine.
    args: [x]
    libm: asinh
    grad: 1 / abs(x) if abs(x) > 1e9 else 1 / sqrt(fma(x, x, 1))
    kernel: &asinh |
      size = abs(x)
      y = log1p(fma(size, size / (1 + sqrt(fma(size, size, 1))), size))
      if rare(size > 2 ** 60):
          y = log(size) + ln2
      return copysign(y, x)
    kernel_f64: *asinh

  acosh:
    summary: The inverse hyperbolic cosine.
    args: [x]
    libm: acosh
    grad: 1 / (sqrt(x - 1) * sqrt(x + 1))
    grad_kernel: 1 / (rounded(sqrt(x - 1)) * rounded(sqrt(x + 1)))
    kernel: &acosh |
      above = rounded(x - 1)
      y = log1p(above + sqrt(fma(above, above, 2 * above)))
      if rare(not 1 <= x < 2 ** 60):
          y = log(x) + ln2 if x > 1 else nan
      return y
    kernel_f64: *acosh

  atanh:
    summary: The inverse hyperbolic tangent.
    args: [x]
    libm: atanh
    grad: 1 / (1 - x) / (1 + x)
    kernel: &atanh |
      twice = 2 * abs(x)
      y = 0.5 * log1p(fma(twice, abs(x) / rounded(1 - abs(x)), twice))
      return nan if abs(x) > 1 else copysign(y, x)
    kernel_f64: *atanh

  sum_in_logs:
    summary: log(exp(a) + exp(b)).
    args: [a, b]
    formula: max(a, b) + softplus(0 if a == b else -abs(a - b))
    grad:
      a: share_in_logs(a, b)
      b: share_in_logs(b, a)
    smooth_grad:
      a: sigmoid(a - b)
      b: sigmoid(b - a)

  share_in_logs:
    summary: exp(a) / (exp(a) + exp(b)).
    args: [a, b]
    formula: |
      decay = 1 if a == b else exp_of_difference(min(a, b), max(a, b))
      return (decay if a < b else 1) / (1 + decay)

  # Powers.

  long_log:
    summary: The logarithm of a positive, finite x as hi + lo, to about 10 more bits than a float has.
    args: [x]
    kernel: &long_log |
      is_subnormal = x < smallest_normal
      f, k = log_parts(x * lift if is_subnormal else x)
      k = k - (lift_bits if is_subnormal else 0)
      # log(1 + f) is 2 * atanh(s), with s = f / (2 + f).
      divisor, divisor_lo = ordered_sum(2, f)
      inverse = 1 / divisor
      s = rounded(f * inverse)
      s_lo = fma(-s, divisor_lo, wide_fma(-s, divisor, f)) * inverse
      square, square_lo = two_product(s, s)
      cube, cube_lo = two_product(square, s)
      term, rest = two_product(cube, 2 / 3)
      rest = fma(fma(square_lo, s, cube_lo), 2 / 3, rest)
      rest = fma(s_lo, fma(square, 2, 2), rest)
      rest = fma(cube, atanh_polynomial(square), rest)
      hi, first_lo = ordered_sum(2 * s, term)
      hi, second_lo = ordered_sum(k * ln2_hi, hi)
      hi, lo = ordered_sum(hi, fma(k, ln2_lo, rest) + (first_lo + second_lo))
      return hi, lo
    kernel_f64: *long_log

  long_exp:
    summary: m and n such that exp(hi + lo) is m * 2 ** n, close enough that exact powers come out exact.
    args: [hi, lo]
    kernel: &long_exp |
      bounded = clamp(hi, -power_limit, power_limit)
      shifted = fma(bounded, log2e, rounder)
      n = shifted - rounder
      r, r_lo = ordered_sum(fma(n, -ln2_hi, bounded), fma(n, -ln2_lo, lo if hi == bounded else 0))
      head, rest = ordered_sum(1, r)
      rest = fma(r * r, exp_polynomial(r), fma(r_lo, head, rest))
      return head + rest, int(bits(shifted) - bits(rounder))
    kernel_f64: *long_exp

  long_power:
    summary: m and n such that a ** (b - less) is m * 2 ** n, for a positive, finite a. less is 0 or 1.
    args: [a, b, less]
    kernel: &long_power |
      log_hi, log_lo = long_log(a)
      hi, lo = two_product(b, log_hi)
      lo = fma(b - less, log_lo, lo)
      if rare(less != 0):
          hi, carried = two_sum(hi, -log_hi)
          lo = lo + carried
      m, n = long_exp(hi, lo)
      return m, n
    kernel_f64: *long_power

  is_plain_power:
    summary: Whether a ** b has a finite, nonzero base and a finite exponent.
    args: [a, b]
    # By a product, since a device that flushes subnormals may still compare them.
    kernel: &is_plain_power rounded(abs(a) * lift) > 0 and abs(a) < inf and abs(b) < inf
    kernel_f64: *is_plain_power

  signed_power:
    summary: a ** b, given abs(a) ** b.
    args: [a, b, magnitude]
    kernel: &signed_power |
      is_whole = trunc(b) == b
      is_odd = is_whole and trunc(0.5 * b) != 0.5 * b
      return copysign(magnitude, a) if is_odd else nan if -inf < a < 0 and not is_whole else magnitude
    kernel_f64: *signed_power

  lowered_power_sign:
    summary: The sign of a ** (b - 1), read from b, since b - 1 may round to an odd or an even number.
    args: [a, b]
    formula: |
      is_even = trunc(0.5 * b) * 2 == b and abs(b) < inf
      return copysign(1, a) if is_even else nan if -inf < a < 0 and trunc(b) != b else 1

  general_pow:
    summary: a to the power b, as C's pow, with no exponent set apart.
    args: [a, b]
    libm: pow
    grad:
      a: 0 if b == 0 else b * a ** (b - 1)
      b: 0 if a == 0 and b >= 0 else a ** b * log(a)
    kernel: &general_pow |
      m, n = long_power(abs(a), b, 0)
      y = times_power_of_two(m, n)
      if rare(a < 0 or not is_plain_power(a, b)):
          extreme = inf if (abs(a) > 1 if b > 0 else abs(a) < 1) else 1 if abs(a) == 1 else 0
          y = signed_power(a, b, y if is_plain_power(a, b) else extreme)
          y = 1 if b == 0 or a == 1 else nan if isnan(a) or isnan(b) else y
      return y
    kernel_f64: *general_pow

  pow:
    summary: a to the power b, as C's pow. For integers it is exact, and truncated for a negative b.
    args: [a, b]
    operator: "**"
    # The whole powers from -1 to 4 are products, so that a constant exponent can leave only those,
    # with the same bits. `name ** 2` is a product in the language already.
    formula: |
      is_product = trunc(b) == b and -1 <= b <= 4
      return (a * a if b == 2 else a * a * a if b == 3 else (a * a) * (a * a) if b == 4
              else a if b == 1 else 1 if b == 0 else 1 / a) if is_product else general_pow(a, b)
    # A loop of one trip is a branch that vectors can skip and that, unlike `rare`, stays hot.
    kernel: &pow |
      y = a * a
      for _ in range(1):
          if b == 2: break
          is_product = trunc(b) == b and abs(b - 1.5) < 3
          for _ in range(1):
              if is_product: break
              y = general_pow(a, b)
          if rare(is_product):
              y = (a * a * a if b == 3 else (a * a) * (a * a) if b == 4
                   else a if b == 1 else 1 if b == 0 else 1 / a)
      return y
    kernel_f64: *pow
    grad:
      # b * a ** (b - 1) and a ** b * log(a). A power that is out of range is taken in two halves.
      # The zeros are single points, so they have a name: a 0 in the result would mark a flat piece.
      a: |
        power = abs(a) ** (b - 1)
        root = abs(a) ** ((b - 1) / 2)
        size = b * power if 2 ** -1022 < power < inf else b * root * root
        slope = 0 if b == 0 else size * lowered_power_sign(a, b)
        is_product = b == 1 or b == 2 or b == 3 or b == 4
        return b * a ** (b - 1) if is_product else b * a ** b / a if b == -1 else slope
      b: |
        power = a ** b
        root = a ** (b / 2)
        at_once = a == 0 or a == inf or 2 ** -1022 < power < inf
        slope = 0 if a == 0 and b >= 0 else power * log(a) if at_once else root * log(a) * root
        return slope
    smooth_grad:
      a: b * a ** (0 if a == 0 and b == 0 else b - 1)
    # Scaled last, since a power can be out of range where the derivative is not.
    grad_kernel:
      a: |
        is_product = trunc(b) == b and abs(b - 1.5) < 3
        y = a
        for _ in range(1):
            if is_product: break
            m, n = long_power(abs(a), b, 1)
            fraction, exponent = split_exponent(b)
            y = times_power_of_two(m * fraction, n + exponent)
            if rare(not is_plain_power(a, b)):
                y = b * general_pow(abs(a), b - 1)
            y = y * lowered_power_sign(a, b)
        if rare(is_product):
            y = (2 * a if b == 2 else 3 * (a * a) if b == 3 else 4 * (a * a * a) if b == 4
                 else 1 if b == 1 else 0 if b == 0 else -(1 / a) / a)
        return y
      b: |
        m, n = long_power(a, b, 0)
        y = times_power_of_two(m * log(a), n)
        if rare(not is_plain_power(a, b)):
            y = 0 if a == 0 and b >= 0 else general_pow(a, b) * log(a)
        return y
    integer: |
      y = 1
      square = a
      remaining = b if b >= 0 else b & 1
      for _ in range(64):
          if remaining == 0: break
          y = y * square if remaining & 1 == 1 else y
          square = square * square
          remaining = remaining >> 1
      return a * a if b == 2 else y if b >= 0 or abs(a) == 1 else 0

  mod:
    summary: The exact remainder of a / b with the sign of a, as C's fmod. For integers, it is 0 where b is.
    args: [a, b]
    libm: fmod
    integer: mod(a, b)
    grad:
      a: 1
      # Not trunc(a / b), since that quotient can round up to a whole number.
      b: -round((a - mod(a, b)) / b)
    kernel: |
      a_fraction, a_exponent = split_exponent(a)
      b_fraction, b_exponent = split_exponent(b)
      is_defined = abs(a) < inf and abs(b) > 0
      remaining = a_exponent - b_exponent if is_defined and abs(a) >= abs(b) else 0
      # Long division of the 24-bit significands. A quotient that is off by one only leaves a
      # remainder of the other sign, and the bits that overflow cancel.
      divisor = int((bits(b_fraction) & 0x7FFFFF) | 0x800000)
      rest = int((bits(a_fraction) & 0x7FFFFF) | 0x800000) - divisor
      inverse = 1 / float(divisor)
      for _ in range(16):
          if remaining == 0: break
          step = min(remaining, 18)
          quotient = bits(fma(float(rest) * power_of_two(step), inverse, rounder)) - bits(rounder)
          rest = (rest << step) - int(quotient) * divisor
          remaining = remaining - step
      y = times_power_of_two(float(rest + divisor if rest < 0 else rest), b_exponent - 23)
      return nan if not is_defined else a if abs(a) < abs(b) else copysign(y, a)
    # A fused step leaves the exact rest of any rounded quotient, with either sign.
    kernel_f64: |
      is_defined = abs(a) < inf and abs(b) > 0
      rest = abs(a) if is_defined else 0
      for _ in range(48):
          if not abs(rest) >= abs(b) or rest == 0: break
          divisor = abs(b)
          for _ in range(3):
              if not abs(rest) >= divisor * lift: break
              divisor = divisor * lift
          rest = fma(-trunc(rest / divisor), divisor, rest)
      return copysign(rest + abs(b) if rest < 0 else rest, a) if is_defined else nan

  remainder_scale:
    summary: A factor for a and b that keeps their remainder from a device's flush to zero.
    args: [a, b]
    formula: 2 ** 30 if abs(b) < 2 ** -100 and abs(a) < 2 ** 90 else 1

  floor_divide:
    summary: a / b rounded down, as NumPy's a // b. For integers, it is 0 where b is.
    args: [a, b]
    operator: "//"
    # From the exact remainder, since a / b can round up to a whole number.
    formula: |
      scale = remainder_scale(a, b)
      rest = mod(a * scale, b * scale)
      near = (a * scale - rest) / (b * scale) - (rest > 0 if b < 0 else rest < 0)
      whole = floor(near) + (near - floor(near) > 0.5)
      return a / b if b == 0 else copysign(0, a / b) if near == 0 else whole
    integer: a // b
    grad: {a: 0, b: 0}

  remainder:
    summary: What a // b leaves, with the sign of b, as NumPy's a % b. For integers, it is 0 where b is.
    args: [a, b]
    operator: "%"
    formula: |
      scale = remainder_scale(a, b)
      rest = mod(a * scale, b * scale)
      floored = (rest + b * scale if (rest < 0) ^ (b < 0) else rest) / scale
      return copysign(0, b) if rest == 0 else floored
    integer: a % b
    grad: {a: 1, b: -(a // b)}

  scaled_square_sum:
    summary: The sum of the squares of a * scale and b * scale, and the scale that keeps it in range.
    args: [a, b]
    kernel: |
      size = abs(a) + abs(b)
      scale = 2 ** -66 if size > 2 ** 60 else 2 ** 80 if size < 2 ** -48 else 1
      a_scaled = rounded(a * scale)
      b_scaled = rounded(b * scale)
      return fma(a_scaled, a_scaled, b_scaled * b_scaled), scale
    kernel_f64: |
      size = abs(a) + abs(b)
      scale = 2 ** -600 if size > 2 ** 500 else 2 ** 600 if size < 2 ** -450 else 1
      return fma(a * scale, a * scale, b * scale * (b * scale)), scale

  over_hypot:
    summary: a / hypot(a, b), also where that length is subnormal or too large. It is 0 where a is.
    args: [a, b]
    formula: |
      size = abs(a) + abs(b)
      scale = 0.25 if size > 2 ** 60 else 2 ** 60 if size < 2 ** -60 else 1
      return 0 if a == 0 else a * scale / hypot(a * scale, b * scale)

  hypot:
    summary: sqrt(a * a + b * b), without overflow or underflow on the way.
    args: [a, b]
    libm: hypot
    grad:
      a: over_hypot(a, b)
      b: over_hypot(b, a)
    smooth_grad:
      a: a / hypot(a, b)
      b: b / hypot(a, b)
    kernel: &hypot |
      total, scale = scaled_square_sum(a, b)
      return inf if abs(a) == inf or abs(b) == inf else sqrt(total) / scale
    kernel_f64: *hypot

  # The error function.

  erf:
    summary: The error function.
    args: [x]
    libm: erf
    grad: 2 / sqrt(pi) * exp(-x * x)
    kernel: |
      size = min(abs(x), 4)
      return copysign(moderate_expm1(-fma(size, erf_polynomial(size), size)), x)
    kernel_f64: |
      size = min(abs(x), 6)
      return copysign(moderate_expm1(-fma(size, erf_polynomial(size), size)), x)
    grad_kernel: |
      q, s = bell_parts(min(abs(x), 11), -1)
      return rounded(fma(q, 2 / sqrt(pi), 2 / sqrt(pi)) * s) * drop

  tail_divisor:
    summary: exp(-z * z / 2) over the normal distribution's tail beyond z, for z = x * scale from 0 to 15.
    args: [x, scale]
    kernel: |
      z = x * scale
      return fma(x, 2.5 * scale, fma(-z, normal_tail_polynomial(4 / (z + 4)), 2))

  long_tail_divisor:
    summary: tail_divisor(z, 1) as hi + lo, for z from 0 to 39.
    args: [z]
    kernel_f64: |
      line, line_lo = product_sum(z, 2.5, 2)
      hi, lo = product_sum(-z, centered_tail_polynomial((z - 5) / (z + 5)), line)
      return hi, lo + line_lo

  erfc:
    summary: 1 - erf(x), without cancellation for large x.
    args: [x]
    libm: erfc
    grad: -2 / sqrt(pi) * exp(-x * x)
    kernel: |
      size = min(abs(x), 10.5)
      q, s = bell_parts(size, -1)
      tail = rounded(fma(q, s, s) / tail_divisor(size, sqrt(2))) * (2 * drop)
      return 2 - tail if x < 0 else tail
    kernel_f64: |
      size = min(abs(x), 27.5)
      q, s = bell_parts(size, -1)
      divisor, _ = long_tail_divisor(size * sqrt(2))
      tail = fma(q, s, s) / divisor * (2 * drop)
      return 2 - tail if x < 0 else tail
    grad_kernel: |
      q, s = bell_parts(min(abs(x), 11), -1)
      return rounded(fma(q, 2 / sqrt(pi), 2 / sqrt(pi)) * s) * -drop

  # Trigonometry.

  high_product:
    summary: The upper 32 bits of a * b, for an a of 24 bits.
    args: {a: uint, b: uint}
    kernel: |
      low = (a & 0xFFFF) * (b & 0xFFFF)
      middle = (a & 0xFFFF) * (b >> 16) + (low >> 16)
      carried = (a >> 16) * (b & 0xFFFF) + (middle & 0xFFFF)
      return (a >> 16) * (b >> 16) + (middle >> 16) + (carried >> 16)

  two_over_pi_at:
    summary: The 32 bits of the table two_over_pi that start at a bit position.
    args: {position: int}
    kernel: |
      shift = uint(position & 31)
      return (two_over_pi[position >> 5] << shift) | (two_over_pi[(position >> 5) + 1] >> (32 - shift))

  two_over_pi_window:
    summary: The 48 bits of long_two_over_pi that start at a bit position, as a whole number.
    args: {position: int}
    kernel_f64: |
      word = position >> 5
      shift = uint(position & 31)
      first = (long_two_over_pi[word] << 32) | long_two_over_pi[word + 1]
      window = (first << shift) | (long_two_over_pi[word + 2] >> 32 - shift)
      return from_bits((window >> 16) | bits(2 ** 52)) - 2 ** 52

  far_quarter_turns:
    summary: quarter_turns for any finite x above far_angle.
    args: [x]
    kernel: |
      significand = (bits(x) & 0x7FFFFF) | 0x800000
      # Earlier bits of 2 / pi add whole turns only.
      position = int(bits(x) >> 23) - 120
      middle = two_over_pi_at(position + 32)
      carried = high_product(significand, two_over_pi_at(position + 64))
      low = significand * middle + carried
      high = significand * two_over_pi_at(position) + high_product(significand, middle) + uint(low < carried)
      # high counts 2 ** -30 of a quarter turn. The three pieces of the rest convert exactly.
      turns = (high + 0x20000000) >> 30
      rest = high - (turns << 30)
      second = float(int(((rest & 0xFF) << 16) | (low >> 16))) * 2 ** -16
      hi, lo = two_sum(float(int(rest & 0xFFFFFF00)), second)
      lo = fma(float(int(low & 0xFFFF)), 2 ** -32, lo)
      return fma(hi, half_pi_hi, fma(hi, half_pi_mid, lo * half_pi_hi)) * 2 ** -30, turns
    kernel_f64: |
      significand = from_bits((bits(x) & (1 << 52) - 1) | bits(2 ** 52))
      position = int(bits(x) >> 52) - 1045
      first, first_lo = two_product(significand, two_over_pi_window(position) * 2 ** -46)
      second, second_lo = two_product(significand, two_over_pi_window(position + 48) * 2 ** -94)
      third, third_lo = two_product(significand, two_over_pi_window(position + 96) * 2 ** -142)
      lo = fma(significand, two_over_pi_window(position + 144) * 2 ** -190, third_lo)
      # Each plain sum is exact, but for those into lo.
      hi, carried = two_sum(fma(round(first / 4), -4, first) + first_lo, second)
      shifted = hi + rounder
      hi, carried = two_sum(hi - (shifted - rounder), carried + second_lo)
      hi, last = two_sum(hi, third)
      lo = lo + (carried + last)
      return fma(hi, half_pi_hi, fma(hi, half_pi_mid, lo * half_pi_hi)), bits(shifted)

  quarter_turns:
    summary: r and n such that abs(x) is r + n * pi / 2, with r near zero. Only n's low two bits count.
    args: [x]
    kernel: &quarter_turns |
      size = abs(x)
      shifted = fma(size, 2 / pi, rounder)
      n = shifted - rounder
      r = wide_fma(n, -half_pi_mid, wide_fma(n, -half_pi_hi, size))
      r = fma(n, -half_pi_lo, r)
      turns = bits(shifted)
      if rare(beyond(x, far_angle)):
          r, turns = far_quarter_turns(size)
          r = r if size < inf else nan
      return r, turns
    kernel_f64: *quarter_turns

  turned_sine:
    summary: sin(r + turns * pi / 2) for r near zero.
    args: {r: float, turns: uint}
    kernel: &turned_sine |
      square = r * r
      sine = fma(r * square, sin_polynomial(square), r)
      cosine = fma(square, cos_polynomial(square), 1)
      return from_bits(bits(sine if turns & 1 == 0 else cosine) ^ ((turns << sign_place - 1) & (1 << sign_place)))
    kernel_f64: *turned_sine

  sin:
    summary: The sine.
    args: [x]
    libm: sin
    grad: cos(x)
    kernel: &sin |
      r, turns = quarter_turns(x)
      return from_bits(bits(turned_sine(r, turns)) ^ (bits(x) & (1 << sign_place)))
    kernel_f64: *sin

  cos:
    summary: The cosine.
    args: [x]
    libm: cos
    grad: -sin(x)
    kernel: &cos |
      r, turns = quarter_turns(x)
      return turned_sine(r, turns + 1)
    kernel_f64: *cos

  tan:
    summary: The tangent.
    args: [x]
    libm: tan
    grad: |
      cosine = cos(x)
      return 1 / (cosine * cosine)
    kernel: |
      r, turns = quarter_turns(x)
      square = r * r
      near = fma(r * square, tan_polynomial(square), r)
      return from_bits(bits(near if turns & 1 == 0 else -1 / near) ^ (bits(x) & sign_bit))
    kernel_f64: |
      r, turns = quarter_turns(x)
      square = r * r
      sine, sine_lo = product_sum(r * square, sin_polynomial(square), r)
      cosine, cosine_lo = product_sum(square, cos_polynomial(square), 1)
      is_even = turns & 1 == 0
      y = quotient(sine if is_even else -cosine, sine_lo if is_even else -cosine_lo,
                   cosine if is_even else sine, cosine_lo if is_even else sine_lo)
      return from_bits(bits(y) ^ (bits(x) & (1 << sign_place)))

  first_quadrant_angle:
    summary: atan(rise / run) for a rise and a run that are not negative.
    args: [rise, run]
    kernel: &first_quadrant_angle |
      is_steep = rise > run
      ratio = (run if is_steep else rise) / (rise if is_steep else run)
      square = ratio * ratio
      angle = fma(ratio * square, atan_polynomial(square), ratio)
      return pi / 2 - angle if is_steep else angle
    kernel_f64: *first_quadrant_angle

  atan:
    summary: The arc tangent.
    args: [x]
    libm: atan
    # The square of a large x would overflow.
    grad: 1 / x / x if abs(x) > 1e9 else 1 / fma(x, x, 1)
    kernel: &atan copysign(first_quadrant_angle(abs(x), 1), x)
    kernel_f64: *atan

  arc_parts:
    summary: s and t such that s + t is asin(size) up to 1 / 2, and half of acos(size) from there on.
    args: [size]
    kernel: &arc_parts |
      square = fma(size, -0.5, 0.5) if size > 0.5 else size * size
      s = sqrt(square) if size > 0.5 else size
      return s, s * square * asin_polynomial(square)
    kernel_f64: *arc_parts

  asin:
    summary: The arc sine.
    args: [x]
    libm: asin
    grad: 1 / sqrt((1 - x) * (1 + x))
    kernel: &asin |
      s, t = arc_parts(abs(x))
      steep = half_pi_hi / 2 + rounded(fma(s, -2, half_pi_hi / 2) + fma(t, -2, half_pi_mid))
      return copysign(steep if abs(x) > 0.5 else s + t, x)
    kernel_f64: *asin

  acos:
    summary: The arc cosine.
    args: [x]
    libm: acos
    grad: -1 / sqrt((1 - x) * (1 + x))
    kernel: &acos |
      s, t = arc_parts(abs(x))
      factor = copysign(2, x) if abs(x) > 0.5 else -copysign(1, x)
      turns = 0 if x > 0.5 else 2 if x < -0.5 else 1
      return turns * half_pi_hi + fma(factor, s, fma(factor, t, turns * half_pi_mid))
    kernel_f64: *acos

  over_square_sum:
    summary: a / (a * a + b * b), which is taken as 0 at the origin and at infinity.
    args: [a, b]
    kernel: |
      total, scale = scaled_square_sum(a, b)
      y = rounded(rounded(rounded(a * scale) * max(scale, 1)) / total) * min(scale, 1)
      return 0 if total == 0 or total == inf else y

  atan2:
    summary: The angle of the point (b, a), as C's atan2.
    args: [a, b]
    libm: atan2
    # Native math computes these in float32 too, so their scales suit both widths.
    grad:
      a: |
        size = abs(a) + abs(b)
        scale = 0.25 if size > 2 ** 60 else 2 ** 60 if size < 1 else 1
        radius = nan if isnan(size) else hypot(a * scale, b * scale)
        return 0 if radius == 0 or radius == inf else b * scale * scale / radius / radius
      b: |
        size = abs(a) + abs(b)
        scale = 0.25 if size > 2 ** 60 else 2 ** 60 if size < 1 else 1
        radius = nan if isnan(size) else hypot(a * scale, b * scale)
        return 0 if radius == 0 or radius == inf else -a * scale * scale / radius / radius
    kernel: &atan2 |
      angle = first_quadrant_angle(abs(a), abs(b))
      # Two zeros or two infinities have no ratio.
      angle = (0 if a == 0 else pi / 4) if abs(a) == abs(b) else angle
      return copysign(pi - angle if int(bits(b)) < 0 else angle, a)
    kernel_f64: *atan2
    grad_kernel:
      a: over_square_sum(b, a)
      b: -over_square_sum(a, b)

  # Activations that multiply x by a sigmoid. Their q and s give the lifted decay of the gate.

  gated:
    summary: x * sigmoid(z), where z has the sign of x.
    args: [x, q, s]
    kernel: (rounded(fma(x, q, x) * s) * drop if x < 0 else x) / fma(fma(q, s, s), drop, 1)

  times_sigmoid:
    summary: a * sigmoid(b), also where that sigmoid underflows.
    args: [a, b]
    formula: |
      root = 1 if abs(a) == inf and b > -inf else exp(min(b, 0) / 2)
      return a * root * root if b < -80 else a * sigmoid(b)
    kernel: |
      y = a * rounded(sigmoid(b))
      if rare(b < -80 and abs(b) != inf):
          q, s = exp_parts(max(b, -200), exponent_bias + 170)
          y = rounded(rounded(a * 2 ** -85) * fma(q, s, s)) * 2 ** -85
      return y

  gated_slope:
    summary: The derivative of x * sigmoid(z), where rate is x times the derivative of z.
    args: [rate, q, s]
    kernel: |
      lifted = fma(q, s, s)
      decay = lifted * drop
      below = rounded((rounded(1 + rate) + decay) * lifted) * drop
      return (below if rate < 0 else fma(decay, 1 + rate, 1)) / fma(decay, decay + 2, 1)

  lifted_share:
    summary: size * (1 + q) * s / (divisor + divisor_lo), rounded once.
    args: [size, q, s, divisor, divisor_lo]
    kernel_f64: |
      top, top_lo = product_sum(size, q, size)
      return quotient(top, top_lo, divisor, divisor_lo) * s

  gated_by_tail:
    summary: gated, as x less a share of size, which is abs(x) but no more than where that share ends.
    args: [x, size, q, s]
    kernel_f64: |
      divisor, divisor_lo = ordered_sum(1, fma(q, s, s) * drop)
      return fma(lifted_share(size, q, s, divisor, divisor_lo), -drop, -0.0 if x < 0 else x)

  cubic_gate_parts:
    summary: q and s for the gate 2 * sqrt(2 / pi) * (x + 0.044715 * x ** 3), for x up to where it ends.
    args: [x]
    # The gate reaches 127, and its absolute error is the result's relative one. So each factor is
    # split in two. The first part of the linear one is short, which makes the residual exact.
    kernel: &cubic_gate_parts |
      linear = gate_linear_hi
      cubic = gate_cubic_hi
      square, square_lo = two_product(x, x)
      slope = wide_fma(square, cubic, linear)
      slope_lo = wide_fma(square, cubic, rounded(linear - slope))
      slope_lo = fma(square_lo, cubic, slope_lo) + fma(square, gate_cubic_lo, gate_linear_lo)
      hi, lo = two_product(-x, slope)
      q, s = lifted_exp_parts(hi, fma(-x, slope_lo, lo))
      return q, s
    kernel_f64: *cubic_gate_parts

  # The stages of row ops. Each is one loop on the CPU.

  multiply_add:
    summary: a * b + c.
    args: [a, b, c]
    formula: fma(a, b, c)

  triple_product:
    summary: a * b, times c.
    args: [a, b, c]
    formula: a * b * c
    kernel: &triple_product rounded(a * b) * c
    kernel_f64: *triple_product

  squared_difference:
    summary: The square of a - b.
    args: [a, b]
    formula: |
      d = a - b
      return d * d

  scaled_difference:
    summary: (a - b) * scale.
    args: [a, b, scale]
    formula: (a - b) * scale
    kernel: &scaled_difference rounded(a - b) * scale
    kernel_f64: *scaled_difference

  double_difference:
    summary: a - b, less c.
    args: [a, b, c]
    formula: (a - b) - c
    kernel: &double_difference rounded(a - b) - c
    kernel_f64: *double_difference

  coincidence:
    summary: 1 where a equals b, and 0 elsewhere.
    args: [a, b]
    formula: float(a == b)

  masked_product:
    summary: mask * x, but 0 where the mask is, even beside an infinity or a NaN.
    args: [mask, x]
    formula: 0 if mask == 0 else mask * x
    grad: {mask: x, x: mask}

  masked_difference:
    summary: mask * (a - b), but 0 where the mask is.
    args: [mask, a, b]
    formula: masked_product(mask, a - b)

  exp_of_difference:
    summary: exp(a - b), with what the difference loses when it is rounded.
    args: [a, b]
    formula: |
      hi = a - b
      a_part = hi + b
      lo = (a - a_part) - (b + (hi - a_part))
      y = exp(hi)
      return fma(y, lo, y) if 0 < y < inf else y
    grad: {a: "exp_of_difference(a, b)", b: "-exp_of_difference(a, b)"}
    kernel: |
      hi, lo = two_sum(a, -b)
      # A masked element takes no rare path, and passes no subnormal number.
      is_gone = hi < -104
      q, s = lifted_exp_parts(hi, lo)
      y = (0 if is_gone else fma(q, s, s)) * drop
      if rare(hi > 40):
          y = exp(hi) * (1 + lo if hi < 89 else 1)
      return y

  exp_unless_equal:
    summary: exp(a - b), but 0 where a equals b.
    args: [a, b]
    formula: 0 if a == b else exp_of_difference(a, b)

  inverse_binade:
    summary: A normal power of two that brings the magnitude of x near 1, as far as one can.
    args: [x]
    formula: |
      scale = 2 ** -clamp(floor(log(abs(x)) * log2e + 1e-9), -1022, 1022)
      # Core ML computes this in float32.
      return scale if 0 < scale < inf else clamp(scale, 2 ** -126, 2 ** 126)
    grad: 0
    kernel: |
      exponent = int((bits(x) >> 23) & 0xFF) - 127
      return power_of_two(min(max(-exponent, -126), 126))

# `python -m rlxops_tools.fit NAME` fits the coefficients to the recipe above them.
polynomials:
  exp_polynomial:
    approximates: (expm1(x) - x) / (x * x)
    interval: [-0.347, 0.347]
    weight: x * x / abs(expm1(x))
    coefficients: [0.49999997, 0.16666546, 0.041667435, 0.008366277, 0.0013870725]
  short_exp_polynomial:
    approximates: (expm1(x) - x) / (x * x)
    interval: [-0.0434, 0.0434]
    weight: x * x / exp(x)
    coefficients: [0.50006473, 0.16666926]
  log_polynomial:
    approximates: (log1p(x) - x) / (x * x)
    interval: [-0.2929, 0.4143]
    weight: x * x / abs(log1p(x))
    coefficients: [-0.4999999, 0.33333948, -0.2500178, 0.19962141, -0.16570206, 0.14917217,
                   -0.1430864, 0.087374136]
  softplus_polynomial:
    approximates: (log1p(x) - x) / (x * x)
    interval: [0, 1]
    weight: x * x / log1p(x)
    coefficients: [-0.4999993, 0.33330464, -0.2495802, 0.19692121, -0.15344977, 0.10661371,
                   -0.057460483, 0.02008846, -0.0032910742]
  atanh_polynomial:
    summary: What 2 * atanh(s) has beyond 2 * s and float32's 2 / 3 times s ** 3, over s ** 3. x is s * s.
    approximates: |
      s = sqrt(x)
      return (log1p(s) - log1p(-s) - 2 * s) / (s * x) - 0.6666666865348816
    interval: [0, 0.0295]
    weight: x / 2
    coefficients: [-3.0169215e-08, 0.40000337, 0.2853716, 0.23585154]
  erf_polynomial:
    approximates: -log(erfc(x)) / x - 1
    interval: [0, 4]
    # The floor keeps erf(4) close enough to round to 1.
    weight: max(x * erfc(x) / erf(x), 1e-6)
    coefficients: [0.12837917, 0.63661945, 0.10277813, -0.019157061, -0.0001480214, 0.0016498185,
                   -0.0006207956, 0.00011352511, -8.711746e-06]
  normal_tail_polynomial:
    approximates: |
      z = 4 / x - 4
      return 2.5 - (2 * exp(-z * z / 2) / erfc(z / sqrt(2)) - 2) / z
    interval: [0.21, 1]
    weight: |
      z = 4 / x - 4
      return z * erfc(z / sqrt(2)) * exp(z * z / 2) / 2
    coefficients: [-0.007084108, 0.509385, 0.2614644, 0.5802888, -1.0801147, 1.8829414,
                   -1.8531144, 0.34013543, 0.4698423, -0.19951572]
  sin_polynomial:
    approximates: (sin(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 0.62]
    weight: x * sqrt(x) / sin(sqrt(x))
    coefficients: [-0.16666654, 0.008332106, -0.00019507846]
  cos_polynomial:
    approximates: (cos(sqrt(x)) - 1) / x
    interval: [0, 0.62]
    weight: x / cos(sqrt(x))
    coefficients: [-0.5, 0.041666646, -0.0013887308, 2.4432093e-05]
  tan_polynomial:
    approximates: (tan(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 0.62]
    weight: x * sqrt(x) / tan(sqrt(x))
    coefficients: [0.3333315, 0.13338988, 0.05339566, 0.024486259, 0.003029142, 0.009439631]
  atan_polynomial:
    approximates: (atan(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 1]
    weight: x * sqrt(x) / atan(sqrt(x))
    coefficients: [-0.33333153, 0.19993769, -0.14211024, 0.10665893, -0.075519934, 0.043209426,
                   -0.01636652, 0.0029203598]
  sinh_polynomial:
    approximates: (sinh(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 0.1204]
    weight: x
    coefficients: [0.16666542, 0.008366703]
  cosh_polynomial:
    approximates: (cosh(sqrt(x)) - 1) / x
    interval: [0, 0.1204]
    weight: x
    coefficients: [0.5, 0.04166646, 0.0013935441]
  asin_polynomial:
    approximates: (asin(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 0.25]
    weight: x
    coefficients: [0.16666754, 0.07495252, 0.045476038, 0.02415213, 0.042211708]
  tanhshrink_polynomial:
    approximates: tanhshrink(sqrt(x)) / (x * sqrt(x))
    interval: [0, 1]
    weight: 3 + 1.2 * x
    coefficients: [0.33333334, -0.13333413, 0.053978562, -0.021915365, 0.00893242, -0.003538915,
                   0.0011581704, -0.00020824914]
  exp_polynomial_f64:
    approximates: (expm1(x) - x) / (x * x)
    interval: [-0.347, 0.347]
    weight: x * x / abs(expm1(x))
    coefficients: [0.5, 0.16666666666666677, 0.04166666666666668, 0.00833333333332175,
                   0.0013888888888896503, 0.0001984126988551875, 2.4801587275055116e-05,
                   2.755724493371821e-06, 2.7557331709186913e-07, 2.5108773716819443e-08,
                   2.089353970993791e-09]
  short_atanh_polynomial_f64:
    summary: What 2 * atanh(s) has beyond 2 * s, over s ** 3. x is s * s.
    approximates: |
      s = sqrt(x)
      return (log1p(s) - log1p(-s) - 2 * s) / (s * x)
    interval: [0, 0.0295]
    weight: x / 2
    coefficients: [0.6666666666666735, 0.39999999999408614, 0.28571428743961297,
                   0.22222198392029244, 0.18183574652803858, 0.1531376497897385,
                   0.14799006209231738]
  atanh_polynomial_f64:
    approximates: |
      s = sqrt(x)
      return (log1p(s) - log1p(-s) - 2 * s) / (s * x) - 2 / 3
    interval: [0, 0.0295]
    weight: x / 2
    coefficients: [-2.0856777450705804e-17, 0.40000000000006336, 0.2857142856905736,
                   0.22222222651109202, 0.18181775318617516, 0.1538710601123361, 0.1324977222212153,
                   0.13254492201806972]
  erf_polynomial_f64:
    approximates: -log(erfc(x)) / x - 1
    interval: [0, 6]
    weight: max(x * erfc(x) / erf(x), 1e-15)
    coefficients: [0.12837916709551256, 0.6366197723675904, 0.10277260330131599,
                   -0.01912844699272218, -0.00020919486146089814, 0.0016962077421320617,
                   -0.0005901328504971048, 2.5906143747190775e-05, 6.44158887256053e-05,
                   -2.9566208043443453e-05, 3.1548374339129956e-06, 3.150962645387135e-06,
                   -2.0543037372076936e-06, 5.834882822142689e-07, -1.9369206778766538e-08,
                   -6.210949641950327e-08, 3.3228435951009426e-08, -1.0374807690979342e-08,
                   2.2698389686381607e-09, -3.6044477584714495e-10, 4.104905760241651e-11,
                   -3.1935053248619347e-12, 1.523712107428567e-13, -3.366992993088947e-15]
  centered_tail_polynomial_f64:
    summary: normal_tail_polynomial, where x is (z - 5) / (z + 5).
    approximates: |
      z = 5 * (1 + x) / (1 - x)
      return 2.5 - (2 * exp(-z * z / 2) / erfc(sqrt(z * z / 2)) - 2) / z
    interval: [-1, 0.773]
    weight: |
      z = 5 * (1 + x) / (1 - x)
      return z / (2 + 2 * z)
    coefficients: [0.2998725019033022, -0.44908593808685005, 0.1777242640255364,
                   -0.023975404238318114, -0.027273413723998413, 0.02222283372840501,
                   -0.004521059022156229, -0.004484004399136834, 0.0039335123026087646,
                   -0.0006209655408063538, -0.0009861856256285749, 0.0007080499072441638,
                   -2.4947958306742266e-05, -0.0002202531444940511, 0.00011321506205945624,
                   1.7096302757645214e-05, -4.375803522238809e-05, 1.549998278553007e-05,
                   6.423405813806358e-06, -8.615167645919524e-06, 1.7273185676415663e-06,
                   2.656796331683108e-06, -1.2366051243114586e-06, -6.46014667685775e-07,
                   2.595981141481758e-07, 1.1412568577420762e-07]
  sin_polynomial_f64:
    approximates: (sin(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 0.617]
    weight: x * sqrt(x) / sin(sqrt(x))
    coefficients: [-0.1666666666666663, 0.00833333333332184, -0.0001984126982935854,
                   2.7557313538522607e-06, -2.5050734391296093e-08, 1.5895433447612148e-10]
  cos_polynomial_f64:
    approximates: (cos(sqrt(x)) - 1) / x
    interval: [0, 0.617]
    weight: x / cos(sqrt(x))
    coefficients: [-0.5, 0.041666666666666595, -0.0013888888888873338, 2.4801587288997495e-05,
                   -2.7557314215309574e-07, 2.0875705117515385e-09, -1.1358732969418277e-11]
  atan_polynomial_f64:
    approximates: (atan(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 1]
    weight: x * sqrt(x) / atan(sqrt(x))
    coefficients: [-0.3333333333333307, 0.19999999999951748, -0.14285714282587972,
                   0.11111111007338138, -0.09090907007725328, 0.07692279888022949,
                   -0.06666404415934321, 0.05880529764268689, -0.0525352659160245,
                   0.04722347750617655, -0.04219242086655341, 0.03664313223076589,
                   -0.02990570773366092, 0.021987033885552155, -0.01390253965644493,
                   0.007197859069400694, -0.00288559576951323, 0.0008315545928348028,
                   -0.00015221003252243132, 1.322988742931298e-05]
  sinh_polynomial_f64:
    approximates: (sinh(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 0.1204]
    weight: x
    coefficients: [0.16666666666666677, 0.008333333333321393, 0.00019841269886772806,
                   2.755724352399049e-06, 2.5109285346140528e-08]
  cosh_polynomial_f64:
    approximates: (cosh(sqrt(x)) - 1) / x
    interval: [0, 0.1204]
    weight: x
    coefficients: [0.5000000000000013, 0.04166666666651048, 0.0013888888948351814,
                   2.480148851213659e-05, 2.763180746606996e-07]
  asin_polynomial_f64:
    approximates: (asin(sqrt(x)) / sqrt(x) - 1) / x
    interval: [0, 0.25]
    weight: x
    coefficients: [0.16666666666665383, 0.07500000000342938, 0.04464285682355324,
                   0.03038195932875373, 0.022371753576730016, 0.01735977037128007,
                   0.013884605190563573, 0.012173238223945388, 0.00651101969662282,
                   0.019573477748023933, -0.016293437929392206, 0.03195855183375455]
  tanhshrink_polynomial_f64:
    approximates: tanhshrink(sqrt(x)) / (x * sqrt(x))
    interval: [0, 1]
    weight: 3 + 1.2 * x
    coefficients: [0.3333333333333333, -0.13333333333332623, 0.05396825396771598,
                   -0.021869488519557945, 0.00886323525756377, -0.003592125312451419,
                   0.0014558163781414398, -0.0005899445904888908, 0.00023885468715682755,
                   -9.624607983943109e-05, 3.8059186563070035e-05, -1.4246419509721248e-05,
                   4.7151009282211586e-06, -1.2425041139194995e-06, 2.2258940019236828e-07,
                   -1.969728013894986e-08]

# A table of eight that is indexed with `& 7` stays in a register on the CPU.
tables:
  eighth_roots:
    summary: The bits of 2 ** (i / 8), less i << 20.
    type: uint
    values: [0x3F800000, 0x3F7B95C2, 0x3F7837F0, 0x3F75FED7, 0x3F7504F3, 0x3F75672A, 0x3F7744FD,
             0x3F7AC0C7]
  eighth_root_errors:
    summary: By what share each of those is too small.
    type: float
    values: [0, -1.19921575e-08, 3.193418e-08, -3.099072e-08, 1.7114271e-08, 5.233334e-09,
             -1.4719605e-08, -6.1282597e-09]
  two_over_pi:
    summary: The binary digits of 2 / pi, after a word of zeros.
    type: uint
    values: [0, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB]
  long_two_over_pi:
    summary: The same, as far as the largest float64 needs them.
    type: uint
    values: [0, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB,
             0xDEBBC561, 0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E,
             0xE88235F5, 0x2EBB4484, 0xE99C7026, 0xB45F7E41, 0x3991D639, 0x835339F4, 0x9C845F8B,
             0xBDF9283B, 0x1FF897FF, 0xDE05980F, 0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF, 0x27CB09B7,
             0x4F463F66, 0x9E5FEA2D, 0x7527BAC7, 0xEBE5F17B, 0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1,
             0x1F8D5D08, 0x56033046]

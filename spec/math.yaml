# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/math
#
# The math that every op and back end shares. A kernel may not count on `fma` being fused: where
# a product must be exact, it has short factors or uses `two_product` or `wide_fma`.
version: 2

constants:
  log2e: 1.4426950408889634
  ln2: 0.6931471805599453
  # 15 bits long, so that its product with a whole number under 512 is exact.
  ln2_hi: 0.693145751953125
  ln2_lo: 1.4286068203094173e-06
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

  ordered_sum:
    summary: a + b as hi + lo, exactly, where a is zero or the larger in magnitude.
    args: [a, b]
    kernel: |
      hi = rounded(a + b)
      return hi, rounded(b - rounded(hi - a))

  two_sum:
    summary: a + b as hi + lo, exactly.
    args: [a, b]
    kernel: |
      hi = rounded(a + b)
      b_part = rounded(hi - a)
      return hi, rounded(a - rounded(hi - b_part)) + rounded(b - b_part)

  sum_error:
    summary: What a + b loses when it is rounded.
    args: [a, b]
    kernel: |
      _, lo = two_sum(a, b)
      return lo

  power_of_two:
    summary: 2 to the n, for n from -126 to 127.
    args: {n: int}
    kernel: from_bits(uint(n + 127) << 23)

  times_power_of_two:
    summary: x times 2 to the n, for an x of moderate size and any n.
    args: {x: float, n: int}
    kernel: |
      bounded = min(max(n, -252), 252)
      first = bounded >> 1
      return rounded(x * power_of_two(first)) * power_of_two(bounded - first)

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
    summary: q and s such that exp(x) is (1 + q) * s * 2 ** (127 - bias). s must come out normal.
    args: [x, bias]
    kernel: |
      shifted = fma(x, log2e, rounder + bias)
      n = shifted - (rounder + bias)
      r = fma(n, -ln2_lo, fma(n, -ln2_hi, x))
      return fma(r * r, exp_polynomial(r), r), from_bits(bits(shifted) << 23)

  lifted_exp_parts:
    summary: q and s such that exp(hi + lo) * lift is (1 + q) * s, for hi from -130 to 0.
    args: [hi, lo]
    kernel: |
      shifted = fma(hi, log2e, rounder + 191)
      n = shifted - (rounder + 191)
      r = fma(n, -ln2_hi, hi) + fma(n, -ln2_lo, lo)
      return fma(r * r, exp_polynomial(r), r), from_bits(bits(shifted) << 23)

  lifted_decay:
    summary: exp(-abs(x)) * lift, or a number too small to matter.
    args: [x]
    kernel: |
      q, s = exp_parts(max(-abs(x), -130), 191)
      return fma(q, s, s)

  bell_parts:
    summary: q and s such that exp(factor * x * x) * lift is (1 + q) * s. factor is -1 or -1/2.
    args: [x, factor]
    kernel: |
      hi, lo = two_product(x, factor * x)
      q, s = lifted_exp_parts(hi, lo)
      return q, s

  exp:
    summary: e to the x.
    args: [x]
    libm: exp
    grad: exp(x)
    kernel: |
      q, s = exp_parts(x, 127)
      y = fma(q, s, s)
      if rare(beyond(x, 87)):
          q, s = exp_parts(clamp(x, -105, 89), 191 if x < 0 else 63)
          y = fma(q, s, s) * (drop if x < 0 else lift)
      return y

  moderate_expm1:
    summary: exp(x) - 1 for x from -87 to 87.
    args: [x]
    kernel: |
      q, s = exp_parts(x, 127)
      return fma(q, s, rounded(s - 1))

  expm1:
    summary: exp(x) - 1, without cancellation near zero.
    args: [x]
    libm: expm1
    grad: exp(x)
    kernel: |
      y = copysign(moderate_expm1(max(x, -87)), x)
      if rare(x > 87):
          y = exp(x)
      return y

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

  # Logarithms.

  log_parts:
    summary: f and k such that a positive normal x is (1 + f) * 2 ** k, with 1 + f within a factor sqrt(2) of 1.
    args: [x]
    kernel: |
      offset = bits(x) - bits(sqrt(0.5))
      f = from_bits((offset & 0x7FFFFF) + bits(sqrt(0.5))) - 1
      return rounded(f), float(int(offset) >> 23)

  scaled_log:
    summary: log(x * 2 ** -shift) for a positive normal x.
    args: [x, shift]
    kernel: |
      f, k = log_parts(x)
      return fma(k - shift, ln2, fma(f * f, log_polynomial(f), f))

  log:
    summary: The natural logarithm.
    args: [x]
    libm: log
    grad: 1 / x
    kernel: |
      y = scaled_log(x, 0)
      if rare(bits(x) - bits(smallest_normal) >= bits(inf) - bits(smallest_normal)):
          lifted = x * lift
          y = scaled_log(lifted, 64) if lifted > 0 else -inf if lifted == 0 else nan
          y = x if x == inf else y
      return y

  log1p:
    summary: log(1 + x), without cancellation near zero.
    args: [x]
    libm: log1p
    grad: 1 / (1 + x)
    kernel: |
      hi, lo = two_sum(1, x)
      return x if hi == 1 else log(hi) + (lo / hi if 0 < hi < 1e30 else 0)

  # Powers.

  long_log:
    summary: The logarithm of a positive, finite x as hi + lo, to about 33 bits.
    args: [x]
    kernel: |
      is_subnormal = x < smallest_normal
      f, k = log_parts(x * lift if is_subnormal else x)
      k = k - (64 if is_subnormal else 0)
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

  long_exp:
    summary: m and n such that exp(hi + lo) is m * 2 ** n, close enough that exact powers come out exact.
    args: [hi, lo]
    kernel: |
      bounded = clamp(hi, -340, 340)
      shifted = fma(bounded, log2e, rounder)
      n = shifted - rounder
      r, r_lo = ordered_sum(fma(n, -ln2_hi, bounded), fma(n, -ln2_lo, lo if hi == bounded else 0))
      head, rest = ordered_sum(1, r)
      rest = fma(r * r, exp_polynomial(r), fma(r_lo, head, rest))
      return head + rest, int(bits(shifted) - bits(rounder))

  long_power:
    summary: m and n such that a ** (b - less) is m * 2 ** n, for a positive, finite a. less is 0 or 1.
    args: [a, b, less]
    kernel: |
      log_hi, log_lo = long_log(a)
      hi, lo = two_product(b, log_hi)
      lo = fma(b - less, log_lo, lo)
      if rare(less != 0):
          hi, carried = two_sum(hi, -log_hi)
          lo = lo + carried
      m, n = long_exp(hi, lo)
      return m, n

  is_plain_power:
    summary: Whether a ** b has a finite, nonzero base and a finite exponent.
    args: [a, b]
    # By a product, since a device that flushes subnormals may still compare them.
    kernel: rounded(abs(a) * lift) > 0 and abs(a) < inf and abs(b) < inf

  signed_power:
    summary: a ** b, given abs(a) ** b.
    args: [a, b, magnitude]
    kernel: |
      is_whole = trunc(b) == b
      is_odd = is_whole and trunc(0.5 * b) != 0.5 * b
      return copysign(magnitude, a) if is_odd else nan if -inf < a < 0 and not is_whole else magnitude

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
    kernel: |
      m, n = long_power(abs(a), b, 0)
      y = times_power_of_two(m, n)
      if rare(a < 0 or not is_plain_power(a, b)):
          extreme = inf if (abs(a) > 1 if b > 0 else abs(a) < 1) else 1 if abs(a) == 1 else 0
          y = signed_power(a, b, y if is_plain_power(a, b) else extreme)
          y = 1 if b == 0 or a == 1 else nan if isnan(a) or isnan(b) else y
      return y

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
    kernel: |
      is_product = trunc(b) == b and abs(b - 1.5) < 3
      y = a
      for _ in range(1):
          if is_product: break
          y = general_pow(a, b)
      if rare(is_product):
          y = (a * a if b == 2 else a * a * a if b == 3 else (a * a) * (a * a) if b == 4
               else a if b == 1 else 1 if b == 0 else 1 / a)
      return y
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

  floor_divide:
    summary: a / b rounded down, as NumPy's a // b. For integers, it is 0 where b is.
    args: [a, b]
    operator: "//"
    # From the exact remainder, since a / b can round up to a whole number.
    formula: |
      rest = mod(a, b)
      near = (a - rest) / b - (rest > 0 if b < 0 else rest < 0)
      whole = floor(near) + (near - floor(near) > 0.5)
      return a / b if b == 0 else copysign(0, a / b) if near == 0 else whole
    integer: a // b
    grad: {a: 0, b: 0}

  remainder:
    summary: What a // b leaves, with the sign of b, as NumPy's a % b. For integers, it is 0 where b is.
    args: [a, b]
    operator: "%"
    formula: |
      rest = mod(a, b)
      return copysign(0, b) if rest == 0 else rest + b if (rest < 0) ^ (b < 0) else rest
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
    kernel: |
      total, scale = scaled_square_sum(a, b)
      return inf if abs(a) == inf or abs(b) == inf else sqrt(total) / scale

  # The error function.

  erf:
    summary: The error function.
    args: [x]
    libm: erf
    grad: 2 / sqrt(pi) * exp(-x * x)
    kernel: |
      size = min(abs(x), 4)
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

  far_quarter_turns:
    summary: quarter_turns for any finite x above 2 ** 15, in fixed point.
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

  quarter_turns:
    summary: r and n such that abs(x) is r + n * pi / 2, with r near zero. Only n's low two bits count.
    args: [x]
    kernel: |
      size = abs(x)
      shifted = fma(size, 2 / pi, rounder)
      n = shifted - rounder
      r = wide_fma(n, -half_pi_mid, wide_fma(n, -half_pi_hi, size))
      r = fma(n, -half_pi_lo, r)
      turns = bits(shifted)
      if rare(beyond(x, 2 ** 15)):
          r, turns = far_quarter_turns(size)
          r = r if size < inf else nan
      return r, turns

  turned_sine:
    summary: sin(r + turns * pi / 2) for r near zero.
    args: {r: float, turns: uint}
    kernel: |
      square = r * r
      sine = fma(r * square, sin_polynomial(square), r)
      cosine = fma(square, cos_polynomial(square), 1)
      return from_bits(bits(sine if turns & 1 == 0 else cosine) ^ ((turns << 30) & sign_bit))

  sin:
    summary: The sine.
    args: [x]
    libm: sin
    grad: cos(x)
    kernel: |
      r, turns = quarter_turns(x)
      return from_bits(bits(turned_sine(r, turns)) ^ (bits(x) & sign_bit))

  cos:
    summary: The cosine.
    args: [x]
    libm: cos
    grad: -sin(x)
    kernel: |
      r, turns = quarter_turns(x)
      return turned_sine(r, turns + 1)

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

  first_quadrant_angle:
    summary: atan(rise / run) for a rise and a run that are not negative.
    args: [rise, run]
    kernel: |
      is_steep = rise > run
      ratio = (run if is_steep else rise) / (rise if is_steep else run)
      square = ratio * ratio
      angle = fma(ratio * square, atan_polynomial(square), ratio)
      return pi / 2 - angle if is_steep else angle

  atan:
    summary: The arc tangent.
    args: [x]
    libm: atan
    # The square of a large x would overflow.
    grad: 1 / x / x if abs(x) > 1e9 else 1 / fma(x, x, 1)
    kernel: copysign(first_quadrant_angle(abs(x), 1), x)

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
    kernel: |
      angle = first_quadrant_angle(abs(a), abs(b))
      # Two zeros or two infinities have no ratio.
      angle = (0 if a == 0 else pi / 4) if abs(a) == abs(b) else angle
      return copysign(pi - angle if int(bits(b)) < 0 else angle, a)
    grad_kernel:
      a: over_square_sum(b, a)
      b: -over_square_sum(a, b)

  # Activations that multiply x by a sigmoid. Their q and s give the lifted decay of the gate.

  gated:
    summary: x * sigmoid(z), where z has the sign of x.
    args: [x, q, s]
    kernel: (rounded(fma(x, q, x) * s) * drop if x < 0 else x) / fma(fma(q, s, s), drop, 1)

  gated_slope:
    summary: The derivative of x * sigmoid(z), where rate is x times the derivative of z.
    args: [rate, q, s]
    kernel: |
      lifted = fma(q, s, s)
      decay = lifted * drop
      below = rounded((rounded(1 + rate) + decay) * lifted) * drop
      return (below if rate < 0 else fma(decay, 1 + rate, 1)) / fma(decay, decay + 2, 1)

  cubic_gate_parts:
    summary: q and s for the gate 2 * sqrt(2 / pi) * (x + 0.044715 * x ** 3), for x from 0 to 11.5.
    args: [x]
    # The gate reaches 127, and its absolute error is the result's relative one. So each factor is
    # split in two. The first part of the linear one is short, which makes the residual exact.
    kernel: |
      linear = 1.59576416015625
      cubic = 0.07135481387376785
      square, square_lo = two_product(x, x)
      slope = wide_fma(square, cubic, linear)
      slope_lo = wide_fma(square, cubic, rounded(linear - slope))
      slope_lo = fma(square_lo, cubic, slope_lo) + fma(square, 2.398832395e-09, 4.961449480712e-06)
      hi, lo = two_product(-x, slope)
      q, s = lifted_exp_parts(hi, fma(-x, slope_lo, lo))
      return q, s

# `python -m rlxops_tools.fit NAME` fits the coefficients to the recipe above them.
  # The stages of row ops. Each is one loop on the CPU.

  multiply_add:
    summary: a * b + c.
    args: [a, b, c]
    formula: fma(a, b, c)

  triple_product:
    summary: a * b, times c.
    args: [a, b, c]
    formula: a * b * c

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

  double_difference:
    summary: a - b, less c.
    args: [a, b, c]
    formula: (a - b) - c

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
    formula: 2 ** -clamp(floor(log(abs(x)) * log2e + 1e-9), -1022, 1022)
    grad: 0
    kernel: |
      exponent = int((bits(x) >> 23) & 0xFF) - 127
      return power_of_two(min(max(-exponent, -126), 126))

polynomials:
  exp_polynomial:
    approximates: (expm1(x) - x) / (x * x)
    interval: [-0.347, 0.347]
    weight: x * x / abs(expm1(x))
    coefficients: [0.49999997, 0.16666546, 0.041667435, 0.008366277, 0.0013870725]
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
    coefficients: [-0.49999648, 0.3332133, -0.24857217, 0.19153848, -0.13754188, 0.07920883,
                   -0.0300683, 0.0053654225]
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
    coefficients: [0.12837921, 0.63661623, 0.10281739, -0.01933354, 0.00022703382, 0.0012328629,
                   -0.00037303075, 3.943392e-05]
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

tables:
  two_over_pi:
    summary: The binary digits of 2 / pi, after a word of zeros.
    type: uint
    values: [0, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB]

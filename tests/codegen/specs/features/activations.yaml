version: 2
family: {name: activation, enum: Activation, kind: unary, args: [x]}
schemes: {only: {}}
ops:
  probe_halvings:
    ids: {only: 0}
    formula: |
      a = abs(x)
      n = (a >= 1) + (a >= 2) + (a >= 4) + (a >= 8) + (a >= 16)
      return n * n + 100 * (n > 2) + a / (1 << int(n))
    kernel: |
      rest = abs(x)
      total = 0
      for i in range(5):
          if rest < 1: break
          rest *= 0.5
          for j in range(2):
              total += float(i + j)
          if rare(i == 2):
              total += 100
      return total + rest
  probe_nested:
    ids: {only: 1}
    formula: |
      n = int(x) + 2
      far = x - floor(x) + (-n if x > 30 else n) + (n > 8)
      return 2 * far if x > 4 else 2 * (x + 1) if x > 1 else 2 - n if x < -3 else x
    kernel: |
      y = x
      if rare(x > 1):
          y = x + 1
          if rare(x > 4):
              fraction, n, is_large = probe_split(x, 2, x > 30)
              y = fraction + float(n) + float(is_large)
          y = y * 2
      if rare(x < -3):
          _, n, _ = probe_split(x, 0, True)
          y = float(n)
      return y
  probe_lookup:
    ids: {only: 2}
    formula: -32752.5 if x < 1 else 13.5 if x < 2 else 14.25 if x < 3 else 32782.25
    kernel: |
      n = int(x)
      return probe_floats[n] + float(probe_ints[n] >> 16) + float(int(probe_uints[n] >> 28))
  probe_affine:
    ids: {only: 3}
    params: {gain: 2, shift: -0.5}
    formula: gain * x + shift
  probe_caller:
    ids: {only: 4}
    params: {factor: 3}
    formula: probe_affine(x, gain=factor) + probe_affine(x ** 2)
  probe_steps:
    ids: {only: 5}
    formula: floor(x) + 2 * ceil(x) + 4 * trunc(x) + 8 * round(x) + copysign(sqrt(x * x), -x)
  probe_bounded:
    ids: {only: 6}
    formula: x / (1 + abs(x))
    limits: {-inf: -1, inf: 1}
  probe_exact:
    ids: {only: 7}
    formula: 1 + 5 * x + 3 * x * x
    kernel: |
      hi, lo = two_product(x, 1 + 2 ** -23)
      turned = from_bits(bits(x) ^ probe_top_bit)
      return (rounded(hi + turned) + lo) * 2 ** 23 + wide_fma(x, 2, probe_polynomial(x))
  probe_logic:
    ids: {only: 8}
    formula: |
      inside = -2 < x <= 3
      chosen = inside if x != 1 else False
      return float(chosen and not isnan(x)) + 2 * float(x >= 5 or x == -4) + float(~int(x) & 6)
  probe_extremes:
    ids: {only: 9}
    formula: min(max(x, -2), 0) + max(0, x) + max(-inf, x)
    # Each literal is at or past the end of some type's range.
    integer: |
      side = 1 if x <= 127 and x >= -128 else 2 if x > -1 else 3 if 0 > x else 99
      rest = x - (0 if x < 0 else 1) + (x >> 256)
      return side + (4 if x == 300 else 0) + min(max(x, -2), 200) + rest

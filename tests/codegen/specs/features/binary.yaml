version: 2
family: {name: binary, enum: BinaryOp, kind: binary, args: [a, b]}
schemes: {only: {}}
ops:
  probe_signed:
    ids: {only: 0}
    formula: |
      n = int(a)
      m = int(b)
      mixed = (n << m) ^ (n >> m) * 3 ^ div(n, m) * 5 ^ mod(n, m) * 7 ^ (~n & -m | abs(n))
      return float(mod(mixed + max(n, m) - min(n, m) + (n << 3) + (n >> 40), 9973))
  probe_unsigned:
    ids: {only: 1}
    formula: |
      n = uint(int(a))
      m = uint(int(b))
      mixed = (n << m) ^ (n >> m) * 3 ^ (n // m) * 5 ^ (n % m) * 7 ^ (~n & -m | abs(n))
      mixed += max(n, m) - min(n, m) + (n << 3) + (n >> 40) + uint(n >= 0)
      return float(int(mixed % 9973))
  probe_between:
    ids: {only: 2}
    params: {weight: 0.25}
    formula: fma(weight, b - a, a)
  probe_digits:
    ids: {only: 3}
    # Beyond the integers that are spot-checked, so that the body is free to use every block.
    formula: 2 ** 40 * (1 + abs(a))
    integer: |
      y = b
      rest = a
      for i in range(6):
          if rest == 0: break
          y += mod(rest, 3) * i
          rest = div(rest, 3)
      if rare(probe_divides(b, a)):
          y = (y << b) - (y >> b)
      return y
  probe_floored:
    ids: {only: 5}
    formula: int(a) // int(b) + int(a) % int(b) / 64 + 1000 * (uint(int(a)) > int(b))
  probe_joined:
    ids: {only: 4}
    formula: reduce_probe_damped(a * a, b)

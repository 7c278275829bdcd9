version: 2
constants:
  probe_none: 0
  probe_top_bit: 1 << 31
functions:
  probe_split:
    args: {x: float, by: int, negate: bool}
    kernel: |
      n = int(x) + by + probe_none
      return x - floor(x), -n if negate else n, n > 8
polynomials:
  probe_polynomial:
    approximates: 1 + 2 * x + 3 * x * x
    interval: [0, 1]
    coefficients: [1, 2, 3]
tables:
  probe_floats: {type: float, values: [0.5, -1.5, 2.5e-1]}
  probe_ints: {type: int, values: [-2147483648, 7, -9, 2147483647]}
  probe_uints: {type: uint, values: [0xF0000000]}

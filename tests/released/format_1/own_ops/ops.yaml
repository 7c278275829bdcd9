ops:
  wrapped: {formula: x % 3}
  remainder: {formula: a % b}
  masked: {formula: (a & b) + (a << 1) + (~b >> 1) + (a ^ b)}
  halved:
    formula: float(int(x) / 2) + float(int(x) % 2) * 2 ** 0.5
  mean_of_two: {formula: (a + b) / 2, integer: (a + b) / 2}
  digit:
    formula: trunc(x) % 10
    kernel: float(int(x) - int(x) / 10 * 10)
    integer: x % 10
  snake:
    params: {rate: 2}
    formula: x + sin(rate * x) ** 2 / rate
  square: {formula: x^2}
  cube_by_mistake: {formula: x * x, kernel: x * x * x}
  twice_square: {formula: 2 * square(x)}

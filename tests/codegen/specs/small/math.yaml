version: 1
constants:
  one_half: 1 / 2
functions:
  grow:
    args: [t]
    libm: exp
    grad: grow(t)
    kernel: rough(t)
  parts:
    args: [t]
    kernel: floor(t), int(t)
polynomials:
  rough:
    approximates: grow(x)
    interval: [-1, 1]
    coefficients: [1, 1, 0.5]
tables:
  primes:
    type: int
    values: [2, 3, 5]

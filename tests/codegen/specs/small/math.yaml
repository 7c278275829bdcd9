version: 2
constants:
  one_half: 1 / 2
functions:
  grow:
    args: [t]
    libm: exp
    grad: grow(t)
    kernel: "y = rough(t / 65536)\nfor i in range(16): y *= y\ny"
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

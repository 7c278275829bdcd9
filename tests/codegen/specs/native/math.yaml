version: 1
functions:
  sinh:
    args: [x]
    libm: sinh
    grad: (exp(x) + exp(-x)) / 2

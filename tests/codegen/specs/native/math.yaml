version: 2
functions:
  sinh:
    args: [x]
    libm: sinh
    grad: (exp(x) + exp(-x)) / 2

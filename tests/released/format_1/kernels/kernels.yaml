version: 1
kernels:
  rough:
    source: rough.c
    entry: {relu: relu, neg: neg}
    call: unary
    arguments: [buffer: input, buffer: output, u64: size]

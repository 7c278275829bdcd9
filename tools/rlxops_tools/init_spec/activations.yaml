# $hint#/definitions/family
version: 2

family:
  name: activation
  enum: Activation
  summary: Elementwise functions of one array.
  kind: unary
  args: [x]

schemes:
  default:
    summary: The id in activation kernels.
    attribute: opcode

ops:
  relu:
    from: relu
    ids: {default: 0}

  gelu:
    from: gelu
    ids: {default: 1}

  swish:
    summary: x times its sigmoid.
    from: silu
    ids: {default: 2}

  softsign:
    summary: x over one plus its magnitude.
    ids: {default: 3}
    formula: x / (1 + abs(x))
    limits: {-inf: -1, inf: 1}
    grad: |
      inverse = 1 / (1 + abs(x))
      return inverse * inverse

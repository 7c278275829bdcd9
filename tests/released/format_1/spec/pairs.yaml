version: 1
family: {name: pair, enum: Pair, kind: binary, args: [a, b]}
schemes: {only: {}}
ops:
  div: {ids: {only: 0}, formula: a / b, integer: a / b}
  mod: {ids: {only: 1}, formula: a % b, integer: a % b}
  bitwise: {ids: {only: 2}, formula: (a & b) | (a ^ b) << 1 | ~a >> 2}
  whole: {ids: {only: 3}, formula: float(int(a) / int(b) + int(a) % int(b)) * 2 ** 0.5}
  mixed:
    ids: {only: 4}
    params: {share: 0.25}
    formula: a + share * (b - a)

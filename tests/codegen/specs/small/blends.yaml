version: 2
family: {name: blend, enum: Blend, kind: binary, args: [u, v]}
schemes:
  only: {}
ops:
  midway:
    ids: {only: 0}
    formula: (u + v) * one_half

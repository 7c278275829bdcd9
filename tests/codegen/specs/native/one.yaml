version: 2
family: {name: one, enum: One, kind: unary, args: [t]}
schemes:
  only: {}
ops:
  soft: {from: gelu, ids: {only: 0}}
  gentle: {from: mish, ids: {only: 1}}
  wave: {from: sin, ids: {only: 2}}
  medley:
    ids: {only: 3}
    formula: sinh(t) + hypot(t, 2) + -7 % t

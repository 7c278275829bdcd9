version: 2
family: {name: mix, enum: Mix, kind: binary, args: [u, v]}
schemes:
  bowl: {}
ops:
  halfway: {ids: {bowl: 0}, formula: (u + v) / 2}

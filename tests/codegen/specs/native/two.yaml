version: 2
family: {name: two, enum: Two, kind: binary, args: [a, b]}
schemes:
  only: {}
ops:
  raised: {from: pow, ids: {only: 0}}
  angle: {from: atan2, ids: {only: 1}}

version: 2
family: {name: order, enum: Order, kind: compare, args: [a, b]}
schemes:
  only: {}
ops:
  below: {from: lt, ids: {only: 0}}

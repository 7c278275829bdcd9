version: 2
family: {name: fold, enum: Fold, kind: reduce, args: [so_far, item]}
schemes:
  only: {}
ops:
  average: {from: mean, ids: {only: 0}}
  product: {from: prod, ids: {only: 1}}

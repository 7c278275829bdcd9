version: 2
family: {name: taste, enum: Taste, kind: compare, args: [u, v]}
schemes:
  spoon: {}
  unused: {partial: true}
ops:
  sweeter: {ids: {spoon: 0}, formula: u > v + 1}

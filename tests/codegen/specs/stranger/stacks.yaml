version: 2
family: {name: stack, enum: Stack, kind: reduce, args: [so_far, item]}
schemes:
  tall: {}
  flat_out: {calls: [pool]}
ops:
  heap: {ids: {tall: 0, flat_out: 1}, start: 0, formula: so_far + item}
  peak: {ids: {tall: 1, flat_out: 0}, start: -inf, formula: "max(so_far, item)"}

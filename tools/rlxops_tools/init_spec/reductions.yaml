# $hint#/definitions/id_family
version: 2

# Ids alone, for kernels that you write. `means` names the built-in op that
# `rlxops parity --kernels` holds them to.
family:
  name: reduction
  enum: Reduction
  summary: Ways to combine many elements into one.
  kind: reduce
  ids_only: true

schemes:
  reduce:
    summary: The id in reduce kernels.
    calls: [reduce]
  pool:
    summary: The id in pool kernels.
    calls: [pool]
    # Not every op has an id here.
    partial: true

ops:
  sum: {means: sum, ids: {reduce: 0}}
  mean: {means: mean, ids: {reduce: 1, pool: 1}}
  max: {means: max, ids: {reduce: 2, pool: 0}}

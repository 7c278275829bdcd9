# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/family
version: 2

family:
  name: reduce
  enum: ReduceOp
  summary: Ways to combine many elements into one, over axes or over a pool's windows.
  kind: reduce
  args: [total, x]

schemes:
  default:
    summary: The id in reduce kernels.
    attribute: opcode
    calls: [reduce]
  pool:
    summary: The id in pool kernels.
    attribute: pool_opcode
    calls: [pool]

ops:
  sum:
    summary: The sum of the elements.
    ids: {default: 0, pool: 2}
    start: 0
    formula: total + x
    linear: jointly
    residual: lost + sum_error(total, x)
    integer: total + x
    widens: true
    backward: {slope: 1}

  mean:
    summary: The arithmetic mean of the elements.
    ids: {default: 1, pool: 1}
    start: 0
    formula: total + x
    linear: jointly
    residual: lost + sum_error(total, x)
    finish: total / count
    finish_residual: rounded(wide_fma(-(total / count), count, total) + lost) / count
    backward:
      totals: {count: {sum: 1}}
      slope: 1 / count

  max:
    summary: The largest element. NaN wins.
    ids: {default: 2, pool: 0}
    start: -inf
    formula: max(total, x)
    integer: max(total, x)
    booleans: keep
    allows_empty: false
    ulp: 0
    backward:
      totals: {best: {max: x}, ties: {sum: float(x == best)}}
      slope: 1 / ties if x == best else 0 if ties > 0 else nan

  min:
    summary: The smallest element. NaN wins.
    ids: {default: 3, pool: 3}
    start: inf
    formula: min(total, x)
    integer: min(total, x)
    booleans: keep
    allows_empty: false
    ulp: 0
    backward:
      totals: {best: {min: x}, ties: {sum: float(x == best)}}
      slope: 1 / ties if x == best else 0 if ties > 0 else nan

  prod:
    summary: The product of the elements.
    ids: {default: 4, pool: 4}
    start: 1
    formula: total * x
    linear: separately
    residual: |
      _, lo = two_product(total, x)
      return fma(lost, x, lo)
    integer: total * x
    widens: true
    backward:
      # A NaN counts as both a zero and an infinity, whose product it is. The rest of the product
      # is head * scale * scale, which may be out of range where the slope is not.
      # A zero counts as 1 + |x|, so that the slope has a derivative of its own there. Beside two zeros,
      # totals cannot give the slope's second derivative, so its 0 is one that has no finite one.
      totals:
        zeros: {sum: "1 + x * copysign(1, x) if x == 0 else float(isnan(x))"}
        infinities: {sum: float(not abs(x) < inf)}
        head: {prod.head: &regular "x if 0 < abs(x) < inf else copysign(1, x)"}
        scale: {prod.scale: *regular}
      slope: |
        others = head / ((x if 0 < abs(x) < inf else copysign(1, x)) / scale) * scale
        other_zeros = zeros - (1 + x * copysign(1, x) if x == 0 else float(isnan(x)))
        meets_zero = other_zeros > 0
        meets_infinity = infinities > float(not abs(x) < inf)
        fraction = other_zeros - floor(other_zeros)
        limit = (nan if meets_zero else inf) if meets_infinity else fraction ** 1.5
        at_limit = limit * copysign(1, others) if meets_zero or meets_infinity else others
        meets_one_zero = other_zeros == 1 and not meets_infinity and abs(others) < inf
        return others * (other_zeros - 1) if meets_one_zero else at_limit

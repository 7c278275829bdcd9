# yaml-language-server: $schema=../generated/rlxops_generated/spec.schema.json#/definitions/composite_family
version: 2

family:
  name: row
  enum: RowOp
  summary: Softmax, norms, statistics and losses, each along some axes.
  kind: row

schemes:
  default:
    summary: The id in row kernels.
    attribute: opcode

functions:
  log_of_shares:
    summary: log(row_sum(exp(x - top))). The largest elements are counted apart, so tiny terms last.
    args: [x, top]
    formula: log1p(row_sum(exp_unless_equal(x, top)) + (row_sum(coincidence(x, top)) - 1))

  power:
    summary: The mean square of x * scale. The scale is 1 unless squares would leave the range.
    args: [x, least]
    formula: |
      usual = row_mean(x * x)
      is_hard = rare(not 2.0 ** -50 < usual + least * least < 2.0 ** 120)
      scale = inverse_binade(max(row_max(abs(x)), least)) if is_hard else 1
      scaled = x * scale if is_hard else x
      return is_hard, scaled, scale, row_mean(scaled * scaled) if is_hard else usual

  moments:
    summary: >-
      The variance of x * scale. A row is hard if its squares would leave the range, or if what its
      mean has lost in rounding matters. Its deviations times the scale then come along.
    args: [x, least]
    formula: |
      mean = row_mean(x)
      usual = row_mean(squared_difference(x, mean))
      is_in_range = 2.0 ** -50 < usual + least * least < 2.0 ** 120
      is_hard = rare(not (is_in_range and abs(mean) < 2 * sqrt(usual)))
      scale = inverse_binade(max(row_max(abs(x * 0.5 - mean * 0.5)), least))
      # Small values grow before they are subtracted, since a shader may flush a tiny difference.
      is_small = abs(mean) < 1
      before = min(scale, 2.0 ** 30 if is_small else 1) if is_hard else 1
      after = max(scale * (2.0 ** -30 if is_small else 1), 1) if is_hard else 1
      rough = scaled_difference(x * before, mean * before, after)
      lost = row_mean(rough) if is_hard else 0
      variance = max(row_mean(rough * rough) - lost * lost, 0) if is_hard else usual
      return is_hard, mean, rough - lost, before * after, variance

ops:
  softmax:
    summary: The share of each element's exponential in its row's sum.
    ids: {default: 0}
    formula: |
      e = exp(x - row_max(x))
      return e / row_sum(e)
    stable: |
      e = exp_of_difference(x, row_max(x))
      return e * (1 / row_sum(e))
    backward: |
      y = softmax(x)
      return masked_difference(y, dy, row_sum(masked_product(y, dy)))
    ulp: 8

  log_softmax:
    summary: The logarithm of the softmax.
    ids: {default: 1}
    formula: |
      below = x - row_max(x)
      return below - log1p(row_sum(0 if below == 0 else exp(below)) + (row_sum(below == 0) - 1))
    stable: |
      top = row_max(x)
      return double_difference(x, top, nan if top == inf else log_of_shares(x, top))
    backward: |
      e = exp_of_difference(x, top)
      return multiply_add(e, -row_sum(dy) / row_sum(e), dy)
    ulp: 8

  logsumexp:
    summary: The logarithm of the sum of the exponentials.
    ids: {default: 2}
    formula: |
      top = row_max(x)
      return top + log1p(row_sum(0 if x == top else exp(x - top)) + (row_sum(x == top) - 1))
    stable: |
      top = row_max(x)
      return top + log_of_shares(x, top)
    backward: |
      e = exp_of_difference(x, top)
      return masked_product(e, dy / row_sum(e))
    ulp: 8
    ulp_of: abs(row_max(x))

  layer_norm:
    summary: Gives each row a mean of 0 and a variance of 1, and then applies a weight and a bias.
    ids: {default: 3}
    args: [x, weight, bias]
    types: {weight: weight, bias: weight}
    defaults: {weight: 1, bias: 0}
    params: {eps: 1e-5}
    formula: |
      d = x - row_mean(x)
      return d / sqrt(row_mean(d * d) + eps) * weight + bias
    stable: |
      is_hard, mean, deviation, scale, variance = moments(x, sqrt(eps))
      r = 1 / sqrt(variance + eps * scale * scale)
      y = deviation * r if is_hard else scaled_difference(x, mean, r)
      return fma(y, weight, bias)
    backward: |
      g = dy * weight
      along = multiply_add(y, -row_mean(g * y), g)
      dx = scaled_difference(along, row_mean(g), r)
      return dx * scale if is_hard else dx, dy * y, dy
    ulp: 4
    ulp_of: row_max(abs(layer_norm(x, 1, 0, eps=eps))) * abs(weight) + abs(bias)

  rms_norm:
    summary: Divides each row by its root mean square, and then applies a weight.
    ids: {default: 4}
    args: [x, weight]
    types: {weight: weight}
    defaults: {weight: 1}
    params: {eps: 1e-6}
    formula: x / sqrt(row_mean(x * x) + eps) * weight
    stable: |
      is_hard, scaled, scale, square = power(x, sqrt(eps))
      r = 1 / sqrt(square + eps * scale * scale)
      return triple_product(scaled, r, weight)
    backward: |
      y = scaled * r
      g = dy * weight
      dx = multiply_add(y, -row_mean(g * y), g) * r
      return dx * scale if is_hard else dx, triple_product(scaled, r, dy)
    ulp: 4
    ulp_of: row_max(abs(rms_norm(x, 1, eps=eps))) * abs(weight)

  l2_norm:
    summary: Divides each row by its length, or by eps if that is more.
    ids: {default: 5}
    params: {eps: 1e-12}
    formula: x / max(sqrt(row_sum(x * x)), eps)
    stable: |
      is_hard, scaled, scale, square = power(x, eps / sqrt(row_count()))
      length = sqrt(square * row_count())
      r = 1 / max(length, eps * scale)
      y = scaled * r
      return y
    backward: |
      dx = multiply_add(y, -row_sum(dy * y) if length >= eps * scale else 0, dy) * r
      return dx * scale if is_hard else dx
    ulp: 4
    ulp_of: row_max(abs(l2_norm(x, eps=eps)))

  var:
    summary: The variance. The squares are divided by their count, less the correction.
    ids: {default: 6}
    params: {correction: 0}
    formula: row_sum((x - row_mean(x)) ** 2) / max(row_count() - correction, 0)
    stable: |
      is_hard, mean, deviation, scale, variance = moments(x, 0)
      divisor = max(row_count() - correction, 0)
      return variance * (row_count() / divisor) / scale / scale
    backward: |
      factor = 2 * dy / divisor
      return deviation * factor / scale if is_hard else scaled_difference(x, mean, factor)
    ulp: 8

  std:
    summary: The standard deviation, which is the root of the variance.
    ids: {default: 7}
    params: {correction: 0}
    formula: sqrt(row_sum((x - row_mean(x)) ** 2) / max(row_count() - correction, 0))
    stable: |
      is_hard, mean, deviation, scale, variance = moments(x, 0)
      divisor = max(row_count() - correction, 0)
      root = sqrt(variance * (row_count() / divisor))
      return root / scale
    backward: |
      factor = 0 if root == 0 else dy / (divisor * root)
      return deviation * factor if is_hard else scaled_difference(x, mean, factor)
    ulp: 8

  cross_entropy:
    summary: Minus the log_softmax at each row's target. The classes are on the last axis.
    ids: {default: 8}
    args: [logits, target]
    types: {target: index, ignore_index: int}
    params: {ignore_index: -100}
    counts: target != ignore_index
    formula: |
      is_ignored = target == ignore_index
      return 0 if is_ignored else -row_at(log_softmax(logits), 0 if is_ignored else target)
    stable: |
      is_ignored = target == ignore_index
      place = 0 if is_ignored else target
      top = row_max(logits)
      chosen = row_at(logits, place)
      is_chosen = row_index() == place
      e = exp_of_difference(logits, top)
      # Apart from the target's own term, so that a tiny loss lasts.
      others = row_sum(0 if is_chosen else e)
      own = exp_of_difference(chosen, top)
      return 0 if is_ignored else (top - chosen) + log1p(others + (own - 1))
    backward: |
      factor = 0 if is_ignored else dy / (others + own)
      return masked_product(factor, -others if is_chosen else e)
    ulp: 8

  softmin:
    summary: The softmax of -x.
    ids: {default: 9}
    formula: softmax(-x)
    ulp: 8

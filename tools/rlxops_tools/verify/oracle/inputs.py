"""Values that find faults: special ones, the neighbours of breakpoints, and seeded random ones."""

import math
from collections.abc import Iterator

import numpy as np

from rlxops_codegen.expr import ir
from rlxops_codegen.model import Op, Spec
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array

_RANDOM = 1024
_NEIGHBOURS = 2
_ROUND_NUMBERS = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 7.0, 31.0, 32.0, 100.0, 2.0**23, 2.0**31, 1e10)


def breakpoints(spec: Spec, op: Op) -> list[float]:
    """The magnitude of each constant in the op's bodies and in those of its callees."""
    found = {abs(end) for end in op.grad_zero or ()}
    pending, seen = [op.function], {op.function.name, *spec.polynomials}
    while pending:
        for node in _nodes(pending.pop()):
            if isinstance(node, ir.Const) and node.type is ir.Type.FLOAT:
                found.add(abs(node.value))
            elif isinstance(node, ir.Call) and node.function not in seen:
                seen.add(node.function)
                pending.append(spec.functions[node.function])
    found |= {abs(default) for _, default in op.function.params}
    return sorted(filter(math.isfinite, found))


def _nodes(function: ir.Function) -> Iterator[ir.Expr]:
    bodies = (function.formula, function.kernel, *function.grads, *function.grad_kernels)
    for body in filter(None, bodies):
        yield from ir.nodes(body)


def with_neighbours(magnitudes: list[float], dtype: str) -> Array:
    """Each magnitude and the numbers next to it, with both signs."""
    bits = formats.bits_of(formats.rounded(magnitudes, dtype))
    steps = np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1).astype(bits.dtype)
    near = np.unique(np.add.outer(bits, steps)).view(formats.dtype_of(dtype))
    return np.concatenate([near, -near])


def specials(dtype: str) -> Array:
    if dtype == "bool":
        return np.array([False, True])
    if dtype in formats.INTEGERS:
        whole = np.iinfo(dtype)
        small = [0, 1, 2, 3, 7, whole.bits - 1, whole.bits, whole.bits + 1, whole.max // 2 + 1]
        values = [*small, *(-value for value in small), whole.max, whole.min, whole.min + 1]
        return np.unique([np.array(value % 2**64, np.uint64).astype(dtype) for value in values])
    limits = formats.limits_of(dtype)
    least, normal = float(limits.smallest_subnormal), float(limits.smallest_normal)
    sizes = [*_ROUND_NUMBERS, least, normal - least, normal, float(limits.max), math.inf]
    return formats.rounded([*sizes, *(-size for size in sizes), math.nan], dtype)


def bit_patterns(generator: np.random.Generator, dtype: str, count: int) -> Array:
    if dtype == "bool":
        return generator.random(count) < 0.5
    kind = formats.dtype_of(dtype)
    return np.frombuffer(generator.bytes(count * kind.itemsize), kind)


def moderate(generator: np.random.Generator, dtype: str, count: int, octaves: float = 2) -> Array:
    """Floats of either sign within some octaves of 1, or small integers."""
    if dtype == "bool":
        return bit_patterns(generator, dtype, count)
    if dtype in formats.INTEGERS:
        return generator.integers(-9, 40, count).astype(dtype)
    sizes = np.exp2(generator.uniform(-octaves, octaves, count))
    return formats.rounded(sizes * generator.choice([-1, 1], count), dtype)


def hard_values(
    generator: np.random.Generator,
    dtype: str,
    arity: int,
    points: list[float],
    count: int = _RANDOM,
) -> list[Array]:
    """One array for each argument. `count` scales the random part."""
    edges = specials(dtype)
    parts = [[grid.ravel() for grid in np.meshgrid(*[edges] * arity)]]
    parts.append([bit_patterns(generator, dtype, 2 * count) for _ in range(arity)])
    parts.append([moderate(generator, dtype, count, octaves=8) for _ in range(arity)])
    if dtype in formats.FLOATS:
        parts += _hard_floats(generator, dtype, arity, points, count)
    elif arity > 1:
        wide = bit_patterns(generator, dtype, count)
        parts += [[wide, moderate(generator, dtype, count)], [wide[:64], wide[:64]]]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _hard_floats(
    generator: np.random.Generator, dtype: str, arity: int, points: list[float], count: int
) -> Iterator[list[Array]]:
    limits = formats.limits_of(dtype)
    # Where exponentials leave the type's range, rounding ties, and circular functions cross zero.
    ends = [abs(math.log(end)) for end in (limits.max, limits.smallest_subnormal, limits.tiny)]
    turns = [eighths * math.pi / 4 for eighths in (1, 2, 3, 4, 6, 8, 64, 1 << 12)]
    near = with_neighbours([*points, *_ROUND_NUMBERS, *ends, *turns], dtype)
    spread = [generator.uniform(-end, end, count // 2) for end in (2, 12, 1.05 * ends[1])]
    even = formats.rounded(np.concatenate(spread), dtype)
    if arity == 1:
        yield from ([near], [even])
        return
    for _ in range(2):
        partners = moderate(generator, dtype, len(near))
        yield from ([near, partners], [partners, near])
    yield [near, generator.permutation(near)]
    # Nearly equal magnitudes, whole numbers, and a base near 1 with a large exponent.
    signs = generator.choice([-1, 1], len(even))
    closeness = np.exp2(-generator.uniform(1, limits.nmant + 2, len(even))) * signs[::-1]
    wide = formats.widened(even)
    yield [even, formats.rounded(wide * (1 + closeness) * signs, dtype)]
    yield [generator.permutation(even), formats.rounded(np.rint(wide), dtype)]
    yield [formats.rounded(1 + closeness, dtype), formats.rounded(wide / closeness, dtype)]


def near_one(generator: np.random.Generator, dtype: str, count: int, length: int) -> Array:
    """Elements for groups of this length, whose sums and products stay in range in any order."""
    if dtype == "bool":
        # Some groups are all one way and some are not.
        return (generator.random(count) < 1 / (length + 1)) ^ bool(generator.integers(2))
    if dtype in formats.INTEGERS:
        # Odd, or a long product would wrap to zero and hide everything.
        return np.asarray(bit_patterns(generator, dtype, count) | formats.dtype_of(dtype).type(1))
    return moderate(generator, dtype, count, octaves=3 / math.sqrt(length + 1))

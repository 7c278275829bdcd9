"""The nodes of `cast`, from conversions that every device has."""

import numpy as np

from rlxops.base.dtypes import DType, computed, element_of, is_float
from rlxops_codegen.program.graph import TRUTH, GraphBuilder, width

# The bits of a piece that both float32 and int32 hold.
_PIECE = 24
# By an integer's width: the bits that a float of that width lacks.
_DROPPED = {32: 8, 64: 11}


def cast(graph: GraphBuilder, value: int, dtype: DType) -> int:
    """To a 16-bit float, it gives a wider one that rounds to the same."""
    source = graph[value].type
    if dtype.kind == "b":
        return graph.converted(value, TRUTH)
    if dtype != computed(dtype):
        return _for_rounding_again(graph, value)
    if source[0] == "f" and not is_float(dtype):
        return _saturated(graph, value, dtype)
    if (source, element_of(dtype)) == ("u32", "f32"):
        # SwiftShader rounds a value from 2^31 on twice. These parts are exact.
        masks = (graph.constant(mask, source) for mask in (0xFFFF0000, 0xFFFF))
        parts = [graph.converted(graph.primitive("and", value, mask), "f32") for mask in masks]
        return graph.primitive("add", *parts)
    return graph.converted(value, element_of(dtype))


def _for_rounding_again(graph: GraphBuilder, value: int) -> int:
    source = graph[value].type
    wide = "f64" if width(source) == 64 else "f32"
    if source[0] == "f" or width(source) not in _DROPPED:
        return graph.converted(value, wide)
    # One bit stands for all below it, so that the float is exact.
    dropped = _DROPPED[width(source)]
    low, rough = graph.constant(2**dropped - 1, source), graph.converted(value, wide)
    marked = graph.primitive(
        "or", value, graph.primitive("add", graph.primitive("and", value, low), low)
    )
    odd = graph.primitive("and", marked, graph.primitive("invert", low))
    limit = graph.constant(2.0 ** (width(source) - dropped), wide)
    is_exact = graph.primitive("lt", graph.primitive("abs", rough), limit, type=TRUTH)
    return graph.select(is_exact, rough, graph.converted(odd, wide))


def _saturated(graph: GraphBuilder, value: int, dtype: DType) -> int:
    source, target, ends = graph[value].type, element_of(dtype), np.iinfo(dtype)

    def truncated(node: int) -> int:
        return graph.converted(graph.primitive("to_int", node, type="i32"), target)

    def number(given: float) -> int:
        return graph.constant(float(given), source)

    if target == "i32":
        return truncated(value)
    held = graph.primitive("max", value, number(ends.min))
    if ends.bits < _PIECE:
        return truncated(graph.primitive("min", held, number(ends.max)))
    total, rest = None, held
    for shift in range(ends.bits // _PIECE * _PIECE, -1, -_PIECE):
        piece = graph.primitive("trunc", graph.primitive("mul", rest, number(2.0**-shift)))
        rest = graph.primitive("sub", rest, graph.primitive("mul", piece, number(2.0**shift)))
        part = graph.primitive("shl", truncated(piece), graph.constant(shift, target))
        total = part if total is None else graph.primitive("add", total, part)
    assert total is not None
    is_beyond = graph.primitive("ge", value, number(ends.max + 1), type=TRUTH)
    return graph.select(is_beyond, graph.constant(ends.max, target), total)

"""The nodes that a program has beside the constants, primitives and calls of a formula."""

from typing import Any

from rlxops_codegen.expr import rows
from rlxops_codegen.expr.ir import Expr, Prim
from rlxops_codegen.records import record

# Its first operand, with the shape that all its operands broadcast to.
BROADCAST = "broadcast"
# Its first operand, summed over the axes along which the second broadcasts to it.
SUM_TO = "sum_to"
# Its first operand with the shape of the second, which differs only in axes of one element. A value
# with no axes stays as it is.
RESHAPED = "reshaped"
# Its first operand, as the result of an own op. A NaN in the second, if any, is the slope too.
OP_RESULT = "op_result"
# Its operand in the dtype of the program's slopes, which is what the type FLOAT means here.
CONVERTED = "converted"
# Its first operand, but 0 for a NaN where the second is 0. It applies only if one of the further
# operands may be 0 on a whole piece, as a mask may, and so keeps 0 * inf out of a gradient.
UNLESS_ZERO = "unless_zero"
# The program's `format_1` text, on its operands.
FORMAT_1 = "format_1"
REDUCE, POOL = "reduce", "pool"
# Its first operand, in the float that the others are promoted to, or in what that computes in.
PROMOTED, WIDENED = "promoted", "widened"
# The second is to a 16-bit float. It must be stored, since values are held in float32.
CAST, STORED_CAST = "cast", "stored_cast"

# These are a `Row`. As in the others of a program, the last operand has the shape of the rows.
# Its first operand, which varies by row: a pass that lacks the rows reads it from memory.
HELD = "held"
# Its first operand without the rows' axes, and the way back.
SQUEEZED, UNSQUEEZED = "squeezed", "unsqueezed"
# A weight. If it has as many axes as a row, those are the row's.
PLACED = "placed"

# These are a `Pool` that combines nothing by its op. The first operand is the pool's, and gives
# only the shape. The others are read from memory as they are.
# Of an array and its pool: the flat place within the pooled axes that each result came from.
PLACES = "places"
# For each window of the pooled axes alone, the count that a finish gets.
COUNTS = "counts"
# Along a new last axis, each window's elements of an array, with 0 in place of those that it lacks.
TAPS = "taps"
# For each element, the sum of a value from each window that holds it. The values are one for each
# window or for each of its TAPS. With PLACES too, a window holds only the element that is named.
SPREAD = "spread"
GATHERS = (PLACES, COUNTS, TAPS, SPREAD)
# Its first operand as an array in memory. It has the shape of the second.
STORED = "stored"

VIEWS = (RESHAPED, SQUEEZED, UNSQUEEZED, PLACED)
ALONG_ROWS = (rows.PREFIX, rows.SUFFIX, rows.COUNT, rows.INDEX, rows.FIRST, rows.AT, HELD)
# The further operands of these have no part in the shape. In a program, APPLIED starts with the
# op's result, and is there for the op's `backward`.
SHAPED_AS_FIRST = (PROMOTED, WIDENED, rows.APPLIED)
_RESHAPING = frozenset((SUM_TO, REDUCE, POOL, STORED_CAST, STORED, *GATHERS, *VIEWS, *ALONG_ROWS))


@record
class Reduce(Prim):
    op: str = ""
    axis: int | tuple[int, ...] | None = None
    keepdims: bool = False
    dtype: str | None = None
    # "head" or "scale", where it gives that part of its result.
    part: str = ""
    # Whether no elements give the op's start, even where it refuses them.
    takes_empty: bool = False


@record
class Cast(Prim):
    dtype: str = ""


@record
class Pool(Prim):
    op: str = ""
    # The arguments that follow the array in a call of `pool`. They need its shape to mean a window.
    options: tuple[Any, ...] = ()


def changes_shape(expr: Expr) -> bool:
    return isinstance(expr, Prim) and expr.name in _RESHAPING

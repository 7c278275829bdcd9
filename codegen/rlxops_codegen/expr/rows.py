"""What a row op's body has beside elementwise math. A row is the elements along some axes."""

import enum
from collections.abc import Sequence

from rlxops_codegen.expr.ir import Prim
from rlxops_codegen.records import record

# row_OP(v): the reduction of v.
TOTAL = "row_total"
# prefix_OP(v) and suffix_OP(v): that of each element and those before it, or after it.
PREFIX, SUFFIX = "prefix", "suffix"
# row_count() and row_index(): the row's length, and each element's place in C order.
COUNT, INDEX = "row_count", "row_index"
# row_first(truth): the first place where it holds, or else the row's length.
FIRST = "row_first"
# row_at(v, place): that element of v. A place outside the row is an error.
AT = "row_at"
# rare(truth): the truth, with the hint that it seldom holds.
RARE = "rare"
# Another composite op, on its operands and then its params.
APPLIED = "applied"

# In a flat body, a step's name is the spec's name for it, if any, then this, then a number.
# No name of a spec holds it.
STEP_MARK = "__"

Axis = int | tuple[int, ...] | None


@record
class Row(Prim):
    """In a spec it has no axis yet."""

    # The reduction, or the key of the composite op.
    op: str = ""
    axis: Axis = -1
    # Of APPLIED in a program: whether each operand was given.
    given: tuple[bool, ...] = ()


class Varies(enum.IntEnum):
    NEVER = 0
    BY_ROW = 1
    BY_ELEMENT = 2


def variation(name: str, operands: Sequence[Varies]) -> Varies:
    """Of any operation but APPLIED."""
    if name in (TOTAL, COUNT, FIRST, AT):
        return Varies.BY_ROW
    if name in (PREFIX, SUFFIX, INDEX):
        return Varies.BY_ELEMENT
    return max(operands, default=Varies.NEVER)

"""The dtype in which an operation's operands meet: by NumPy 2's rules, or by PyTorch's."""

import enum
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from rlxops.base.dtypes import BOOL, FLOAT64, INT64, DType, float_for, is_float, promote, supported

NUMBERS: dict[type, DType] = {bool: BOOL, int: INT64, float: FLOAT64}


class Rank(enum.IntEnum):
    """How much an operand's dtype counts."""

    # A Python number, of which only the kind counts.
    NUMBER = 0
    # A tensor with no axes. NumPy has no such rank.
    SCALAR = 1
    ARRAY = 2


class Kind(NamedTuple):
    dtype: DType
    rank: Rank = Rank.ARRAY


def is_number(value: object) -> bool:
    return type(value) in NUMBERS


def kind_of_number(value: Any) -> Kind:
    return Kind(NUMBERS[type(value)], Rank.NUMBER)


def _category(dtype: DType) -> int:
    return 2 if is_float(dtype) else int(dtype != BOOL)


class Rules(NamedTuple):
    # PyTorch's default dtype, or None for NumPy's rules.
    torch_float: DType | None = None
    # The tensors that had no axes until vmap gave them one.
    scalars: frozenset[str] = frozenset()
    # The dtype of a place in a row.
    place: DType = INT64
    # Whether a pass may compute a total and go on with it.
    fuses_rows: bool = True

    @property
    def default_float(self) -> DType:
        return FLOAT64 if self.torch_float is None else self.torch_float

    def kind_of(self, name: str, form: Any) -> Kind:
        """Of the type of a Python number, or of an array's dtype and shape."""
        if not isinstance(form, tuple):
            return Kind(NUMBERS[form], Rank.NUMBER)
        dtype, shape = form
        is_scalar = self.torch_float is not None and (not shape or name in self.scalars)
        return Kind(supported(dtype, name), Rank.SCALAR if is_scalar else Rank.ARRAY)

    def common(self, kinds: Sequence[Kind]) -> DType:
        return promote(_voters(self, *kinds))

    def for_division(self, kinds: Sequence[Kind]) -> DType:
        dtype = self.common(kinds)
        return dtype if is_float(dtype) else self.default_float

    def for_floats(self, kinds: Sequence[Kind]) -> DType:
        """For an op that takes no integers, such as exp."""
        voters = _voters(self, *kinds)
        if self.torch_float is not None or any(map(is_float, voters)):
            return self.for_division(kinds)
        return promote(map(float_for, voters))

    def for_total(self, given: DType, numpys: DType) -> DType:
        """Of a reduction, from what NumPy gives. PyTorch's sum of unsigned integers has a sign."""
        if self.torch_float is None or numpys == given:
            return numpys
        return self.torch_float if is_float(numpys) else INT64

    def for_gradient(self, slopes: DType, own: DType) -> DType:
        """In PyTorch, a gradient has the dtype of what it is the gradient of."""
        return own if self.torch_float is not None and is_float(own) else slopes


NUMPY = Rules()


@functools.lru_cache(maxsize=1024)
def _voters(rules: Rules, *kinds: Kind) -> tuple[DType, ...]:
    """A lower rank counts only where it brings floats to integers, or numbers to bools."""
    voters: list[DType] = []
    for rank in reversed(Rank):
        group = [kind.dtype for kind in kinds if kind.rank is rank]
        if rank is Rank.NUMBER:
            group = [rules.default_float if is_float(dtype) else dtype for dtype in group]
        if group and max(map(_category, group)) > max(map(_category, voters), default=-1):
            voters += group
    floats = [dtype for dtype in voters if is_float(dtype)]
    return tuple(floats if floats and rules.torch_float is not None else voters)

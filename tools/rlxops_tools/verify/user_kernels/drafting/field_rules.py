"""Guesses from a parameter's name what it is to hold."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rlxops_tools.hosts.tables import snake_case
from rlxops_tools.verify.user_kernels.drafting.arrays import array_at
from rlxops_tools.verify.user_kernels.drafting.purposes import OPCODE
from rlxops_tools.verify.user_kernels.model import (
    DERIVED_NAMES,
    ROW_CALLS,
    SHAPE_NAMES,
)

_SIZE = "size|n|ne|k|kx|dim|len|length|count|total|n(?:um)?_?el(?:em(?:ent)?s?)?"
_LENGTH = (
    r"length|n|[kdh]|kx|\w*cols|(?:last_)?dim|hidden\w*|el\w*_block|(?:row|group)_(?:size|len)"
)
_TOTAL = "size|ne|total|numel|n(?:um|e)?_?elements"
# The first of these that a kernel has is its rows. The others count something else.
_ROWS = ("rows", "nrows_x", "nrows", "n_rows", "num_rows", "outer", "batch", "m", "ky")
_BY_RULE = {
    "elementwise": {"size": _SIZE},
    "rows": {
        "length": f"{_LENGTH}|inner|(?:stride_row|row_stride)",
        "size": rf"{_TOTAL}|stride_\w+",
    },
    "reduce": {
        "length": f"{_LENGTH}|reduce\\w*|axis_(?:len|size)|stride_row",
        "inner": "inner",
        "size": _TOTAL,
    },
    "pool": {
        "n": "n|batch",
        "c": "c|oc|channels",
        "results": "p?elements|total|size|count",
        **{axis: f"i?n?_?{axis}|{word}" for axis, word in (("w", "width|il"), ("h", "height"))},
        **{
            f"out_{axis}": f"o(?:ut)?_?[{letters}]|{axis}_out"
            for axis, letters in (("w", "wl"), ("h", "h"))
        },
        **{
            f"{part}_{axis}": f"(?:{part[0]}|{part}_?)[{axis}{number}]"
            for part in ("kernel", "stride", "pad", "dilation")
            for number, axis in enumerate("wh")
        },
    },
}
_IS_LENGTH = re.compile(_BY_RULE["reduce"]["length"]).fullmatch
_ONES = re.compile(r"scale|weight|alpha|param1?|m[01]|(?:num|n)_dims|ne[a-z]+\d\[\d\]")
# An extent or a stride, as ggml and its offspring name them: a tensor's number, then an axis.
_OF_AN_AXIS = re.compile(r"n([eb])(\d?)([0-3])(?:_t)?")
# A divisor as a multiplier and a shift, for the product of these axes.
_OF_A_DIVISOR = re.compile(r"ne\d_([0-2]*)_?(mp|l|ls)")


class Guess(NamedTuple):
    rule: str
    # As the draft's comment says it, or "" if the name is the rule's own.
    doubt: str


class FieldRules:
    def __init__(self, call: str, params: Sequence[str], names: Collection[str], item: int) -> None:
        """`item` is the bytes of an array's element."""
        self._call, self._params, self._item = call, params, item
        self._kind = "rows" if call in ROW_CALLS else call if call in _BY_RULE else "elementwise"
        self._names = set(map(snake_case, names))
        rows = {"rows": "rows", "reduce": "outer"}.get(self._kind, "1")
        self._axes = ("size" if rows == "1" else "length", rows, "1", "1")
        self._rows = next((name for name in _ROWS if name in self._names), None)
        self.is_total = call == "reduce"
        # The arrays that the kernel is given.
        self.held: Collection[str] = ()
        # The rules that others have read by name.
        self.named: dict[str, str] = {}

    def guess(self, written: str, type: str, has_opcode: bool) -> Guess:
        name = snake_case(written)
        own = (
            "size",
            "results",
            *self._params,
            *SHAPE_NAMES.get(self._call, ()),
            *DERIVED_NAMES.get(self._call, ()),
        )
        if name == "inner" and self._call == "reduce" and not any(map(_IS_LENGTH, self._names)):
            return Guess("length", "a guess")
        if name in own or (name == "opcode" and has_opcode):
            return Guess(name, "")
        if OPCODE.fullmatch(name) and has_opcode:
            return Guess("opcode", "a guess")
        rule = self._of_a_float(name) if type.startswith("f") else self._of_a_count(name, type)
        if rule is None and _ONES.fullmatch(name):
            return Guess("1", "a guess")
        return Guess(rule, "a guess") if rule else Guess("0", "a guess, and its name says nothing")

    def _of_a_float(self, name: str) -> str | None:
        is_first = name in ("param1", "p0", "epsilon", "alpha", "slope")
        return "param_0" if is_first and self._params else None

    def _of_a_count(self, name: str, type: str) -> str | None:
        if array := array_at(name, self._call):
            return _product([f"{array}_offset", self._unit(type)]) if array in self.held else None
        if stride := re.fullmatch(r"stride_(src|dst)\d?_?([0-3])", name):
            return self._of_an_axis(True, "0" if stride[1] == "src" else "1", int(stride[2]), type)
        if name in ("block_size", "block_dim", "threads"):
            return "group"
        if axis := _OF_AN_AXIS.fullmatch(name):
            return self._of_an_axis(axis[1] == "b", axis[2], int(axis[3]), type)
        if divisor := _OF_A_DIVISOR.fullmatch(name):
            return self._of_a_divisor(divisor[1], divisor[2])
        if name == self._rows and self._kind in ("rows", "reduce"):
            return self._axes[1]
        return next(
            (r for r, text in _BY_RULE[self._kind].items() if re.fullmatch(text, name)), None
        )

    def _of_an_axis(self, is_stride: bool, tensor: str, axis: int, type: str) -> str:
        is_input = tensor == "0" or not (tensor or "ne00" in self._names)
        axes = ("1", *self._axes[1:]) if self.is_total and not is_input else self._axes
        if not is_stride:
            return axes[axis]
        return _product([*axes[:axis], self._unit(type)])

    def _unit(self, type: str) -> str:
        """A stride or an offset of 64 bits tends to count bytes."""
        return str(self._item) if type.endswith("64") else "1"

    def _of_a_divisor(self, axes: str, part: str) -> str:
        if part == "ls":
            shifts = (self._of_a_divisor(each, "l") for each in ("012", "01", "0"))
            return " | ".join(f"{shift} << {8 * index}" for index, shift in enumerate(shifts))
        divisor = _product([self._axes[int(axis)] for axis in axes])
        divisor = "size" if "*" in divisor else divisor
        bits = f"bits_of_{divisor}"
        self.named[bits] = f"ceil(log2({divisor}))"
        if part == "l":
            return bits
        self.named[f"over_{divisor}"] = f"(((1 << {bits}) - {divisor}) << 32) // {divisor} + 1"
        return f"over_{divisor}"


def _product(factors: Sequence[str]) -> str:
    return " * ".join(factor for factor in factors if factor != "1") or "1"

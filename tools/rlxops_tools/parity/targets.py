"""The devices under test, and guarded calls on them."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import rlxops as rx
from rlxops_tools.parity import formats
from rlxops_tools.parity.cases import Case
from rlxops_tools.parity.formats import Array

_GUARD_BYTES = 256
_GUARD = 0xA5


class OverrunError(Exception):
    """A call wrote outside its result, or changed an input."""


@dataclass(frozen=True)
class Target:
    # As `device=` takes it.
    device: str
    # The labels that this run speaks for: its own, and others with the same back end and adapter.
    labels: tuple[str, ...]
    adapter: str
    # A key of the evidence file's WAYS.
    how: str
    dtypes: frozenset[str]
    ieee: bool
    is_host: bool
    schemes: dict[str, str]
    compares_bits: bool = False

    @property
    def only_compiles(self) -> bool:
        return self.how == "compiled"

    def call(
        self,
        case: Case,
        operands: Sequence[Array],
        shapes: Sequence[tuple[int, ...]],
        dtype: str,
        keywords: dict[str, Any],
    ) -> list[Array]:
        """The results of one call, which have these shapes and this dtype."""
        # Filled with guard bytes throughout, so an element that is never written shows too.
        blocks = [_guarded(shape, dtype) for shape in shapes]
        outs = [out for _, out in blocks]
        before = [operand.tobytes() for operand in operands]
        with contextlib.nullcontext():
            getattr(rx, case.call)(
                case.op.name,
                *operands,
                out=outs[0] if len(outs) == 1 else tuple(outs),
                device=self.device,
                **keywords,
            )
        for block, out in blocks:
            if (np.concatenate([block[:_GUARD_BYTES], block[-_GUARD_BYTES:]]) != _GUARD).any():
                raise OverrunError(f"it wrote outside a result of shape {out.shape}")
        if before != [operand.tobytes() for operand in operands]:
            raise OverrunError(f"it changed an input of shape {operands[0].shape}")
        return outs


def _guarded(shape: tuple[int, ...], dtype: str) -> tuple[Array, Array]:
    kind = formats.dtype_of(dtype)
    block = np.full(int(np.prod(shape)) * kind.itemsize + 2 * _GUARD_BYTES, _GUARD, np.uint8)
    return block, block[_GUARD_BYTES:-_GUARD_BYTES].view(kind).reshape(shape)


def host() -> Target:
    return Target("cpu", ("cpu",), "cpu", "hardware", frozenset(formats.NAMES), True, True, {})

"""A checked call: all that a device needs to know, and nothing about which device it is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rlxops.base.dtypes import DType, computed
from rlxops.base.ops import Op
from rlxops.core.operands import Shape, broadcast

if TYPE_CHECKING:
    from rlxops._fusion.program import Program


class Window(NamedTuple):
    """A pool's window on one axis."""

    kernel: int
    stride: int
    dilation: int
    pad_before: int
    pad_after: int


class Call(NamedTuple):
    name: str
    # A fused call has only the op of its reduction, if it has one.
    op: Op | None
    # Host arrays or DeviceArrays.
    inputs: list[Any]
    # What the inputs are converted to, or the dtype of a fused call's values.
    dtype: DType
    result_dtype: DType
    result_shapes: tuple[Shape, ...]
    params: tuple[float, ...] = ()
    axes: tuple[int, ...] = ()
    windows: tuple[Window, ...] = ()
    count_include_pad: bool = False
    program: "Program | None" = None
    # One of `_totals.PARTS`, for a fused reduction that gives that in place of its result.
    part: str = ""
    # 1 for a binary_backward that gives only its second gradient.
    first_result: int = 0

    @property
    def label(self) -> str:
        """What messages call the work."""
        return self.program.label if self.program else self.named_op.name

    @property
    def named_op(self) -> Op:
        assert self.op is not None
        return self.op

    @property
    def input_dtypes(self) -> Sequence[DType]:
        """What each input is converted to as it is loaded."""
        return (
            self.program.input_dtypes if self.program else [computed(self.dtype)] * len(self.inputs)
        )

    @property
    def computed_dtypes(self) -> Sequence[DType]:
        return self.program.dtypes if self.program else [self.dtype]

    @property
    def shape(self) -> Shape:
        """What the inputs broadcast to."""
        return broadcast({str(index): array.shape for index, array in enumerate(self.inputs)})

"""A checked call: all that a device needs to know, and nothing about which device it is."""

from typing import Any, NamedTuple

from rlxops._dtypes import DType
from rlxops._operands import Shape, broadcast
from rlxops._ops import Op


class Window(NamedTuple):
    """A pool's window on one axis."""

    kernel: int
    stride: int
    dilation: int
    pad_before: int
    pad_after: int


class Call(NamedTuple):
    name: str
    op: Op
    # Host arrays or DeviceArrays.
    inputs: list[Any]
    # What the inputs are converted to.
    dtype: DType
    result_dtype: DType
    result_shapes: tuple[Shape, ...]
    params: tuple[float, ...] = ()
    axes: tuple[int, ...] = ()
    windows: tuple[Window, ...] = ()
    count_include_pad: bool = False

    @property
    def shape(self) -> Shape:
        """What the inputs broadcast to."""
        return broadcast({str(index): array.shape for index, array in enumerate(self.inputs)})

"""Every error that rlxops raises derives from `Error` and from the fitting built-in."""


class Error(Exception):
    pass


class ArgumentError(Error, ValueError, TypeError):
    """An argument that a call cannot take, other than for its shape or dtype."""


class UnknownOpError(ArgumentError):
    """Not the name or the enum member of an op of the call's family."""


class ExpressionError(ArgumentError):
    """Faults in fused text or in an own op. `line` and `column` are the first one's, from 1."""

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.line, self.column = line, column


class DTypeError(Error, TypeError):
    """A dtype, or a kind of array, that an op or a device does not take."""


class ShapeError(Error, ValueError):
    pass


class AxisError(ShapeError, IndexError):
    pass


class ScalarRangeError(Error, OverflowError, ValueError):
    """A Python number that does not fit the dtype of the arrays beside it."""


# In the other order, tblib, with which Dask sends errors between processes, cannot rebuild it.
class OutOfMemoryError(MemoryError, Error):
    pass


class LibraryError(Error, ImportError, RuntimeError):
    """The native library is missing, or was built from another spec."""


class ParseDeviceError(Error, ValueError):
    """Text that names no device. `input` has that text."""

    def __init__(self, message: str, input: str = "") -> None:
        super().__init__(message)
        self.input = input


class DeviceError(Error, RuntimeError):
    """A device failed at its work."""


class DeviceUnavailableError(DeviceError):
    """A device cannot be used. The message says why, and what to install."""


class UnsupportedError(DeviceError):
    """A device has no way to express an op. The message names the op, and what is missing."""


class PlaceError(ArgumentError):
    """A device has met a target, or another place, outside its row."""

    @classmethod
    def on(cls, device: object) -> "PlaceError":
        return cls(
            f"on {device}, in this call or an earlier one, a target or another place is "
            "out of range: it is negative, or not less than the length of its row"
        )


class MixedDevicesError(ArgumentError):
    """The arrays of one call are not all on the device that it runs on."""


class ExportError(Error, BufferError):
    """A DeviceArray cannot be exported through DLPack as it was asked for."""


class EnvError(Error, ValueError):
    """An environment variable that is unknown, or has a value that it does not take."""


class EnvWarning(UserWarning):
    """An environment variable that looks misspelt, or has been removed."""

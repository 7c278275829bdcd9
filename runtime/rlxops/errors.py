"""Every error that rlxops raises derives from `Error` and from the fitting built-in."""


class Error(Exception):
    pass


class ArgumentError(Error, ValueError, TypeError):
    """An argument that a call cannot take, other than for its shape or dtype."""


class UnknownOpError(ArgumentError):
    """Not the name or the enum member of an op of the call's family."""


class DTypeError(Error, TypeError):
    """A dtype, or a kind of array, that an op or a device does not take."""


class ShapeError(Error, ValueError):
    pass


class AxisError(ShapeError, IndexError):
    pass


class ScalarRangeError(Error, OverflowError, ValueError):
    """A Python number that does not fit the dtype of the arrays beside it."""


class OutOfMemoryError(Error, MemoryError):
    pass


class LibraryError(Error, ImportError, RuntimeError):
    """The native library is missing, or was built from another spec."""

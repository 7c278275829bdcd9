"""How large a fused expression can be. The native library takes its sizes from here."""

# Of a program. A gradient's has dy and a reduction's totals beside the expression's own.
MAX_INPUTS = 32
MAX_NAMES = 24
MAX_REGISTERS = 960
MAX_STEPS = 100_000


class TooLargeError(Exception):
    pass

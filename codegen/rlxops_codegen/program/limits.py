"""How large a fused expression can be. The native library takes its sizes from here."""

# Of fused text.
MAX_NAMES = MAX_RESULTS = 24
# Of one pass, which may also read gradients, totals and numbers that the host has computed.
MAX_INPUTS = 56
# Its inputs and results together.
MAX_ARRAYS = 64
MAX_REGISTERS = 960
# Of a pass with rows: the totals and scans, and all that it holds for each row.
MAX_TOTALS, MAX_ROW_VALUES = 48, 256
MAX_STEPS = 100_000
# A larger pass stays interpreted on the CPU.
MAX_COMPILED_STEPS, MAX_COMPILED_ARRAYS = 400, 32


class TooLargeError(Exception):
    pass

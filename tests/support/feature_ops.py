"""What the ops of codegen/specs/features must give, in plain Python, apart from the generator."""

import math

# Short binary fractions, so that float32 holds nearly every result exactly.
FLOATS = [-40.0, -7.5, -4.0, -2.5, -1.0, -0.25, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.75, 9.0, 31.0, 32.0]
# Counts outside the width, a zero divisor, the lowest int over -1, and floats that saturate.
WHOLE_FLOATS = [-3e9, -(2.0**31), -33.0, -7.0, -1.0, 0.0, 1.0, 5.5, 31.0, 32.0, 64.0, 3e9]
INTEGER_TYPES = {f"{sign}{bits}": (bits, sign == "i") for sign in "iu" for bits in (8, 16, 32, 64)}


class Width:
    """Integer arithmetic of one type, as the reference page states it."""

    def __init__(self, bits, signed):
        self.bits = bits
        self.lowest = -(2 ** (bits - 1)) if signed else 0
        self.highest = self.lowest + 2**bits - 1

    def wrap(self, n):
        return (n - self.lowest) % 2**self.bits + self.lowest

    def div(self, n, m):
        return self.wrap(abs(n) // abs(m) * (1 if (n < 0) == (m < 0) else -1)) if m else 0

    def rem(self, n, m):
        return abs(n) % abs(m) * (-1 if n < 0 else 1) if m else 0

    def shl(self, n, m):
        return self.wrap(n << m) if 0 <= m < self.bits else 0

    def shr(self, n, m):
        return n >> m if 0 <= m < self.bits else -(n < 0)

    def samples(self):
        values = (self.lowest, self.highest, -9, -1, 0, 1, 2, 7, 8, 32, 64, 100, 127, 128, 300)
        return sorted({self.wrap(value) for value in values})


INT, UINT = Width(32, True), Width(32, False)


def _truncated(x):
    return int(min(max(x, INT.lowest), INT.highest))


def _halvings(x):
    rest, total, trip = abs(x), 0, 0
    while trip < 5 and rest >= 1:
        rest, total, trip = rest / 2, total + 2 * trip + 1 + 100 * (trip == 2), trip + 1
    return total + rest


def _nested(x):
    if x > 4:
        n = int(x) + 2
        return 2 * (x % 1 + (-n if x > 30 else n) + (n > 8))
    return 2 * (x + 1) if x > 1 else -int(x) if x < -3 else x


def _lookup(x):
    def item(values):
        return values[min(max(int(x), 0), len(values) - 1)]

    return item([0.5, -1.5, 0.25]) + item([-32768, 0, -1, 32767]) + 15


def _steps(x):
    whole = math.floor(x) + 2 * math.ceil(x) + 4 * math.trunc(x) + 8 * round(x)
    return whole - x


def _mixed(width, extra):
    def reference(a, b):
        n, m = width.wrap(_truncated(a)), width.wrap(_truncated(b))
        mixed = width.shl(n, m) ^ width.shr(n, m) * 3 ^ width.div(n, m) * 5 ^ width.rem(n, m) * 7
        mixed ^= ~n & -m | abs(n)
        return width.rem(width.wrap(mixed + abs(n - m) + n * 8 + width.shr(n, 40) + extra), 9973)

    return reference


def _floored(a, b):
    n, m = int(a), int(b)
    quotient, rest = divmod(n, m) if m else (0, 0)
    return quotient + rest / 64 + 1000 * (UINT.wrap(n) > m)


def _extremes(width, x):
    side = 1 if -128 <= x <= 127 else 2 if x > -1 else 3
    return width.wrap(
        side + 4 * (x == 300) + min(max(x, -2), 200) + width.shr(x, 256) + x - (x >= 0)
    )


def _digits(width, a, b):
    y, rest = b, a
    for place in range(6):
        y, rest = width.wrap(y + width.rem(rest, 3) * place), width.div(rest, 3)
    return width.wrap(width.shl(y, b) - width.shr(y, b)) if width.rem(a, b) == 0 else y


def _pairs(values):
    return [(a, b) for a in values for b in values]


_SINGLES = [(x,) for x in FLOATS]
# By family: each op with its float32 reference at the default params, and its arguments.
FLOAT32 = {
    "activation": {
        "probe_halvings": (_halvings, _SINGLES),
        "probe_nested": (_nested, _SINGLES),
        "probe_lookup": (_lookup, _SINGLES),
        "probe_affine": (lambda x: 2 * x - 0.5, _SINGLES),
        "probe_caller": (lambda x: 3 * x + 2 * x * x - 1, _SINGLES),
        "probe_steps": (_steps, _SINGLES),
        "probe_bounded": (
            lambda x: math.copysign(1, x) if math.isinf(x) else x / (1 + abs(x)),
            [*_SINGLES, (math.inf,), (-math.inf,)],
        ),
        "probe_exact": (lambda x: 1 + 5 * x + 3 * x * x, _SINGLES),
        "probe_logic": (
            lambda x: (-2 < x <= 3 and x != 1) + 2 * (x >= 5 or x == -4) + (~int(x) & 6),
            _SINGLES,
        ),
        "probe_extremes": (lambda x: max(x, -2) + x, _SINGLES),
    },
    "binary": {
        "probe_signed": (_mixed(INT, 0), _pairs(WHOLE_FLOATS)),
        "probe_unsigned": (_mixed(UINT, 1), _pairs(WHOLE_FLOATS)),
        "probe_between": (lambda a, b: 0.75 * a + 0.25 * b, _pairs(FLOATS)),
        "probe_digits": (lambda a, b: 2**40 * (1 + abs(a)), _pairs(FLOATS)),
        "probe_floored": (_floored, _pairs(FLOATS)),
        "probe_joined": (lambda a, b: a * a + b, _pairs(FLOATS)),
    },
    "compare": {
        "probe_close": (lambda a, b: abs(a - b) <= 0.5, _pairs(FLOATS)),
        "probe_divides": (lambda a, b: INT.rem(int(b), int(a)) == 0, _pairs(FLOATS)),
    },
}
_INTEGER = {
    "probe_extremes": ("activation", _extremes),
    "probe_digits": ("binary", _digits),
    "probe_divides": ("compare", lambda width, a, b: width.rem(b, a) == 0),
}


def float_cases():
    """(family, op, rows of arguments, the results) for every elementwise op."""
    for family, ops in FLOAT32.items():
        for op, (reference, rows) in ops.items():
            yield family, op, rows, [float(reference(*row)) for row in rows]


def integer_cases(element):
    """The same for the ops with an integer body, in one type such as `i8`."""
    width = Width(*INTEGER_TYPES[element])
    for op, (family, reference) in _INTEGER.items():
        values = width.samples()
        rows = [(x,) for x in values] if family == "activation" else _pairs(values)
        yield family, op, rows, [int(reference(width, *row)) for row in rows]

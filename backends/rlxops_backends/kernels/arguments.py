"""The arguments of a launch, on which the host and the shaders agree. Each is a 32-bit word."""

import functools
import re
from collections.abc import Iterable, Mapping

MAP_AXES = 6
FOLD_AXES = 3

# The host leaves these 0, which no compiler can know.
ZEROS = ("zero_0", "zero_1", "zero_2")
_RESULT = ("result_dtype", "result_offset", "count", "skew")
_CARRY = ("carry_offset", "resumes", "suspends")
_TEAMS = ("sharers", "sharer_shift", "team_shift")
_REDUCE = (
    *("chunk_axis", "share", "width", "tap_span", "stop", "is_ragged"),
    *("finishes", "size_low_word", "size_high_word", "rounds_again", "part"),
)
_FOLD = ("dtype", "offset", "lead", "elements", "batch_step")
_WINDOW = (
    *("outputs", "stride", "dilation", "taps", "low", "high", "step"),
    *("counted_taps", "counted_low", "counted_high"),
)
_GATHER = (
    *("first", "offset", "elements", "batch_step", "has_taps"),
    *(f"input_{i}_{name}" for i in range(2) for name in ("dtype", "offset")),
    *(f"{n}_{axis}" for axis in range(FOLD_AXES) for n in ("length", "room", "by_taps", "turn")),
)
_SCAN = (
    *("finishes", "taps", "row_length", "blocks", "outputs", "span", "inner", "is_reversed"),
    *("start", "extent_0", "extent_1"),
    *(f"input_{i}_{name}" for i in range(2) for name in ("dtype", "offset", "lead", "elements")),
)
# What stays the same when only lengths and addresses change, and so can be compiled in.
_STRUCTURE = re.compile(
    r"\w*dtype|\w+_is_immediate|axes|resumes|suspends|finishes|rounds_again|part|chunk_axis|share"
    r"|is_ragged|sharers|\w+_shift|has_taps|is_reversed|span|taps"
    r"|(stride|dilation|taps|counted_taps|room|by_taps)_\d+"
)


@functools.lru_cache(maxsize=256)
def fields(
    shape: str, inputs: int, params: int, immediates: tuple[int, ...], window_axes: int
) -> tuple[str, ...]:
    if shape == "alarm":
        return _completed(["count", "offset"])
    if shape == "scan":
        return _completed([*_RESULT, *_CARRY, *_SCAN])
    if shape in ("fold", "gather"):
        windows = (f"{name}_{axis}" for axis in range(window_axes) for name in _WINDOW)
        return _completed([*_RESULT, *_CARRY, *(_FOLD if shape == "fold" else _GATHER), *windows])
    found = [*_scalars(inputs, params), *_RESULT, "axes"]
    found += [f"extent_{axis}" for axis in range(MAP_AXES)]
    stored = ["is_immediate", "offset", *(f"stride_{axis}" for axis in range(MAP_AXES))]
    if shape == "reduce":
        found += [*_CARRY, *_TEAMS, *_REDUCE]
        stored.append("step")
    for index in range(inputs):
        names = ["dtype"] if index in immediates else ["dtype", *stored]
        found += [f"input_{index}_{name}" for name in names]
    return _completed(found)


@functools.lru_cache(maxsize=256)
def row_fields(inputs: int, arrays: tuple[str, ...], axes: int) -> tuple[str, ...]:
    found = [*_scalars(inputs, 0), *_TEAMS, "rows", "row_length"]
    found += [f"extent_{axis}" for axis in range(axes)]
    for name in arrays:
        found += [f"{name}_offset", *(f"{name}_stride_{axis}" for axis in range(axes))]
    return _completed(found)


def structure(names: Iterable[str], values: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    return tuple((name, int(values.get(name, 0))) for name in names if _STRUCTURE.fullmatch(name))


def _scalars(inputs: int, params: int) -> list[str]:
    scalars = [f"input_{i}" for i in range(inputs)] + [f"param_{i}" for i in range(params)]
    return [f"{name}_{word}_word" for name in scalars for word in ("low", "high")]


def _completed(own: list[str]) -> tuple[str, ...]:
    """A uniform block is a whole number of 16-byte rows."""
    return (*own, *ZEROS, *(f"unused_{index}" for index in range(-(len(own) + len(ZEROS)) % 4)))

"""What a kernel computes, and the arguments that the host and the shader sets agree on."""

import functools
import struct
from collections.abc import Mapping
from typing import NamedTuple

from rlxops.base.dtypes import FLOAT32, FLOAT64, NAMES, DType, name_of
from rlxops.base.ops import Op
from rlxops.base.totals import PARTS, TOTAL, scale_exponents
from rlxops_backends.kernels.functions import GraphFunction
from rlxops_backends.kernels.user_spec import Headers, OwnSwitch
from rlxops_generated.devices import DEVICES
from rlxops_generated.languages import LANGUAGES, PREFIX

MAP_AXES = 6
FOLD_AXES = 3
WORD_BYTES = 4
WORD_MASK = 0xFFFFFFFF
# What one load or store of a wide kernel moves.
VECTOR_BYTES = 16
MOST_LANES = VECTOR_BYTES // 2
# Each pass of a reduction leaves up to this many times fewer elements.
FAN_IN = 64
# A result of a scan joins up to this many elements itself.
SCAN_BLOCK = 16

_RESULT_FIELDS = ("result_dtype", "result_offset", "count")
_CARRY_FIELDS = ("carry_offset", "resumes", "suspends")
_REDUCE_FIELDS = (
    *("taps", "ragged_axis", "full_totals"),
    *("finishes", "size_low_word", "size_high_word", "rounds_again", "part"),
)
# The host leaves these 0, which no compiler can know.
_ZERO_FIELDS = ("zero_0", "zero_1", "zero_2")
_FOLD_FIELDS = ("dtype", "offset", "lead", "elements", "batch_step")
_WINDOW_FIELDS = (
    *("outputs", "stride", "dilation", "taps", "low", "high", "step"),
    *("counted_taps", "counted_low", "counted_high"),
)
_GATHER_FIELDS = (
    *("first", "offset", "elements", "batch_step", "has_taps"),
    *(f"input_{i}_{name}" for i in range(2) for name in ("dtype", "offset")),
    *(f"{n}_{axis}" for axis in range(FOLD_AXES) for n in ("length", "room", "by_taps", "turn")),
)
_SCAN_FIELDS = (
    *("finishes", "taps", "row_length", "blocks", "outputs", "span", "inner", "is_reversed"),
    *("start", "extent_0", "extent_1"),
    *(f"input_{i}_{name}" for i in range(2) for name in ("dtype", "offset", "lead", "elements")),
)
_ROW_FIELDS = ("rows", "row_length", "lanes", "group_rows", "lane_shift", "row_shift")


def _log2_size(dtype_name: str) -> int:
    bits = "".join(filter(str.isdigit, dtype_name)) or "8"
    return int(bits).bit_length() - 4


# A kernel converts to and from the stored dtype at run time, so few kernels serve all dtypes.
# The low two bits of a code give the size.
_DTYPE_CODES = {name: index << 2 | _log2_size(name) for index, name in enumerate(NAMES)}
# Its size reads as one word, so that an invocation owns one total.
_DTYPE_CODES["total"] = len(_DTYPE_CODES) << 2 | 2
PART_CODES = {part: code for code, part in enumerate(("", *PARTS))}


class Source(NamedTuple):
    """What a wide kernel knows of one input."""

    dtype_code: int
    # The bytes that an invocation reads. 0 means that all its lanes share one element.
    size: int


class Wide(NamedTuple):
    """Each invocation makes `lanes` neighbouring results, from dtypes that are compiled in."""

    lanes: int
    axes: int
    sources: tuple[Source, ...]
    result: Source


class RowLayout(NamedTuple):
    """What is compiled into a kernel whose work groups share rows."""

    outer_axes: int
    row_axes: int
    # The code of each input's dtype, and then of each result's.
    dtypes: tuple[int, ...]
    # The inputs that are an element's place in its row.
    counters: tuple[int, ...]
    # The most results that share a word.
    run: int


class Kernel(NamedTuple):
    # "map" computes each result from one element of each input, "reduce" from a run of such
    # values, "fold" from a window of one input, and "scan" from the elements up to its own.
    # "rows" computes a whole pass with rows, and "gather" what `gather` names.
    shape: str
    # The header's switch, less the element's suffix, and the id that it is given.
    switch: str
    opcode: int
    # The type that it computes in, such as f32.
    element: str
    inputs: int = 1
    params: int = 0
    compares: bool = False
    # The map whose values a reduction combines. With none, it combines its input, and with one
    # that has no switch, its input as that map's element.
    term: "Kernel | None" = None
    # The inputs that always come with the arguments, and so have no buffer.
    immediates: tuple[int, ...] = ()
    wide: Wide | None = None
    # Of a map that computes a graph. Its `switch` is then the graph's function, which takes no id.
    program: GraphFunction | None = None
    # How many that gives. They have one dtype, and lie alike in their buffers.
    results: int = 1
    # The type that each input of a program is loaded as.
    loaded: tuple[str, ...] = ()
    # The most loop trips that the program takes for one value.
    trips: int = 0
    # Where `switch` is, if not in the installed headers.
    headers: Headers | None = None
    # As in the spec. A pass of a linear reduction leaves whole totals, which the next one merges.
    linear: str = ""
    merges: bool = False
    # Whether a float64 kernel's result is a narrower float.
    narrows: bool = False
    rows: RowLayout | None = None
    # As in a bound program's reduction.
    gather: str = ""

    @property
    def label(self) -> str:
        name = self.program.label if self.program else f"{self.switch} for opcode {self.opcode}"
        return f"{name} of {self.term.label}" if self.term else name

    @property
    def written(self) -> tuple[str, ...]:
        """The first buffers of a launch. Each is an array of 32-bit words, or of four."""
        further = (f"results_{index}" for index in range(1, self.results))
        has_carry = not (self.shape == "map" or self.wide or self.rows)
        return ("results", "carry") if has_carry else ("results", *further)

    @property
    def read(self) -> tuple[str, ...]:
        return tuple(f"input_{i}" for i in range(self.inputs) if i not in self.immediates)

    @property
    def decoded(self) -> tuple[str, ...]:
        """The type that each input is read into. A truth is read as a number."""
        term = self.term or self
        given = term.loaded or (term.element,) * self.inputs
        return tuple("u32" if type == "bool" else type for type in given)

    @property
    def vector_buffers(self) -> frozenset[str]:
        """Those that are arrays of four words."""
        if not self.wide:
            return frozenset()
        named = {f"input_{index}": each for index, each in enumerate(self.wide.sources)}
        named |= dict.fromkeys(self.written, self.wide.result)
        return frozenset(name for name, each in named.items() if each.size >= VECTOR_BYTES)

    @property
    def scalar_bytes(self) -> int:
        """The arguments start with 8 bytes for each input of the call, then for each param."""
        has_scalars = self.shape == "map" or self.term or self.rows
        return 8 * (self.inputs + self.params) if has_scalars else 0

    @property
    def fields(self) -> tuple[str, ...]:
        """The arguments of a launch, each a 32-bit word."""
        if self.rows:
            axes = self.rows.outer_axes + self.rows.row_axes
            return _row_fields(self.inputs, self.read + self.written, axes)
        return _fields(self.shape, self.inputs, self.params, self.immediates)

    @property
    def dtype_codes(self) -> Mapping[str, int]:
        return _DTYPE_CODES

    @property
    def part_codes(self) -> Mapping[str, int]:
        return PART_CODES

    @property
    def scale_exponents(self) -> tuple[int, int]:
        return scale_exponents(FLOAT32 if self.element == "f32" else FLOAT64)

    def zeros(self, language: str) -> tuple[str, ...]:
        """The fields that the program takes after its inputs, where compilers need fences."""
        return _ZERO_FIELDS if LANGUAGES[language].rounded != "{0}" else ()

    def program_text(self, language: str) -> str:
        """To stand after the header."""
        return self.program.source(language, self.zeros(language)) + "\n" if self.program else ""

    def pack(self, values: Mapping[str, int]) -> bytes:
        """What is not given is 0. Offsets wrap, as they do in the kernel."""
        words = [values.get(field, 0) & WORD_MASK for field in self.fields]
        return struct.pack(f"<{len(words)}I", *words)


@functools.lru_cache(maxsize=256)
def _fields(shape: str, inputs: int, params: int, immediates: tuple[int, ...]) -> tuple[str, ...]:
    if shape in ("fold", "gather"):
        own = _FOLD_FIELDS if shape == "fold" else _GATHER_FIELDS
        fields = [*_RESULT_FIELDS, *_CARRY_FIELDS, *own]
        fields += [f"{name}_{axis}" for axis in range(FOLD_AXES) for name in _WINDOW_FIELDS]
    elif shape == "scan":
        fields = [*_RESULT_FIELDS, *_CARRY_FIELDS, *_SCAN_FIELDS]
    else:
        fields = [*_scalar_fields(inputs, params), *_RESULT_FIELDS, *_ZERO_FIELDS]
        fields += ["axes", *(f"extent_{axis}" for axis in range(MAP_AXES))]
        stored = ["is_immediate", "offset", *(f"stride_{axis}" for axis in range(MAP_AXES))]
        if shape == "reduce":
            fields += [*_CARRY_FIELDS, *_REDUCE_FIELDS]
            stored.append("tap_stride")
        for index in range(inputs):
            names = ["dtype"] if index in immediates else ["dtype", *stored]
            fields += [f"input_{index}_{name}" for name in names]
    return _padded(fields)


@functools.lru_cache(maxsize=256)
def _row_fields(inputs: int, arrays: tuple[str, ...], axes: int) -> tuple[str, ...]:
    fields = [*_scalar_fields(inputs, 0), *_ZERO_FIELDS, *_ROW_FIELDS]
    fields += [f"extent_{axis}" for axis in range(axes)]
    for name in arrays:
        fields += [f"{name}_offset", *(f"{name}_stride_{axis}" for axis in range(axes))]
    return _padded(fields)


def _scalar_fields(inputs: int, params: int) -> list[str]:
    scalars = [f"input_{i}" for i in range(inputs)] + [f"param_{i}" for i in range(params)]
    return [f"{name}_{word}_word" for name in scalars for word in ("low", "high")]


def _padded(fields: list[str]) -> tuple[str, ...]:
    """A uniform block is a whole number of 16-byte rows."""
    return (*fields, *(f"unused_{index}" for index in range(-len(fields) % 4)))


def dtype_code(dtype: DType) -> int:
    return _DTYPE_CODES["total" if dtype == TOTAL else name_of(dtype)]


def opcode(label: str, call: str, op: Op) -> int:
    return op.info.ids[DEVICES[label].schemes[call]]


def kernel_for(
    label: str, call: str, op: Op | OwnSwitch, element: str, inputs: int, part: str = ""
) -> Kernel:
    """A built-in op's switch and id both follow from the scheme that the spec gives the device."""
    if isinstance(op, OwnSwitch):
        switch, number, slots, headers = op.name, op.opcode, op.param_slots, op.headers
    else:
        switch = f"{PREFIX}_{op.family.switches[DEVICES[label].schemes[call]]}"
        number, slots, headers = opcode(label, call, op), op.family.switch_params, None
    switch = f"{switch}_{part}" if part else switch
    shape = {"reduce": "reduce", "pool": "fold"}.get(call, "map")
    params = slots if element[0] == "f" else 0
    kernel = Kernel(shape, switch, number, element, inputs, params, call == "compare")
    linear = (op if isinstance(op, OwnSwitch) else op.info).linear if element[0] == "f" else ""
    return kernel._replace(headers=headers, linear=linear)

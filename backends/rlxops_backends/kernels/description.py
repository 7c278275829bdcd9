"""What a kernel computes, and what it knows of its arrays when it is compiled."""

import struct
from collections.abc import Mapping
from typing import Literal, NamedTuple

from rlxops.base.dtypes import FLOAT32, FLOAT64, NAMES, DType, name_of
from rlxops.base.ops import Op
from rlxops.base.totals import PARTS, TOTAL, scale_exponents
from rlxops_backends.kernels import arguments
from rlxops_backends.kernels.functions import GraphFunction
from rlxops_backends.kernels.user_spec import Headers, OwnSwitch
from rlxops_generated.devices import DEVICES
from rlxops_generated.languages import LANGUAGES, PREFIX

WORD_BYTES = 4
WORD_MASK = 0xFFFFFFFF
# What one load or store of a wide kernel moves.
VECTOR_BYTES = 16
# A result of a scan joins up to this many elements itself.
SCAN_BLOCK = 16

# How a run of an array's elements is reached: by whole loads, as one element that they share, one
# by one, or with no memory, since each is its own offset.
Way = Literal["vector", "same", "each", "index"]


def _log2_size(dtype_name: str) -> int:
    bits = "".join(filter(str.isdigit, dtype_name)) or "8"
    return int(bits).bit_length() - 4


# The low two bits of a code give the size.
_DTYPE_CODES = {name: index << 2 | _log2_size(name) for index, name in enumerate(NAMES)}
# Its size reads as one word, so that an invocation owns one total.
_DTYPE_CODES["total"] = len(_DTYPE_CODES) << 2 | 2
PART_CODES = {part: code for code, part in enumerate(("", *PARTS))}


class Source(NamedTuple):
    """What a kernel knows of one array."""

    dtype_code: int
    way: Way

    @property
    def size(self) -> int:
        is_total = self.dtype_code == _DTYPE_CODES["total"]
        return TOTAL.itemsize if is_total else 1 << (self.dtype_code & 3)

    def has_vectors(self, run: int) -> bool:
        """Whether its buffer is an array of four words, given runs of this many elements."""
        return self.size * (run if self.way == "vector" else 1) >= VECTOR_BYTES


class Wide(NamedTuple):
    """Each invocation makes `lanes` neighbouring results, from dtypes that are compiled in."""

    lanes: int
    axes: int
    sources: tuple[Source, ...]
    result: Source
    # In a reduction: the neighbours that each lane joins at a time. Where that is more than one,
    # the sources' ways are those of such a run, and not of the lanes.
    run: int = 1
    # Whether several invocations share those results.
    has_teams: bool = False


class RowLayout(NamedTuple):
    """What is compiled into a kernel whose work groups share rows."""

    outer_axes: int
    row_axes: int
    # Of each input, and then of each result.
    sources: tuple[Source, ...]
    # The neighbours in a row that an invocation takes at a time.
    run: int


class Kernel(NamedTuple):
    # "map" computes each result from one element of each input, "reduce" from a run of such
    # values, "fold" from a window of one input, and "scan" from the elements up to its own.
    # "rows" computes a whole pass with rows, and "gather" what `gather` names. "alarm" sets a
    # word if any of its input is not 0.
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
    # As in the spec.
    linear: str = ""
    # Whether its input is the whole totals that an earlier pass has left.
    merges: bool = False
    # Whether a float64 kernel's result is a narrower float.
    narrows: bool = False
    rows: RowLayout | None = None
    # As in a bound program's reduction.
    gather: str = ""
    window_axes: int = arguments.FOLD_AXES
    # The arguments whose values are compiled in.
    fixed: tuple[tuple[str, int], ...] = ()

    @property
    def label(self) -> str:
        name = self.program.label if self.program else f"{self.switch} for opcode {self.opcode}"
        return f"{name} of {self.term.label}" if self.term else name

    @property
    def written(self) -> tuple[str, ...]:
        """The first buffers of a launch. Each is an array of 32-bit words, or of four."""
        further = (f"results_{index}" for index in range(1, self.results))
        has_carry = self.shape not in ("map", "rows", "alarm")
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
        inputs = [f"input_{index}" for index in range(self.inputs)]
        if self.rows:
            pairs = zip([*inputs, *self.written], self.rows.sources, strict=True)
            return frozenset(name for name, each in pairs if each.has_vectors(self.rows.run))
        if not self.wide:
            return frozenset()
        lanes, _, sources, result, run, _ = self.wide
        read = zip(inputs, sources, strict=True)
        found = {name for name, each in read if each.has_vectors(run if run > 1 else lanes)}
        return frozenset(found.union(self.written[: self.results] * result.has_vectors(lanes)))

    @property
    def has_barriers(self) -> bool:
        return bool(self.rows or (self.wide and self.wide.has_teams))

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
            return arguments.row_fields(self.inputs, self.read + self.written, axes)
        return arguments.fields(
            self.shape, self.inputs, self.params, self.immediates, self.window_axes
        )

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
        return arguments.ZEROS if LANGUAGES[language].rounded != "{0}" else ()

    def program_text(self, language: str) -> str:
        """To stand after the header."""
        return self.program.source(language, self.zeros(language)) + "\n" if self.program else ""

    def pack(self, values: Mapping[str, int]) -> bytes:
        """What is not given is 0. Offsets wrap, as they do in the kernel."""
        words = [values.get(field, 0) & WORD_MASK for field in self.fields]
        return struct.pack(f"<{len(words)}I", *words)


def dtype_code(dtype: DType) -> int:
    return _DTYPE_CODES["total" if dtype == TOTAL else name_of(dtype)]


def opcode(label: str, call: str, op: Op) -> int:
    return op.info.ids[op.scheme(call, DEVICES[label].schemes)]


def kernel_for(
    label: str, call: str, op: Op | OwnSwitch, element: str, inputs: int, part: str = ""
) -> Kernel:
    """A built-in op's switch and id both follow from the scheme that the spec gives the device."""
    if isinstance(op, OwnSwitch):
        switch, number, slots, headers = op.name, op.opcode, op.param_slots, op.headers
    else:
        switch = f"{PREFIX}_{op.family.switches[op.scheme(call, DEVICES[label].schemes)]}"
        number, slots, headers = opcode(label, call, op), op.family.switch_params, None
    switch = f"{switch}_{part}" if part else switch
    shape = {"reduce": "reduce", "pool": "fold"}.get(call, "map")
    params = slots if element[0] == "f" else 0
    kernel = Kernel(shape, switch, number, element, inputs, params, call == "compare")
    linear = (op if isinstance(op, OwnSwitch) else op.info).linear if element[0] == "f" else ""
    return kernel._replace(headers=headers, linear=linear)

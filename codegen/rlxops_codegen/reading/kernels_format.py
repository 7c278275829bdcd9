"""The keys of a file that describes hand-written kernels to `rlxops parity --kernels`."""

from rlxops_codegen.model import Kind
from rlxops_codegen.reading.matrix_format import NAME_PATTERN
from rlxops_codegen.reading.shapes import (
    Choice,
    Code,
    Either,
    Flag,
    Integer,
    Key,
    ListOf,
    MapOf,
    Number,
    OneOrSeveral,
    Record,
    Text,
    Verbatim,
    Version,
)

KERNELS_VERSION = 1
TYPES = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64")
FLOAT_TYPES = ("f32", "f16", "bf16")
LANGUAGES = ("c", "c++", "cuda", "glsl", "wgsl", "opencl", "msl", "hlsl")
CALLS = (*(call for kind in Kind for call in kind.calls), "row", "row_backward", "pointwise")

_NAME = Text("a name of letters, digits and underscores", NAME_PATTERN)
_ENTRY = Text("a function's name", r"[A-Za-z_][A-Za-z0-9_:<>, -]*")
_NAMES = OneOrSeveral(_NAME, at_least=1)
_RULES = OneOrSeveral(Code(), at_least=1)
_TEXTS = OneOrSeveral(Verbatim(), at_least=1)
_SCALARS = {name: Key(Code(), f"A value of the type {name}.") for name in TYPES}
_FIELDS = ListOf(
    Record(
        {
            **{
                name: Key(_RULES, f"A value of the type {name}, or a vector of them.")
                for name in TYPES
            },
            "at": Key(Integer(0, 65535), "Its offset in bytes, if not the next aligned one."),
        }
    ),
    at_least=1,
)
_BUFFER = Key(_NAMES, "The array in this buffer, or the arrays that share it.")

_ARGUMENT = Record(
    {
        **_SCALARS,
        "buffer": _BUFFER,
        "struct": Key(_FIELDS, "The fields of a struct that is passed by value."),
        "type": Key(Text("a C type", r"[A-Za-z_][A-Za-z0-9_ ]*"), "In C, the struct's type."),
        "storage": Key(_FIELDS, "The fields behind a pointer."),
        "local": Key(Code(), "In OpenCL and MSL, the bytes of a pointer to group memory."),
    }
)

_BINDING = Record(
    {
        "binding": Key(Integer(0, 999), "Its number. The default is its place in the list."),
        "set": Key(Integer(0, 3), "Its descriptor set or bind group. The default is 0."),
        "buffer": _BUFFER,
        "uniform": Key(_FIELDS, "The fields of a uniform block."),
        "storage": Key(_FIELDS, "The fields of a storage buffer that holds parameters."),
    }
)

_FILE = Key(Verbatim(), "A file of C, C++, Rust, C#, Go or Python.", True)
_STRING = Record({"file": _FILE, "string": Key(_NAME, "The constant that holds the source.", True)})
_IDS = Record(
    {
        "file": _FILE,
        "table": Key(Text(), "An enum, a function with a match or switch, or PREFIX_*.", True),
        "place": Key(Integer(1, 999), "Which one, if the file has several of that name."),
        "names": Key(MapOf(_NAME, _NAME), "By the table's name for it, an op of the spec."),
    }
)
_TOLERANCE = Key(
    Either(
        Record(
            {
                "driver": Key(Flag(), "Allow what the language allows its built-in functions."),
                "ulp": Key(Number(), "Allow this error in place of the spec's bound."),
                "atol": Key(Number(), "Allow this absolute error too."),
                "finite_only": Key(Flag(), "Judge only finite inputs with finite results."),
            }
        ),
        Choice("driver", "spec"),
    ),
    "What errors pass. The default is the spec's bounds.",
)
# A kernel has these for all its ops, and `for_op` for one.
_OF_AN_OP = {
    "defines": Key(
        MapOf(_NAME, Either(Record({"value": Key(Code(), "A rule.", True)}), Verbatim())),
        "Macros: text, or a mapping with a rule for the value.",
    ),
    "tolerance": _TOLERANCE,
    "params": Key(MapOf(_NAME, Number()), "Values in place of the defaults of the op's params."),
    "max_input": Key(Number(), "The largest finite magnitude that it is meant for."),
}
# A kernel has these for all its passes, and each of its `passes` for itself.
_OF_A_PASS = {
    "source": Key(
        OneOrSeveral(Either(_STRING, Verbatim()), at_least=1),
        "Its file, or a string in a host's file, or several to join in this order.",
    ),
    "entry": Key(Either(MapOf(_NAME, _ENTRY), _ENTRY), "Its function, or one for each op."),
    "include": Key(_TEXTS, "Folders to search for included files."),
    "defines": _OF_AN_OP["defines"],
    "flags": Key(_TEXTS, "More words for the compiler."),
    "arguments": Key(ListOf(_ARGUMENT, 1), "In C, C++, CUDA, MSL and OpenCL, its parameters."),
    "bindings": Key(ListOf(_BINDING, 1), "In GLSL, HLSL and WGSL, its buffers."),
    "push": Key(_FIELDS, "On Vulkan, the fields of its push constants."),
    "constants": Key(
        MapOf(Text(), Record(_SCALARS)),
        "Vulkan's specialization constants by id, or those of WGSL and MSL by name.",
    ),
    "uniforms": Key(MapOf(Text(), Record(_SCALARS)), "On OpenGL, its plain uniforms."),
    "group": Key(_RULES, "The invocations in a work group, on up to three axes."),
    "grid": Key(
        _RULES, "The work groups. The default has an invocation a result, or a group a row."
    ),
    "threads": Key(_RULES, "In MSL, all threads, where the last group may be short."),
    "shared": Key(Code(), "In CUDA, the bytes of dynamic shared memory."),
}

_KERNEL = Record(
    {
        **_OF_A_PASS,
        **_OF_AN_OP,
        "passes": Key(ListOf(Record(_OF_A_PASS), 1), "Launches that run in turn on its arrays."),
        "for_op": Key(MapOf(_NAME, Record(_OF_AN_OP)), "What differs for some ops."),
        "language": Key(Choice(*LANGUAGES), "The default follows from the source's suffix."),
        "device": Key(Text(), "Where it runs, such as opengl or cuda:1."),
        "call": Key(Choice(*CALLS), "What kind of work it does.", True),
        "by": Key(_NAME, "In a backward call, the array whose gradient the output is."),
        "family": Key(_NAME, "Whose ops it computes, if several families have this call."),
        "scheme": Key(_NAME, "How it numbers them. The default is the call's scheme."),
        "ids": Key(_IDS, "The host's own table, in place of a scheme."),
        "ops": Key(_NAMES, "The ops that it should have. The default is all."),
        "let": Key(MapOf(_NAME, Code()), "Rules that other rules can use by these names."),
        "types": Key(
            Either(MapOf(_NAME, Choice(*dict.fromkeys(FLOAT_TYPES + TYPES))), Choice(*FLOAT_TYPES)),
            "The type of all its float arrays, or of each array. The default is f32.",
        ),
        "in_place": Key(_NAME, "The input that the output replaces."),
        "zeroed": Key(Flag(), "Whether it needs an output of zeros to add to."),
        "output_type": Key(Choice("f32", "u8", "u32", "i32"), "What a comparison writes."),
        "multiple": Key(Integer(1, 4096), "What sizes and offsets must be multiples of."),
        "max_length": Key(Integer(1, 2**31), "The longest row that it is meant for."),
        "fixed": Key(MapOf(_NAME, Integer(0, 65536)), "The parts of a shape that it assumes."),
        "channels_last": Key(Flag(), "Whether a pool's arrays are NHWC."),
        "ceil_mode": Key(Flag(), "Whether a pool's last window may overhang the end."),
        "count_include_pad": Key(Flag(), "Whether a pool's mean counts the padding."),
        "timeout": Key(Number(), "The seconds that one launch may take."),
    }
)

KERNELS = Record(
    {
        "version": Key(Version(KERNELS_VERSION), "The version of this file's format.", True),
        "tolerance": _TOLERANCE,
        "kernels": Key(
            MapOf(Text("a name of letters, digits and _ . -", r"\w[\w.-]*"), _KERNEL),
            "The kernels, by the names that reports give them.",
            True,
        ),
    }
)

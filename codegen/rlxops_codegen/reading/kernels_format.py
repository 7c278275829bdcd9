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
LANGUAGES = ("c", "c++", "cuda", "glsl", "wgsl", "opencl")
CALLS = tuple(call for kind in Kind for call in kind.calls)

_NAME = Text("a name of letters, digits and underscores", NAME_PATTERN)
_ENTRY = Text("a function's name", r"[A-Za-z_][A-Za-z0-9_:<>, ]*")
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
        "local": Key(Code(), "In OpenCL, the bytes of a __local pointer."),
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

_KERNEL = Record(
    {
        "source": Key(_TEXTS, "Its file, or files to join in this order.", True),
        "language": Key(Choice(*LANGUAGES), "The default follows from the source's suffix."),
        "device": Key(Text(), "Where it runs, such as opengl or cuda:1."),
        "entry": Key(Either(MapOf(_NAME, _ENTRY), _ENTRY), "Its function, or one for each op."),
        "include": Key(_TEXTS, "Folders to search for included files."),
        "defines": Key(
            MapOf(_NAME, Either(Record({"value": Key(Code(), "A rule.", True)}), Verbatim())),
            "Macros: text, or a mapping with a rule for the value.",
        ),
        "flags": Key(_TEXTS, "More words for the compiler."),
        "call": Key(Choice(*CALLS), "What kind of work it does.", True),
        "by": Key(Choice("a", "b"), "In binary_backward, whose gradient the output is."),
        "family": Key(_NAME, "Whose ops it computes, if several families have this call."),
        "scheme": Key(_NAME, "How it numbers them. The default is the call's scheme."),
        "ops": Key(_NAMES, "The ops that it should have. The default is all."),
        "arguments": Key(ListOf(_ARGUMENT, 1), "In C, C++, CUDA and OpenCL, its parameters."),
        "bindings": Key(ListOf(_BINDING, 1), "In GLSL and WGSL, its buffers."),
        "push": Key(_FIELDS, "On Vulkan, the fields of its push constants."),
        "constants": Key(
            MapOf(Text(), Record(_SCALARS)),
            "Vulkan's specialization constants by id, or WGSL's overrides by name.",
        ),
        "uniforms": Key(MapOf(Text(), Record(_SCALARS)), "On OpenGL, its plain uniforms."),
        "group": Key(_RULES, "The invocations in a work group, on up to three axes."),
        "grid": Key(_RULES, "The work groups. The default has an invocation a result."),
        "shared": Key(Code(), "In CUDA, the bytes of dynamic shared memory."),
        "in_place": Key(_NAME, "The input that the output replaces."),
        "zeroed": Key(Flag(), "Whether it needs an output of zeros to add to."),
        "output_type": Key(Choice("f32", "u8", "u32", "i32"), "What a comparison writes."),
        "multiple": Key(Integer(1, 4096), "What sizes and offsets must be multiples of."),
        "max_input": Key(Number(), "The largest finite magnitude that it is meant for."),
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
        "kernels": Key(
            MapOf(Text("a name of letters, digits and _ . -", r"\w[\w.-]*"), _KERNEL),
            "The kernels, by the names that reports give them.",
            True,
        ),
    }
)

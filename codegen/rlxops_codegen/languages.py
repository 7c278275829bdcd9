"""How each target language spells types and primitives.

A spelling is looked up as `name.type` (`div.f32`), then `name.float`, `name.signed`,
`name.unsigned` or `name.whole`, then `name`. A primitive with no spelling calls a helper, which
the language's template defines with whatever workaround that language needs.
"""

from collections.abc import Mapping
from dataclasses import field, replace

from rlxops_codegen.expr.primitives import LIBM
from rlxops_codegen.records import record
from rlxops_codegen.symbols import FLOAT_ELEMENTS, INTEGER_ELEMENTS

SELECT, EITHER, BOTH, BITWISE, RELATION, SUM, PRODUCT, PREFIX, ATOM = range(9)


@record
class Operator:
    pattern: str
    precedence: int


Spelling = str | Operator


@record
class Language:
    name: str
    extension: str
    types: Mapping[str, str]
    # Each op gets a function for each of these element types.
    elements: tuple[str, ...]
    spellings: Mapping[str, Spelling]
    qualifier: str = ""
    cast: Spelling = "{result}({0})"
    literal_suffixes: Mapping[str, str] = field(default_factory=lambda: {"f32": "f", "u32": "u"})
    helper: str = "{prefix}_prim_{name}_{type}"
    function: str = "{prefix}_{name}"
    construct: str = "{struct}{{{fields}}}"
    unused: str = "(void){name};"
    opcode: str = "i32"
    signature: str = "{result} {name}({inputs})"
    parameter: str = "{type} {name}"
    local: str = "{type} {name}"
    struct: str = "struct {name} {{ {members} }};"
    member: str = "{type} {name};"
    # What follows a case label or an `if`.
    branch: str = "{0}"
    # For `math: native`: the float32 function that it has in place of each of the C library's.
    libm: Mapping[str, str] = field(default_factory=dict)
    # Whether Clang's optimizer may compile it, with plain comparisons and selects.
    may_meet_clang: bool = False
    # Whether its compilers may regroup arithmetic, and assume that no float is NaN or infinite.
    is_loose: bool = False
    # In such a language, the variable in which a shader puts a 0 that the compiler cannot know.
    zero: str = ""
    # What forbids regrouping the arithmetic that feeds a variable.
    precise: str = ""
    # Of a work group: where its invocations wait for each other, and an array that they share.
    barrier: str = ""
    shared_array: str = ""
    # A parameter for such an array, in a language that declares it inside the kernel.
    shared_pointer: str = ""

    @property
    def cast_pattern(self) -> str:
        """For an operand of any precedence."""
        return self.cast if isinstance(self.cast, str) else "({result})({0})"


def _infix(precedence: int, **symbols: str) -> dict[str, Spelling]:
    return {name: Operator(f"{{0}} {sign} {{1}}", precedence) for name, sign in symbols.items()}


def _for(types: str, spellings: Mapping[str, Spelling]) -> dict[str, Spelling]:
    return {f"{name}.{type}": text for type in types.split() for name, text in spellings.items()}


def _library(pattern: str, **functions: str) -> dict[str, Spelling]:
    arguments = {"fma": "{0}, {1}, {2}", "wide_fma": "{0}, {1}, {2}", "copysign": "{0}, {1}"}
    return {
        name: f"{pattern.format(function)}({arguments.get(name, '{0}')})"
        for name, function in functions.items()
    }


_RING = {**_infix(SUM, add="+", sub="-"), **_infix(PRODUCT, mul="*")}
_DIVIDE = _infix(PRODUCT, div="/")
_RELATIONS = _infix(RELATION, eq="==", ne="!=", lt="<", le="<=", gt=">", ge=">=")
_NEGATE = {"neg": Operator("-{0}", PREFIX)}
_STEPS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc"}
_EXACT_FUNCTIONS = {
    **_STEPS,
    "abs": "fabs",
    "round": "rint",
    "sqrt": "sqrt",
    "copysign": "copysign",
}
_FUSED = {"fma": "fma", "wide_fma": "fma"}

# Signed and narrow integers wrap through helpers, since C does not promise that they do.
_C_LIKE: dict[str, Spelling] = {
    **_for("float u32 u64", _RING),
    **_for("float", _NEGATE),
    **_for("whole", _RELATIONS),
    **_infix(BITWISE, **{"and": "&", "or": "|", "xor": "^", "shr_by_constant": ">>"}),
    **_for("u32 u64", _infix(BITWISE, shl_by_constant="<<")),
    **_infix(BOTH, both="&&"),
    **_infix(EITHER, either="||"),
    "not": Operator("!{0}", PREFIX),
    "select": Operator("{0} ? {1} : {2}", SELECT),
}
# For compilers that keep IEEE 754 semantics.
_IEEE: dict[str, Spelling] = {
    **_C_LIKE,
    **_for("float", {**_RELATIONS, **_DIVIDE}),
    **_for("f32", _library("{}f", **_EXACT_FUNCTIONS, **_FUSED)),
    **_for("f64", _library("{}", **_EXACT_FUNCTIONS, **_FUSED)),
    "rounded": "{0}",
}
_WRONG_ON_HEXAGON = ("lt.float", "le.float", "gt.float", "ge.float", "abs.f64")
_WIDE_SUFFIXES = {"f32": "f", "u32": "u", "i64": "LL", "u64": "ULL"}
_SHADER_TYPES = {"f32": "float", "i32": "int", "u32": "uint", "bool": "bool"}
_SHADER_ELEMENTS = ("f32", "i32", "u32")
_C_LIBM = {name: f"{name}f" for name in LIBM}
# Not fmod: GLSL's mod takes the divisor's sign, and WGSL's % rounds a quotient.
_SHADER_LIBM = {
    name: name
    for name in "acos acosh asin asinh atan atan2 atanh cos cosh exp exp2 log log2 pow sin sinh "
    "tan tanh".split()
}
_INVERSE_HYPERBOLIC = ("acosh", "asinh", "atanh")

C = Language(
    name="c",
    extension="h",
    types={
        "f32": "float",
        "f64": "double",
        "bool": "bool",
        **{name: f"{'u' * (name[0] == 'u')}int{name[1:]}_t" for name in INTEGER_ELEMENTS},
    },
    elements=FLOAT_ELEMENTS + INTEGER_ELEMENTS,
    # Those have helpers.
    spellings={key: each for key, each in _IEEE.items() if key not in _WRONG_ON_HEXAGON},
    qualifier="static inline ",
    cast=Operator("({result}){0}", PREFIX),
    literal_suffixes=_WIDE_SUFFIXES,
    construct="{struct}_of({fields})",
    may_meet_clang=True,
    libm=_C_LIBM,
)

CUDA = Language(
    name="cuda",
    extension="cuh",
    # NVRTC has no stdint.h.
    types={
        **C.types,
        "i8": "signed char",
        "u8": "unsigned char",
        "i16": "short",
        "u16": "unsigned short",
        "i32": "int",
        "u32": "unsigned",
        "i64": "long long",
        "u64": "unsigned long long",
    },
    elements=C.elements,
    spellings={
        **_IEEE,
        "bits.f32": "__float_as_uint({0})",
        "from_bits.u32": "__uint_as_float({0})",
    },
    qualifier="__device__ inline ",
    cast=C.cast,
    literal_suffixes=_WIDE_SUFFIXES,
    may_meet_clang=True,
    libm=_C_LIBM,
    barrier="__syncthreads();",
    shared_array="__shared__ {type} {name}[{size}];",
    shared_pointer="{type} *{name}",
)

HIP = replace(CUDA, name="hip", extension="hip")

GLSL = Language(
    name="glsl",
    extension="glsl",
    types=_SHADER_TYPES,
    elements=_SHADER_ELEMENTS,
    spellings={
        **_C_LIKE,
        **_for("f32", _library("{}", **_STEPS, abs="abs", round="roundEven", sqrt="sqrt")),
        **_library("{}", bits="floatBitsToUint", from_bits="uintBitsToFloat"),
    },
    literal_suffixes={"u32": "u"},
    construct="{struct}({fields})",
    unused="",
    # An int converts to a uint by itself, but not the other way.
    opcode="u32",
    libm={**_SHADER_LIBM, "atan2": "atan"},
    is_loose=True,
    zero="{prefix}_ZERO",
    precise="precise ",
    barrier="memoryBarrierShared(); barrier();",
    shared_array="shared {type} {name}[{size}];",
)

HLSL = replace(
    GLSL,
    name="hlsl",
    extension="hlsli",
    spellings={
        **_C_LIKE,
        **_for("f32", _library("{}", **_STEPS, abs="abs", round="round", sqrt="sqrt")),
        **_library("as{}", bits="uint", from_bits="float"),
    },
    literal_suffixes={"f32": "f", "u32": "u"},
    construct=C.construct,
    libm={name: name for name in (*_SHADER_LIBM, "log10") if name not in _INVERSE_HYPERBOLIC},
    barrier="GroupMemoryBarrierWithGroupSync();",
    shared_array="groupshared {type} {name}[{size}];",
)

MSL = Language(
    name="msl",
    extension="metal",
    types=_SHADER_TYPES,
    elements=_SHADER_ELEMENTS,
    spellings={
        **_C_LIKE,
        **_for("f32", _library("metal::{}", **_EXACT_FUNCTIONS)),
        **_library("as_type<{}>", bits="uint", from_bits="float"),
    },
    qualifier="inline ",
    may_meet_clang=True,
    libm={name: f"metal::{name}" for name in (*_SHADER_LIBM, "fmod", "log10")},
    is_loose=True,
    barrier="metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);",
    shared_array="threadgroup {type} {name}[{size}];",
    shared_pointer="threadgroup {type} *{name}",
)

WGSL = Language(
    name="wgsl",
    extension="wgsl",
    types={name: name for name in _SHADER_TYPES},
    elements=_SHADER_ELEMENTS,
    spellings={
        **_C_LIKE,
        **_for("f32", _library("{}", **_STEPS, abs="abs", round="round", sqrt="sqrt")),
        "bits": "bitcast<u32>({0})",
        "select": "select({2}, {1}, {0})",
        # In `f(a < b, c > d)`, the parser would find a template list.
        "lt.whole": Operator("{1} > {0}", RELATION),
    },
    literal_suffixes={"f32": "f", "u32": "u"},
    construct="{struct}({fields})",
    unused="",
    opcode="u32",
    signature="fn {name}({inputs}) -> {result}",
    parameter="{name}: {type}",
    local="var {name}: {type}",
    struct="struct {name} {{ {members} }}",
    member="{name}: {type},",
    branch="{{ {0} }}",
    libm=_SHADER_LIBM,
    is_loose=True,
    zero="{prefix}_ZERO",
    barrier="workgroupBarrier();",
    shared_array="var<workgroup> {name}: array<{type}, {size}>;",
)

OPENCL = Language(
    name="opencl",
    extension="cl",
    types=_SHADER_TYPES,
    elements=_SHADER_ELEMENTS,
    spellings={
        **_IEEE,
        **_for("f32", _library("{}", **_EXACT_FUNCTIONS, **_FUSED)),
        **_library("as_{}", bits="uint", from_bits="float"),
        # LLVM 15 takes `x < 0 ? -0.0f : x` for a maximum, and gives -0 for +0.
        "select.f32": "select({2}, {1}, (int)({0}))",
    },
    qualifier=C.qualifier,
    cast=C.cast,
    construct=C.construct,
    libm={name: name for name in LIBM},
    barrier="barrier(CLK_LOCAL_MEM_FENCE);",
    shared_array="__local {type} {name}[{size}];",
    shared_pointer="__local {type} *{name}",
)

LANGUAGES = {each.name: each for each in (C, CUDA, HIP, GLSL, MSL, WGSL, OPENCL, HLSL)}
# For a spec that names none. With HLSL, native math would have fewer functions.
DEFAULT_LANGUAGES = tuple(name for name in LANGUAGES if name != HLSL.name)
# These get enums and device names, and no kernels. Each has its file's extension.
ENUM_LANGUAGES = {
    "cpp": "hpp",
    "rust": "rs",
    "csharp": "cs",
    "typescript": "ts",
    "swift": "swift",
    "go": "go",
}

# The native runtime's dialects of C.
WIDE_C = replace(C, types={**C.types, "i128": "__int128", "u128": "unsigned __int128"})
VECTOR_C = replace(
    C,
    types={name: f"V_{name}" for name in "f32 i32 u32 bool32 f64 i64 u64 bool64".split()},
    spellings={"rounded": "{0}"},
    qualifier="V_INLINE ",
    helper="V_{name}_{type}",
    function="{prefix}_vector_{name}",
)

# The expression language itself, for derived formulas in the docs.
FORMULA = Language(
    name="formula",
    extension="",
    types={"f32": "float", "f64": "float", "i32": "int", "u32": "uint", "bool": "bool"},
    elements=(),
    spellings={
        **_C_LIKE,
        **_RING,
        **_DIVIDE,
        **_NEGATE,
        **_RELATIONS,
        **_infix(BOTH, both="and"),
        **_infix(EITHER, either="or"),
        "not": "(not {0})",
        "to_int": "int({0})",
        "select": Operator("{1} if {0} else {2}", SELECT),
    },
    literal_suffixes={},
    helper="{name}",
    function="{name}",
)

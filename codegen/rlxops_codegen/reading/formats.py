"""The keys of each kind of spec file."""

from dataclasses import replace

from rlxops_codegen.expr.primitives import LIBM
from rlxops_codegen.languages import DEFAULT_LANGUAGES, ENUM_LANGUAGES, LANGUAGES
from rlxops_codegen.model import Kind, Linear, Math, Role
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
    Record,
    Span,
    Text,
    Version,
)

SPEC_VERSION = 2
DEFAULT_ULP = 4
# How much looser each bound is where a compiler may regroup.
SHADER_FACTOR = 4
MAX_ID = 65535

NAME_PATTERN = r"[a-z][a-z0-9]*(_[a-z0-9]+)*"
NAME_RULE = "a name of lower-case letters, digits and single underscores"
NAME = Text(NAME_RULE, NAME_PATTERN)
ID = Integer(0, MAX_ID)
SPANS = ListOf(Span(ID))

VERSION = Key(Version(SPEC_VERSION), "The version of this file's format.", required=True)
SUMMARY = Key(Text(), "One sentence for docs and comments.")
_IDS = MapOf(NAME, ID)
_INTERVAL = ListOf(Number(), at_least=2)
_PER_ARGUMENT = Either(MapOf(NAME, Code()), Code())
_LIMITS = MapOf(Text("inf or -inf", r"[-+]?\.?inf"), Number(infinite=True))

_MATH_KEYS = {
    "summary": SUMMARY,
    "params": Key(MapOf(NAME, Number()), "Run-time scalars with their defaults."),
    "formula": Key(Code(), "What it means, in a form that is stable in float64."),
    "kernel": Key(Code(), "How float32 computes it, where the formula is inexact or slow."),
    "kernel_f64": Key(Code(), "How float64 computes it. Its int and uint have 64 bits."),
    "integer": Key(Code(), "How integers compute it."),
    "limits": Key(_LIMITS, "The values at the infinities, where the formula gives NaN."),
    "grad": Key(_PER_ARGUMENT, "A stable form of the derivative, by argument name if several."),
    "surrogate_grad": Key(Flag(), "Whether `grad` is meant not to be the derivative."),
    "grad_kernel": Key(_PER_ARGUMENT, "How float32 computes the derivative."),
    "smooth_grad": Key(
        _PER_ARGUMENT, "The derivative without the kinks of `grad`, for higher derivatives."
    ),
    "grad_limits": Key(_LIMITS, "The derivative at the infinities. It is 0 at a finite limit."),
}

_TOTAL_OP = Text("an op, perhaps with .head or .scale", r"[a-z][a-z0-9_]*(\.(head|scale))?")

_BACKWARD = Record(
    {
        "totals": Key(
            MapOf(NAME, MapOf(_TOTAL_OP, Code())),
            "Reductions that the slope needs, each as `name: {op: formula}`.",
        ),
        "slope": Key(Code(), "The derivative by one element, from it and the totals.", True),
    }
)

_MEMBER_KEYS = {
    "summary": SUMMARY,
    "ids": Key(_IDS, "The op's number in each scheme of its family.", required=True),
    "means": Key(NAME, "The built-in op that parity holds its kernels to. No math is emitted."),
}

_OP = Record(
    {
        **_MATH_KEYS,
        "formula": Key(Code(), _MATH_KEYS["formula"].meaning, True, unless=("from", "means")),
        "from": Key(NAME, "The built-in op whose math it takes."),
        "math": Key(Choice(Math.NATIVE.value), "It calls the platform's functions, with no bound."),
        **_MEMBER_KEYS,
        "ulp": Key(Integer(0, 2**24), "The promised float32 bound; 0 is exact. The default is 4."),
        "grad_zero": Key(_INTERVAL, "Around the derivative's zero, where its bound is absolute."),
        "booleans": Key(
            Choice("promote", "keep", "refuse"),
            "What an op with an integer body does with bools. The default promotes them to int8.",
        ),
        "start": Key(Number(infinite=True), "A reduction's total before any element."),
        "finish": Key(Code(), "A reduction's result, from its total and `count`."),
        "residual": Key(Code(), "What a float32 total lacks after a step, if it lacked `lost`."),
        "finish_residual": Key(Code(), "What a float32 result lacks, if its total lacked `lost`."),
        "linear": Key(
            Choice(*(each.value for each in Linear)),
            "How a reduction's formula is linear. Its totals then never overflow on the way.",
        ),
        "backward": Key(_BACKWARD, "A reduction's derivative, for fused expressions."),
        "widens": Key(Flag(), "Whether a reduction of integers has a 64-bit result."),
        "allows_empty": Key(Flag(), "Whether a reduction of no elements has a result (default)."),
    }
)

_TYPES = MapOf(NAME, Choice(*(role.value for role in Role), "int"))

# Those that an elementwise op lacks.
COMPOSITE_KEYS = {
    "types": Key(_TYPES, "What each argument or param is, if it is no float."),
    "defaults": Key(MapOf(NAME, Code()), "What stands for each argument that may be left out."),
    "stable": Key(Code(), "How it is computed, where the formula would lose range or digits."),
    "backward": Key(Code(), "The arguments' gradients, from `dy` and the locals of `stable`."),
    "counts": Key(Code(), "Whether a row counts in the mean. It makes the op a loss."),
    "one_axis": Key(Flag(), "Whether a row cannot be a tuple of axes."),
    "allows_empty": Key(Flag(), "Whether a row of no elements has a result (default)."),
    "converts": Key(Flag(), "Whether it takes `dtype`, and converts its result to that."),
    "ulp_of": Key(Code(), "Where `ulp` counts from the larger of the result and this."),
}
_ARGS = Key(ListOf(NAME, at_least=1), "The default is x.")

_COMPOSITE = Record(
    {
        **{key: _OP.keys[key] for key in ("summary", "ids", "params", "ulp")},
        "args": _ARGS,
        "formula": Key(Code(), "What it means.", required=True, unless=("from",)),
        "from": _OP.keys["from"],
        **COMPOSITE_KEYS,
    }
)

_OWN_OP = Record(
    {
        "args": Key(ListOf(NAME, at_least=1), "The default is x, or else a and b."),
        **COMPOSITE_KEYS,
        **{key: _OP.keys[key] for key in (*_MATH_KEYS, "ulp", "grad_zero", "booleans")},
        "formula": replace(_OP.keys["formula"], unless=()),
    }
)

# A file for `rx.load`.
OWN_OPS = Record(
    {
        "version": Key(VERSION.shape, f"{VERSION.meaning} A file with none is of format 1."),
        "ops": Key(MapOf(NAME, _OWN_OP), "The ops.", required=True),
    }
)

_FAMILY_HEAD = Record(
    {
        "name": Key(NAME, "Its name in constants and switches.", required=True),
        "enum": Key(Text("a class name", r"[A-Z][A-Za-z0-9]*"), "Its enum's name.", required=True),
        "summary": SUMMARY,
        "kind": Key(Choice(*(kind.value for kind in Kind)), "What its ops do.", required=True),
        "args": Key(ListOf(NAME, at_least=1), "What formulas call the arguments.", required=True),
        "ids_only": Key(Flag(), "Whether its ops have ids and no math."),
        "extends": Key(NAME, "The unary or binary family whose calls take these ops too."),
    }
)

_SCHEME = Record(
    {
        "summary": SUMMARY,
        "attribute": Key(NAME, "The enum's attribute for this id. The default is opcode_<scheme>."),
        "calls": Key(ListOf(NAME), "The calls that it numbers. The first scheme has the rest."),
        "partial": Key(Flag(), "Whether ops may lack an id in it, and its numbers have gaps."),
        "reserved": Key(SPANS, "Numbers that no op may have, such as [3, 8..15]."),
    }
)

FAMILY = Record(
    {
        "version": VERSION,
        "family": Key(_FAMILY_HEAD, "What the ops of this file have in common.", required=True),
        "schemes": Key(MapOf(NAME, _SCHEME), "The ways to number the ops.", required=True),
        "ops": Key(MapOf(NAME, _OP), "The ops, in the order of their enum.", required=True),
        "retired": Key(MapOf(NAME, _IDS), "Ops that are gone, with the ids that they keep."),
    }
)

# A family that says `ids_only: true`.
ID_FAMILY = Record(
    {
        **FAMILY.keys,
        "family": replace(
            FAMILY.keys["family"],
            shape=Record(
                {
                    **{key: value for key, value in _FAMILY_HEAD.keys.items() if key != "args"},
                    "kind": replace(_FAMILY_HEAD.keys["kind"], required=False),
                }
            ),
        ),
        "ops": replace(FAMILY.keys["ops"], shape=MapOf(NAME, Record(_MEMBER_KEYS))),
    }
)

_ROW_FUNCTION = Record(
    {"summary": SUMMARY, "args": _ARGS, "formula": Key(Code(), "What it gives.", required=True)}
)

# A family of the kind `row` or `pointwise`.
COMPOSITE_FAMILY = Record(
    {
        **FAMILY.keys,
        "family": replace(
            FAMILY.keys["family"],
            shape=Record({k: _FAMILY_HEAD.keys[k] for k in ("name", "enum", "summary", "kind")}),
        ),
        "functions": Key(MapOf(NAME, _ROW_FUNCTION), "Parts that several of its ops share."),
        "ops": replace(FAMILY.keys["ops"], shape=MapOf(NAME, _COMPOSITE)),
    }
)

_FUNCTION = Record(
    {
        "from": Key(NAME, "The built-in function or op that it is."),
        "args": Key(
            Either(MapOf(NAME, Choice("float", "int", "uint", "bool")), ListOf(NAME, at_least=1)),
            "The names of float arguments, or each name with its type.",
            required=True,
            unless=("from",),
        ),
        "libm": Key(Choice(*LIBM), "The C math library's function, in place of a formula."),
        "operator": Key(Choice("%", "//", "**"), "The operator that calls it."),
        **_MATH_KEYS,
    }
)

_POLYNOMIAL = Record(
    {
        "summary": SUMMARY,
        "approximates": Key(Code(), "The formula in x that it stands for.", required=True),
        "interval": Key(_INTERVAL, "Where it must be close.", required=True),
        "weight": Key(Code(), "How much an error at x matters. The default is 1."),
        "coefficients": Key(ListOf(Number(), at_least=2), "Lowest power first.", required=True),
    }
)

_TABLE = Record(
    {
        "summary": SUMMARY,
        "type": Key(Choice("float", "int", "uint"), "The type of the values.", required=True),
        "values": Key(ListOf(Number(), at_least=1), "The values, from index 0.", required=True),
    }
)

MATH = Record(
    {
        "version": VERSION,
        "constants": Key(MapOf(NAME, Code()), "Named numbers. Each may use the ones before it."),
        "functions": Key(MapOf(NAME, _FUNCTION), "Functions that formulas and kernels call."),
        "polynomials": Key(MapOf(NAME, _POLYNOMIAL), "Fitted functions that kernels call."),
        "tables": Key(MapOf(NAME, _TABLE), "Constant arrays that kernels index."),
    }
)

_SOURCE = Choice(*(source.value for source in Math))
_SOURCES = {"default": "For the other languages."} | {name: f"For {name}." for name in LANGUAGES}

PROJECT = Record(
    {
        "version": VERSION,
        "prefix": Key(NAME, "Starts every name in the headers.", required=True),
        "package": Key(NAME, "The generated Python package.", required=True),
        "languages": Key(
            ListOf(Choice(*LANGUAGES, *ENUM_LANGUAGES)),
            f"What to emit. The default is {', '.join(DEFAULT_LANGUAGES)}.",
        ),
        "math": Key(
            Either(
                Record({name: Key(_SOURCE, meaning) for name, meaning in _SOURCES.items()}), _SOURCE
            ),
            "What formulas may call beside the spec's own functions: nothing (own, the default), "
            "the built-in spec's, or the platform's, which have no error bound. A mapping "
            "chooses by language.",
        ),
        "release": Key(Text(), "The spec's own version, which each header names."),
        "spellings": Key(
            MapOf(NAME, Text("a name such as OpenGl", r"[A-Z][A-Za-z0-9]*")),
            "By op or device, its variant in the enums.",
        ),
        "rust_derives": Key(
            ListOf(Text("a path such as serde::Serialize", r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*")),
            "More for Rust's enums to derive.",
        ),
        "runtime": Key(NAME, "The Python package that runs the ops through the native library."),
        "aliases": Key(MapOf(NAME, NAME), "Further names of the runtime's functions."),
        "keywords": Key(
            MapOf(NAME, MapOf(NAME, Either(MapOf(NAME, NAME), NAME))),
            "By unary op and keyword: the op that has it as a param, or the op for each value.",
        ),
        "reserved": Key(ListOf(Text()), "The runtime's own names, which no op may take."),
    }
)

_DEVICE_NAME = Text(
    "a name of lower-case letters, digits, - and _", r"[a-z][a-z0-9]*([-_][a-z0-9]+)*"
)

_DEVICE = Record(
    {
        "summary": SUMMARY,
        "aliases": Key(ListOf(_DEVICE_NAME), "Other names that parse to it."),
        "bench_label": Key(_DEVICE_NAME, "The alias that names it in benchmarks."),
        "backend": Key(NAME, "The back end that runs it. Without one, it only parses."),
        "api": Key(Text(), "The one native API to use, where the back end has several."),
        "language": Key(Choice(*LANGUAGES), "The header that its kernels are built on."),
        "schemes": Key(MapOf(NAME, NAME), "By call, a scheme other than the family's choice."),
    }
)

_DEVICE_GROUP = Record(
    {
        "summary": SUMMARY,
        "devices": Key(ListOf(NAME, at_least=1), "Its members. The default is every device."),
    }
)

DEVICES = Record(
    {
        "version": VERSION,
        "devices": Key(MapOf(NAME, _DEVICE), "The devices, by label.", required=True),
        "auto": Key(ListOf(NAME), "The order in which `auto` tries them."),
        "groups": Key(MapOf(_DEVICE_NAME, _DEVICE_GROUP), "Names for several devices at once."),
    }
)

_VARIABLE_NAME = Text("a name of capitals, digits and underscores", r"[A-Z][A-Z0-9_]*")
_BOUND = Integer(-(2**63), 2**63 - 1)

_VARIABLE = Record(
    {
        "summary": Key(Text(), SUMMARY.meaning, required=True),
        "group": Key(NAME, "The heading that it is listed under.", required=True),
        "type": Key(
            Choice("bool", "int", "choice", "device", "device list", "path", "text"),
            "What its value is.",
            required=True,
        ),
        "default": Key(Text(), "Its value while it is unset or empty."),
        "values": Key(ListOf(Text(), at_least=1), "What a choice accepts."),
        "minimum": Key(_BOUND, "The least that an int accepts."),
        "maximum": Key(_BOUND, "The most that an int accepts."),
        "status": Key(
            Choice("active", "external", "removed"),
            "Obeyed here (the default), obeyed only by another program, or no longer obeyed.",
        ),
        "alias_of": Key(_VARIABLE_NAME, "The variable that this is another name for."),
        "replaced_by": Key(_VARIABLE_NAME, "What to set in place of a removed variable."),
    }
)

WRAPPER = Text(
    "a name such as env_flag, env::flag, Config.Get, flag! or lookup:2",
    r"(?:::)?[^\W\d]\w*(?:(?:::|\.|->)[^\W\d]\w*)*!?(?::[1-9]\d?)?",
)

ENV = Record(
    {
        "version": VERSION,
        "readers": Key(ListOf(WRAPPER), "For `rlxops audit`: your functions that read a variable."),
        "writers": Key(ListOf(WRAPPER), "Your functions that set one."),
        "variables": Key(MapOf(_VARIABLE_NAME, _VARIABLE), "The variables.", required=True),
    }
)

# Any other file declares a family.
BY_FILE_STEM = {"project": PROJECT, "math": MATH, "devices": DEVICES, "env": ENV}

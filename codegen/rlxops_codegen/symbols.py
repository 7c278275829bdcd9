"""The names that generated code gives to things, less the prefix."""

from rlxops_codegen.expr.ir import Function
from rlxops_codegen.model import Family, Kind, Numbering

FLOAT_ELEMENTS = ("f32", "f64")
INTEGER_ELEMENTS = ("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64")
# Holds both an int64 and a uint64, so that the two compare exactly.
WIDE_INTEGER = "i128"

# Names that start like this belong to the generator's helpers and the runtime.
INTERNAL_STEMS = ("prim_", "vector_", "loop_")
# What stands beside the enums in the generated Python.
PYTHON_TABLES = ("OpInfo", "FamilyInfo", "FAMILIES")


def integer_range(element: str) -> range:
    width = int(element[1:])
    lowest = -(2 ** (width - 1)) if element[0] == "i" else 0
    return range(lowest, lowest + 2**width)


def typed(name: str, element: str) -> str:
    return name if element == "f32" else f"{name}_{element}"


def variable(name: str) -> str:
    """No language reserves a word that ends like this, and no name in a spec can."""
    return f"{'_' * (name.partition('_')[0] == 'gl')}{name}_"


def _by_argument(name: str, args: tuple[str, ...], index: int) -> str:
    return name if len(args) == 1 else f"{name}_{args[index]}"


def function_name(function: Function, derivative: int | None = None) -> str:
    if derivative is None:
        return function.name
    args = tuple(arg.name for arg in function.args)
    return _by_argument(f"{function.name}_grad", args, derivative)


def switch_name(family: Family, scheme: str, part: str = "", params: int | None = None) -> str:
    """By default, that of the switch that takes the most params."""
    count = family.switch_params[-1] if params is None else params
    taking = f"params{count}" if count > family.switch_params.start else ""
    return "_".join(filter(None, (family.name, scheme, taking, part)))


def backward_part(family: Family, index: int) -> str:
    return _by_argument("backward", family.args, index)


def switch_parts(family: Family) -> list[str]:
    """What follows the scheme's name in each of its switches."""
    parts = ["", "takes_integers"]
    if family.kind.has_backward:
        parts += [backward_part(family, index) for index in range(len(family.args))]
    if family.kind is Kind.REDUCE:
        parts += ["start", "finish", "residual"]
    if any(op.reduction and op.reduction.linear for op in family.ops):
        parts.append("finish_residual")
    return parts


def composite_name(family: Numbering, op: str) -> str:
    """That of a row op's kernel, or of a pointwise op's function."""
    return f"{family.name}_{op}"


def row_kernel_names(stem: str) -> tuple[str, str, str]:
    return stem, f"{stem}_backward", f"{stem}_backward_weights"


def pointwise_backward_name(stem: str, operand: str) -> str:
    return f"{stem}_backward_{operand}"


def constant_name(family: Numbering, scheme: str, op: str) -> str:
    return f"{family.name}_{scheme}_{op}".upper()


def camel_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def id_type(family: Numbering, scheme: str) -> str:
    return f"{family.enum}{camel_case(scheme)}Id"


def python_functions(family: Numbering, op: str) -> dict[str, str]:
    """The typed function of an op for each call that has one."""
    if family.kind is Kind.REDUCE:
        return {call: f"{call}_{op}" for call in family.kind.calls}
    return {family.kind.value: op} if family.kind else {}

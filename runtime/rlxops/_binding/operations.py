"""The node that computes one value, from operands that have their type already."""

from collections.abc import Sequence

from rlxops._binding import casts
from rlxops._binding.values import COMPARISONS, ROUNDINGS, Value
from rlxops.base.dtypes import parse
from rlxops_codegen.expr.ir import Call, Type
from rlxops_codegen.expr.operators import BIT_SIGNS
from rlxops_codegen.program import simplify
from rlxops_codegen.program.graph import BACKWARD, CALL, TRUTH, GraphBuilder, Node
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.program.nodes import CONVERTED, Cast

_CASTS = (CONVERTED, "float", "uint", "to_float", "to_uint")
_ON_TRUTHS = {"&": "both", "mul": "both", "|": "either", "~": "not"}
_ON_NUMBERS = {"/": "div", **BIT_SIGNS}


def operation(
    graph: GraphBuilder, namespace: Namespace, value: Value, args: Sequence[int], type: str
) -> int:
    name, is_float = value.name, type[0] == "f"
    if isinstance(value.expr, Call) or name == "**":
        function = namespace.functions[namespace.spec.operators[name] if name == "**" else name]
        result = TRUTH if function.results == (Type.BOOL,) else type
        derivative = getattr(value.expr, "derivative", None)
        kind = CALL if derivative is None else BACKWARD
        return simplify.call(
            graph, namespace, Node(kind, result, tuple(args), function.name, derivative)
        )
    if isinstance(value.expr, Cast):
        return casts.cast(graph, args[0], parse(value.expr.dtype))
    if name in ("int", "to_int") and is_float:
        return graph.primitive("to_int", *args, type="i32")
    if name in (*_CASTS, "int", "to_int") or (name in ROUNDINGS and not is_float):
        return args[0]
    if name == "select":
        return graph.select(*args)
    if type == TRUTH and name == "^":
        return graph.select(args[0], graph.primitive("not", args[1]), args[1])
    if name in COMPARISONS or name == "isnan":
        return graph.primitive(name, *args, type=TRUTH)
    return graph.primitive((_ON_TRUTHS if type == TRUTH else _ON_NUMBERS).get(name, name), *args)

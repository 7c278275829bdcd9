"""Gives each function its derivatives, and holds a written `grad` against the derived one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rlxops_codegen.diagnostics import suggestion
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.derive import NotDifferentiableError, derive
from rlxops_codegen.expr.evaluate import Evaluator
from rlxops_codegen.expr.ir import Body, Call, Function, Type
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.reading.library import NESTED_TOO_DEEPLY, Library
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.reading.yaml_nodes import Scalar

# Away from the round numbers where kinks are, and small enough that a derived form is accurate.
_MAGNITUDES = (0.0371, 0.2113, 0.6829, 1.3147, 2.2361, 3.4519, 4.7873, 6.5431, 9.1237)
SAMPLES = (*_MAGNITUDES, *(-value for value in _MAGNITUDES))
_RELATIVE_TOLERANCE = 1e-6
_ABSOLUTE_TOLERANCE = 1e-8
_STEP = 1e-6


def with_gradients(library: Library) -> dict[str, Function]:
    """Every sound function of the library, callees first."""
    finished: dict[str, Function] = {}
    parsed = {name: function for name, function in library.parsed.items() if function}
    evaluator = Evaluator(finished)
    written = {}
    for name, function in parsed.items():
        if function.has_meaning and function.results == (Type.FLOAT,) and not function.grads:
            fields = library.declarations[name].fields
            written[name] = _per_argument(library, function, fields, "grad")
            function = _differentiated(library, function, fields, written[name], parsed)
        finished[name] = function
    for name, codes in written.items():
        for index, code in enumerate(codes):
            if code and _is_checkable(finished[name], finished):
                try:
                    _check(library, evaluator, finished[name], index, code)
                except RecursionError:
                    library.report.error(code.location, NESTED_TOO_DEEPLY)
    return finished


def _per_argument(
    library: Library, function: Function, fields: Fields, key: str
) -> list[Scalar | None]:
    args = [arg.name for arg in function.args]
    given = fields.get(key, Fields(fields.location))
    if isinstance(given, Scalar):
        if len(args) == 1:
            return [given]
        example = ", ".join(f"{arg}: ..." for arg in args)
        library.report.error(given.location, f"give '{key}' by argument: {{{example}}}")
        return [None] * len(args)
    for name in given.keys() - set(args):
        hint = suggestion(name, args, or_list=True)
        library.report.error(given.key_at(name), f"unknown argument '{name}'{hint}")
    return [given.get(arg) for arg in args]


def _differentiated(
    library: Library,
    function: Function,
    fields: Fields,
    codes: Sequence[Scalar | None],
    parsed: Mapping[str, Function],
) -> Function:
    kernel_codes = _per_argument(library, function, fields, "grad_kernel")
    kernels = [library.body(code, function.inputs, Mode.KERNEL) for code in kernel_codes]
    grads: list[Body | None] = []
    for index, code in enumerate(codes):
        grad = None
        if code:
            grad = library.body(code, function.inputs, Mode.FORMULA)
        elif function.libm:
            message = f"'{function.name}' has no formula to derive from, so it needs a 'grad'"
            library.report.error(fields.location, message)
        else:
            try:
                grad = derive(function, index, parsed)
            except NotDifferentiableError as error:
                library.report.error(fields.at("formula"), f"{error}; give a 'grad'")
        # A formula with no kernel beside it has been checked already.
        formula = fields.get("formula") if function.kernel else None
        if single := kernel_codes[index] or code or formula:
            library.check_fits_float32(kernels[index] or grad, single.location)
        grads.append(grad)
    if None in grads:
        return function
    return replace(function, grads=tuple(filter(None, grads)), grad_kernels=tuple(kernels))


def _is_checkable(function: Function, functions: Mapping[str, Function]) -> bool:
    """False where a fault, already reported, left it or a callee without derivatives."""
    pending, seen = [function], {function.name}
    while pending:
        current = pending.pop()
        if current.results == (Type.FLOAT,) and not current.grads:
            return False
        for node in ir.nodes(current.formula) if current.formula else ():
            if isinstance(node, Call) and node.function not in seen:
                seen.add(node.function)
                pending.append(functions[node.function])
    return True


def sample_points(arity: int) -> list[list[float]]:
    count = len(SAMPLES)
    shifts = (1, 5, count // 2 + 2) if arity > 1 else (0,)
    return [
        [SAMPLES[(start + position * shift) % count] for position in range(arity)]
        for shift in shifts
        for start in range(count)
    ]


def agree(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE)


def _check(
    library: Library, evaluator: Evaluator, function: Function, index: int, code: Scalar
) -> None:
    try:
        derived = derive(function, index, evaluator.functions) if function.formula else None
    except NotDifferentiableError:
        derived = None
    defaults = [default for _, default in function.params]
    # Other values too, or a default of 1 would hide a missing factor.
    moved = [default * 0.75 + 0.1 * (position + 1) for position, default in enumerate(defaults)]
    for params in [defaults, moved] if defaults else [[]]:
        for point in sample_points(len(function.args)):
            args = [*point, *params]
            if not math.isfinite(evaluator.call(function, args)):
                continue
            if derived:
                expected = evaluator.body(derived, function.inputs, args)
            else:
                expected = _difference_quotient(evaluator, function, args, index)
            given = evaluator.call(function, args, index)
            if math.isfinite(expected) and not agree(given, expected):
                at = ", ".join(
                    f"{v.name} = {a:g}" for v, a in zip(function.inputs, args, strict=True)
                )
                message = (
                    f"this is not the derivative of '{function.name}': "
                    f"at {at} it gives {given:.7g}, and the derivative is {expected:.7g}"
                )
                library.report.error(code.location, message)
                return


def _difference_quotient(
    evaluator: Evaluator, function: Function, args: Sequence[float], index: int
) -> float:
    def shifted(step: float) -> float:
        moved = [arg + step * (position == index) for position, arg in enumerate(args)]
        return float(evaluator.call(function, moved))

    return (shifted(_STEP) - shifted(-_STEP)) / (2 * _STEP)

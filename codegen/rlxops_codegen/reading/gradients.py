"""Gives each function its derivatives, and has its written bodies checked against its formula."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from rlxops_codegen.diagnostics import Location, suggestion
from rlxops_codegen.expr.derive import ALWAYS, NotDifferentiableError, derive, has_flat_piece
from rlxops_codegen.expr.ir import Body, Function, Type
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.reading.formats import DEFAULT_ULP
from rlxops_codegen.reading.library import NESTED_TOO_DEEPLY, Library
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.reading.spot_checks import SpotChecker


def with_gradients(library: Library) -> dict[str, Function]:
    """Every sound function of the library, callees first."""
    finished = {name: function for name, function in library.parsed.items() if function}
    for name, function in finished.items():
        if function.has_meaning and function.results == (Type.FLOAT,) and not function.grads:
            with library.reading(name):
                finished[name] = _differentiated(library, function, finished)
    return finished


def spot_check(library: Library, functions: Mapping[str, Function]) -> None:
    checker = SpotChecker(functions, library.tables)
    for name, declaration in library.declarations.items():
        function, fields = functions.get(name), declaration.fields
        try:
            if not (function and function.has_meaning and checker.is_checkable(function)):
                continue
            for key, bodies in (("grad", function.grads), ("smooth_grad", function.smooth_grads)):
                codes = _per_argument(library, function, fields, key)
                codes = () if fields.get("surrogate_grad") else codes
                for index, (code, body) in enumerate(zip(codes, bodies, strict=False)):
                    if code and body and (fault := checker.grad(function, index, body)):
                        library.report.error(code.location, fault)
            with library.reading(name):
                for place, check in _other_bodies(library, checker, function, fields):
                    if fault := checker.within_trips(check):
                        library.distrust(place, fault)
        except RecursionError:
            library.report.error(fields.location, NESTED_TOO_DEEPLY)


def _other_bodies(
    library: Library, checker: SpotChecker, function: Function, fields: Fields
) -> Iterator[tuple[Location, Callable[[], str | None]]]:
    ulp = fields.get("ulp", DEFAULT_ULP)
    for key, kernel in (("kernel", function.kernel), ("kernel_f64", function.kernel_f64)):
        if kernel:
            yield fields.at(key), functools.partial(checker.kernel, function, kernel, None, ulp)
    codes = _per_argument(library, function, fields, "grad_kernel")
    for index, (code, kernel) in enumerate(zip(codes, function.grad_kernels, strict=False)):
        if code and kernel:
            yield code.location, functools.partial(checker.kernel, function, kernel, index, ulp)
    if function.integer:
        yield fields.at("integer"), functools.partial(checker.integer, function)


def _per_argument(
    library: Library, function: Function, fields: Fields, key: str
) -> Sequence[Scalar | None]:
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
    library: Library, function: Function, functions: Mapping[str, Function]
) -> Function:
    fields = library.declarations[function.name].fields
    if fields.get("surrogate_grad") and "grad" not in fields.written():
        library.report.error(fields.key_at("surrogate_grad"), "'surrogate_grad' needs a 'grad'")
    kernel_codes = _per_argument(library, function, fields, "grad_kernel")
    kernels = [library.body(code, function.inputs, Mode.KERNEL) for code in kernel_codes]
    grads: list[Body] = []
    flats = []
    for index, code in enumerate(_per_argument(library, function, fields, "grad")):
        grad, is_flat = None, False
        if code:
            grad = library.body(code, function.inputs, Mode.FORMULA)
            # The zeros in a library function's derivative are single points, such as pow's.
            is_flat = bool(grad and not function.libm and has_flat_piece(grad.results[0]))
        elif function.libm:
            message = f"'{function.name}' has no formula to derive from, so it needs a 'grad'"
            library.report.error(fields.location, message)
        else:
            try:
                derived = derive(function, index, functions)
                grad, is_flat = derived.body, derived.reached != ALWAYS
            except NotDifferentiableError as error:
                library.report.error(fields.at("formula"), f"{error}; give a 'grad'")
        # A formula with no kernel beside it has been checked already.
        formula = fields.get("formula") if function.kernel else None
        if single := kernel_codes[index] or code or formula:
            library.check_fits_float32(kernels[index] or grad, single.location)
        grads += [grad] if grad else []
        flats.append(is_flat)
    if len(grads) < len(function.args):
        return function
    smooth_codes = _per_argument(library, function, fields, "smooth_grad")
    smooth = [library.body(code, function.inputs, Mode.FORMULA) for code in smooth_codes]
    return replace(
        function,
        grads=tuple(grads),
        grad_kernels=tuple(kernels),
        smooth_grads=tuple(smooth),
        flats=tuple(flats),
    )

"""All that a spec's composite ops add to its headers, in no language yet."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rlxops_codegen import symbols
from rlxops_codegen.emit.rows.folds import Fold
from rlxops_codegen.emit.rows.kernels import Kernel, RowKernels, Scan, Sweep, Total, row_kernels
from rlxops_codegen.emit.rows.pointwise import pointwise_functions
from rlxops_codegen.emit.rows.stages import Names
from rlxops_codegen.expr.ir import Function
from rlxops_codegen.model import Kind, Spec
from rlxops_codegen.printing.routines import routine, uses
from rlxops_codegen.reading import names


class RowLibrary(NamedTuple):
    # With the stages among its functions.
    spec: Spec
    ops: list[RowKernels]
    pointwise: list[Function]
    folds: list[Fold]
    # The functions and derivatives that all of this calls.
    callees: set[str]


def totals_of(kernel: Kernel, kind: type[Sweep] | type[Scan]) -> Iterator[Total]:
    for step in kernel.steps:
        if isinstance(step, kind):
            yield from step.totals if isinstance(step, Sweep) else [step.total]


def row_library(spec: Spec) -> RowLibrary:
    taken = Names(names.in_headers(spec) if spec.composite_families else ())
    ops, pointwise = [], list[Function]()
    for family in spec.composite_families:
        for op in family.composites:
            stem = symbols.composite_name(family, op.name)
            if family.kind is Kind.ROW:
                ops.append(row_kernels(spec, op, stem, taken))
            elif not op.converts:
                pointwise += pointwise_functions(spec, op, stem)
    kernels = [kernel for op in ops for kernel in op.kernels]
    totals = (
        total for each in kernels for kind in (Sweep, Scan) for total in totals_of(each, kind)
    )
    folds = {total.fold.name: total.fold for total in totals}
    functions = [*pointwise, *(stage for op in ops for stage in op.stages)]
    functions += (each for fold in folds.values() for each in (fold.join, fold.finish) if each)
    callees = {name for each in functions for name in uses(spec, routine(each, "f32").body)}
    extended = replace(spec, functions={**spec.functions, **{f.name: f for f in functions}})
    return RowLibrary(extended, ops, pointwise, list(folds.values()), callees)

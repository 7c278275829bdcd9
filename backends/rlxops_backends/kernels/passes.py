"""Turns each pass of a bound program into launches."""

import math
from collections import defaultdict
from collections.abc import Sequence

from rlxops.base.dtypes import computed, element_of, is_float, of_element
from rlxops.base.ops import REDUCE
from rlxops.core.bound import Bound, Pass, Reduction, View, Work
from rlxops.errors import DeviceError
from rlxops_backends.kernels import folds, gathers, maps, reductions, row_passes, spaces, terms
from rlxops_backends.kernels.description import FOLD_AXES, kernel_for
from rlxops_backends.kernels.folds import Axis, Fold
from rlxops_backends.kernels.plans import Plan, Slot
from rlxops_backends.kernels.terms import Term
from rlxops_backends.kernels.user_spec import OwnSwitch
from rlxops_codegen.program.nodes import COUNTS, SPREAD

_WIDEST_WINDOW = 2**31


def add_all(plan: Plan, bound: Bound, own: OwnSwitch | None = None) -> None:
    for shape, dtype in bound.temporaries:
        plan.temporary(math.prod(shape), dtype)

    def add_plain(each: Pass) -> None:
        _Lowering(plan, bound.work, each, own).add()

    for each in bound.passes:
        if each.row_axes is None:
            add_plain(each)
        else:
            row_passes.add(plan, bound.work, each, add_plain)


class _Lowering:
    def __init__(self, plan: Plan, work: Work, each: Pass, own: OwnSwitch | None) -> None:
        self._plan, self._work, self._pass, self._own = plan, work, each, own
        self._slots = plan.slots
        self._results = [plan.slots[view.slot] for view in each.outputs]

    def add(self) -> None:
        reduction = self._pass.reduction
        if reduction:
            (self._pool if reduction.windows else self._reduce)(reduction)
        alike = defaultdict(list)
        for place, slot in list(enumerate(self._results))[bool(reduction) :]:
            type = self._pass.graph.result_types[place] if self._pass.graph else ""
            alike[slot._replace(position=0), type].append(place)
        for places in alike.values():
            alone = [self._term([place]) for place in places]
            # A kernel that is one op's is there already, or will serve other calls too.
            if len(places) == 1 or not any(term.kernel.program for term in alone):
                for place, term in zip(places, alone, strict=True):
                    self._map(term, self._results[place])
            else:
                self._map_together(places)

    def _term(self, places: Sequence[int]) -> Term:
        return terms.term_for(
            self._plan.label, self._work, self._pass, places, self._slots, self._own
        )

    def _space(self, inputs: Sequence[View], axes: Sequence[int] = ()) -> spaces.Space:
        return spaces.merged(self._pass.shape, [view.shape for view in inputs], axes)

    def _map_together(self, places: Sequence[int]) -> None:
        term, [first, *others] = self._term(places), [self._results[place] for place in places]
        if others and terms.refusal(self._plan, term.kernel, first):
            self._map_together(places[: len(places) // 2])
            self._map_together(places[len(places) // 2 :])
        else:
            self._map(term, first._replace(twins=tuple(each.position for each in others)))

    def _map(self, term: Term, result: Slot) -> None:
        if refusal := terms.refusal(self._plan, term.kernel, result):
            raise refusal
        self._plan.operands = term.operands
        narrows = (
            term.kernel.element == "f64" and is_float(result.dtype) and result.dtype.itemsize < 8
        )
        maps.add(
            self._plan,
            term.kernel._replace(narrows=narrows),
            self._space(term.views),
            term.inputs,
            result,
        )

    def _reduce(self, reduction: Reduction) -> None:
        plan, result, shape = self._plan, self._results[0], self._pass.shape
        op = self._own or REDUCE.find(reduction.op)
        kernel = kernel_for(plan.label, "reduce", op, element_of(result.dtype), 1)
        views, inputs = self._pass.inputs, [self._slots[view.slot] for view in self._pass.inputs]
        operands: Sequence[Slot] = ()
        if self._pass.graph:
            term = self._term([0])
            is_small = (
                math.prod(shape) < plan.limits.wide_from
                or plan.limits.buffers < len(term.inputs) + 2
            )
            if is_small and not term.kernel.program and not term.kernel.compares:
                # A small temporary costs less than compiling a reduction for this op alone.
                values = plan.temporary(math.prod(shape), computed(of_element(term.kernel.element)))
                self._map(term, values)
                views, inputs = (View(values.position, shape),), [values]
            else:
                views, inputs, operands, of = term.views, term.inputs, term.operands, term.kernel
                kernel = kernel._replace(
                    inputs=of.inputs, params=of.params, immediates=of.immediates, term=of
                )
                if refusal := terms.refusal(plan, kernel, result):
                    raise refusal
        plan.operands = operands
        reductions.add(
            plan, kernel, self._space(views, reduction.axes), inputs, result, reduction.part
        )

    def _pool(self, reduction: Reduction) -> None:
        plan, shape, result = self._plan, self._pass.shape, self._results[0]
        axes = [Axis(1, 1)] * (FOLD_AXES - len(reduction.windows))
        first = len(shape) - len(reduction.windows)
        # An array that has a value for each window.
        pooled = (self._pass.inputs if reduction.gather == SPREAD else self._pass.outputs)[0].shape
        if reduction.gather == COUNTS:
            pooled = shape[:first] + pooled
        for axis, window in enumerate(reduction.windows, first):
            if window.kernel * window.dilation > _WIDEST_WINDOW:
                raise DeviceError(f"on {plan.device}, a window spans at most 2**31: {window}")
            counted = range(shape[axis])
            if reduction.count_include_pad:
                counted = range(-window.pad_before, shape[axis] + window.pad_after)
            axes.append(Axis(shape[axis], pooled[axis], window, counted))
        fold = Fold(math.prod(shape[:first]), tuple(axes))
        inputs = [self._slots[view.slot] for view in self._pass.inputs]
        if reduction.gather:
            gathers.add(plan, reduction.gather, fold, inputs, result)
            return
        op = self._own or REDUCE.find(reduction.op)
        kernel = kernel_for(plan.label, "pool", op, element_of(result.dtype), 1)
        folds.add(plan, kernel, fold, inputs[0], result)

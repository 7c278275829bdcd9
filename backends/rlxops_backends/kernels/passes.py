"""Turns each pass of a bound program into launches."""

import math
from collections import defaultdict
from collections.abc import Sequence

from rlxops.base.dtypes import computed, element_of, is_float, of_element
from rlxops.base.ops import REDUCE
from rlxops.core.bound import Bound, Pass, Reduction, View, Work
from rlxops_backends.kernels import maps, pools, reductions, row_passes, spaces, terms
from rlxops_backends.kernels.description import kernel_for
from rlxops_backends.kernels.plans import Plan, Slot
from rlxops_backends.kernels.terms import Term
from rlxops_backends.kernels.user_spec import OwnSwitch
from rlxops_codegen.program.graph import INPUT, Graph, Node


def add_all(plan: Plan, bound: Bound, own: OwnSwitch | None = None) -> None:
    results = list(zip(bound.results, plan.slots[bound.input_count :], strict=True))
    for shape, dtype in bound.temporaries:
        strides = next((slot.strides for each, slot in results if each.shape == shape), ())
        plan.temporary(math.prod(shape), dtype, strides)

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

    def _space(
        self, inputs: Sequence[View], result: Slot, axes: Sequence[int] = ()
    ) -> spaces.Space:
        shape = self._pass.shape
        strides = [self._slots[view.slot].along(view.shape, len(shape)) for view in inputs]
        return spaces.merged(shape, strides, axes, spaces.order_for(shape, strides, axes, result))

    def _copy(self, source: View, target: View) -> None:
        type = element_of(self._slots[source.slot].dtype)
        each = Pass(Graph((Node(INPUT, type),), (0,)), source.shape, (source,), (target,))
        _Lowering(self._plan, self._work, each, None).add()

    def _in_temporary(self, view: View) -> View:
        slot = self._plan.temporary(math.prod(view.shape), self._slots[view.slot].dtype)
        return View(slot.position, view.shape)

    def _stored(self, view: View, needs_c_order: bool = False) -> View:
        """A copy, for a kernel that cannot read this input as it is."""
        slot = self._slots[view.slot]
        if not (slot.is_scalar or (needs_c_order and slot.strides)):
            return view
        self._copy(view, copy := self._in_temporary(view))
        return copy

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
            self._space(term.views, result),
            term.inputs,
            result,
        )

    def _reduce(self, reduction: Reduction) -> None:
        plan, result, shape = self._plan, self._results[0], self._pass.shape
        op = self._own or REDUCE.find(reduction.op)
        kernel = kernel_for(plan.label, "reduce", op, element_of(result.dtype), 1)
        operands: Sequence[Slot] = ()
        if not self._pass.graph:
            views = tuple(map(self._stored, self._pass.inputs))
            inputs = [self._slots[view.slot] for view in views]
        else:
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
        space = self._space(views, result, reduction.axes)
        reductions.add(plan, kernel, space, inputs, result, reduction.part)

    def _pool(self, reduction: Reduction) -> None:
        is_gather, output = bool(reduction.gather), self._pass.outputs[0]
        inputs = tuple(self._stored(view, is_gather) for view in self._pass.inputs)
        written = self._in_temporary(output) if is_gather and self._results[0].strides else output
        pools.add(self._plan, self._pass._replace(inputs=inputs, outputs=(written,)), self._own)
        if written is not output:
            self._copy(written, output)

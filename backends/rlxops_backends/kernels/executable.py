"""Runs the passes of a bound program on a GPU.

A small launch is over in a few microseconds, so a run does only what may differ from the last.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops.base.dtypes import FLOAT64
from rlxops.base.ops import REDUCE
from rlxops.base.totals import TOTAL, from_singles
from rlxops.core.bound import Bound
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array
from rlxops_backends.kernels import passes
from rlxops_backends.kernels.device import Gpu
from rlxops_backends.kernels.hosted import Hosted
from rlxops_backends.kernels.plans import Plan, Slot, slot_of
from rlxops_backends.kernels.storage import Storage, blank, guarding, maker, uploaded
from rlxops_backends.kernels.user_spec import OwnSwitch
from rlxops_codegen.program.graph import width

# Arrays of the same shapes lie in other ways only where another library has made them.
_MOST_PLANS = 16


class Executable:
    def __init__(self, gpu: Gpu, bound: Bound, own: OwnSwitch | None = None) -> None:
        self._gpu, self._bound, self._own, self._results = gpu, bound, own, bound.results
        read = {view.slot for each in bound.passes for view in each.inputs}
        # A scalar from the host travels with the arguments, so that nothing waits for a copy.
        self._uploads = {slot for slot in read if bound.slots[slot].shape}
        # These are for one set of limits.
        self._limits: object = None
        self._makers: list[Callable[[], Storage]] = []
        self._plans: dict[object, Plan] = {}

    def run(self, inputs: Sequence[Any], outs: Sequence[Any], stays: bool) -> list[Any]:
        results = self._gpu.locked(self._launch, inputs, outs, stays)
        for place, (shape, dtype) in enumerate(self._results):
            if (out := outs[place]) is None:
                made = results[place]
                results[place] = (
                    DeviceArray(shape, dtype, self._gpu.device, made)
                    if stays
                    else made.reshape(shape)
                )
            else:
                if not stays:
                    np.copyto(out, results[place].reshape(shape))
                results[place] = out
        return results

    def _launch(self, inputs: Sequence[Any], outs: Sequence[Any], stays: bool) -> list[Any]:
        gpu, is_guarded = self._gpu, guarding.get()
        if gpu.driver.limits is not self._limits:
            self._makers = [maker(gpu, math.prod(shape), dtype) for shape, dtype in self._results]
            self._plans, self._limits = {}, gpu.driver.limits
        arrays, forms = [], list[object]([is_guarded])
        for place, given in enumerate(inputs):
            if isinstance(given, DeviceArray):
                given = given.storage
            elif place in self._uploads:
                given = uploaded(gpu, given)
            arrays.append(given)
            forms.append(getattr(given, "form", None))
        for out, make, (shape, dtype) in zip(outs, self._makers, self._results, strict=True):
            if isinstance(out, DeviceArray):
                arrays.append(out.storage)
            else:
                arrays.append(blank(gpu, math.prod(shape), dtype) if is_guarded else make())
            forms.append(arrays[-1].form)
        (self._plans.get(key := tuple(forms)) or self._planned(key, arrays)).run(arrays)
        results = arrays[len(inputs) :]
        if stays:
            return results
        values = list(map(self._read, results))
        gpu.alarm.check()
        return values

    def hosted(self, arrays: Sequence[Any]) -> Hosted:
        """For inputs and results that lie as these do. All but scalars are borrowed."""
        given = [each.storage if isinstance(each, DeviceArray) else each for each in arrays]
        return self._gpu.locked(lambda: Hosted(self._gpu, self._plan(given, is_hosted=True)))

    def _planned(self, key: object, arrays: Sequence[Any]) -> Plan:
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        plan = self._plans[key] = self._plan(arrays, is_hosted=False)
        return plan

    def _plan(self, arrays: Sequence[Any], is_hosted: bool) -> Plan:
        slots = [
            slot_of(place, array)
            if isinstance(array, Storage)
            else Slot(place, self._bound.slots[place].dtype)
            for place, array in enumerate(arrays)
        ]
        plan = Plan(self._gpu, slots, is_hosted)
        passes.add_all(plan, self._bound, self._own)
        return plan

    def _read(self, result: Storage) -> Array:
        """Unfinished totals come in the one form that the host has for them."""
        if result.dtype != TOTAL:
            return result.read()
        [only] = self._bound.passes
        assert only.reduction is not None
        size = (
            width(only.graph.result_types[0]) // 8
            if only.graph
            else self._bound.slots[0].dtype.itemsize
        )
        linear = REDUCE.find(only.reduction.op).info.linear
        return result.read() if size == FLOAT64.itemsize else from_singles(result.read(), linear)

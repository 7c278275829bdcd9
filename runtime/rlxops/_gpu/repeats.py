"""Runs one call again and again, on other DeviceArrays of the same forms.

A small launch is over in a few microseconds, so this does only what may differ between two runs.
"""

import itertools
import math
from collections.abc import Iterable
from typing import Any

from rlxops._call import Call
from rlxops._gpu.plans import Plan
from rlxops._gpu.session import Session, scalar_bytes
from rlxops._gpu.storage import Storage, guarding, maker
from rlxops.core.device_array import DeviceArray


class Repeater:
    def __init__(self, session: Session, call: Call) -> None:
        self._session, self._limits = session, session.driver.limits
        given = session.inputs(call)
        self._scalars = scalar_bytes(call, given)
        # No array may be kept alive, and a Python number stays as it was converted.
        self._numbers = [None if isinstance(each, Storage) else each for each in given]
        self._call = call._replace(inputs=[])
        self._makers = [maker(session, math.prod(s), call.result_dtype) for s in call.result_shapes]
        # By whether the result goes straight into `out`, which may be laid out differently.
        self._plans: dict[bool, Plan] = {}

    def run(self, operands: Iterable[Any], out: DeviceArray | None) -> list[Any] | None:
        """None if the arrays are no longer to be laid out as they were."""
        session, call = self._session, self._call
        if session.driver.limits is not self._limits or guarding.get():
            return None
        results = session.locked(self._launch, operands, out)
        if out is not None:
            out.storage = out.storage.replaced_by(results[0])
            return [out]
        for index, shape in enumerate(call.result_shapes):
            results[index] = DeviceArray(shape, call.result_dtype, session.device, results[index])
        return results

    def _launch(self, operands: Iterable[Any], out: DeviceArray | None) -> list[Any]:
        arrays = self._numbers.copy()
        for index, operand in enumerate(operands):
            if type(operand) is DeviceArray:
                arrays[index] = operand.storage
        results: list[Any] = []
        if writes_out := out is not None and not any(map(out.storage.overlaps, arrays)):
            results.append(out.storage)
        else:
            for make in self._makers:
                results.append(make())
        arrays += results
        if (plan := self._plans.get(writes_out)) is None:
            plan = self._plans[writes_out] = self._planned(operands, arrays)
        plan.run(arrays, self._scalars)
        return results

    def _planned(self, operands: Iterable[Any], arrays: list[Any]) -> Plan:
        pairs = itertools.zip_longest(operands, self._numbers)
        inputs = [operand if number is None else number for operand, number in pairs]
        return self._session.plan(self._call._replace(inputs=inputs), arrays)

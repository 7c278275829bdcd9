"""Chooses the device for a bound program, and has that device's back end run it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops._binding import outs as outputs
from rlxops.base import default_rounding
from rlxops.base.device_names import AUTO, DeviceLike, DeviceRef, Named, parse_request
from rlxops.base.dtypes import DType, name_of, of_element
from rlxops.base.totals import TOTAL
from rlxops.core import log, probing
from rlxops.core.bound import Bound
from rlxops.core.device_array import DeviceArray
from rlxops.core.devices import Settings, settings
from rlxops.core.policy import CPU
from rlxops.core.sessions import Executable, Session, session_for
from rlxops.errors import DTypeError, MixedDevicesError
from rlxops_generated.devices import DEVICES

_ADVICE = "move them with to_device or .numpy()"
_CONVERT = "Convert the input first."
# Even by a device that takes no array of them.
_COMPUTED_EVERYWHERE = ("float32", "uint32")


class Dispatch:
    def __init__(self, bound: Bound) -> None:
        self.bound, self._no_outs = bound, (None,) * bound.result_count
        self._executables: dict[Session, Executable] = {}
        # The last device that was found to be usable, and under which settings.
        self._usable: tuple[object, object] = (None, None)

    def run(self, inputs: Sequence[Any], out: object, request: DeviceLike) -> list[Any]:
        outs = self._no_outs if out is None else outputs.checked(self.bound, out)
        current, home = settings(), _home(inputs, outs, request)
        if home is not None:
            if self._usable[0] is not home or self._usable[1] is not current:
                current.policy.check(home)
                self._usable = (home, current)
            return self._run_on(home, inputs, outs, current, stays=True)
        if means_cpu(request):
            return self._run_on(CPU, inputs, outs)
        size = max(math.prod(each.shape) for each in self.bound.passes)
        dtypes = tuple(slot.dtype for slot in self.bound.slots)
        return current.policy.run(
            request,
            work=lambda device: self._run_on(device, inputs, outs, current),
            trial=lambda device: self._run_on(device, inputs, self._no_outs),
            kind_of_work=(self.bound.work[:3], dtypes, size.bit_length()),
        )

    def executable_for(self, arrays: Sequence[Any], request: DeviceLike) -> Executable:
        """That of the device which holds these arrays, for a caller that runs it in its own way."""
        current, home = settings(), _home(arrays, (), request)
        assert home is not None
        executable = self.executable(current.policy.check(home))
        if current.reports:
            _report(home, self.bound, None, current.reported)
        return executable

    def executable(self, device: DeviceRef) -> Executable:
        session = session_for(device) if self._executables else None
        if session not in self._executables:
            if device != CPU:
                _check_dtypes(device, self.bound)
            session = session_for(device)
            self._executables[session] = default_rounding.run(session.prepare, self.bound)
        assert session is not None
        return self._executables[session]

    def _run_on(
        self,
        device: DeviceRef,
        inputs: Sequence[Any],
        outs: Sequence[Any],
        current: Settings | None = None,
        stays: bool = False,
    ) -> list[Any]:
        executable = self.executable(device)
        if current and current.reports:
            _report(device, self.bound, getattr(executable, "code", None), current.reported)
        if outs is self._no_outs:
            return executable.run(inputs, outs, stays)
        results = executable.run(inputs, outputs.writable(self.bound, inputs, outs), stays)
        return list(map(outputs.delivered, results, outs))


def means_cpu(request: object) -> bool:
    """Whether there is nothing to choose or to report."""
    names_it = isinstance(request, str | Named) and str(request) == CPU.label
    return (request is None or names_it) and settings().is_plain


def first_choice(inputs: Sequence[Any], outs: Sequence[Any], request: DeviceLike) -> Named:
    home = _home(inputs, outs, request)
    return home or (CPU if means_cpu(request) else settings().policy.first_choice(request))


def _home(inputs: Sequence[Any], outs: Sequence[Any], request: DeviceLike) -> DeviceRef | None:
    """The device that holds the call's data, if any does."""
    home, is_on_host = None, False
    for array in (*inputs, *outs):
        if isinstance(array, DeviceArray):
            if home is None:
                home = array.device
            elif array.device is not home and array.device != home:
                first, second = sorted((home, array.device), key=str)
                raise MixedDevicesError(
                    f"this call has arrays on {first} and on {second}; {_ADVICE}"
                )
        elif isinstance(array, np.ndarray):
            # A scalar may come from the host.
            is_on_host = is_on_host or array.ndim > 0 or any(array is out for out in outs)
    if home is None:
        return None
    if is_on_host and home != CPU:
        raise MixedDevicesError(f"this call has arrays on {home} and on the host; {_ADVICE}")
    if request is not None and (asked := parse_request(request)) not in (None, AUTO, home):
        raise MixedDevicesError(f"this call names {asked}, but its arrays are on {home}; {_ADVICE}")
    return home


def check_dtype(device: DeviceRef, dtype: DType, role: str, advice: str) -> None:
    dtypes = probing.adapter(device).dtypes
    if name_of(dtype) not in dtypes:
        listed = ", ".join(sorted(dtypes))
        raise DTypeError(f"{device} has no {name_of(dtype)}, {role}; it has {listed}. {advice}")


def _check_dtypes(device: DeviceRef, bound: Bound) -> None:
    def check(slot: int | None, dtype: DType, role: str, advice: str = _CONVERT) -> None:
        is_internal = slot is None or slot >= bound.input_count + bound.result_count
        if dtype != TOTAL and not (is_internal and name_of(dtype) in _COMPUTED_EVERYWHERE):
            check_dtype(device, dtype, role, advice)

    for each in bound.passes:
        for view in each.inputs:
            shape, dtype = bound.slots[view.slot]
            # A scalar is converted on the way, as a Python number would be.
            if shape or each.graph is None:
                check(view.slot, dtype, "the dtype of an input")
        for type in sorted(each.graph.types) if each.graph else ():
            check(None, of_element(type), f"in which this {bound.work.label} is computed")
        for place, view in enumerate(each.outputs):
            is_total = each.reduction and not place and bound.work.call != "pool"
            advice = "Choose one with dtype=." if is_total else _CONVERT
            check(view.slot, bound.slots[view.slot].dtype, "the dtype of the result", advice)


def _report(device: DeviceRef, bound: Bound, code: str | None, reported: set[str]) -> None:
    _, label, call, op = bound.work
    graph, dtype = bound.passes[-1].graph, bound.results[0].dtype
    if graph and call == "compare":
        dtype = of_element(graph.inputs[0])
    line = f"device={device} kernel={call} op={label} dtype={dtype}"
    if op and call in (schemes := DEVICES[device.kind.label].schemes):
        scheme = op.scheme(call, schemes)
        line += f" scheme={scheme} opcode={op.info.ids[scheme]}"
    line += f" code={code}" if code else ""
    if line not in reported:
        reported.add(line)
        log.show(line)

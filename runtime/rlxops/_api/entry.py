"""The one route from what a caller passes to a call's results. Every op takes it."""

import functools
import importlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rlxops._binding import front, places
from rlxops._binding.bind import Outcome, bind, forms_of, outcomes
from rlxops._binding.request import Request
from rlxops._interop import labels, mlx_arrays
from rlxops.base.dtypes import FLOAT64, INT64
from rlxops.base.promotion import NUMBERS, is_number
from rlxops.base.tracers import Tracer
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import PLAIN, as_array, is_lazy, scalar
from rlxops.errors import ArgumentError

_FINAL = frozenset((np.ndarray, DeviceArray, *NUMBERS))
_FINAL_OUTS = frozenset((np.ndarray, DeviceArray, type(None)))


def run(
    lengths: Sequence[int] | None,
    request: Request,
    arguments: tuple[Any, Any, Any],
    operands: Sequence[Any],
) -> tuple[list[Any], object]:
    """The results for our own arrays, and any plan. `arguments` are options, out and device."""
    _, out, device = arguments
    if request.program.has_places:
        request, operands = places.for_device(request, operands, out, device)
    binding, inputs = bind(request, operands)
    results = binding.dispatch.run(inputs, out, device)
    if lengths is None:
        return results, None
    return results, front.plan_for(
        binding, lengths, arguments, inputs, results, request.gives_tuple
    )


def _missed(
    lengths: Sequence[int] | None, work: Any, options: Any, out: Any, device: Any, *operands: Any
) -> tuple[Any, object]:
    """`work` is a request, or a function that makes one from the options."""
    request: Request = work if options is None else work(*options)
    outs = out if isinstance(out, tuple | list) else (out,)
    plan = None
    if _FINAL.issuperset(map(type, operands)) and _FINAL_OUTS.issuperset(map(type, outs)):
        if request.work.op and NUMBERS.keys() >= set(map(type, operands)):
            operands, lengths = _with_an_array(request, operands), None
        results, plan = run(lengths, request, (options, out, device), operands)
    elif tracers := [each for each in operands if isinstance(each, Tracer)]:
        if out is not None or device is not None:
            raise ArgumentError("a traced call takes neither out= nor device=")
        return tracers[0].take_call(request, options, operands), None
    elif "torch" in sys.modules and _gpu_tensors().are_all((*operands, *outs)):
        results = _gpu_tensors().run_checked(request, operands, out, device)
    else:
        named = dict(zip(request.program.names, operands, strict=True))
        results = _on_others(request, named, out, device)
    return tuple(results) if request.gives_tuple else results[0], plan


call = front.caller(_missed)


@functools.cache
def _gpu_tensors() -> Any:
    return importlib.import_module("rlxops._interop.gpu_tensors")


def _with_an_array(request: Request, numbers: Sequence[Any]) -> tuple[Any, ...]:
    """A built-in op computes as it does on arrays, and not as Python would."""
    voters, op, kind = request.program.voters, request.work.op, request.work.call
    ranks = {bool: 0, float: 1, int: 2}
    chosen = min(voters, key=lambda place: (ranks[type(numbers[place])], abs(numbers[place])))
    value = numbers[chosen]
    if op and type(value) is int and len(voters) > 1 and kind != "compare":
        value = scalar(value, INT64 if op.info.takes_integers and kind == "binary" else FLOAT64)
    array = as_array(value, request.program.names[chosen])
    return (*numbers[:chosen], array, *numbers[chosen + 1 :])


def converted(operands: Mapping[str, Any]) -> list[Any]:
    return [v if is_number(v) else as_array(v, name) for name, v in operands.items()]


def outcome(request: Request, operands: Mapping[str, Any]) -> Outcome:
    """Of the first result."""
    return outcomes(request, forms_of(converted(operands)))[0]


def _on_others(request: Request, operands: Mapping[str, Any], out: Any, device: Any) -> list[Any]:
    """For lists, and for the arrays of other libraries."""
    outs = out if isinstance(out, tuple | list) else (out,)
    if labels.are_among(*operands.values(), *outs):
        return _on_labelled(request, operands, out, device)

    def work(arrays: Mapping[str, Any], outs: Any) -> list[Any]:
        targets = outs if isinstance(outs, tuple | list) else (outs,)
        if any(map(is_lazy, (*arrays.values(), *targets))):
            from rlxops._interop import dask_graphs

            return dask_graphs.build(request, converted, arrays, outs, device)
        given = converted(arrays)
        if not (_FINAL.issuperset(map(type, given)) and _FINAL_OUTS.issuperset(map(type, targets))):
            return run(None, request, (None, outs, device), given)[0]
        found = call(request, None, outs, device, *given)
        return list(found) if request.gives_tuple else [found]

    if mlx_arrays.are_all(operands, out, device):
        return mlx_arrays.run(work, operands)
    if not any(
        hasattr(v, "__dlpack__") for v in (*operands.values(), *outs) if type(v) not in PLAIN
    ):
        return work(operands, out)
    from rlxops._interop import dlpack_import

    return dlpack_import.run(work, operands, out)


def _on_labelled(request: Request, operands: Mapping[str, Any], out: Any, device: Any) -> list[Any]:
    if out is None and len(request.program.body.results) > 1:
        # Each result has the labels of the inputs that it depends on.
        results = []
        for alone, read in map(request.only, range(len(request.program.body.results))):
            given = {n: v if n in read else labels.dtype_alone(v, n) for n, v in operands.items()}
            results += _on_others(alone, given, None, device)
        return results
    return labels.run(
        request.program,
        lambda given: outcome(request, given),
        lambda given, outs: _on_others(request, given, outs, device),
        operands,
        out,
    )

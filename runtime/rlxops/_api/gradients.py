"""The backward of a fused function: one call, which gives all gradients that are wanted."""

import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rlxops._api.entry import call, outcome
from rlxops._api.requests import request_for
from rlxops._binding.bind import outcomes, shape_of
from rlxops._binding.request import Form, Request
from rlxops._interop import labels
from rlxops.base.device_names import DeviceLike
from rlxops.base.dtypes import BOOL
from rlxops.errors import ArgumentError, ShapeError

_REMEMBERED = 512


def places_of(forward: Request, wrt: str | Iterable[str] | None) -> tuple[int, ...]:
    """Those of the inputs in `wrt`, or of all that can have a gradient."""
    program = forward.program
    if wrt is None:
        return program.voters
    offered = [program.names[place] for place in program.voters]
    names = list(wrt) if np.iterable(wrt) and not isinstance(wrt, str) else [wrt]
    for name in names:
        if not isinstance(name, str) or name not in offered:
            raise ArgumentError(f"wrt has {name!r}, but the gradients are: {', '.join(offered)}")
    return tuple(map(program.names.index, dict.fromkeys(names)))


def of_built_in(
    options: tuple[Any, ...], dy: Any, wrt: Any, device: DeviceLike, *operands: Any
) -> dict[str, Any]:
    """The `backward` of each op's function."""
    forward = request_for(*options)
    return backward(forward, operands, dy, places_of(forward, wrt), device)


def backward(
    forward: Request, operands: Sequence[Any], dy: Any, wrt: tuple[int, ...], device: DeviceLike
) -> dict[str, Any]:
    names, count = forward.program.names, len(forward.program.body.results)
    seeded: tuple[int, ...] = (0,)
    if count == 1:
        dys = [dy]
    elif not isinstance(dy, tuple) or len(dy) != count:
        raise ArgumentError(
            f"{forward.work.label} has {count} results, so dy must be a tuple of {count}"
        )
    elif not (dys := [each for each in dy if each is not None]):
        raise ArgumentError("dy must have the gradient of at least one result")
    else:
        seeded = tuple(place for place, each in enumerate(dy) if each is not None)
    if not wrt:
        return {}
    if labels.are_among(*dys, *operands):
        return _labelled(
            forward,
            dict(zip(names, operands, strict=True)),
            dict(zip(seeded, dys, strict=True)),
            wrt,
            device,
        )
    found = call(_request(forward, wrt, seeded), None, None, device, *operands, *dys)
    return dict(zip(map(names.__getitem__, wrt), found, strict=True))


@functools.lru_cache(_REMEMBERED)
def _request(forward: Request, wrt: tuple[int, ...], seeded: tuple[int, ...]) -> Request:
    return forward.gradients(wrt, seeded, functools.partial(_check, forward, seeded))


def _check(forward: Request, seeded: Sequence[int], forms: Sequence[Form]) -> None:
    count = len(forward.program.names)
    results = outcomes(forward, forms[:count])
    for place, dy in zip(seeded, map(shape_of, forms[count:]), strict=True):
        result, which = results[place], f"[{place}]" * (len(results) > 1)
        if result.dtype == BOOL and not result.reduction:
            advice = f", so dy{which} must be None" * bool(which)
            raise ArgumentError(
                f"{forward.work.label} has no backward: its result is a truth{advice}"
            )
        if dy and dy != result.result_shape:
            raise ShapeError(
                f"dy{which} has shape {dy}, but the result has shape {result.result_shape}"
            )


def _labelled(
    forward: Request,
    operands: Mapping[str, Any],
    dys: Mapping[int, Any],
    wrt: tuple[int, ...],
    device: DeviceLike,
) -> dict[str, Any]:
    """Each result has labels of its own, so each has a call of its own."""

    def of_result(place: int) -> dict[str, Any]:
        alone, _ = forward.only(place)
        return labels.gradients(
            alone.program,
            lambda given: outcome(alone, given),
            lambda dy, given: backward(alone, list(given.values()), dy, wrt, device),
            operands,
            dys[place],
        )

    parts = list(map(of_result, dys))
    return {
        name: functools.reduce(operator.add, (part[name] for part in parts)) for name in parts[0]
    }

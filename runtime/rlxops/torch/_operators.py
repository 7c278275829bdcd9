"""The operators that PyTorch's graphs hold: rlxops::forward, rlxops::backward and rlxops::results.

A schema has no list of mixed types, so each operator takes the tensors and then a "rest": the
program's key, `kinds`, the integers and the floats. A letter of `kinds` says where each value is.
`results` can run any program. The other two are for one result, and for its gradients.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.autograd import forward_ad

from rlxops._binding.request import Request
from rlxops.errors import ArgumentError, UnsupportedError
from rlxops.torch import _operations, _results, _running

Rest: TypeAlias = tuple[str, str, list[int], list[float]]
Runner: TypeAlias = Callable[[Rest, int, list[Tensor]], list[Tensor]]

_REST = "str key, str kinds, SymInt[] integers, float[] floats"
# A scalar is a tensor that had no axes until vmap gave it one. It promotes as it did before.
_TENSOR, _SCALAR, _TRUTH, _INTEGER, _FLOAT = "tsbif"
# The second stands for a tensor under torch.fx.symbolic_trace.
TENSORS = (Tensor, torch.fx.Proxy)


def split(key: str, values: Sequence[Any]) -> tuple[list[Tensor], Rest]:
    kinds, tensors, integers, floats = "", [], [], []
    for value in values:
        if isinstance(value, TENSORS):
            kinds += _TENSOR
            tensors.append(value)
        elif isinstance(value, (float, torch.SymFloat)):
            kinds += _FLOAT
            floats.append(value)
        elif isinstance(value, (bool, torch.SymBool)):
            kinds += _TRUTH
            integers.append(1 if value else 0)
        else:
            kinds += _INTEGER
            integers.append(value)
    return tensors, (key, kinds, integers, floats)


def with_scalars(
    are_scalars: Iterable[bool], key: str, kinds: str, integers: list[int], floats: list[float]
) -> Rest:
    """`are_scalars` has a flag for each tensor."""
    flags = iter(are_scalars)
    marked = (_SCALAR if kind in (_TENSOR, _SCALAR) and next(flags) else kind for kind in kinds)
    return key, "".join(marked), integers, floats


def joined(
    tensors: Sequence[Any], key: str, kinds: str, integers: Sequence[int], floats: Sequence[float]
) -> tuple[Request, list[Any]]:
    """The request, and its values in order."""
    whole, arrays = iter(integers), iter(tensors)
    sources = {
        _TENSOR: arrays,
        _SCALAR: arrays,
        _TRUTH: map(bool, whole),
        _INTEGER: whole,
        _FLOAT: iter(floats),
    }
    scalars = tuple(place for place, kind in enumerate(kinds) if kind == _SCALAR)
    return _operations.find(key, scalars), [next(sources[kind]) for kind in kinds]


def derived(key: str, rest: Rest, added: int) -> Rest:
    """Of a derivative, which takes that many more tensors."""
    return key, rest[1] + _TENSOR * added, rest[2], rest[3]


def places(rest: Rest, indices: Iterable[int]) -> list[int]:
    """Where some of the tensors stand among all values."""
    every = [place for place, kind in enumerate(rest[1]) if kind in (_TENSOR, _SCALAR)]
    return [every[index] for index in indices]


def as_results(
    tensors: Sequence[Any], dy: Any, wanted: Sequence[int], *rest: Any
) -> tuple[list[Any], Rest]:
    """From the arguments of `backward` to those of `results`."""
    return [*tensors, dy], derived(
        _operations.gradients_key(rest[0], places(rest, wanted)), rest, 1
    )


def run(rest: Rest, count: int, tensors: list[Tensor]) -> list[Tensor]:
    """Through the operator that suits. `count` is 0 for one result that comes in no tuple."""
    if not count:
        return [torch.ops.rlxops.forward.default(tensors, *rest)]
    if primal := _operations.primal_of(rest[0]):
        own = (primal[0], rest[1][:-1], rest[2], rest[3])
        wanted = list(map(places(own, range(len(tensors) - 1)).index, primal[1]))
        return list(torch.ops.rlxops.backward.default(tensors[:-1], tensors[-1], wanted, *own))
    found = torch.ops.rlxops.results.default(tensors, *rest)
    return [found[index] for index in range(count)]


def gradients(
    runner: Runner,
    rest: Rest,
    tensors: Sequence[Tensor],
    needed: Sequence[bool],
    dys: Sequence[Any],
) -> list[Tensor | None]:
    """For each tensor. A result whose dy is None adds nothing."""
    wanted = [index for index, is_needed in enumerate(needed) if is_needed]
    seeded = [place for place, dy in enumerate(dys) if dy is not None]
    if not (wanted and seeded):
        return [None] * len(needed)
    key = _operations.gradients_key(rest[0], places(rest, wanted), seeded)
    found = iter(
        runner(derived(key, rest, len(seeded)), len(wanted), [*tensors, *(dys[i] for i in seeded)])
    )
    return [next(found) if is_needed else None for is_needed in needed]


def _refuse_forward_mode() -> None:
    # PyTorch gives a custom op's result a tangent of zero, and hides the inputs' from its kernel.
    if forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled():
        raise ArgumentError(
            "a compiled or traced graph of rlxops has no forward-mode derivative; "
            "take it of the eager function, or with torch.func.jvp inside the compiled one"
        )


def _run(tensors: Sequence[Tensor], *rest: Any) -> list[Tensor]:
    _refuse_forward_mode()
    request, values = joined([tensor.resolve_neg() for tensor in tensors], *rest)
    found = _running.call(request, None, None, None, *values)
    return _results.as_promised(request, values, found if request.gives_tuple else [found])


def _fake(tensors: Sequence[Tensor], *rest: Any) -> list[Tensor]:
    _refuse_forward_mode()
    if torch.onnx.is_in_onnx_export():
        # After an error the exporter tries again in this way, and that would hide the error.
        raise UnsupportedError("export to ONNX from the module, and not from a captured graph")
    return _results.empty_results(*joined(tensors, *rest))


def _operator(name: str, schema: str, adapted: Any) -> Any:
    operator = torch.library.custom_op(
        f"rlxops::{name}", adapted(_run), mutates_args=(), schema=schema
    )
    operator.register_fake(adapted(_fake))
    return operator


def _one(work: Any) -> Any:
    return lambda *arguments: work(*arguments)[0]


def _gradients(work: Any) -> Any:
    def of_gradients(*arguments: Any) -> Any:
        tensors, rest = as_results(*arguments)
        return work(tensors, *rest)

    return of_gradients


results = _operator("results", f"(Tensor[] tensors, {_REST}) -> Tensor[]", lambda work: work)
forward = _operator("forward", f"(Tensor[] tensors, {_REST}) -> Tensor", _one)
backward = _operator(
    "backward", f"(Tensor[] tensors, Tensor dy, int[] wanted, {_REST}) -> Tensor[]", _gradients
)

"""The program behind a key, which is how an op is named in PyTorch's graphs.

A key is a built-in op's name or a fused function's recipe. For a row op or a pointwise op, a line
with its options follows. Then comes a line for each derivative.
"""

import ast
import functools
from collections.abc import Iterable

import torch

from rlxops._api import composites, recipes
from rlxops._api.requests import request_for
from rlxops._binding.request import Request
from rlxops.base.dtypes import parse
from rlxops.base.ops import UNARY
from rlxops.base.promotion import Rules
from rlxops.core.built_in import built_in
from rlxops_codegen.model import Composite
from rlxops_codegen.program.namespace import Namespace

_REMEMBERED = 1024


def _listed(places: Iterable[int]) -> str:
    return ",".join(map(str, places))


def key_with_options(key: str, options: list[object]) -> str:
    return f"{key}\nwith {options!r}"


def composite(key: str) -> tuple[Namespace, Composite]:
    if key.isidentifier():
        return built_in(), built_in().composites[key]
    parsed = recipes.parse(key)
    assert parsed.composite is not None
    return parsed.program.namespace, parsed.composite


def gradients_key(key: str, wrt: Iterable[int], seeded: Iterable[int] = (0,)) -> str:
    return f"{key}\nvjp {_listed(wrt)} {_listed(seeded)}"


def primal_of(key: str) -> tuple[str, list[int]] | None:
    """If it names the gradients of a first result: the key that has that result, and `wrt`."""
    earlier, _, last = key.rpartition("\n")
    if not (earlier and last.startswith("vjp") and last.endswith(" 0")):
        return None
    return earlier, list(map(int, last.split()[1].split(",")))


def tangents_key(key: str, wrt: Iterable[int]) -> str:
    return f"{key}\njvp {_listed(wrt)}"


def signature(key: str) -> tuple[tuple[str, ...], dict[str, float], int]:
    """The names of the inputs, the params with their defaults, and the count of results."""
    if key.isidentifier():
        return UNARY.family.args, dict(UNARY.find(key).info.params), 1
    parsed = recipes.parse(key)
    inputs = tuple(name for name in parsed.program.names if name not in parsed.params)
    return inputs, parsed.params, len(parsed.program.body.results)


@functools.lru_cache(_REMEMBERED)
def request(key: str, default: torch.dtype, scalars: tuple[int, ...] = ()) -> Request:
    """`scalars` are the places of the tensors that had no axes until vmap gave them one."""
    earlier, _, last = key.rpartition("\n")
    if last.startswith("with "):
        options = ast.literal_eval(last.removeprefix("with "))
        found = composites.request_for(*composite(earlier), *options)
    elif earlier:
        kind, *lists = last.split()
        places = (tuple(map(int, each.split(","))) for each in lists)
        primal = request(earlier, default)
        found = (
            primal.gradients(next(places), next(places))
            if kind == "vjp"
            else primal.tangents(*places)
        )
    else:
        found = request_for("unary", key) if key.isidentifier() else recipes.parse(key).request
    names = frozenset(found.program.names[place] for place in scalars)
    rules = Rules(parse(str(default).removeprefix("torch.")), names)
    return Request(found.program, found.work, rules, gives_tuple=found.gives_tuple)


def find(key: str, scalars: tuple[int, ...] = ()) -> Request:
    return request(key, torch.get_default_dtype(), *[scalars] * bool(scalars))

"""Makes fused functions and own ops, and keeps the names of those ops."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from rlxops._api import recipes
from rlxops._api.fused import DefinedOp, Fused
from rlxops._api.row_ops import DefinedRowOp
from rlxops._api.traced_functions import FusedFunction, traced
from rlxops.base.default_rounding import in_default_mode
from rlxops.base.ops import own_ops
from rlxops.core.built_in import built_in
from rlxops.core.faults import faults_as_errors
from rlxops.errors import ArgumentError, ExpressionError
from rlxops_codegen.diagnostics import Report
from rlxops_codegen.program.namespace import Definitions, Namespace
from rlxops_codegen.thread_locks import lock_across_forks

# The readers of own ops are slow to import, and `fuse` does without them.
if TYPE_CHECKING:
    from rlxops_codegen.yaml_nodes import Node

_defining = lock_across_forks()

# Pickles name these, and should outlast a move.
Fused.__module__ = DefinedOp.__module__ = DefinedRowOp.__module__ = "rlxops"
FusedFunction.__module__ = "rlxops"


def _namespace(own: Mapping[str, Definitions]) -> Namespace:
    return Namespace(built_in().spec, own)


def fuse(text: str | Callable[..., Any]) -> Fused:
    """A function that computes an expression, such as "silu(a) * b + a", in one pass.

    A Python function is traced once, here, so this also serves as a decorator.
    """
    if isinstance(text, Fused):
        return text
    if callable(text):
        return traced(text)
    if not isinstance(text, str):
        kind = type(text).__name__
        raise ArgumentError(f"fuse takes the text of an expression, or a function, not {kind}")
    parsed = recipes.read(text, _namespace(dict(own_ops)))
    if parsed.program.namespace.own:
        # As any other process will read it.
        return Fused(recipes.for_text(parsed))
    return Fused(functools.partial(recipes.for_text, parsed), parsed)


@functools.lru_cache(1024)
def fuse_built_ins(text: str) -> Fused:
    """For our own text, whose meaning no own op may change."""
    parsed = recipes.read(text, _namespace({}))
    return Fused(functools.partial(recipes.for_text, parsed), parsed)


@in_default_mode
def define(
    name: str,
    formula: str | None = None,
    *,
    kernel: str | None = None,
    grad: str | Mapping[str, str] | None = None,
    params: Mapping[str, float] | None = None,
    **keys: Any,
) -> DefinedOp:
    """An op of your own, from the keys of a spec entry. Later expressions can call it by name."""
    from rlxops_codegen.reading.formats import SPEC_VERSION
    from rlxops_codegen.user_code.user_ops import node_for

    if not isinstance(name, str):
        raise ArgumentError(f"an op's name is text, not {type(name).__name__}")
    given = {"formula": formula, "kernel": kernel, "grad": grad, "params": params, **keys}
    entry = {key: value for key, value in given.items() if value is not None}
    if functions := [key for key, value in entry.items() if callable(value)]:
        raise ExpressionError(
            f"{functions[0]} is text in the expression language, such as 'x * sigmoid(x)'; "
            "for a Python function, use fuse"
        )
    document = {"version": SPEC_VERSION, "ops": {name: entry}}
    return _added(node_for(document, "define"), Report())[name]


@in_default_mode
def load(path: str | os.PathLike[str]) -> dict[str, DefinedOp]:
    """Defines each op under `ops:` in a YAML file, or none if one has a fault."""
    from pathlib import Path

    from rlxops_codegen.yaml_nodes import load_file

    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"load takes a path, not {type(path).__name__}")
    report = Report()
    return _added(load_file(Path(path), report), report)


def defined(name: str) -> DefinedOp | None:
    """The own op that has this name now."""
    return _op(name, own_ops[name]) if name in own_ops else None


def _added(document: "Node | None", report: Report) -> dict[str, DefinedOp]:
    from rlxops_codegen.user_code.user_ops import read_definitions

    with _defining, faults_as_errors():
        unit = read_definitions(document, _namespace(own_ops), report)
        own_ops.update(dict.fromkeys(names := unit.document["ops"], unit))
        return {name: _op(name, unit) for name in names}


def _op(name: str, unit: Definitions) -> DefinedOp:
    kind = DefinedOp if name in unit.ops else DefinedRowOp
    return kind(functools.partial(recipes.for_op, name, unit))

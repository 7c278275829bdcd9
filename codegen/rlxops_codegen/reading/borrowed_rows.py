"""The built-in spec's reductions and composite ops, as another spec's row ops use them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Body, Call, Expr, Function
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.model import Backward, Composite, Op, Spec
from rlxops_codegen.reading.built_in import BuiltInImporter


class Borrowed:
    """Each goes by its built-in name here, and by its `key` in bodies."""

    def __init__(self, importer: BuiltInImporter, functions: Mapping[str, Function]) -> None:
        self._importer, self._functions = importer, functions
        self.reductions: dict[str, Op] = {}
        self.composites: dict[str, Composite] = {}
        if importer.names:
            self._borrow(importer.source())

    def key(self, name: str) -> str:
        return f"{self._importer.stem}_{name}"

    def _borrow(self, source: Spec) -> None:
        self.reductions = {name: self._reduction(op) for name, op in source.reductions.items()}
        self.composites = {name: self._composite(op) for name, op in source.composites.items()}

    def _function(self, function: Function | None) -> Any:
        if function is None:
            return None
        self._importer.library.called.add(name := self._importer.names[function.name])
        return self._functions.get(name)

    def _body(self, body: Body | None) -> Any:
        def renamed(node: Expr) -> Expr:
            if isinstance(node, Call):
                self._importer.library.called.add(name := self._importer.names[node.function])
                return replace(node, function=name)
            return (
                replace(node, op=self.key(node.op)) if isinstance(node, Row) and node.op else node
            )

        return body and ir.rewrite(body, renamed)

    def _reduction(self, op: Op) -> Op:
        assert op.reduction is not None
        steps = {key: self._function(step) for key, step in op.reduction.steps.items()}
        if backward := op.reduction.backward:
            totals = (
                replace(total, op=self.key(total.op), formula=self._body(total.formula))
                for total in backward.totals
            )
            backward = Backward(tuple(totals), self._body(backward.slope))
        reduction = replace(op.reduction, backward=backward, **steps)
        return replace(op, function=self._function(op.function), reduction=reduction)

    def _composite(self, op: Composite) -> Composite:
        bodies = {key: self._body(body) for key, body in _bodies(op)}
        operands = tuple(replace(each, default=self._body(each.default)) for each in op.operands)
        return replace(op, key=self.key(op.key), operands=operands, **bodies)


def _bodies(op: Composite) -> Iterator[tuple[str, Body]]:
    return ((key, value) for key, value in vars(op).items() if isinstance(value, Body))

"""The spec's functions on a library's tensors. Every branch is computed, and then one is chosen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rlxops.base.dtypes import of_element
from rlxops.errors import UnsupportedError
from rlxops_backends.graphs.library import Tensor
from rlxops_backends.graphs.primitives import Primitives
from rlxops_codegen.expr.evaluate import Domain, Evaluator
from rlxops_codegen.expr.ir import Call, Const, Function, Prim, Table, Type
from rlxops_codegen.expr.primitives import FIXED_TYPES
from rlxops_codegen.printing import routines
from rlxops_codegen.program.namespace import Namespace

_CASTS = ("to_float", "to_int", "to_uint")


class _Tensors(Domain):
    def __init__(self, primitives: Primitives, element: str) -> None:
        self._primitives, self._element = primitives, element

    def _type(self, type: Type) -> str:
        return "f32" if type is Type.FLOAT else FIXED_TYPES.get(type, self._element)

    def constant(self, const: Const) -> Tensor:
        return self._primitives.constant(const.value, self._type(const.type))

    def primitive(self, prim: Prim, args: Sequence[Tensor]) -> Tensor:
        given = self._type(prim.args[-1].type)
        if prim.name.startswith(routines.LIBM_PREFIX):
            return self.libm(prim.name.removeprefix(routines.LIBM_PREFIX), args)
        # Only a float that becomes an int needs more than a conversion: it saturates.
        if prim.name in _CASTS and not (given == "f32" and prim.type is Type.INT):
            return self._primitives.convert(args[0], self._type(prim.type))
        return self._primitives.apply(prim.name, given, *args)

    def libm(self, name: str, args: Sequence[Tensor]) -> Tensor:
        return self._primitives.libm(name, args)

    def lookup(self, table: Table, index: Tensor) -> Tensor:
        primitives, dtype = self._primitives, of_element(self._type(table.type))
        for name, end in (("max", 0), ("min", len(table.values) - 1)):
            index = primitives.apply(name, "i32", index, primitives.constant(end, "i32"))
        entries = primitives.library.constant(np.array(table.values).astype(dtype))
        return primitives.library.take(entries, index)

    def is_single(self, condition: Any) -> bool:
        return isinstance(condition, bool)

    def holds_anywhere(self, condition: Any) -> bool:
        return condition is not False

    def select(self, condition: Any, if_true: Any, if_false: Any) -> Tensor:
        """A loop keeps whether it is running as a Python truth, until that varies."""
        arms = (
            self._primitives.constant(arm, "bool") if isinstance(arm, bool) else arm
            for arm in (if_true, if_false)
        )
        return self._primitives.select(condition, *arms)


class Functions(Evaluator):
    """For one element type."""

    def __init__(self, namespace: Namespace, primitives: Primitives, element: str) -> None:
        domain = _Tensors(primitives, element)
        super().__init__(namespace.functions, domain, tables=namespace.spec.tables)
        self._namespace, self._element = namespace, element
        self._has_kernels = primitives.library.bitcast is not None or element != "f32"
        # By the identities of the arguments, which each entry keeps alive.
        self._known: dict[tuple[object, ...], tuple[Any, Sequence[Tensor]]] = {}

    def call(self, function: Function, args: Sequence[Any], derivative: int | None = None) -> Any:
        if (key := (function.name, derivative, *map(id, args))) not in self._known:
            self._known[key] = self._computed(function, args, derivative), args
        return self._known[key][0]

    def _computed(self, function: Function, args: Sequence[Any], derivative: int | None) -> Any:
        call = Call(function.name, (), derivative=derivative)
        usual = self._namespace.routine(call, self._element)
        if self._has_kernels or not function.has_meaning:
            return self.body(usual.body, usual.inputs, args)
        plain = replace(function, kernel=None, grad_kernels=(None,) * len(function.grads))
        meant = self._namespace.routine(call, self._element, plain)
        try:
            return self.body(meant.body, meant.inputs, args)
        except UnsupportedError as lack:
            # A kernel may do without what the formula needs.
            try:
                return self.body(usual.body, usual.inputs, args)
            except UnsupportedError:
                raise lack from None

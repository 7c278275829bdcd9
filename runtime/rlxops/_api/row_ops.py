"""The function that `define` returns for a row op."""

import functools
import importlib
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from rlxops._api import composites, traces
from rlxops._api.entry import call
from rlxops._api.fused import DefinedOp
from rlxops._binding.request import Request
from rlxops.base.device_names import DeviceLike
from rlxops.errors import ArgumentError
from rlxops_codegen.model import Composite


class DefinedRowOp(DefinedOp):
    """An own row op. It takes its arguments, params and `axis` as a built-in one does."""

    @property
    def _op(self) -> Composite:
        assert self._parsed.composite is not None
        return self._parsed.composite

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
        return inspect.Signature(
            [
                inspect.Parameter(name, kind, default=empty if default is ... else default)
                for name, default in self._op.signature.items()
            ]
        )

    @property
    def name(self) -> str:
        return self._op.name

    def __call__(
        self, /, *arrays: Any, out: Any = None, device: DeviceLike = None, **named: Any
    ) -> Any:
        request, operands = self._request(arrays, named)
        if traces.active and (trace := traces.among(operands)):
            trace.use(self._parsed.program.namespace.own)
            return trace.call(self.name, (), self._signature.bind(*arrays, **named).arguments)
        return call(request, None, out, device, *operands)

    def check(self, /, *, device: DeviceLike = "cpu", **params: float) -> Any:
        """Holds its float32 results and gradients to their bounds. Needs `rlxops[parity]`."""
        if unknown := sorted(params.keys() - dict(self._op.params).keys()):
            raise ArgumentError(f"{self.name} has no param {unknown[0]!r}")
        module = importlib.import_module("rlxops_tools.verify.row_op_check")
        return module.check(self, self._op, self._parsed.program.namespace, device, params)

    def _request(
        self, arrays: Sequence[Any], named: Mapping[str, Any]
    ) -> tuple[Request, list[Any]]:
        try:
            bound = self._signature.bind(*arrays, **named)
        except TypeError as error:
            raise ArgumentError(f"{self.name}{self._signature}: {error}") from None
        op, given = self._op, self._op.signature | bound.arguments
        absent = {each.name: given[each.name] is None for each in op.operands if each.default}
        options = (*map(given.__getitem__, op.options), *absent.values())
        request = composites.request_for(self._parsed.program.namespace, op, *options)
        return request, [not absent.get(name) and given[name] for name in request.program.names]

    def __repr__(self) -> str:
        return f"<rlxops op {self.name}{self._signature}>"

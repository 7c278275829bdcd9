"""Checks an own op, and says what came of it."""

import functools
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from rlxops import DefinedOp
from rlxops.base.default_rounding import in_default_mode
from rlxops.base.device_names import DeviceLike, DeviceRef
from rlxops.core.devices import resolve_device
from rlxops_codegen.model import Op
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle.extras import require
from rlxops_tools.verify.user_op_check import search
from rlxops_tools.verify.user_op_check.measure import Gauge, Measurement, UserOp
from rlxops_tools.verify.user_op_check.search import Advice, CallableFor


@in_default_mode
def check(
    op: DefinedOp,
    model: Op,
    namespace: Namespace,
    callable_for: CallableFor,
    device: DeviceLike,
    params: Mapping[str, float],
) -> "Check":
    """`DefinedOp.check` loads this by name, since the runtime does not import the tools."""
    for module in ("mpmath", "scipy.special"):
        require(module)
    return Check(UserOp(op, model, namespace), callable_for, resolve_device(device), params)


class Check:
    """True if the op passed. The search for a better kernel runs when it is first wanted."""

    def __init__(
        self, op: UserOp, callable_for: CallableFor, device: DeviceRef, params: Mapping[str, float]
    ) -> None:
        self._gauge = gauge = Gauge(op, device, params)
        self._callable_for, self.device = callable_for, device
        self.forward = gauge.measure(op, None)
        # A comparison has none.
        names = op.call.inputs[: len(op.model.function.grads)]
        self.backward = {name: gauge.measure(op, index) for index, name in enumerate(names)}

    @property
    def _parts(self) -> list[Measurement]:
        return [self.forward, *self.backward.values()]

    @property
    def passed(self) -> bool:
        return all(part.passed for part in self._parts)

    @property
    def worst(self) -> Measurement:
        """Of the result and the gradients, the one that is worst beside its bound."""
        return max(self._parts, key=lambda p: (not p.passed, p.error / max(p.bound, 0.5)))

    @functools.cached_property
    def advice(self) -> dict[str | None, Advice]:
        """For each part over its bound: by the gradient's argument, or None for the result."""
        return {
            part.gradient: search.advise(
                self._gauge, self._callable_for, None if index < 0 else index, part
            )
            for index, part in enumerate(self._parts, -1)
            if part.error > part.bound
        }

    @property
    def suggestion(self) -> dict[str, Any]:
        """Keywords for `define`: each `kernel` or `grad_kernel` that was found to pass."""
        cures = {name: advice.kernel for name, advice in self.advice.items() if advice.cures}
        keys: dict[str, Any] = {"kernel": cures.pop(None)} if None in cures else {}
        if cures:
            # The keyword replaces them all, so it carries those that stay.
            written = zip(self.backward, self._gauge.model.function.grad_kernels, strict=True)
            keys["grad_kernel"] = {name: body.text for name, body in written if body} | cures
        return keys

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        op = self._gauge.model
        pairs = zip(dict(op.function.params), self._gauge.param_values, strict=True)
        params = "".join(f", {name} = {value:g}" for name, value in pairs)
        yield f"{op.name} {'passed' if self else 'FAILED'} on {self.device} in float32{params}"
        for part in self._parts:
            yield f"  {part}"
            if advice := self.advice.get(part.gradient):
                yield textwrap.indent("\n".join(_advised(advice, part)), "    ")


def _advised(advice: Advice, part: Measurement) -> Iterator[str]:
    key = "kernel" if part.gradient is None else "grad_kernel"
    yield advice.cause
    if not advice.cures:
        yield f"no {key} that meets the bound was found, of {advice.tried} tried"
    if advice.kernel is None or (measured := advice.measured) is None:
        return
    if advice.cures:
        yield f"this {key} measures {measured.error:.3g} ULP:"
    else:
        yield (
            f"the closest fails at {measured.beyond_bound} of the hard inputs in place "
            f"of {part.beyond_bound}; near its worst, it measures {measured.error:.3g} ULP "
            f"at {measured.place}:"
        )
    yield textwrap.indent(advice.kernel, "  ")

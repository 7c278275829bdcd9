"""Checks an own row op, on parity's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlxops.base.default_rounding import in_default_mode
from rlxops.base.device_names import DeviceLike
from rlxops.core.devices import resolve_device
from rlxops_codegen.model import Composite, CompositeFamily
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.parity import composites, targets
from rlxops_tools.verify.parity.cases import CompositeCase, Worst


@dataclass(frozen=True, kw_only=True)
class _WithOwnOp(targets.Target):
    own: Any

    def function(self, op: Composite) -> Any:
        return self.own


@dataclass(frozen=True)
class RowCheck:
    """True if the op passed."""

    name: str
    device: str
    forward: Worst
    backward: dict[str, Worst]

    @property
    def worst(self) -> Worst:
        return max((self.forward, *self.backward.values()), key=lambda part: part.share)

    @property
    def passed(self) -> bool:
        return self.worst.passed

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        parts = {"forward": self.forward} | {
            f"gradient by {n}": w for n, w in self.backward.items()
        }
        lines = [f"{self.name} {'passed' if self else 'FAILED'} on {self.device} in float32"]
        for name, part in parts.items():
            within = (
                f"{part.error:.3g} {part.unit}, within {part.bound:g}" if part.error else "exact"
            )
            lines.append(f"  {name}: {within if part.passed else part.complaint()}")
        return "\n".join(lines)


@in_default_mode
def check(
    own: Any, op: Composite, namespace: Namespace, device: DeviceLike, params: Mapping[str, float]
) -> RowCheck:
    """`DefinedRowOp.check` loads this by name, since the runtime does not import the tools."""
    [found] = targets.find(resolve_device(device).label, None, cpu_bits=False)
    target = _WithOwnOp.extending(found, own=own)
    family = CompositeFamily("own", "", "", op.kind, (), {}, (op,), op.location)
    worst: dict[str, Worst] = {}
    for call in op.calls:
        case = CompositeCase(family, op, call, "float32", seed=0)
        tried = (replace(trial, params=dict(params)) for trial in composites.trials(case))
        with np.errstate(all="ignore"):
            for trial, truth, got in composites.results(namespace, case, target, tried):
                made = composites.worst_of(trial, truth, got, target.ieee)
                worst[truth.by] = max(worst.get(truth.by, made), made, key=lambda part: part.share)
    return RowCheck(op.name, target.device, worst.pop(""), worst)

"""The devices under test, and guarded calls on them."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

import rlxops as rx
from rlxops_backends.kernels.storage import guard_bytes
from rlxops_codegen.model import Composite
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify import host_emulation
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_trials import Trial
from rlxops_tools.verify.oracle.row_truths import Truth
from rlxops_tools.verify.parity.cases import AnyCase, Case, CompositeCase

EMULATION_FLAGS = {"emulated": "--emulate", "cpp": "--as-cpp", "compiled": "--compile-only"}
_GUARD_BYTES = 256
_GUARD = 0xA5


class OverrunError(Exception):
    """A call wrote outside its result, or changed an input."""


@dataclass(frozen=True)
class Target:
    # As `device=` takes it.
    device: str
    # The labels that this run speaks for: its own, and others with the same back end and adapter.
    labels: tuple[str, ...]
    adapter: str
    # A key of the evidence file's WAYS.
    how: str
    dtypes: frozenset[str]
    ieee: bool
    schemes: dict[str, str]
    compares_bits: bool = False
    # The options that a rerun needs.
    flags: tuple[str, ...] = ()

    @classmethod
    def extending(cls, target: "Target", **more: Any) -> Self:
        """The same device, with the further fields of a subclass."""
        return cls(**{each.name: getattr(target, each.name) for each in fields(Target)}, **more)

    @property
    def only_compiles(self) -> bool:
        return self.how == "compiled"

    @property
    def language(self) -> str:
        """A graph back end has none."""
        other = host_emulation.LANGUAGES.get(self.labels[0]) if self.how == "emulated" else None
        return other or DEVICES[self.labels[0]].language or ""

    @property
    def place(self) -> str:
        """The dtype of a place in a row."""
        return "int64" if "int64" in self.dtypes else "int32"

    def lacks(self, case: AnyCase) -> str:
        """What it would need to run the case at all."""
        return "" if case.dtype in self.dtypes else case.dtype

    @property
    def sums_gradients(self) -> bool:
        """Whether the code under test also sums a gradient over broadcast axes."""
        return True

    def cpu(self) -> "Target":
        """Whose bits an IEEE device must have."""
        return host()

    def launch(
        self, case: Case, operands: Sequence[Array], outs: Sequence[Array], keywords: dict[str, Any]
    ) -> None:
        out = outs[0] if len(outs) == 1 else tuple(outs)
        getattr(rx, case.call)(case.op.name, *operands, out=out, device=self.device, **keywords)

    def call(
        self,
        case: Case,
        operands: Sequence[Array],
        shapes: Sequence[tuple[int, ...]],
        dtype: str,
        keywords: dict[str, Any],
    ) -> list[Array]:
        """The results of one call, which have these shapes and this dtype."""
        return _with_guards(
            lambda outs: self.launch(case, operands, outs, keywords), operands, shapes, dtype
        )

    def adapted(self, trial: Trial) -> Trial | None:
        """As it can be run and judged here, if it can."""
        return trial if self.ieee else trial.without_subnormals()

    def function(self, op: Composite) -> Any:
        return getattr(rx, op.name)

    def call_composite(
        self, case: CompositeCase, trial: Trial, truths: Sequence[Truth]
    ) -> list[Array]:
        """An array for each truth."""
        arrays, function = trial.arrays(), self.function(trial.op)
        keywords = {**arrays, **trial.keywords, "device": self.device}
        dy = formats.rounded(trial.as_result(trial.dy), trial.dtype) if case.is_backward else None
        if self.only_compiles:
            (functools.partial(function.backward, dy) if case.is_backward else function)(**keywords)
            return [np.zeros(truth.values.shape, formats.dtype_of(truth.dtype)) for truth in truths]
        if not case.is_backward:
            [truth] = truths
            return _with_guards(
                lambda outs: function(**keywords, out=outs[0]),
                list(arrays.values()),
                [truth.values.shape],
                truth.dtype,
            )
        found: dict[str, Array] = {}
        _with_guards(
            lambda _: found.update(function.backward(dy, **keywords)), [*arrays.values()], [], ""
        )
        return [found[truth.by] for truth in truths]


def _with_guards(
    call: Callable[[list[Array]], object],
    operands: Sequence[Array],
    shapes: Sequence[tuple[int, ...]],
    dtype: str,
) -> list[Array]:
    # Filled with guard bytes throughout, so an element that is never written shows too.
    blocks = [_guarded(shape, dtype) for shape in shapes]
    outs = [out for _, out in blocks]
    before = [operand.tobytes() for operand in operands]
    with guard_bytes():
        call(outs)
    for block, out in blocks:
        if (np.concatenate([block[:_GUARD_BYTES], block[-_GUARD_BYTES:]]) != _GUARD).any():
            raise OverrunError(f"it wrote outside a result of shape {out.shape}")
    if before != [operand.tobytes() for operand in operands]:
        raise OverrunError(f"it changed an input of shape {operands[0].shape}")
    return outs


def _guarded(shape: tuple[int, ...], dtype: str) -> tuple[Array, Array]:
    kind = formats.dtype_of(dtype)
    block = np.full(int(np.prod(shape)) * kind.itemsize + 2 * _GUARD_BYTES, _GUARD, np.uint8)
    return block, block[_GUARD_BYTES:-_GUARD_BYTES].view(kind).reshape(shape)


def emulated(device: str, how: str | None) -> contextlib.AbstractContextManager[object]:
    """What makes a device usable where it cannot run."""
    if how not in EMULATION_FLAGS:
        return contextlib.nullcontext()
    if how == "emulated":
        return host_emulation.emulation(device)
    return (host_emulation.as_cpp if how == "cpp" else host_emulation.compile_only)(device)


def find(devices: str, how: str | None, *, cpu_bits: bool) -> list[Target]:
    """The targets for a list of devices and groups. A named device must be available."""
    if how is not None:
        names = [str(named.label) for named in rx.parse_device_list(devices)]
    else:
        names = rx.parse_bench_device_list(devices)
    found: dict[object, Target] = {}
    for name in names:
        way = host_emulation.best_way(name) if how == "emulated" else how
        target = _describe(name, way, cpu_bits)
        index = target.device.partition(":")[2]
        key = (DEVICES[target.labels[0]].backend, index, target.adapter, *target.schemes.values())
        if first := found.get(key):
            target = replace(first, labels=first.labels + target.labels)
        found[key] = target
    return list(found.values())


@functools.cache
def host() -> Target:
    return Target("cpu", ("cpu",), "", "hardware", frozenset(formats.NAMES), True, {})


def _describe(name: str, how: str | None, cpu_bits: bool) -> Target:
    [named] = rx.parse_device_list(name)
    with emulated(named.label, how):
        adapter = rx.describe_device(named)
    label = named.kind.label
    has_cpu_bits = adapter.ieee and label != host().device and how != "compiled"
    flags = [EMULATION_FLAGS[how]] if how else []
    return Target(
        device=named.label,
        labels=(label,),
        adapter=adapter.name,
        how=how or ("software" if adapter.is_software else "hardware"),
        dtypes=adapter.dtypes,
        ieee=adapter.ieee,
        schemes=dict(DEVICES[label].schemes),
        compares_bits=has_cpu_bits and cpu_bits,
        flags=(*flags, *["--no-cpu-bits"] * (has_cpu_bits and not cpu_bits)),
    )

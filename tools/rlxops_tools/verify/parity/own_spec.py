"""Devices that run the headers of a user's spec, in the back ends' own kernels."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import rlxops as rx
from rlxops.base.dtypes import element_of
from rlxops.core.bound import Bound, Reduction, Slot, Window, Work, one_pass
from rlxops.core.built_in import built_in
from rlxops.core.installed_spec import spec_folder
from rlxops.core.sessions import session_for
from rlxops_backends.kernels.executable import Executable
from rlxops_backends.kernels.user_spec import Headers, OwnSwitch
from rlxops_codegen import lock, symbols
from rlxops_codegen.diagnostics import SpecError, UsageError
from rlxops_codegen.emit import headers as emitter
from rlxops_codegen.languages import LANGUAGES
from rlxops_codegen.model import Composite, Kind, Member, Op, Spec
from rlxops_codegen.program.graph import BACKWARD, CALL, TRUTH, Graph, GraphBuilder, Node
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools.verify.host_emulation import cpp
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_trials import Trial
from rlxops_tools.verify.oracle.row_truths import Truth
from rlxops_tools.verify.parity import c_compiler, row_kernels, targets
from rlxops_tools.verify.parity.cases import AnyCase, Case, CompositeCase
from rlxops_tools.verify.parity.targets import Target

_MOST_COLUMNS_AS_CPP = 10_000


def load(folder: Path) -> Spec:
    try:
        return lock.with_signatures(load_spec(folder, for_gen=False), lock.read(folder))
    except SpecError as error:
        raise rx.ArgumentError(f"the spec in {folder} has faults:\n{error}") from error
    except (UsageError, OSError) as error:
        raise rx.ArgumentError(str(error)) from error


def overlooked() -> str | None:
    """A hint for those who expect `./spec` to be the default, as it is for `gen`."""
    theirs, ours = Path("spec/project.yaml"), spec_folder() / "project.yaml"
    with contextlib.suppress(OSError):
        if theirs.read_bytes().splitlines() != ours.read_bytes().splitlines():
            return "note: this run uses the built-in spec; for the one here, add --spec spec"
    return None


def unchecked(spec: Spec) -> dict[str, list[str]]:
    """By family, the ops that no switch or kernel computes."""

    def is_checked(op: Member) -> bool:
        return (
            op.kind is Kind.ROW
            if isinstance(op, Composite)
            else bool(isinstance(op, Op) and op.ids)
        )

    found = {
        family.name: [op.name for op in family.members if not is_checked(op)]
        for family in spec.numberings
    }
    return {name: ops for name, ops in found.items() if ops}


def meant(spec: Spec, built_in: Spec) -> Spec:
    """The ops that `means` a built-in one, with its math and their own family, name and ids."""
    families = []
    bases = [family for family in built_in.families if not family.extends]
    for own, source in itertools.product(spec.numberings, bases):
        known = built_in.ops_of(own.kind) if source.kind is own.kind else {}
        members = tuple(
            replace(known[each.built_in], **vars(each))
            for each in own.members
            if each.built_in in known and not isinstance(each, Op)
        )
        if members:
            families.append(replace(source, name=own.name, schemes=own.schemes, members=members))
    return replace(built_in, families=tuple(families), composite_families=())


def headers_of(spec: Spec) -> Headers:
    """The texts that `rlxops gen` writes."""
    made = {
        name: emitter.header(spec.in_language(name), LANGUAGES[name])
        for name in spec.project.languages
    }
    texts = {name: header.text for name, header in made.items()}
    return Headers(spec.project.prefix, texts, {name: each.index for name, each in made.items()})


@dataclass(frozen=True, kw_only=True)
class OwnTarget(Target):
    headers: Headers
    spec: Spec

    def lacks(self, case: AnyCase) -> str:
        if not self.language:
            return "a header to check, as a graph back end"
        if self.language not in self.headers.texts:
            return f"the {self.language} header, which the spec's `languages` leaves out"
        if isinstance(case, CompositeCase) and not row_kernels.runner_for(self):
            way = ", which --as-cpp has" * (self.language in cpp.PRELUDES)
            return f"a way to launch row kernels{way}"
        if isinstance(case, CompositeCase) and case.is_backward:
            reason = self._launcher.kernels_of(case.op.name).lacks
            return reason and f"a backward kernel of {case.op.name}: {reason}"
        return super().lacks(case)

    @functools.cached_property
    def _launcher(self) -> row_kernels.Launcher:
        return row_kernels.Launcher(self.spec, self)

    def adapted(self, trial: Trial) -> Trial | None:
        """A kernel takes every operand, and leaves the mean of a loss to its caller."""
        is_whole = len(trial.operands) == len(trial.op.operands) and trial.reduction == "none"
        # As C++, a group for each of so many columns would take minutes.
        is_slow = self.how == "cpp" and trial.layout.lines[1] > _MOST_COLUMNS_AS_CPP
        return super().adapted(trial) if is_whole and not is_slow else None

    def call_composite(
        self, case: CompositeCase, trial: Trial, truths: Sequence[Truth]
    ) -> list[Array]:
        found = zip(truths, self._launcher.run(trial, case.is_backward), strict=True)
        return [
            (trial.as_operand(t.by, lines) if t.by else trial.as_result(lines)).astype(t.dtype)
            for t, lines in found
        ]

    @property
    def sums_gradients(self) -> bool:
        return False

    def cpu(self) -> Target:
        return OwnTarget.extending(targets.host(), headers=self.headers, spec=self.spec)

    def launch(
        self, case: Case, operands: Sequence[Array], outs: Sequence[Array], keywords: dict[str, Any]
    ) -> None:
        family = case.family
        name = f"{self.headers.prefix}_{symbols.switch_name(family, case.scheme)}"
        opcode = case.op.ids[case.scheme]
        switch = OwnSwitch(self.headers, name, opcode, family.args, family.switch_params[-1])
        if case.op.reduction and case.op.reduction.linear:
            switch = switch._replace(linear=case.op.reduction.linear.value)
        is_cpu = self.labels[0] == targets.host().device
        session: Any = (
            c_compiler.session() if is_cpu else session_for(rx.resolve_device(self.device))
        )
        params = [
            np.array(keywords.get(name, default)) for name, default in case.op.function.params
        ]
        inputs = [*operands, *params]
        for bound, out in zip(_passes(case, inputs, outs, keywords), outs, strict=True):
            Executable(session.gpu, bound, switch).run(inputs, [out], False)


def _passes(
    case: Case, inputs: Sequence[Array], outs: Sequence[Array], keywords: dict[str, Any]
) -> Iterator[Bound]:
    """For each result, a pass of the one op that the spec's switch stands for."""
    work, slots = (
        Work(built_in(), case.op.name, case.call),
        [Slot(a.shape, a.dtype) for a in inputs],
    )
    shape = np.broadcast_shapes(*(slot.shape for slot in slots))
    for index, out in enumerate(outs):
        result, reduction, graph = Slot(out.shape, out.dtype), None, None
        if case.call == "reduce":
            reduction = Reduction(case.op.name, keywords["axis"])
        elif case.call == "pool":
            sizes = (keywords[name] for name in ("kernel", "stride", "dilation"))
            windows = tuple(map(Window, *sizes, *zip(*keywords["padding"], strict=True)))
            reduction = Reduction(case.op.name, (), windows, keywords["count_include_pad"])
        else:
            graph = _graph(
                case, len(inputs), element_of(inputs[0].dtype), element_of(out.dtype), index
            )
        yield one_pass(work, graph, shape, slots, [result], reduction)


def _graph(case: Case, count: int, given: str, made: str, index: int) -> Graph:
    graph, compares = GraphBuilder(), case.family.kind is Kind.COMPARE
    element = ("i8" if case.dtype == "bool" else given) if compares else made
    args = [graph.input(place, element) for place in range(count)]
    node = Node(CALL, TRUTH if compares else element, tuple(args))
    if case.call.endswith("_backward"):
        dy = args.pop(len(case.family.args))
        node = Node(BACKWARD, element, (*args, dy), derivative=index)
    return graph.whole([graph.add(node)])


def on(found: Sequence[Target], spec: Spec, folder: Path) -> list[Target]:
    """The same devices, with the spec's headers."""
    headers, own = headers_of(spec), list[Target]()
    has_c = targets.host().language in headers.texts
    for target in found:
        target = OwnTarget.extending(
            target, headers=headers, spec=spec.in_language(target.language)
        )
        flags = (*target.flags, "--spec", str(folder))
        if target.labels[0] == targets.host().device and has_c:
            target = replace(target, adapter=c_compiler.version())
        elif not (target.spec.project.has_bounds and spec.in_language("c").project.has_bounds):
            target = replace(target, compares_bits=False)
        elif target.compares_bits and not has_c:
            target, flags = replace(target, compares_bits=False), ("--no-cpu-bits", *flags)
        own.append(replace(target, flags=flags))
    return own

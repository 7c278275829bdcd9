"""Devices that run the headers of a user's spec, in the back ends' own kernels."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

import rlxops as rx
from rlxops._call import Call, Window
from rlxops._gpu.session import session_for
from rlxops._gpu.user_spec import Headers, OwnSwitch
from rlxops.core.installed_spec import spec_folder
from rlxops_codegen import lock, symbols
from rlxops_codegen.diagnostics import SpecError, UsageError
from rlxops_codegen.emit import headers as emitter
from rlxops_codegen.languages import LANGUAGES
from rlxops_codegen.model import Kind, Op, Spec
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.parity import c_compiler, targets
from rlxops_tools.verify.parity.cases import Case
from rlxops_tools.verify.parity.targets import Target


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
    """By family, the ops that no switch computes: those with no math, or with no id."""
    found = {
        family.name: [op.name for op in family.members if not (isinstance(op, Op) and op.ids)]
        for family in spec.numberings
    }
    return {name: ops for name, ops in found.items() if ops}


def meant(spec: Spec, built_in: Spec) -> Spec:
    """The ops that `means` a built-in one, with its math and their own family, name and ids."""
    families = []
    for own, source in itertools.product(spec.numberings, built_in.families):
        known = {op.name: op for op in source.ops if source.kind is own.kind}
        members = tuple(
            replace(known[each.built_in], **vars(each))
            for each in own.members
            if each.built_in in known and not isinstance(each, Op)
        )
        if members:
            families.append(replace(source, name=own.name, schemes=own.schemes, members=members))
    return replace(built_in, families=tuple(families))


def headers_of(spec: Spec) -> Headers:
    """The texts that `rlxops gen` writes."""
    made = {name: emitter.header(spec, LANGUAGES[name]) for name in spec.project.languages}
    texts = {name: header.text for name, header in made.items()}
    return Headers(spec.project.prefix, texts, {name: each.index for name, each in made.items()})


@dataclass(frozen=True, kw_only=True)
class OwnTarget(Target):
    headers: Headers

    @property
    def lacks(self) -> str:
        if self.language in self.headers.texts:
            return ""
        return f"the {self.language} header, which the spec's `languages` leaves out"

    @property
    def sums_gradients(self) -> bool:
        return False

    def cpu(self) -> Target:
        return _converted(targets.host(), self.headers)

    def launch(
        self, case: Case, operands: Sequence[Array], outs: Sequence[Array], keywords: dict[str, Any]
    ) -> None:
        family = case.family
        name = f"{self.headers.prefix}_{symbols.switch_name(family, case.scheme)}"
        opcode = case.op.ids[case.scheme]
        switch = OwnSwitch(self.headers, name, opcode, family.args, family.switch_params[-1])
        if case.op.reduction and case.op.reduction.linear:
            switch = switch._replace(linear=case.op.reduction.linear.value)
        is_cpu = self.language == targets.host().language
        session = c_compiler.session() if is_cpu else session_for(rx.resolve_device(self.device))
        session.run(_call(case, operands, outs, keywords), outs, False, switch)


def _call(
    case: Case, operands: Sequence[Array], outs: Sequence[Array], keywords: dict[str, Any]
) -> Call:
    result = dtype = outs[0].dtype
    if case.family.kind is Kind.COMPARE:
        dtype = np.dtype(np.int8) if case.dtype == "bool" else operands[0].dtype
    call = Call(case.call, None, list(operands), dtype, result, tuple(out.shape for out in outs))
    if case.call == "reduce":
        return call._replace(axes=keywords["axis"])
    if case.call == "pool":
        sizes = (keywords[name] for name in ("kernel", "stride", "dilation"))
        windows = map(Window, *sizes, *zip(*keywords["padding"], strict=True))
        return call._replace(
            windows=tuple(windows), count_include_pad=keywords["count_include_pad"]
        )
    params = case.op.function.params
    return call._replace(params=tuple(keywords.get(name, default) for name, default in params))


def _converted(target: Target, headers: Headers) -> OwnTarget:
    return OwnTarget(**{f.name: getattr(target, f.name) for f in fields(target)}, headers=headers)


def on(found: Sequence[Target], spec: Spec, folder: Path) -> list[Target]:
    """The same devices, with the spec's headers."""
    headers, own = headers_of(spec), list[Target]()
    has_c = targets.host().language in headers.texts
    for target in found:
        target = _converted(target, headers)
        flags = (*target.flags, "--spec", str(folder))
        if target.language == targets.host().language and has_c:
            target = replace(target, adapter=c_compiler.version())
        elif not spec.project.has_bounds:
            target = replace(target, compares_bits=False)
        elif target.compares_bits and not has_c:
            target, flags = replace(target, compares_bits=False), ("--no-cpu-bits", *flags)
        own.append(replace(target, flags=flags))
    return own

"""Reads a kernel file into the model, against a spec."""

import math
from collections.abc import Callable
from pathlib import Path

import rlxops as rx
from rlxops.base.device_names import parse_named
from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.model import Member, Numbering, Op, Spec
from rlxops_codegen.reading.kernels_format import KERNELS
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.yaml_nodes import load_file
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.user_kernels.model import (
    DERIVED_NAMES,
    INPUTS,
    OUTPUT,
    SCRATCH,
    SHAPE_NAMES,
    UserKernel,
)
from rlxops_tools.verify.user_kernels.size_expressions import SizeExpression, read_rule
from rlxops_tools.verify.user_kernels.slots import SlotReader

DEFAULT_TIMEOUT = 10.0
_MOST_SECONDS = 86400
_SUFFIXES = {
    "c": (".c", ".h"),
    "c++": (".cc", ".cpp", ".cxx", ".hpp"),
    "cuda": (".cu", ".cuh"),
    "glsl": (".comp", ".glsl"),
    "wgsl": (".wgsl",),
    "opencl": (".cl",),
}
# The keys that only some targets have. A target is a language, or for GLSL a back end.
_TARGETS = {
    "arguments": ("c", "c++", "cuda", "opencl"),
    "entry": ("c", "c++", "cuda", "opencl", "wgsl"),
    "bindings": ("vulkan", "opengl", "wgsl"),
    "push": ("vulkan",),
    "constants": ("vulkan", "wgsl"),
    "uniforms": ("opengl",),
    "flags": ("c", "c++", "cuda", "opencl", "vulkan"),
    "group": ("cuda", "opencl", "vulkan", "opengl", "wgsl"),
    "grid": ("cuda", "opencl", "vulkan", "opengl", "wgsl"),
    "shared": ("cuda",),
}
_ELEMENTWISE = tuple(call for call in INPUTS if call not in SHAPE_NAMES)
_CALLS = {
    "by": ("binary_backward",),
    "in_place": _ELEMENTWISE,
    "max_input": _ELEMENTWISE,
    "output_type": ("compare",),
    "fixed": tuple(SHAPE_NAMES),
    "channels_last": ("pool",),
    "ceil_mode": ("pool",),
    "count_include_pad": ("pool",),
}


def load_kernels(path: Path, spec: Spec) -> list[UserKernel]:
    """The checked kernels, or a SpecError with every fault."""
    report = Report()
    node = load_file(path, report)
    document = KERNELS.read(node, report) if node else None
    report.raise_faults()
    assert document is not None
    if not document["kernels"]:
        report.error(document.key_at("kernels"), "there are no kernels here")
    readers = (
        _Reader(path.parent, fields, spec, report) for fields in document["kernels"].values()
    )
    kernels = [each.kernel(name) for name, each in zip(document["kernels"], readers, strict=True)]
    report.raise_faults()
    return list(filter(None, kernels))


class _Reader:
    def __init__(self, folder: Path, fields: Fields, spec: Spec, report: Report) -> None:
        self.folder, self.fields, self.spec, self.report = folder, fields, spec, report
        self.call: str = fields["call"]
        self.arrays = (*INPUTS[self.call], OUTPUT, SCRATCH)
        self.names: set[str] = set()

    def kernel(self, name: str) -> UserKernel | None:
        fields = self.fields
        sources = self._paths("source", Path.is_file, "file")
        language, family = self._language(sources[-1]), self._family()
        device = self._device(language) if language else None
        scheme = self._scheme(family) if family else None
        if not (language and device and family and scheme):
            return None
        target = str(DEVICES[parse_named(device).kind.label].backend)
        target = target if language == "glsl" else language
        self._check_keys(target)
        params = max(
            (len(m.function.params) for m in family.members if isinstance(m, Op)), default=0
        )
        self.known = {
            *("opcode", "size", "results", *(f"{array}_offset" for array in self.arrays)),
            *(*SHAPE_NAMES.get(self.call, ()), *DERIVED_NAMES.get(self.call, ())),
            *(f"param_{index}" for index in range(params)),
        }
        group = self._axes("group")
        self.known |= {"group"} if group else set()
        slots = SlotReader(target, self.arrays, self._rule, self.report)
        members = self._members(family, scheme)
        kernel = UserKernel(
            name=name,
            language=language,
            device=device,
            sources=sources,
            folder=self.folder,
            include=self._paths("include", Path.is_dir, "folder"),
            defines={
                macro: self._rule(value["value"]) if isinstance(value, Fields) else value.text
                for macro, value in fields.section("defines").items()
            },
            flags=tuple(flag.text for flag in fields.get("flags", ())),
            constants=slots.scalars(fields.section("constants")),
            call=self.call,
            derivative=int(fields.get("by") == "b") if "dy" in self.arrays else None,
            family=family,
            scheme=scheme,
            members=members,
            entries=self._entries(members),
            slots=tuple(slots.slots(fields)),
            group=group,
            grid=self._axes("grid"),
            shared=self._rule(fields["shared"]) if "shared" in fields else None,
            names=frozenset(self.names),
            in_place=fields.get("in_place"),
            zeroed=fields.get("zeroed", False),
            output_type=fields.get("output_type", "f32"),
            multiple=fields.get("multiple", 1),
            max_input=fields.get("max_input", math.inf),
            fixed=dict(fields.section("fixed")),
            channels_last=fields.get("channels_last", False),
            ceil_mode=fields.get("ceil_mode", False),
            count_include_pad=fields.get("count_include_pad", False),
            timeout=fields.get("timeout", DEFAULT_TIMEOUT),
        )
        self._check_arrays(kernel)
        self._check_shapes(kernel)
        self._check_choice_of_op(kernel)
        return kernel

    def _fault(self, key: str, message: str) -> None:
        self.report.error(self.fields.at(key), message)

    def _rule(self, code: Scalar) -> SizeExpression:
        rule = read_rule(code, self.known, self.report)
        self.names |= rule.names
        return rule

    def _axes(self, key: str) -> tuple[SizeExpression, ...]:
        if len(codes := self.fields.get(key, ())) > 3:
            self._fault(key, f"a {key} has at most three axes")
        return tuple(map(self._rule, codes))

    def _paths(self, key: str, exists: Callable[[Path], bool], noun: str) -> tuple[Path, ...]:
        for node in self.fields.get(key, ()):
            try:
                if not exists(self.folder / node.text):
                    self.report.error(
                        node.location, f"there is no {noun} {self.folder / node.text}"
                    )
            except OSError as error:
                self.report.error(node.location, f"cannot read this {noun}: {error.strerror}")
        return tuple(self.folder / node.text for node in self.fields.get(key, ()))

    def _language(self, source: Path) -> str | None:
        by_suffix = (name for name, suffixes in _SUFFIXES.items() if source.suffix in suffixes)
        language: str | None = self.fields.get("language") or next(by_suffix, None)
        if not language:
            self._fault("source", f"give its 'language', one of: {', '.join(_SUFFIXES)}")
        return language

    def _device(self, language: str) -> str | None:
        spoken = "c" if language == "c++" else language
        able = [label for label, info in DEVICES.items() if info.language == spoken]
        try:
            named = parse_named(self.fields.get("device", able[0]))
        except rx.ParseDeviceError as error:
            self._fault("device", str(error))
            return None
        if named.kind.label in able:
            return named.label
        self._fault("device", f"{named.label} does not run {language}; {', '.join(able)} can")
        return None

    def _family(self) -> Numbering | None:
        able = {f.name: f for f in self.spec.numberings if f.kind and self.call in f.kind.calls}
        name = self.fields.get("family")
        if name in able or (name is None and len(able) == 1):
            return able[name or next(iter(able))]
        if not able:
            self._fault("call", f"no family of the spec has a kind with the call {self.call}")
        elif name is None:
            self._fault("call", f"give its 'family', one of: {', '.join(able)}")
        else:
            hint = suggestion(name, able, or_list=True)
            self._fault("family", f"'{name}' is no family with the call {self.call}{hint}")
        return None

    def _scheme(self, family: Numbering) -> str | None:
        names = [scheme.name for scheme in family.schemes]
        name: str | None = self.fields.get("scheme", family.calls.get(self.call))
        if name in names:
            return name
        hint = suggestion(name or "", names, or_list=True)
        self._fault("scheme", f"give a 'scheme' that {family.name} has{hint}")
        return None

    def _members(self, family: Numbering, scheme: str) -> tuple[Member, ...]:
        known, entry = {member.name: member for member in family.members}, self.fields.get("entry")
        key = "entry" if isinstance(entry, Fields) else "ops"
        if key == "entry" and "ops" in self.fields:
            self._fault("ops", "the ops are those that 'entry' lists, so leave this out")
        numbered = [name for name, member in known.items() if scheme in member.ids]
        names = list(dict.fromkeys(self.fields.get(key, numbered)))
        places = dict(self.fields.located(key))
        for name in names:
            place = places.get(name) or self.fields.at(key)
            place = entry.key_at(name) if isinstance(entry, Fields) else place
            if name not in known:
                hint = suggestion(name, known, or_list=True)
                self.report.error(place, f"{family.name} has no op '{name}'{hint}")
            elif name not in numbered:
                self.report.error(place, f"'{name}' has no id in the scheme {scheme}")
        if not names:
            self._fault(key, "it has no ops")
        members = (known[name] for name in names if name in numbered)
        return tuple(sorted(members, key=lambda member: member.ids[scheme]))

    def _entries(self, members: tuple[Member, ...]) -> dict[str, str]:
        entry = self.fields.get("entry", "main")
        return dict(entry) if isinstance(entry, Fields) else {m.name: entry for m in members}

    def _check_keys(self, target: str) -> None:
        fields = self.fields
        for table, mine in ((_TARGETS, target), (_CALLS, self.call)):
            for key, owners in table.items():
                is_plain_entry = key == "entry" and fields.get(key) == "main"
                if key in fields and mine not in owners and not is_plain_entry:
                    message = f"'{key}' is not for {mine}, but for: {', '.join(owners)}"
                    self.report.error(fields.key_at(key), message)
        needed = ["arguments", "entry"] if target in _TARGETS["arguments"] else ["bindings"]
        if target in ("cuda", "opencl") or (target in _TARGETS["grid"] and "grid" not in fields):
            needed.append("group")
        if self.call in _CALLS["by"]:
            needed.append("by")
        for key in needed:
            if key not in fields:
                self.report.error(fields.location, f"missing key '{key}'")
        for key, most in (("timeout", _MOST_SECONDS), ("max_input", math.inf)):
            if not 0 < fields.get(key, 1) <= most:
                self._fault(key, f"expected a number above 0, up to {most}")
        for name in fields.section("constants") if target == "vulkan" else ():
            if not (name.isascii() and name.isdigit()):
                message = "give a specialization constant by its constant_id"
                self.report.error(fields["constants"].key_at(name), message)

    def _check_arrays(self, kernel: UserKernel) -> None:
        key = "arguments" if "arguments" in self.fields else "bindings"
        if key not in self.fields:
            return
        place, buffers = self.fields.key_at(key), {s.arrays for s in kernel.slots if s.arrays}
        given = {array for arrays in buffers for array in arrays}
        if same := kernel.in_place:
            if same not in INPUTS[self.call]:
                self._fault("in_place", f"expected one of: {', '.join(INPUTS[self.call])}")
            if kernel.zeroed or kernel.output_type == "u8":
                self._fault("in_place", "an output in place is not zeroed, and has 4-byte elements")
            if sum(same in arrays or OUTPUT in arrays for arrays in buffers) > 1:
                self._fault("in_place", f"'{same}' and 'output' are one, so name just one of them")
            given |= {same, OUTPUT} if given & {same, OUTPUT} else set()
        for array in self.arrays:
            if array not in given and array != SCRATCH:
                self.report.error(place, f"no buffer holds '{array}'")
        for arrays in sorted(buffers):
            for array in arrays[1:]:
                if array in self.arrays and f"{array}_offset" not in kernel.names:
                    message = f"'{array}' shares a buffer, so the kernel needs {array}_offset"
                    self.report.error(place, message)

    def _check_shapes(self, kernel: UserKernel) -> None:
        known, fixed = SHAPE_NAMES.get(self.call), self.fields.section("fixed")
        if not known:
            return
        for name, value in fixed.items():
            if name not in known:
                hint = suggestion(name, known, or_list=True)
                self.report.error(fixed.key_at(name), f"unknown name '{name}'{hint}")
            elif not value and not name.startswith("pad"):
                self.report.error(fixed.at(name), f"{name} is at least 1")
        told = kernel.names | set(fixed)
        needed = ("length", "size") if self.call == "reduce" else ("kernel", "kernel_w")
        if told.isdisjoint(needed):
            message = f"nothing tells the kernel its {needed[0]}; pass it, or give it in 'fixed'"
            self.report.error(self.fields.location, message)

    def _check_choice_of_op(self, kernel: UserKernel) -> None:
        has_one_entry = not isinstance(self.fields.get("entry"), Fields)
        if len(kernel.members) > 1 and has_one_entry and "opcode" not in kernel.names:
            message = "nothing tells the kernel its op; pass opcode, or name its one op in 'ops'"
            self.report.error(self.fields.location, message)

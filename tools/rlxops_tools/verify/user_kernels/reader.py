"""Reads a kernel file into the model, against a spec."""

import math
from pathlib import Path

import rlxops as rx
from rlxops.base.device_names import parse_named
from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.expr.ir import Type
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.model import Composite, Member, Op, Spec
from rlxops_codegen.reading.kernels_format import FLOAT_TYPES, KERNELS
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.yaml_nodes import load_file
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.user_kernels import consistency
from rlxops_tools.verify.user_kernels.model import (
    COMPOSITE_CALLS,
    DERIVED_NAMES,
    INPUT,
    INPUTS,
    OUTPUT,
    SCRATCH,
    SHAPE_NAMES,
    OpSettings,
    Tolerance,
    UserKernel,
)
from rlxops_tools.verify.user_kernels.numbering import Choice, read_choice
from rlxops_tools.verify.user_kernels.passes import PassReader, read_defines
from rlxops_tools.verify.user_kernels.size_expressions import Rules

DEFAULT_TIMEOUT = 10.0
SUFFIXES = {
    "c": (".c", ".h"),
    "c++": (".cc", ".cpp", ".cxx", ".hpp"),
    "cuda": (".cu", ".cuh"),
    "glsl": (".comp", ".glsl"),
    "wgsl": (".wgsl",),
    "opencl": (".cl",),
    "msl": (".metal",),
    "hlsl": (".hlsl", ".hlsli"),
}
# The language of the devices that run each of these.
_RUN_AS = {"c++": "c", "hlsl": "glsl"}


def language_of(path: Path) -> str | None:
    # A compiler takes .C for C++.
    suffix = ".cc" if path.suffix == ".C" else path.suffix.lower()
    return next((name for name, suffixes in SUFFIXES.items() if suffix in suffixes), None)


def load_kernels(
    path: Path, spec: Spec, scratch: Path, folder: Path | None = None
) -> list[UserKernel]:
    """The checked kernels, or a SpecError with every fault. They need `scratch` to last.

    Paths start at `folder`, which is the file's own unless it is given.
    """
    report = Report()
    node = load_file(path, report)
    document = KERNELS.read(node, report) if node else None
    report.raise_faults()
    assert document is not None
    if not document["kernels"]:
        report.error(document.key_at("kernels"), "there are no kernels here")
    tolerance = _tolerance(document, Tolerance(), report)
    kernels = [
        _Reader(folder or path.parent, scratch, fields, report).kernel(name, spec, tolerance)
        for name, fields in document["kernels"].items()
    ]
    report.raise_faults()
    return list(filter(None, kernels))


def _tolerance(fields: Fields, outer: Tolerance, report: Report) -> Tolerance:
    given = fields.get("tolerance")
    if not isinstance(given, Fields):
        return Tolerance(driver=given == "driver") if given else outer
    for key in ("ulp", "atol"):
        if given.get(key, 0) < 0:
            report.error(given.at(key), "expected a number from 0")
    return outer._replace(**given)


def params_of(member: Member) -> dict[str, float]:
    if isinstance(member, Op):
        return dict(member.function.params)
    return dict(member.params) if isinstance(member, Composite) else {}


class _Reader:
    def __init__(self, folder: Path, scratch: Path, fields: Fields, report: Report) -> None:
        self._folder, self._fields, self._report = folder, fields, report
        self._call: str = fields["call"]
        self._rules = Rules(report)
        self._passes = PassReader(folder, scratch, self._rules, report)

    def _host(self, node: Scalar) -> Path | None:
        path = self._passes.path(node, Path.is_file, "file")
        self._passes.hosts += filter(None, [path])
        return path

    def kernel(self, name: str, spec: Spec, tolerance: Tolerance) -> UserKernel | None:
        fields, call, report = self._fields, self._call, self._report
        launches = [each.over(fields) for each in fields.get("passes", ())] or [fields]
        language = self._language(launches[-1])
        device = language and self._device(language)
        choice = read_choice(fields, spec, self._host, report)
        if not (language and device and choice):
            return None
        target = str(DEVICES[parse_named(device).kind.label].backend)
        target = target if language == "glsl" else language
        types = self._types(choice.members)
        params = [params_of(member) for member in choice.family.members]
        self._rules.known = {
            *("opcode", "size", "results", "subgroup"),
            *(f"{array}_offset" for array in (*types, SCRATCH)),
            *(*SHAPE_NAMES.get(call, ()), *DERIVED_NAMES.get(call, ())),
            *(f"param_{index}" for index in range(max(map(len, params), default=0))),
            *(name for member in choice.members for name in params_of(member)),
        }
        self._rules.define(fields.section("let"))
        ops = [member.name for member in choice.members]
        passes = tuple(self._passes.read(each, target, types, ops) for each in launches)
        settings = self._settings(choice, _tolerance(fields, tolerance, report))
        kernel = UserKernel(
            name=name,
            language=language,
            device=device,
            folder=self._folder,
            hosts=tuple(self._passes.hosts),
            passes=passes,
            call=call,
            by=fields.get("by", INPUT) if "dy" in types else None,
            family=choice.family,
            scheme=choice.scheme,
            numbering=choice.origin,
            members=choice.members,
            settings=settings,
            notes=choice.notes,
            names=frozenset(self._rules.names),
            types=types,
            in_place=fields.get("in_place"),
            zeroed=fields.get("zeroed", False),
            multiple=fields.get("multiple", 1),
            max_length=fields.get("max_length", 2**31),
            fixed=dict(fields.section("fixed")),
            channels_last=fields.get("channels_last", False),
            ceil_mode=fields.get("ceil_mode", False),
            count_include_pad=fields.get("count_include_pad", False),
            timeout=fields.get("timeout", DEFAULT_TIMEOUT),
        )
        consistency.check(kernel, fields, launches[-1], report)
        return kernel

    def _language(self, launch: Fields) -> str | None:
        if "source" not in launch:
            self._report.error(launch.location, "missing key 'source'")
            return None
        last = Path(getattr(launch["source"][-1], "text", ""))
        language: str | None = launch.get("language") or language_of(last)
        if not language:
            message = f"give its 'language', one of: {', '.join(SUFFIXES)}"
            self._report.error(launch.at("source"), message)
        return language

    def _device(self, language: str) -> str | None:
        spoken, place = _RUN_AS.get(language, language), self._fields.at("device")
        able = [label for label, info in DEVICES.items() if info.language == spoken]
        able = able[:1] if language in ("c", *_RUN_AS) else able
        try:
            named = parse_named(self._fields.get("device", able[0]))
        except rx.ParseDeviceError as error:
            self._report.error(place, str(error))
            return None
        if named.kind.label in able:
            return named.label
        message = f"{named.label} does not run {language}; {', '.join(able)} can"
        self._report.error(place, message)
        return None

    def _types(self, members: tuple[Member, ...]) -> dict[str, str]:
        """Of each array that its ops can have."""
        fields, given = self._fields, self._fields.get("types", "f32")
        usual = "f32" if isinstance(given, Fields) else given
        types = dict.fromkeys((*INPUTS[self._call], OUTPUT), usual)
        for op in (member for member in members if isinstance(member, Composite)):
            for name, each in zip(
                [INPUT, *(o.name for o in op.operands[1:])], op.operands, strict=True
            ):
                types[name] = usual if each.role.has_gradient else "i32"
            types[OUTPUT] = usual if op.formula.results[0].type is Type.FLOAT else "i32"
        types[OUTPUT] = fields.get(
            "output_type", "f32" if self._call == "compare" else types[OUTPUT]
        )
        for name, type in given.items() if isinstance(given, Fields) else ():
            is_free = self._call in COMPOSITE_CALLS or (name, self._call) == (OUTPUT, "compare")
            if name not in types:
                message = f"unknown array '{name}'{suggestion(name, types, or_list=True)}"
                self._report.error(given.key_at(name), message)
            elif type not in FLOAT_TYPES and not is_free:
                self._report.error(given.at(name), f"expected one of: {', '.join(FLOAT_TYPES)}")
            else:
                types[name] = type
        return types

    def _settings(self, choice: Choice, tolerance: Tolerance) -> dict[str, OpSettings]:
        fields, by_op, found = self._fields, self._fields.section("for_op"), {}
        for name in by_op.keys() - {member.name for member in choice.members}:
            hint = suggestion(name, [member.name for member in choice.members], or_list=True)
            self._report.error(by_op.key_at(name), f"this kernel has no op '{name}'{hint}")
        for member in choice.members:
            own, known = by_op.section(member.name), params_of(member)
            params = own.section("params").over(fields.section("params"))
            for name in params.keys() - known.keys():
                message = f"{member.name} has no param '{name}'{suggestion(name, known)}"
                self._report.error(params.key_at(name), message)
            if (max_input := own.over(fields).get("max_input", math.inf)) <= 0:
                self._report.error(own.over(fields).at("max_input"), "expected a number above 0")
            found[member.name] = OpSettings(
                choice.ids[member.name],
                read_defines(own, self._rules),
                _tolerance(own, tolerance, self._report),
                known | params,
                max_input,
            )
        return found

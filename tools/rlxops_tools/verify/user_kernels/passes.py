"""Reads how a kernel is built and launched."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.reading.shapes import Fields
from rlxops_tools.hosts import strings
from rlxops_tools.hosts.syntax import HostError
from rlxops_tools.verify.user_kernels.model import Defines, Pass
from rlxops_tools.verify.user_kernels.size_expressions import Rules, SizeExpression
from rlxops_tools.verify.user_kernels.slots import SlotReader

_FUNCTIONS = ("c", "c++", "cuda", "opencl", "msl")
_GROUPS = ("cuda", "opencl", "vulkan", "opengl", "wgsl", "msl", "hlsl")
# The keys that only some targets have. A target is a language, or for GLSL a back end.
_TARGETS = {
    "arguments": _FUNCTIONS,
    "entry": (*_FUNCTIONS, "wgsl", "hlsl"),
    "bindings": ("vulkan", "opengl", "wgsl", "hlsl"),
    "push": ("vulkan", "hlsl"),
    "constants": ("vulkan", "wgsl", "msl", "hlsl"),
    "uniforms": ("opengl",),
    "flags": (*_FUNCTIONS, "vulkan", "hlsl"),
    "group": _GROUPS,
    "grid": _GROUPS,
    "threads": ("msl",),
    "shared": ("cuda",),
}


def read_defines(fields: Fields, rules: Rules) -> Defines:
    return {
        macro: rules.read(value["value"]) if isinstance(value, Fields) else value.text
        for macro, value in fields.section("defines").items()
    }


class PassReader:
    def __init__(self, folder: Path, scratch: Path, rules: Rules, report: Report) -> None:
        """Source from a host's string is put in `scratch`."""
        self._folder, self._scratch, self._rules, self._report = folder, scratch, rules, report
        self.hosts: list[Path] = []

    def path(self, node: Scalar, exists: Callable[[Path], bool], noun: str) -> Path | None:
        try:
            if exists(path := self._folder / node.text):
                return path
            self._report.error(node.location, f"there is no {noun} {path}")
        except OSError as error:
            self._report.error(node.location, f"cannot read this {noun}: {error.strerror}")
        return None

    def _sources(self, fields: Fields) -> Iterator[Path | None]:
        for source in fields.get("source", ()):
            if not isinstance(source, Fields):
                yield self.path(source, Path.is_file, "file")
            elif host := self.path(source["file"], Path.is_file, "file"):
                self.hosts.append(host)
                try:
                    text = strings.named_string(host, source["string"])
                except HostError as error:
                    self._report.error(source.at("string"), str(error))
                    continue
                folder = self._scratch / f"string-{len(list(self._scratch.glob('string-*')))}"
                folder.mkdir()
                (folder / host.name).write_text(text, "utf-8")
                yield folder / host.name

    def read(
        self, fields: Fields, target: str, arrays: Collection[str], ops: Iterable[str]
    ) -> Pass:
        self._check_keys(fields, target)
        rules, entry = self._rules, fields.get("entry", "main")
        rules.known.discard("group")
        group = self._axes(fields, "group")
        rules.known |= {"group"} if group else set()
        slots = SlotReader(target, arrays, rules.read, self._report)
        sources = tuple(filter(None, self._sources(fields)))
        folders = (self.path(node, Path.is_dir, "folder") for node in fields.get("include", ()))
        return Pass(
            sources=sources,
            include=(*filter(None, folders), *(host.parent for host in self.hosts)),
            defines=read_defines(fields, rules),
            flags=tuple(flag.text for flag in fields.get("flags", ())),
            constants=slots.scalars(fields.section("constants")),
            entries=dict(entry) if isinstance(entry, Fields) else dict.fromkeys(ops, entry),
            slots=tuple(slots.slots(fields)),
            group=group,
            grid=self._axes(fields, "grid"),
            threads=self._axes(fields, "threads"),
            shared=rules.read(fields["shared"]) if "shared" in fields else None,
        )

    def _axes(self, fields: Fields, key: str) -> tuple[SizeExpression, ...]:
        if len(codes := fields.get(key, ())) > 3:
            self._report.error(fields.at(key), f"a {key} has at most three axes")
        return tuple(map(self._rules.read, codes))

    def _check_keys(self, fields: Fields, target: str) -> None:
        error = self._report.error
        for key, owners in _TARGETS.items():
            is_plain_entry = key == "entry" and fields.get(key) == "main"
            if key in fields and target not in owners and not is_plain_entry:
                error(
                    fields.key_at(key), f"'{key}' is not for {target}, but for: {', '.join(owners)}"
                )
        needed = ["source", *(["arguments", "entry"] if target in _FUNCTIONS else ["bindings"])]
        if target in _GROUPS and (target in _FUNCTIONS or "grid" not in fields):
            needed.append("group")
        for key in needed:
            if key not in fields:
                error(fields.location, f"missing key '{key}'")
        if "grid" in fields and "threads" in fields:
            error(fields.key_at("threads"), "give 'grid' or 'threads', and not both")
        for name in fields.section("constants") if target in ("vulkan", "hlsl") else ():
            if not (name.isascii() and name.isdigit()):
                message = "give a specialization constant by its constant_id"
                error(fields["constants"].key_at(name), message)

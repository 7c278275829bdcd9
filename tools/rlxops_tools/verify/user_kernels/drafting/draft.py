"""Writes the draft of a kernel file."""

import json
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rlxops.errors import ArgumentError, DeviceError
from rlxops_codegen.diagnostics import SpecError, printable
from rlxops_codegen.model import Spec
from rlxops_codegen.reading.kernels_format import KERNELS_VERSION
from rlxops_tools.hosts import strings, syntax
from rlxops_tools.verify.user_kernels.drafting import functions, purposes, shaders
from rlxops_tools.verify.user_kernels.drafting.entry import Entry, remark
from rlxops_tools.verify.user_kernels.drafting.found import CHOSEN, Found
from rlxops_tools.verify.user_kernels.drafting.purposes import HostTable, Purpose
from rlxops_tools.verify.user_kernels.jobs import Build
from rlxops_tools.verify.user_kernels.reader import SUFFIXES, language_of, load_kernels
from rlxops_tools.verify.user_kernels.runners.sources import with_includes

# What shows the language of a string.
_SIGNS = {
    "glsl": r"#\s*version\s+\d",
    "wgsl": r"@compute\b",
    "hlsl": r"\[\s*numthreads\b",
    "msl": r"\[\[\s*(?:buffer|thread_position|threadgroup)",
    "cuda": r"\b__global__\b",
    "opencl": r"\b(?:__)?kernel\s+void\b",
}
_HEAD = f"""\
# A draft. Hold each guess against the code that launches the kernel: a wrong one gives findings.
# Paths start at the folder in which it was drafted, so keep it there.
version: {KERNELS_VERSION}
tolerance: driver
kernels:"""


class _Source(NamedTuple):
    build: Build
    stem: str
    # The lines that name it in a kernel file.
    lines: tuple[str, ...]


def _scalar(text: str | Path) -> str:
    text = text.as_posix() if isinstance(text, Path) else text
    is_plain = re.fullmatch(r"[\w./][\w./*-]*", text, re.ASCII) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _mapping(items: dict[str, str]) -> str:
    return f"{{{', '.join(f'{key}: {_scalar(value)}' for key, value in items.items())}}}"


def text(files: Sequence[Path], spec: Spec, include: Sequence[Path], defines: Sequence[str]) -> str:
    given = tuple((name, value or "1") for name, _, value in (d.partition("=") for d in defines))
    for folder in (folder for folder in include if not folder.is_dir()):
        raise ArgumentError(f"-I: there is no folder {folder}")
    base = Build("", (), "", Path(), tuple(include), given, (), (), (), None)
    with tempfile.TemporaryDirectory(prefix="rlxops-") as scratch:
        sources = [s for path in dict.fromkeys(files) for s in _sources(path, base, Path(scratch))]
        hosts = purposes.host_tables(
            path for path in files if path.suffix.lower() in syntax.LANGUAGES
        )
        drafter = _Drafter(spec, hosts, Path(scratch))
        lines = [line for source in sources for line in drafter.lines(source)]
    left_out = [printable(f"{names}: {reason}") for names, reason in drafter.left_out]
    if not lines:
        raise ArgumentError("\n  ".join(["there is no kernel to draft in these files", *left_out]))
    notes = ["", "# Left out:", *(f"#   {line}" for line in left_out)] * bool(left_out)
    return "\n".join([_HEAD, *lines, *notes, ""])


def _sources(path: Path, base: Build, scratch: Path) -> Iterator[_Source]:
    syntax.read(path)
    language = language_of(path)
    if language:
        build = base._replace(language=language, sources=(path,))
        yield _Source(build, path.stem, (f"source: {_scalar(path)}",))
    elif path.suffix.lower() not in syntax.LANGUAGES:
        suffixes = " ".join(suffix for each in SUFFIXES.values() for suffix in each)
        raise ArgumentError(f"{path} is neither a host's file nor one of: {suffixes}")
    for name, code in strings.plain_strings(path).items() if language in (None, "c", "c++") else ():
        if inner := next((each for each, sign in _SIGNS.items() if re.search(sign, code)), None):
            copy = Path(tempfile.mkdtemp(dir=scratch), path.name)
            copy.write_text(code, "utf-8")
            build = base._replace(
                language=inner, sources=(copy,), include=(*base.include, path.parent)
            )
            source = _mapping({"file": path.as_posix(), "string": name})
            yield _Source(build, name.lower(), (f"source: {source}", f"language: {inner}"))


class _Drafter:
    def __init__(self, spec: Spec, hosts: list[HostTable], scratch: Path) -> None:
        self._spec, self._hosts, self._scratch = spec, hosts, scratch
        self._taken: set[str] = set()
        self.left_out: list[tuple[str, str]] = []

    def lines(self, source: _Source) -> Iterator[str]:
        build, is_shader = source.build, source.build.language in ("glsl", "hlsl", "wgsl")
        switched = purposes.switched(syntax.read(build.sources[0]), self._spec) if is_shader else []
        if switched:
            # With no op chosen, it may use none of its buffers.
            build = build._replace(defines=(*build.defines, (min(switched[0].ops.values()), "1")))
        try:
            every = list(
                shaders.kernels(build, source.stem)
                if is_shader
                else functions.kernels(build, self._scratch)
            )
        except DeviceError as error:
            lines = str(error).strip().split("\n")
            first = next((line for line in lines if "error" in line.lower()), lines[-1])
            self.left_out.append(
                (source.stem, f"it does not compile, perhaps for want of -I or -D: {first.strip()}")
            )
            return
        alike = defaultdict[tuple[str, str, tuple[str, ...], str], list[tuple[Found, Purpose]]](
            list
        )
        reasons = defaultdict[str, list[str]](list)
        names = [each.name for each in every]
        guesses = [(f, switched or purposes.of_kernel(f, names, self._spec)) for f in every]
        for found, purpose in ((f, p) for f, kin in guesses for p in kin or (None,)):
            entry = purpose and Entry(found, purpose, build.language)
            if not (purpose and entry) or entry.obstacle():
                reasons[entry.obstacle() if entry else "no op of the spec has this name"].append(
                    found.name
                )
                continue
            # Kernels that differ in their function alone share an entry.
            is_plain = list(purpose.ops.values()) == [""]
            key = (
                purpose.family.name,
                purpose.call,
                tuple(entry.lines()),
                "" if is_plain else found.name,
            )
            if any(purpose.ops == other.ops for _, other in alike[key]):
                key = (*key[:3], found.name)
            alike[key].append((found, purpose))
        self.left_out += [(", ".join(names), reason) for reason, names in reasons.items()]
        for (*_, body, _), kernels in alike.items():
            lines = [*source.lines, *self._ops(source, kernels), *body]
            yield from self._checked(
                [f"{self._name(source, kernels, body)}:", *(f"  {e}" for e in lines)]
            )

    def _checked(self, entry: list[str]) -> list[str]:
        """One that would be refused becomes a comment, so that the others can run."""
        lines, path = [f"  {line}" for line in entry], self._scratch / "entry.yaml"
        path.write_text("\n".join([_HEAD, *lines]), "utf-8")
        try:
            load_kernels(path, self._spec, self._scratch, Path())
        except SpecError as error:
            reason = f"To be mended by hand: {printable(error.faults[0].message)}"
            return [f"  # {line}" for line in (reason, *entry)]
        return lines

    def _name(
        self, source: _Source, kernels: list[tuple[Found, Purpose]], body: tuple[str, ...]
    ) -> str:
        name = kernels[0][0].name
        if len(kernels) > 1:
            types = re.findall(r"^types: (\w+)", "\n".join(body), re.MULTILINE)
            name = "_".join([kernels[0][1].call, *types])
        name = re.sub(r"[^\w.-]", "_", f"{source.build.language}.{name}")
        numbered = (f"{name}.{number}" for number in range(2, len(self._taken) + 3))
        self._taken.add(name := next(n for n in (name, *numbered) if n not in self._taken))
        return name

    def _ops(self, source: _Source, kernels: list[tuple[Found, Purpose]]) -> Iterator[str]:
        build, (found, (family, call, ops, macros)) = source.build, kernels[0]
        if folders := [each for each in build.include if each in self._given(source)]:
            yield f"include: [{', '.join(map(_scalar, folders))}]"
        guessed = {name: value for name, value in found.defines.items() if value != CHOSEN}
        if defines := dict(build.defines) | guessed:
            yield remark(f"defines: {_mapping(defines)}", "a guess" * bool(guessed))
        yield remark(f"call: {call}", "a guess")
        if sum(each.kind is family.kind and not each.extends for each in self._spec.numberings) > 1:
            yield f"family: {family.name}"
        entries = {
            op: f.entry.replace(CHOSEN, name) for f, p in kernels for op, name in p.ops.items()
        }
        if len(set(entries.values())) > 1 or CHOSEN in found.entry:
            yield remark("entry:", "guesses")
            yield from (f"  {op}: {_scalar(entry)}" for op, entry in entries.items())
            return
        if found.entry != "main":
            yield remark(f"entry: {_scalar(found.entry)}", "a guess" * ("<" in found.entry))
        if not ops:
            yield self._ids(source, found, kernels[0][1])
            return
        yield remark(f"ops: [{', '.join(ops)}]", "a guess")
        chooser = next((name for name, value in found.defines.items() if value == CHOSEN), "")
        yield from ["for_op:"] * bool(chooser or macros)
        for op, name in ops.items() if chooser or macros else ():
            yield f"  {op}: {{defines: {_mapping({name: '1'} if macros else {chooser: name})}}}"

    def _given(self, source: _Source) -> tuple[Path, ...]:
        """A string's own folder is searched without a word."""
        return source.build.include[: -1 if len(source.lines) > 1 else None]

    def _ids(self, source: _Source, found: Found, purpose: Purpose) -> str:
        table = purposes.likeliest(found.name, purpose.family, self._hosts)
        if not table and source.build.language != "wgsl" and len(source.lines) == 1:
            files = sorted(with_includes(source.build.sources, source.build.include))
            table = purposes.likeliest(found.name, purpose.family, purposes.host_tables(files))
        if not table:
            scheme = purpose.family.calls.get(purpose.call, purpose.family.schemes[0].name)
            return remark(f"scheme: {scheme}", "a guess; with `ids`, the host's own table is used")
        path = os.path.relpath(table.path) if table.path.is_absolute() else table.path
        place = {"place": str(table.place)} if table.place else {}
        given = _mapping({"file": Path(path).as_posix(), "table": table.table.name} | place)
        return remark(f"ids: {given}", f"a guess, from line {table.table.line}")

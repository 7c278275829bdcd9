"""Joins a kernel's files into one text, for a compiler that cannot search for includes."""

import re
from collections.abc import Sequence
from pathlib import Path

from rlxops.errors import DeviceError
from rlxops_tools.hosts import syntax
from rlxops_tools.verify.host_emulation import compilers
from rlxops_tools.verify.user_kernels.jobs import Build

_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
_ONCE = re.compile(r"\s*#\s*pragma\s+once\b")
_INCLUDE_EXTENSION = re.compile(r"\s*#\s*extension\s+GL_(GOOGLE_include|ARB_shading_language_inc)")
_CONDITION = re.compile(r"\s*#\s*(if|define)")
_VERSION = re.compile(r"\s*#\s*version\b")


def macros(build: Build) -> list[str]:
    return [f"#define {name} {value}" for name, value in build.defines]


def preprocessed(text: str) -> str:
    """For a language that has no preprocessor of its own."""
    path = compilers.find("c", "#if and #define in WGSL need a C preprocessor")
    return compilers.run([path, "-E", "-P", "-w", "-undef", "-nostdinc", "-x", "c", "-"], text)


def with_includes(sources: Sequence[Path], folders: Sequence[Path]) -> set[Path]:
    """The files, and those that they include, whatever #if says."""
    found, pending = set[Path](), list(sources)
    while pending:
        if (path := pending.pop().resolve()) not in found:
            found.add(path)
            matches = filter(None, map(_INCLUDE.match, _lines(path)))
            pending += filter(None, (_included(match[1], path, folders) for match in matches))
    return found


def _lines(path: Path) -> list[str]:
    return syntax.decoded(path.read_bytes()).split("\n")


def _included(name: str, includer: Path, folders: Sequence[Path]) -> Path | None:
    paths = (folder / name for folder in (includer.parent, *folders))
    return next(filter(Path.is_file, paths), None)


class JoinedSource:
    def __init__(self, build: Build) -> None:
        self._build, self._lines = build, list[str]()
        self._files: list[Path] = []
        self._once: set[Path] = set()
        # In GLSL, nothing may come before #version.
        self._has_begun = build.language != "glsl"
        if build.language in ("opencl", "hlsl"):
            self._lines += macros(build)
        for source in build.sources:
            self._add(source, ())
        if build.language == "wgsl" and any(map(_CONDITION.match, self._lines)):
            self._lines = [preprocessed("\n".join([*macros(build), *self._lines]))]
        # WGSL's directives must come first, and its declarations may come in any order.
        elif build.language == "wgsl":
            self._lines += (f"const {name} = {value};" for name, value in build.defines)
        if not self._has_begun:
            raise DeviceError("the shader has no #version; list a file with one first in 'source'")
        self.text = "\n".join([*self._lines, ""])

    def legend(self) -> str:
        """GLSL's messages give a file by its number."""
        return ", ".join(f"file {index} is {path}" for index, path in enumerate(self._files))

    def _add(self, path: Path, above: tuple[Path, ...]) -> None:
        path = path.resolve()
        if path in above or path in self._once:
            return
        if path not in self._files:
            self._files.append(path)
        self._mark(path, 1)
        for number, line in enumerate(_lines(path), 1):
            match = _INCLUDE.match(line)
            if match and (found := _included(match[1], path, self._build.include)):
                self._add(found, (*above, path))
                self._mark(path, number + 1)
            elif _ONCE.match(line):
                self._once.add(path)
                self._lines.append("")
            elif not self._has_begun and _VERSION.match(line):
                self._has_begun = True
                self._lines += [line, *macros(self._build)]
                self._mark(path, number + 1)
            else:
                # An include that is not found stays: the compiler objects unless #if leaves it out.
                self._lines.append("" if _INCLUDE_EXTENSION.match(line) else line)

    def _mark(self, path: Path, line: int) -> None:
        if self._build.language in ("opencl", "hlsl"):
            self._lines.append(f'#line {line} "{path.name}"')
        elif self._build.language == "glsl" and self._has_begun:
            self._lines.append(f"#line {line} {self._files.index(path)}")

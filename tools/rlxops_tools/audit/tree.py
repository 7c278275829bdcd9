"""Finds the source files under some paths and reads their text."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rlxops_tools.audit.ignore import IgnoreRule, is_ignored, parse_rules
from rlxops_tools.audit.uses import AuditError, File, Gap
from rlxops_tools.hosts.syntax import LANGUAGES, decoded

MAX_MIB = 16
_SHEBANG = re.compile(rb"#!.*?\b(?:(python)[\d.]*|(?:ba|da|z|k|a)?sh)(?:\s|$)")
_SAMPLE_BYTES = 4096
_VERSION_CONTROL = {".git", ".hg", ".svn"}


class Tree:
    def __init__(self, paths: Sequence[str]) -> None:
        self.files: dict[str, list[File]] = defaultdict(list)
        self.gaps: list[Gap] = []
        self.ignored_count = self.other_count = 0
        self._seen: set[str] = set()
        self._links: list[str] = []
        for path in paths:
            try:
                is_folder = stat.S_ISDIR(os.stat(path).st_mode)
            except OSError as error:
                raise AuditError(f"cannot read {path}: {error.strerror}") from None
            if is_folder:
                self._walk(path)
            else:
                self._add(os.path.normpath(path), os.path.realpath(path), is_named=True)
        for link in self._links:
            self._follow(link)

    def _walk(self, top: str) -> None:
        start = os.path.realpath(top)
        pending = [(top, start, self._inherited_rules(Path(start)))]
        while pending:
            folder, real_folder, rules = pending.pop()
            if not self._is_new(real_folder):
                continue
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError as error:
                self.gaps.append(Gap(folder, str(error.strerror)))
                continue
            rules = self._with_rules_of(real_folder, rules)
            for entry in entries:
                if entry.name in _VERSION_CONTROL:
                    continue
                path, real = os.path.normpath(entry.path), os.path.join(real_folder, entry.name)
                is_folder = entry.is_dir(follow_symlinks=False)
                if is_ignored(rules, real, is_folder):
                    self.ignored_count += 1
                elif is_folder:
                    pending.append((path, real, rules))
                elif entry.is_symlink():
                    self._links.append(path)
                else:
                    self._add(path, real)

    def _follow(self, link: str) -> None:
        """After the walk, so that a file is known by its own path."""
        real = os.path.realpath(link)
        if not os.path.isdir(real):
            self._add(link, real)
        elif real not in self._seen:
            self.gaps.append(Gap(link, "a link to a folder; name it to have it read"))

    def _is_new(self, real: str) -> bool:
        is_new = real not in self._seen
        self._seen.add(real)
        return is_new

    def _inherited_rules(self, folder: Path) -> list[IgnoreRule]:
        """From the top of the repository down, or without one, from the working folder down."""
        above = list(folder.parents)
        tops = [each for each in above if os.path.exists(each / ".git")]
        tops += [each for each in above if each == Path.cwd()]
        rules: list[IgnoreRule] = []
        for each in reversed(above[: above.index(tops[0]) + 1] if tops else []):
            rules = self._with_rules_of(str(each), rules)
        return rules

    def _with_rules_of(self, folder: str, rules: list[IgnoreRule]) -> list[IgnoreRule]:
        names = [".gitignore"]
        if os.path.exists(os.path.join(folder, ".git")):
            rules, names = [], [".git/info/exclude", *names]
        for path in (os.path.join(folder, name) for name in names):
            try:
                if os.path.isfile(path):
                    rules = [*rules, *parse_rules(os.fsdecode(Path(path).read_bytes()), folder)]
            except OSError as error:
                self.gaps.append(Gap(path, str(error.strerror)))
        return rules

    def _add(self, path: str, real: str, is_named: bool = False) -> None:
        suffix = os.path.splitext(path)[1].lower()
        # A program may have a #! line, whatever its suffix.
        if suffix and suffix not in LANGUAGES and not (is_named or os.access(path, os.X_OK)):
            self.other_count += 1
            return
        try:
            if self._is_new(real) and (reason := self._read(path, LANGUAGES.get(suffix), is_named)):
                self.gaps.append(Gap(path, reason))
        except OSError as error:
            self.gaps.append(Gap(path, str(error.strerror)))

    def _read(self, path: str, language: str | None, is_named: bool) -> str | None:
        """Keeps the file's text, or says why not."""
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return "not a regular file"
        with open(path, "rb") as stream:
            head = stream.read(_SAMPLE_BYTES)
            if language is None and (shebang := _SHEBANG.match(head)):
                language = "python" if shebang[1] else "bash"
            if language is None and is_named:
                return "neither its suffix nor a #! line names a known language"
            if language is None:
                self.other_count += 1
                return None
            if status.st_size > MAX_MIB << 20:
                return f"larger than {MAX_MIB} MiB"
            text = decoded(head + stream.read())
        if "\0" in text[:_SAMPLE_BYTES]:
            return "binary, or UTF-16 with no byte-order mark"
        self.files[language].append(File(path, text))
        return None

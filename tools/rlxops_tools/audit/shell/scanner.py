"""Tells a script's own variables from those of the environment."""

import bisect
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rlxops_tools.audit.shell.commands import Command, Expansion, Parser, Word
from rlxops_tools.audit.uses import Access, File, Gap, Use, Wrapper, uses_of
from rlxops_tools.hosts.syntax import HOLE

READ, SET, UNSET = Access
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:\[.*?\])?\+?=", re.ASCII | re.DOTALL)
_KEYWORDS = set("if then elif else while until do ! time { } command builtin exec".split())
_DECLARERS = set("export local declare typeset readonly".split())
_ASSIGNERS = set("read mapfile readarray getopts let".split())
_LAUNCHERS = set("env sudo cross-env".split())
_SHELLS_OWN = re.compile(
    r"(?:BASH|ZSH|KSH|COMP|READLINE)(?:_\w+)?|BASH(?:PID|OPTS)|PS[0-4]|EPOCH\w+|OPT(?:ARG|IND|ERR)"
    r"|COMPREPLY|COPROC|DIRSTACK|E?UID|FUNCNAME|GROUPS|HOST(?:NAME|TYPE)|IFS|LINENO|MACHTYPE"
    r"|MAPFILE|(?:OLD)?PWD|OSTYPE|PIPESTATUS|PPID|S?RANDOM|REPLY|SECONDS|SHELLOPTS|SHLVL"
)


def scan(files: Sequence[File], wrappers: Sequence[Wrapper]) -> Iterator[Use | Gap]:
    scripts = []
    for file in files:
        try:
            scripts.append(_Script(file, wrappers))
        except RecursionError:
            yield Gap(file.path, "nested too deeply")
    by_name = defaultdict(list)
    for script in scripts:
        by_name[os.path.basename(script.file.path)].append(script)
    # A script and the files that it sources share their variables.
    shared: dict[_Script, set[str]] = defaultdict(set)
    for script in scripts:
        family = [script]
        for member in family:
            sourced = (each for name in member.sourced for each in by_name[name])
            family += [each for each in dict.fromkeys(sourced) if each not in family]
        for member, other in itertools.permutations(family, 2):
            shared[member] |= other.own_names()
    for script in scripts:
        yield from script.uses(shared[script])


class _Script:
    def __init__(self, file: File, wrappers: Sequence[Wrapper]) -> None:
        self.file, self.sourced = file, set[str]()
        self._wrappers = wrappers
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", file.text))]
        self._uses: list[Use] = []
        self._assigned, self._exported, self._inherited = set[str](), set[str](), set[str]()
        # Reads that no assignment precedes, each with whether a later one could still serve it.
        self._reads: list[tuple[Expansion, bool]] = []
        self._locals: set[str] = set()
        self._depth = 0
        self._function_depth: int | None = None
        self._exports_all = False
        for command in Parser(file.text).commands:
            self._run(command)

    def own_names(self) -> set[str]:
        return self._assigned - self._exported - self._inherited

    def uses(self, shared: set[str]) -> Iterator[Use]:
        yield from self._uses
        own = self.own_names()
        for read, may_run_later in self._reads:
            if read.name not in shared and not (may_run_later and read.name in own):
                yield Use(self.file.path, self._line(read.offset), READ, read.name)

    def _line(self, offset: int) -> int:
        return bisect.bisect(self._line_starts, offset)

    def _note(self, word: Word, access: Access, wrapper: Wrapper | None = None) -> None:
        name = word.text.partition("=")[0].removesuffix("+")
        if HOLE in name or (name.isidentifier() and not _SHELLS_OWN.fullmatch(name)):
            place = (self.file.path, self._line(word.offset))
            self._uses += uses_of((name,), *place, access, word.source, wrapper)

    def _read(self, read: Expansion, targets: set[str]) -> None:
        name = read.name
        if name is None:
            self._note(Word(read.offset, HOLE, read.source), READ)
        # By convention, a name with lower case is the script's own, wherever it is assigned.
        elif name.isupper() and not _SHELLS_OWN.fullmatch(name) and name not in self._locals:
            is_own = name in self._assigned and name not in self._exported | self._inherited
            if is_own:
                return
            in_function = self._function_depth is not None
            if not in_function or (read.has_default and name in targets):
                self._inherited.add(name)
            self._reads.append((read, in_function))

    def _assign(self, word: Word, *, is_local: bool = False, is_exported: bool = False) -> None:
        name = re.split(r"[\[+=]", word.text)[0]
        is_local = name in self._locals or (is_local and self._function_depth is not None)
        if is_exported or self._exports_all:
            self._note(word, SET)
            self._exported.add(name)
        (self._locals if is_local else self._assigned).add(name)

    def _run(self, command: Command) -> None:
        targets = {match[1] for word in command.words if (match := _ASSIGNMENT.match(word.source))}
        self._assigned.update(command.counters)
        words = self._past_keywords(command)
        for read in command.expansions:
            self._read(read, targets)
        settings = list(itertools.takewhile(lambda word: _ASSIGNMENT.match(word.source), words))
        words = words[len(settings) :]
        for setting in settings:
            if words:
                self._note(setting, SET)
            else:
                self._assign(setting)
        if words:
            self._run_program(words[0].text.rpartition("/")[2], words[1:])

    def _past_keywords(self, command: Command) -> list[Word]:
        words = command.words
        is_function = bool(words) and words[0].source == "function"
        if (command.opens_function or is_function) and self._function_depth is None:
            self._function_depth = self._depth
        words = words[2 * is_function :]
        while words and words[0].source in _KEYWORDS:
            self._depth += (words[0].source == "{") - (words[0].source == "}")
            if words[0].source == "}" and self._depth == self._function_depth:
                self._function_depth, self._locals = None, set()
            words = words[1:]
        return words

    def _run_program(self, program: str, arguments: list[Word]) -> None:
        operands = [word for word in arguments if not word.text.startswith(("-", "+"))]
        flags = "".join(word.text for word in arguments if word.text.startswith("-"))
        after = {first.text: second for first, second in itertools.pairwise(arguments)}
        for wrapper in self._wrappers:
            if wrapper.matches(re.split(r"::|\.", program)) and wrapper.argument < len(arguments):
                self._note(arguments[wrapper.argument], wrapper.access, wrapper)
        if program in _DECLARERS and "f" not in flags:
            is_exported = "n" not in flags if program == "export" else "x" in flags
            is_local = program not in ("export", "readonly") and "g" not in flags
            for word in operands:
                self._assign(word, is_local=is_local, is_exported=is_exported)
        elif program in _ASSIGNERS or program in ("for", "select"):
            for word in operands if program in _ASSIGNERS else operands[:1]:
                self._assign(word)
        elif program == "printf" and "-v" in after:
            self._assign(after["-v"])
        elif program in ("[[", "[", "test") and "-v" in after:
            name = after["-v"].text
            self._read(Expansion(after["-v"].offset, None if HOLE in name else name, "-v"), set())
        elif program == "printenv":
            for word in operands:
                self._note(word, READ)
        elif program == "unset" and "f" not in flags:
            for word in operands:
                if word.text.isupper() and word.text not in self.own_names() | self._locals:
                    self._note(word, UNSET)
        elif program in (".", "source") and operands:
            self.sourced.add(operands[0].text.rpartition("/")[2])
        elif program == "set":
            for word in arguments:
                if re.fullmatch(r"[-+][a-z]*a[a-z]*", word.text):
                    self._exports_all = word.text[0] == "-"
        else:
            self._launch([Word(0, program, program), *arguments])

    def _launch(self, words: list[Word]) -> None:
        """The settings after `env`, which may itself follow `sudo` or `timeout 5`."""
        is_setting = False
        for before, word in itertools.pairwise(words):
            is_setting |= before.text in _LAUNCHERS
            if is_setting and before.text == "-u" and word.text.isupper():
                self._note(word, UNSET)
            elif is_setting and _ASSIGNMENT.match(word.text):
                self._note(word, SET)
            elif not word.text.startswith("-"):
                is_setting = False

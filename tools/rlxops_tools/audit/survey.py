"""Runs each language's scanner over a tree."""

import functools
import gc
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rlxops_tools.audit.braces import scanner as braces
from rlxops_tools.audit.braces.dialects import DIALECTS
from rlxops_tools.audit.python import scanner as python
from rlxops_tools.audit.shell import scanner as shell
from rlxops_tools.audit.tree import Tree
from rlxops_tools.audit.uses import File, Gap, Use, Wrapper


@dataclass(frozen=True)
class Survey:
    uses: list[Use]
    gaps: list[Gap]
    counts: dict[str, int]
    # By path.
    files: dict[str, File]

    @functools.cached_property
    def places(self) -> set[tuple[str, int]]:
        return {(use.path, use.line) for use in self.uses}


def survey(paths: Sequence[str], wrappers: Sequence[Wrapper], macros: Mapping[str, str]) -> Survey:
    tree = Tree(paths)
    thresholds = gc.get_threshold()
    # Syntax trees are millions of objects, and the collector would spend a third of the time.
    gc.set_threshold(200_000)
    try:
        found = dict.fromkeys(_scan(tree, wrappers, macros))
    finally:
        gc.set_threshold(*thresholds)
    uses = [each for each in found if isinstance(each, Use)]
    gaps = tree.gaps + [each for each in found if isinstance(each, Gap)]
    left_out = {gap.path for gap in gaps}
    files = [file for files in tree.files.values() for file in files if file.path not in left_out]
    counts = {
        "files": len(files),
        "lines": sum(file.text.count("\n") for file in files),
        "ignored": tree.ignored_count,
        "other_files": tree.other_count,
    }
    uses.sort(key=lambda use: (use.path, use.line))
    return Survey(uses, sorted(gaps, key=lambda gap: gap.path), counts, {f.path: f for f in files})


def _scan(
    tree: Tree, wrappers: Sequence[Wrapper], macros: Mapping[str, str]
) -> Iterator[Use | Gap]:
    for language, dialect in DIALECTS.items():
        yield from braces.scan(tree.files[language], dialect, wrappers, macros)
    yield from python.scan(tree.files["python"], wrappers)
    yield from shell.scan(tree.files["bash"], wrappers)

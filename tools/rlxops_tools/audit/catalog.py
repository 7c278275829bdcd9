"""Reads a spec's env.yaml. The rest of the spec need not exist yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rlxops_codegen.diagnostics import Location, Report
from rlxops_codegen.model import Variable
from rlxops_codegen.reading import formats
from rlxops_codegen.reading.env_file import read_variables
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.yaml_nodes import load_file
from rlxops_tools.audit.uses import Access, Wrapper

KEYS = {Access.READ: "readers", Access.SET: "writers"}


@dataclass(frozen=True)
class Catalog:
    path: Path | None = None
    variables: Mapping[str, Variable] = field(default_factory=dict)
    places: Mapping[str, Location] = field(default_factory=dict)
    # What the generated C header defines, since it may lie in an ignored build folder.
    macros: Mapping[str, str] = field(default_factory=dict)
    wrappers: tuple[Wrapper, ...] = ()


def spec_file(folder: Path, stem: str) -> Path | None:
    paths = (folder / f"{stem}{suffix}" for suffix in (".yaml", ".yml"))
    return next((path for path in paths if path.exists() or path.is_symlink()), None)


def load_catalog(folder: Path) -> Catalog:
    """An empty one if the folder has none, or a SpecError with every fault."""
    path, report = spec_file(folder, "env"), Report()
    if path is None:
        return Catalog()
    document, project = _read(path, report), _read(spec_file(folder, "project"), report)
    variables = (
        {each.name: each for each in read_variables(document, None, report)} if document else {}
    )
    report.raise_faults()
    assert document
    places = {name: document.section("variables").key_at(name) for name in variables}
    prefixes = [project["prefix"].upper()] if project else []
    macros = {f"{prefix}_ENV_{name}": name for prefix in prefixes for name in variables}
    wrappers = (Wrapper.named(text, a) for a, key in KEYS.items() for text in document.get(key, ()))
    return Catalog(path, variables, places, macros, tuple(wrappers))


def _read(path: Path | None, report: Report) -> Fields | None:
    node = load_file(path, report) if path else None
    return formats.BY_FILE_STEM[path.stem].read(node, report) if path and node else None

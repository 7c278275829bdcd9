"""Reads a spec folder into the model."""

import math
from pathlib import Path
from typing import Any

from rlxops_codegen import evidence
from rlxops_codegen.diagnostics import Report, UsageError
from rlxops_codegen.languages import LANGUAGES
from rlxops_codegen.matrix.reader import read_matrix
from rlxops_codegen.model import Family, Kind, Project, Spec
from rlxops_codegen.reading import formats, names
from rlxops_codegen.reading.devices_file import read_devices
from rlxops_codegen.reading.env_file import read_variables
from rlxops_codegen.reading.family_file import FamilyReader
from rlxops_codegen.reading.gradients import with_gradients
from rlxops_codegen.reading.library import Library
from rlxops_codegen.reading.math_file import declare_math, read_polynomials
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.reading.yaml_nodes import Scalar, load_file

MATRICES = "matrices"
_SUFFIXES = (".yaml", ".yml")


def load_spec(folder: Path, *, with_matrices: bool = True) -> Spec:
    """The checked spec, or a SpecError with every fault."""
    report = Report()
    if not folder.is_dir():
        raise UsageError(f"there is no spec folder at {folder}; name one with --spec")
    paths = _yaml_files(folder)
    if "project" not in paths:
        raise UsageError(f"{folder} has no project.yaml, which gives the prefix and the package")
    documents = {stem: _read(stem, path, report) for stem, path in paths.items()}
    settings, math_document = documents["project"], documents.get("math")
    project = _project(settings or {})
    if settings:
        names.check_project(settings, report)
    library = Library(project.prefix, report)
    if math_document:
        declare_math(math_document, library)
    math_functions = set(library.function_names())
    readers = [
        FamilyReader(document, library)
        for stem, document in documents.items()
        if document is not None and stem not in formats.BY_FILE_STEM
    ]
    for reader in readers:
        reader.declare(math_functions)
    if "math" in documents and math_document is None:
        # Every call into the unreadable file would be one more fault, and a false one.
        report.raise_faults()
    library.parse_all()
    functions = with_gradients(library)
    polynomials = read_polynomials(math_document, library) if math_document else {}
    families = tuple(filter(None, (reader.finish(functions) for reader in readers)))
    _check_family_names(families, report)
    devices = variables = None
    if (document := documents.get("devices")) is not None:
        # With a family unread, a scheme that a device names would seem unknown.
        sound = (
            families if len(families) == len(readers) and None not in documents.values() else None
        )
        devices = read_devices(document, project, sound, report)
    if (document := documents.get("env")) is not None:
        variables = read_variables(document, devices, report)
    matrices = []
    if with_matrices and (folder / MATRICES).is_dir():
        matrices = [read_matrix(path, report) for path in _yaml_files(folder / MATRICES).values()]
    names.check_collisions(project, families, functions, library.places, report)
    report.raise_faults()
    if settings and project.runtime:
        _check_runtime(settings, project, families, report)
        report.raise_faults()
    return Spec(
        project=project,
        families=tuple(sorted(families, key=lambda family: list(Kind).index(family.kind))),
        functions=functions,
        tables=library.tables,
        polynomials=polynomials,
        devices=devices,
        variables=variables,
        documents={paths[stem].name: plain(document) for stem, document in documents.items()},
        evidence=evidence.read(folder),
        constants=library.constants,
        operators=library.operators,
        matrices=tuple(filter(None, matrices)),
    )


def _yaml_files(folder: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        is_spec = path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")
        if is_spec and paths.setdefault(path.stem, path) != path:
            raise UsageError(f"{paths[path.stem]} and {path} have the same name; keep one")
    return paths


def _read(stem: str, path: Path, report: Report) -> Fields | None:
    node = load_file(path, report)
    return formats.BY_FILE_STEM.get(stem, formats.FAMILY).read(node, report) if node else None


def _project(settings: dict[str, Any]) -> Project:
    return Project(
        prefix=settings.get("prefix", ""),
        package=settings.get("package", ""),
        languages=tuple(name for name in LANGUAGES if name in settings.get("languages", LANGUAGES)),
        runtime=settings.get("runtime"),
        reserved=tuple(settings.get("reserved", ())),
    )


def _check_family_names(families: tuple[Family, ...], report: Report) -> None:
    seen: dict[str, Family] = {}
    for family in families:
        first = seen.setdefault(family.name, family)
        if first is not family:
            note = (first.location, "it is first declared here")
            report.error(family.location, f"family '{family.name}' is declared twice", note)


def _check_runtime(
    settings: Fields, project: Project, families: tuple[Family, ...], report: Report
) -> None:
    if "c" not in project.languages:
        report.error(settings.at("languages"), "a project with a runtime needs the language c")
    for kind in Kind:
        found = [family for family in families if family.kind is kind]
        if len(found) != 1:
            notes = [(family.location, f"'{family.name}' is one") for family in found]
            message = f"a runtime takes exactly one {kind.value} family, not {len(found)}"
            report.error(settings.key_at("runtime"), message, *notes)


def plain(value: Any) -> Any:
    """What was read, as JSON can hold it."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Scalar):
        return value.text
    return repr(value) if isinstance(value, float) and math.isinf(value) else value

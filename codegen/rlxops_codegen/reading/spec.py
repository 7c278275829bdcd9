"""Reads a spec folder into the model."""

import functools
import hashlib
import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlxops_codegen import evidence
from rlxops_codegen.diagnostics import Report, UsageError
from rlxops_codegen.expr.primitives import LIBM
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.languages import DEFAULT_LANGUAGES, ENUM_LANGUAGES, LANGUAGES
from rlxops_codegen.model import (
    Composite,
    CompositeFamily,
    Family,
    Kind,
    Math,
    Numbering,
    Op,
    Project,
    Spec,
)
from rlxops_codegen.reading import format_1, formats, names, runtime_rules
from rlxops_codegen.reading.built_in import BuiltInImporter, built_in_folder, unneeded
from rlxops_codegen.reading.composite_file import SpecCompositeReader
from rlxops_codegen.reading.devices_file import read_devices
from rlxops_codegen.reading.enum_names import check_enum_names
from rlxops_codegen.reading.env_file import read_variables
from rlxops_codegen.reading.family_file import FamilyReader
from rlxops_codegen.reading.gradients import spot_check, with_gradients
from rlxops_codegen.reading.library import Library
from rlxops_codegen.reading.math_file import declare_math, read_polynomials
from rlxops_codegen.reading.matrix_file import read_matrix
from rlxops_codegen.reading.native_math import with_native_parts
from rlxops_codegen.reading.shapes import Fields, span_text
from rlxops_codegen.yaml_nodes import Mapping, Node, load_file

MATRICES = "matrices"
_SUFFIXES = (".yaml", ".yml")
_COMPOSITE_KINDS = [kind.value for kind in Kind if kind.is_composite]


def load_spec(folder: Path, *, for_gen: bool = True) -> Spec:
    """The checked spec, or a SpecError with every fault.

    Only `gen` reads the matrices and spot-checks the bodies. Parity measures those itself.
    """
    report = Report()
    if not folder.is_dir():
        raise UsageError(f"there is no spec folder at {folder}; name one with --spec")
    paths = _yaml_files(folder)
    if "project" not in paths:
        below = folder / "spec"
        hint = f"; did you mean {below}?" if (below / "project.yaml").is_file() else ""
        raise UsageError(
            f"{folder} has no project.yaml, which gives the prefix and the package{hint}"
        )
    documents = {stem: _read(stem, path, report) for stem, path in paths.items()}
    settings = documents["project"]
    project = _project(settings or {})
    spec = _checked(folder, paths, documents, project, report, for_gen)
    assert settings is not None
    languages = _native_languages(settings, project, report)
    asking = {
        name: fields
        for document in documents.values()
        for name, fields in (document.section("ops").items() if document else ())
        if "math" in fields
    }
    if project.runtime and (languages or asking):
        place = next(iter(asking.values()), settings).at("math")
        report.error(place, runtime_rules.NO_BOUNDS)
    report.raise_faults()
    if not (languages or asking) or project.math is Math.NATIVE:
        return spec
    native = _checked(folder, paths, documents, replace(project, math=Math.NATIVE), report, False)
    return with_native_parts(spec, native, languages, asking)


def _native_languages(settings: Fields, project: Project, report: Report) -> list[str]:
    """Those that a mapping under `math` sets apart."""
    chosen = settings.get("math")
    if not isinstance(chosen, Fields):
        return []
    for name, source in chosen.items():
        if name != "default" and name not in project.languages:
            report.error(chosen.key_at(name), f"'languages' does not list {name}")
        elif source not in (project.math.value, Math.NATIVE.value):
            message = f"a language has the default or native math; write 'default: {source}'"
            report.error(chosen.at(name), message)
    return [name for name in project.languages if chosen.get(name) == Math.NATIVE.value]


def _checked(
    folder: Path,
    paths: dict[str, Path],
    documents: dict[str, Fields | None],
    project: Project,
    report: Report,
    for_gen: bool,
) -> Spec:
    settings, math_document = documents["project"], documents.get("math")
    if settings:
        names.check_project(settings, report)
    library = Library(report)
    if project.math is Math.NATIVE:
        library.platform = frozenset(LIBM).intersection(
            *(LANGUAGES[name].libm for name in project.languages)
        )
    importer = BuiltInImporter(functools.partial(_source_for, folder), library, project.math)
    if math_document:
        declare_math(math_document, importer)
    math_functions = library.places.keys() - library.tables.keys()
    of_families = [d for stem, d in documents.items() if d and stem not in formats.BY_FILE_STEM]
    readers = [
        FamilyReader(each, importer, bool(project.runtime))
        for each in of_families
        if not _is_composite(each)
    ]
    for reader in readers:
        reader.declare(math_functions)
    has_unknown_math = settings and "math" in settings.written() and "math" not in settings
    if has_unknown_math or ("math" in documents and math_document is None):
        # Every call into the unreadable file would be one more fault, and a false one.
        report.raise_faults()
    of_composites = list(filter(_is_composite, of_families))
    entries = [each for document in of_composites for each in document.section("ops").items()]
    importer.bring(
        [*(each.section("family").get("name", "") for each in of_families), *dict(entries)],
        takes_composites=any("from" in fields for _, fields in entries),
    )
    library.parse_all()
    functions = with_gradients(library)
    if for_gen:
        spot_check(library, functions)
    polynomials = read_polynomials(math_document, library) if math_document else {}
    families = tuple(filter(None, (reader.finish(functions) for reader in readers)))
    borrowed: dict[str, Op | Composite] = {}
    if of_composites:
        rows_reader = SpecCompositeReader(importer, families, functions)
        families += (of_rows := rows_reader.families(of_composites))
        if for_gen:
            rows_reader.spot_check(of_rows, dict(entries))
        borrowed = rows_reader.borrowed
    _check_family_names(families, report)
    devices = variables = None
    if (document := documents.get("devices")) is not None:
        # With a family unread, a scheme that a device names would seem unknown.
        sound = (
            families
            if len(families) == len(of_families) and None not in documents.values()
            else None
        )
        devices = read_devices(document, project, sound, report)
    if (document := documents.get("env")) is not None:
        variables = read_variables(document, devices, report)
    matrices = []
    if for_gen and (folder / MATRICES).is_dir():
        matrices = [read_matrix(path, report) for path in _yaml_files(folder / MATRICES).values()]
    library.report_distrusted()
    names.check_collisions(project, families, functions, library.places, report)
    if settings and project.enum_languages:
        labels = (documents.get("devices") or Fields(settings.location)).section("devices")
        check_enum_names(project, settings, families, labels, report)
    report.raise_faults()
    if settings and project.runtime:
        runtime_rules.check(settings, project, families, report)
        report.raise_faults()
    with_math = [family for family in families if isinstance(family, Family)]
    dropped = unneeded(library, functions)
    return Spec(
        project=project,
        families=tuple(sorted(with_math, key=lambda f: (list(Kind).index(f.kind), f.extends))),
        id_families=tuple(family for family in families if type(family) is Numbering),
        composite_families=tuple(each for each in families if isinstance(each, CompositeFamily)),
        borrowed=borrowed,
        functions={name: each for name, each in functions.items() if name not in dropped},
        tables={name: each for name, each in library.tables.items() if name not in dropped},
        helpers=frozenset(library.helpers - dropped),
        polynomials=polynomials,
        devices=devices,
        variables=variables,
        documents={paths[stem].name: plain(document) for stem, document in documents.items()},
        evidence=evidence.read(folder),
        constants=library.constants,
        operators={sign: name for sign, name in library.operators.items() if name not in dropped},
        matrices=tuple(filter(None, matrices)),
        version=(settings and settings.get("release"))
        or _fingerprint([math_document, *of_families]),
    )


def _is_composite(document: Fields) -> bool:
    head = document.section("family")
    return head.get("kind") in _COMPOSITE_KINDS and "ids_only" not in head.written()


@functools.cache
def load_built_in() -> Spec:
    """The spec that `from`, `means` and `math` refer to."""
    return load_spec(built_in_folder(), for_gen=False)


def _fingerprint(documents: list[Fields | None]) -> str:
    return hashlib.sha256(json.dumps(plain(documents)).encode()).hexdigest()[:12]


def _source_for(folder: Path) -> Spec:
    if folder.samefile(built_in_folder()):
        raise UsageError(f"{folder} is the built-in spec, so it cannot use from, means or math")
    return load_built_in()


def _yaml_files(folder: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        is_spec = path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")
        if is_spec and paths.setdefault(path.stem, path) != path:
            raise UsageError(f"{paths[path.stem]} and {path} have the same name; keep one")
    return paths


def _read(stem: str, path: Path, report: Report) -> Fields | None:
    node = load_file(path, report)
    if isinstance(node, Mapping) and node.entries.keys() & {"kernels", "family"} == {"kernels"}:
        raise UsageError(f"{path} describes kernels, and is no part of a spec; move it elsewhere")
    family = formats.COMPOSITE_FAMILY if _head(node, "kind") in _COMPOSITE_KINDS else formats.FAMILY
    # A value that is no flag is then one fault, and not one for each op.
    if _head(node, "ids_only") not in (None, "false"):
        family = formats.ID_FAMILY
    document = formats.BY_FILE_STEM.get(stem, family).read(node, report) if node else None
    if document:
        format_1.migrate(document)
    return document


def _head(node: Node | None, wanted: str) -> str | None:
    """A value under `family`, which decides the keys that the file may have."""
    for key in ("family", wanted):
        node = node.entries[key][1] if isinstance(node, Mapping) and key in node.entries else None
    return node.text.lower() if isinstance(node, Scalar) else None


def _project(settings: dict[str, Any]) -> Project:
    chosen, source = settings.get("languages", DEFAULT_LANGUAGES), settings.get("math", Math.OWN)
    return Project(
        prefix=settings.get("prefix", ""),
        package=settings.get("package", ""),
        languages=tuple(name for name in LANGUAGES if name in chosen),
        enum_languages=tuple(name for name in ENUM_LANGUAGES if name in chosen),
        math=Math(source.get("default", Math.BUILT_IN) if isinstance(source, dict) else source),
        spellings=dict(settings.get("spellings", {})),
        rust_derives=tuple(settings.get("rust_derives", ())),
        runtime=settings.get("runtime"),
        reserved=tuple(settings.get("reserved", ())),
        aliases=plain(settings.get("aliases", {})),
        keywords=plain(settings.get("keywords", {})),
    )


def _check_family_names(families: tuple[Numbering, ...], report: Report) -> None:
    seen: dict[str, Numbering] = {}
    for family in families:
        first = seen.setdefault(family.name, family)
        if first is not family:
            note = (first.location, "it is first declared here")
            report.error(family.location, f"family '{family.name}' is declared twice", note)
    for family in (each for each in families if each.extends):
        base = seen.get(family.extends)
        is_alike = (
            isinstance(base, Family)
            and isinstance(family, Family)
            and (base.kind, base.args) == (family.kind, family.args)
        )
        if not (base and is_alike and base.kind and base.kind.has_backward) or base.extends:
            message = "'extends' takes a unary or binary family with this one's kind and args"
            report.error(family.location, f"{message}, which itself extends none")


def plain(value: Any) -> Any:
    """What was read, as JSON can hold it."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Scalar):
        return value.text
    if isinstance(value, range):
        return span_text(value) if len(value) > 1 else value[0]
    return repr(value) if isinstance(value, float) and math.isinf(value) else value

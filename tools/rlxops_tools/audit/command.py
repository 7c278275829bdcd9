"""The `audit` command."""

import argparse
import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rlxops_codegen.diagnostics import SpecError, UsageError
from rlxops_codegen.reading.formats import WRAPPER
from rlxops_tools.audit import report
from rlxops_tools.audit.catalog import KEYS, Catalog, load_catalog, spec_file
from rlxops_tools.audit.draft import write_draft
from rlxops_tools.audit.findings import Finding, by_name, judge
from rlxops_tools.audit.survey import Survey, survey
from rlxops_tools.audit.uses import Access, AuditError, Wrapper

SUMMARY = """\
Find where C, C++, CUDA, Rust, C#, Go, Python and shell code reads and sets environment
variables, and compare that with the catalog in a spec's env.yaml."""
EXAMPLES = """\
examples:
  rlxops audit . --prefix ACME_ --draft              write a first spec/env.yaml
  rlxops audit . --prefix ACME_ --reader env::flag   in CI
"""
_DEFAULT_SPEC = Path("spec")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a source file or folder")
    add("--spec", type=Path, metavar="DIR", help="the folder with env.yaml; default: ./spec")
    add(
        "--prefix",
        action="append",
        default=[],
        type=_prefix,
        metavar="P",
        help="judge only the names that start so; may be repeated",
    )
    for option, access in (("--reader", Access.READ), ("--writer", Access.SET)):
        add(
            option,
            dest="wrappers",
            action="append",
            default=[],
            type=functools.partial(_wrapper, access),
            metavar="FUNC",
            help=f"your own function or macro that {access}s the variable named by its first "
            "argument, or with FUNC:N by its Nth; may be repeated",
        )
    add("--draft", action="store_true", help="write env.yaml from what is read, if there is none")
    add("--json", action="store_true", help="report as JSON")


def _prefix(text: str) -> str:
    # It would match no name, and the audit would pass for ever.
    if re.search(r"[\s,*$]", text):
        raise argparse.ArgumentTypeError(
            f"expected the start of a name, such as ACME_, not {text!r}; repeat it for several"
        )
    return text


def _wrapper(access: Access, text: str) -> Wrapper:
    if not re.fullmatch(str(WRAPPER.pattern), text):
        raise argparse.ArgumentTypeError(f"expected {WRAPPER.wanted}, not {text!r}")
    return Wrapper.named(text, access)


def run(options: argparse.Namespace) -> int:
    folder, prefixes = options.spec or _DEFAULT_SPEC, tuple(options.prefix) or ("",)
    catalog = _catalog(folder, options)
    wrappers = list(dict.fromkeys([*options.wrappers, *catalog.wrappers]))
    found = survey(options.paths, wrappers, catalog.macros)
    if not found.counts["files"]:
        reasons = "".join(f"\n{gap.path}: {gap.reason}" for gap in found.gaps)
        raise AuditError(f"found no source file to read in {', '.join(options.paths)}{reasons}")
    unused = [each for each in wrappers if all(use.wrapper != each for use in found.uses)]
    uses = [use for use in found.uses if use.name is None or use.name.startswith(prefixes)]
    if options.draft:
        write_draft(folder / "env.yaml", by_name(uses, Access.READ), prefixes, found, wrappers)
        catalog = _load(folder)
    # With every use, since an alias may be read under a name with another prefix.
    findings = list(judge(found.uses, catalog, prefixes))
    found = dataclasses.replace(found, uses=uses)
    notes = [f"Found no call of the {KEYS[each.access][:-1]} {each.written}." for each in unused]
    notes += _notes(found, catalog, findings, options)
    if options.json:
        report.print_json(found, catalog, findings, notes)
    else:
        report.print_text(found, findings, notes)
    return 1 if findings and not options.draft else 0


def _catalog(folder: Path, options: argparse.Namespace) -> Catalog:
    try:
        if options.draft and (path := spec_file(folder, "env")):
            raise AuditError(f"{path} exists, and --draft overwrites nothing; name another --spec")
        if options.spec and folder.is_file():
            raise AuditError(f"{folder} is a file; --spec takes the folder that holds env.yaml")
        if options.spec and not options.draft and not folder.is_dir():
            raise AuditError(f"there is no spec folder at {folder}; --draft starts one")
        return _load(folder)
    except OSError as error:
        raise AuditError(f"cannot read {folder}: {error.strerror}") from None


def _load(folder: Path) -> Catalog:
    try:
        return load_catalog(folder)
    except (SpecError, UsageError) as error:
        raise AuditError(f"the spec has faults\n{error}") from None


def _notes(
    found: Survey, catalog: Catalog, findings: Sequence[Finding], options: argparse.Namespace
) -> Iterator[str]:
    names = {*catalog.variables, *(use.name for use in found.uses if use.name)}
    for prefix in options.prefix:
        if not any(name.startswith(prefix) for name in names):
            yield f"No variable starts with --prefix {prefix}."
    kinds = {finding.kind for finding in findings}
    is_blind = found.gaps or any(u.access is Access.READ and not u.name for u in found.uses)
    if kinds & {"unread", "set-unread"} and is_blind:
        yield "What seems unread may be read where a note points. --reader names a wrapper."
    if kinds & {"unlisted", "set-unread"} and not options.prefix:
        yield "--prefix leaves out the variables of other programs."
    if options.draft:
        yield f"Wrote {catalog.path}."
        if catalog.path and not spec_file(catalog.path.parent, "project"):
            yield "For rlxops gen, add the rest of a spec with rlxops init."
        if "unlisted" in kinds:
            yield "A catalog holds only names of capitals, digits and underscores."
    elif catalog.path is None:
        yield f"There is no env.yaml in {options.spec or _DEFAULT_SPEC}. --draft writes one."

"""What a spec with a runtime must have, since a native library and a package are built on it."""

from collections.abc import Sequence

from rlxops_codegen import symbols
from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.model import Composite, Family, Kind, Numbering, Op, Project
from rlxops_codegen.reading.shapes import Fields

NO_BOUNDS = "a runtime promises bounds, which native math lacks"


def check(
    settings: Fields, project: Project, families: Sequence[Numbering], report: Report
) -> None:
    if "c" not in project.languages:
        report.error(settings.at("languages"), "a project with a runtime needs the language c")
    if not project.has_bounds:
        report.error(settings.at("math"), NO_BOUNDS)
    for family in families:
        for scheme in family.schemes:
            if scheme.partial or scheme.reserved:
                report.error(scheme.location, "a runtime's schemes have every op and no gap")
        for member in family.members:
            if not isinstance(member, Op | Composite):
                report.error(member.location, f"a runtime needs math for '{member.name}'")
            elif isinstance(member, Composite) and member.built_in:
                report.error(member.location, f"a runtime needs a formula for '{member.name}'")
    for kind in (kind for kind in Kind if not kind.is_composite):
        found = [family for family in families if family.kind is kind and not family.extends]
        if len(found) != 1:
            notes = [(family.location, f"'{family.name}' is one") for family in found]
            message = f"a runtime takes exactly one {kind.value} family, not {len(found)}"
            message += "; a further one says which it 'extends'" * (
                kind.has_backward and bool(found)
            )
            report.error(settings.key_at("runtime"), message, *notes)
    with_math = [family for family in families if isinstance(family, Family)]
    _check_aliases(settings.section("aliases"), project, families, report)
    _check_keywords(settings.section("keywords"), with_math, report)


def _check_aliases(
    aliases: Fields, project: Project, families: Sequence[Numbering], report: Report
) -> None:
    functions = {
        name
        for family in families
        for op in family.members
        for name in symbols.python_functions(family, op.name).values()
    }
    for alias, name in aliases.items():
        if alias in functions or alias in project.reserved:
            report.error(aliases.key_at(alias), f"the runtime has the name '{alias}' already")
        elif name not in functions:
            report.error(aliases.at(alias), f"unknown op '{name}'{suggestion(name, functions)}")


def _check_keywords(section: Fields, families: Sequence[Family], report: Report) -> None:
    ops = {op.name: op for family in families if family.kind is Kind.UNARY for op in family.ops}
    for name, keywords in section.items():
        if name not in ops or ops[name].function.params:
            report.error(section.key_at(name), f"'{name}' is no unary op without params")
        for keyword, leads in keywords.items():
            for target in [leads] if isinstance(leads, str) else leads.values():
                if target not in ops:
                    message = f"unknown unary op '{target}'{suggestion(target, ops)}"
                    report.error(keywords.at(keyword), message)
                elif isinstance(leads, str) and keyword not in dict(ops[target].function.params):
                    report.error(keywords.at(keyword), f"'{target}' has no param '{keyword}'")

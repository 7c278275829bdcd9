"""The report as JUnit XML: a suite for each kernel, and a case for each of its ops."""

from collections.abc import Sequence
from xml.etree import ElementTree

from rlxops_codegen.diagnostics import printable
from rlxops_tools.kernels import reports
from rlxops_tools.kernels.findings import Outcome

_COUNTED = {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}


def as_junit(outcomes: Sequence[Outcome]) -> bytes:
    root = ElementTree.Element("testsuites", name="rlxops parity --kernels")
    for outcome in outcomes:
        suite = ElementTree.SubElement(root, "testsuite", name=outcome.kernel.name)
        suite.extend(_testcase(outcome, member.name) for member in outcome.kernel.members)
        suite.attrib |= {name: str(len(suite.findall(path))) for name, path in _COUNTED.items()}
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _testcase(outcome: Outcome, op: str) -> ElementTree.Element:
    case = ElementTree.Element("testcase", classname=outcome.kernel.name, name=op)
    if new := [each for each in outcome.findings if each.op == op and not each.is_known]:
        tag, lines = "failure", [line for each in new for line in reports.finding_lines(each)]
    elif op in outcome.checked:
        return case
    elif op in outcome.meaningless and outcome.checked:
        tag, lines = "skipped", ["it has no formula"]
    else:
        tag, lines = "error", "\n".join(outcome.errors).strip().split("\n")
    # A compiler's message may hold characters that XML cannot.
    lines = list(map(printable, lines))
    ElementTree.SubElement(case, tag, message=lines[0].strip()).text = "\n".join(lines)
    return case

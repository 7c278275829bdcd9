"""JUnit XML, for every command that reports to a CI server."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple
from xml.etree import ElementTree

_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_COUNTED = {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}


class Verdict(NamedTuple):
    """Of a case that did not pass."""

    kind: Literal["failure", "error", "skipped"]
    message: str
    detail: str = ""


class JUnitCase(NamedTuple):
    group: str
    name: str
    verdict: Verdict | None = None
    seconds: float = 0
    stdout: str = ""
    stderr: str = ""


def visible(text: str) -> str:
    """XML cannot hold most control characters at all."""
    return _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def document(title: str, suites: Mapping[str, Iterable[JUnitCase]]) -> str:
    root = ElementTree.Element("testsuites", name=title)
    for name, cases in suites.items():
        suite, seconds = _add(root, "testsuite", name=name), 0.0
        for case in cases:
            _add_case(suite, case)
            seconds += case.seconds
        suite.attrib |= {key: str(len(suite.findall(path))) for key, path in _COUNTED.items()}
        suite.set("time", f"{seconds:.3f}")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add_case(suite: ElementTree.Element, case: JUnitCase) -> None:
    seconds = f"{case.seconds:.3f}"
    element = _add(suite, "testcase", classname=case.group, name=case.name, time=seconds)
    if case.verdict:
        _add(element, case.verdict.kind, case.verdict.detail, message=case.verdict.message)
    for tag, text in (("system-out", case.stdout), ("system-err", case.stderr)):
        if text:
            _add(element, tag, text)


def _add(
    parent: ElementTree.Element, tag: str, text: str = "", **given: str
) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {k: visible(v) for k, v in given.items()})
    element.text = visible(text)
    return element

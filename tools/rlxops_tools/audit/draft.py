"""Writes a first env.yaml from what a tree reads."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rlxops_codegen.diagnostics import printable
from rlxops_codegen.files import write_whole
from rlxops_codegen.reading.formats import NAME_PATTERN, SPEC_VERSION
from rlxops_tools.audit.catalog import KEYS
from rlxops_tools.audit.guesses import guess
from rlxops_tools.audit.survey import Survey
from rlxops_tools.audit.uses import AuditError, Use, Wrapper

_HEADING = """\
# Drafted by rlxops audit. Give each variable its summary, and check each guess.
version: {version}
"""
_GUESSED = "  # a guess"
_LISTABLE = re.compile(r"[A-Z][A-Z0-9_]*")


def write_draft(
    path: Path,
    reads: Mapping[str, Sequence[Use]],
    prefixes: Sequence[str],
    found: Survey,
    wrappers: Sequence[Wrapper],
) -> None:
    names = sorted(filter(_LISTABLE.fullmatch, reads))
    if not names:
        raise AuditError("found no variable that is read, so there is nothing to draft")
    topics = {name: _topic(name, prefixes) for name in names}
    counts = Counter(topics.values())
    text = _HEADING.format(version=SPEC_VERSION)
    for access, key in KEYS.items():
        listed = [each.written for each in wrappers if each.access is access]
        text += f"{key}: {json.dumps(listed, ensure_ascii=False)}\n" * bool(listed)
    text += "\nvariables:\n"
    for name in names:
        summary = json.dumps(
            printable(f"Read in {Path(reads[name][0].path).name}."), ensure_ascii=False
        )
        group = topics[name] if counts[topics[name]] > 1 else "general"
        # Quoted where YAML would see no text.
        key, group = (
            f'"{w}"' if w.lower() in ("null", "true", "false") else w for w in (name, group)
        )
        text += f"  {key}:\n    summary: {summary}\n    group: {group}\n"
        type, default = guess(name, reads[name], found)
        text += f"    type: {type}{_GUESSED * (type != 'text')}\n"
        if default and default.isprintable():
            text += f"    default: {json.dumps(default, ensure_ascii=False)}{_GUESSED}\n"
    if os.path.lexists(path):
        raise AuditError(f"{path} has appeared meanwhile, and --draft overwrites nothing")
    write_whole(path, text.encode())


def _topic(name: str, prefixes: Sequence[str]) -> str:
    """The first word after the prefix: cuda for ACME_CUDA_STREAMS."""
    prefix = max((each for each in prefixes if name.startswith(each)), key=len)
    word = name.removeprefix(prefix).strip("_").partition("_")[0].lower()
    return word if re.fullmatch(NAME_PATTERN, word) else "general"

"""Guesses a variable's type and default from the text around the places that read it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rlxops_codegen.reading.env_file import BOOLEAN_WORDS
from rlxops_tools.audit.survey import Survey
from rlxops_tools.audit.uses import Use

# A value is often kept in a local, and used in the next few lines.
_LINES = 3
# The first that fits wins.
_SIGNS = {
    "int": r"\b(?:ato[il]+|stou?[il]+|strtou?l+|Atoi|ParseU?[Ii]nt|ToInt\d+|int|IntValue)\(|"
    r"parse::<[ui]\w+>|\b(?:int|long)\.(?:Try)?Parse|\b\w*(?:_int|Int|_usize|_u32|_i32)\w*\(|"
    r"\s-(?:lt|gt|le|ge)\s",
    "text": r"\b(?:atof|sto[fd]|strto[fd]|ParseFloat|float)\(|parse::<f",
    "bool": r"(?i:bool|flag|enabled)\w*[!(.>]|[=!]=?\s*[\"'](?:[01]|true|false)[\"']|"
    r"\.is_(?:ok|err|some|none)\(\)|\)\s*[!=]=\s*(?:nullptr|NULL|null)\b|if\s*\(!?[\w:]+\(\"\w+\"\)\)",
}
_PATH_WORDS = re.compile(r"_(?:PATH|DIR|FILE|HOME|ROOT|FOLDER)$")
_LITERAL = r"(?:\"([^\"\\$\n]*)\"|'([^'\\\n]*)'|(-?\d+|[Tt]rue|[Ff]alse)\b(?!\.))"
_FALLBACKS = (
    rf"{{name}}[\"']\s*,\s*(?:default\s*=\s*)?{_LITERAL}\s*\)",
    rf"(?:unwrap_or(?:_else)?\((?:\|_?\|)?|\?\?|\bor\b|\?[^:;]+:(?!:))\s*{_LITERAL}",
    r"\$\{{name}:?[-=]\"?([^}$\"`]+)\"?\}",
)


class Guess(NamedTuple):
    type: str
    default: str | None


def guess(name: str, reads: Sequence[Use], found: Survey) -> Guess:
    """Where the places disagree, it is text with no default."""
    passages = list(_passages(reads, found))
    types = {next((t for t, s in _SIGNS.items() if re.search(s, p)), "") for p in passages} - {""}
    matches = (re.search(f.replace("{name}", name), p) for p in passages for f in _FALLBACKS)
    defaults = {"".join(filter(None, match.groups())) for match in matches if match}
    default = defaults.pop() or None if len(defaults) == 1 else None
    type = types.pop() if len(types) == 1 else "path" if _PATH_WORDS.search(name) else "text"
    if default and type == "bool" and default.lower() not in BOOLEAN_WORDS:
        type = "text"
    if default and type == "int" and not re.fullmatch(r"-?\d{1,18}", default):
        default = None
    return Guess(type, default.lower() if default and type == "bool" else default)


def _passages(reads: Sequence[Use], found: Survey) -> Iterator[str]:
    """Each ends before the next line that reads a variable, or is blank."""
    for use in reads:
        first, *rest = found.files[use.path].lines[use.line - 1 : use.line + _LINES]
        local = re.search(r"(\w+)\s*(?::[^=]*)?=(?!=)", first)
        passage = [first]
        for number, line in enumerate(rest, use.line + 1):
            if (use.path, number) in found.places or not line.strip():
                break
            goes_on = line.lstrip().startswith((".", "?"))
            passage += [line] * bool(goes_on or (local and re.search(rf"\b{local[1]}\b", line)))
        yield "\n".join(passage)

"""`{axis.attribute}` in a command. Other braces stay, so that JSON and `${HOME}` need no escape."""

import re
from collections.abc import Iterator, Mapping, Sequence

from rlxops_codegen.diagnostics import suggestion
from rlxops_codegen.matrix.cells import Combination, Item
from rlxops_codegen.matrix.predicates import attribute_problem

_NAME = r"[A-Za-z_]\w*"
_PLACEHOLDER = re.compile(
    rf"\{{(?P<escaped>\{{{_NAME}(\.{_NAME})?\}})\}}|\{{(?P<axis>{_NAME})(\.(?P<attribute>{_NAME}))?\}}"
)


def problems(text: str, axes: Mapping[str, Sequence[Item]]) -> Iterator[str]:
    for found in _PLACEHOLDER.finditer(text):
        axis, attribute = found["axis"], found["attribute"]
        if attribute and axis not in axes:
            hint = suggestion(axis, axes, or_list=True)
            yield f"unknown axis '{axis}' in {found[0]}, whose braces you can double{hint}"
        elif attribute and (problem := attribute_problem(axis, attribute, axes[axis])):
            yield problem


def filled(text: str, items: Combination, built_in: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        if found["axis"] in items:
            return items[found["axis"]][found["attribute"] or "id"]
        return found["escaped"] or built_in.get(found["axis"], found[0])

    return _PLACEHOLDER.sub(value, text)

"""The Jinja environment that every emitter renders through."""

import functools
from typing import Any

import jinja2

from rlxops_codegen import symbols
from rlxops_codegen.model import Spec
from rlxops_codegen.printing import text
from rlxops_codegen.reading.shapes import span_text


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlxops_codegen"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": text.comment,
        "docstring": text.docstring,
        "markdown": text.markdown,
        "code_cell": text.code_cell,
        "repr": ascii,
        "spans": lambda spans: ", ".join(map(span_text, spans)),
    }
    environment.globals |= {"banner": text.BANNER, "symbols": symbols}
    return environment


def render(template: str, spec: Spec, **values: Any) -> str:
    prefix = spec.project.prefix
    return (
        _environment()
        .get_template(f"{template}.j2")
        .render(spec=spec, prefix=prefix, PREFIX=prefix.upper(), **values)
    )

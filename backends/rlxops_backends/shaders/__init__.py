"""A kernel's source: the generated header, the shared body, and a back end's entry point."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import jinja2

from rlxops_backends.kernels.arguments import MAP_AXES, ZEROS
from rlxops_backends.kernels.description import WORD_MASK, Kernel
from rlxops_backends.kernels.row_stages import RowStages
from rlxops_backends.shaders import headers
from rlxops_generated.languages import LANGUAGES, PREFIX, Syntax

ENTRY_POINT = "compute"
# Four words, where that is not `uint4`.
_VECTORS = {"glsl": "uvec4", "wgsl": "vec4<u32>"}


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("rlxops_backends", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def source(
    backend: str, language: str, kernel: Kernel, group_size: int, opcode: str | None = None
) -> str:
    """`opcode` is an expression to use in place of the kernel's own id."""
    prefix = kernel.headers.prefix if kernel.headers else PREFIX
    syntax = _syntax(language, prefix)
    types = syntax.types | {"vector": _VECTORS.get(language, "uint4")}
    values = {
        "backend": backend,
        "language": language,
        "kernel": kernel,
        "most_axes": MAP_AXES,
        "word_of": lambda buffer: types["vector" if buffer in kernel.vector_buffers else "u32"],
        "opcode": opcode or f"{kernel.opcode}u",
        "group_size": group_size,
        "entry_point": ENTRY_POINT,
        "prefix": prefix,
        **_spellings(syntax, types),
    }
    totals = kernel.program.totals if isinstance(kernel.program, RowStages) else []
    if kernel.rows:
        values |= {"total_name": _total_name, "total_functions": _total_functions(totals, values)}
    shared = _environment().get_template(f"shaders/{kernel.shape}.j2").make_module(values)
    parts = {name: str(getattr(shared, name)()) for name in ("functions", "body")}
    parts["body"] = _with_constants(parts["body"], kernel, syntax)
    term = kernel.term or kernel
    program = term.program_text(language)
    switched = [each for each in (kernel, term, *totals) if not each.program]
    opcodes = None if opcode else {each.opcode for each in switched}
    code = program + "".join(parts.values())
    header = headers.needed_by(code, language, opcodes, kernel.headers) + program
    return (
        _environment().get_template(f"{backend}/kernel.j2").render(values, header=header, **parts)
    )


def _with_constants(body: str, kernel: Kernel, syntax: Syntax) -> str:
    """Fixed arguments become variables. With literals, WGSL would refuse `x / 0u` in dead code."""
    fixed, used = dict(kernel.fixed), dict[str, int]()

    def replaced(found: re.Match[str]) -> str:
        if found[1] not in fixed:
            return found[0]
        used[found[1]] = fixed[found[1]]
        return f"fixed_{found[1]}"

    body = re.sub(r"\bargs\.(\w+)", replaced, body)
    declared = functools.partial(syntax.local.format, type=syntax.types["u32"])
    lines = [
        f"{declared(name=f'fixed_{name}')} = {value & WORD_MASK}u;" for name, value in used.items()
    ]
    if syntax.zero:
        lines.append(f"{syntax.zero} = args.{ZEROS[0]};")
    return "\n".join([*lines, body])


def _total_name(total: Kernel) -> str:
    return f"total_{total.opcode}_{total.element}"


def _total_functions(totals: Sequence[Kernel], values: dict[str, Any]) -> str:
    """Several totals may need the same helper, which stands once."""
    template = _environment().get_template("shaders/row_total.j2")
    definitions: dict[str, None] = {}
    for total in totals:
        own = values | {"kernel": total, "opcode": f"{total.opcode}u"}
        functions = vars(template.make_module(own))["functions"]
        found = re.findall(r"^\S.*?^}$", str(functions(_total_name(total))), re.M | re.S)
        definitions |= dict.fromkeys(found)
    return "\n\n".join(definitions)


def _syntax(language: str, prefix: str) -> Syntax:
    """Every spec's header has the same helpers, under its own prefix."""
    syntax = LANGUAGES[language]
    bits, from_bits, rounded = (
        pattern.replace(f"{PREFIX}_prim_", f"{prefix}_prim_")
        for pattern in (syntax.bits, syntax.from_bits, syntax.rounded)
    )
    zero = syntax.zero.replace(PREFIX.upper(), prefix.upper(), 1)
    return syntax._replace(bits=bits, from_bits=from_bits, rounded=rounded, zero=zero)


def _spellings(syntax: Syntax, types: dict[str, str]) -> dict[str, Any]:
    def function(result: str, name: str, inputs: Sequence[tuple[str, str]]) -> str:
        listed = [syntax.parameter.format(type=types[type], name=name) for type, name in inputs]
        return syntax.signature.format(result=types[result], name=name, inputs=", ".join(listed))

    return {
        "types": types,
        "function": function,
        "local": lambda type, name: syntax.local.format(type=types[type], name=name),
        "struct": lambda type, name: syntax.local.format(type=type, name=name),
        "cast": lambda type, value: syntax.cast.format(value, result=types[type]),
        "barrier": syntax.barrier,
        "group_memory": syntax.shared_array,
        "declares_in_kernel": bool(syntax.shared_pointer),
        "bits": syntax.bits.format,
        "from_bits": syntax.from_bits.format,
        "rounded": syntax.rounded.format,
    }

"""The generated Python package: enums, op tables and typed functions."""

from collections.abc import Iterator

from rlxops_codegen.emit.templates import render
from rlxops_codegen.model import Composite, Spec

_OPTION_TYPES = {"keepdims": "bool", "reduction": "str", "dtype": "_npt.DTypeLike"}


def _composite_text(op: Composite) -> dict[str, str]:
    """The parts of its function: the parameters after the first, and what it passes on."""
    types = {each.name: "_Input" + " | None" * bool(each.default) for each in op.operands}
    types |= {name: type(default).__name__ for name, default in op.params} | _OPTION_TYPES
    types["axis"] = ("int" if op.has_one_axis else "_Sizes") + " | None"
    parameters = [
        f"{name}: {types[name]}" + f" = {default!r}" * (default is not ...)
        for name, default in list(op.signature.items())[1:]
    ]
    absent = [f"{each.name} is None" for each in op.operands if each.default]
    # No pass reads what stands for an absent operand.
    operands = [f"{e.name} is not None and " * bool(e.default) + e.name for e in op.operands]
    return {
        "parameters": ", ".join([*parameters, "*"]),
        "request": f"({', '.join([repr('composite'), repr(op.name), *op.options, *absent])})",
        "operands": ", ".join([*operands, *dict(op.params)]),
    }


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    modules = ["__init__", "opcodes", *(["functions"] if spec.project.runtime else [])]
    for module in modules:
        yield (
            f"{spec.project.package}/{module}.py",
            render(f"python/{module}", spec, composite_text=_composite_text),
        )
    yield f"{spec.project.package}/py.typed", ""

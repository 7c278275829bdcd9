"""A spec whose math is native only in some languages, or for some ops.

It is read twice, the second time as if all its math were native, and gets those parts from there.
"""

from collections.abc import Collection
from dataclasses import replace

from rlxops_codegen.expr import ir
from rlxops_codegen.model import Member, Op, Spec
from rlxops_codegen.reading.built_in import callees, free_stem


def with_native_parts(
    spec: Spec, native: Spec, languages: Collection[str], functions: Collection[str]
) -> Spec:
    """`functions` are those of the ops that ask for native math."""
    spec = replace(spec, native_languages=dict.fromkeys(languages, native))
    if not functions:
        return spec
    reached, pending = set[str](), list(functions)
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += callees(native.functions[name]) if name in native.functions else ()
    stem = free_stem("native", [*spec.functions, *spec.tables])
    names = {name: name if name in functions else f"{stem}_{name}" for name in reached}
    brought = {
        names[name]: replace(ir.renamed(function, names), is_native=True)
        for name, function in native.functions.items()
        if name in reached
    }
    # The language's own functions, such as two_product, keep their plain names as well.
    every = brought | {name: each for name, each in spec.functions.items() if name not in brought}
    tables = {names[n]: replace(t, name=names[n]) for n, t in native.tables.items() if n in reached}

    def member(op: Member) -> Member:
        is_asked = isinstance(op, Op) and op.function.name in functions
        return replace(op, function=every[op.function.name]) if is_asked else op  # type: ignore

    return replace(
        spec,
        functions=every,
        tables={**spec.tables, **tables},
        helpers=spec.helpers | set(names.values()).difference(functions),
        families=tuple(replace(f, members=tuple(map(member, f.members))) for f in spec.families),
    )

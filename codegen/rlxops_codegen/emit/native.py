"""What the native library is built from: its ABI, vector functions and loops."""

import functools
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from rlxops_codegen import symbols
from rlxops_codegen.emit import ffi_tables
from rlxops_codegen.emit.headers import spelling
from rlxops_codegen.emit.switches import start_value
from rlxops_codegen.emit.templates import render
from rlxops_codegen.expr import ir
from rlxops_codegen.languages import VECTOR_C, WIDE_C, C
from rlxops_codegen.lower.loops import Loops, stage_functions
from rlxops_codegen.model import Family, Kind, Linear, Op, Spec
from rlxops_codegen.printing import clang_zeros
from rlxops_codegen.printing.printer import Printer, VectorPrinter
from rlxops_codegen.printing.routines import Routine, routines, vector_routines
from rlxops_codegen.program import limits

# The elements that a plain float64 total may not hold. No sum of float32 can leave its range.
_ON_PAIRS = {
    Linear.JOINTLY: ("f64", "i64", "u64", "pair"),
    Linear.SEPARATELY: ("f32", "f64", "pair"),
}


@dataclass(frozen=True)
class _Loop:
    element: str
    # The scalar or vector function, less the prefix and the element's suffix.
    function: str
    arguments: str
    has_vectors: bool


def emit(spec: Spec, headers: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """`headers` has the C header, which the hash covers too."""
    package, prefix = spec.project.package, spec.project.prefix
    printers = {each: VectorPrinter(spec, VECTOR_C, each) for each in symbols.FLOAT_ELEMENTS}
    vectors = {element: vector_routines(spec, element) for element in printers}
    wide = Printer(spec, WIDE_C, symbols.WIDE_INTEGER)
    [reductions] = [family for family in spec.families if family.kind is Kind.REDUCE]
    declarations = render("native/declarations", spec, limits=limits)
    loops = Loops(spec)
    files = {
        "abi": render("native/abi", spec, declarations=declarations),
        "vector": render(
            "native/vector",
            spec,
            definitions=[
                clang_zeros.definition(printer, each)
                for element, printer in printers.items()
                for each in vectors[element].values()
            ],
            tables=[each for e, p in printers.items() for each in _tables(p, vectors[e].values())],
        ),
        "map_loops": render(
            "native/map_loops",
            spec,
            families=[family for family in spec.families if family is not reductions],
            loops=functools.partial(_map_loops, vectors),
            wide_definitions=list(map(wide.definition, routines(spec, wide.element))),
            **spelling(spec, WIDE_C),
        ),
        "step_loops": render(
            "native/step_loops",
            spec,
            vectors=vectors,
            stages=stage_functions(spec),
            primitives=loops.written(),
            steps=loops.names,
            op_steps=loops.table.of_ops,
        ),
        "reduce_loops": render(
            "native/reduce_loops",
            spec,
            family=reductions,
            totals=lambda op: _totals(spec, op),
            on_pairs=_ON_PAIRS,
            types=C.types,
        ),
    }
    header = headers[f"{package}/c/{prefix}_ops.{C.extension}"]
    # Comments hold bounds and the spec's version, and those change no code.
    code = re.sub(r"(?m)^ *//.*\n", "", "\0".join([header, *files.values()]))
    digest = hashlib.sha256(code.encode()).hexdigest()
    files["hash"] = render("native/hash", spec, digest=digest)
    for name, text in files.items():
        yield f"{package}/native/{prefix}_{name}.h", text
    on_vectors = {f"{name}_{element}" for element, names in vectors.items() for name in names}
    scalar = [name for name in loops.names[: loops.table.of_ops] if name not in on_vectors]
    for_cffi = {"declarations": declarations, "tables": ffi_tables.tables(declarations)}
    yield (
        f"{package}/abi.py",
        render(
            "python/abi", spec, digest=digest, loops=loops.table, scalar_steps=scalar, **for_cffi
        ),
    )


def _elements(op: Op) -> tuple[str, ...]:
    return symbols.FLOAT_ELEMENTS + (symbols.INTEGER_ELEMENTS if op.function.integer else ())


def _tables(printer: Printer, read_by: Iterable[Routine]) -> Iterator[tuple[Printer, str, str]]:
    nodes = (node for routine in read_by for node in ir.nodes(routine.body))
    types = {node.table: node.type for node in nodes if isinstance(node, ir.Lookup)}
    return ((printer, table, printer.type_name(type)) for table, type in types.items())


def _map_loops(
    vectors: Mapping[str, Mapping[str, Routine]],
    family: Family,
    op: Op,
    derivative: int | None = None,
) -> list[_Loop]:
    function = op.function
    elements = _elements(op) if derivative is None else symbols.FLOAT_ELEMENTS
    if family.kind is Kind.COMPARE and function.integer:
        elements += (symbols.WIDE_INTEGER,)
    name = symbols.function_name(function, derivative)
    # Any math function calls another.
    is_long = any(isinstance(node, ir.Call) for node in ir.nodes(vectors["f32"][name].body))
    read = "PREFETCHED_INPUT" if is_long else "INPUT"
    arguments = [f"{read}({index})" for index in range(len(function.args))]
    arguments += [f"PARAM({index})" for index in range(len(function.params))]
    return [
        _Loop(element, name, ", ".join(arguments), name in vectors.get(element, ()))
        for element in elements
    ]


def _totals(spec: Spec, op: Op) -> Iterator[tuple[str, str, str]]:
    """For each element type: itself, the type of its running total, and that total's start."""
    assert op.reduction is not None
    for element in _elements(op):
        # A float32 total that rounds would drift with the length; a float64 one does not.
        total = "f64" if element == "f32" and op.ulp else element
        yield element, total, Printer(spec, C, total).text(start_value(op.reduction, total))

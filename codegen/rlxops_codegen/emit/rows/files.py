"""A file of row kernels for each language, and the page that lists their bindings."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from rlxops_codegen import symbols
from rlxops_codegen.emit.rows.kernels import Buffer, Kernel, Let, RowKernels, Scan, Shape, Sweep
from rlxops_codegen.emit.rows.library import RowLibrary, totals_of
from rlxops_codegen.emit.rows.values import LENGTH, PLACE
from rlxops_codegen.emit.templates import render
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.languages import Language
from rlxops_codegen.printing import clang_zeros
from rlxops_codegen.printing.printer import Printer
from rlxops_codegen.printing.routines import routine
from rlxops_codegen.reading.composites import inputs_of

# The invocations in a work group, unless a runtime asks for another number.
GROUP = 128
_INDICES = {Shape.ELEMENTS: "first + i", Shape.ROWS: "row", Shape.COLUMNS: "i"}
_ZERO, _ONE = Const(0, Type.INT), Const(1, Type.INT)


class Binding(NamedTuple):
    buffer: Buffer
    is_written: bool

    @property
    def type(self) -> Type:
        """A truth is stored as an int, since shaders have no bytes."""
        return Type.INT if self.buffer.type is Type.BOOL else self.buffer.type

    @property
    def size(self) -> str:
        return self.buffer.shape.value.format(width=self.buffer.width)


def _used(kernel: Kernel) -> set[Expr]:
    exprs = [total.term for kind in (Sweep, Scan) for total in totals_of(kernel, kind)]
    exprs += [step.value for step in kernel.steps if isinstance(step, Let)]
    return {node for expr in (*exprs, *kernel.stores.values()) for node in ir.walk(expr)}


def bindings(kernel: Kernel) -> list[Binding]:
    """Those that it reads, and then those that it writes."""
    used = _used(kernel)
    written = [*kernel.stores, *(kernel.buffers[scan.target] for scan in totals_of(kernel, Scan))]
    read = [b for value, b in kernel.buffers.items() if value in used and b not in written]
    (read if kernel.is_by_column else written).extend(filter(None, [kernel.saved_in]))
    written.sort(key=lambda buffer: bool(buffer.note))
    return [Binding(buffer, buffer in written) for buffer in (*read, *written)]


def params_of(op: RowKernels) -> list[Var]:
    return inputs_of(op.op)[len(op.op.operands) :]


def emit(library: RowLibrary, language: Language) -> Iterator[tuple[str, str]]:
    project = library.spec.project
    if library.ops:
        name = f"{project.prefix}_rows.{language.extension}"
        yield f"{project.package}/{language.name}/{name}", text(library, language)


def page(library: RowLibrary) -> Iterator[tuple[str, str]]:
    if library.ops and library.spec.project.languages:
        values = {"library": library, "bindings": bindings, "params_of": params_of}
        yield "docs/row_kernels.md", render("docs/row_kernels", library.spec, **values)


def text(library: RowLibrary, language: Language) -> str:
    kernels = [kernel for op in library.ops for kernel in op.kernels]
    printer = Printer(library.spec, language, "f32")
    return render(
        f"rows/{language.name}",
        library.spec,
        library=library,
        language=language,
        printer=printer,
        group_size=GROUP,
        barrier=language.barrier,
        shared_array=language.shared_array,
        shared_pointer=language.shared_pointer,
        bindings=bindings,
        params_of=params_of,
        definition=functools.partial(_definition, printer),
        speller=KernelSpeller,
        swept={total.fold.name for kernel in kernels for total in totals_of(kernel, Sweep)},
        scanned={total.fold.name for kernel in kernels for total in totals_of(kernel, Scan)},
    )


def _definition(printer: Printer, function: Function) -> str:
    return clang_zeros.definition(printer, routine(function, "f32"))


class KernelSpeller:
    """A kernel's expressions as text. The template declares the names that they use."""

    def __init__(self, printer: Printer, op: RowKernels, kernel: Kernel, pattern: str) -> None:
        """`pattern` gives a buffer's name from the `kernel`'s and its own `name`."""
        self._printer, self._op, self._kernel, self._pattern = printer, op, kernel, pattern
        found = (total.fold for kind in (Sweep, Scan) for total in totals_of(kernel, kind))
        self.folds = list({fold.name: fold for fold in found}.values())
        self.used = _used(kernel)
        stores = {buffer: self._store(buffer, value) for buffer, value in kernel.stores.items()}
        self.stores_by_element = [s for b, s in stores.items() if b.shape is Shape.ELEMENTS]
        self.stores_by_group = [s for b, s in stores.items() if b.shape is not Shape.ELEMENTS]
        self.stores_by_group += () if kernel.is_by_column else self._saves()

    def buffer(self, buffer: Buffer) -> str:
        return self._pattern.format(
            kernel=self._printer.symbol(self._kernel.name),
            name=buffer.name,
            variable=symbols.variable(buffer.name),
        )

    def name(self, value: Var) -> str:
        return symbols.variable(self._op.names[value].name)

    def text(self, expr: Expr) -> str:
        return self._printer.text(ir.rewritten(expr, self._read))

    def _store(self, buffer: Buffer, value: Expr) -> str:
        stored = ir.select(value, _ONE, _ZERO) if buffer.type is Type.BOOL else value
        return f"{self.element(buffer)} = {self.text(stored)};"

    def _saves(self) -> Iterator[str]:
        for value in self._kernel.saved:
            whole = ir.select(value, _ONE, _ZERO) if value.type is Type.BOOL else value
            bits = Prim("bits" if value.type is Type.FLOAT else "to_uint", (whole,), Type.UINT)
            yield f"{self._slot(value).name} = {self.text(bits)};"

    def element(self, buffer: Buffer) -> str:
        return f"{self.buffer(buffer)}[{_INDICES[buffer.shape]}]"

    def _slot(self, value: Var) -> Var:
        saved, buffer = self._kernel.saved, self._kernel.saved_in
        assert buffer is not None
        return Var(f"{self.buffer(buffer)}[row * {len(saved)} + {saved.index(value)}]", Type.UINT)

    def _read(self, node: Expr) -> Expr:
        kernel = self._kernel
        if not isinstance(node, Var):
            return node
        if node in (PLACE, LENGTH):
            return Var("i" if node == PLACE else "columns", Type.INT)
        if node in kernel.buffers:
            return _as_type(Var(self.element(kernel.buffers[node]), Type.INT), node.type)
        if not (kernel.is_by_column and node in kernel.saved):
            return Var(self.name(node), node.type)
        if node.type is Type.FLOAT:
            return Prim("from_bits", (self._slot(node),))
        if node.type is Type.UINT:
            return self._slot(node)
        return _as_type(Prim("to_int", (self._slot(node),), Type.INT), node.type)


def _as_type(loaded: Var | Prim, type: Type) -> Expr:
    if type is Type.BOOL:
        return ir.predicate("ne", loaded, _ZERO)
    return Var(loaded.name, type) if isinstance(loaded, Var) else loaded

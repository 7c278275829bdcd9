"""A graph as source, to stand after the generated header of a language."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Expr, Prim, Type, Var
from rlxops_codegen.languages import LANGUAGES
from rlxops_codegen.printing import clang_zeros
from rlxops_codegen.printing.printer import Printer, indented
from rlxops_codegen.program.graph import BACKWARD, CALL, CONVERT, INPUT, Graph, GraphBuilder, Node
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.program.nodes import UNLESS_ZERO
from rlxops_codegen.program.simplify import times_slope

# No op can have a name with this stem.
NAME = "prim_fused"


def source(namespace: Namespace, graph: Graph, language: str, zeros: Sequence[str] = ()) -> str:
    """The own ops that it calls, and then its function. Blank lines part them.

    The function takes each input, and then `zeros`, which must be 0 and unknown to the compiler.
    Several results have one type, and come in a struct.
    """
    graph = without_backward(namespace, graph)
    printers = _printers(namespace, graph, language)
    single, types = printers["f32"], LANGUAGES[language].types
    inputs = [(f"v{index}", type) for index, type in enumerate(graph.inputs)]
    inputs += [(name, "u32") for name in zeros]
    parameter, unused = single.language.parameter, single.language.unused
    parameters = [parameter.format(type=types[type], name=name) for name, type in inputs]

    def function(lines: list[str], results: Sequence[Expr]) -> list[str]:
        lines = [unused.format(name=name) for name, _ in inputs if unused] + lines
        printer, name = printers[graph.result_types[0]], single.symbol(NAME)
        struct, type, result = printer.returning(name, results)
        head = single.head(type, name, parameters)
        return [*struct, head, *indented([*lines, f"return {result};"]), "}"]

    parts = (own_ops(namespace, [graph], language), _text(graph, printers, zeros, function))
    return "\n\n".join(filter(None, parts))


def statements(namespace: Namespace, graph: Graph, language: str, zeros: Sequence[str]) -> str:
    """They read the inputs from v0, v1 and so on, and declare the results as r0, r1 and so on."""
    graph = without_backward(namespace, graph)
    printers, spelled = _printers(namespace, graph, language), LANGUAGES[language]

    def with_results(lines: list[str], results: Sequence[Expr]) -> list[str]:
        for place, (type, result) in enumerate(zip(graph.result_types, results, strict=True)):
            declared = spelled.local.format(type=spelled.types[type], name=f"r{place}")
            lines.append(f"{declared} = {printers[type].text(result)};")
        return lines

    return _text(graph, printers, zeros, with_results)


def own_ops(namespace: Namespace, graphs: Iterable[Graph], language: str) -> str:
    """The definitions that these graphs call and the header lacks."""
    seen, definitions = set[tuple[str, int | None, str]](), list[str]()
    for graph in (without_backward(namespace, each) for each in graphs):
        printers = _printers(namespace, graph, language)
        for node in (node for node in graph.nodes if node.operation == CALL):
            printer = printers[graph.element(node)]
            definitions += _own_ops(namespace, [graph.expression(node)], printer, seen)
    return "\n\n".join(definitions)


def _printers(namespace: Namespace, graph: Graph, language: str) -> dict[str, Printer]:
    spec = replace(namespace.spec, functions=namespace.functions)
    return {type: Printer(spec, LANGUAGES[language], type) for type in graph.types | {"f32"}}


def without_backward(namespace: Namespace, graph: Graph) -> Graph:
    """A header has each op's derivative, and no function that multiplies it."""
    builder, copies = GraphBuilder(), list[int]()
    for index, node in enumerate(graph.nodes):
        node = node._replace(args=tuple(copies[arg] for arg in node.args))
        if node.operation == BACKWARD:
            copies.append(times_slope(builder, namespace.functions[node.label], node))
        else:
            copies.append(
                builder.input(index, node.type) if node.operation == INPUT else builder.add(node)
            )
    return builder.whole([copies[result] for result in graph.results])


def _text(
    graph: Graph,
    printers: dict[str, Printer],
    zeros: Sequence[str],
    completed: Callable[[list[str], Sequence[Expr]], list[str]],
) -> str:
    """`completed` takes a line for each step, and the results."""
    language, hidden = printers["f32"].language, [Var(name, Type.UINT) for name in zeros]
    steps = {f"v{index}": node for index, node in enumerate(graph.nodes) if node.args}

    def assignment(name: str, node: Node) -> Assign:
        value, is_single = graph.expression(node), graph.element(node) == "f32"
        is_fenced = is_single and node.operation != CONVERT
        fenced = _fenced(value, hidden) if is_fenced else value
        return Assign((Var(name, value.type),), ir.rewritten(fenced, spelled_out))

    def text(body: Body) -> str:
        lines, types = [], language.types
        for (name, node), value in zip(steps.items(), ir.roots(body.statements), strict=True):
            printer = printers[graph.element(node)]
            if node.operation == CONVERT:
                right = printer.cast(node.type, printer.text(graph.operand(node.args[0])))
            else:
                right = printer.text(value)
            lines.append(f"{language.local.format(type=types[node.type], name=name)} = {right};")
        return "\n".join(completed(lines, body.results))

    assignments = tuple(itertools.starmap(assignment, steps.items()))
    return clang_zeros.guarded(
        language, Body(assignments, tuple(map(graph.operand, graph.results))), text
    )


def spelled_out(expr: Expr) -> Expr:
    if not (isinstance(expr, Prim) and expr.name == UNLESS_ZERO):
        return expr
    value, witness = expr.args
    tests = (ir.predicate("isnan", value), ir.predicate("eq", witness, Const(0.0)))
    return ir.select(ir.predicate("both", *tests), Const(0.0), value)


def _fenced(step: Prim | Call, zeros: Sequence[Var]) -> Expr:
    """An op must know no more of its operands, or of its users, than in an unfused call.

    A shader compiler that sees `x / 0`, `x * 0` or `x - x` makes it 0, whatever x is, so each
    operand's bits pass through another zero. It would also contract and regroup across steps.
    """

    def hidden(index: int, operand: Expr) -> Expr:
        if operand.type is not Type.FLOAT or not zeros:
            return operand
        mixed = (Prim("bits", (operand,), Type.UINT), zeros[index % len(zeros)])
        return Prim("from_bits", (Prim("xor", mixed, Type.UINT),))

    step = replace(step, args=tuple(hidden(*each) for each in enumerate(step.args)))
    return Prim("rounded", (step,)) if step.type is Type.FLOAT else step


def _own_ops(
    namespace: Namespace,
    nodes: Iterable[Expr],
    printer: Printer,
    seen: set[tuple[str, int | None, str]],
) -> Iterator[str]:
    for node in nodes:
        if not isinstance(node, Call) or node.function in namespace.spec.functions:
            continue
        if (key := (node.function, node.derivative, printer.element)) not in seen:
            seen.add(key)
            callee = namespace.routine(node, printer.element)
            yield from _own_ops(namespace, ir.nodes(callee.body), printer, seen)
            yield clang_zeros.definition(printer, callee)

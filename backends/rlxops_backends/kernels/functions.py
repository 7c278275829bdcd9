"""A graph as a function in a shader."""

import functools
from collections.abc import Iterable, Sequence

from rlxops_codegen.expr import ir
from rlxops_codegen.lower import source
from rlxops_codegen.program.graph import BACKWARD, CALL, Graph
from rlxops_codegen.program.namespace import Namespace
from rlxops_generated.languages import PREFIX

SYMBOL = f"{PREFIX}_{source.NAME}"
_REMEMBERED = 1024


class GraphFunction:
    """Compared by identity, since each launch looks its kernel up."""

    def __init__(self, namespace: Namespace, graph: Graph, label: str) -> None:
        self.namespace, self.graph, self.label = namespace, graph, label
        self.trips = _trips(namespace, graph)

    def source(self, language: str, zeros: Sequence[str]) -> str:
        """Definitions to stand after the language's header, whose functions they call."""
        return source.source(self.namespace, self.graph, language, zeros)


function_for = functools.lru_cache(_REMEMBERED)(GraphFunction)


def _trips(namespace: Namespace, graph: Graph) -> int:
    """Of all loops for one value, at worst. A loop's last test counts as one."""

    @functools.cache
    def of_call(function: str, derivative: int | None, element: str) -> int:
        body = namespace.routine(ir.Call(function, (), derivative=derivative), element).body
        statements = sum(of_statement(each, element) for each in body.statements)
        return statements + of_expressions(body.results, element)

    def of_expressions(roots: Iterable[ir.Expr | None], element: str) -> int:
        nodes = (node for root in roots if root for node in ir.walk(root))
        calls = (node for node in nodes if isinstance(node, ir.Call))
        return sum(of_call(call.function, call.derivative, element) for call in calls)

    def of_statement(statement: ir.Statement, element: str) -> int:
        if isinstance(statement, ir.Assign):
            return of_expressions([statement.value], element)
        inner = sum(of_statement(each, element) for each in statement.statements)
        if isinstance(statement, ir.Rare):
            return of_expressions([statement.condition], element) + inner
        return (statement.trips + 1) * (1 + of_expressions([statement.until], element) + inner)

    calls = (node for node in graph.nodes if node.operation in (CALL, BACKWARD))
    return sum(of_call(node.label, node.derivative, graph.element(node)) for node in calls)

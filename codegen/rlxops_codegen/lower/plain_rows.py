"""Rewrites the graph of a pass with rows for a back end that has only totals and scans."""

import math
from typing import NamedTuple

from rlxops_codegen.expr import rows
from rlxops_codegen.expr.rows import Varies
from rlxops_codegen.program.graph import CONVERT, INPUT, TRUTH, Graph, GraphBuilder, Node, width

PLACE = "i32"
# when(truth, value): the value, which is of use only in rows where the truth holds.
WHEN = "when"


class Plain(NamedTuple):
    graph: Graph
    # Whether a last result was added, which is 1 in a row that was asked for a place outside it.
    checks_places: bool


def without_places(graph: Graph) -> Plain:
    """It takes two more inputs: each element's place, and the length of the rows."""
    builder, first = GraphBuilder(), len(graph.inputs)
    copies = [builder.input(index, type) for index, type in enumerate(graph.inputs)]
    place, length, outside = builder.input(first, PLACE), builder.input(first + 1, PLACE), None

    def total(op: str, value: int) -> int:
        return builder.add(Node(rows.TOTAL, builder[value].type, (value,), op))

    for node in graph.nodes[first:]:
        args = tuple(copies[arg] for arg in node.args)
        if node.operation in (rows.INDEX, rows.COUNT):
            copy = place if node.operation == rows.INDEX else length
        elif node.operation == rows.FIRST:
            least = total("min", builder.select(args[0], place, length))
            copy = builder.primitive("min", least, length)
        elif node.operation == rows.AT:
            asked = builder.converted(
                args[1], "i64" if width(builder[args[1]].type) > 32 else PLACE
            )
            type = builder[asked].type
            is_chosen = builder.primitive("eq", builder.converted(place, type), asked, type=TRUTH)
            value = builder.converted(args[0], PLACE if node.type == TRUTH else node.type)
            lowest = builder.constant(_lowest(builder[value].type), builder[value].type)
            copy = total("max", builder.select(is_chosen, value, lowest))
            is_low = builder.primitive("lt", asked, builder.constant(0, type), type=TRUTH)
            is_high = builder.primitive("ge", asked, builder.converted(length, type), type=TRUTH)
            found = builder.primitive("either", is_low, is_high)
            outside = found if outside is None else builder.primitive("either", outside, found)
        else:
            copy = builder.add(node._replace(args=args))
        copies.append(builder.converted(copy, node.type))
    results = [copies[result] for result in graph.results]
    results += [] if outside is None else [builder.add(Node(CONVERT, PLACE, (outside,)))]
    return Plain(builder.whole(results), outside is not None)


def _lowest(type: str) -> float:
    return {"f": -math.inf, "i": -1 << width(type) - 1, "u": 0}[type[0]]


def with_input_for(graph: Graph, replaced: int) -> Graph:
    """A new last input stands for one node."""
    first = len(graph.inputs)

    def moved(index: int) -> int:
        return first if index == replaced else index + (index >= first)

    later = (node._replace(args=tuple(map(moved, node.args))) for node in graph.nodes[first:])
    nodes = (*graph.nodes[:first], Node(INPUT, graph.nodes[replaced].type), *later)
    return Graph(nodes, tuple(map(moved, graph.results)))


def needed(graph: Graph) -> list[int]:
    reached = set(graph.results)
    for index in reversed(range(len(graph.nodes))):
        reached.update(graph.nodes[index].args if index in reached else ())
    return sorted(reached)


def gated(graph: Graph, inputs_by_row: frozenset[int]) -> Graph:
    """The operand of a total that only rare rows need goes through WHEN."""
    conditions = _conditions(graph, inputs_by_row)
    builder, copies = GraphBuilder(), list[int]()
    for index, node in enumerate(graph.nodes):
        args = tuple(copies[arg] for arg in node.args)
        truths = sorted(conditions.get(index) or ())
        if node.operation == rows.TOTAL and truths and truths[-1] < index:
            truth = copies[truths[0]]
            for other in truths[1:]:
                truth = builder.primitive("either", truth, copies[other])
            args = (builder.primitive(WHEN, truth, *args),)
        is_input = node.operation == INPUT
        copies.append(
            builder.input(index, node.type) if is_input else builder.add(node._replace(args=args))
        )
    return builder.whole([copies[result] for result in graph.results])


def _conditions(graph: Graph, inputs_by_row: frozenset[int]) -> dict[int, frozenset[int] | None]:
    """For each node: the rare truths, of which one must hold for it to matter. None is always."""
    varies = list[Varies]()
    for index, node in enumerate(graph.nodes):
        is_array = node.operation == INPUT and index not in inputs_by_row
        own = rows.variation(node.operation, [varies[arg] for arg in node.args])
        varies.append(Varies.BY_ELEMENT if is_array else own)
    found: dict[int, frozenset[int] | None] = dict.fromkeys(graph.results)
    for index, node in reversed(list(enumerate(graph.nodes))):
        for place, arg in enumerate(node.args if index in found else ()):
            asked, truth = found[index], node.args[0]
            is_rare = node.operation == "select" and graph.nodes[truth].operation == rows.RARE
            if is_rare and place == 1 and varies[truth] is not Varies.BY_ELEMENT:
                asked = frozenset([truth])
            earlier = found.get(arg, frozenset())
            found[arg] = None if asked is None or earlier is None else asked | earlier
    return found


def ungated(graph: Graph) -> Graph:
    """For one phase, where WHEN can only be a result."""
    builder, copies = GraphBuilder(), list[int]()
    for index, node in enumerate(graph.nodes):
        args = tuple(copies[arg] for arg in node.args)
        if node.operation == INPUT:
            copies.append(builder.input(index, node.type))
        else:
            copies.append(
                args[1] if node.operation == WHEN else builder.add(node._replace(args=args))
            )
    return builder.whole([copies[result] for result in graph.results])

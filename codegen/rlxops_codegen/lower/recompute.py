"""Trades steps for registers. The gradient of a long chain would hold each of its values."""

from rlxops_codegen.program.graph import Graph, Node

# With this, the most steps leave as many values between stretches as there are within one.
_STRETCH = 300


def recomputed(graph: Graph) -> tuple[Graph, frozenset[int]]:
    """The graph in stretches, and where each starts.

    A value lasts only if the next stretch reads it. Any other is computed anew where it is needed.
    """
    lasting = {index for index, node in enumerate(graph.nodes) if not node.args} | {*graph.results}
    for index, node in enumerate(graph.nodes):
        lasting |= {arg for arg in node.args if arg // _STRETCH + 1 == index // _STRETCH}
    nodes, starts = list[Node](), set[int]()
    kept, recent = dict[int, int](), dict[int, int]()
    for index in range(len(graph.nodes)):
        if index % _STRETCH == 0:
            starts.add(len(nodes))
            recent.clear()
        pending = [index]
        while pending:
            node = graph.nodes[pending[-1]]
            if lacking := [arg for arg in node.args if arg not in kept and arg not in recent]:
                pending.append(lacking[0])
                continue
            args = tuple(kept[arg] if arg in kept else recent[arg] for arg in node.args)
            done = pending.pop()
            (kept if done in lasting else recent)[done] = len(nodes)
            nodes.append(node._replace(args=args))
    return Graph(tuple(nodes), tuple(kept[result] for result in graph.results)), frozenset(starts)

"""One pass of a bound program, in which every node has its own type.

A type is an element such as f32 or u8, or TRUTH. The operands of a node have one type, a select's
condition aside, and only a conversion changes it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rlxops_codegen.expr import rows
from rlxops_codegen.expr.ir import Call, Const, Expr, Prim, Type, Var
from rlxops_codegen.records import record

TRUTH = "bool"
INPUT, CONSTANT, CONVERT, CALL = "input", "constant", "convert", "call"
# A built-in op's derivative, times the last operand.
BACKWARD = "backward"
# The label of an input that has one value for all elements.
UNIFORM = "uniform"
# A pass with rows also has these operations of `expr.rows`, and RARE. The label of a total or a
# scan is its reduction, which has the type of its operand.
ROW_OPERATIONS = (rows.TOTAL, rows.PREFIX, rows.SUFFIX, rows.COUNT, rows.INDEX, rows.FIRST, rows.AT)


class Node(NamedTuple):
    # One of those above, or a primitive.
    operation: str
    type: str
    # Earlier nodes.
    args: tuple[int, ...] = ()
    # A constant's value as text, since 0.0 == -0.0, or the function that is called.
    label: str = ""
    derivative: int | None = None


def width(type: str) -> int:
    """In bits. A truth is a byte that is 0 or 1."""
    return 8 if type == TRUTH else int(type[1:])


def kind_of(type: str) -> Type:
    """The type as a body of that element knows it."""
    return Type.BOOL if type == TRUTH else Type.FLOAT if type[0] == "f" else Type.INTEGER


@record
class Graph:
    """The inputs come first."""

    nodes: tuple[Node, ...]
    results: tuple[int, ...]

    @property
    def inputs(self) -> tuple[str, ...]:
        """The type that each is loaded as."""
        return tuple(node.type for node in self.nodes if node.operation == INPUT)

    @property
    def result_types(self) -> tuple[str, ...]:
        return tuple(self.nodes[result].type for result in self.results)

    @property
    def types(self) -> frozenset[str]:
        return frozenset(node.type for node in self.nodes)

    def operand(self, index: int) -> Expr:
        node = self.nodes[index]
        if node.operation == CONSTANT:
            kind = kind_of(node.type)
            return Const(float(node.label) if kind is Type.FLOAT else int(node.label), kind)
        return Var(f"v{index}", kind_of(node.type))

    def element(self, node: Node) -> str:
        """What the node computes in."""
        return self.nodes[node.args[-1]].type if node.args else node.type

    def expression(self, node: Node) -> Prim | Call:
        """A call or a primitive, as a body of its element would have it."""
        args = tuple(map(self.operand, node.args))
        if node.operation in (CALL, BACKWARD):
            return Call(node.label, args, kind_of(node.type), node.derivative)
        type = Type.INT if node.operation == "to_int" else kind_of(node.type)
        return Prim(node.operation, args, type)

    def with_unread_input(self) -> "Graph":
        """For a graph of constants, since a pass has at least one input."""
        shifted = (node._replace(args=tuple(arg + 1 for arg in node.args)) for node in self.nodes)
        return Graph((Node(INPUT, "f32"), *shifted), tuple(result + 1 for result in self.results))

    def narrowed(self, places: Sequence[int]) -> tuple["Graph", list[int]]:
        """With only some of its results, and the places of the inputs that those read."""
        builder, copies = GraphBuilder(), list[int]()
        for index, node in enumerate(self.nodes):
            builder.stage = index
            if node.operation == INPUT:
                copies.append(builder.input(index, node.type, node.label == UNIFORM))
            else:
                copies.append(builder.add(node._replace(args=tuple(copies[i] for i in node.args))))
        return builder.finished([copies[self.results[place]] for place in places])


class GraphBuilder:
    """No node is there twice."""

    def __init__(self) -> None:
        self._nodes: list[Node] = []
        self._known: dict[Node, int] = {}
        # Nodes are put in the order of the stages that needed them, so that few values live long.
        self.stage = 0
        self._stages: dict[int, int] = {}
        self._uniform: set[int] = set()

    def __getitem__(self, index: int) -> Node:
        return self._nodes[index]

    def add(self, node: Node) -> int:
        index = self._known.setdefault(node, len(self._nodes))
        self._nodes += [node] * (index == len(self._nodes))
        self._stages[index] = min(self.stage, self._stages.get(index, self.stage))
        return index

    def input(self, key: int, type: str, is_uniform: bool = False) -> int:
        self._uniform |= {key} if is_uniform else set()
        return self.add(Node(INPUT, type, label=str(key)))

    def is_uniform(self, index: int) -> bool:
        node = self._nodes[index]
        is_given = node.operation == INPUT and int(node.label) in self._uniform
        return is_given or node.operation == CONSTANT

    def constant(self, value: float, type: str) -> int:
        return self.add(Node(CONSTANT, type, label=repr(value if type[0] == "f" else int(value))))

    def primitive(self, name: str, *args: int, type: str | None = None) -> int:
        """It has the type of its last operand, unless it is given one."""
        return self.add(Node(name, type or self._nodes[args[-1]].type, args))

    def select(self, condition: int, if_true: int, if_false: int) -> int:
        if (known := self._nodes[condition]).operation == CONSTANT:
            return if_true if int(known.label) else if_false
        return self.primitive("select", condition, if_true, if_false)

    def converted(self, value: int, type: str) -> int:
        """An integer wraps. A float cannot become one."""
        if (own := self._nodes[value].type) == type:
            return value
        if type == TRUTH:
            return self.primitive("ne", value, self.constant(0.0, own), type=TRUTH)
        return self.add(Node(CONVERT, type, (value,)))

    def whole(self, results: Sequence[int]) -> Graph:
        return Graph(tuple(self._nodes), tuple(results))

    def finished(self, results: Sequence[int]) -> tuple[Graph, list[int]]:
        """Only what the results need, and the key of each input that they read."""
        readers, nodes, keys, places = self._readers(results), list[Node](), [], dict[int, int]()
        for index in sorted(readers):
            if (node := self._nodes[index]).operation == INPUT:
                # An input that is only converted is loaded so at once.
                [first, *others] = [self._nodes[each] for each in readers[index]]
                is_converted = first.operation == CONVERT and not others
                places |= dict.fromkeys([index, *readers[index] * is_converted], len(nodes))
                keys.append(int(node.label))
                label = UNIFORM * (keys[-1] in self._uniform)
                nodes.append(Node(INPUT, first.type if is_converted else node.type, label=label))
        for index in sorted(readers.keys() - places.keys(), key=lambda i: (self._stages[i], i)):
            node, places[index] = self._nodes[index], len(nodes)
            nodes.append(node._replace(args=tuple(places[arg] for arg in node.args)))
        return Graph(tuple(nodes), tuple(places[result] for result in results)), keys

    def _readers(self, results: Sequence[int]) -> dict[int, list[int]]:
        readers = {result: [result] for result in results}
        for index in reversed(range(max(results) + 1)):
            for arg in self._nodes[index].args if index in readers else ():
                readers.setdefault(arg, []).append(index)
        return readers

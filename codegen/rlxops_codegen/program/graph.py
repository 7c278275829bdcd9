"""A fused call's computation, in which every node has its own type.

A type is an element such as f32 or u8, or TRUTH. The operands of a node have one type, a select's
condition aside, and only a conversion changes it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rlxops_codegen.expr.ir import Call, Const, Expr, Prim, Type, Var
from rlxops_codegen.symbols import FLOAT_ELEMENTS

TRUTH = "bool"
INPUT, CONSTANT, CONVERT, CALL = "input", "constant", "convert", "call"


class Node(NamedTuple):
    # One of the four above, or a primitive.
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
    return Type.BOOL if type == TRUTH else Type.FLOAT if type in FLOAT_ELEMENTS else Type.INTEGER


@dataclass(frozen=True)
class Graph:
    """The inputs come first, in the order of the call's."""

    nodes: tuple[Node, ...]
    result: int

    @property
    def inputs(self) -> tuple[str, ...]:
        """The type that each is loaded as."""
        return tuple(node.type for node in self.nodes if node.operation == INPUT)

    @property
    def result_type(self) -> str:
        return self.nodes[self.result].type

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
        if node.operation == CALL:
            return Call(node.label, args, kind_of(node.type), node.derivative)
        type = Type.INT if node.operation == "to_int" else kind_of(node.type)
        return Prim(node.operation, args, type)


class GraphBuilder:
    """No node is there twice."""

    def __init__(self) -> None:
        self._nodes: list[Node] = []
        self._known: dict[Node, int] = {}
        # Nodes are put in the order of the stages that needed them, so that few values live long.
        self.stage = 0
        self._stages: dict[int, int] = {}

    def add(self, node: Node) -> int:
        index = self._known.setdefault(node, len(self._nodes))
        self._nodes += [node] * (index == len(self._nodes))
        self._stages[index] = min(self.stage, self._stages.get(index, self.stage))
        return index

    def input(self, position: int, type: str) -> int:
        return self.add(Node(INPUT, type, label=str(position)))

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

    def finished(self, result: int, inputs: int) -> Graph:
        """Only what the result needs. An input that is only converted is loaded so at once."""
        readers = self._readers(result)
        loaded, places = [Node(INPUT, FLOAT_ELEMENTS[0])] * inputs, dict[int, int]()
        for index, node in enumerate(self._nodes):
            if node.operation == INPUT and index in readers:
                [first, *others] = [self._nodes[each] for each in readers[index]]
                is_converted = first.operation == CONVERT and not others
                loaded[int(node.label)] = Node(INPUT, first.type if is_converted else node.type)
                places |= dict.fromkeys([index, *readers[index] * is_converted], int(node.label))
        nodes = self._renumbered(
            loaded, sorted(readers, key=lambda i: (self._stages[i], i)), places
        )
        return Graph(nodes, places[result])

    def _readers(self, result: int) -> dict[int, list[int]]:
        readers = {result: [result]}
        for index in reversed(range(result + 1)):
            for arg in self._nodes[index].args if index in readers else ():
                readers.setdefault(arg, []).append(index)
        return readers

    def _renumbered(
        self, first: Sequence[Node], needed: Iterable[int], places: dict[int, int]
    ) -> tuple[Node, ...]:
        nodes = list(first)
        for index in (index for index in needed if index not in places):
            node, places[index] = self._nodes[index], len(nodes)
            nodes.append(node._replace(args=tuple(places[arg] for arg in node.args)))
        return tuple(nodes)

"""Cuts the graph of a pass with rows into phases.

A sweep goes over the elements of some rows, and ends in totals or in results. The phases between
sweeps compute what varies by row alone, and keep that in slots.
"""

import enum
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rlxops_codegen.expr import rows
from rlxops_codegen.expr.rows import Varies
from rlxops_codegen.program.graph import CONSTANT, CONVERT, INPUT, TRUTH, UNIFORM, Graph, Node

PLACE = "i64"
SCANS = (rows.PREFIX, rows.SUFFIX)
_TOTALS = (rows.TOTAL, rows.FIRST, rows.AT)
# Whether an element's place is its operand.
_ONE_HOT = "one_hot"


class Way(enum.Enum):
    """Of a value into a phase, or out of it."""

    # An input or a result of the pass.
    ARRAY = enum.auto()
    SLOT = enum.auto()
    # The elements' values, from one sweep to a later one.
    KEPT = enum.auto()
    COUNT = enum.auto()
    INDEX = enum.auto()
    ONE_HOT = enum.auto()
    # If the truth holds anywhere, the rows are not usual ones.
    CHECK = enum.auto()
    TOTAL = enum.auto()
    # The totals of a row's segments, from which a scan goes on in each.
    SEGMENTS = enum.auto()
    FIRST = enum.auto()
    AT = enum.auto()


class Port(NamedTuple):
    way: Way
    # Of the array, the slot or the kept value.
    number: int = 0
    # Of a total.
    op: str = ""
    # The slot that has the place, for AT.
    place: int = 0


class Phase(NamedTuple):
    is_sweep: bool
    # A scan's `derivative` is its slot.
    graph: Graph
    # For the graph's inputs, and for its results.
    sources: tuple[Port, ...]
    sinks: tuple[Port, ...]


class Plan(NamedTuple):
    phases: tuple[Phase, ...]
    # The first slots are those that sweeps add to.
    totals: int
    slots: int
    # The type of each kept value.
    kept: tuple[str, ...]


def plan(
    graph: Graph,
    inputs_by_row: Collection[int],
    results_by_row: Collection[int],
    *,
    is_usual: bool,
    keeps: bool,
) -> Plan:
    """A plan for usual rows takes nothing rare to hold. One that keeps needs whole rows."""
    return _Planner(graph, inputs_by_row, results_by_row, is_usual, keeps).plan()


class _Planner:
    def __init__(
        self,
        graph: Graph,
        inputs_by_row: Collection[int],
        results_by_row: Collection[int],
        is_usual: bool,
        keeps: bool,
    ) -> None:
        self._keeps, self._results_by_row, self._by_row = keeps, results_by_row, inputs_by_row
        self._nodes: list[Node] = []
        self._known: dict[Node, int] = {}
        self._varies: list[Varies] = []
        # How many sweeps must have ended.
        self._levels: list[int] = []
        # Once a result is stored over an input, it is too late to start again.
        self._checks_elements = len(results_by_row) == len(graph.results)
        self._is_usual = is_usual
        # Each node's copy, and the truths that it takes to be false.
        copies: list[tuple[int, frozenset[int]]] = []
        for index, node in enumerate(graph.nodes):
            copies.append(self._copied(graph, index, node, copies))
        self._results = [copies[result][0] for result in graph.results]
        self._checks = sorted(frozenset().union(*(copies[each][1] for each in graph.results)))
        self._needed = self._reached([*self._results, *self._checks])
        added = [i for i in self._needed if self._nodes[i].operation in (*_TOTALS, *SCANS)]
        self._slots = {index: slot for slot, index in enumerate(added)}
        self._totals = len(added)
        self._kept: dict[int, int] = {}

    def _copied(
        self, graph: Graph, index: int, node: Node, copies: Sequence[tuple[int, frozenset[int]]]
    ) -> tuple[int, frozenset[int]]:
        args = tuple(copies[arg][0] for arg in node.args)
        assumed = frozenset[int]().union(*(copies[arg][1] for arg in node.args))
        if node.operation == INPUT:
            return self._add(node._replace(derivative=index)), assumed
        if node.operation == rows.RARE:
            return args[0], assumed
        if node.operation == "select" and graph.nodes[node.args[0]].operation == rows.RARE:
            can_check = self._checks_elements or self._varies[args[0]] is not Varies.BY_ELEMENT
            if self._is_usual and can_check:
                return args[2], copies[node.args[0]][1] | copies[node.args[2]][1] | {args[0]}
        if node.operation == rows.AT:
            args = (args[0], self._converted(args[1], PLACE))
        if node.operation in (rows.COUNT, rows.INDEX, rows.FIRST):
            return self._converted(self._add(Node(node.operation, PLACE, args)), node.type), assumed
        is_of_places = node.operation == "eq" and self._nodes[args[0]].operation == rows.INDEX
        if is_of_places and self._varies[args[1]] is Varies.BY_ROW:
            return self._add(Node(_ONE_HOT, TRUTH, args[1:])), assumed
        return self._add(node._replace(args=args)), assumed

    def _converted(self, index: int, type: str) -> int:
        return (
            index if self._nodes[index].type == type else self._add(Node(CONVERT, type, (index,)))
        )

    def _add(self, node: Node) -> int:
        if node not in self._known:
            self._known[node] = len(self._nodes)
            self._nodes.append(node)
            varies = rows.variation(node.operation, [self._varies[arg] for arg in node.args])
            if node.operation == _ONE_HOT or node.operation == INPUT:
                varies = Varies.BY_ROW if node.derivative in self._by_row else Varies.BY_ELEMENT
            self._varies.append(Varies.BY_ROW if node.args and not varies else varies)
            waits = node.operation in _TOTALS or (node.operation in SCANS and not self._keeps)
            self._levels.append(max((self._levels[arg] for arg in node.args), default=0) + waits)
        return self._known[node]

    def _reached(self, roots: Sequence[int]) -> list[int]:
        reached = set(roots)
        for index in reversed(range(len(self._nodes))):
            reached.update(self._nodes[index].args if index in reached else ())
        return sorted(reached)

    def _slot(self, index: int) -> int:
        return self._slots.setdefault(index, len(self._slots))

    def plan(self) -> Plan:
        last = max(self._levels[index] for index in self._needed)
        stores = [(index, Port(Way.ARRAY, place)) for place, index in enumerate(self._results)]
        by_row = [each for each in stores if each[1].number in self._results_by_row]
        ends = [self._ends(level) for level in range(last + 1)]
        ends[last] += [each for each in stores if each not in by_row]
        # A phase's results are known once every later one has said what it reads.
        homes: dict[int, int] = {}
        computed = [self._computed(each, homes, level) for level, each in enumerate(ends)]
        phases = [self._phase(False, by_row, ())]
        for level in reversed(range(last + 1)):
            kept = [(i, Port(Way.KEPT, n)) for i, n in self._kept.items() if homes[i] == level]
            sweep = self._phase(True, ends[level] + kept, computed[level])
            phases.insert(level == last, sweep)
            phases.insert(0, self._between(level))
        types = tuple(self._nodes[index].type for index in self._kept)
        return Plan(tuple(p for p in phases if p.sinks), self._totals, len(self._slots), types)

    def _ends(self, level: int) -> list[tuple[int, Port]]:
        found = [
            (index, Port(Way.CHECK))
            for index in self._checks
            if self._levels[index] == level and self._varies[index] is Varies.BY_ELEMENT
        ]
        for index, slot in list(self._slots.items())[: self._totals]:
            node = self._nodes[index]
            if self._levels[index] != level + 1 or (node.operation in SCANS and self._keeps):
                continue
            ways = {rows.TOTAL: Way.TOTAL, rows.FIRST: Way.FIRST, rows.AT: Way.AT}
            place = self._slot(node.args[1]) if node.operation == rows.AT else 0
            port = Port(ways.get(node.operation, Way.SEGMENTS), slot, node.label, place)
            found.append((node.args[0], port))
        return found

    def _computed(
        self, ends: Sequence[tuple[int, Port]], homes: dict[int, int], level: int
    ) -> set[int]:
        """The elements' values that a sweep computes itself."""
        found, pending = set[int](), [index for index, _ in ends]
        while pending:
            node = self._nodes[index := pending.pop()]
            is_made = node.args and node.operation != _ONE_HOT
            is_new = is_made and self._varies[index] is Varies.BY_ELEMENT and index not in found
            if is_new and (homes.setdefault(index, level) == level or not self._keeps):
                found.add(index)
                pending += node.args
        return found

    def _between(self, level: int) -> Phase:
        """What is known by row before a sweep. It fills only the slots that are read."""
        own = {
            index
            for index in self._needed
            if self._levels[index] == level and self._varies[index] is not Varies.BY_ELEMENT
            if self._nodes[index].operation not in _TOTALS
        }
        ends = [(index, Port(Way.CHECK)) for index in self._checks if index in own]
        ends += [
            (index, Port(Way.SLOT, slot)) for index, slot in self._slots.items() if index in own
        ]
        return self._phase(False, ends, own)

    def _phase(
        self, is_sweep: bool, ends: Sequence[tuple[int, Port]], computed: Collection[int]
    ) -> Phase:
        made, given, pending = set[int](), dict[int, Port](), [index for index, _ in ends]
        while pending:
            node = self._nodes[index := pending.pop()]
            if node.operation == CONSTANT or (index in computed and node.args):
                pending += node.args * (index not in made)
                made.add(index)
            elif index not in given:
                given[index] = self._source(index, index in computed)
        places = {index: place for place, index in enumerate([*given, *sorted(made)])}
        nodes = [
            Node(INPUT, node.type, label=UNIFORM * (node.label == UNIFORM and not node.args))
            for node in map(self._nodes.__getitem__, given)
        ]
        for index in sorted(made):
            node = self._nodes[index]
            if node.operation in SCANS:
                node = node._replace(derivative=self._slots[index])
            nodes.append(node._replace(args=tuple(places[arg] for arg in node.args)))
        graph = Graph(tuple(nodes), tuple(places[index] for index, _ in ends))
        return Phase(is_sweep, graph, tuple(given.values()), tuple(port for _, port in ends))

    def _source(self, index: int, is_own: bool) -> Port:
        node, is_by_element = self._nodes[index], self._varies[index] is Varies.BY_ELEMENT
        if not (is_by_element or is_own):
            return Port(Way.SLOT, self._slot(index))
        if node.operation == INPUT:
            return Port(Way.ARRAY, node.derivative or 0)
        if node.operation == _ONE_HOT:
            return Port(Way.ONE_HOT, self._slot(node.args[0]))
        if node.operation in (rows.COUNT, rows.INDEX):
            return Port(Way.COUNT if node.operation == rows.COUNT else Way.INDEX)
        return Port(Way.KEPT, self._kept.setdefault(index, len(self._kept)))

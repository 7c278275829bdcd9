"""Gives each value of a lowered graph a register, and as few of them as it can."""

from collections.abc import Sequence
from typing import NamedTuple

from rlxops_codegen.lower.recompute import recomputed
from rlxops_codegen.lower.steps import FILL, LANDING, SKIP, LoopTable, Lowering, Step
from rlxops_codegen.program import limits
from rlxops_codegen.program.graph import Graph
from rlxops_codegen.program.namespace import Namespace

# Sets the param of the loops that follow whose place is `constant`.
PARAM = "param"
# So many constants keep a register each. Any others are filled anew where they are used.
_LASTING_CONSTANTS = 256


class Instruction(NamedTuple):
    loop: str
    output: int
    inputs: tuple[int, ...]
    # For a skip, how many instructions it passes.
    constant: int
    types: tuple[str, ...] = ()


class Schedule(NamedTuple):
    # Fills that last.
    setup: list[Instruction]
    instructions: list[Instruction]
    registers: int


def _last_readers(steps: dict[int, Step], results: int) -> dict[int, int]:
    """Of each value that the results need."""
    readers = {result: result for result in list(steps)[-results:]}
    for value, step in reversed(steps.items()):
        if value in readers or step.loop == LANDING:
            readers.setdefault(value, value)
            for read in (*step.inputs, *step.params):
                readers.setdefault(read, value)
    return readers


def schedule(namespace: Namespace, loops: LoopTable, graph: Graph) -> Schedule:
    counts = len(graph.inputs), len(graph.results)
    found = scheduled(Lowering(namespace, loops, graph).steps, *counts)
    if found.registers > limits.MAX_REGISTERS:
        found = scheduled(Lowering(namespace, loops, *recomputed(graph)).steps, *counts)
    if found.registers > limits.MAX_REGISTERS:
        raise limits.TooLargeError(f"it holds more than {limits.MAX_REGISTERS} values at once")
    return found


def scheduled(lowered: Sequence[Step], inputs: int, results: int) -> Schedule:
    steps = dict(enumerate(lowered, inputs))
    last_readers = _last_readers(steps, results)
    needed = {value: step for value, step in steps.items() if value in last_readers}
    patterns = dict.fromkeys(step.constant for step in needed.values() if step.loop == FILL)
    lasting = {bits: inputs + i for i, bits in enumerate(list(patterns)[:_LASTING_CONSTANTS])}
    homes = {value: value for value in range(inputs)}
    registers = fixed = inputs + len(lasting)
    free: list[int] = []
    instructions: list[Instruction] = []
    skips: dict[int, int] = {}
    for value, step in needed.items():
        if step.loop == FILL and step.constant in lasting:
            homes[value] = lasting[step.constant]
            continue
        if step.loop == LANDING:
            start = skips[step.inputs[0]]
            instructions[start] = instructions[start]._replace(
                constant=len(instructions) - start - 1
            )
            continue
        if step.loop == SKIP:
            skips[value], homes[value] = len(instructions), -1
        elif free:
            homes[value] = free.pop()
        else:
            homes[value], registers = registers, registers + 1
        for slot, param in enumerate(step.params):
            instructions.append(Instruction(PARAM, -1, (homes[param],), slot, step.types))
        read = tuple(homes[each] for each in step.inputs)
        instructions.append(Instruction(step.loop, homes[value], read, step.constant, step.types))
        # Only now, since a loop's result may be wider or narrower than what it reads.
        used = dict.fromkeys((*step.inputs, *step.params))
        ended = (homes[each] for each in used if last_readers[each] == value)
        free += [home for home in ended if home >= fixed]
    setup = [Instruction(FILL, home, (), bits) for bits, home in lasting.items()]
    return Schedule(setup, instructions, registers)

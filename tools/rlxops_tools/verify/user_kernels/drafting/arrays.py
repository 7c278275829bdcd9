"""Guesses which array each of a kernel's buffers holds."""

import re
from collections.abc import Collection, Iterable, Sequence

from rlxops_tools.hosts.tables import snake_case
from rlxops_tools.verify.user_kernels.model import INPUTS, NOTHING, OUTPUT, RESULT, SCRATCH
from rlxops_tools.verify.user_kernels.runners.interfaces import Declared

_NAMES = {
    OUTPUT: r"out\w*|dst\w*|dest|results?|res|d|dx|grad_?in(?:put)?|y|c",
    "dy": r"dy|g|grad|grad_?out(?:put)?|dout",
    RESULT: "y|dstf|out|output",
    "weight": r"w|weights?|gamma|alpha",
    "bias": "bias|beta",
    "target": r"targets?|labels?",
}
_OF_OPERANDS = {"b": "b|src1|1", "first": "in|input|src|src0|0|x|a"}


def array_at(field: str, call: str) -> str | None:
    """The array whose offset a field of this name is."""
    if not (offset := re.fullmatch(r"(\w+?)_?off(?:set)?|off(?:set)?_?(\w+)", snake_case(field))):
        return None
    names = (_OF_OPERANDS | _NAMES).items()
    array = next((a for a, text in names if re.fullmatch(text, offset[1] or offset[2])), None)
    return INPUTS[call][0] if array == "first" else array


def in_one(call: str, operands: Collection[str], fields: Iterable[str]) -> list[str]:
    """What a kernel's only buffer holds. With no offset for its output, it works in place."""
    placed = {array_at(field, call) for field in fields}
    needed = [name for name in INPUTS[call] if name != RESULT]
    return [*needed, *(name for name in (*operands, OUTPUT) if name in placed)]


def held(buffers: Sequence[Declared], call: str, operands: Collection[str], code: str) -> list[str]:
    """`operands` are those of a row or pointwise op, beyond its first."""
    inputs = [name for name in INPUTS[call] if name != RESULT]
    names = [snake_case(each.name).removeprefix("data_").removesuffix("_buf") for each in buffers]
    found: dict[int, str] = {}

    def take(array: str, among: Sequence[int], must: bool) -> None:
        free = [index for index in among if index not in found]
        fits = re.compile(_NAMES.get(array, array)).fullmatch
        named = [i for i in free if fits(names[i]) or fits(buffers[i].block.lower())]
        found.update(dict.fromkeys((named or free * must)[:1], array))

    places = range(len(buffers))
    written = [index for index in places if buffers[index].is_written] or list(places)
    take(OUTPUT, written[::-1] if len(written) == len(buffers) else written, True)
    # A pointer to wide integers is for shapes.
    data = [index for index in places if buffers[index].type not in ("u64", "i64")]
    data = data if len(data) > len(inputs) else list(places)[-len(inputs) - 1 :]
    for array in (*operands, *{"dy", RESULT}.intersection(INPUTS[call])):
        take(array, places, False)
    for array in inputs[RESULT in found.values() :]:
        if array not in found.values():
            take(array, data, True)
    first = next((buffers[i].name for i, array in found.items() if array == inputs[0]), "")

    def spare(index: int) -> str:
        # Where a pointer cannot be null, a host says "none" by passing the input again.
        if first and re.search(rf"\b{buffers[index].name}\s*[!=]=\s*{first}\b", code):
            return inputs[0]
        return f"{SCRATCH}_{index}" if buffers[index].is_written else NOTHING

    return [found.get(index) or spare(index) for index in places]

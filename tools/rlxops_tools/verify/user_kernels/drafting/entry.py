"""One kernel's lines in a draft, less its source and its ops."""

import re
from collections.abc import Iterator, Sequence

from rlxops_codegen.expr.ir import Type
from rlxops_codegen.model import Composite
from rlxops_codegen.reading.kernels_format import FLOAT_TYPES, TYPES
from rlxops_tools.hosts.tables import snake_case
from rlxops_tools.verify.user_kernels.drafting import arrays
from rlxops_tools.verify.user_kernels.drafting.field_rules import FieldRules
from rlxops_tools.verify.user_kernels.drafting.found import Found
from rlxops_tools.verify.user_kernels.drafting.functions import GROUP
from rlxops_tools.verify.user_kernels.drafting.purposes import OPCODE, Purpose
from rlxops_tools.verify.user_kernels.jobs import Role
from rlxops_tools.verify.user_kernels.model import COMPOSITE_CALLS, INPUTS, OUTPUT
from rlxops_tools.verify.user_kernels.reader import params_of
from rlxops_tools.verify.user_kernels.runners.interfaces import Declared, Member
from rlxops_tools.verify.user_kernels.slots import round_up

_SHADERS = ("glsl", "hlsl", "wgsl")
_MAPS = ("unary", "unary_backward", "binary", "compare", "pointwise")
_SHADER_GROUP, _WARP = 64, 32
# Room for a value from each thread, or for a whole row.
_SHARED_BYTES = 32768


def remark(line: str, *words: str) -> str:
    said = ": ".join(filter(None, words))
    return f"{line}  # {said}" if said else line


class Entry:
    def __init__(self, found: Found, purpose: Purpose, language: str) -> None:
        self._found, self._call, self._language = found, purpose.call, language
        self._declared, self._has_opcode = found.interface.declared, not purpose.ops
        members = [m for m in purpose.family.members if m.name in (purpose.ops or [m.name])]
        composites = [member for member in members if isinstance(member, Composite)]
        operands = [each.name for op in composites for each in op.operands[1:]]
        buffers = [each for each in self._declared if each.role is Role.BUFFER]
        if len(buffers) == 1:
            self._held = {buffers[0]: arrays.in_one(self._call, operands, found.interface.names())}
        else:
            held = arrays.held(buffers, self._call, operands, found.text)
            self._held = {each: [array] for each, array in zip(buffers, held, strict=True)}
        known = {*operands, *INPUTS[self._call], OUTPUT}
        self._data = {a: each for each, listed in self._held.items() for a in listed if a in known}
        self._is_in_place = len(buffers) == 1 and OUTPUT not in self._data
        self._data |= {OUTPUT: buffers[0]} if self._is_in_place else {}
        # A pointer to bytes says nothing of what they are.
        by_name = re.findall(r"(?<![a-z0-9])(?:f32|f16|bf16|i32)", found.name) or ["f32"]
        self.types = {
            array: by_name[-(array == OUTPUT)] if each.type == "i8" else each.type
            for array, each in self._data.items()
        }
        self._has_bytes = any(each.type == "i8" for each in self._data.values())
        gives_indices = any(op.formula.results[0].type is not Type.FLOAT for op in composites)
        self._defaults = {OUTPUT: "i32"} if gives_indices else {}
        self._lanes = max((each.lanes for each in self._data.values()), default=1)
        params = list(dict.fromkeys(name for member in members for name in params_of(member)))
        item = 2 if by_name[0].endswith("16") else 4
        self._rules = FieldRules(self._call, params, found.interface.names(), item)
        self._rules.held = self._data.keys()
        self._rules.is_total |= any(op.is_total for op in composites)

    def obstacle(self) -> str:
        """Why no draft of it would run, if that can be seen."""
        for array, type in self.types.items():
            is_free = self._call in COMPOSITE_CALLS or (self._call, array) == ("compare", OUTPUT)
            if type not in FLOAT_TYPES and not (is_free and type in TYPES and type != "f64"):
                return f"its arrays hold {type or 'a type of its own'}"
        if self._lanes > 1 or re.search(r"_[248]$", self._found.name):
            return "its arrays hold vectors, so its sizes need rules by hand"
        scalars = [
            each for d in self._declared for each in d.members or [d] * (d.role is Role.SCALAR)
        ]
        return next(
            (f"no rule gives the type of {s.name}" for s in scalars if s.type not in TYPES), ""
        )

    def lines(self) -> Iterator[str]:
        body = [*self._constants(), *self._slots()]
        if odd := {
            a: type for a, type in self.types.items() if type != self._defaults.get(a, "f32")
        }:
            is_one = (
                odd == dict.fromkeys(self.types, odd.get(OUTPUT)) and odd[OUTPUT] in FLOAT_TYPES
            )
            listed = ", ".join(f"{array}: {type}" for array, type in odd.items())
            yield remark(
                f"types: {odd[OUTPUT] if is_one else f'{{{listed}}}'}", "a guess" * self._has_bytes
            )
        if self._is_in_place:
            yield remark(f"in_place: {INPUTS[self._call][0]}", "a guess")
        if self._call == "binary_backward":
            yield remark("by: a", "a guess")
        yield from self._launch()
        is_told = any(re.search(r": (size|length|w)\b", line) for line in body)
        if not is_told and self._language in ("cuda", "opencl", "msl") and self._call in _MAPS:
            yield remark(f"multiple: {GROUP}", "a guess, since nothing tells it its size")
        if self._rules.named:
            yield "let:"
            yield from (f"  {name}: {rule}" for name, rule in self._rules.named.items())
        yield from body

    def _group_constant(self) -> tuple[str, str] | None:
        """Its key and its value. glslang gives a group's size a constant with no name."""
        constants = self._found.interface.constants
        key = next((each.key for each in constants if not each.name), None)
        named = (each.default for each in constants if each.key == key and each.name)
        return None if key is None else (key, next(named, str(_SHADER_GROUP)))

    def _launch(self) -> Iterator[str]:
        group, constant = self._found.interface.group, self._group_constant()
        if group:
            yield f"group: {group[0] if group[1:] == (1, 1) else list(group)}"
        elif self._language not in ("c", "c++"):
            usual = _SHADER_GROUP if self._language in _SHADERS else GROUP
            text = self._found.text
            if re.search("warp|shfl|simd_", text) and not re.search(
                "sync\\w*\\(\\)|barrier|block_", text
            ):
                usual = _WARP
            yield remark(f"group: {constant[1] if constant else usual}", "a guess")
        is_by_rows = self._call == "reduce" and re.search(
            "arrier|sync|warp|simd|_reduce", self._found.text
        )
        if is_by_rows and self._language not in ("c", "c++"):
            yield remark("grid: results", "a guess: a group for each result")
        if self._language == "cuda" and re.search(r"extern\s+\w", self._found.text):
            yield remark(f"shared: {_SHARED_BYTES}", "a guess")

    def _constants(self) -> Iterator[str]:
        lines, group = {}, self._group_constant()
        for key, name, type, default in self._found.interface.constants:
            word = snake_case(name)
            if group and key == group[0]:
                rule = "group"
            elif OPCODE.fullmatch(word) and self._has_opcode:
                rule = "opcode"
            elif re.search("subgroup_size|warp_size", word):
                rule = "subgroup"
            elif default:
                continue
            else:
                rule = "0"
            lines[key] = remark(f"  {key}: {{{type}: {rule}}}", name * (name != key), "a guess")
        yield from ["constants:", *lines.values()] * bool(lines)

    def _slots(self) -> Iterator[str]:
        is_shader = self._language in _SHADERS
        listed = [each for each in self._declared if each.role is not Role.PUSH]
        yield "bindings:" if is_shader else "arguments:"
        if is_shader:
            # A shader may see one buffer as several types.
            by_place = {(each.set, each.binding): each for each in reversed(listed)}
            listed = [by_place[place] for place in sorted(by_place)]
        for index, each in enumerate(listed):
            lines = [f"set: {each.set}"] * bool(each.set)
            lines += [f"binding: {each.binding}"] * (is_shader and each.binding != index)
            first, *rest = [*lines, *self._slot(each)]
            yield from (f"  - {first}", *(f"    {line}" for line in rest))
        for each in (each for each in self._declared if each.role is Role.PUSH):
            yield from ("push:", *self._fields(each.members))

    def _slot(self, each: Declared) -> Iterator[str]:
        if each.role is Role.BUFFER:
            array = f"[{', '.join(held)}]" if len(held := self._held[each]) > 1 else held[0]
            yield remark(f"buffer: {array}", *(each.name, "a guess") * (array != each.name))
        elif each.role is Role.LOCAL:
            yield remark(f"local: {_SHARED_BYTES}", each.name, "a guess")
        elif each.role is Role.SCALAR:
            rule, doubt = self._rules.guess(each.name, each.type, self._has_opcode)
            yield remark(f"{each.type}: {rule}", each.name * bool(doubt), doubt)
        else:
            yield from [f"type: {each.type}"] * (each.role is Role.STRUCT and self._language == "c")
            yield from (f"{each.role.value}:", *self._fields(each.members))

    def _fields(self, members: Sequence[Member]) -> Iterator[str]:
        end = 0
        for name, type, offset in members:
            # The bits of a float, in a block that has only integers.
            plain = name.removesuffix("_bits")
            type = "f32" if plain != name and type == "u32" else type
            rule, doubt = self._rules.guess(plain, type, self._has_opcode)
            size = int(type[1:]) // 8
            field = f"{type}: {rule}"
            field = field if offset == round_up(end, size) else f"{{{field}, at: {offset}}}"
            yield remark(f"  - {field}", name * bool(doubt), doubt)
            end = offset + size

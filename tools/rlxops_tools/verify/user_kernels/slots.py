"""Reads what a kernel takes: its arguments, bindings, push constants and uniforms."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from rlxops_codegen.diagnostics import Location, Report, suggestion
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.reading.kernels_format import TYPES
from rlxops_codegen.reading.shapes import Fields
from rlxops_tools.verify.user_kernels.jobs import DTYPES, Parameter, Role
from rlxops_tools.verify.user_kernels.model import NOTHING, SCRATCH, Field, KernelSlot
from rlxops_tools.verify.user_kernels.size_expressions import SizeExpression

# What every Vulkan device takes is 128, and none takes more than this.
_MOST_PUSH_BYTES = 256
# HLSL packs a vector anywhere, unless it would straddle one of these.
_REGISTER = 16


def _size(type: str) -> int:
    return np.dtype(DTYPES[type]).itemsize


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


class SlotReader:
    def __init__(
        self,
        language: str,
        arrays: Collection[str],
        rule: Callable[[Scalar], SizeExpression],
        report: Report,
    ) -> None:
        self._language, self._arrays, self._rule, self._report = language, arrays, rule, report
        self._buffers: dict[str, tuple[str, ...]] = {}

    def slots(self, kernel: Fields) -> Iterator[KernelSlot]:
        for argument in kernel.get("arguments", ()):
            yield from self._argument(argument)
        taken: dict[tuple[int, int, bool], Location] = {}
        for index, binding in enumerate(kernel.get("bindings", ())):
            if key := self._one_of(binding, ("buffer", "uniform", "storage")):
                slot = self._memory(binding, key)
                set, number = binding.get("set", 0), binding.get("binding", index)
                yield slot._replace(parameter=slot.parameter._replace(set=set, binding=number))
                # OpenGL numbers its uniform blocks apart.
                place = (set, number, key == "uniform" and self._language == "opengl")
                if (first := taken.setdefault(place, binding.location)) != binding.location:
                    message = f"binding {number} is given twice"
                    self._report.error(binding.location, message, (first, "it is first here"))
                if set and self._language == "opengl":
                    self._report.error(binding.key_at("set"), "OpenGL has no sets")
        if "push" in kernel:
            yield (slot := self._block(Role.PUSH, kernel["push"]))
            if slot.parameter.size > _MOST_PUSH_BYTES:
                message = f"push constants have at most {_MOST_PUSH_BYTES} bytes"
                self._report.error(kernel.key_at("push"), message)
        for name, field in self.scalars(kernel.section("uniforms")).items():
            yield KernelSlot(Parameter(Role.PLAIN_UNIFORM, field.type, name, size=4), (field,))

    def scalars(self, section: Fields) -> dict[str, Field]:
        types = {name: self._one_of(value, TYPES) for name, value in section.items()}
        return {
            name: Field(0, type, self._rule(section[name][type]))
            for name, type in types.items()
            if type
        }

    def _one_of(self, item: Fields, keys: Collection[str]) -> str | None:
        found = [key for key in item if key in keys]
        if len(found) == 1:
            return found[0]
        self._report.error(item.location, f"give exactly one of: {', '.join(keys)}")
        return None

    def _argument(self, argument: Fields) -> Iterator[KernelSlot]:
        key = self._one_of(argument, (*TYPES, "buffer", "struct", "storage", "local"))
        if ("type" in argument) != (key == "struct" and self._language == "c"):
            message = (
                "a struct in C needs its 'type', such as 'struct params', and nothing else has one"
            )
            self._report.error(argument.key_at("type"), message)
        if key in ("buffer", "storage"):
            yield self._memory(argument, key)
        elif key == "struct":
            yield self._block(Role.STRUCT, argument[key], argument.get("type", ""))
        elif key == "local":
            if self._language not in ("opencl", "msl"):
                self._report.error(argument.key_at(key), "only OpenCL and MSL have local arguments")
            yield KernelSlot(Parameter(Role.LOCAL), (Field(0, "u32", self._rule(argument[key])),))
        elif key:
            field = Field(0, key, self._rule(argument[key]))
            yield KernelSlot(Parameter(Role.SCALAR, key, size=_size(key)), (field,))

    def _memory(self, item: Fields, key: str) -> KernelSlot:
        if key != "buffer":
            return self._block(Role(key), item[key])
        names = tuple(item[key])
        for index, name in enumerate(names):
            if not (name in self._arrays or name.startswith(SCRATCH) or names == (NOTHING,)):
                hint = suggestion(name, [*self._arrays, SCRATCH], or_list=True)
                self._report.error(item.at(key), f"unknown array '{name}'{hint}")
            elif self._buffers.setdefault(name, names) != names or name in names[:index]:
                message = f"'{name}' is in two places; to pass a buffer twice, repeat its list"
                self._report.error(item.at(key), message)
        return KernelSlot(Parameter(Role.BUFFER), arrays=names)

    def _block(self, role: Role, items: list[Fields], c_type: str = "") -> KernelSlot:
        """For scalars and vectors, C, std140, std430 and WGSL agree on the layout."""
        fields, end, widest = list[Field](), 0, 4 if role is Role.PUSH else 1
        for item in items:
            if not (type := self._one_of(item, TYPES)):
                continue
            size, codes = _size(type), item[type]
            if len(codes) > 4:
                self._report.error(item.at(type), "a vector has at most 4 values")
            is_packed = len(codes) == 3 and self._language in ("c", "c++", "cuda")
            alignment = size * (1 if is_packed else 1 << (len(codes) - 1).bit_length())
            if self._language == "hlsl" and end % _REGISTER + size * len(codes) <= _REGISTER:
                alignment = size
            start = item.get("at", round_up(end, alignment))
            if start < end:
                self._report.error(item.at("at"), f"the fields before this one end at byte {end}")
            fields += [Field(start + i * size, type, self._rule(c)) for i, c in enumerate(codes)]
            end, widest = start + size * len(codes), max(widest, alignment)
            if self._language in ("opencl", "msl"):
                end = start + alignment
        offsets = tuple(field.offset for field in fields)
        parameter = Parameter(role, c_type, size=round_up(end, widest), offsets=offsets)
        return KernelSlot(parameter, tuple(fields))

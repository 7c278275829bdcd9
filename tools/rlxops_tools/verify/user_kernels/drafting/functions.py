"""The kernels of a C, C++, CUDA, OpenCL or MSL source, from their declarations."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tree_sitter import Node

from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import parts_of, text_of
from rlxops_tools.verify.host_emulation import metal_groups, reaching
from rlxops_tools.verify.user_kernels.drafting.found import CHOSEN, Found
from rlxops_tools.verify.user_kernels.jobs import Build, Role
from rlxops_tools.verify.user_kernels.runners import host
from rlxops_tools.verify.user_kernels.runners.interfaces import (
    Constant,
    Declared,
    Interface,
    Member,
)
from rlxops_tools.verify.user_kernels.slots import round_up

_TYPES = {
    "f32": "float",
    "f64": "double",
    "f16": "half __half _Float16",
    "bf16": "bfloat nv_bfloat16 __nv_bfloat16",
    "u8": "bool uchar uint8_t",
    "i8": "char int8_t void",
    "u16": "ushort uint16_t",
    "i16": "short int16_t",
    "u32": "uint unsigned uint32_t",
    "i32": "int int32_t",
    "u64": "ulong uint64_t size_t",
    "i64": "long int64_t ptrdiff_t ssize_t",
}
_BY_NAME = {name: type for type, names in _TYPES.items() for name in names.split()}
_OPENCL_WORDS = re.compile(
    r"\b(?:__)?(global|local|constant|private|restrict|kernel)\b(?=\s+[\w*])"
)
_IN_OPENCL = {"constant": "const", "local": "volatile"}
_KERNEL_NAME = r"\b{}\b[^;{{}}]*?\bvoid\b[^;{{}}]*?\b(?!__)(\w+)\s*\("
_KERNEL_MARKS = {"cuda": "rlxops_kernel", "opencl": "(?:__)?kernel", "msl": "kernel"}
GROUP = 256


class _Source:
    def __init__(self, text: str) -> None:
        self.functions: dict[str, Node] = {}
        self.constants: list[tuple[str, str]] = metal_groups.FUNCTION_CONSTANT.findall(text)
        self._types: dict[str, Node] = {}
        for node, names, _ in reaching.definitions(syntax.parse("cpp", reaching.own_text(text))):
            if any(syntax.find_all(node, ["function_definition"])) and "struct" not in node.type:
                self.functions |= dict.fromkeys(names, node)
            elif node.type in ("type_definition", "struct_specifier", "alias_declaration"):
                self._types |= dict.fromkeys(names, node)

    def _resolved(self, type: Node | None, given: Mapping[str, str]) -> tuple[str, int] | Node:
        """A scalar's type with its lanes, or the body of a struct."""
        if type and (body := type.child_by_field_name("body")) and type.type == "struct_specifier":
            return body
        words = re.findall(r"\w+", given.get(text_of(type), text_of(type)))
        known = self._types.get(words[-1]) if words and words[-1] not in _BY_NAME else None
        if known and known != type:
            return self._resolved(known.child_by_field_name("type") or known, {})
        name = next((w for w in words if w not in ("unsigned", "signed", "const", "std")), "int")
        base, lanes = re.fullmatch(r"(?:packed_)?(.*?)((?<=[a-z])[234])?", name).groups()  # type: ignore[union-attr]
        scalar = _BY_NAME.get(base, "i32" if type and "enum" in type.type else "")
        return scalar.replace("i", "u") if "unsigned" in words else scalar, int(lanes or 1)

    def _members(
        self, type: Node | None, name: str, given: Mapping[str, str]
    ) -> tuple[list[Member], int, int]:
        """With the size and the alignment of the whole."""
        found = self._resolved(type, given)
        if isinstance(found, tuple):
            scalar, lanes = found
            size = int(scalar.lstrip("buif") or 32) // 8
            names = [f"{name}.{lane}" for lane in "xyzw"[:lanes]] if lanes > 1 else [name]
            members = [Member(each, scalar, i * size) for i, each in enumerate(names)]
            return members, size * lanes, size * (1 if lanes == 3 else lanes)
        members, end, widest = [], 0, 1
        for field in (each for each in parts_of(found) if each.type == "field_declaration"):
            for declarator in field.children_by_field_name("declarator"):
                own, count = (
                    text_of(syntax.declared_name(declarator)),
                    text_of(declarator.child_by_field_name("size")),
                )
                one, size, alignment = self._members(field.child_by_field_name("type"), own, given)
                if declarator.type == "pointer_declarator":
                    one, size, alignment = [Member(own, "u64", 0)], 8, 8
                for index in range(
                    0 if "function" in declarator.type else int(count) if count.isdigit() else 1
                ):
                    end, widest = round_up(end, alignment), max(widest, alignment)
                    suffix = f"[{index}]" * bool(count)
                    members += [Member(m.name + suffix, m.type, m.offset + end) for m in one]
                    end += size
        return members, round_up(end, widest), widest

    def declared(self, parameter: Node, given: Mapping[str, str], language: str) -> Declared:
        name, type = text_of(syntax.declared_name(parameter)), parameter.child_by_field_name("type")
        written = text_of(parameter).partition("=")[0]
        before, is_pointer = written.partition("*")[0], "*" in written or "[]" in written
        found = self._resolved(type, given)
        is_local = language == "opencl" and "volatile" in before
        if is_local or re.search(r"\[\[\s*threadgroup\b", written):
            return Declared(Role.LOCAL, name)
        if isinstance(found, tuple) and is_pointer:
            is_written = not re.search(r"\bconst\b", before)
            return Declared(Role.BUFFER, name, found[0], is_written, lanes=found[1])
        if isinstance(found, tuple) and found[1] == 1:
            return Declared(Role.SCALAR, name, found[0])
        members = tuple(self._members(type, name, given)[0])
        return Declared(
            Role.STORAGE if is_pointer else Role.STRUCT, name, text_of(type), members=members
        )

    def of_numbers(self) -> tuple[str, ...]:
        """The functions that take only floats, and give one."""
        shape = re.compile(r"[^({]*\bfloat\s+\w+\s*\((?:\s*(?:const\s+)?float\s+\w+\s*,?){1,2}\)")
        return tuple(name for name, node in self.functions.items() if shape.match(text_of(node)))


def kernels(build: Build, scratch: Path) -> Iterator[Found]:
    language = build.language
    text = host.preprocessed(build, scratch, always=True)
    if language == "cuda":
        text = re.sub(r"<<<[^;]*?>>>|\b__shared__\b", "", text)
    names = re.findall(_KERNEL_NAME.format(_KERNEL_MARKS.get(language, "")), text)
    instances = metal_groups.instances(text) if language == "msl" else {}
    if language == "msl":
        text = metal_groups.as_cpp(text)
    elif language == "opencl":
        text = _OPENCL_WORDS.sub(lambda found: _IN_OPENCL.get(found[1], ""), text)
    source = _Source(text)
    if language not in _KERNEL_MARKS:
        names = [
            n for n, node in source.functions.items() if re.match(r"[^(]*\bvoid\b", text_of(node))
        ]
    templates = {each.partition("<")[0].strip() for each in instances.values()}
    for name, written in ({n: n for n in names if n not in templates} | instances).items():
        if node := source.functions.get(written.partition("<")[0].strip()):
            yield _found(source, node, name, written, language)


def _found(source: _Source, node: Node, name: str, written: str, language: str) -> Found:
    given = _template_arguments(node, re.findall(r"[<,]\s*([^,>]+)", written))
    is_open = bool(given) and "<" not in written
    entry = f"{name}<{', '.join(given.values())}>" if is_open else name
    function = next(syntax.find_all(node, ["function_definition"]))
    listed = parts_of(next(syntax.find_all(function, ["parameter_list"])))
    taken = (each for each in listed if not metal_groups.built_in(each) and text_of(each) != "void")
    declared = tuple(source.declared(each, given, language) for each in taken)
    words = set(re.findall(r"\w+", text_of(node)))
    constants = [
        Constant(key, key, _BY_NAME.get(type, "u32"), "")
        for type, key in source.constants
        if key in words
    ]
    choices = source.of_numbers() if CHOSEN in entry else ()
    return Found(name, entry, Interface(declared, tuple(constants)), {}, choices, text_of(node))


def _template_arguments(node: Node, written: list[str]) -> dict[str, str]:
    """Those that are written, and a guess at each further one that has no default."""
    listed = node.child_by_field_name("parameters") if node.type == "template_declaration" else None
    given = {}
    for index, parameter in enumerate(parts_of(listed) if listed else ()):
        name = text_of(syntax.declared_name(parameter) or parts_of(parameter)[-1])
        if index < len(written):
            given[name] = written[index].strip()
        elif "optional" in parameter.type:
            break
        elif "type_parameter" in parameter.type:
            given[name] = "float"
        elif "(" in text_of(parameter):
            given[name] = CHOSEN
        else:
            is_size = re.search("block|thread|group", name.lower()) and "template" not in name
            given[name] = "false" if "bool" in text_of(parameter) else str(GROUP if is_size else 0)
    return given

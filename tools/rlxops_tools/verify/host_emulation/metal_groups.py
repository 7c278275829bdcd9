"""Turns a hand-written MSL file into C++ that runs a threadgroup's threads in turns on the host."""

import re
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from tree_sitter import Node

from rlxops.errors import DeviceError
from rlxops_codegen.diagnostics import suggestion
from rlxops_tools.hosts import syntax
from rlxops_tools.hosts.syntax import parts_of, text_of
from rlxops_tools.verify.host_emulation import reaching

_HEADERS = """metal_stdlib metal_math metal_common metal_atomic metal_compute metal_integer
    metal_limits metal_simdgroup metal_simdgroup_matrix simd/simd.h stdint.h""".split()
_MACROS = ("__METAL_VERSION__=310", "__HAVE_BFLOAT__", "METAL_FUNC=inline")
_INSTANCE = re.compile(
    r"template\s*\[\[\s*host_name\s*\(([^)]*)\)\s*\]\][^;]*?(\w+\s*<(?:[^;<>]|<[^;<>]*>)*>)\s*"
    r"(?:\([^;]*\)\s*)?;"
)
FUNCTION_CONSTANT = re.compile(r"\b(\w+)\s+(\w+)\s*\[\[\s*function_constant\s*\(.*?\)\s*\]\]\s*;")
_ATTRIBUTE = re.compile(r"\[\[\s*(\w+)")
_LISTED = ("buffer", "threadgroup", "maybe_unused")
_FLOAT = r"(?<![\w.])((?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)"
# In this order.
_REWRITES = (
    (r"\bkernel\b(?=\s+\w)|\[\[\s*kernel\s*\]\]", ""),
    # A variable, and not a pointer or a parameter.
    (r"((?:^|[;{}])\s*)threadgroup\b(?=\s+[\w\s:<>,]*\w\s*(?:[\[=].*)?;)", r"\1static"),
    (r"\b(?:device|thread|threadgroup)\b(?=\s+[\w*&])", ""),
    (r"\bconstant\b(?=\s+[\w*&])", "const"),
    (r"\bconst\b((?:\s+\w+)*?\s+)const\b", r"const\1"),
    (rf"{_FLOAT}[hH]\b", r"half(\1f)"),
    (rf"{_FLOAT}bf\b", r"bfloat(\1f)"),
    # MSL has no doubles.
    (rf"{_FLOAT}(?![\w.])", r"\1f"),
)


def options(folder: Path) -> list[str]:
    """For the preprocessor. The prelude comes later, so Metal's headers are empty."""
    for name in _HEADERS:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return ["-isystem", str(folder), *(f"-D{macro}" for macro in _MACROS)]


def instances(preprocessed: str) -> dict[str, str]:
    """By the name that a host knows, each instance of a template."""
    found = _INSTANCE.findall(preprocessed)
    return {"".join(re.findall(r'"(.*?)"', name)): " ".join(each.split()) for name, each in found}


def as_cpp(preprocessed: str) -> str:
    """Its attributes stay, since compilers pass over those that they do not know."""
    text = _INSTANCE.sub(lambda found: "\n" * found[0].count("\n"), preprocessed)
    lines = text.split("\n")
    for number, line in enumerate(lines):
        for pattern, replacement in () if line.startswith("#") else _REWRITES:
            lines[number] = re.sub(pattern, replacement, lines[number])
    return "\n".join(lines)


def _built_ins(text: str, entry: str) -> list[str]:
    """For each parameter of a function in C++ text."""
    name, functions = entry.partition("<")[0].strip(), {}
    for each in reaching.definitions(syntax.parse("cpp", reaching.own_text(text))):
        for function in syntax.find_all(each.node, ["function_definition"]):
            functions[text_of(syntax.declared_name(function))] = function
    if name not in functions:
        raise DeviceError(f"it has no function {name}{suggestion(name, functions)}")
    listed = parts_of(next(syntax.find_all(functions[name], ["parameter_list"])))
    return list(map(built_in, listed))


def built_in(parameter: Node) -> str:
    """That which it takes, or "" if the host gives it."""
    return next((a for a in _ATTRIBUTE.findall(text_of(parameter)) if a not in _LISTED), "")


def _with_constants(text: str, own: str, constants: Mapping[str, str]) -> str:
    declared = [name for _, name in FUNCTION_CONSTANT.findall(text)]
    for name in constants.keys() - set(declared):
        raise DeviceError(f"it has no function constant {name}{suggestion(name, declared)}")
    for name in set(declared) - constants.keys():
        if not re.search(rf"is_function_constant_defined\s*\(\s*{name}\b", own):
            raise DeviceError(f"it uses the function constant {name}; give it under 'constants'")
    text = FUNCTION_CONSTANT.sub(lambda m: f"{m[1]} {m[2]} = {constants.get(m[2], 0)};", text)
    is_defined = re.compile(r"is_function_constant_defined\s*\(\s*(\w+)\s*\)")
    return is_defined.sub(lambda found: str(found[1] in constants).lower(), text)


def _with_swizzles(text: str) -> str:
    def swizzle(found: re.Match[str]) -> str:
        is_a_member = re.search(rf"\w\s+{found[1]}\s*[;,\[]", text)
        lanes = ", ".join(str("xyzw".index(letter)) for letter in found[1])
        return found[0] if is_a_member else f".template swizzle<{lanes}>()"

    return re.sub(r"(?<=[\w)\]])\.([xyzw]{2,4})\b(?!\")", swizzle, text)


def program(
    preprocessed: str, entry: str, constants: Mapping[str, str], kinds: Sequence[str], head: str
) -> str:
    """`kinds` has a letter and a size for each listed argument. `head` starts the launcher."""
    entry = instances(preprocessed).get(entry, entry)
    text, own = reaching.reached_by(as_cpp(preprocessed), " ".join([entry, *constants]))
    taken = _built_ins(text, entry)
    if taken.count("") != len(kinds):
        raise DeviceError(
            f"beside its built-ins it takes {taken.count('')} arguments, "
            f"and the file lists {len(kinds)}"
        )
    listed = (f"rlxops_metal::Listed<{kind}>{{values[{i}]}}" for i, kind in enumerate(kinds))
    sources = [
        f"rlxops_metal::BuiltIn{{rlxops_metal::{each}()}}" if each else next(listed)
        for each in taken
    ]
    names = ("turns.h", "narrow_floats.h", "metal_vectors.h", "metal_groups.h")
    prelude = "".join((resources.files(__package__) / name).read_text("utf-8") for name in names)
    # Its own names then hide those of the C library.
    return f"""{re.sub(r'#include "narrow_floats.h"|#pragma once', "", prelude)}
namespace rlxops_kernels {{
{_with_swizzles(_with_constants(text, own, constants))}
#line 1 "the kernel file"
void rlxops_thread(void **values) {{ rlxops_metal::call(&{entry}, {", ".join(sources)}); }}
}}
extern "C" {head}(void **values, const unsigned *sizes) {{
    rlxops_metal::launch(rlxops_kernels::rlxops_thread, values, sizes);
}}
"""

"""The kernels of a GLSL, HLSL or WGSL source, by reflection."""

import re
from collections.abc import Iterator

from rlxops_backends.vulkan import compiler
from rlxops_tools.hosts import syntax
from rlxops_tools.verify.user_kernels.drafting.found import CHOSEN, Found
from rlxops_tools.verify.user_kernels.jobs import Build
from rlxops_tools.verify.user_kernels.runners import sources, spirv, wgsl

_TYPE_MACRO = re.compile(r"\b(?:[A-Z0-9_]*_)?(?:D?TYPE|REAL|SCALAR)\b")
_SIZE_MACRO = re.compile(r"\b[A-Z_]*(?:WG|GROUP|BLOCK|LOCAL)_SIZE(?:_X)?\b")
_OP_MACRO = re.compile(r"\b((?:[A-Z]+_)?(?:OP|OPERATOR|FUNC|FN))\s*\(")
_FLOAT32_SWITCH = re.compile(r"#\s*ifdef\s+(\w*F32)\b")
_FUNCTION = re.compile(r"\b(?:float|fn)\s+(\w+)\s*\(")
_FOR_THE_DRIVER = re.compile(r"(?m)^\s*#\s*(?:version|extension|line|error)\b.*")
_HLSL_ENTRY = re.compile(r"\[\s*numthreads[^\]]*\]\s*void\s+(\w+)")
_GROUP = "64"


def kernels(build: Build, stem: str) -> Iterator[Found]:
    tested = _FLOAT32_SWITCH.findall(syntax.read(build.sources[0]))
    switches = dict.fromkeys(tested if build.language == "wgsl" else (), "1")
    build = build._replace(defines=(*build.defines, *switches.items()))
    joined = sources.JoinedSource(build).text
    code = sources.preprocessed(_FOR_THE_DRIVER.sub("", joined))
    defines = _lacking(code, "f32" if build.language == "wgsl" else "float")
    choices = tuple(dict.fromkeys(_FUNCTION.findall(code))) if CHOSEN in defines.values() else ()
    # Any of the choices shows the interface, if it takes what the macro is given.
    sample = next((name for name in choices if name.startswith("op")), next(iter(choices), ""))
    filled = tuple((name, value.replace(CHOSEN, sample)) for name, value in defines.items())
    text = sources.JoinedSource(build._replace(defines=build.defines + filled)).text
    entries = wgsl.entry_points(text) if build.language == "wgsl" else _HLSL_ENTRY.findall(text)
    entries = ["main"] if build.language == "glsl" else entries
    for entry in entries:
        if build.language == "wgsl":
            interface = wgsl.reflect(text, entry)
        else:
            options = ["-V", "--target-env", "vulkan1.2"]
            options += [*compiler.HLSL, "--source-entrypoint", entry] * (build.language == "hlsl")
            interface = spirv.reflect(compiler.compile_with(text, tuple(options)))
        name = stem if "main" in entry.lower() and len(entries) == 1 else entry
        yield Found(name, entry, interface, switches | defines, choices, code)


def _lacking(code: str, float_type: str) -> dict[str, str]:
    """`code` is preprocessed, so a macro's name that is left has no definition."""
    defines = dict.fromkeys(_TYPE_MACRO.findall(code), float_type)
    defines |= dict.fromkeys(_SIZE_MACRO.findall(code), _GROUP)
    defines |= dict.fromkeys(_OP_MACRO.findall(code), CHOSEN)
    declared = r"\b(?:u?int|const|override|alias|struct|buffer|uniform|float|fn)\s+{}\s*[=:;,({{\[]"
    return {
        name: value for name, value in defines.items() if not re.search(declared.format(name), code)
    }

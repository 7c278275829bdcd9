"""Finds the switches in a generated header, and builds them into a library that Python calls."""

import ctypes
import re
import subprocess
from typing import NamedTuple

from support.spec_folder import ROOT
from support.tools import require_program

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-ffp-contract=off"]
AS_C = ["-x", "c", "-std=c99"]
AS_CPP = ["-x", "c++", "-std=c++11"]
AS_METAL = ["-x", "c++", "-std=c++20", f"-I{ROOT / 'tools/rlxops_tools/verify/host_emulation'}"]

_SWITCH = re.compile(
    r"^(?:static inline |__device__ inline |inline )?([\w ]+) (\w+)\(\w+ op(?:, (.*))?\) \{$", re.M
)
_CTYPES = {
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "bool": ctypes.c_bool,
    "int": ctypes.c_int32,
    "uint": ctypes.c_uint32,
    **{f"{u}int{n}_t": getattr(ctypes, f"c_{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)},
}


class Switch(NamedTuple):
    name: str
    result: str
    inputs: list[str]

    def call(self, op, value):
        """Source that calls it, with `value` formatted by each input's type and index."""
        values = [value.format(type=type, index=i) for i, type in enumerate(self.inputs)]
        return f"{self.name}({', '.join([op, *values])})"


def find_switches(header):
    return [
        Switch(name, result, [item.rpartition(" ")[0] for item in inputs.split(", ") if item])
        for result, name, inputs in _SWITCH.findall(header.read_text(encoding="utf-8"))
    ]


def compile_switches(header, compiler, flags, folder):
    """Each switch as a Python function, by name. Any output of the compiler is a failure."""
    switches = find_switches(header)
    linkage = 'extern "C" ' if "c++" in flags else ""
    # Twice, since headers may be pasted together.
    lines = [f'#include "{header}"'] * 2
    for switch in switches:
        inputs = ", ".join(["int op", *(f"{type} v{i}" for i, type in enumerate(switch.inputs))])
        call = switch.call("op", "v{index}")
        lines.append(f"{linkage}{switch.result} call_{switch.name}({inputs}) {{ return {call}; }}")
    (folder / "switches.txt").write_text("\n".join(lines) + "\n")
    command = [require_program(compiler), *flags, *STRICT, "-shared", "-fPIC", "switches.txt"]
    done = subprocess.run(
        [*command, "-o", "switches.so", "-lm"], cwd=folder, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr[:4000]
    library = ctypes.CDLL(str(folder / "switches.so"))
    functions = {switch.name: library[f"call_{switch.name}"] for switch in switches}
    for switch in switches:
        functions[switch.name].restype = _CTYPES[switch.result]
        functions[switch.name].argtypes = [ctypes.c_int, *map(_CTYPES.get, switch.inputs)]
    return functions

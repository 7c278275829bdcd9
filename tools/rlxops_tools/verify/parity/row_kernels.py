"""Launches the row kernels that `rlxops gen` writes, as their comments tell a runtime to."""

import functools
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rlxops_codegen.emit import headers
from rlxops_codegen.emit.rows import files
from rlxops_codegen.emit.rows.files import Binding
from rlxops_codegen.emit.rows.kernels import Kernel, RowKernels, Shape
from rlxops_codegen.emit.rows.library import row_library
from rlxops_codegen.expr.ir import Type
from rlxops_codegen.languages import LANGUAGES
from rlxops_codegen.model import Spec
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify import host_emulation
from rlxops_tools.verify.host_emulation import cpp
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.row_trials import Trial
from rlxops_tools.verify.parity.targets import OverrunError, Target
from rlxops_tools.verify.user_kernels import runners
from rlxops_tools.verify.user_kernels.jobs import Build, Launch, Parameter, Pointer, Role

_DTYPES = {Type.FLOAT: "f4", Type.INT: "i4", Type.UINT: "u4"}
_VERSIONS = {"vulkan": "#version 450\n", "opengl": "#version 430\n"}
# Along one axis, on any device.
_MOST_GROUPS = 65_535
_GUARD = b"\xa5" * 64


def runner_for(target: Target) -> str:
    """The name of the one that can launch them, if any."""
    backend = DEVICES[target.labels[0]].backend or ""
    if backend == "cpu" or target.how == "cpp":
        return "host"
    if target.language == "hlsl":
        return "vulkan"
    return "" if backend in ("hexagon", "hip", "metal") and not target.only_compiles else backend


class Launcher:
    def __init__(self, spec: Spec, target: Target) -> None:
        self._spec, self._target, self._library = spec, target, row_library(spec)
        self._scratch = tempfile.TemporaryDirectory(prefix="rlxops-")
        self._programs: dict[str, Any] = {}

    @functools.cached_property
    def _text(self) -> str:
        language = LANGUAGES[self._target.language]
        header = headers.header(self._spec, language, self._library).text
        return header + files.text(self._library, language)

    @functools.cached_property
    def _runner(self) -> runners.Runner:
        device, scratch = self._target.device, Path(self._scratch.name)
        name = runner_for(self._target)
        return runners.connect(name, name if self._target.how == "emulated" else device, scratch)

    def kernels_of(self, name: str) -> RowKernels:
        return next(op for op in self._library.ops if op.op.name == name)

    def run(self, trial: Trial, is_backward: bool) -> list[Array]:
        """The result, or the gradients in the order of the operands, with a row on each line."""
        op = self.kernels_of(trial.op.name)
        given = dict(trial.operands) | {"dy": trial.dy}
        values = dict(trial.op.params) | trial.params
        scalars = [np.array(size, "i4") for size in trial.layout.lines]
        scalars += [np.array(values[p.name], _DTYPES[p.type]) for p in files.params_of(op)]
        for kernel in op.kernels[1:] if is_backward else op.kernels[:1]:
            given |= self._launch(kernel, given, scalars)
        names = [f"d{e.name}" for e in trial.op.operands if e.role.has_gradient]
        return [given[f"{name}_out"] for name in (names if is_backward else ["y"])]

    def _launch(
        self, kernel: Kernel, given: Mapping[str, Array], scalars: Sequence[Array]
    ) -> dict[str, Array]:
        bound, (rows, columns) = files.bindings(kernel), map(int, scalars[:2])
        arrays = [_contents(each, given, rows, columns) for each in bound]
        written = [index for index, each in enumerate(bound) if each.is_written]
        if self._target.only_compiles:
            if not self._programs:
                self._programs[""] = host_emulation.compiled(self._target.language, self._text)
            return {bound[index].buffer.name: arrays[index] for index in written}
        buffers = [array.tobytes() + _GUARD for array in arrays]
        values: list[bytes | Pointer | int] = list(map(Pointer, range(len(bound))))
        if self._target.language in ("glsl", "hlsl", "wgsl", "msl"):
            block = b"".join(scalar.tobytes() for scalar in scalars)
            buffers.append(block + bytes(-len(block) % 16))
            values.insert(0, Pointer(len(bound)))
            offsets = tuple(range(0, len(block), 4))
            parameters = [Parameter(Role.UNIFORM, size=len(block), offsets=offsets)]
            parameters += [Parameter(Role.BUFFER, binding=i + 1) for i in range(len(bound))]
        else:
            values += [scalar.tobytes() for scalar in scalars]
            parameters = [Parameter(Role.BUFFER)] * len(bound)
            parameters += [Parameter(Role.SCALAR, f"{s.dtype.kind}32", size=4) for s in scalars]
        grid, group = (columns if kernel.is_by_column else rows, 1, 1), (files.GROUP, 1, 1)
        if self._target.language in ("glsl", "hlsl", "wgsl") and grid[0] > _MOST_GROUPS:
            grid = (_MOST_GROUPS, -(-grid[0] // _MOST_GROUPS), 1)
        program = self._program(kernel, parameters)
        if self._target.language == "msl":
            values.append(np.uint32(grid[0]).tobytes())
        after = self._runner.run(program, parameters, Launch(buffers, values, grid, group, 0))
        if not all(content.endswith(_GUARD) for content in after[: len(bound)]):
            raise OverrunError(f"{kernel.name} wrote past the end of a buffer")
        return {
            bound[i].buffer.name: np.frombuffer(after[i][: -len(_GUARD)], arrays[i].dtype).reshape(
                arrays[i].shape
            )
            for i in written
        }

    def _program(self, kernel: Kernel, parameters: Sequence[Parameter]) -> Any:
        if kernel.name not in self._programs:
            language, text = self._target.language, self._text
            entry = f"{self._spec.project.prefix}_{kernel.name}"
            if language in ("glsl", "hlsl"):
                version = _VERSIONS[runner_for(self._target)] * (language == "glsl")
                text, entry = f"{version}#define {entry.upper()}_KERNEL\n{text}", "main"
            elif language == "msl":
                text = cpp.of_metal_groups(text, entry, len(parameters), files.GROUP)
                language, entry = "c++", cpp.GROUPS_ENTRY_POINT
                parameters = [Parameter(Role.BUFFER)] * len(parameters)
                parameters.append(Parameter(Role.SCALAR, "u32", size=4))
            folder = Path(self._scratch.name)
            (source := folder / f"{kernel.name}.txt").write_text(text, "utf-8")
            language = "cuda" if language == "hip" else language
            build = Build(language, (source,), entry, folder, (), (), (), (), (*parameters,), None)
            self._programs[kernel.name] = self._runner.build(build)
        return self._programs[kernel.name]


def _contents(binding: Binding, given: Mapping[str, Array], rows: int, columns: int) -> Array:
    buffer, dtype = binding.buffer, _DTYPES[binding.type]
    widths = {Shape.ROWS: 1, Shape.SAVED: buffer.width}
    shape = (1 if buffer.shape is Shape.COLUMNS else rows, widths.get(buffer.shape, columns))
    if binding.is_written:
        return np.full(shape, 0xA5A5A5A5, "u4").view(dtype)
    return np.broadcast_to(given[buffer.name], shape).astype(dtype)

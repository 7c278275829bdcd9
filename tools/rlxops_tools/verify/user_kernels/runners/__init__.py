"""One module for each way to run a kernel. Each has `connect(device, scratch)`, for a Runner."""

import contextlib
import importlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

import rlxops as rx
from rlxops.backend import Driver
from rlxops_tools.verify.user_kernels.jobs import Build, Launch, Parameter


class RunnerInfo(NamedTuple):
    # hardware, software or cpp, as in the evidence file.
    how: str
    adapter: str
    # Whether it is held to the CPU's bounds, and not to a shader's.
    ieee: bool
    # The invocations in a subgroup, or a warp.
    subgroup: int = 32


class Runner(Protocol):
    about: RunnerInfo

    def build(self, build: Build) -> Any:
        """Raises DeviceError if the source does not compile, or is not what the file says."""

    def run(self, program: Any, parameters: Sequence[Parameter], launch: Launch) -> list[bytes]:
        """The buffers afterwards."""


def connect(module: str, device: str, scratch: Path) -> Runner:
    runner: Runner = importlib.import_module(f"{__name__}.{module}").connect(device, scratch)
    return runner


def described(device: str) -> tuple[rx.DeviceRef, RunnerInfo]:
    adapter = rx.describe_device(device)
    how = "software" if adapter.is_software else "hardware"
    return rx.resolve_device(device), RunnerInfo(how, adapter.name, adapter.ieee)


@contextlib.contextmanager
def uploaded(driver: Driver, contents: list[bytes]) -> Iterator[list[Any]]:
    """A buffer for each content. Afterwards the list holds what the buffers then held."""
    buffers = [driver.allocate(len(content)) for content in contents]
    arrays = [np.frombuffer(content, np.uint8).copy() for content in contents]
    for buffer, array in zip(buffers, arrays, strict=True):
        driver.write(buffer, array)
    yield buffers
    for index, (buffer, array) in enumerate(zip(buffers, arrays, strict=True)):
        driver.read(buffer, array)
        driver.free(buffer)
        contents[index] = array.tobytes()

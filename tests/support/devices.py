"""The GPU devices that run on software drivers, and ways to make them small."""

import contextlib

import numpy as np

import rlxops as rx
from rlxops.core.sessions import session_for
from support.tools import missing

RUNNABLE = ("vulkan", "gpu", "opengl", "oneapi")
SHADER_BOUNDS = (16, 32)
ALWAYS_WIDE, NEVER_WIDE = {"wide_from": 0}, {"wide_from": 2**64}


def require_device(device):
    try:
        return rx.describe_device(device)
    except rx.DeviceUnavailableError as error:
        missing(f"{error}; `make test` installs what is needed")


def require_compiler(compiler):
    try:
        compiler.version()
    except rx.DeviceUnavailableError as error:
        missing(str(error))


def whole_numbers(shape, dtype=np.float32, seed=0):
    """Small ones, so that a sum is exact in any order."""
    numbers = np.random.default_rng(seed).integers(-3, 4, shape)
    return np.asarray(numbers > 0 if dtype == "bool" else numbers, dtype)


def gpu_of(device):
    return session_for(rx.resolve_device(device)).gpu


@contextlib.contextmanager
def limited(device, **limits):
    """Lowers the device's limits, and fails a launch or an allocation that is past them."""
    driver = gpu_of(device).driver
    real, launch, allocate = driver.limits, driver.launch, driver.allocate
    driver.limits = small = real._replace(**limits)
    launches = []

    def checked_launch(program, buffers, arguments, groups):
        assert 0 < groups <= small.groups
        launches.append(groups)
        launch(program, buffers, arguments, groups)

    def checked_allocate(size):
        assert size <= small.buffer_bytes
        return allocate(size)

    driver.launch, driver.allocate = checked_launch, checked_allocate
    try:
        yield launches
    finally:
        driver.limits = real
        driver.launch, driver.allocate = launch, allocate


@contextlib.contextmanager
def kernels_launched(device):
    """The Kernel of each launch, in order."""
    gpu, kernels = gpu_of(device), []
    launch = gpu.driver.launch

    def noted(program, *rest):
        kernels.extend(kernel for kernel, built in gpu._programs.items() if built is program)
        launch(program, *rest)

    gpu.driver.launch = noted
    try:
        yield kernels
    finally:
        gpu.driver.launch = launch

"""The GPU devices that run on software drivers, and ways to make them small."""

import contextlib

import rlxops as rx
from rlxops._gpu.session import session_for
from support.tools import missing

RUNNABLE = ("vulkan", "gpu", "opengl", "oneapi")
SHADER_BOUNDS = (16, 32)


def require_device(device):
    try:
        return rx.describe_device(device)
    except rx.DeviceUnavailableError as error:
        missing(f"{error}; `make test` installs what is needed")


def session_of(device):
    return session_for(rx.resolve_device(device))


@contextlib.contextmanager
def limited(device, **limits):
    """Lowers the device's limits, and fails a launch or an allocation that is past them."""
    driver = session_of(device).driver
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

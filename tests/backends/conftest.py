import pytest

from rlxops_tools.verify import host_emulation
from support.devices import RUNNABLE, require_device
from support.tools import require_program


@pytest.fixture(params=RUNNABLE)
def device(request):
    require_device(request.param)
    return request.param


@pytest.fixture
def vulkan():
    require_device("vulkan")
    return "vulkan"


@pytest.fixture
def cuda_as_cpp():
    """Every dtype, and quick launches."""
    require_program("c++")
    with host_emulation.as_cpp("cuda"):
        yield "cuda"


@pytest.fixture(params=[*RUNNABLE, "cuda", "rocm", "metal"])
def anywhere(request):
    if request.param in RUNNABLE:
        require_device(request.param)
        yield request.param
    else:
        require_program("c++")
        with host_emulation.as_cpp(request.param):
            yield request.param

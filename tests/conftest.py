import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def caches_of_this_run(tmp_path_factory):
    """Tests share their compiled kernels with each other, and with nothing else."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with pytest.MonkeyPatch.context() as patch:
        for name in ("RLX_CACHE_DIR", "POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR", "XDG_RUNTIME_DIR"):
            (folder / name).mkdir(exist_ok=True)
            patch.setenv(name, str(folder / name))
        # Otherwise PoCL compiles each kernel once more, for the size of its work groups.
        patch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
        yield


@pytest.fixture
def machine(monkeypatch):
    # Imported late, so that the generator's tests run with nothing generated or built.
    from support.fake_machine import FakeMachine

    return FakeMachine(monkeypatch)

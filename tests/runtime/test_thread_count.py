"""The default thread count follows the CPU quota, and the environment can set another."""

import ctypes
import os

import pytest

from rlxops.core import native
from rlxops.errors import EnvWarning
from support.native_builds import NATIVE, run
from support.processes import run_python
from support.tools import require_program

NO_QUOTA = 2**31 - 1
V1, V2 = "cgroup cgroup rw,cpuacct,cpu", "cgroup2 cgroup2 rw,nsdelegate"


@pytest.fixture(scope="module")
def cpus(tmp_path_factory):
    built = tmp_path_factory.mktemp("cpus") / "cpus.so"
    run(require_program("cc"), "-shared", "-fPIC", NATIVE / "cpus.c", "-o", built)
    return ctypes.CDLL(str(built))


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("groups", "root", "kind", "files", "want"),
    [
        ("0::/", "/", V2, {"cpu.max": "200000 100000"}, 2),
        ("0::/", "/", V2, {"cpu.max": "150000 100000"}, 2),
        ("0::/", "/", V2, {"cpu.max": "1000 100000"}, 1),
        ("0::/", "/", V2, {"cpu.max": "max 100000"}, NO_QUOTA),
        ("0::/", "/", V2, {"cpu.max": "5 0"}, NO_QUOTA),
        ("0::/a/b", "/", V2, {"a/cpu.max": "3000 1000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/a/b", "/", V2, {"a/cpu.max": "8000 1000", "a/b/cpu.max": "4000 1000"}, 4),
        ("0::/a:b", "/", V2, {"a:b/cpu.max": "5000 1000", "other/cpu.max": "1 1000"}, 5),
        ("0::/../away", "/", V2, {"cpu.max": "6000 1000", "../away/cpu.max": "1 1000"}, 6),
        ("0::/a", "/", V2, {"../cpu.max": "1 1000"}, NO_QUOTA),
        ("3:cpuset:/x\n2:cpu,cpuacct:/a\n0::/", "/", V1, version_1("a", 300000), 3),
        ("2:cpu:/a/b", "/", V1, version_1("a", 200000) | version_1("a/b", -1), 2),
        ("2:cpu:/docker/id", "/docker/id", V1, version_1(".", 400000), 4),
        ("2:cpu:/docker/id/job", "/docker/id", V1, version_1("job", 100000), 1),
        ("2:cpu:/", "/", "cgroup cgroup rw,cpuset", version_1(".", 100000), NO_QUOTA),
        ("nonsense", "/", V2, {"cpu.max": "1 1"}, NO_QUOTA),
    ],
)
def test_the_tightest_quota_is_found(cpus, tmp_path, groups, root, kind, files, want):
    for name, text in files.items():
        path = tmp_path / "mount point" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    point = f"{tmp_path}/mount\\040point"
    mounts = f"1 0 8:1 / / rw - ext4 /dev/root rw\n2 1 0:9 {root} {point} rw shared:4 - {kind}\n"
    (tmp_path / "mountinfo").write_text(mounts)
    (tmp_path / "cgroup").write_text(f"{groups}\n")
    assert cpus.cpu_quota(bytes(tmp_path / "cgroup"), bytes(tmp_path / "mountinfo")) == want


def test_a_system_with_no_cgroups_has_no_quota(cpus, tmp_path):
    assert cpus.cpu_quota(bytes(tmp_path / "absent"), bytes(tmp_path / "absent")) == NO_QUOTA


def test_the_default_is_the_usable_cpus_in_a_subprocess(cpus):
    assert 1 <= cpus.count_usable_cpus() <= (os.cpu_count() or 1)
    assert run_python("print(rx.cpu.threads())") == str(cpus.count_usable_cpus())


@pytest.mark.parametrize(
    ("variables", "want"),
    [({"OMP_NUM_THREADS": "7,2"}, "7"), ({"OMP_NUM_THREADS": "1", "RLX_NUM_THREADS": "5"}, "5")],
)
def test_variables_set_the_count_in_a_subprocess(variables, want):
    assert run_python("print(rx.cpu.threads())", **variables) == want


@pytest.mark.parametrize(("text", "want"), [("1", 1), (" 04 , 2", 4), ("99999", 1024), ("", 0)])
def test_forms_of_the_openmp_variable(monkeypatch, text, want):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert native._openmp_threads() == want


@pytest.mark.parametrize("text", ["0", "-2", "auto", "2.5", ",4"])
def test_a_bad_openmp_variable_is_named_and_ignored(monkeypatch, text):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    with pytest.warns(EnvWarning, match="OMP_NUM_THREADS is"):
        assert native._openmp_threads() == 0

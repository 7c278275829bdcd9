import json

import pytest
import yaml

from rlxops_tools.verify.parity import command
from support.command import rlxops


@pytest.fixture(scope="session")
def check(oracle):
    """Runs `rlxops parity --kernels` on a file."""

    def run(path, *words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(command, "installed_spec", lambda: oracle.spec)
            return rlxops("parity", "--kernels", str(path), *map(str, words))

    return run


class Checked:
    """A JSON report."""

    def __init__(self, run):
        assert run.err == ""
        report = json.loads(run.out)
        self.status, self.findings = run.status, report["findings"]
        self.kernels = {kernel["name"]: kernel for kernel in report["kernels"]}
        assert report["ok"] == (run.status == 0)

    def of(self, kernel, *, but=()):
        """Each finding's op, kind and message."""
        found = (each for each in self.findings if each["kernel"] == kernel)
        return [(f["op"], f["kind"], f["message"]) for f in found if f["kind"] not in but]


@pytest.fixture(scope="session")
def checked(check):
    return lambda path, *words: Checked(check(path, "--json", *words))


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """Writes sources and a kernel file to a new folder, and gives the file."""

    def write(sources, kernels):
        folder = tmp_path_factory.mktemp("own kernels")
        for name, text in sources.items():
            (folder / name).write_text(text)
        path = folder / "kernels.yaml"
        path.write_text(yaml.safe_dump({"version": 1, "kernels": kernels}, sort_keys=False))
        return path

    return write

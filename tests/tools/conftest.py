import json

import pytest

import rlxops as rx
from rlxops.core.installed_spec import installed_spec
from rlxops_tools import cli
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.parity import command
from support.spec_folder import Run


@pytest.fixture(scope="session")
def oracle():
    return Oracle(installed_spec())


@pytest.fixture
def parity(oracle, capsys, monkeypatch, tmp_path):
    """Runs `rlxops parity --device cpu` with more words, in a scratch folder."""
    monkeypatch.setattr(command, "installed_spec", lambda: oracle.spec)
    monkeypatch.chdir(tmp_path)

    def run(words):
        try:
            status = cli.main(["parity", "--device", "cpu", *words.split()])
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def parity_cases(parity):
    """The cases of the JSON report."""
    return lambda words: json.loads(parity(f"{words} --json").out)["devices"][0]["cases"]


@pytest.fixture
def plant(monkeypatch):
    """Makes one of the runtime's calls go through `fault(real, op, *arrays, **keywords)`."""
    reals = {}

    def plant(call, fault):
        real = reals.setdefault(call, getattr(rx, call))
        monkeypatch.setattr(rx, call, lambda *args, **keywords: fault(real, *args, **keywords))

    return plant

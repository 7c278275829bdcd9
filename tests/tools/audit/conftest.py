import json

import pytest

from support.command import rlxops


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """Writes files in a scratch folder, and gives the JSON report on it."""
    monkeypatch.chdir(tmp_path)

    def run(files, *options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        done = rlxops("audit", ".", "--json", *options)
        assert done.status in (0, 1), done.err
        return json.loads(done.out) | {"status": done.status}

    return run

"""No damage to a spec gives a traceback. FUZZ_SEEDS=20000 runs this at length."""

import os

import pytest

from rlxops_codegen.diagnostics import SpecError
from rlxops_codegen.emit.all_files import emit_all
from rlxops_codegen.reading.spec import load_spec
from support.mutations import mutated
from support.spec_folder import FEATURES, SMALL, STRANGER, SpecFolder

SEEDS = int(os.environ.get("FUZZ_SEEDS", "300"))


@pytest.mark.parametrize(
    ("source", "seeds"), [(SMALL, SEEDS), (FEATURES, SEEDS // 5), (STRANGER, SEEDS // 10)]
)
def test_a_damaged_spec_is_refused_with_a_place_or_generates(tmp_path, source, seeds):
    folder = SpecFolder(tmp_path, source)
    files = {path.name: folder.read(path.name) for path in folder.spec.iterdir()}
    outcomes = set()
    for seed in range(seeds):
        name, text = mutated(files, seed)
        folder.write(name, text)
        try:
            for path, content in emit_all(load_spec(folder.spec)).items():
                if path.endswith(".py"):
                    compile(content.encode(), path, "exec")
            outcomes.add("generated")
        except SpecError as error:
            outcomes.add("refused")
            assert error.faults, seed
            for fault in error.faults:
                assert fault.location.source.path.startswith(str(folder.spec)), seed
                assert 0 <= fault.location.offset <= len(fault.location.source.text), seed
        except Exception as error:
            raise AssertionError(f"seed {seed} made this {name}:\n{text}") from error
        folder.write(name, files[name])
    assert outcomes == {"generated", "refused"}

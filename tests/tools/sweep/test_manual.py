import re
import runpy

from rlxops_tools.sweep import load_matrix
from support.spec_folder import ROOT

PAGE = (ROOT / "docs/sweep.md").read_text()


def test_the_examples_and_figures_of_the_manual(bench, monkeypatch):
    matrix, code = (re.search(f"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("yaml", "python"))
    bench.matrix(matrix)
    assert {"small/cuda/baseline", "small/cuda/ASYNC=1"} < set(bench.sweep("--dry-run").out.split())
    (bench.folder / "example.py").write_text(code)
    example = runpy.run_path("example.py")
    example["test_decode"](example["matrix"].cells()[1], monkeypatch)
    assert f"that is {len(load_matrix('tensorsharp').cells(pairwise=True))} cells" in PAGE

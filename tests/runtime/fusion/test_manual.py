import re

import rlxops as rx
from support.spec_folder import ROOT


def test_the_file_in_the_manual_loads(tmp_path):
    [text] = re.findall("```yaml\n(.*?)```", (ROOT / "docs/fusion.md").read_text(), re.DOTALL)
    (tmp_path / "my_ops.yaml").write_text(text)
    ops = rx.load(tmp_path / "my_ops.yaml")
    assert (ops["shifted_softplus"](0.0), ops["lerp"](1.0, 3.0, t=0.5)) == (0, 2)

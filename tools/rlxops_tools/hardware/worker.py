"""The process of one task. It prints each result that the report does not have yet."""

import importlib
import json
import sys
from pathlib import Path

from rlxops_tools.hardware import report
from rlxops_tools.hardware.tasks import MARK, Task

_MODULES = {"parity": "parity", "pytorch": "tensor_checks", "speed": "speed", "bits": "same_bits"}


def main(section: str, device: str, share: str, sharers: str, path: str, size: str) -> None:
    results = report.read(Path(path)).results.values()
    known = {each.name: each for each in results if each.key[:2] == (section, device)}
    module = importlib.import_module(f"{__package__}.{_MODULES[section]}")
    for result in module.results(Task(section, device, int(share), int(sharers)), known, int(size)):
        print(MARK + json.dumps(result), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

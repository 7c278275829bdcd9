"""Writes vectors into a folder, and leaves alone what it has not written."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rlxops.errors import ArgumentError
from rlxops_codegen.files import write_together
from rlxops_codegen.model import Spec
from rlxops_tools.verify.oracle.elementwise import WatchfulOracle
from rlxops_tools.verify.oracle.extras import require
from rlxops_tools.verify.parity.cases import AnyCase
from rlxops_tools.verify.parity.vectors import text

_INDEX = "index.txt"


def export(specs: Sequence[Spec], cases: Sequence[AnyCase], folder: Path) -> list[Path]:
    """Returns the files, of which the last lists the others. `specs` hold the cases' families."""
    files: dict[str, Iterator[str]] = {}
    for spec in specs:
        oracle = WatchfulOracle(spec)
        for case in cases:
            if any(case.family is family for family in spec.numberings):
                files |= text.files(oracle, case)
    listed = [f"file {name}" for name in files]
    files[_INDEX] = iter([f"{text.MAGIC} {text.VERSION}", *listed, f"end {len(listed)}"])
    try:
        if foreign := [name for name in files if _is_foreign(folder / name)]:
            raise ArgumentError(
                f"rlxops did not write {', '.join(foreign)} in {folder}, so nothing was written; "
                "move that away, or name another folder"
            )
        folder.mkdir(parents=True, exist_ok=True)
        bar = require("tqdm").tqdm(files.items(), unit="file", leave=False, disable=None)
        with bar, np.errstate(all="ignore"):
            texts = {name: "".join(f"{line}\n" for line in lines) for name, lines in bar}
        contents = {folder / name: each.encode("ascii") for name, each in texts.items()}
        write_together(contents, durable=False)
    except OSError as error:
        raise ArgumentError(f"cannot write vectors to {folder}: {error.strerror}") from error
    return [folder / name for name in files]


def _is_foreign(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return os.path.lexists(path)
    start = f"{text.MAGIC} ".encode()
    with path.open("rb") as file:
        return file.read(len(start)) != start

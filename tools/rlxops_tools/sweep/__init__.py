"""Sweeps a test matrix of environment variables. From Python, start with `load_matrix`."""

import os
from pathlib import Path

from rlxops.core.installed_spec import spec_folder
from rlxops.errors import ArgumentError
from rlxops_codegen.diagnostics import SpecError, suggestion
from rlxops_codegen.matrix.cells import Cell as Cell
from rlxops_codegen.matrix.model import Matrix as Matrix
from rlxops_codegen.matrix.model import UnknownNameError as UnknownNameError
from rlxops_codegen.matrix.model import Variable as Variable
from rlxops_codegen.reading import matrix_file
from rlxops_codegen.reading.spec import MATRICES


class SweepError(ArgumentError):
    """A matrix, a stored file or an option that a sweep cannot use."""


def load_matrix(source: str | os.PathLike[str]) -> Matrix:
    """From a file, or else by the name of one that comes with rlxops."""
    path = Path(source)
    if not os.path.isfile(path) and path.name == source and not path.suffix:
        shipped = {each.stem: each for each in (spec_folder() / MATRICES).glob("*.yaml")}
        if path.name not in shipped:
            hint = suggestion(path.name, shipped, or_list=True)
            raise SweepError(
                f"there is no matrix file '{source}', and none so named is built in{hint}"
            )
        path = shipped[path.name]
    try:
        return matrix_file.load_matrix(path)
    except SpecError as error:
        raise SweepError(f"the matrix has faults\n{error}") from None

"""A page for each test matrix, with which variable applies where."""

from collections.abc import Iterator, Sequence

from rlxops_codegen.emit.templates import render
from rlxops_codegen.matrix.cells import Combination
from rlxops_codegen.matrix.model import Matrix, Variable
from rlxops_codegen.model import Spec


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    for matrix in spec.matrices:
        combinations = matrix.combinations()
        rows = [_row(matrix, variable, combinations) for variable in matrix.variables]
        page = render("docs/matrix", spec, matrix=matrix, rows=rows, baselines=len(combinations))
        yield f"docs/matrices/{matrix.name}.md", page


def _row(matrix: Matrix, variable: Variable, combinations: Sequence[Combination]) -> object:
    places = [at for at in combinations if variable.applies_to.holds(at)]
    ids = {axis: list(dict.fromkeys(at[axis]["id"] for at in places)) for axis in matrix.axes}
    spanned = [at for at in combinations if all(at[axis]["id"] in ids[axis] for axis in ids)]
    return {
        "variable": variable,
        "where": [
            "all" if len(ids[axis]) == len(items) else ", ".join(ids[axis]) or "none"
            for axis, items in matrix.axes.items()
        ],
        # The lists then say more than is so.
        "is_tangled": len(spanned) > len(places),
        "cells": len(places) * len(variable.values),
    }

"""A reduction's `linear` is checked, since the engines rely on it."""

import pytest

from support.spec_folder import SpecFolder

FAMILY = """version: 1
family: {name: fold, enum: Fold, kind: reduce, args: [total, x]}
schemes: {default: {}}
ops:
  it: {ids: {default: 0}, %s}
"""
SUM = "start: 0, formula: total + x, residual: lost"


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        (f"{SUM}, linear: separately", "the formula is not separately linear"),
        ("start: 1, formula: total * x, residual: lost, linear: jointly", "not jointly linear"),
        ("start: 0, formula: total + x, linear: jointly", "'linear' needs 'residual'"),
        (f"{SUM}, linear: jointly, finish: total / count", "'linear' needs 'finish_residual'"),
        (
            f"{SUM}, linear: jointly, finish: total * total, finish_residual: lost",
            "must be linear in the total",
        ),
        (f"{SUM}, finish_residual: lost", "'finish_residual' needs 'linear'"),
        (
            f"{SUM}, backward: {{totals: {{t: {{it.head: x}}}}, slope: t}}",
            "'.head' needs 'linear: separately'",
        ),
    ],
)
def test_a_false_or_incomplete_claim_is_a_fault(tmp_path, keys, fault):
    folder = SpecFolder(tmp_path)
    folder.write("fold.yaml", FAMILY % keys)
    [found] = folder.faults()
    assert fault in found


@pytest.mark.parametrize("claim", ["", ", linear: jointly"])
def test_only_a_family_with_a_linear_op_gains_a_switch(tmp_path, claim):
    folder = SpecFolder(tmp_path)
    folder.write("fold.yaml", FAMILY % (SUM + claim))
    header = folder.generate().generated("toy_tables/c/toy_ops.h")
    assert ("toy_fold_default_finish_residual(" in header) == bool(claim)

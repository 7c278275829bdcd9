"""No output of a command may replace one of its inputs, or another output."""

import os

import pytest

from support.command import rlxops
from support.spec_folder import REAL, SpecFolder, snapshot

FILES = {
    "flags.yaml": """
        version: 1
        catalog: env.yaml
        command: [sh, serve.sh, --config=serve.ini]
        variables: {A: {values: [weights.bin]}}
    """,
    "env.yaml": "version: 1\nvariables: {B: {summary: A test., group: all, type: text}}\n",
    "serve.sh": "touch ran",
    "serve.ini": "",
    "weights.bin": "",
    "known.json": '{"version": 1, "cells": {}, "seed": 0, "known": {}}',
    "kernels.yaml": """
        version: 1
        kernels:
          k: {source: k.c, entry: {neg: neg}, call: unary,
              arguments: [buffer: input, buffer: output, u64: size]}
    """,
    "k.c": '#include "k.h"\n',
    "k.h": "void neg(float *x, float *y, unsigned long n) { while (n--) y[n] = -x[n]; }\n",
}
SWEEP, KERNELS = "sweep flags.yaml", "parity --kernels kernels.yaml"
PARITY = "parity --device cpu --op flip --dtype float32 --spec spec"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    os.symlink("flags.yaml", "soft")
    os.link("flags.yaml", "hard")
    os.symlink("new.md", "dangling")
    return tmp_path


def refusal(folder, words):
    before = snapshot(folder)
    run = rlxops(*words.split())
    assert (run.status, run.out, snapshot(folder)) == (2, "", before)
    return run.err


@pytest.mark.parametrize(
    ("words", "other"),
    [
        (f"{SWEEP} --report flags.yaml", "the matrix, flags.yaml"),
        (f"{SWEEP} --junit spec/../flags.yaml", "the matrix"),
        (f"{SWEEP} --report nowhere/../flags.yaml", "the matrix"),
        (f"{SWEEP} --report soft", "the matrix"),
        (f"{SWEEP} --report hard", "the matrix"),
        (f"{SWEEP} --report env.yaml", "the matrix's catalog"),
        (f"{SWEEP} --report serve.sh", "a file that the command uses"),
        (f"{SWEEP} --report serve.ini", "a file that the command uses"),
        (f"{SWEEP} --report weights.bin", "a file that the command uses"),
        (f"{SWEEP} --baseline known.json --junit known.json", "the baseline file"),
        (f"{SWEEP} --baseline b.json --update-baseline --report ./b.json", "--report b.json"),
        (f"{SWEEP} --report new.md --junit dangling", "--report new.md"),
        (f"{SWEEP} --results out --report out", "--results out"),
        (f"{SWEEP} --results out/all --report out", "--results out/all lies under it"),
        (f"{SWEEP} --results out --report out/0123456789abcdef/sweep.json", "--results keeps"),
        (f"{PARITY} --junit spec/curves.yaml", "a file of the spec"),
        (f"{PARITY} --junit spec/new.yaml", "a file of the spec"),
        (f"{PARITY} --junit spec/opcodes.lock", "a file of the spec"),
        ("parity --spec spec --export-vectors spec", "the spec's folder"),
        ("parity --op neg --exhaustive --state . --junit cpu.json", "--state keeps"),
        (f"{KERNELS} --junit kernels.yaml", "the kernel file"),
        (f"{KERNELS} --junit k.c", "a source of k"),
        (f"{KERNELS} --junit k.h", "a source of k"),
        (f"{KERNELS} --baseline known.json --junit known.json", "the baseline"),
        (f"{KERNELS} --write-baseline b.json --junit b.json", "--junit b.json"),
    ],
)
def test_it_is_refused_before_any_work(folder, oracle, monkeypatch, words, other):
    monkeypatch.setattr("rlxops_tools.verify.parity.command.installed_spec", lambda: oracle.spec)
    SpecFolder(folder)
    assert other in refusal(folder, words)


def test_a_report_cannot_replace_the_evidence(folder):
    SpecFolder(folder, REAL)
    words = "parity --device cpu --op neg --record --junit spec/evidence.json"
    assert "a file of the spec" in refusal(folder, words)


def test_outputs_may_lie_beside_each_other_and_be_written_again(folder):
    words = f"{SWEEP} --results out --report out/report.md --junit /dev/null".split()
    assert [rlxops(*words).status for _ in range(2)] == [0, 0]
    assert (folder / "out/report.md").read_text().startswith("# Sweep of flags")


def test_a_kernel_baseline_is_written_through_a_link(folder):
    assert rlxops(*f"{KERNELS} --write-baseline dangling".split()).status == 0
    assert (folder / "dangling").is_symlink() and '"known"' in (folder / "new.md").read_text()

"""`rlxops parity --kernels`."""

import argparse

from rlxops.errors import ArgumentError
from rlxops_codegen.diagnostics import Report, SpecError
from rlxops_codegen.reading.kernels_format import KERNELS
from rlxops_codegen.reading.yaml_nodes import load_file


def run(options: argparse.Namespace) -> int:
    report = Report()
    if node := load_file(options.kernels, report):
        KERNELS.read(node, report)
    try:
        report.raise_faults()
    except SpecError as error:
        raise ArgumentError(str(error)) from error
    raise ArgumentError(f"{options.kernels} is well formed, but no device can run its kernels")

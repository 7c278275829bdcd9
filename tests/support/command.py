"""Runs the rlxops command in this process."""

import contextlib
import io

from rlxops_tools import cli
from support.spec_folder import Run


def rlxops(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = cli.main(arguments)
        except SystemExit as stop:
            status = stop.code
    return Run(status, out.getvalue(), err.getvalue())

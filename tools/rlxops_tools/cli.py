"""The rlxops command. Exit status: 0 fine, 1 a check failed, 2 bad usage or input."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from rlxops_codegen import console
from rlxops_codegen.diagnostics import UsageError

# Only the chosen command is imported, so `gen` works while generated/ is missing or broken.
_COMMANDS = {
    "init": ("rlxops_tools.init", "start a spec of your own"),
    "gen": ("rlxops_codegen.cli", "generate Python tables, headers and docs from a spec"),
    "devices": ("rlxops_tools.devices", "list the devices, and what auto picks"),
    "env": ("rlxops_tools.env", "list the environment variables and their values"),
    "parity": (
        "rlxops_tools.verify.parity.command",
        "check every op on each device against the oracle",
    ),
    "bench": (
        "rlxops_tools.bench.command",
        "time rlxops beside NumPy, PyTorch, JAX and ONNX Runtime",
    ),
    "hardware": (
        "rlxops_tools.hardware.command",
        "try every GPU of this machine, and save a report",
    ),
    "sweep": ("rlxops_tools.sweep.command", "run a test matrix of environment variables"),
    "audit": ("rlxops_tools.audit.command", "find the environment variables in a source tree"),
}
_EXAMPLE = "example:\n  rlxops gen --check"


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    return console.guarded(lambda: _run(words))


def _run(words: list[str]) -> int:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(prog="rlxops", epilog=_EXAMPLE, formatter_class=layout)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module_name, summary) in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, formatter_class=layout)
        if words[:1] == [name]:
            module = importlib.import_module(module_name)
            subparser.description, subparser.epilog = module.SUMMARY, module.EXAMPLES
            module.add_arguments(subparser)
            if takes_a_program := getattr(module, "TAKES_A_PROGRAM", False):
                # argparse cannot take a list after options that follow another positional.
                end = words.index("--") if "--" in words else len(words)
                subparser.set_defaults(program=words[end + 1 :])
                words = words[:end]
    options, unknown = parser.parse_known_args(words)
    if unknown:
        hint = "; a command to run goes after --" * (takes_a_program and unknown[0][:1] != "-")
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    try:
        return int(module.run(options))
    except Exception as error:
        runtime = sys.modules.get("rlxops")
        if not isinstance(error, UsageError | getattr(runtime, "Error", UsageError)):
            raise
        print(f"error: {error}", file=sys.stderr)
        return 2

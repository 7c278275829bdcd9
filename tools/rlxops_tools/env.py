"""The `env` command."""

import argparse
import json
import sys
import warnings
from typing import Any

import rlxops as rx
from rlxops import env

SUMMARY = "List the environment variables, each with its value and whether that is set or default."
EXAMPLES = "example:\n  rlxops env --group device"
REPORT_VERSION = 1

_GROUPS = list(dict.fromkeys(variable.group for variable in env.CATALOG))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--group", choices=["", *_GROUPS], metavar="G", help=", ".join(_GROUPS))
    parser.add_argument("--json", action="store_true", help="report as JSON")


def run(options: argparse.Namespace) -> int:
    with warnings.catch_warnings():
        # The listing itself says what they would.
        warnings.simplefilter("ignore", rx.EnvWarning)
        rows = [_row(variable) for variable in env.catalog_for_group(options.group)]
    unknown = [{"name": name, "did_you_mean": env.near_miss(name)} for name in env.strays()]
    if options.json:
        print(
            json.dumps({"version": REPORT_VERSION, "variables": rows, "unknown": unknown}, indent=2)
        )
    else:
        _print_text(rows, unknown)
    errors = list(dict.fromkeys(row["error"] for row in rows if row["error"]))
    for error in errors:
        print(f"error: {error}", file=sys.stderr)
    return 2 if errors else 0


def _row(variable: env.Variable) -> dict[str, Any]:
    texts = env.settings(variable.name)
    value, error = None, None
    try:
        value = (
            next(iter(texts.values()), None)
            if variable.status == "removed"
            else env.get(variable.name)
        )
    except rx.EnvError as problem:
        error = str(problem)
    if isinstance(value, list):
        value = list(map(str, value))
    elif not isinstance(value, int | None):
        value = str(value)
    return {
        **variable._asdict(),
        "value": value,
        "source": "set" if texts else "default",
        "error": error,
    }


def _shown(row: dict[str, Any]) -> str:
    value = row["value"]
    if row["error"]:
        return "(invalid)"
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None:
        return "(unset)"
    return ",".join(value) if isinstance(value, list) else str(value)


def _print_text(rows: list[dict[str, Any]], unknown: list[dict[str, Any]]) -> None:
    remarks = {"external": "; has no effect here", "removed": "; removed"}
    for group in dict.fromkeys(row["group"] for row in rows):
        print(group)
        for row in (row for row in rows if row["group"] == group):
            remark = remarks.get(row["status"], "")
            remark += f"; an alias of {row['alias_of']}" if row["alias_of"] else ""
            remark += f"; use {row['replaced_by']}" if row["replaced_by"] else ""
            print(f"  {row['name']} = {_shown(row)}  [{row['source']}{remark}]")
            print(f"      {row['summary']}")
    if unknown:
        print("unknown")
    for entry in unknown:
        hint = f"  [did you mean {entry['did_you_mean']}?]" if entry["did_you_mean"] else ""
        print(f"  {entry['name']}{hint}")

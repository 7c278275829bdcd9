"""The `devices` command."""

import argparse
import json
from typing import Any

import rlxops as rx

SUMMARY = "List every device with its aliases and adapters, or why it is unavailable."
EXAMPLES = "example:\n  RLX_DEVICES=vulkan,cpu rlxops devices"
REPORT_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="report as JSON")


def run(options: argparse.Namespace) -> int:
    policy = rx.DevicePolicy.from_env()
    rows = [_row(kind, policy) for kind in rx.Device]
    auto = str(policy.auto()) if any(row["available"] for row in rows) else None
    if options.json:
        print(json.dumps({"version": REPORT_VERSION, "devices": rows, "auto": auto}, indent=2))
        return 0
    for row in rows:
        print(row["label"] + (f" ({', '.join(row['aliases'])})" if row["aliases"] else ""))
        for adapter in row["adapters"]:
            software = ", a software driver" if adapter["software"] else ""
            print(f"    {row['label']}:{adapter['index']}  {adapter['name']}{software}")
        if row["reason"]:
            print(f"    {row['reason']}")
    print(f"\nauto picks {auto or 'nothing: no allowed device is available'}")
    return 0


def _row(kind: rx.Device, policy: rx.DevicePolicy) -> dict[str, Any]:
    adapters, reason = [], None
    for device in policy.usable([kind]):
        adapter = rx.describe_device(device)
        details = {"software": adapter.is_software, "dtypes": sorted(adapter.dtypes)}
        adapters.append({"index": device.index, "name": adapter.name, **details})
    try:
        if not adapters:
            policy.check(
                next((entry for entry in policy.allowed or () if entry.kind is kind), kind)
            )
    except rx.DeviceUnavailableError as error:
        reason = str(error)
    names = {"label": kind.label, "aliases": list(kind.aliases)}
    return {**names, "available": bool(adapters), "adapters": adapters, "reason": reason}

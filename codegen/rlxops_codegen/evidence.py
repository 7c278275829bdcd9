"""spec/evidence.json: what `rlxops parity --record` measured, each row tied to the code it ran."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rlxops_codegen.diagnostics import UsageError

FILE_NAME = "evidence.json"
VERSION = 1
# How a device's kernels were tried, the strongest proof first.
WAYS = {
    "hardware": "run on hardware",
    "software": "run on a software driver",
    "emulated": "run in emulation",
    "cpp": "run as C++",
    "compiled": "only compiled",
}


@dataclass(frozen=True)
class Row:
    """One call of one op, over all dtypes."""

    # The hash of its generated code.
    kernel: str
    # The dtypes that failed.
    failed: tuple[str, ...] = ()
    # The worst float32 result, where one was measured and its error is finite.
    error: float | None = None
    unit: str = ""
    input: str = ""
    # The hash of the hand-written code that it ran.
    code: str = ""
    # Whether the device refused it by name, in every dtype.
    refused: bool = False


@dataclass(frozen=True)
class Run:
    """One device on one driver."""

    device: str
    how: str
    adapter: str
    dtypes: tuple[str, ...]
    rows: Mapping[str, Row]
    # The same for `--exhaustive`.
    exhaustive: Mapping[str, Row]
    # Of the kernels that ran, where that is not the device's own.
    language: str = ""

    @property
    def key(self) -> tuple[str, int, str]:
        return self.device, list(WAYS).index(self.how), self.adapter


def row_name(call: str, op: str) -> str:
    return f"{call} {op}"


def coverage(arity: int) -> str:
    """What `--exhaustive` tries of an op with that many arguments."""
    return "exhaustive" if arity == 1 else "dense"


def render(runs: Iterable[Run]) -> str:
    """One row to a line and all in sorted order, so that a diff shows what was measured anew."""

    def run_text(run: Run) -> str:
        head = {"device": run.device, "how": run.how, "adapter": run.adapter, "dtypes": run.dtypes}
        head |= {"language": run.language} if run.language else {}
        exhaustive = f', "exhaustive": {_rows_text(run.exhaustive)}' if run.exhaustive else ""
        return f' {json.dumps(head)[:-1]}, "rows": {_rows_text(run.rows)}{exhaustive}}}'

    body = ",\n".join(map(run_text, sorted(runs, key=lambda run: run.key)))
    return f'{{"version": {VERSION}, "runs": [\n{body}\n]}}\n'


def _rows_text(rows: Mapping[str, Row]) -> str:
    lines = ",\n".join(f"  {json.dumps(name)}: {_row_text(rows[name])}" for name in sorted(rows))
    return f"{{\n{lines}\n }}"


def _row_text(row: Row) -> str:
    fields = {key: value for key, value in asdict(row).items() if value != getattr(Row(""), key)}
    return json.dumps(fields, allow_nan=False)


class MalformedError(Exception):
    pass


def read(folder: Path) -> tuple[Run, ...]:
    """The runs in a spec folder. With no file there are none."""
    path = folder / FILE_NAME
    try:
        document = json.loads(path.read_bytes())
        version = _field(document, "version", int, "the file")
        if version > VERSION:
            raise UsageError(
                f"{path} has format version {version}, and this rlxops reads version {VERSION}; "
                "upgrade rlxops"
            )
        if version != VERSION:
            raise MalformedError(f"there is no version {version}")
        entries = _field(document, "runs", list, "the file")
        runs = [run_from(entry, f"run {number}") for number, entry in enumerate(entries, 1)]
        if len({run.key for run in runs}) < len(runs):
            raise MalformedError("two runs have the same device, how and adapter")
    except FileNotFoundError:
        return ()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (MalformedError, ValueError, RecursionError) as error:
        raise UsageError(
            f"{path} is malformed: {error}. Restore it, or delete it and run "
            "`rlxops parity --record`."
        ) from error
    return tuple(sorted(runs, key=lambda run: run.key))


_KINDS = {int: "a whole number", float: "a number", str: "text", list: "a list", dict: "an object"}
_KINDS[bool] = "true or false"
_REQUIRED: Any = object()


def _field(entry: Any, key: str, kind: Any, where: str, default: Any = _REQUIRED) -> Any:
    if not isinstance(entry, dict):
        raise MalformedError(f"{where} must be an object")
    if key not in entry:
        if default is _REQUIRED:
            raise MalformedError(f"{where} has no '{key}'")
        return default
    value = entry[key]
    if kind is float and type(value) is int and value.bit_length() < 64:
        value = float(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise MalformedError(f"'{key}' in {where} must be {_KINDS[kind]}")
    if kind is list and key != "runs" and not all(isinstance(item, str) for item in value):
        raise MalformedError(f"'{key}' in {where} must be a list of names")
    return value


def run_from(entry: Any, where: str) -> Run:
    how = _field(entry, "how", str, where)
    if how not in WAYS:
        raise MalformedError(f"'how' in {where} must be one of: {', '.join(WAYS)}")

    def rows(key: str, default: Any = _REQUIRED) -> dict[str, Row]:
        found = _field(entry, key, dict, where, default)
        return {name: _row(row, f"row {name!r} of {where}") for name, row in found.items()}

    run = Run(
        device=_field(entry, "device", str, where),
        how=how,
        adapter=_field(entry, "adapter", str, where),
        dtypes=tuple(_field(entry, "dtypes", list, where)),
        rows=rows("rows"),
        exhaustive=rows("exhaustive", {}),
        language=_field(entry, "language", str, where, ""),
    )
    if run.language not in ("", "hlsl"):
        raise MalformedError(f"'language' in {where} can only be hlsl")
    _refuse_unknown_keys(entry, run, where)
    return run


def _row(entry: Any, where: str) -> Row:
    row = Row(
        kernel=_field(entry, "kernel", str, where),
        failed=tuple(_field(entry, "failed", list, where, ())),
        error=_field(entry, "error", float, where, None),
        unit=_field(entry, "unit", str, where, ""),
        input=_field(entry, "input", str, where, ""),
        code=_field(entry, "code", str, where, ""),
        refused=_field(entry, "refused", bool, where, False),
    )
    _refuse_unknown_keys(entry, row, where)
    return row


def _refuse_unknown_keys(entry: dict[str, Any], read: Row | Run, where: str) -> None:
    # A misspelt 'failed' would otherwise read as a pass.
    if unknown := sorted(entry.keys() - vars(read).keys()):
        raise MalformedError(f"{where} has the unknown key {unknown[0]!r}")

"""The file in which a run saves each result, and from which a later run goes on."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rlxops.errors import ArgumentError
from rlxops_tools import outputs

VERSION = 1
PASSED, FAILED = "passed", "failed"
# A speed that is under its target, and one that has nothing to be compared with.
MISSED, MEASURED = "missed", "measured"
# A check that the time limit has cut short, with no fault so far.
PARTIAL = "partial"
_STATUSES = (PASSED, FAILED, MISSED, MEASURED, PARTIAL)


class Result(NamedTuple):
    section: str
    device: str
    name: str
    status: str
    text: str
    # A parity result has `evidence`, a run as in the evidence file. Others have their figures.
    details: dict[str, Any] = {}  # noqa: RUF012

    @property
    def key(self) -> tuple[str, str, str]:
        return self.section, self.device, self.name

    def __str__(self) -> str:
        status = self.status.upper() if self.status in (FAILED, MISSED) else self.status
        return f"{self.section:<8} {self.device:<9} {self.name:<38} {status:<8}  {self.text}"


class Report:
    def __init__(self, about: dict[str, Any]) -> None:
        # The code, the libraries and the devices. Results of two such are never mixed.
        self.about = about
        self.results: dict[tuple[str, str, str], Result] = {}
        self.unfinished: list[str] = []

    def add(self, result: Result) -> None:
        self.results[result.key] = result

    @property
    def has_failed(self) -> bool:
        return any(result.status == FAILED for result in self.results.values())

    def save(self, path: Path) -> None:
        results = [result._asdict() for result in self.results.values()]
        document = {"version": VERSION, "about": self.about, "unfinished": self.unfinished}
        outputs.write(path, json.dumps(document | {"results": results}, indent=1) + "\n")

    def summary(self) -> Iterator[str]:
        results = self.results.values()
        yield from (str(each) for each in results if each.status in (FAILED, MISSED))
        for section, device in dict.fromkeys(each.key[:2] for each in results):
            counts = Counter(each.status for each in results if each.key[:2] == (section, device))
            yield f"{section} on {device}: " + ", ".join(f"{n} {s}" for s, n in counts.items())
        if self.unfinished:
            yield f"not finished: {', '.join(self.unfinished)}. Run it again to go on."


def read(path: Path) -> Report:
    try:
        document = json.loads(path.read_bytes())
        if document["version"] != VERSION:
            raise ArgumentError(
                f"{path} has format version {document['version']}, and this rlxops reads {VERSION}"
            )
        report = Report(dict(document["about"]))
        for result in (Result(**entry) for entry in document["results"]):
            if result.status not in _STATUSES or not isinstance(result.details, dict):
                raise ValueError(f"{result.name!r} has no known status, or no details")
            report.add(result)
    except OSError as error:
        raise ArgumentError(f"cannot read {path}: {error.strerror}") from error
    except ArgumentError:
        raise
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ArgumentError(f"{path} is not a report of `rlxops hardware`: {fault}") from error
    return report

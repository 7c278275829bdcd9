"""Parity on one device, with a result for each call of each op."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict

from rlxops.core.installed_spec import installed_spec
from rlxops_codegen.evidence import row_name
from rlxops_tools.hardware.report import FAILED, PASSED, Result
from rlxops_tools.hardware.tasks import Task
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.parity import installed_code, record, reports, targets
from rlxops_tools.verify.parity.cases import AnyCase, Status, all_cases, composite_cases
from rlxops_tools.verify.parity.runner import run_cases

# Between them, these use each kind of kernel, and the math that loose compilers break first.
_FIRST_LOOK = ("unary sin", "reduce sum", "row softmax", "binary add", "pool max", "row cumsum")


def results(task: Task, known: Mapping[str, Result], size: int) -> Iterator[Result]:
    spec, [target] = installed_spec(), targets.find(task.device, None, cpu_bits=True)
    rows = defaultdict[str, list[AnyCase]](list)
    for case in (*all_cases(spec, 0), *composite_cases(spec, 0)):
        rows[row_name(case.call, case.op.name)].append(case)
    chosen = list(rows)[task.share :: task.sharers] if task.sharers else _FIRST_LOOK
    oracle, as_evidence = Oracle(spec), record.converter(spec, installed_code.hashes(spec))
    for name in (name for name in chosen if name not in known):
        run = run_cases(oracle, rows[name], target)
        [evidence] = as_evidence(run)
        failures = [each for each in run.outcomes if each.status is Status.FAILED]
        text = "; ".join(
            f"{each.reasons[0]} ({reports.rerun_command(each.case, target)})" for each in failures
        )
        row = evidence.rows[name]
        text = text or (f"{row.error} {row.unit}" if row.error else "")
        stored = {key: value for key, value in asdict(row).items() if value is not None}
        details = {"evidence": asdict(evidence) | {"rows": {name: stored}}}
        yield Result(task.section, task.device, name, FAILED if failures else PASSED, text, details)

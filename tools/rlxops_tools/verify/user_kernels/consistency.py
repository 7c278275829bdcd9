"""Finds the entries of a kernel file that contradict each other, or leave the kernel untold."""

from rlxops_codegen.diagnostics import Report, suggestion
from rlxops_codegen.model import Composite
from rlxops_codegen.reading.shapes import Fields
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.user_kernels.model import (
    COMPOSITE_CALLS,
    INPUT,
    INPUTS,
    OUTPUT,
    RESULT,
    ROW_CALLS,
    SHAPE_NAMES,
    UserKernel,
)

_MOST_SECONDS = 86400
_ELEMENTWISE = tuple(call for call in INPUTS if call not in (*SHAPE_NAMES, *COMPOSITE_CALLS))
# The keys that only some calls have.
_CALLS = {
    "by": ("binary_backward", "row_backward"),
    "in_place": (*_ELEMENTWISE, *COMPOSITE_CALLS),
    "max_input": _ELEMENTWISE,
    "max_length": ("reduce", *ROW_CALLS),
    "output_type": ("compare",),
    "fixed": tuple(SHAPE_NAMES),
    "channels_last": ("pool",),
    "ceil_mode": ("pool",),
    "count_include_pad": ("pool",),
}


def check(kernel: UserKernel, fields: Fields, last_pass: Fields, report: Report) -> None:
    for key, owners in _CALLS.items():
        if key in fields and kernel.call not in owners:
            message = f"'{key}' is not for {kernel.call}, but for: {', '.join(owners)}"
            report.error(fields.key_at(key), message)
    if kernel.call == "binary_backward" and "by" not in fields:
        report.error(fields.location, "missing key 'by'")
    if not 0 < kernel.timeout <= _MOST_SECONDS:
        report.error(fields.at("timeout"), f"expected a number above 0, up to {_MOST_SECONDS}")
    if "arguments" in last_pass or "bindings" in last_pass:
        _check_arrays(kernel, fields, last_pass, report)
    _check_shapes(kernel, fields, report)
    builds = {
        (tuple(each.entries.get(op) for each in kernel.passes), repr(own.defines))
        for op, own in kernel.settings.items()
    }
    has_entries = isinstance(last_pass.get("entry"), Fields)
    if len(builds) < len(kernel.members) and not has_entries and "opcode" not in kernel.names:
        message = "nothing tells the kernel its op; pass opcode, or name its one op in 'ops'"
        report.error(fields.location, message)
    for each, written in zip(kernel.passes, fields.get("passes", ()), strict=False):
        if lacking := kernel.settings.keys() - each.entries.keys():
            report.error(written.at("entry"), f"this pass has no entry for {min(lacking)}")


def _needed(kernel: UserKernel) -> set[str]:
    needed = {*INPUTS[kernel.call], OUTPUT} - {RESULT}
    for op in (member for member in kernel.members if isinstance(member, Composite)):
        needed |= {each.name for each in op.operands[1:] if not each.default}
    return needed - {INPUT} if RESULT in kernel.arrays else needed


def _check_arrays(kernel: UserKernel, fields: Fields, last_pass: Fields, report: Report) -> None:
    place = last_pass.key_at("arguments" if "arguments" in last_pass else "bindings")
    buffers = {slot.arrays for each in kernel.passes for slot in each.slots if slot.arrays}
    inputs = [name for name in kernel.types if name != OUTPUT]
    if same := kernel.in_place:
        sizes = {
            formats.dtype_of(kernel.dtype(n)).itemsize for n in {same, OUTPUT} & {*kernel.types}
        }
        if same not in inputs:
            report.error(fields.at("in_place"), f"expected one of: {', '.join(inputs)}")
        if kernel.zeroed or len(sizes) > 1:
            message = "an output in place is not zeroed, and has elements of its input's size"
            report.error(fields.at("in_place"), message)
        if any(isinstance(op, Composite) and op.is_total for op in kernel.members):
            report.error(
                fields.at("in_place"), "an op with one result for each row is not in place"
            )
        if sum(same in arrays or OUTPUT in arrays for arrays in buffers) > 1:
            message = f"'{same}' and 'output' are one, so name just one of them"
            report.error(fields.at("in_place"), message)
    for array in kernel.types:
        if array in _needed(kernel) - kernel.arrays:
            report.error(place, f"no buffer holds '{array}'")
        if len(kernel.passes) > 1 and sum(array in arrays for arrays in buffers) > 1:
            report.error(place, f"'{array}' is in two places; each pass must give the same list")
    for array in sorted({name for arrays in buffers for name in arrays[1:]}):
        if f"{array}_offset" not in kernel.names:
            report.error(place, f"'{array}' shares a buffer, so the kernel needs {array}_offset")
    operands = [name for name in inputs if name not in ("dy", RESULT)]
    usable = [name for name in operands if name == INPUT or name in kernel.arrays]
    if "by" in fields and kernel.by and kernel.by not in usable:
        report.error(fields.at("by"), f"expected one of: {', '.join(usable)}")


def _check_shapes(kernel: UserKernel, fields: Fields, report: Report) -> None:
    known, fixed = SHAPE_NAMES.get(kernel.call), fields.section("fixed")
    if not known:
        return
    for name, value in fixed.items():
        if name not in known:
            hint = suggestion(name, known, or_list=True)
            report.error(fixed.key_at(name), f"unknown name '{name}'{hint}")
        elif not value and not name.startswith("pad"):
            report.error(fixed.at(name), f"{name} is at least 1")
    if kernel.max_length < kernel.multiple:
        report.error(fields.at("max_length"), "no length up to this is a 'multiple'")
    needed = ("kernel", "kernel_w") if kernel.call == "pool" else ("length", "size")
    if (kernel.names | set(fixed)).isdisjoint(needed):
        message = f"nothing tells the kernel its {needed[0]}; pass it, or give it in 'fixed'"
        report.error(fields.location, message)

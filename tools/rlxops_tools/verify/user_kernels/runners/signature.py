"""Makes a compiler check that a function takes what the kernel file says."""

from importlib import resources

from rlxops_tools.verify.user_kernels.jobs import Build, Parameter, Role
from rlxops_tools.verify.user_kernels.runners.sources import macros


def sources(build: Build) -> str:
    lines = [*macros(build), *(f'#include "{source.resolve()}"' for source in build.sources)]
    return "\n".join([*lines, ""])


def check(build: Build) -> str:
    """C has none."""
    listed = ", ".join(f"rlxops_signature::listed<{kind(p)}>" for p in build.parameters)
    lines = [
        '#line 1 "the kernel file"',
        (resources.files(__package__) / "signature.h").read_text("utf-8"),
        "template struct rlxops_signature::check<",
        f"    decltype(rlxops_signature::of(&{build.entry})),",
        f"    rlxops_signature::list<{listed}>>;\n",
    ]
    return "" if build.language == "c" else "\n".join(lines)


def kind(parameter: Parameter) -> str:
    """A letter and a size, as signature.h has them. `l` is for group memory."""
    if parameter.role is Role.LOCAL:
        return "'l', 0"
    if parameter.role is Role.SCALAR:
        return f"'{'f' if parameter.type.startswith('f') else 'i'}', {parameter.size}"
    return f"'s', {parameter.size}" if parameter.role is Role.STRUCT else "'p', sizeof(void *)"

"""Makes a compiler check that a function takes what the kernel file says."""

from importlib import resources

from rlxops_tools.verify.user_kernels.jobs import Build, Parameter, Role
from rlxops_tools.verify.user_kernels.runners.sources import macros


def translation_unit(build: Build) -> str:
    """The defines and the sources, and in C++ the check."""
    lines = [*macros(build), *(f'#include "{source.resolve()}"' for source in build.sources)]
    if build.language != "c":
        listed = ", ".join(f"rlxops_signature::listed<{_kind(p)}>" for p in build.parameters)
        lines += [
            (resources.files(__package__) / "signature.h").read_text("utf-8"),
            "template struct rlxops_signature::check<",
            f"    decltype(rlxops_signature::of(&{build.entry})),",
            f"    rlxops_signature::list<{listed}>>;",
        ]
    return "\n".join([*lines, ""])


def _kind(parameter: Parameter) -> str:
    if parameter.role is Role.SCALAR:
        return f"'{'f' if parameter.type.startswith('f') else 'i'}', {parameter.size}"
    return f"'s', {parameter.size}" if parameter.role is Role.STRUCT else "'p', sizeof(void *)"

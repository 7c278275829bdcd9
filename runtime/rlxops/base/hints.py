"""Help for a misspelt name."""

from collections.abc import Iterable

from rlxops_codegen.expr.other_functions import WELL_KNOWN


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib  # Only errors need it, and it is slow to import.

    return next(iter(difflib.get_close_matches(word, sorted(choices), 1, cutoff)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    match = None if word in WELL_KNOWN else nearest(word, choices)
    return f" (did you mean '{match}'?)" if match else ""


def one_slip_apart(a: str, b: str, *, replacements: bool) -> bool:
    """Equal, but for one letter dropped, added, swapped with its neighbour or perhaps replaced."""
    differences = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    shared = next(differences, min(len(a), len(b)))
    a, b = a[shared:], b[shared:]
    is_swap = a[:2] == b[:2][::-1] and a[2:] == b[2:]
    return a[1:] == b or a == b[1:] or is_swap or (replacements and a[1:] == b[1:])

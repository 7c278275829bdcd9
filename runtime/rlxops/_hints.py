"""Help for a misspelt name."""

from collections.abc import Iterable


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib  # Only errors need it, and it is slow to import.

    return next(iter(difflib.get_close_matches(word, sorted(choices), 1, cutoff)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    match = nearest(word, choices)
    return f" (did you mean '{match}'?)" if match else ""

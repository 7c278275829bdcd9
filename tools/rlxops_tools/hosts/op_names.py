"""Which op a runtime's own name stands for."""

from collections.abc import Iterable

# Names that runtimes use for built-in ops, without their underscores.
_OTHER_NAMES = {
    "sgn": "sign",
    "swish": "silu",
    "geluerf": "gelu",
    "gelutanh": "gelu_approx",
    "reciprocal": "recip",
    "negate": "neg",
    "sqr": "square",
    "norm": "layer_norm",
    "avg": "mean",
    "average": "mean",
    "sumrows": "sum",
    "product": "prod",
    "maximum": "max",
    "minimum": "min",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "power": "pow",
    "copy": "cast",
    "cpy": "cast",
    "convert": "cast",
}


def matched(names: Iterable[str], ops: Iterable[str]) -> dict[str, str]:
    """By a name in lower case, its op. No op is given twice, and its very name comes first."""
    by_letters = {op.replace("_", ""): op for op in ops}
    letters = {name: name.replace("_", "") for name in names}
    meant = {each: _OTHER_NAMES.get(each, each).replace("_", "") for each in letters.values()}
    # A runtime with a name for the exact form means the approximate one by the plain name.
    if "geluerf" in meant:
        meant["gelu"] = "geluapprox"
    found: dict[str, str] = {}
    for name in sorted(letters, key=lambda name: letters[name] not in by_letters):
        is_own = letters[name] in by_letters and letters[name] != "gelu"
        op = by_letters.get(letters[name] if is_own else meant[letters[name]])
        if op and op not in found.values():
            found[name] = op
    return found

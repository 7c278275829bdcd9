"""Argument types that several commands share."""

import argparse


def positive_count(text: str) -> int:
    """A whole number, also written as a power such as 2^24."""
    base, _, exponent = text.partition("^")
    try:
        value: int = int(base) ** min(int(exponent or 1), 64)
    except (ValueError, ZeroDivisionError):
        value = 0
    if value < 1:
        raise argparse.ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return value

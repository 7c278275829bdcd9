"""What a process remembers of earlier calls."""

from rlxops._binding import bind, front


def forget_calls():
    """So that the next call is bound and planned anew."""
    bind._bind.cache_clear()
    if front.compiled:
        front.compiled.forget()

"""Messages go to the logger `rlxops`. RLX_VERBOSE also prints those that it would drop."""

import sys

from rlxops import env


def show(message: str) -> None:
    print(f"rlxops: {message}", file=sys.stderr)


def info(message: str) -> None:
    import logging  # Slow to import, and no hot path comes here.

    logger = logging.getLogger("rlxops")
    logger.info(message)
    if env.get("RLX_VERBOSE") and not (logger.isEnabledFor(logging.INFO) and logger.hasHandlers()):
        show(message)


def warning(message: str) -> None:
    import logging

    logger = logging.getLogger("rlxops")
    if logger.hasHandlers():
        logger.warning(message)
    elif logger.isEnabledFor(logging.WARNING):
        # Python's own last resort would not say who is speaking.
        show(message)

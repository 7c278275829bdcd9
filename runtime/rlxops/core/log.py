"""Messages go to the logger `rlxops`. RLX_VERBOSE also prints those that it would drop."""

import sys

from rlxops import env


def show(message: str) -> None:
    print(f"rlxops: {message}", file=sys.stderr)


def info(message: str) -> None:
    is_handled = False
    # It is slow to import, and a program that has not imported it has set no handler.
    if "logging" in sys.modules:
        import logging

        logger = logging.getLogger("rlxops")
        logger.info(message)
        is_handled = logger.isEnabledFor(logging.INFO) and logger.hasHandlers()
    if env.get("RLX_VERBOSE") and not is_handled:
        show(message)


def warning(message: str) -> None:
    import logging

    logger = logging.getLogger("rlxops")
    if logger.hasHandlers():
        logger.warning(message)
    elif logger.isEnabledFor(logging.WARNING):
        # Python's own last resort would not say who is speaking.
        show(message)

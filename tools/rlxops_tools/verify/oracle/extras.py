"""Imports the packages of the extra `parity` on first use."""

import importlib
from typing import Any

from rlxops.errors import LibraryError


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise LibraryError(f"the oracle needs {package}: install rlxops[parity]") from error

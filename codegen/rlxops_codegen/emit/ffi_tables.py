"""C declarations as the tables of cffi's out-of-line ABI mode, which load with no C parser."""

import ast
import contextlib
import io
import tempfile
from pathlib import Path
from typing import Any


def tables(declarations: str) -> dict[str, Any]:
    """The keywords of `_cffi_backend.FFI`. Only their values are kept of the text cffi writes."""
    # Only a spec with a runtime needs cffi.
    import cffi

    ffi = cffi.FFI()
    ffi.cdef(declarations)
    ffi.set_source("tables", None)
    # Older releases write only to a named file, and announce it.
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        path = Path(folder, "tables.py")
        ffi.emit_python_code(str(path))
        module = ast.parse(path.read_bytes())
    keywords = (node for node in ast.walk(module) if isinstance(node, ast.keyword))
    return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}

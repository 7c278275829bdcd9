"""Text to Python's syntax trees, within limits, and the way back to a place in the text."""

import ast
import warnings

from rlxops_codegen.diagnostics import Location, Report
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.records import record
from rlxops_codegen.thread_locks import lock_across_forks

MAX_CHARACTERS = 20_000
MAX_NESTING = 64
MAX_CHAIN = 1000
_TOO_DEEP = f"a body is limited to {MAX_CHARACTERS:,} characters and {MAX_NESTING} levels"
TOO_LARGE = f"{_TOO_DEEP}, with {MAX_CHAIN:,} operators in a row"
_LONGEST_QUOTE = 60

# Neither the warning filters nor, in Python 3.11, `ast.parse` can serve two threads at once.
_parsing = lock_across_forks()


@record
class Format1Code(Scalar):
    """Code whose signs are read as `operators.FORMAT_1_SIGNS` says."""


def syntax_tree(code: Scalar, report: Report, *, long_chains: bool = False) -> ast.Module | None:
    """With `long_chains`, the caller walks `a + b + c` in a loop, so that is one level."""
    text, where = code.text.strip(), code.location
    message = TOO_LARGE if long_chains else _TOO_DEEP
    try:
        if len(text) <= MAX_CHARACTERS:
            with _parsing, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(text)
            if not tree.body:
                message = f"expected an expression, found {'only a comment' if text else 'nothing'}"
            elif _is_shallow(tree, MAX_CHAIN * long_chains):
                return tree
    except SyntaxError as error:
        where = _at(code, error.lineno or 1, (error.offset or 1) - 1)
        message = f"syntax error: {error.msg}"
    except ValueError as error:
        message = f"syntax error: {error}"
    except (RecursionError, MemoryError):
        pass
    report.error(where, message)
    return None


def _is_shallow(tree: ast.AST, longest_chain: int) -> bool:
    pending = [(tree, 0, 1)]
    while pending:
        node, depth, run = pending.pop()
        if depth > MAX_NESTING or run > max(longest_chain, 1):
            return False
        for child in ast.iter_child_nodes(node):
            is_link = isinstance(child, ast.BinOp) and child is getattr(node, "left", None)
            if is_link and longest_chain:
                pending.append((child, depth, run + isinstance(node, ast.BinOp)))
            else:
                pending.append((child, depth + 1, 1))
    return True


def _at(code: Scalar, line: int, column: int) -> Location:
    text = code.text.strip()
    before = sum(len(each) + 1 for each in text.split("\n")[: line - 1])
    return code.locate(code.text.index(text) + before + max(column, 0))


def locate(code: Scalar, node: ast.AST) -> Location:
    line, byte_offset = getattr(node, "lineno", 1), getattr(node, "col_offset", 0)
    text = "".join(code.text.strip().split("\n")[line - 1 : line])
    return _at(code, line, len(text.encode()[:byte_offset].decode(errors="ignore")))


def quoted(code: Scalar, node: ast.AST) -> str:
    """The start of the node's text, on one line."""
    return " ".join((ast.get_source_segment(code.text.strip(), node) or "").split())[
        :_LONGEST_QUOTE
    ]

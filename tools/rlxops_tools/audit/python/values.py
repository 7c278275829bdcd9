"""Works out what an expression names, or the text that it has."""

import ast
import os
from collections import defaultdict
from collections.abc import Sequence

from rlxops_tools.audit.python.scopes import Bound, Item, Module, PythonScope
from rlxops_tools.audit.uses import MAX_STEPS, UNKNOWN, File, Texts, joined

Path = tuple[str, ...]
# What Python raises for text that it cannot parse.
PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
_COLLECTIONS = ("tuple", "list", "set", "frozenset", "sorted")


def path_of(node: ast.AST, scope: PythonScope, steps: int = 0) -> Path:
    """The dotted name, with imports and aliases undone. What is no name is an empty word."""
    attributes: Path = ()
    while isinstance(node, ast.Attribute):
        attributes = (node.attr, *attributes)
        node = node.value
    if not isinstance(node, ast.Name):
        return ("", *attributes)
    home, bindings = scope.find(node.id)
    for bound in bindings:
        if isinstance(bound, tuple):
            return (*bound, *attributes)
        # `if env is None: env = os.environ` makes a parameter the environment.
        if isinstance(bound, ast.Attribute | ast.Name) and steps < MAX_STEPS:
            path = path_of(bound, home, steps + 1 + (len(bindings) > 1) * MAX_STEPS // 2)
            if len(bindings) == 1 or path[0] == "os":
                return (*path, *attributes)
    is_starred = not bindings and ("os", "*") in home.names.get("*", [])
    return (*("os",) * is_starred, node.id, *attributes)


class PythonValues:
    def __init__(self, files: Sequence[File]) -> None:
        self._by_name: dict[str, list[File]] = defaultdict(list)
        for file in files:
            self._by_name[_module_path(file)[-1]].append(file)
        self._imported: dict[File, Module | None] = {}
        self._known: dict[tuple[ast.AST, bool], Texts] = {}
        self._module: Module | None = None

    def enter(self, module: Module) -> None:
        self._module, self._known = module, {}

    def texts(self, node: ast.AST, scope: PythonScope, steps: int = 0) -> Texts:
        if steps > MAX_STEPS:
            return UNKNOWN
        match node:
            case ast.Constant(value=str(text)):
                return (text,)
            case ast.Constant(value=bytes(data)):
                return (data.decode(errors="replace"),)
            case ast.BinOp(op=ast.Add()):
                return joined(
                    self.texts(each, scope, steps + 1) for each in (node.left, node.right)
                )
            case ast.JoinedStr():
                return joined(self.texts(each, scope, steps + 1) for each in node.values)
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return self.texts(node.value, scope, steps)
            case ast.IfExp():
                branches = (node.body, node.orelse)
                return tuple(t for each in branches for t in self.texts(each, scope, steps + 1))
        return self._named(node, scope, steps, as_list=False)

    def items(self, node: ast.AST, scope: PythonScope, steps: int = 0) -> Texts:
        """The texts of all that a collection holds."""
        match node:
            case ast.Tuple() | ast.List() | ast.Set():
                parts = [
                    self.items(each.value, scope, steps + 1)
                    if isinstance(each, ast.Starred)
                    else self.texts(each, scope, steps + 1)
                    for each in node.elts
                ]
                return tuple(dict.fromkeys(text for part in parts for text in part)) or UNKNOWN
            case ast.Call(func=ast.Name(id=name), args=[inner]) if name in _COLLECTIONS:
                return self.items(inner, scope, steps + 1)
        return self._named(node, scope, steps, as_list=True)

    def _named(self, node: ast.AST, scope: PythonScope, steps: int, as_list: bool) -> Texts:
        if steps > MAX_STEPS:
            return UNKNOWN
        home, bindings = self._bindings(node, scope, steps)
        # Several loops may share a variable. It then belongs to the last one that has begun.
        if len(bindings) > 1 and not all(isinstance(bound, Item) for bound in bindings):
            return UNKNOWN
        if len(bindings) > 1:
            before = [b for b in bindings if isinstance(b, Item) and b.of.lineno <= _line(node)]
            bindings = [*sorted(before, key=lambda item: item.of.lineno)[-1:]]
        match bindings:
            case [Item(of=collection)] if not as_list:
                return self._once(collection, home, steps, as_list=True)
            case [ast.expr() as value]:
                return self._once(value, home, steps, as_list)
        return UNKNOWN

    def _once(self, node: ast.expr, scope: PythonScope, steps: int, as_list: bool) -> Texts:
        if (node, as_list) not in self._known:
            self._known[node, as_list] = UNKNOWN  # What a name that refers to itself finds.
            read = self.items if as_list else self.texts
            self._known[node, as_list] = read(node, scope, steps + 1)
        return self._known[node, as_list]

    def _bindings(
        self, node: ast.AST, scope: PythonScope, steps: int
    ) -> tuple[PythonScope, list[Bound]]:
        if isinstance(node, ast.Name):
            home, bindings = scope.find(node.id)
            if not (bindings and all(isinstance(bound, tuple) for bound in bindings)):
                return home, bindings
        elif isinstance(node, ast.Attribute) and (owner := self._class_of(node, scope)):
            return owner, owner.names.get(node.attr, [])
        return self._imported_name(path_of(node, scope), scope, steps)

    def _class_of(self, node: ast.Attribute, scope: PythonScope) -> PythonScope | None:
        assert self._module
        if not isinstance(node.value, ast.Name) or node.attr in self._module.assigned_attributes:
            return None
        if node.value.id in ("self", "cls"):
            while scope.parent and not scope.is_class:
                scope = scope.parent
            # An attribute in lower case is there for a subclass to replace.
            return scope if scope.is_class and node.attr.isupper() else None
        return next((b for b in scope.find(node.value.id)[1] if isinstance(b, PythonScope)), None)

    def _imported_name(
        self, path: Path, scope: PythonScope, steps: int
    ) -> tuple[PythonScope, list[Bound]]:
        """A constant of another module, or of a class there."""
        for split in (-1, -2):
            module = self._find_module(path[:split], scope.file)
            if module is None or steps > MAX_STEPS:
                continue
            home, bindings = module.scope, module.scope.names.get(path[split], [])
            match bindings:
                case [tuple() as onward]:
                    return self._imported_name((*onward, *path[split:][1:]), home, steps + 1)
                case [PythonScope() as owner] if split == -2:
                    return owner, owner.names.get(path[-1], [])
                case [_, *_] if split == -1:
                    return home, bindings
        return scope, []

    def _find_module(self, path: Path, importer: File) -> Module | None:
        files = self._by_name.get(path[-1], []) if path else []
        files = [file for file in files if _module_path(file)[-len(path) :] == path]
        here = os.path.abspath(importer.path)
        # Of several with that name, a relative import means the nearest.
        shared = {
            file: len(os.path.commonpath([os.path.abspath(file.path), here])) for file in files
        }
        files = [file for file in files if shared[file] == max(shared.values())]
        if len(files) != 1:
            return None
        if files[0] not in self._imported:
            try:
                self._imported[files[0]] = Module(files[0])
            except PARSE_ERRORS:
                self._imported[files[0]] = None  # The name is then reported as computed.
        return self._imported[files[0]]


def _line(node: ast.AST) -> int:
    return int(getattr(node, "lineno", 0))


def _module_path(file: File) -> Path:
    parts = os.path.splitext(os.path.abspath(file.path))[0].split(os.sep)
    return tuple(parts[:-1] if parts[-1] == "__init__" else parts)

"""Parses a module, and records what each name is bound to in each scope."""

import ast
import warnings
from collections import defaultdict
from dataclasses import dataclass, field

from rlxops_tools.audit.uses import File

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CANDIDATES = (ast.Call, ast.Subscript, ast.Compare, ast.Dict, ast.BinOp, ast.AugAssign)
_GROWING = ("append", "extend", "insert", "add")


@dataclass(frozen=True)
class Item:
    """A loop's variable."""

    of: ast.expr


@dataclass(eq=False)
class PythonScope:
    file: File
    parent: "PythonScope | None" = None
    is_class: bool = False
    names: dict[str, list["Bound"]] = field(default_factory=lambda: defaultdict(list))

    def find(self, name: str) -> tuple["PythonScope", list["Bound"]]:
        scope = self
        while scope.parent and (name not in scope.names or (scope.is_class and scope is not self)):
            scope = scope.parent
        return scope, scope.names.get(name, [])


# An expression, an item of one, an imported path, a class, or None for anything else.
Bound = ast.expr | Item | tuple[str, ...] | PythonScope | None


class Module:
    def __init__(self, file: File) -> None:
        with warnings.catch_warnings():
            # Odd escapes in someone else's strings are no concern of an audit.
            warnings.simplefilter("ignore")
            tree = ast.parse(file.text)
        self.scope = PythonScope(file)
        # The nodes that may touch the environment, and the calls whose result is dropped.
        self.candidates: dict[PythonScope, list[ast.AST]] = defaultdict(list)
        self.statements: set[ast.AST] = set()
        self.assigned_attributes: dict[str, list[ast.expr | None]] = defaultdict(list)
        self._values: dict[ast.AST, Bound] = {}
        self._changed: list[tuple[str, PythonScope]] = []
        pending: list[tuple[ast.AST, PythonScope]] = [(tree, self.scope)]
        while pending:
            node, scope = pending.pop()
            if isinstance(node, ast.Name):
                if not isinstance(node.ctx, ast.Load):
                    scope.names[node.id].append(self._values.get(node))
            elif not isinstance(node, ast.Constant):
                inner = self._visit(node, scope)
                # ast.iter_child_nodes, less its generators, which take most of the time.
                for key, child in vars(node).items():
                    if type(child) is list:
                        pending += [(each, inner) for each in child if isinstance(each, ast.AST)]
                    elif key != "ctx" and isinstance(child, ast.AST):
                        pending.append((child, inner))
        for name, scope in self._changed:
            scope.find(name)[0].names[name].append(None)

    def _visit(self, node: ast.AST, scope: PythonScope) -> PythonScope:
        """Gives the scope of the node's children."""
        if isinstance(node, _CANDIDATES):
            self.candidates[scope].append(node)
            return scope
        match node:
            case ast.Attribute(value=ast.Name(id=name)) if node.attr in _GROWING:
                self._changed.append((name, scope))
            case ast.Attribute(ctx=ast.Store()):
                value = self._values.get(node)
                self.assigned_attributes[node.attr].append(
                    value if isinstance(value, ast.expr) else None
                )
            case ast.Expr():
                self.statements.add(node.value)
            case ast.Assign():
                self._values |= dict.fromkeys(node.targets, node.value)
            case ast.AnnAssign() | ast.NamedExpr():
                self._values[node.target] = node.value
            case ast.For() | ast.comprehension():
                self._values[node.target] = Item(node.iter)
            case ast.arguments():
                # A default is one of a parameter's values, as in f(env=os.environ).
                positional = reversed([*node.posonlyargs, *node.args])
                pairs = [
                    *zip(positional, reversed(node.defaults), strict=False),
                    *zip(node.kwonlyargs, node.kw_defaults, strict=True),
                ]
                for parameter, default in pairs:
                    scope.names[parameter.arg].append(default)
            case ast.arg():
                scope.names[node.arg].append(None)
            case ast.Global() | ast.Nonlocal():
                self._changed += [(name, scope.parent or scope) for name in node.names]
            case ast.Import():
                for alias in node.names:
                    path = tuple(alias.name.split("."))
                    scope.names[alias.asname or path[0]].append(path if alias.asname else path[:1])
            case ast.ImportFrom():
                package = tuple(node.module.split(".")) if node.module else ()
                for alias in node.names:
                    scope.names[alias.asname or alias.name].append((*package, alias.name))
            case ast.ClassDef():
                inner = PythonScope(scope.file, scope, is_class=True)
                scope.names[node.name].append(inner)
                return inner
            case _ if isinstance(node, (*_FUNCTIONS, *_COMPREHENSIONS)):
                return PythonScope(scope.file, scope)
        return scope

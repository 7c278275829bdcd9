"""Finds the expressions that touch the environment."""

import ast
import re
import sys
from collections.abc import Iterator, Sequence

from rlxops_tools.audit.python.scopes import Module, PythonScope
from rlxops_tools.audit.python.values import PARSE_ERRORS, Path, PythonValues, path_of
from rlxops_tools.audit.uses import (
    Access,
    File,
    Gap,
    Texts,
    Use,
    Wrapper,
    dollar_names,
    percent_names,
    uses_of,
)

READ, SET, UNSET = Access
_MAPPINGS = {(module, name) for module in ("os", "posix") for name in ("environ", "environb")}
_FUNCTIONS = {"getenv": READ, "getenvb": READ, "putenv": SET, "unsetenv": UNSET}
_METHODS = {"get": READ, "__getitem__": READ, "__contains__": READ, "setdefault": SET, "pop": UNSET}
# Of pytest's monkeypatch, under whatever name.
_PATCHES = {"setenv": SET, "delenv": UNSET}
_HINT = re.compile(
    r"env(?:ironb?\b|(?<=[gs]etenv)|(?<=putenv)|(?<=delenv)|(?<=\benv)(?: = (?:\{|dict\()|=))"
)
_LAUNCHERS = {"run", "Popen", "call", "check_call", "check_output", "create_subprocess_exec"}


def scan(files: Sequence[File], wrappers: Sequence[Wrapper]) -> Iterator[Use | Gap]:
    values = PythonValues(files)
    for file in files:
        has_wrapper = any(wrapper.may_be_in(file) for wrapper in wrappers)
        if not (has_wrapper or "expandvars" in file.text or _HINT.search(file.text)):
            continue
        try:
            module = Module(file)
        except PARSE_ERRORS as error:
            line = f" at line {error.lineno}" if isinstance(error, SyntaxError) else ""
            version = ".".join(map(str, sys.version_info[:2]))
            yield Gap(file.path, f"Python {version} cannot parse it{line}")
            continue
        values.enter(module)
        try:
            for scope, nodes in module.candidates.items():
                scanner = _Scanner(module, scope, values, wrappers)
                for node in nodes:
                    yield from scanner.uses(node)
        except RecursionError:
            yield Gap(file.path, "nested too deeply")


def _is_literal(mapping: ast.expr) -> bool:
    match mapping:
        case ast.Dict() | ast.Call(func=ast.Name(id="dict"), args=[]):
            return True
    return False


class _Scanner:
    def __init__(
        self, module: Module, scope: PythonScope, values: PythonValues, wrappers: Sequence[Wrapper]
    ) -> None:
        self.module, self.scope, self.values, self.wrappers = module, scope, values, wrappers

    def uses(self, node: ast.AST) -> Iterator[Use]:
        match node:
            case ast.Call():
                yield from self._call(node)
            case ast.Subscript() if self._is_environment(node.value):
                access = {ast.Store: SET, ast.Del: UNSET}.get(type(node.ctx), READ)
                yield from self._uses(node, node.slice, access)
            case ast.Compare(ops=[ast.In() | ast.NotIn()]):
                if self._is_environment(node.comparators[0]):
                    yield from self._uses(node, node.left, READ)
            case ast.Dict() if self._is_environment(node):
                yield from self._entries(node)
            case ast.BinOp(op=ast.BitOr()) if self._is_environment(node.left):
                yield from self._entries(node.right)
            case ast.AugAssign(op=ast.BitOr()) if self._is_environment(node.target):
                yield from self._entries(node.value)
            case ast.AugAssign(target=ast.Subscript() as item) if self._is_environment(item.value):
                yield from self._uses(node, item.slice, READ)

    def _is_environment(self, node: ast.AST, may_follow: bool = True) -> bool:
        """Whether it is os.environ, or a copy of it, as is made for a child process."""
        match node:
            case ast.Call(func=ast.Attribute(attr="copy" | "keys", value=inner), args=[]):
                return self._is_environment(inner, may_follow)
            case ast.Call(func=ast.Name(id="dict") | ast.Attribute(attr="copy" | "deepcopy")):
                return bool(node.args) and self._is_environment(node.args[0], may_follow)
            case ast.BinOp(op=ast.BitOr(), left=inner):
                return self._is_environment(inner, may_follow)
            case ast.BoolOp(values=[*_, inner]):
                return self._is_environment(inner, may_follow)
            case ast.IfExp():
                return any(self._is_environment(e, may_follow) for e in (node.body, node.orelse))
            case ast.Dict():
                spread = (v for k, v in zip(node.keys, node.values, strict=True) if k is None)
                return any(self._is_environment(each, may_follow) for each in spread)
            case ast.Name() if may_follow:
                values = (b for b in self.scope.find(node.id)[1] if isinstance(b, ast.expr))
                if any(self._is_environment(value, may_follow=False) for value in values):
                    return True
            case ast.Attribute(value=ast.Name(id="self")) if may_follow:
                stored = self.module.assigned_attributes.get(node.attr, [])
                if stored and all(v and self._is_environment(v, may_follow=False) for v in stored):
                    return True
        return path_of(node, self.scope)[-2:] in _MAPPINGS

    def _call(self, call: ast.Call) -> Iterator[Use]:
        path = path_of(call.func, self.scope)
        access, wrapper = self._meaning(call.func, path)
        position = wrapper.argument if wrapper else 0
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        if access and position < len(arguments):
            named = (k.value for k in call.keywords if k.arg in ("key", "name"))
            argument = next(named, arguments[position]) if not call.args else arguments[position]
            yield from self._uses(call, argument, access, wrapper=wrapper)
            if path[-1] in ("pop", "setdefault") and call not in self.module.statements:
                yield from self._uses(call, argument, READ)
        elif path == ("map",) and len(call.args) == 2:
            access, wrapper = self._meaning(call.args[0], path_of(call.args[0], self.scope))
            if access:
                names = self.values.items(call.args[1], self.scope)
                yield from self._uses(call, call.args[1], access, names, wrapper)
        elif path[-2:] == ("path", "expandvars") and call.args:
            texts = self.values.texts(call.args[0], self.scope)
            names = dollar_names(texts) + percent_names(texts)
            yield from self._uses(call, call.args[0], READ, names)
        else:
            yield from self._settings(call, path)

    def _meaning(self, function: ast.expr, path: Path) -> tuple[Access | None, Wrapper | None]:
        for wrapper in self.wrappers:
            if wrapper.matches(path):
                return wrapper.access, wrapper
        if path[-1] in _FUNCTIONS and path[-2:-1] == ("os",):
            return _FUNCTIONS[path[-1]], None
        if path[-1] in _METHODS and (path[-3:-1] in _MAPPINGS or self._is_method(function)):
            return _METHODS[path[-1]], None
        return _PATCHES.get(path[-1]), None

    def _is_method(self, function: ast.expr) -> bool:
        return isinstance(function, ast.Attribute) and self._is_environment(function.value)

    def _settings(self, call: ast.Call, path: Path) -> Iterator[Use]:
        """update(...), dict(os.environ, ...), patch.dict(os.environ, ...) and run(env=...)."""
        if path[-1] in _LAUNCHERS:
            for keyword in call.keywords:
                if keyword.arg == "env" and _is_literal(self._value_of(keyword.value)):
                    yield from self._entries(keyword.value)
            return
        if path[-1] == "update" and self._is_method(call.func):
            mappings = call.args
        elif path[-1] == "dict" and call.args and self._names_environment(call.args[0]):
            mappings = call.args[1:2]
        else:
            return
        for mapping in mappings:
            yield from self._entries(mapping)
        yield from self._keywords(call)

    def _keywords(self, call: ast.Call) -> Iterator[Use]:
        for keyword in call.keywords:
            if keyword.arg is None:
                yield from self._entries(keyword.value)
            elif keyword.arg != "clear":
                yield Use(self.scope.file.path, keyword.lineno, SET, keyword.arg)

    def _names_environment(self, node: ast.expr) -> bool:
        is_named = isinstance(node, ast.Constant) and node.value == "os.environ"
        return is_named or self._is_environment(node)

    def _value_of(self, mapping: ast.expr) -> ast.expr:
        """For a name that is only ever one literal mapping, that mapping."""
        match self.scope.find(mapping.id)[1] if isinstance(mapping, ast.Name) else []:
            case [ast.expr() as value] if _is_literal(value):
                return value
        return mapping

    def _entries(self, mapping: ast.expr) -> Iterator[Use]:
        mapping = self._value_of(mapping)
        if isinstance(mapping, ast.Call) and _is_literal(mapping):
            yield from self._keywords(mapping)
            return
        if not isinstance(mapping, ast.Dict):
            if not self._is_environment(mapping):
                yield from self._uses(mapping, mapping, SET)
            return
        for key, value in zip(mapping.keys, mapping.values, strict=True):
            if key or not self._is_environment(value):
                yield from self._uses(key or value, key or value, SET)

    def _uses(
        self,
        place: ast.expr | ast.stmt,
        argument: ast.expr,
        access: Access,
        names: Texts | None = None,
        wrapper: Wrapper | None = None,
    ) -> Iterator[Use]:
        names = self.values.texts(argument, self.scope) if names is None else names
        path = self.scope.file.path
        return uses_of(names, path, place.lineno, access, ast.unparse(argument), wrapper)

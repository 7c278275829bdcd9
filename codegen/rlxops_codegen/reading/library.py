"""The one namespace of math functions and ops, with each body parsed when it is first called."""

import contextlib
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rlxops_codegen.diagnostics import Fault, Location, Report, Source
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.checker import TypeChecker
from rlxops_codegen.expr.ir import Body, Const, Function, Limits, Table, Type, Var
from rlxops_codegen.expr.operators import C_FORMS
from rlxops_codegen.expr.parser import parse_body
from rlxops_codegen.expr.primitives import BUILT_IN_NAMES, LIBM, to_float32
from rlxops_codegen.expr.scalar import Scalar
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.expr.untyped import UntypedReader
from rlxops_codegen.reading import names
from rlxops_codegen.reading.shapes import Fields

MAX_CALL_DEPTH = 32
NESTED_TOO_DEEPLY = "its calls are nested too deeply"

_TWO_PRODUCT = "hi = rounded(a * b)\nreturn hi, wide_fma(a, b, -hi)"


@dataclass(frozen=True)
class Declaration:
    fields: Fields
    args: tuple[Var, ...]
    # None where the kernel decides.
    results: tuple[Type, ...] | None


class Library:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.constants: dict[str, float | int] = {}
        self.tables: dict[str, Table] = {}
        self.operators: dict[str, str] = {}
        self.places: dict[str, Location] = {}
        self.declarations: dict[str, Declaration] = {}
        # Callees stand before their callers. None marks a function whose faults are reported.
        self.parsed: dict[str, Function | None] = {}
        self._parsing: list[str] = []
        self._reading = ""
        # The functions that compute something, but not what their author meant.
        self.distrusted: dict[str, Fault] = {}
        self.call_depths: dict[str, int] = {}
        # What came along from the built-in spec, and the names by which a body may call some.
        self.helpers: set[str] = set()
        self.fallbacks: dict[str, str] = {}
        self.called: set[str] = set()
        # The `libm` functions that need no kernel, since every chosen language has them.
        self.platform: frozenset[str] = frozenset()
        self._add_two_product()

    def _add_two_product(self) -> None:
        place = Location(Source("<built-in>", _TWO_PRODUCT))
        fields = Fields(place)
        code = Scalar(place, _TWO_PRODUCT)
        fields.update(summary="a * b as hi + lo, exactly.", kernel=code, kernel_f64=code)
        self.places["two_product"] = place
        self.declarations["two_product"] = Declaration(fields, (Var("a"), Var("b")), None)

    def claim(self, name: str, place: Location, *, built_in: bool = False) -> bool:
        """Takes a name for a function or table. `built_in` is for the op behind a primitive."""
        if name in self.places:
            first = (self.places[name], "it is first defined here")
            self.report.error(place, f"'{name}' is defined twice", first)
            return False
        faults = self.report.count
        names.check_definition(name, place, self.report)
        if name in BUILT_IN_NAMES and not built_in and self.report.count == faults:
            self.report.error(place, f"'{name}' is reserved in the expression language")
        self.places[name] = place
        return True

    def function_names(self) -> Iterable[str]:
        return (
            self.declarations.keys() | self.parsed.keys()
        ) - self.helpers | self.fallbacks.keys()

    def has_function(self, name: str) -> bool:
        return name in self.fallbacks or (self._is_own(name) and name not in self.helpers)

    def _is_own(self, name: str) -> bool:
        return name in self.declarations or name in self.parsed

    def hides(self, name: str, operands: Collection[Type]) -> bool:
        """A function of floats leaves its name to the C form where it is called on integers."""
        if name not in C_FORMS or not self.has_function(name):
            return False
        if self._parsing[-1:] == [name] and name not in self.fallbacks:
            return False
        declared = self.declarations[name].args if name in self.declarations else ()
        takes_floats = all(arg.type is Type.FLOAT for arg in declared)
        return not (takes_floats and {Type.INT, Type.UINT}.intersection(operands))

    def check_variable(self, name: str, location: Location) -> None:
        if name in self.constants:
            self.report.error(location, f"'{name}' is a constant of math.yaml")
        names.check_variable(name, location, self.report)

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[None]:
        outer, self._reading = self._reading, name
        try:
            yield
        finally:
            self._reading = outer

    def distrust(self, location: Location, reason: str) -> None:
        self.distrusted.setdefault(self._reading, Fault(location, reason))

    def report_distrusted(self) -> None:
        for fault in self.distrusted.values():
            self.report.error(fault.location, fault.message)

    def operator(self, sign: str, used_at: Location) -> Function | None:
        return self._function(self.operators[sign], used_at)

    def function(self, name: str, used_at: Location) -> Function | None:
        # In the spec's own `exp`, a call of exp can only mean the built-in one.
        if name in self.fallbacks and (not self._is_own(name) or self._parsing[-1:] == [name]):
            name = self.fallbacks[name]
        return self._function(name, used_at)

    def _function(self, name: str, used_at: Location) -> Function | None:
        self.called.add(name)
        if name in self._parsing:
            cycle = " -> ".join([*self._parsing[self._parsing.index(name) :], name])
            self.report.error(used_at, f"'{name}' calls itself: {cycle}")
            return None
        if name not in self.parsed:
            self._parsing.append(name)
            try:
                with self.reading(name):
                    self.parsed[name] = self._parse(name, self.declarations[name])
            finally:
                self._parsing.pop()
            if self.call_depths.get(name, 0) > MAX_CALL_DEPTH:
                self.report.error(self.declarations[name].fields.location, NESTED_TOO_DEEPLY)
                self.parsed[name] = None
        if self._parsing and self.parsed[name]:
            caller, depth = self._parsing[-1], self.call_depths.get(name, 0) + 1
            self.call_depths[caller] = max(self.call_depths.get(caller, 0), depth)
        return self.parsed[name]

    def parse_all(self) -> None:
        for name, declaration in self.declarations.items():
            try:
                self._function(name, declaration.fields.location)
            except RecursionError:
                self.report.error(declaration.fields.location, NESTED_TOO_DEEPLY)
                self.parsed[name] = None

    def body(
        self,
        code: Scalar | None,
        inputs: Sequence[Var],
        mode: Mode,
        results: Sequence[Type] | None = (Type.FLOAT,),
    ) -> Body | None:
        reader = UntypedReader if mode is Mode.FUSED else TypeChecker
        return parse_body(reader(code, self, mode, self.report), inputs, results) if code else None

    def check_fits_float32(self, body: Body | None, place: Location) -> None:
        for node in ir.nodes(body) if body else ():
            if isinstance(node, Const) and node.type is Type.FLOAT:
                self.check_number_fits_float32(node.value, place)

    def check_number_fits_float32(self, value: float, place: Location) -> None:
        single = to_float32(value)
        if math.isfinite(value) and value and (math.isinf(single) or not single):
            self.report.error(place, f"{value!r} is outside the range of float32")

    def _parse(self, name: str, declaration: Declaration) -> Function | None:
        fields, args = declaration.fields, declaration.args
        params = self._params(fields, args)
        inputs = (*args, *(Var(param) for param in fields.section("params").written()))
        whole_args = [Var(arg.name, Type.INTEGER) for arg in args]
        results = declaration.results
        whole_result = Type.BOOL if results == (Type.BOOL,) else Type.INTEGER
        bodies = {
            "formula": self.body(fields.get("formula"), inputs, Mode.FORMULA, results),
            "kernel": self.body(fields.get("kernel"), inputs, Mode.KERNEL, results),
            "integer": self.body(fields.get("integer"), whole_args, Mode.INTEGER, [whole_result]),
        }
        # A helper's two kernels give the same types.
        if not results and (kernel := bodies["kernel"]):
            results = tuple(result.type for result in kernel.results)
        double = self.body(fields.get("kernel_f64"), inputs, Mode.KERNEL_F64, results)
        bodies["kernel_f64"] = double and ir.rewrite(double, ir.lengthened, ir.lengthened)
        single = "kernel" if "kernel" in fields else "formula"
        self.check_fits_float32(bodies[single], fields.at(single))
        if "libm" in fields and LIBM[fields["libm"]] != len(inputs):
            message = f"'{fields['libm']}' takes {LIBM[fields['libm']]} arguments and no params"
            self.report.error(fields.at("libm"), message)
            return None
        computed = bodies[single] or (None if declaration.results else double)
        if any(key in fields and not body for key, body in bodies.items()):
            return None
        if computed:
            results = results or tuple(result.type for result in computed.results)
        if not results or not (computed or fields.get("libm") in self.platform):
            return None
        limits = self._limits(fields, "limits", args)
        flat = {x: 0.0 for x, value in limits if math.isfinite(value)}
        return Function(
            name=name,
            summary=fields.get("summary", ""),
            args=args,
            params=params,
            results=results,
            formula=bodies["formula"],
            libm=fields.get("libm"),
            kernel=bodies["kernel"],
            kernel_f64=bodies["kernel_f64"],
            integer=bodies["integer"],
            limits=limits,
            grad_limits=tuple((flat | dict(self._limits(fields, "grad_limits", args))).items()),
        )

    def _params(self, fields: Fields, args: Sequence[Var]) -> tuple[tuple[str, float], ...]:
        params = fields.section("params")
        for name, default in params.items():
            if name in ir.names_in(args):
                self.report.error(params.key_at(name), f"'{name}' is already an argument")
            self.check_variable(name, params.key_at(name))
            self.check_number_fits_float32(default, params.at(name))
        if params and "integer" in fields:
            message = "params are floats, so they cannot go with an integer body"
            self.report.error(fields.key_at("integer"), message)
        return tuple((name, params.get(name, 0.0)) for name in params.written())

    def _limits(self, fields: Fields, key: str, args: Sequence[Var]) -> Limits:
        if key in fields and len(args) != 1:
            self.report.error(fields.key_at(key), f"'{key}' is for functions of one argument")
        for end, value in fields.section(key).items():
            self.check_number_fits_float32(value, fields.section(key).at(end))
        return tuple(
            (-math.inf if end.startswith("-") else math.inf, value)
            for end, value in fields.section(key).items()
        )

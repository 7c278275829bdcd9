"""A family's file: its ops, and the keys that each kind allows them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from rlxops_codegen.diagnostics import Report
from rlxops_codegen.expr.ir import Body, Call, Const, Function, Prim, Type, Var
from rlxops_codegen.expr.primitives import PRIMITIVES
from rlxops_codegen.expr.python_numbers import PythonEvaluator
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.model import (
    Backward,
    Family,
    Kind,
    Linear,
    Member,
    Numbering,
    Op,
    Reduction,
    Total,
)
from rlxops_codegen.reading import linearity, names, schemes
from rlxops_codegen.reading.built_in import BuiltInImporter
from rlxops_codegen.reading.formats import DEFAULT_ULP
from rlxops_codegen.reading.library import Declaration
from rlxops_codegen.reading.math_file import read_interval, refuse_keys
from rlxops_codegen.reading.shapes import Fields
from rlxops_codegen.reading.spot_checks import agree, sample_points

_COMMON_KEYS = {"summary", "ids", "formula", "kernel", "kernel_f64", "integer", "ulp"}
_BACKWARD_KEYS = {
    "params",
    "booleans",
    "grad",
    "grad_kernel",
    "smooth_grad",
    "surrogate_grad",
    "math",
}
_KEYS = {
    Kind.UNARY: _COMMON_KEYS | _BACKWARD_KEYS | {"limits", "grad_limits", "grad_zero"},
    Kind.BINARY: _COMMON_KEYS | _BACKWARD_KEYS,
    Kind.COMPARE: _COMMON_KEYS | {"params"},
    Kind.REDUCE: _COMMON_KEYS - {"kernel", "kernel_f64"}
    | {"booleans", "start", "finish", "residual", "widens", "allows_empty", "backward"}
    | {"linear", "finish_residual"},
}
# An op that is a function of math.yaml takes the rest from there.
_KEYS_OF_A_NAMESAKE = {"summary", "ids", "formula", "ulp", "booleans", "grad_zero"}
KEYS_OF_A_TAKEN_OP = {"summary", "ids", "from", "ulp"}
_KEYS_WITHOUT_MATH = {"summary", "ids", "means"}
_COUNT = Var("count")
_LOST = Var("lost")


def read_op(
    name: str,
    function: Function,
    fields: Fields,
    report: Report,
    reduction: Reduction | None = None,
) -> Op:
    if "booleans" in fields and not function.integer:
        report.error(fields.key_at("booleans"), "'booleans' needs an 'integer' body")
    grad_zero = read_interval(fields, "grad_zero", report)
    if grad_zero and round(grad_zero[1] - grad_zero[0], 9) > 1:
        report.error(fields.at("grad_zero"), "this interval may be at most 1 wide")
    return Op(
        name=name,
        summary=fields.get("summary", function.summary),
        ids=dict(fields.section("ids")),
        formula=fields["formula"].text.strip(),
        function=function,
        ulp=fields.get("ulp", DEFAULT_ULP),
        booleans=fields.get("booleans", "promote"),
        grad_zero=grad_zero,
        reduction=reduction,
        location=fields.location,
        built_in=None,
    )


@dataclass
class FamilyReader:
    """Works in two steps, since an op may call one from a file that is read later."""

    document: Fields
    importer: BuiltInImporter
    # Fused text calls a runtime's ops by name, so there a primitive's name must keep its meaning.
    is_of_a_runtime: bool

    def __post_init__(self) -> None:
        self.library = self.importer.library
        self.report = self.library.report
        self.head = self.document.section("family")
        self.schemes = schemes.read_schemes(self.document, self.report)
        self.args = tuple(Var(name) for name in self.head.get("args", ()))
        self.kind = Kind(self.head["kind"]) if "kind" in self.head else None
        self._namesakes: set[str] = set()
        # The built-in op behind each op that is taken from one.
        self._sources: dict[str, Op] = {}
        self._is_ids_only = self.head.get("ids_only", "ids_only" in self.head.written())
        self._is_sound = False

    def declare(self, math_functions: set[str]) -> None:
        ops = self.document.section("ops")
        if "ops" in self.document and not ops.written():
            self.report.error(self.document.key_at("ops"), "a family needs at least one op")
        is_sound = self._check_head()
        for name, fields in ops.items():
            if self._has_no_math(fields):
                self._check_meaning(name, fields)
            elif not is_sound:
                self.library.parsed.setdefault(name, None)
            elif self.kind and "from" in fields:
                self._take_op(name, self.kind, fields)
            elif self.kind and self.kind.has_backward and name in math_functions:
                self._namesakes.add(name)
                self._refuse_keys(fields, _KEYS_OF_A_NAMESAKE, f"'{name}' takes it from math.yaml")
            elif self.kind:
                self._refuse_keys(fields, _KEYS[self.kind], f"this is a {self.kind.value} family")
                self._declare_op(name, fields)
        self._is_sound = is_sound

    def finish(self, functions: Mapping[str, Function]) -> Numbering | None:
        if not self._is_sound or "enum" not in self.head:
            return None
        ops = [self._op(name, f, functions) for name, f in self.document.section("ops").items()]
        numbering = Numbering(
            name=self.head["name"],
            enum=self.head["enum"],
            summary=self.head.get("summary", ""),
            kind=self.kind,
            schemes=self.schemes,
            calls=schemes.read_calls(self.document, self.kind, self.report),
            members=tuple(filter(None, ops)),
            location=self.head.at("name"),
            extends=self.head.get("extends", ""),
        )
        if self._is_ids_only:
            return numbering
        return Family(**vars(numbering), args=tuple(arg.name for arg in self.args))

    def _check_head(self) -> bool:
        if "enum" in self.head:
            names.check_definition(self.head["enum"], self.head.at("enum"), self.report)
        for name, place in self.head.located("args"):
            self.library.check_variable(name, place)
        if self._is_ids_only:
            return "name" in self.head
        if not (self.kind and self.args and "name" in self.head):
            return False
        if self.kind is Kind.REDUCE and _COUNT in self.args:
            self.report.error(self.head.at("args"), "'count' is reserved for 'finish'")
        if self.kind is Kind.REDUCE and _LOST in self.args:
            self.report.error(self.head.at("args"), "'lost' is reserved for 'residual'")
        if len(self.args) == len(set(self.args)) == self.kind.arity:
            return True
        wanted = "one argument" if self.kind.arity == 1 else "two different arguments"
        self.report.error(self.head.at("args"), f"a {self.kind.value} family has {wanted}")
        return False

    def _refuse_keys(self, fields: Fields, allowed: set[str], reason: str) -> None:
        refuse_keys(fields, allowed, reason, self.report)

    def _has_no_math(self, fields: Fields) -> bool:
        return self._is_ids_only or "means" in fields

    def _check_meaning(self, op: str, fields: Fields) -> None:
        self._refuse_keys(fields, _KEYS_WITHOUT_MATH, "an op with 'means' has no math")
        if self.kind and "means" in fields:
            if source := self.importer.find_op(self.kind, fields, "means"):
                self._sources[op] = source
        elif "means" in fields and "kind" not in self.head.written():
            self.report.error(fields.key_at("means"), "'means' needs the family's 'kind'")

    def _take_op(self, op: str, kind: Kind, fields: Fields) -> None:
        allowed = KEYS_OF_A_TAKEN_OP | (_KEYS[kind] & {"math"})
        self._refuse_keys(fields, allowed, "'from' gives it")
        name, source = self._function_name(op), self.importer.find_op(kind, fields, "from")
        is_free = name in PRIMITIVES and (fields["from"] == name or not self.is_of_a_runtime)
        if not self.library.claim(name, fields.location, built_in=is_free):
            return
        if not source:
            self.library.parsed[name] = None
            return
        self._sources[op] = source
        self.importer.take(name, source.function, fields.get("summary", ""))
        for part, step in source.reduction.steps.items() if source.reduction else ():
            if self.library.claim(f"{name}_{part}", fields.key_at("from")):
                self.importer.take(f"{name}_{part}", step)

    def _function_name(self, op: str) -> str:
        # A reduction is no function of one element, so it leaves the plain name free.
        return f"{self.head['name']}_{op}" if self.kind is Kind.REDUCE else op

    def _declare_op(self, op: str, fields: Fields) -> None:
        name = self._function_name(op)
        if not self.library.claim(name, fields.location, built_in=name in PRIMITIVES):
            return
        result = Type.BOOL if self.kind is Kind.COMPARE else Type.FLOAT
        self.library.declarations[name] = Declaration(fields, self.args, (result,))
        for part, body, args in (
            ("finish", "formula", (self.args[0], _COUNT)),
            ("residual", "kernel", (*self.args, _LOST)),
            ("finish_residual", "kernel", (self.args[0], _COUNT, _LOST)),
        ):
            if part in fields and self.library.claim(f"{name}_{part}", fields.key_at(part)):
                step = Fields(fields.key_at(part))
                step[body] = fields[part]
                self.library.declarations[f"{name}_{part}"] = Declaration(step, args, (Type.FLOAT,))

    def _op(self, name: str, fields: Fields, functions: Mapping[str, Function]) -> Member | None:
        function, source = functions.get(self._function_name(name)), self._sources.get(name)
        summary = fields.get("summary", source.summary if source else "")
        ids = dict(fields.section("ids"))
        member = Member(name, summary, ids, fields.location, fields.get("means"))
        if self._has_no_math(fields):
            return member
        if source and function:
            reduction = source.reduction and replace(
                source.reduction,
                finish=source.reduction.finish and functions.get(f"{function.name}_finish"),
                residual=source.reduction.residual and functions.get(f"{function.name}_residual"),
                finish_residual=source.reduction.finish_residual
                and functions.get(f"{function.name}_finish_residual"),
                # It names other ops of the built-in family.
                backward=None,
            )
            taken = replace(source, **vars(member), function=function, reduction=reduction)
            return replace(taken, built_in=source.name, ulp=fields.get("ulp", source.ulp))
        is_namesake = name in self._namesakes
        if not function or "formula" not in fields:
            return None
        if not is_namesake and self.library.places[function.name] != fields.location:
            return None
        if is_namesake or (function.name in PRIMITIVES and self.is_of_a_runtime):
            self._check_namesake(function, fields)
        is_reduction = self.kind is Kind.REDUCE
        reduction = self._reduction(function, fields, functions) if is_reduction else None
        return read_op(name, function, fields, self.report, reduction)

    def _check_namesake(self, function: Function, fields: Fields) -> None:
        """One name has one meaning, so such an op must be exactly the function of its name."""
        body = function.formula
        if function.name not in PRIMITIVES:
            body = self.library.body(fields["formula"], self.args, Mode.FORMULA)
        defaults = [Const(value) for _, value in function.params]
        match body:
            case None:
                return
            case Body((), (Call(name, args) | Prim(name, args),)) if (
                name == function.name and args == (*self.args, *defaults)
            ):
                return
        call = f"{function.name}({', '.join(arg.name for arg in self.args)})"
        message = f"'{function.name}' is already a function, so an op of that name must be {call}"
        self.report.error(fields.at("formula"), message)

    def _reduction(
        self, function: Function, fields: Fields, functions: Mapping[str, Function]
    ) -> Reduction:
        if "start" in fields:
            self._check_regroups(function, fields, PythonEvaluator(functions))
        elif "start" not in fields.written():
            self.report.error(fields.location, "missing key 'start'")
        start = fields.get("start", 0.0)
        self.library.check_number_fits_float32(start, fields.at("start"))
        if function.integer and "finish" in fields:
            self.report.error(fields.key_at("integer"), "'finish' is in floats; drop 'integer'")
        if function.integer and math.isfinite(start) and not start.is_integer():
            self.report.error(fields.at("start"), "with an integer body, 'start' must be whole")
        reduction = Reduction(
            start=start,
            finish=functions.get(f"{function.name}_finish"),
            residual=functions.get(f"{function.name}_residual"),
            widens=fields.get("widens", False),
            allows_empty=fields.get("allows_empty", True),
            backward=self._backward(fields.section("backward")),
            linear=Linear(fields["linear"]) if "linear" in fields else None,
            finish_residual=functions.get(f"{function.name}_finish_residual")
            if "finish_residual" in fields
            else None,
        )
        linearity.check(function, reduction, fields, PythonEvaluator(functions), self.report)
        return reduction

    def _backward(self, fields: Fields) -> Backward | None:
        inputs, totals, ops = [self.args[1]], [], self.document.section("ops").written()
        for name, given in fields.section("totals").items():
            place = fields.section("totals").key_at(name)
            self.library.check_variable(name, place)
            if Var(name) in inputs:
                self.report.error(place, f"'{name}' is already an argument")
            if len(given) != 1 or not {key.partition(".")[0] for key in given} <= set(ops):
                message = f"expected {{op: formula}}, with one of: {', '.join(ops)}"
                self.report.error(given.location, message)
            for key, code in given.items():
                op, _, part = key.partition(".")
                linear = self.document.section("ops").section(op).get("linear")
                if part and linear != Linear.SEPARATELY.value:
                    self.report.error(given.key_at(key), f"'.{part}' needs 'linear: separately'")
                if formula := self.library.body(code, inputs, Mode.FORMULA):
                    totals.append(Total(name, op, formula, part))
            inputs.append(Var(name))
        slope = self.library.body(fields.get("slope"), inputs, Mode.FORMULA)
        return Backward(tuple(totals), slope) if slope else None

    def _check_regroups(
        self, function: Function, fields: Fields, evaluator: PythonEvaluator
    ) -> None:
        """Lanes and threads each keep a total, and the same formula then joins the totals."""

        def join(a: float, b: float) -> float:
            return float(evaluator.call(function, [a, b]))

        for a, b, c in sample_points(3):
            total = join(join(a, b), c)
            if not math.isfinite(total):
                continue
            if not agree(total, join(c, join(b, a))) or not agree(total, join(a, join(b, c))):
                message = "a reduction's formula must give the same result in any order"
                self.report.error(fields.at("formula"), message)
                return
            if not agree(total, join(fields["start"], total)):
                self.report.error(fields.at("start"), "'start' must leave any total unchanged")
                return

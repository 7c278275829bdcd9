"""Expressions as text in one language, for one element type."""

import math
from dataclasses import replace

from rlxops_codegen import languages, symbols
from rlxops_codegen.expr.ir import Call, Const, Expr, Lookup, Prim, Type, Var
from rlxops_codegen.expr.primitives import FIXED_TYPES, to_float32, wrap
from rlxops_codegen.languages import ATOM, PREFIX, Language, Operator, Spelling
from rlxops_codegen.model import Spec
from rlxops_codegen.printing.routines import LIBM_PREFIX
from rlxops_codegen.records import record

_CASTS = ("to_float", "to_int", "to_uint")
_INFINITY_BITS = 0x7F800000
_NAN_BITS = 0x7FC00000
_HEXADECIMAL_FROM = 256
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}

# Text, with the precedence of its outermost operator.
Printed = tuple[str, int]


def shortest_float32(value: float) -> str:
    single = to_float32(value)
    candidates = (float(f"{single:.{digits}g}") for digits in range(1, 10))
    return repr(next(number for number in candidates if to_float32(number) == single))


@record
class ExpressionPrinter:
    spec: Spec
    language: Language
    element: str

    def concrete(self, type: Type) -> str:
        if type is Type.FLOAT:
            return "f64" if self.element == "f64" else "f32"
        return FIXED_TYPES.get(type, self.element)

    def type_name(self, type: Type) -> str:
        return self.language.types[self.concrete(type)]

    def symbol(self, name: str) -> str:
        typed = symbols.typed(name, self.element)
        return self.language.function.format(prefix=self.spec.project.prefix, name=typed)

    def text(self, expr: Expr) -> str:
        return self.printed(expr)[0]

    def printed(self, expr: Expr) -> Printed:
        match expr:
            case Const():
                text, precedence = self.constant(expr)
                is_named = expr.name and self.language is not languages.FORMULA
                return f"{text} /* {expr.name} */" if is_named else text, precedence
            case Var(name):
                return name, ATOM
            case Prim():
                return self.primitive(expr)
            case Lookup(table, args):
                return self.call(self.symbol(table), args)
            case Call(function, args, _, derivative):
                name = symbols.function_name(self.spec.functions[function], derivative)
                return self.call(self.symbol(name), args)

    def cast(self, type: str, value: str) -> str:
        """To an element, as C converts."""
        return self.language.cast_pattern.format(value, result=self.language.types[type])

    def call(self, name: str, args: tuple[Expr, ...]) -> Printed:
        return f"{name}({', '.join(map(self.text, args))})", ATOM

    def constant(self, const: Const) -> Printed:
        type = self.concrete(const.type)
        suffix = self.language.literal_suffixes.get(type, "")
        if const.type is Type.BOOL:
            return "true" if const.value else "false", ATOM
        if const.type is not Type.FLOAT:
            return _whole_literal(int(const.value), type, suffix)
        if not math.isfinite(const.value):
            return self.non_finite(const.value)
        digits = shortest_float32(const.value) if type == "f32" else repr(float(const.value))
        return digits + suffix, PREFIX if digits.startswith("-") else ATOM

    def non_finite(self, value: float) -> Printed:
        """From bits, since NVRTC and the shader languages have no literal for these."""
        pattern = _NAN_BITS if math.isnan(value) else _INFINITY_BITS | (value < 0) << 31
        single = Prim("from_bits", (Const(pattern, Type.UINT),))
        if self.language.is_loose:
            return self.printed(replace(single, name="special"))
        return self.printed(Prim("to_float", (single,)) if self.element == "f64" else single)

    def primitive(self, prim: Prim) -> Printed:
        if prim.name.startswith(LIBM_PREFIX):
            name = prim.name.removeprefix(LIBM_PREFIX)
            return self.call(self.language.libm[name] if self.element == "f32" else name, prim.args)
        if self.language.is_loose and (test := _by_bits(prim)):
            return self.printed(test)
        type = self.concrete(prim.args[-1].type)
        spelling = self._spelling(prim, type)
        if spelling is None:
            prefix = self.spec.project.prefix
            helper = self.language.helper.format(prefix=prefix, name=prim.name, type=type)
            return self.call(helper, prim.args)
        if spelling == "{0}":
            return self.printed(prim.args[0])
        result = self.type_name(prim.type)
        if isinstance(spelling, str):
            return spelling.format(*map(self.text, prim.args), result=result), ATOM
        operands = [self._operand(prim, index, spelling) for index in range(len(prim.args))]
        return spelling.pattern.format(*operands, result=result), spelling.precedence

    def _spelling(self, prim: Prim, type: str) -> Spelling | None:
        names = [prim.name]
        match prim:
            case Prim("shl" | "shr", (_, Const(count))) if 0 <= count < int(type[1:]):
                names.insert(0, f"{prim.name}_by_constant")
        groups = {"f": ["float"], "i": ["signed", "whole"], "u": ["unsigned", "whole"]}
        suffixes = [f".{group}" for group in (type, *groups.get(type[0], ()))] + [""]
        for key in (name + suffix for name in names for suffix in suffixes):
            if key in self.language.spellings:
                return self.language.spellings[key]
        # Only a float that becomes an int needs more than a cast: it saturates.
        is_plain_cast = prim.name in _CASTS and not (type[0] == "f" and prim.type is Type.INT)
        return self.language.cast if is_plain_cast else None

    def _operand(self, prim: Prim, index: int, operator: Operator) -> str:
        operand = prim.args[index]
        text, precedence = self.printed(operand)
        is_same = isinstance(operand, Prim) and operand.name == prim.name
        match operator.precedence:
            case languages.SELECT:
                bare = precedence > languages.SELECT or index == 2
            case languages.EITHER | languages.BOTH:
                bare = precedence > languages.BOTH or is_same
            case languages.BITWISE:
                chains = is_same and index == 0 and prim.name not in ("shl", "shr")
                bare = precedence >= PREFIX or chains
            case languages.SUM | languages.PRODUCT:
                # Floats do not associate, so a right operand keeps its parentheses.
                bare = precedence >= operator.precedence + index
            case _:
                bare = precedence > operator.precedence
        return text if bare else f"({text})"


def _by_bits(prim: Prim) -> Prim | None:
    """A comparison with an infinity, which a loose compiler would take as decided."""
    infinities = [each for each in prim.args if isinstance(each, Const) and math.isinf(each.value)]
    if prim.name not in _MIRRORED or len(infinities) != 1:
        return None
    (x, bound), name = prim.args, prim.name
    if x is infinities[0]:
        x, name = bound, _MIRRORED[name]
    pattern = _INFINITY_BITS | (infinities[0].value < 0) << 31
    is_it = Prim("eq", (Prim("pattern", (x,), Type.UINT), Const(pattern, Type.UINT)), Type.BOOL)
    is_number = Prim("not", (Prim("isnan", (x,), Type.BOOL),), Type.BOOL)
    inside, outside = ("gt", "lt") if infinities[0].value < 0 else ("lt", "gt")
    return {
        "ne": replace(is_it, name="ne"),
        inside: Prim("both", (is_number, replace(is_it, name="ne")), Type.BOOL),
        f"{inside[0]}e": is_number,
        outside: None,
    }.get(name, is_it)


def _whole_literal(value: int, type: str, suffix: str) -> Printed:
    width, signed = int(type[1:]), type[0] == "i"
    value = wrap(value, width, signed)
    if width > 64 and abs(value) >= 2**63:
        return f"((__int128){value >> 32}LL * 4294967296LL + {value & 0xFFFFFFFF}LL)", ATOM
    if value == -(2 ** (width - 1)) and width >= 32:
        # Its magnitude alone does not fit the type.
        return f"({value + 1}{suffix} - 1)", ATOM
    digits = f"0x{value:X}" if not signed and value >= _HEXADECIMAL_FROM else str(value)
    return digits + suffix, PREFIX if value < 0 else ATOM


class FormulaPrinter(ExpressionPrinter):
    """Back into the expression language."""

    def symbol(self, name: str) -> str:
        return name

    def constant(self, const: Const) -> Printed:
        text = repr(const.value).removesuffix(".0")
        return text, PREFIX if text.startswith("-") else ATOM

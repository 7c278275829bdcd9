"""Steps as one loop in C, on the native library's vectors, with the bits that the steps give."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rlxops_codegen import symbols
from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Function, Type
from rlxops_codegen.lower.steps import FILL, LANDING, SKIP, LoopTable, Step
from rlxops_codegen.model import Spec
from rlxops_codegen.program import limits
from rlxops_codegen.program.graph import CONVERT, TRUTH, width

_COMPARISONS = "eq ne lt le gt ge isnan".split()
_PRIMITIVES = frozenset(
    """add sub mul div rem max min neg abs sqrt floor ceil trunc round to_int copysign fma
    unless_zero and or xor shl shr invert both either not""".split()
).union(_COMPARISONS)
_SHORT_STEPS = 16


class UncompilableError(Exception):
    pass


class Array(NamedTuple):
    """An input or an output of the loop."""

    type: str
    # A dtype that the loop converts itself: float16, bfloat16 or bool.
    stored: str = ""
    # Of an input: whether it is one value, and else whether it may be marked as repeating.
    is_uniform: bool = False
    may_repeat: bool = False

    @property
    def size(self) -> int:
        return 0 if self.is_uniform else 2 if "16" in self.stored else width(self.type) // 8


class Loop(NamedTuple):
    # Each value is a number: first the inputs, and then one for each step.
    steps: Sequence[Step]
    inputs: Sequence[Array]
    # With the value that it takes. None is for one that the loop leaves alone.
    outputs: Sequence[tuple[Array, int | None]]
    # The function that sums the first output, if it should have a second form that does so.
    join: str = ""


def source(spec: Spec, table: LoopTable, loops: Sequence[Loop | None]) -> str:
    """It exports `loops`, which has no function for a None or for what cannot be compiled."""
    functions, entries, refusal = [], [], UncompilableError("it has no step that would gain")
    for number, loop in enumerate(loops):
        try:
            writer = loop and _Writer(spec, table, loop)
            functions += writer.functions(f"loop{number}") if writer else []
        except UncompilableError as error:
            writer, refusal = None, error
        entries.append(writer.entry(f"loop{number}") if writer else "{NULL, NULL, THIS_ISA}")
    if not functions:
        raise refusal
    listed = "".join(f"    {entry},\n" for entry in entries)
    table_text = f"EXPORTED const compiled_loop loops[] = {{\n{listed}}};\n"
    return "\n\n".join(['#include "kernels/compiled_loop.h"', *functions, table_text])


def _parts(step: Step) -> tuple[str, str]:
    """Its loop's name, less any prefix, and the type that the name ends in."""
    name, _, type = step.loop.removeprefix("prim_").rpartition("_")
    return name, type


class _Writer:
    def __init__(self, spec: Spec, table: LoopTable, loop: Loop) -> None:
        self._spec, self._table, self._loop = spec, table, loop
        self._arrays = [*loop.inputs, *(array for array, _ in loop.outputs)]
        self._steps = self._needed(dict(enumerate(loop.steps, len(loop.inputs))))
        if len(self._steps) > limits.MAX_COMPILED_STEPS:
            raise UncompilableError(f"it has more than {limits.MAX_COMPILED_STEPS} steps")
        if len(self._arrays) > limits.MAX_COMPILED_ARRAYS:
            raise UncompilableError(f"it has over {limits.MAX_COMPILED_ARRAYS} inputs and results")
        types = {array.type for array in self._arrays}
        types |= {_parts(s)[1] for s in self._steps.values() if s.loop.endswith(("32", "64"))}
        self._width = max(32, *map(width, types))
        self._types = {value: self._checked(each.type) for value, each in enumerate(loop.inputs)}
        self._called: Mapping[str, tuple[Function, int | None]] = {
            symbols.function_name(function, index): (function, index)
            for function in spec.functions.values()
            for index in (None, *range(len(function.grads)))
        }

    def _needed(self, steps: dict[int, Step]) -> dict[int, Step]:
        needed = {value for _, value in self._loop.outputs}
        for value, step in reversed(steps.items()):
            if value in needed or step.loop == LANDING:
                needed.update((value, *step.inputs, *step.params))
        return {value: step for value, step in steps.items() if value in needed}

    def _checked(self, type: str) -> str:
        if type != TRUTH and width(type) != self._width:
            raise UncompilableError("its numbers are not all of 32 bits, or all of 64")
        return type

    def _named(self, type: str) -> str:
        return f"bool{self._width}" if type == TRUTH else type

    def entry(self, name: str) -> str:
        skipped = [False] * len(self._loop.inputs) + [v is None for _, v in self._loop.outputs]
        sizes = (str(0 if skip else a.size) for a, skip in zip(self._arrays, skipped, strict=True))
        prefix = self._spec.project.prefix
        dtypes = (
            f"{prefix}_{a.stored}".upper() if a.stored else "AS_INTERPRETED" for a in self._arrays
        )
        fold = f"{name}_fold" if self._loop.join else "NULL"
        counts = f"{self._lanes}, {len(self._loop.inputs)}, {len(self._loop.outputs)}"
        lists = ", ".join(f"{{{', '.join(each)}}}" for each in (sizes, dtypes))
        return f"{{{name}, {fold}, THIS_ISA, {counts}, {lists}}}"

    @property
    def _is_long(self) -> bool:
        """Whether it keeps few loads in flight. Any math function calls another."""
        names = (_parts(s)[0] for s in self._steps.values() if not s.loop.startswith("prim_"))
        called = (self._called[name][0] for name in names if name in self._called)
        bodies = (body for each in called if (body := each.kernel or each.formula))
        calls = (node for body in bodies for node in ir.nodes(body) if isinstance(node, ir.Call))
        return bool(self._loop.join) or len(self._steps) > _SHORT_STEPS or any(calls)

    @property
    def _lanes(self) -> str:
        return f"V_BYTES / {self._width // 8}"

    def functions(self, name: str) -> list[str]:
        body, join = list(self._body()), self._loop.join
        forms = {name: "", f"{name}_fold": join} if join else {name: ""}
        return ["\n".join(self._function(each, body, own)) for each, own in forms.items()]

    def _function(self, name: str, body: Sequence[str], join: str) -> Iterator[str]:
        before, loads = zip(*map(self._input, range(len(self._loop.inputs))), strict=True)
        stores = []
        yield f"static void {name}(const compiled_span *span) {{"
        yield from before
        for place, (array, value) in enumerate(self._loop.outputs):
            if value is not None:
                yield f"char *const out{place} = span->outputs[{place}];"
                yield f"const bool streams{place} = STREAMS({place});"
                stores.append(self._store(place, array, value))
        if join:
            symbol = f"{self._spec.project.prefix}_vector_{symbols.typed(join, 'f64')}"
            stores[0] = f"FOLD({symbol}, {self._read(self._loop.outputs[0][1] or 0, 'f32')})"
            yield "BEGIN_FOLD"
        yield f"for (size_t i = 0, count = span->count; i < count; i += {self._lanes}) {{"
        # A skipped step leaves zeros, which no lane selects.
        computed = [value for value in self._types if value in self._steps]
        yield from (f"V_{self._named(self._types[value])} v{value} = {{0}};" for value in computed)
        yield from (*filter(None, loads), *body, *stores, "}", "END_FOLD" * bool(join), "}")

    def _input(self, place: int) -> tuple[str, str]:
        """What stands before the loop, and what stands in it."""
        array, type = self._loop.inputs[place], self._named(self._types[place])
        declared = f"const V_{type} v{place}"
        if array.is_uniform:
            scalar = "uint8_t" if array.type == TRUTH else f"LANE_OF({type})"
            return f"{declared} = V_splat_{type}(*(const {scalar} *)span->inputs[{place}]);", ""
        before = f"const char *const in{place} = span->inputs[{place}];"
        before += f" const size_t mask{place} = INDEX_MASK({place});" * array.may_repeat
        address = f"in{place} + {f'(i & mask{place})' if array.may_repeat else 'i'} * {array.size}"
        if self._is_long and not array.may_repeat:
            address = f"V_prefetched({address}, {self._lanes} * {array.size})"
        loaded = array.stored if "16" in array.stored else type
        return before, f"{declared} = V_load_{loaded}((const void *)({address}));"

    def _store(self, place: int, array: Array, value: int) -> str:
        stored = array.stored if "16" in array.stored else self._named(self._checked(array.type))
        address = f"(void *)(out{place} + i * {array.size})"
        return f"V_store_{stored}({address}, {self._read(value, array.type)}, streams{place});"

    def _gives_one_nan(self, step: Step) -> bool:
        name, type = _parts(step)
        return type in symbols.FLOAT_ELEMENTS and (
            name == "copy" or self._table.is_of_an_op(step.loop)
        )

    def _observed(self) -> set[int | None]:
        """The values for which it could show which NaN they are."""
        found = {value for _, value in self._loop.outputs}
        for value, step in reversed(self._steps.items()):
            name, type = _parts(step)
            reads_bits = type not in symbols.FLOAT_ELEMENTS and name != "select"
            passes_on = not self._gives_one_nan(step) and name not in _COMPARISONS
            if reads_bits or (value in found and passes_on):
                found.update(step.inputs)
            elif name == "copysign":
                found.add(step.inputs[1])
        return found

    def _body(self) -> Iterator[str]:
        observed = self._observed()
        for value, step in self._steps.items():
            if step.loop == SKIP:
                yield f"if (V_any_{self._named(TRUTH)}({self._read(step.inputs[0], TRUTH)})) {{"
            elif step.loop == LANDING:
                yield "}"
            elif step.loop != FILL:
                text, type = self._computed(step)
                if value in observed and type != TRUTH and self._gives_one_nan(step):
                    text = f"V_one_nan_{type}({text})"
                self._types[value] = type
                yield f"v{value} = {text};"

    def _read(self, value: int, type: str) -> str:
        """With the same bits."""
        unsigned = f"u{self._width}"
        if value in self._types:
            text, own = f"v{value}", self._types[value]
        elif type == TRUTH:
            return f"V_splat_{self._named(TRUTH)}({self._steps[value].constant & 1})"
        else:
            bits = self._steps[value].constant % 2**self._width
            text, own = f"V_splat_{unsigned}({bits:#x}u)", unsigned
        if own == type:
            return text
        if own != unsigned:
            text = f"V_{'bits' if own[0] == 'f' else 'to_uint'}_{own}({text})"
        casts = {"f": f"V_from_bits_{unsigned}", "i": f"V_to_int_{unsigned}", "u": ""}
        return f"{casts[type[0]]}({text})"

    def _computed(self, step: Step) -> tuple[str, str]:
        """Its text and its type."""
        if step.loop == CONVERT:
            return self._converted(step.inputs[0], *map(self._checked, step.types))
        name, type = _parts(step)
        if name in ("select", "copy"):
            arms = step.inputs[name == "select" :]
            known = [self._types[arm] for arm in arms if arm in self._types]
            # These loops go by the width alone, and a truth is a byte there.
            if type[0] != "f":
                type = TRUTH if type == "u8" else known[0] if known else self._checked(type)
            texts = [self._read(arm, type) for arm in arms]
            if name == "copy":
                return texts[0], type
            condition = f"hidden_{self._named(TRUTH)}({self._read(step.inputs[0], TRUTH)})"
            return f"V_select_{self._named(type)}({condition}, {', '.join(texts)})", type
        if not name or (step.loop.startswith("prim_") and name not in _PRIMITIVES):
            raise UncompilableError(f"its {name or step.loop} has no form on vectors")
        args = [self._read(value, self._checked(type)) for value in (*step.inputs, *step.params)]
        if not step.loop.startswith("prim_"):
            return self._call(name, type, args)
        result = (
            TRUTH if name in _COMPARISONS else self._checked("i32") if name == "to_int" else type
        )
        return f"V_{name}_{self._named(type)}({', '.join(args)})", result

    def _call(self, name: str, type: str, args: list[str]) -> tuple[str, str]:
        function, derivative = self._called[name]
        symbol = f"{self._spec.project.prefix}_vector_{symbols.typed(name, type)}"
        if derivative is None:
            return f"{symbol}({', '.join(args)})", TRUTH if function.results == (
                Type.BOOL,
            ) else type
        dy, times = (
            args.pop(len(function.args)),
            "unless_flat" if function.flats[derivative] else "mul",
        )
        return f"V_{times}_{type}({dy}, {symbol}({', '.join(args)}))", type

    def _converted(self, value: int, own: str, type: str) -> tuple[str, str]:
        if own == TRUTH:
            arms = f"V_splat_{type}(1), V_splat_{type}(0)"
            return f"V_select_{type}({self._read(value, TRUTH)}, {arms})", type
        if type[0] == "f" and own != type:
            return f"V_to_float_{own}({self._read(value, own)})", type
        return self._read(value, type), type

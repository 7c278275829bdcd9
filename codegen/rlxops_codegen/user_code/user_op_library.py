"""The library in which own ops are read. Their names win over the built-in ones."""

from collections.abc import Collection, Iterable

from rlxops_codegen.diagnostics import Location, Report
from rlxops_codegen.expr.ir import Body, Function, Type, Var
from rlxops_codegen.expr.operators import C_FORMS
from rlxops_codegen.expr.primitives import CASTS, PRIMITIVES
from rlxops_codegen.expr.scope import Mode
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.reading import names
from rlxops_codegen.reading.library import Declaration, Library

# With one of these, an op is more than its formula.
_OTHER_BODIES = frozenset(
    "kernel kernel_f64 integer limits grad grad_kernel smooth_grad grad_limits".split()
)


class OwnLibrary(Library):
    def __init__(self, earlier: Namespace, report: Report, reads_texts: bool) -> None:
        super().__init__(report)
        spec, self._built_in, self._reads_texts = earlier.spec, earlier.built_in, reads_texts
        self.constants |= spec.constants
        self.tables |= spec.tables
        self.operators |= spec.operators
        self.parsed |= earlier.functions
        # The function behind each name that a user chose.
        self.aliases = {
            name: unit.key(name) for name, unit in earlier.own.items() if name in unit.ops
        }
        self.call_depths |= {n: depth for u in earlier.units for n, depth in u.call_depths.items()}
        self.texts: dict[str, Body] = {}

    def _means_own(self, name: str) -> bool:
        """In an own `exp`, a call of exp can only mean the built-in one."""
        is_taken = name in self._built_in or name in PRIMITIVES or name in CASTS
        return name in self.aliases and not (
            is_taken and self._parsing[-1:] == [self.aliases[name]]
        )

    def function_names(self) -> Iterable[str]:
        return [*self._built_in, *self.aliases]

    def has_function(self, name: str) -> bool:
        return name in self.aliases or name in self._built_in

    def hides(self, name: str, operands: Collection[Type]) -> bool:
        is_on_integers = not {Type.INT, Type.UINT}.isdisjoint(operands)
        is_an_op = name in C_FORMS and name in self._built_in and not is_on_integers
        return self._means_own(name) or is_an_op

    def function(self, name: str, used_at: Location) -> Function | None:
        return self._function(self.aliases[name] if self._means_own(name) else name, used_at)

    def check_variable(self, name: str, location: Location) -> None:
        names.check_variable(name, location, self.report)

    def _parse(self, name: str, declaration: Declaration) -> Function | None:
        function, fields = super()._parse(name, declaration), declaration.fields
        if function and self._reads_texts and _OTHER_BODIES.isdisjoint(fields):
            inputs = [Var(variable.name, Type.OPEN) for variable in function.inputs]
            if text := self.body(fields["formula"], inputs, Mode.FUSED, None):
                self.texts[name] = text
        return function

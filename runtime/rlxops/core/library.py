"""The built-in functions and ops, as programs know them."""

from rlxops.base.default_rounding import in_default_mode
from rlxops.base.once import once
from rlxops.core.installed_spec import installed_spec
from rlxops_codegen.program.namespace import Namespace


@once
@in_default_mode
def built_in() -> Namespace:
    return Namespace(installed_spec())

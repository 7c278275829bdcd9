"""The built-in functions and ops, from the data that the generator made of the spec."""

from rlxops.base.once import once
from rlxops_codegen import stored
from rlxops_codegen.program.namespace import Namespace
from rlxops_generated.library import LIBRARY


@once
def built_in() -> Namespace:
    """Its spec has no devices, variables, documents or places. For those, read `installed_spec`."""
    return Namespace(stored.decode(LIBRARY))

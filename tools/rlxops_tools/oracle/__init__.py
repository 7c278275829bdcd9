"""The true value of any op of a spec, from its formula. No op is known here by name."""

from rlxops._oracle.elementwise import Oracle as Oracle
from rlxops_tools.oracle.installed import installed_spec as installed_spec

"""The spec that the installed runtime was generated from."""

from rlxops.core.installed_spec import installed_spec as installed_spec
from rlxops.core.installed_spec import spec_folder as spec_folder

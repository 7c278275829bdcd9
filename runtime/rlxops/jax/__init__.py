"""Each op and fused function for JAX, under jit, grad, jvp and vmap."""

import importlib.util as _importlib_util
import typing as _typing

import rlxops as _rx
from rlxops._api import standard_calls as _standard_calls
from rlxops_generated import functions as _built_in

if _importlib_util.find_spec("jax") is None:
    raise _rx.LibraryError("rlxops.jax needs JAX: install rlxops[jax]", name="jax")

from rlxops.jax._functions import Function as Function
from rlxops.jax._functions import define as define
from rlxops.jax._functions import fuse as fuse
from rlxops.jax._functions import load as load

# Pickles name it, and should outlast a move.
Function.__module__ = __name__

globals().update(
    {
        _name: Function(getattr(_rx, _name))
        for _name in (*_built_in.__all__, *_standard_calls.__all__)
    }
)

if _typing.TYPE_CHECKING:
    # The spec decides which ops there are.
    def __getattr__(name: str) -> Function: ...

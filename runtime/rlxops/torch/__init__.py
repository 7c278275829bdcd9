"""Activations, row ops, fused expressions and own ops for PyTorch, as functions and as modules."""

import importlib.util as _importlib_util
import typing as _typing

from rlxops import errors as _errors
from rlxops.core.built_in import built_in as _built_in

if _importlib_util.find_spec("torch") is None:
    raise _errors.LibraryError("rlxops.torch needs PyTorch: install rlxops[torch]", name="torch")

from rlxops.torch import _modules, _row_functions
from rlxops.torch._functions import Function as Function
from rlxops.torch._functions import define as define
from rlxops.torch._functions import fuse as fuse
from rlxops.torch._functions import load as load
from rlxops.torch._gates import Glu as Glu
from rlxops.torch._gates import Prelu as Prelu
from rlxops.torch._gates import glu as glu
from rlxops.torch._gates import prelu as prelu
from rlxops.torch._modules import Module as Module
from rlxops.torch._norms import LayerNorm as LayerNorm
from rlxops.torch._norms import RMSNorm as RMSNorm

# Pickles name these, and should outlast a move.
for _each in (Function, Module, LayerNorm, RMSNorm, Glu, Prelu, glu, prelu):
    _each.__module__ = __name__

for _name, _value in (*_modules.activations(__name__), *_row_functions.built_ins().items()):
    globals().setdefault(_name, _value)
for _alias, _name in _built_in().spec.project.aliases.items():
    if _name in globals():
        globals()[_alias] = globals()[_name]

if _typing.TYPE_CHECKING:
    # The spec decides which ops there are.
    def __getattr__(name: str) -> _typing.Any: ...

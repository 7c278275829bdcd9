"""Activations, binary ops, comparisons, reductions and pools, generated from one YAML spec."""

import importlib as _importlib
import typing as _typing

from rlxops import _short_way
from rlxops import cpu as cpu
from rlxops import env as env
from rlxops._dispatch import synchronize as synchronize
from rlxops._dispatch import to_device as to_device
from rlxops._elementwise import binary as binary
from rlxops._elementwise import binary_backward as binary_backward
from rlxops._elementwise import compare as compare
from rlxops._elementwise import unary as unary
from rlxops._elementwise import unary_backward as unary_backward
from rlxops._pools import pool as pool
from rlxops._reductions import reduce as reduce
from rlxops.base.device_names import DeviceRef as DeviceRef
from rlxops.base.device_names import parse_device as parse_device
from rlxops.base.device_names import parse_device_list as parse_device_list
from rlxops.core.device_array import DeviceArray as DeviceArray
from rlxops.core.devices import available_devices as available_devices
from rlxops.core.devices import describe_device as describe_device
from rlxops.core.devices import is_available as is_available
from rlxops.core.devices import parse_bench_device_list as parse_bench_device_list
from rlxops.core.devices import pick_auto_device as pick_auto_device
from rlxops.core.devices import resolve_device as resolve_device
from rlxops.core.policy import DevicePolicy as DevicePolicy
from rlxops.core.probing import Adapter as Adapter
from rlxops.errors import *
from rlxops_generated import functions as _functions
from rlxops_generated.devices import Device as Device
from rlxops_generated.functions import *
from rlxops_generated.opcodes import Activation as Activation
from rlxops_generated.opcodes import BinaryOp as BinaryOp
from rlxops_generated.opcodes import CmpOp as CmpOp
from rlxops_generated.opcodes import ReduceOp as ReduceOp

if _typing.TYPE_CHECKING:
    from rlxops._fusion.api import DefinedOp as DefinedOp
    from rlxops._fusion.api import Fused as Fused
    from rlxops._fusion.api import define as define
    from rlxops._fusion.api import fuse as fuse
    from rlxops._fusion.api import load as load
else:
    # These bring the generator with them, which other calls do without.
    _FUSION = ("DefinedOp", "Fused", "define", "fuse", "load")

    def __getattr__(name: str) -> object:
        if name not in _FUSION:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module("rlxops._fusion.api"), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *_FUSION])


for _runner in (unary, binary, compare, reduce, pool):
    setattr(_functions, f"_{_runner.__name__}", _runner)
_functions._short_unary, _functions._short_pair = _short_way.unary, _short_way.pair
# So that a pickled function brings this package with it.
for _name in _functions.__all__:
    getattr(_functions, _name).__module__ = __name__

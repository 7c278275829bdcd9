"""Activations, binary ops, comparisons, reductions and pools, generated from one YAML spec."""

from rlxops import cpu as cpu
from rlxops import env as env
from rlxops._api import array_methods as _array_methods
from rlxops._api import entry as _entry
from rlxops._api import gradients as _gradients
from rlxops._api import requests as _requests
from rlxops._api import standard_calls as _standard_calls
from rlxops._api.calls import binary as binary
from rlxops._api.calls import binary_backward as binary_backward
from rlxops._api.calls import compare as compare
from rlxops._api.calls import meant as _calls_meant
from rlxops._api.calls import not_a_reduction as _calls_not_a_reduction
from rlxops._api.calls import pool as pool
from rlxops._api.calls import reduce as reduce
from rlxops._api.calls import unary as unary
from rlxops._api.calls import unary_backward as unary_backward
from rlxops._api.fused import DefinedOp as DefinedOp
from rlxops._api.fused import Fused as Fused
from rlxops._api.row_ops import DefinedRowOp as DefinedRowOp
from rlxops._api.standard_calls import *
from rlxops._api.traced_functions import FusedFunction as FusedFunction
from rlxops._api.transfers import synchronize as synchronize
from rlxops._api.transfers import to_device as to_device
from rlxops._api.user_code import define as define
from rlxops._api.user_code import fuse as fuse
from rlxops._api.user_code import load as load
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
from rlxops.core.operators import Operators as _Operators
from rlxops.core.policy import DevicePolicy as DevicePolicy
from rlxops.core.probing import Adapter as Adapter
from rlxops.errors import *
from rlxops_generated import functions as _functions
from rlxops_generated.devices import Device as Device
from rlxops_generated.functions import *
from rlxops_generated.opcodes import Activation as Activation
from rlxops_generated.opcodes import BinaryOp as BinaryOp
from rlxops_generated.opcodes import CmpOp as CmpOp
from rlxops_generated.opcodes import ElementaryOp as ElementaryOp
from rlxops_generated.opcodes import IndexOp as IndexOp
from rlxops_generated.opcodes import PairOp as PairOp
from rlxops_generated.opcodes import PointwiseOp as PointwiseOp
from rlxops_generated.opcodes import PredicateOp as PredicateOp
from rlxops_generated.opcodes import ReduceOp as ReduceOp
from rlxops_generated.opcodes import RowOp as RowOp
from rlxops_generated.opcodes import ScanOp as ScanOp
from rlxops_generated.opcodes import UnitOp as UnitOp

_functions._call, _functions._request_for = _entry.call, _requests.request_for
_functions._unary, _functions._binary, _functions._compare = unary, binary, compare
_functions._backward = _gradients.of_built_in
_functions._misuse, _functions._meant = _calls_not_a_reduction, _calls_meant
_Operators.calls = _array_methods.ArrayCalls()
# So that a pickled function brings this package with it.
for _name in (*_functions.__all__, *_standard_calls.__all__):
    globals()[_name].__module__ = __name__

"""ONNX Runtime, on a model of one node with fixed shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import rlxops as rx
from rlxops_tools.bench.cases import EPS, Case
from rlxops_tools.bench.peers.array_api import REDUCTIONS
from rlxops_tools.bench.peers.contender import Contender, Work

_OPSET, _IR_VERSION = 23, 11
_SAME = """gelu relu sigmoid tanh exp log sqrt neg abs sin cos tan atan round floor ceil sign
    softplus elu erf hard_swish hard_sigmoid mish softsign add sub mul div max min pow mod
    softmax log_softmax"""
_NODES = {name: name.title().replace("_", "") for name in _SAME.split()} | {
    "gelu_approx": "Gelu",
    "recip": "Reciprocal",
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
    "layer_norm": "LayerNormalization",
    "rms_norm": "RMSNormalization",
    "cross_entropy": "SoftmaxCrossEntropyLoss",
    "argmax": "ArgMax",
    "cumsum": "CumSum",
}
_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "gelu_approx": {"approximate": "tanh"},
    "hard_sigmoid": {"alpha": 1 / 6},
    "mod": {"fmod": 1},
    "layer_norm": {"epsilon": EPS},
    "rms_norm": {"epsilon": EPS},
    "argmax": {"axis": -1, "keepdims": 0},
}


def _node(case: Case) -> tuple[str, dict[str, Any]] | None:
    if case.call == "pool":
        kernel, stride, padding = case.options.values()
        axes = len(kernel)
        window = {"kernel_shape": kernel, "strides": [stride] * axes, "pads": [padding] * 2 * axes}
        return "MaxPool" if case.op == "max" else "AveragePool", window
    if case.call == "reduce":
        return (f"Reduce{case.op.title()}", {"keepdims": 0}) if case.op in REDUCTIONS else None
    if case.op not in _NODES or case.call.endswith("backward"):
        return None
    return _NODES[case.op], _ATTRIBUTES.get(case.op, {})


def _prepare(case: Case, inputs: Sequence[Any]) -> Work | None:
    if (found := _node(case)) is None or inputs[0].dtype != np.float32:
        return None
    feeds = {f"x{index}": array for index, array in enumerate(inputs)}
    axis, constants = case.options.get("axis"), []
    if case.op == "cumsum" or (case.call == "reduce" and axis is not None):
        axes = np.array(axis if case.op == "cumsum" else [axis])
        constants.append(numpy_helper.from_array(axes, "axes"))
    result = TensorProto.BOOL if case.call == "compare" else TensorProto.FLOAT
    result = TensorProto.INT64 if case.op == "argmax" else result
    graph = helper.make_graph(
        [helper.make_node(found[0], [*feeds, *(c.name for c in constants)], ["y"], **found[1])],
        case.name,
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for n, a in feeds.items()
        ],
        [helper.make_tensor_value_info("y", result, None)],
        constants,
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = rx.cpu.threads()
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    if not case.has_out:
        return lambda: session.run(["y"], feeds)[0]
    binding, out = session.io_binding(), np.empty_like(inputs[0])
    binding.bind_cpu_input("x0", inputs[0])
    binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    return lambda: session.run_with_iobinding(binding) or out


def contender(device: rx.DeviceRef) -> Contender | None:
    return Contender("ONNX", onnxruntime.__version__, _prepare) if device == rx.Device.CPU else None

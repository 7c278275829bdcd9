"""The calls whose results the first release gave, as tests/released/format_1 holds them."""

import numpy as np

VALUES = {"x": [-7.5, -2, 0, 3.25, 100], "a": [-7, 7, 100, 5, 0], "b": [2, -3, 7, 5, 9]}
DTYPES = ["float32", "float64", "float16", "int32", "int8", "int8 float32"]
PAIRS = [(-7, 2), (7, -3), (100, 7)]


def results(function):
    """For each mix of dtypes: the result and the gradients, as text."""
    found = {}
    for mix in DTYPES:
        dtypes = mix.split() * len(function.inputs)
        arrays = [
            np.array(VALUES["b"]) > 4 if name == "keep" else np.array(VALUES[name]).astype(dtype)
            for name, dtype in zip(function.inputs, dtypes, strict=False)
        ]
        given = [function(*arrays)]
        if given[0].dtype != bool and mix in ("float32", "int8"):
            given += function.backward(1.0, *arrays).values()
        found[mix] = [f"{each.dtype} {(each + 0).tolist()}" for each in given]
    return found


def switch_results(switches):
    return {
        name: [[switches[name](op, *pair, *params) for pair in PAIRS] for op in range(5)]
        for name, params in (
            ("old_pair_only", [0.5]),
            ("old_pair_only_f64", [0.5]),
            ("old_pair_only_i32", []),
        )
    }

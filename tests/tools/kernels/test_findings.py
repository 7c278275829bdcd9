"""Each kind of finding, and each way in which a kernel does not run."""

import pytest

from support.devices import RUNNABLE, require_device
from support.spec_folder import ROOT

MINOR = ("special", "precision")
C = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define EACH(name, step) void name(float *x, float *y, int n) { for (int i = 0; i < n; i++) step; }
EACH(nothing, )
EACH(zero, y[i] = 0)
EACH(odd, y[i] = x[i] * x[i] + 3)
EACH(tail, if (i < n / 4 * 4) y[i] = -x[i])
EACH(pair, y[i] = n % 4 == 2 && i == n - 1 ? 0 : -x[i])
EACH(overrun, (y[i] = -x[i], y[i + 1] = 0))
EACH(clobber, y[i] = x[i] = -x[i])
EACH(crash, (fputs("no such op", stderr), abort()))
EACH(hang, for (volatile int spin = 1; spin;))
EACH(negate, y[i] = -x[i])
void elsewhere(void);
void unused(void) { elsewhere(); }
void flipped(float *a, float *b, float *y, int n) { while (n--) y[n] = b[n] - a[n]; }
void at_most(float *a, float *b, char *y, int n) { while (n--) y[n] = a[n] <= b[n]; }
struct row { char op; long length; };
void from_zero(float *x, float *y, struct row row) {
    *y = 0;
    for (long i = 0; i < row.length; i++) *y = fmaxf(*y, x[i]);
}
#define MAX(name, start, sees) void name(float *x, float *y, int n) { \\
    *y = start; for (int i = 0; i < n; i++) if (sees && !(x[i] <= *y) && *y == *y) *y = x[i]; }
MAX(last_warp, -INFINITY, i % 256 < 224)
MAX(one_block, -INFINITY, i < 1024)
MAX(low_start, -1e9f, 1)
void one_group(float *x, float *y, int rows, int n) {
    for (int i = 0; i < rows; i++)
        for (int j = y[i] = 0; j < n; j++) y[i] += x[i % 256 * n + j];
}
void dilated(float *x, float *y, int w, int out, int kernel, int pad, int dilation) {
    for (int i = 0; i < out; i++) {
        y[i] = 0;
        int last = i - pad + (kernel - 1) * dilation;
        for (int j = i < pad ? 0 : i - pad; j < w && j <= last; j += dilation) y[i] += x[j];
    }
}
void mean_of_three(float *x, float *y, int c, int w) {
    for (int i = 0; i < w * c; i++)
        y[i] = ((i >= c ? x[i - c] : 0) + x[i] + (i + c < w * c ? x[i + c] : 0)) / 3;
}
"""
GENERATED = """
#include "rlx_ops.h"
void slopes(int op, float *x, float *dy, float *dx, int n) {
    while (n--) dx[n] = dy[n] * (op == RLX_ACTIVATION_RELU_FIRST_GELU ? rlx_gelu_grad(x[n]) : 1);
}
"""
CPP = "namespace ops { void scale(const float *x, float *y, float n) {} }"
LOCKSTEP = "__global__ void k(float *x, float *y, int n) { volatile __shared__ float s[32]; }"
TWINS = """
#include <cuda_fp16.h>
template <class T> __global__ void neg(T *x, T *y, int n) { while (n--) y[n] = T(-float(x[n])); }
void launch(half *x) { neg<<<1, 1>>>(x, x, __half2float(*x)); }
"""
DIRECTIVE = """diagnostic(off, derivative_uniformity);
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(1) fn main(@builtin(workgroup_id) at: vec3u) { x[at.x] *= SIGN; }
"""
PLAIN = """#version 430
layout(local_size_x = 1) in;
layout(binding = 0) buffer X { float x[]; };
uniform float dropped;
void main() { x[gl_WorkGroupID.x] *= SIGN < 0 ? -1 : dropped; }
"""
OPENCL = "kernel void neg(global float *x, global float *y, uint n) {}"
BINARY = """#version 450
layout(local_size_x = 64) in;
layout(constant_id = 3) const int op = 0;
layout(set = 1, binding = 2) buffer Arena { float m[]; };
layout(set = 0, binding = 0) uniform Params { uint n; uvec3 at; };
float of(float a, float b) {
    switch (op) {
    case 3: return a / b;
    case 6: return pow(a, b);
    case 7: return a - b * trunc(a / b);
    case 11: return float(int(a) << int(b));
    default: return atan(a, b);
    }
}
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) m[at.z + i] = of(m[at.x + i], m[at.y + i]);
}
"""
UNARY = [{"buffer": "input"}, {"buffer": "output"}, {"i32": "size"}]
PAIR = [{"buffer": "a"}, {"buffer": "b"}, *UNARY[1:]]
PARAMS = {"uniform": [{"u32": "size"}, {"u32": ["a_offset", "b_offset", "output_offset"]}]}
UNALIGNED = {
    "uniform": [{"u32": name} for name in ("size", "a_offset", "b_offset", "output_offset")]
}
ARENA = {"set": 1, "binding": 2, "buffer": ["a", "b", "output"]}


def ints(names):
    return [{"i32": name} for name in names.split()]


def in_c(entry, op="neg", call="unary", arguments=UNARY, **more):
    return {"source": "k.c", "entry": entry, "call": call, "ops": op, "arguments": arguments} | more


def in_glsl(*bindings, **more):
    shader = {
        "source": "k.comp",
        "call": "binary",
        "group": 64,
        "constants": {3: {"i32": "opcode"}},
    }
    return shader | {"ops": ["div", "pow", "mod", "shl", "atan2"], "bindings": [*bindings]} | more


def in_place(source, **more):
    shader = {"source": source, "call": "unary", "ops": "neg", "in_place": "input", "group": 1}
    return shader | {"defines": {"SIGN": "-1.0"}, "bindings": UNARY[:1]} | more


@pytest.fixture(scope="module")
def report(checked, project):
    for device in RUNNABLE:
        require_device(device)
    row = {"type": "struct row", "struct": [{"i8": "opcode"}, {"i64": "length"}]}
    kernels = {
        "honest": in_glsl(PARAMS, ARENA),
        "unbound": in_glsl(PARAMS, ARENA | {"binding": 1}),
        "misplaced": in_glsl(UNALIGNED, ARENA),
        "absent": in_glsl(PARAMS, ARENA, device="vulkan:99"),
        **{entry: in_c(entry) for entry in ("nothing", "zero", "odd", "tail", "pair", "crash")},
        "hang": in_c("hang", timeout=0.3),
        "negate": in_c("negate"),
        "flipped": in_c("flipped", "sub", "binary", PAIR),
        "at_most": in_c("at_most", ["lt", "le"], "compare", PAIR, output_type="u8",
                        defines={"UNUSED": {"value": "0 * opcode"}}),
        "from_zero": in_c("from_zero", "max", "reduce", [*UNARY[:2], row]),
        **{e: in_c(e, "max", "reduce") for e in ("last_warp", "one_block", "low_start")},
        "one_group": in_c("one_group", "sum", "reduce", [*UNARY[:2], *ints("outer length")]),
        "dilated": in_c("dilated", "sum", "pool", fixed={"stride": 1},
                        arguments=[*UNARY[:2], *ints("w out_w kernel pad dilation")]),
        "pads": in_c("mean_of_three", "mean", "pool", [*UNARY[:2], *ints("c w")],
                     channels_last=True, fixed={"kernel": 3, "stride": 1, "pad": 1}),
        "generated": in_c("slopes", "gelu", "unary_backward", source="generated.c",
                          arguments=[{"i32": "opcode"}, UNARY[0], {"buffer": "dy"}, *UNARY[1:]],
                          include=str(ROOT / "generated/rlxops_generated/c")),
        "arity": in_c("negate", arguments=UNARY[:2]),
        "types": in_c("ops::scale", source="k.cpp"),
        "lockstep": in_c("k", source="k.cu", group=32),
        "twins": in_c("neg<float>", source="twins.cu", group=1, grid=1),
        "directive": in_place("k.wgsl"),
        "dropped": in_place("plain.comp", device="opengl", uniforms={"dropped": {"f32": 1}}),
        "scalar": in_c("neg", source="k.cl", group=1, arguments=[*UNARY[:2], {"f32": "size"}]),
        "rule": in_c("negate", arguments=[*UNARY[:2], {"i32": "size / 2"}]),
        "strays": in_c({"neg": "overrun", "abs": "clobber"}),
    }  # fmt: skip
    del kernels["strays"]["ops"]
    sources = {"k.c": C, "generated.c": GENERATED, "k.cpp": CPP, "k.cu": LOCKSTEP, "k.comp": BINARY}
    sources |= {"twins.cu": TWINS, "k.wgsl": DIRECTIVE, "plain.comp": PLAIN, "k.cl": OPENCL}
    return checked(project(sources, kernels), "--as-cpp")


@pytest.mark.parametrize(
    ("kernel", "op", "kind", "message"),
    [
        ("nothing", "neg", "not_handled", "leaves the output untouched"),
        ("zero", "neg", "not_handled", "returns the constant 0.0"),
        ("odd", "neg", "wrong", "is far off on ordinary inputs"),
        ("tail", "neg", "wrong", "results untouched"),
        ("pair", "neg", "wrong", "is far off on ordinary inputs"),
        ("crash", "neg", "crash", "crashes (Aborted), after printing 'no such op'"),
        ("hang", "neg", "crash", "does not end within 0.3 s"),
        ("flipped", "sub", "another_op", "computes sub with its operands swapped"),
        ("at_most", "lt", "another_op", "computes le"),
        ("from_zero", "max", "wrong", "is far off on ordinary inputs"),
        ("last_warp", "max", "wrong", "is far off on ordinary inputs"),
        ("one_block", "max", "wrong", "is far off on ordinary inputs"),
        ("one_group", "sum", "wrong", "is far off on ordinary inputs"),
        ("dilated", "sum", "wrong", "is far off on ordinary inputs"),
        ("pads", "mean", "another_op", "computes mean with count_include_pad true"),
    ],
)
def test_a_fault_gives_one_finding(report, kernel, op, kind, message):
    [found] = report.of(kernel)
    assert found[:2] == (op, kind) and message in found[2]


def test_a_finite_start_of_a_maximum_shows_on_finite_inputs(report):
    [found] = (each for each in report.findings if each["kernel"] == "low_start")
    assert (found["kind"], found["got"]) == ("special", "-1e+09")
    assert found["message"].endswith("; at (size 5) it gives a wrong number")


def test_the_file_is_suspected_only_if_no_op_works(report):
    assert "check what the file passes it" in report.kernels["nothing"]["notes"][0]
    assert report.kernels["flipped"]["notes"] == []


def test_writes_outside_the_output_are_seen(report):
    assert report.of("strays") == [
        ("abs", "another_op", "computes neg"),
        ("neg", "stray_write", "writes past the end of its output"),
        ("abs", "stray_write", "changes its array 'input'"),
    ]


@pytest.mark.parametrize("kernel", ["negate", "generated", "twins", "directive", "dropped"])
def test_a_sound_kernel_passes_the_spec_bounds_even_after_a_crash(report, kernel):
    assert (report.kernels[kernel]["status"], report.of(kernel)) == ("passed", [])


def test_of_built_in_functions_only_a_nan_on_ordinary_inputs_is_grave(report):
    assert len(report.kernels["honest"]["checked"]) == 5
    assert {kind for _, kind, _ in report.of("honest")} > set(MINOR)
    assert report.of("honest", but=MINOR) == [("pow", "wrong", "gives NaN on some ordinary inputs")]


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("unbound", "the shader uses binding 2 of set 1, which the file does not give"),
        ("misplaced", "the file has no field for 'at.x', at byte 16"),
        ("absent", "vulkan:99 does not exist"),
        ("arity", "too few arguments"),
        ("types", "parameters are not the 'arguments' of the kernel file"),
        ("lockstep", "may count on a warp's threads running in step"),
        ("scalar", "argument 3 is uint n; the file says f32"),
        ("rule", "'size / 2' at size = 1031 is 515.5, and not a whole number"),
    ],
)
def test_a_kernel_that_cannot_run_is_no_pass(report, kernel, reason):
    found = report.kernels[kernel]
    assert (found["status"], found["how"], found["checked"]) == ("not run", None, [])
    assert reason in found["errors"][0]

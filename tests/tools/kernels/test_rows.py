"""Row ops: sound ones pass, and the usual mistakes are named."""

import pytest

from support.devices import require_device

PLAIN = """
#include <math.h>
#ifndef TOTAL
#define TOTAL float
#endif
#ifndef TOP
#define TOP top
#endif
#ifndef SUMMED
#define SUMMED n
#endif
#ifndef VARIANCE
#define VARIANCE deviations / n
#endif
#ifndef ROOT
#define ROOT sqrtf(VARIANCE + eps)
#endif
void softmax(const float *x, float *y, int rows, int n) {
    for (; rows--; x += n, y += n) {
        float top = -INFINITY;
        TOTAL sum = 0;
        for (int i = 0; i < n; i++) top = fmaxf(top, x[i]);
        for (int i = 0; i < SUMMED; i++) sum += expf(x[i] - TOP);
        for (int i = 0; i < n; i++) y[i] = expf(x[i] - TOP) / sum;
    }
}
void norm(const float *x, float *y, int rows, int n, float eps) {
    for (; rows--; x += n, y += n) {
        double sum = 0;
        float squares = 0, deviations = 0;
        for (int i = 0; i < n; i++) sum += x[i], squares += x[i] * x[i];
        const float mean = sum / n;
        for (int i = 0; i < n; i++) deviations += (x[i] - mean) * (x[i] - mean);
        for (int i = 0; i < n; i++) y[i] = (x[i] - mean) / ROOT;
    }
}
void scan(const float *x, float *y, int rows, int n) {
    for (; rows--; x += n, y += n)
        for (int i = 0; i < n; i++) y[i] = (i ? y[i - 1] : 0) + (SUMMED ? x[i] : i ? x[i - 1] : 0);
}
void choose(const float *c, const float *a, const float *b, float *y, int n) {
    while (n--) y[n] = c[n] ? a[n] : b[n];
}
void argmax(const float *x, int *y, int rows, int n) {
    for (; rows--; x += n, y++)
        for (int i = *y = 0; i < SUMMED; i++) if (x[i] >= x[*y]) *y = i;
}
"""
HALVES = """
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cublas_v2.h>
void unreached(cublasHandle_t handle) { cublasSetStream(handle, 0); }
template <class T> __global__ void rms(const T *x, T *y, int n, float eps) {
    x += blockIdx.x * n, y += blockIdx.x * n;
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += 32) sum += float(x[i]) * float(x[i]);
    for (int apart = 16; apart; apart /= 2) sum += __shfl_xor_sync(~0u, sum, apart);
    for (int i = threadIdx.x; i < n; i += 32) y[i] = T(float(x[i]) * rsqrtf(sum / n + eps));
}
__global__ void narrow(const float *x, __half *y, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = __float2half(x[i]);
}
"""
IN_TWO_PASSES = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(binding = 2) buffer S { float squares[]; };
layout(push_constant) uniform P { uint n; float eps; };
void main() {
    const uint row = gl_WorkGroupID.x;
    for (uint i = row * n; i < row * n + n; i++)
#ifdef FIRST
        squares[row] += x[i] * x[i];
#else
        y[i] = x[i] * inversesqrt(squares[row] / n + eps);
#endif
}
"""
ARRAYS = [{"buffer": "input"}, {"buffer": "output"}]
MISTAKES = {
    "with no maximum subtracted": ("softmax", {"TOP": "0"}),
    "with a half accumulator": ("softmax", {"TOTAL": "_Float16"}),
    "with a skipped tail, past a multiple of 4": ("softmax", {"SUMMED": "n / 4 * 4"}),
    "with a one-pass variance": ("layer_norm", {"VARIANCE": "squares / n - mean * mean"}),
    "with n - 1 for n": ("layer_norm", {"VARIANCE": "deviations / (n - 1)"}),
    "with eps outside the root": ("layer_norm", {"ROOT": "(sqrtf(VARIANCE) + eps)"}),
    "without each place's own element": ("cumsum", {"SUMMED": "0"}),
}
ENTRIES = {"softmax": "softmax", "layer_norm": "norm", "cumsum": "scan", "argmax": "argmax"}


def in_c(op, defines):
    scalars = [{"i32": "rows"}, {"i32": "length"}, *[{"f32": "eps"}] * (op == "layer_norm")]
    listed = {"source": "a.c", "call": "row", "entry": {op: ENTRIES[op]}, "tolerance": "driver"}
    return listed | {"defines": defines, "arguments": ARRAYS + scalars}


@pytest.fixture(scope="module")
def report(project, checked):
    kernels = {op: in_c(op, {}) for op in ENTRIES}
    kernels |= {f"m{i}": in_c(*each) for i, each in enumerate(MISTAKES.values())}
    kernels["short"] = in_c("argmax", {"SUMMED": "n - 1"})
    buffers = [{"buffer": name} for name in ("input", "a", "b", "output")]
    kernels["where"] = {"source": "a.c", "call": "pointwise", "entry": {"where": "choose"}}
    kernels["where"] |= {"types": {"input": "f32"}, "arguments": [*buffers, {"i32": "size"}]}
    return checked(project({"a.c": PLAIN}, kernels))


@pytest.mark.parametrize("op", [*ENTRIES, "where"])
def test_a_plain_and_sound_kernel_passes(report, op):
    assert (report.kernels[op]["status"], report.of(op)) == ("passed", [])


@pytest.mark.parametrize(("index", "words"), list(enumerate(MISTAKES)))
def test_a_usual_mistake_is_named(report, index, words):
    [(op, kind, message)] = report.of(f"m{index}")
    assert kind == "mistake" and message.endswith(f"{op} {words}")


def test_an_argmax_that_misses_the_last_element_is_wrong(report):
    assert [kind for _, kind, _ in report.of("short")] == ["wrong"]


def test_halves_beside_host_code_that_does_not_compile(project, checked):
    base = {"source": "a.cu", "call": "row", "group": 32, "tolerance": "driver"}
    base["arguments"] = [*ARRAYS, {"i32": "length"}, {"f32": "eps"}]
    kernels = {
        name: base | {"entry": {"rms_norm": f"rms<{type}>"}, "types": listed}
        for name, type, listed in (
            ("half", "__half", "f16"),
            ("brain", "__nv_bfloat16", "bf16"),
            ("mixed_up", "__half", "bf16"),
        )
    }
    kernels["cast"] = base | {"call": "pointwise", "entry": {"cast": "narrow"}}
    kernels["cast"] |= {"types": {"output": "f16"}, "arguments": [*ARRAYS, {"i32": "size"}]}
    report = checked(project({"a.cu": HALVES}, kernels), "--as-cpp")
    statuses = [each["status"] for each in report.kernels.values()]
    assert statuses == ["passed", "passed", "failed", "passed"]


def test_passes_share_their_arrays(project, checked):
    require_device("vulkan")
    base = {"source": "a.comp", "call": "row", "ops": "rms_norm", "group": 1, "tolerance": "driver"}
    base |= {
        "bindings": [*ARRAYS, {"buffer": "scratch"}],
        "push": [{"u32": "length"}, {"f32": "eps"}],
    }
    kernels = {"both": base | {"passes": [{"defines": {"FIRST": 1}}, {}]}, "last": base}
    report = checked(project({"a.comp": IN_TWO_PASSES}, kernels))
    assert [each["status"] for each in report.kernels.values()] == ["passed", "failed"]

"""From a runtime's sources to a check, with nothing written by hand."""

import subprocess
from pathlib import Path

import pytest
import yaml

from support.command import rlxops
from support.devices import require_device

HOST = r"""
pub enum Act { Relu, Silu, Tanh, OpenGl }
pub enum Reduce { Sum, Mean, Max }

fn act_id(op: Act) -> u32 {
    match op { Act::Relu => 0, Act::Silu => 2, Act::Tanh => 1, Act::OpenGl => 7 }
}

const COMMON: &str = "#include <metal_stdlib>\nusing namespace metal;\n";
pub const KERNELS: &str = concat!(COMMON, r#"
kernel void activation(device const float *src [[buffer(0)]], device float *dst [[buffer(1)]],
                       constant uint &len [[buffer(2)]], constant uint &op [[buffer(3)]],
                       uint i [[thread_position_in_grid]]) {
    if (i >= len) return;
    const float x = src[i];
    dst[i] = op == 0 ? max(x, 0.0) : op == 1 ? x / (1.0 + exp(-x)) : precise::tanh(x);
}
kernel void softmax_half(device const half *x, device half *out, constant uint &cols,
                         uint row [[threadgroup_position_in_grid]],
                         uint lane [[thread_index_in_simdgroup]]) {
    x += row * cols, out += row * cols;
    float top = -INFINITY, sum = 0;
    for (uint i = lane; i < cols; i += 32) top = max(top, float(x[i]));
    top = simd_max(top);
    for (uint i = lane; i < cols; i += 32) sum += exp(x[i] - top);
    sum = simd_sum(sum);
    for (uint i = lane; i < cols; i += 32) out[i] = half(exp(x[i] - top) / sum);
}
kernel void rope(device float *x) {}
"#);
"""
SOURCES = {
    "unary.comp": """#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer A { A_TYPE data_a[]; };
layout(binding = 2) writeonly buffer D { D_TYPE data_d[]; };
layout(push_constant) uniform P { uint n; layout(offset = 16) uint dst_off; };
float op_sin(float x) { return sin(x); }
float op_round(float x) { return round(x); }
float op_hardswish(float x) { return x * clamp(x / 6 + 0.5, 0, 1); }
void main() {
    const uint i = gl_GlobalInvocationID.x;
    if (i < n) data_d[dst_off + i] = OP(data_a[i]);
}""",
    "maps.wgsl": """
struct Params { count: u32, unused: vec4<u32> }
@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
@group(1) @binding(0) var<uniform> params: Params;
@compute @workgroup_size(WG_SIZE) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.count { return; }
    let x = src[id.x];
#ifdef EXP
    dst[id.x] = exp(x);
#elif defined(OP_ABS)
    dst[id.x] = abs(x);
#endif
}""",
    "mul.hlsl": """
cbuffer Sizes : register(b0) { uint total; };
StructuredBuffer<float> left : register(t1), right : register(t2);
RWStructuredBuffer<float> result : register(u3);
[numthreads(32, 1, 1)] void CSMain(uint3 id : SV_DispatchThreadID) {
    if (id.x < total) result[id.x] = left[id.x] * right[id.x];
}""",
    "norms.cu": """
typedef struct { long nrows; int ncols; float eps; } Sizes;
template <class T, int BLOCK>
__global__ void rms_norm_f32(T *dst, const T *x, const T *w, Sizes s) {
    x += blockIdx.x * s.ncols, dst += blockIdx.x * s.ncols;
    double sum = 0;
    for (int i = 0; threadIdx.x < 2 && i < s.ncols; i++) sum += x[i] * x[i];
    for (int i = threadIdx.x; threadIdx.x < 2 && i < s.ncols; i += 2)
        dst[i] = x[i] * rsqrtf(sum / s.ncols + s.eps) * w[i];
}
__global__ void softmax(const float *x, float *y, int wide) {}
""",
    "sums.cl": """
__kernel void sum_rows(__global const float *in, __global float *out, int rows, int cols) {
    const int row = get_global_id(0);
    double sum = 0;
    for (int i = 0; row < rows && i < cols; i++) sum += in[row * cols + i];
    if (row < rows) out[row] = sum;
}""",
    "my ops.c": """#include <math.h>
void vec_exp_f32(int n, float *y, const float *x) { while (n--) y[n] = expf(x[n]); }
void vec_neg_f32(int n, float *y, const float *x) { while (n--) y[n] = -x[n]; }
""",
    "in place.c": "void abs_inplace(float *x, int n) { while (n--) if (x[n] < 0) x[n] *= -1; }",
    "arena.c": """void add(float *all, int n, int a_off, int b_off, int out_off) {
    while (n--) all[out_off + n] = all[a_off + n] + all[b_off + n];
}""",
}
DEVICES = {".comp": "vulkan", ".hlsl": "vulkan", ".wgsl": "gpu", ".cl": "oneapi"}
# For each source: the ops that its draft has, and a fault to plant.
EXPECTED = {
    "unary.comp": (["sin", "round", "hard_swish"], "x / 6", "x / 5"),
    "maps.wgsl": (["exp", "abs"], "= exp(x)", "= exp2(x)"),
    "mul.hlsl": (["mul"], "id.x < total", "id.x + 1 < total"),
    "norms.cu": (["rms_norm"], " * w[i]", " * w[0]"),
    "sums.cl": (["sum"], "int i = 0;", "int i = 1;"),
    "my ops.c": (["exp", "neg"], "-x[n]", "x[n]"),
    "in place.c": (["abs"], "< 0", "> 0"),
    "arena.c": (["add"], "all[b_off", "all[a_off"),
}


@pytest.fixture
def drafted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def draft(files, *options):
        for name, text in files.items():
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        done = rlxops("parity", "--draft", *files, *options)
        assert done.status == 0, done.err
        Path("kernels.yaml").write_text(done.out)
        return done.out

    return draft


@pytest.mark.parametrize("name", SOURCES)
def test_a_draft_passes_and_catches_a_planted_fault(drafted, checked, name):
    require_device(DEVICES.get(Path(name).suffix, "cpu"))
    ops, right, wrong = EXPECTED[name]
    assert "# a guess" in drafted({name: SOURCES[name]})
    report = checked("kernels.yaml", "--as-cpp")
    [kernel] = report.kernels.values()
    assert (report.status, sorted(kernel["checked"])) == (0, sorted(ops)), kernel
    Path(name).write_text(SOURCES[name].replace(right, wrong))
    assert checked("kernels.yaml", "--as-cpp", "--fail-on", "grave").status == 1


def test_a_kernel_that_cannot_be_drafted_is_a_comment(drafted):
    text = drafted({"norms.cu": SOURCES["norms.cu"]})
    assert "  # To be mended by hand: nothing tells the kernel its length" in text


def test_metal_in_a_rust_string_gets_the_ids_that_the_host_sends(drafted, checked, check):
    text = drafted({"host.rs": HOST})
    assert "ids: {file: host.rs, table: act_id}" in text
    assert "rope: no op of the spec has this name" in text
    report = checked("kernels.yaml")
    assert report.kernels["msl.softmax_half"]["status"] == "passed"
    assert report.of("msl.activation") == [
        ("tanh", "another_op", "computes silu"),
        ("silu", "another_op", "computes tanh"),
    ]
    assert "OpenGl" in report.kernels["msl.activation"]["notes"][0]
    done = check("kernels.yaml", "--only", "*.act*", "--fail-on", "crash,wrong")
    assert done.status == 0 and "which fails nothing" in done.out and "softmax" not in done.out
    Path("host.rs").write_text(HOST.replace("if (i >= len)", "if (i >= nothing)"))
    assert "host.rs:14:" in check("kernels.yaml", "--only", "*.act*").out


def test_a_file_as_windows_saves_it_gives_the_same_draft(drafted):
    clean = drafted({"host.rs": HOST})
    assert drafted({"host.rs": HOST.replace("\n", "\r\n").encode("utf-16")}) == clean


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cpp", 'static const char *code = R"(%s)"; enum { K_NEG = 4, K_ABS, K_COUNT };'),
        ("a.cs", 'class A { const string code = @"%s"; enum K { Neg = 4, Abs } }'),
        ("a.py", 'code = """%s"""\nK = {"neg": 4, "abs": 5}'),
    ],
)
def test_strings_and_tables_of_other_hosts(project, checked, name, text):
    code = "void f(float *x, int n, int op) { while (n--) if (op == 4 || x[n] < 0) x[n] = -x[n]; }"
    kernel = {"source": {"file": name, "string": "code"}, "language": "c", "entry": "f"}
    kernel["ids"] = {"file": name, "table": "K"}
    kernel |= {"call": "unary", "in_place": "input", "tolerance": "driver"}
    kernel["arguments"] = [{"buffer": "input"}, {"i32": "size"}, {"i32": "opcode"}]
    source = (text % code).replace("enum { K_", "enum K { K_")
    report = checked(project({name: source}, {"k": kernel}))
    assert (report.status, report.kernels["k"]["checked"]) == (0, ["neg", "abs"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("missing.cu", "cannot read missing.cu"),
        ("a.txt", "neither a host's file"),
        ("a.cu", "no kernel to draft"),
        ("a.cu -I nowhere", "no folder nowhere"),
    ],
)
def test_bad_input_to_a_draft(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["touch", "a.txt", "a.cu"], check=True)
    done = rlxops("parity", "--draft", *words.split())
    assert (done.status, done.out) == (2, "") and cause in done.err


def test_a_first_spec_has_the_ids_of_the_host_and_checks_its_kernels(drafted, checked):
    Path("host.rs").write_text(HOST)
    assert rlxops("init", ".", "--from", "host.rs").status == 0
    family = yaml.safe_load(Path("spec/act.yaml").read_text())
    assert family["family"]["kind"] == "unary"
    assert family["ops"]["silu"] == {"ids": {"default": 1, "act_id": 2}, "means": "silu"}
    assert family["ops"]["open_gl"] == {"ids": {"default": 3, "act_id": 7}}
    Path("a.h").write_text(
        'API struct t *f(struct c *x);\nOLD(API int g(int), "no");\nenum pool { P_MAX, P_AVG };'
    )
    assert rlxops("init", "c", "--from", "a.h").status == 0
    assert "avg: {ids: {default: 1}, means: mean}" in Path("c/spec/pool.yaml").read_text()
    lock = Path("spec/opcodes.lock").read_text()
    assert rlxops("gen").status == 0 and Path("spec/opcodes.lock").read_text() == lock
    drafted({"host.rs": HOST}, "--spec", "spec")
    report = checked("kernels.yaml", "--spec", "spec")
    assert [each["computes"] for each in report.findings] == ["silu", "tanh"]
    done = rlxops("init", "other", "--from", "kernels.yaml")
    assert done.status == 2 and "by its suffix" in done.err and not Path("other").exists()


def test_one_source_s_ops_may_be_of_several_families(drafted, checked):
    require_device("gpu")
    drafted({"maps.wgsl": SOURCES["maps.wgsl"].replace("abs", "trunc").replace("ABS", "TRUNC")})
    kernels = yaml.safe_load(Path("kernels.yaml").read_text())["kernels"]
    assert [kernel["ops"] for kernel in kernels.values()] == [["exp"], ["trunc"]]
    assert checked("kernels.yaml").status == 0


def test_a_template_is_given_no_function_that_takes_a_param(drafted, checked):
    source = """
__device__ float op_abs(float x) { return fabsf(x); }
__device__ float op_trunc(float x) { return truncf(x); }
__device__ float op_leaky_relu(float x, float slope) { return x > 0 ? x : slope * x; }
template <float (*op)(float)> __global__ void unary_kernel(const float *x, float *dst, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) dst[i] = op(x[i]);
}"""
    text = drafted({"unary.cu": source})
    assert "op_abs" in text and "op_trunc" in text and "op_leaky_relu" not in text
    assert checked("kernels.yaml", "--as-cpp").status == 0

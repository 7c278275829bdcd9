"""Each header compiles with every switch in use. Those that run on a CPU give the right values."""

import ctypes
import math
import re
import subprocess

import pytest

from rlxops_codegen.reading.spec import load_spec
from support import feature_ops, references
from support.native_builds import run
from support.processes import run_python
from support.spec_folder import FEATURES, NATIVE, REAL, SpecFolder
from support.switches import AS_C, AS_CPP, AS_METAL, STRICT, compile_switches, find_switches
from support.tools import missing, require_program

EXTENSIONS = {"c": "h", "cuda": "cuh", "hip": "hip", "glsl": "glsl", "msl": "metal", "opencl": "cl"}
BUILDS = {
    "c99-gcc": ("c", "gcc", AS_C),
    "c99-clang": ("c", "clang", AS_C),
    "c++-gcc": ("c", "g++", AS_CPP),
    "c++-clang": ("c", "clang", AS_CPP),
    "msl-gcc": ("msl", "g++", AS_METAL),
}


class Generated:
    def __init__(self, folder, source):
        self.folder = SpecFolder(folder, source).generate()
        self.model = load_spec(self.folder.spec)
        self.prefix = self.model.project.prefix
        self._builds = {}

    def header(self, language):
        package = self.folder.out / self.model.project.package
        return package / language / f"{self.prefix}_ops.{EXTENSIONS.get(language, language)}"

    def switches(self, build):
        if build not in self._builds:
            language, compiler, flags = BUILDS[build]
            folder = self.folder.root / build
            folder.mkdir(exist_ok=True)
            self._builds[build] = compile_switches(self.header(language), compiler, flags, folder)
        return self._builds[build]

    def op(self, family_name, name):
        [family] = [family for family in self.model.families if family.name == family_name]
        [op] = [op for op in family.ops if op.name == name]
        defaults = [default for _, default in op.function.params]
        return op.ids, defaults + [0] * (family.param_slots - len(defaults))


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return Generated(tmp_path_factory.mktemp("real"), REAL)


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    return Generated(tmp_path_factory.mktemp("features"), FEATURES)


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return Generated(tmp_path_factory.mktemp("native"), NATIVE)


@pytest.fixture(params=["real", "features", "native"])
def each(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("language", EXTENSIONS)
def test_every_scheme_has_its_constants_and_switches(each, language):
    lines = each.header(language).read_text(encoding="ascii").splitlines()
    names = {switch.name for switch in find_switches(each.header(language))}
    parts = {
        "unary": ["_backward"],
        "binary": ["_backward_a", "_backward_b"],
        "compare": [],
        "reduce": ["_start", "_finish", "_start_u32"],
    }
    for family in each.model.families:
        for scheme in family.schemes:
            stem = f"{each.prefix}_{family.name}_{scheme.name}"
            for part in ["", "_i32", "_u32", "_takes_integers", *parts[family.kind.value]]:
                assert stem + part in names
            for op in family.ops:
                assert f"#define {stem}_{op.name} {op.ids[scheme.name]}".upper() in map(
                    str.upper, lines
                )


@pytest.mark.parametrize("build", BUILDS)
def test_it_compiles_without_warnings_and_an_unknown_id_gives_nan(each, build):
    for name, switch in each.switches(build).items():
        for unknown in (-1, 65536, 2**31 - 1):
            result = switch(unknown, *[3] * (len(switch.argtypes) - 1))
            is_float = switch.restype in (ctypes.c_float, ctypes.c_double)
            assert math.isnan(result) if is_float else result == 0, name


@pytest.mark.parametrize("build", BUILDS)
def test_every_feature_computes_float32(features, build):
    for family, op, rows, expected in feature_ops.float_cases():
        switch = features.switches(build)[f"toy_{family}_only"]
        ids, params = features.op(family, op)
        found = [switch(ids["only"], *row, *params) for row in rows]
        assert found == pytest.approx(expected, rel=1e-7), op


@pytest.mark.parametrize("build", BUILDS)
def test_integer_bodies_compute_every_width(features, build):
    for element in ("i32", "u32") if build.startswith("msl") else feature_ops.INTEGER_TYPES:
        for family, op, rows, expected in feature_ops.integer_cases(element):
            switches, number = features.switches(build), features.op(family, op)[0]["only"]
            assert switches[f"toy_{family}_only_takes_integers"](number)
            found = [switches[f"toy_{family}_only_{element}"](number, *row) for row in rows]
            assert found == expected, (op, element)


def test_backward_and_reduction_switches(features):
    switches = features.switches("c99-gcc")
    assert switches["toy_activation_only_backward"](4, 1.5, 2, 5, 0) == 2 * (5 + 4 * 1.5)
    assert math.isnan(switches["toy_activation_only_backward"](3, math.nan, 1, 2, 0))
    assert switches["toy_activation_only_backward"](6, math.inf, 1, 0, 0) == 0
    assert switches["toy_binary_only_backward_a"](4, 3, 5, 2, 0) == 12
    assert switches["toy_binary_only_backward_b_f64"](2, 3, 5, 2, 0.1) == 0.2
    assert switches["toy_reduce_only_start"](1) == 0
    assert switches["toy_reduce_only"](0, 2, -3) == 3
    assert switches["toy_reduce_only_finish"](1, 12, 3) == 3
    assert switches["toy_reduce_only_finish"](0, 12, 3) == 12
    assert not switches["toy_reduce_only_takes_integers"](1)


@pytest.mark.parametrize("build", ["c99-gcc", "msl-gcc"])
def test_an_op_gives_the_same_value_in_each_of_its_schemes(real, build):
    switches = real.switches(build)
    values = {}
    for op in real.model.families[0].ops:
        ids, params = real.op("activation", op.name)
        found = {switches[f"rlx_activation_{s}"](n, 0.75, *params).hex() for s, n in ids.items()}
        [values[op.name]] = map(float.fromhex, found)
    assert values["gelu"] == pytest.approx(0.75 * (1 + math.erf(0.75 / math.sqrt(2))) / 2)
    assert values["tan"] == pytest.approx(math.tan(0.75))


@pytest.mark.parametrize("build", ["c99-gcc", "msl-gcc"])
def test_native_math_computes_each_function(native, build):
    switch = native.switches(build)["own_one_only"]
    for op in native.model.families[0].ops:
        found = [switch(op.ids["only"], x) for x in (0.25, 1.5)]
        if op.built_in:
            assert found == pytest.approx(references.unary(op.built_in, [0.25, 1.5]), rel=1e-5)
        else:
            expected = [math.sinh(x) + math.hypot(x, 2) + -7 % x for x in (0.25, 1.5)]
            assert found == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("language", "call", "lacking"),
    [
        ("c", "erfcf(x_)", None),
        ("cuda", "sinf(x_)", None),
        ("opencl", "erfc(x_)", None),
        ("glsl", "atan(a_, b_)", "erfc, fmod, hypot, log1p"),
        ("wgsl", "atan2(a_, b_)", "erfc, fmod, hypot, log1p"),
        ("msl", "metal::fmod(a_, b_)", "erfc, hypot, log1p"),
    ],
)
def test_native_math_calls_the_platform_and_states_no_bound(native, language, call, lacking):
    text = native.header(language).read_text(encoding="ascii")
    assert f"    return {call};" in text
    assert "no error bound is promised" in text and "bounds need" not in text
    assert re.findall(r"kernels compute: (.*)\.", text) == ([lacking] if lacking else [])
    assert ("polynomial" in text) == (lacking is not None)
    assert "two_over_pi" not in text


@pytest.mark.parametrize("language", [*EXTENSIONS, "wgsl"])
def test_a_header_states_what_its_bounds_need(real, language):
    assert "// The error bounds need " in real.header(language).read_text(encoding="ascii")[:900]


def test_clang_keeps_the_sign_of_a_zero(real, tmp_path):
    main = 'int main(int n, char **a) { printf("%g %g", rlx_gelu(n - 1), rlx_gelu(-(n - 1.f))); }'
    (tmp_path / "a.c").write_text(f'#include <stdio.h>\n#include "{real.header("c")}"\n{main}\n')
    run(require_program("clang"), "-O2", "-ffp-contract=off", "a.c", "-lm", cwd=tmp_path)
    assert run(tmp_path / "a.out") == "0 -0"


@pytest.mark.parametrize("build", [name for name in BUILDS if name.startswith("c")])
def test_c_headers_can_be_pasted_beside_another_prefix(real, native, build):
    _, compiler, flags = BUILDS[build]
    headers = [*sorted(real.header("c").parent.iterdir()), native.header("c")]
    text = "".join(header.read_text(encoding="ascii") for header in headers)
    text += "float both(float x) { return rlx_gelu(x) + own_soft(x); }\n"
    run(require_program(compiler), *flags, *STRICT, "-fsyntax-only", "-", input=text)


@pytest.mark.parametrize("language", [*EXTENSIONS, "wgsl"])
def test_every_name_that_a_header_defines_has_the_prefix(native, language):
    """So no header clashes with another prefix's."""
    defined = re.compile(
        r"^#define (\w+)|^(?:typedef struct .* |struct )(\w+)[ ;](?:$|\{)"
        r"|^\w[\w <>]* (\w+)(?:\(|\[| =|:)"
    )
    lines = native.header(language).read_text(encoding="ascii").splitlines()
    found = [defined.match(line) for line in lines if re.match(r"#define|\w", line)]
    assert len(found) > 100 and all(found)
    assert {match[match.lastindex][:4].lower() for match in found} == {"own_"}


def calling_every_switch(header, qualifier, pointee):
    """The header, and a kernel that passes its switches a run-time opcode."""
    calls = [switch.call("op", "({type})data[{index}]") for switch in find_switches(header)]
    assert calls
    stores = "".join(f"    data[{i + 8}] = (float){call};\n" for i, call in enumerate(calls))
    kernel = f"{qualifier} void every_switch(int op, {pointee} *data) {{\n{stores}}}\n"
    return header.read_text(encoding="ascii") + kernel


def test_hip_compiles_through_hiprtc(each, tmp_path):
    path = tmp_path / "kernel.hip"
    path.write_text(calling_every_switch(each.header("hip"), 'extern "C" __global__', "float"))
    # Apart from the tests that load PoCL, whose Clang clashes with hiprtc's.
    printed = run_python(
        f"""
        from rlxops_backends.hip import compiler
        try:
            print(b"every_switch" in compiler.build(open({str(path)!r}).read(), "gfx90a"))
        except rx.DeviceUnavailableError as error:
            print(error)
        """
    )
    if "does not load" in printed:
        missing(printed)
    assert printed == "True"


def test_opencl_compiles_without_warnings(each):
    text = calling_every_switch(each.header("opencl"), "__kernel", "__global float")
    command = [require_program("clang"), "-x", "cl", "-cl-std=CL1.2", "-fsyntax-only", "-"]
    command += ["-Wall", "-Wno-unused-function"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_wgsl_is_valid_as_a_whole(each):
    from support.devices import require_device

    require_device("gpu")
    import wgpu

    code = each.header("wgsl").read_text(encoding="ascii")
    assert code.count("(op: u32") > 20
    module = wgpu.utils.get_default_device().create_shader_module(code=code)
    assert module.get_compilation_info_sync() == []


def test_cuda_compiles_through_nvrtc(each):
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        missing(f"NVRTC is not installed: {error}")
    text = calling_every_switch(each.header("cuda"), 'extern "C" __global__', "float")
    _, program = nvrtc.nvrtcCreateProgram(text.encode(), b"k.cu", 0, [], [])
    options = [b"--fmad=false", b"--gpu-architecture=compute_80"]
    [status] = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    assert log.strip(b" \0").decode() == ""
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS


@pytest.mark.parametrize(("target", "version"), [("-V", 450), ("-G", 430)], ids=["vulkan", "gl"])
def test_glsl_compiles_through_glslang(each, target, version, tmp_path):
    header = each.header("glsl")
    calls = [switch.call("op", "{type}(data[{index}])") for switch in find_switches(header)]
    lines = [
        f"#version {version}",
        header.read_text(encoding="ascii"),
        "layout(local_size_x = 64) in;",
        "layout(std430, binding = 0) buffer Data { uint op; float data[]; };",
        "void main() {",
        *(f"    data[{index + 8}] = float({call});" for index, call in enumerate(calls)),
        "}",
    ]
    (tmp_path / "k.comp").write_text("\n".join(lines))
    command = [require_program("glslangValidator"), target, "k.comp", "-o", "k.spv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "k.comp")
    assert (tmp_path / "k.spv").stat().st_size


# As <windows.h> defines them, and other system headers and drivers.
TAKEN_WORDS = "near far small hyper interface pascal cdecl linux unix packed image1d_t half gl"


def test_no_macro_of_a_system_header_meets_a_name_of_the_spec(real, tmp_path):
    macros = "".join(f"#define {word} @\n" for word in TAKEN_WORDS.split())
    (tmp_path / "after.h").write_text(macros + real.header("c").read_text(encoding="ascii"))
    switches = compile_switches(tmp_path / "after.h", "gcc", AS_C, tmp_path)
    ids, params = real.op("activation", "tan")
    found = switches["rlx_activation_relu_first"](ids["relu_first"], 0.75, *params)
    assert found == pytest.approx(math.tan(0.75))

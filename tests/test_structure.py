"""Rules that hold across the source: who imports whom, and who reads the environment."""

import ast
import graphlib
import re

import pytest

import rlxops as rx
from rlxops_codegen.reading.spec import load_spec
from rlxops_generated import abi, functions, opcodes
from support.spec_folder import REAL, ROOT

FOLDERS = {
    "rlxops_codegen": "codegen",
    "rlxops_generated": "generated",
    "rlxops": "runtime",
    "rlxops_backends": "backends",
    "rlxops_tools": "tools",
}
MAY_IMPORT = {
    "rlxops_codegen": set(),
    "rlxops_generated": set(),
    "rlxops": {"rlxops_generated", "rlxops_codegen"},
    "rlxops_backends": {"rlxops", "rlxops_generated", "rlxops_codegen"},
    "rlxops_tools": set(FOLDERS),
}
# From the bottom. Each part imports only those before it, and one that is not listed comes last.
LAYERS = {
    "rlxops_codegen": """records diagnostics files thread_locks evidence console expr yaml_nodes
        matrix keywords model stored code_hashes symbols languages printing reading program lock
        lower user_code manifest emit output cli""",
    "rlxops": "errors base env core backend _binding cpu _interop _api torch jax",
    "rlxops_backends": """disk_cache kernels shaders graphs _cache_folders _libraries _signals
        _clang _mesa _gl_context""",
    "rlxops_tools": """arguments junit outputs cli hosts devices env init_from init audit sweep
        verify fit bench hardware""",
    "rlxops_tools.verify": "oracle host_emulation user_op_check user_kernels parity row_op_check",
}
CATALOG_READER = "runtime/rlxops/env.py"
WAYS_TO_THE_ENVIRONMENT = {"environ", "environb", "getenv", "getenvb", "putenv", "expandvars"}
IN_C = re.compile(r"\b(_*(secure_)?getenv|_*environ|_NSGetEnviron)\b")


def sources(*suffixes):
    paths = (path for folder in FOLDERS.values() for path in (ROOT / folder).rglob("*"))
    found = {p.relative_to(ROOT).as_posix(): p for p in paths if p.suffix in suffixes}
    return {name: path.read_text(encoding="utf-8") for name, path in sorted(found.items())}


@pytest.fixture(scope="module")
def trees():
    return {name: ast.parse(text) for name, text in sources(".py").items()}


def imported_packages(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.fixture(scope="module")
def imports(trees):
    """By module: each module of ours that it imports anywhere, with the name that it takes."""
    names = {p: p.split("/", 1)[1][:-3].replace("/", ".").removesuffix(".__init__") for p in trees}
    modules = {name for name in names.values() if name.partition(".")[0] in FOLDERS}

    def of(tree):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((alias.name, "") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level
                for name in (alias.name for alias in node.names):
                    is_module = f"{node.module}.{name}" in modules
                    yield (f"{node.module}.{name}", "") if is_module else (node.module, name)

    return {
        names[path]: {pair for pair in of(tree) if pair[0] in modules}
        for path, tree in trees.items()
        if names[path] in modules
    }


def reads_the_environment(tree):
    names = {getattr(node, key, None) for node in ast.walk(tree) for key in ("attr", "name")}
    return not names.isdisjoint(WAYS_TO_THE_ENVIRONMENT)


def test_imports_run_one_way(trees):
    edges = {
        (name, name.split("/")[1], imported)
        for name, tree in trees.items()
        for imported in imported_packages(tree)
        if imported in FOLDERS
    }
    assert ("runtime/rlxops/env.py", "rlxops", "rlxops_generated") in edges
    assert [edge for edge in edges if edge[2] not in {edge[1], *MAY_IMPORT[edge[1]]}] == []


@pytest.mark.parametrize("package", LAYERS)
def test_a_layer_imports_only_those_below_it(imports, package):
    order = LAYERS[package].split()

    def height(module):
        part = module.removeprefix(package).removeprefix(".").partition(".")[0]
        return order.index(part) if part in order else len(order)

    inside = {module for module in imports if f"{module}.".startswith(f"{package}.")}
    assert {f"{package}.{part}" for part in order} <= inside
    edges = [
        (module, used)
        for module in inside
        for used, _ in imports[module]
        if used in inside - {package}
    ]
    assert edges and [(a, b) for a, b in edges if height(b) > height(a)] == []


def test_no_modules_import_each_other_in_a_circle(imports):
    graph = {module: {used for used, _ in pairs} - {module} for module, pairs in imports.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(imports)


def test_no_package_imports_what_is_private_to_another(imports):
    foreign = [
        (module, f"{used}.{name}")
        for module, pairs in imports.items()
        for used, name in pairs
        if used.partition(".")[0] != module.partition(".")[0]
    ]
    assert foreign and [pair for pair in foreign if "._" in pair[1]] == []


def test_python_reads_the_environment_through_the_catalog_only(trees):
    assert [name for name, tree in trees.items() if reads_the_environment(tree)] == [CATALOG_READER]


@pytest.mark.parametrize(
    "code", ["import os as o; o.environ['A']", "from os import getenv as g", "os.getenv('A')"]
)
def test_each_way_to_the_environment_is_seen(code):
    assert reads_the_environment(ast.parse(code))


def test_c_does_not_read_the_environment():
    texts = sources(".c", ".h", ".j2", ".cu", ".cuh")
    assert "runtime/native/threads.c" in texts and IN_C.search('secure_getenv("A")')
    assert [name for name, text in texts.items() if IN_C.search(text)] == []


def test_the_active_variables_are_exactly_those_that_code_names(trees):
    active = {v.name for v in rx.env.CATALOG if v.status == "active" and not v.alias_of}
    catalog = {variable.name for variable in rx.env.CATALOG}
    named = {
        node.value
        for name, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and not name.startswith("generated/")
    }
    assert named & catalog == active


class TestReservedNames:
    """An op that took one of these names would replace it, or fail to compile."""

    @pytest.fixture
    def reserved(self):
        return set(load_spec(REAL).project.reserved)

    def test_they_cover_the_python_api(self, reserved):
        from_spec = {*functions.__all__, *vars(opcodes)}
        modules = {path.stem for path in (ROOT / "runtime/rlxops").glob("[a-z]*.py")}
        public = {name for name in {*vars(rx), *modules} if not name.startswith("_")}
        assert {"unary", "env", "Device"} <= public
        assert public - from_spec - reserved == set()

    def test_they_cover_the_c_abi_and_the_catalog_headers(self, reserved):
        headers = ROOT / "generated/rlxops_generated/c"
        texts = [(headers / name).read_text() for name in ("rlx_devices.h", "rlx_env.h")]
        names = set(re.findall(r"\brlx_\w+", " ".join([abi.DECLARATIONS, *texts])))
        assert {"rlx_unary", "rlx_parse_device"} <= names
        assert names - reserved == set()

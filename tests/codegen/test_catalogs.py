"""devices.yaml and env.yaml: their faults, their C headers, and how far one edit reaches."""

import json
import shutil
import subprocess

import pytest

import rlxops as rx
from rlxops.core import native
from support.spec_folder import REAL, ROOT, SpecFolder, python_without_hooks
from support.tools import require_program

DEVICES = """\
version: 1
devices:
  abacus:
    aliases: [beads, counting-frame]
  rule:
    aliases: [slide]
    schemes: {unary: later}
auto: [rule, abacus]
groups:
  wooden: {devices: [abacus]}
"""
VARIABLES = """\
version: 1
variables:
  TOY_LOUD: {summary: Talks., group: talk, type: bool, default: off}
  TOY_ROWS: {summary: Rows., group: size, type: int, minimum: 1, default: 4}
  TOY_MOOD: {summary: Mood., group: talk, type: choice, values: [on, calm], default: calm}
  TOY_HOME: {summary: Home., group: size, type: device, default: rule}
  TOY_NOISY: {summary: Talks too., group: talk, type: bool, alias_of: TOY_LOUD}
  TOY_OLD: {summary: Gone., group: talk, type: bool, status: removed, replaced_by: TOY_LOUD}
"""
# (text in the file, what it becomes, the one fault)
DEVICE_EDITS = [
    ("[slide]", "[beads]", "6:15: the name 'beads' is claimed by both 'abacus' and 'rule'"),
    ("[slide]", "[abacus]", "6:15: the name 'abacus' is claimed by both 'abacus' and 'rule'"),
    ("wooden:", "slide:", "10:3: the name 'slide' is claimed by both 'rule' and a group"),
    ("[slide]", "[auto]", "6:15: 'auto' is reserved for the automatic choice"),
    ("[slide]", "[Slide]", "6:15: expected a name of lower-case letters, digits, - and _, found"),
    ("[slide]", "['a:1']", "6:15: expected a name of lower-case letters, digits, - and _, found"),
    ("[slide]", "slide", "6:14: expected a list, found 'slide'"),
    ("aliases: [slide]", "alias: []", "6:5: unknown key 'alias'; did you mean 'aliases'?"),
    ("aliases: [slide]", "bench_label: x", "6:18: 'x' must be an alias, so that it parses"),
    ("unary: later", "unary: lator", "7:22: unknown scheme 'lator' for unary; did you mean"),
    ("unary: later", "unery: later", "7:15: unknown call 'unery'; did you mean 'unary'?"),
    ("[rule, abacus]", "[rule, abakus]", "8:14: unknown device 'abakus'; did you mean 'abacus'?"),
    ("[rule, abacus]", "[rule, rule]", "8:14: 'rule' is listed twice"),
    ("[abacus]}", "[loom]}", "10:22: unknown device 'loom'; expected one of: abacus, rule"),
]
VARIABLE_EDITS = [
    ("TOY_ROWS", "TOY_LOUD", "4:3: duplicate key 'TOY_LOUD'"),
    ("TOY_ROWS", "toy_rows", "4:3: expected a name of capitals, digits and underscores, found"),
    ("summary: Rows., ", "", "4:13: missing key 'summary'"),
    ("type: int", "type: integer", "4:49: unknown value 'integer'; did you mean 'int'?"),
    ("default: off", "default: maybe", "3:65: unknown value 'maybe' for the default; expected one"),
    ("default: 4", "default: 0", "4:75: 0 is outside 1.."),
    ("default: 4", "default: 010", "4:75: '010' is ambiguous"),
    ("default: 4", "maximum: 0", "4:75: the maximum is below the minimum"),
    ("default: off", "minimum: 0", "3:56: 'minimum' is for the type int"),
    ("default: calm", "default: clam", "5:86: unknown value 'clam' for the default; did you mean"),
    (" values: [on, calm],", "", "5:49: a choice needs 'values'"),
    ("default: rule", "default: loom", "6:66: unknown value 'loom' for the default; expected one"),
    ("of: TOY_LOUD", "of: TOY_LOD", "7:71: unknown variable 'TOY_LOD'; did you mean"),
    ("of: TOY_LOUD", "of: TOY_NOISY", "7:71: 'TOY_NOISY' is itself an alias"),
    ("of: TOY_LOUD", "of: TOY_OLD", "7:71: 'TOY_OLD' is itself removed"),
    ("of: TOY_LOUD", "of: TOY_ROWS", "7:71: an alias has the type and status of its variable"),
    ("of: TOY_LOUD", "of: TOY_LOUD, default: on", "7:71: an alias takes its default from"),
    (" status: removed,", "", "8:67: 'replaced_by' needs 'status: removed'"),
]
EDITS = [("devices.yaml", *edit) for edit in DEVICE_EDITS]
EDITS += [("env.yaml", *edit) for edit in VARIABLE_EDITS]

PROGRAM = r"""
#include <stdio.h>
#include "rlx_devices.h"
#include "rlx_env.h"
#include "rlx_ops.h"

static const char *shown(const char *text) { return text ? text : "-"; }

int main(int count, char **names) {
    for (int i = 1; i < count; i++) printf("%s ", shown(rlx_parse_device(names[i])));
    printf("%s\n%s %s\n", shown(rlx_parse_device(NULL)), RLX_DEVICE_CUDA, RLX_ENV_RLX_DEVICE);
    for (const char *const *each = rlx_device_auto_order(); *each; each++) printf("%s ", *each);
    const rlx_env_variable *v;
    for (size_t i = 0; (v = rlx_env_catalog(i)); i++)
        printf("\n%s|%s|%s|%s|%s|%s", v->name, v->group, v->type, v->status, v->summary,
               shown(v->alias_of));
    return 0;
}
"""


@pytest.fixture
def folder(folder):
    folder.write("devices.yaml", DEVICES)
    folder.write("env.yaml", VARIABLES)
    return folder


def run_c(compiler, flags, headers, source, scratch, *arguments):
    (scratch / "main.txt").write_text(source)
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{headers}"]
    command = [require_program(compiler), *flags.split(), *strict, "main.txt", "-o", "main", "-lm"]
    built = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return subprocess.check_output([scratch / "main", *arguments], encoding="utf-8")


@pytest.mark.parametrize(("name", "old", "new", "fault"), EDITS, ids=[edit[-1] for edit in EDITS])
def test_one_mistake_is_one_fault(folder, name, old, new, fault):
    folder.edit(old, new, name)
    [found] = folder.faults()
    assert found.startswith(f"{name}:{fault}")


def test_an_alias_claimed_twice_is_shown_with_both_places(folder):
    folder.edit("[slide]", "[beads]", "devices.yaml")
    run = folder.gen()
    assert run.status == 2 and not folder.out.exists()
    assert "spec/devices.yaml:4:15: note: 'abacus' has it here" in run.err


@pytest.mark.parametrize(
    ("name", "old", "new", "outputs"),
    [
        ("devices.yaml", "[slide]", "[slide, stick]", "devices.py toy_devices.h devices.md"),
        ("env.yaml", "TOY_ROWS", "TOY_LINES", "environment.py toy_env.h environment.md"),
    ],
)
def test_the_drift_check_covers_the_table_the_header_and_the_page(folder, name, old, new, outputs):
    folder.generate().edit(old, new, name)
    run = folder.gen("--check", "--json")
    stale = {path.rpartition("/")[2] for path in json.loads(run.out)["stale"]}
    assert (run.status, stale) == (1, {*outputs.split(), "spec.json", "manifest.txt"})
    assert folder.generate().gen("--check").status == 0


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", "-xc -std=c99"), ("clang", "-xc++")])
def test_the_c_headers_agree_with_python(tmp_path, compiler, flags):
    names = {name: kind.label for kind in rx.Device for name in (kind.label, *kind.aliases)}
    names |= {f" \t{name.upper()}\r\n": label for name, label in names.items()}
    names |= dict.fromkeys(["", " ", "cud", "cudaa", "cu da", "cuda x", "cuda:1", "auto"], "-")
    headers = ROOT / "generated/rlxops_generated/c"
    printed = run_c(compiler, flags, headers, PROGRAM, tmp_path, *names)
    labels, macros, order, *rows = printed.splitlines()
    assert labels.split() == [*names.values(), "-"]
    assert (macros, order) == ("cuda RLX_DEVICE", "cuda metal mlx rocm gpu vulkan cpu ")
    fields = [(v.name, v.group, v.type, v.status, v.summary, v.alias_of) for v in rx.env.CATALOG]
    assert rows == ["|".join(field or "-" for field in row) for row in fields]


def test_a_summary_stays_text_in_the_c_header(folder):
    summary = '"); */ \\ ??/ %s é1'
    folder.edit("Talks.", json.dumps(summary), "env.yaml")
    source = """
        #include <stdio.h>
        #include "toy_env.h"
        int main(void) {
            const toy_env_variable *first = toy_env_catalog(0), *last = toy_env_catalog(5);
            printf("%s|%s|%s", first->summary, first->default_value, last->replaced_by);
        }
    """
    headers = folder.generate().out / "toy_tables/c"
    printed = run_c("gcc", "-xc -std=c99", headers, source, folder.root)
    assert printed == f"{summary}|off|TOY_LOUD"


class TestOneEditToTheRealSpec:
    ADDED = """\
  RLX_PROBE_DIR: {summary: A folder., group: probe, type: path, default: /scratch}
  RLX_PROBE_ON: {summary: A second name., group: probe, type: device, alias_of: RLX_DEVICE}
  RLX_PROBE_OLD: {summary: Gone., group: probe, type: int, status: removed, replaced_by: RLX_DEVICE}
"""

    @pytest.fixture(scope="class")
    @classmethod
    def python(cls, tmp_path_factory):
        """Runs Python on the edited spec's tables, with the native library as it is."""
        folder = SpecFolder(tmp_path_factory.mktemp("edited"), REAL)
        folder.edit("[nvidia]", "[nvidia, green-team]", "devices.yaml")
        folder.write("env.yaml", folder.read("env.yaml") + cls.ADDED)
        folder.generate()
        shutil.copytree(ROOT / "runtime/rlxops", folder.root / "rlxops")
        shutil.copy(native.find_library(), folder.root / "rlxops")
        command, environment = python_without_hooks(
            folder.root, folder.out, ROOT / "tools", ROOT / "codegen", ROOT / "backends"
        )

        def python(*arguments, **variables):
            options = {"env": environment | variables, "capture_output": True, "text": True}
            done = subprocess.run([*command, *arguments], **options)
            assert done.returncode == 0, done.stderr
            return done

        return python

    def test_a_new_alias_and_a_new_variable_work(self, python):
        program = (
            "import rlxops as r; print(r.parse_device('Green-Team'), r.env.get('RLX_PROBE_DIR'))"
        )
        assert python("-c", program).stdout == "cuda /scratch\n"

    def test_an_alias_steers_calls_as_its_variable_does(self, python):
        program = """if True:
            import os, rlxops as rx
            print(rx.relu(-1.0))
            os.environ["RLX_PROBE_ON"] = "tpu"
            try:
                rx.relu(-1.0)
            except rx.DeviceUnavailableError as error:
                print(error)
        """
        assert python("-c", program, RLX_PROBE_ON="cpu").stdout.startswith("0.0\ntpu is not")

    def test_a_removed_variable_warns_once_with_its_replacement(self, python):
        program = """if True:
            import rlxops as rx
            rx.relu(1.0), rx.relu(1.0)
            try:
                rx.env.get("RLX_PROBE_OLD")
            except rx.EnvError as error:
                print(error)
        """
        done = python("-Walways", "-c", program, RLX_PROBE_OLD="anything")
        removal = "RLX_PROBE_OLD has been removed (set RLX_DEVICE instead)"
        assert done.stdout == f"{removal}\n"
        assert done.stderr.count(f"EnvWarning: {removal}, and has no effect") == 1

    def test_the_command_lists_them(self, python):
        done = python("-m", "rlxops_tools", "env", "--group", "probe", RLX_PROBE_OLD="7")
        assert done.stdout.splitlines()[1::2] == [
            "  RLX_PROBE_DIR = /scratch  [default]",
            "  RLX_PROBE_ON = (unset)  [default; an alias of RLX_DEVICE]",
            "  RLX_PROBE_OLD = 7  [set; removed; use RLX_DEVICE]",
        ]

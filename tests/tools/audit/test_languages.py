"""In these sources, R_ names are read and S_ names are set. NO_ names are neither."""

import re

import pytest

SOURCES = {
    "a.cu": r"""
#define PRE "R_"
#define JOINED PRE "JOINED"
char *getenv(const char *name);
static const char *name = "NO_SHADOWED";
bool flag(const char *name) { return getenv(name); }
void f() {  // getenv("NO_COMMENT")
    int n = 1'000; char quote = '"'; puts(R"x(getenv("NO_RAW"))x");
    std::getenv(
        "R_LINES"); _wgetenv(L"R_WIDE"); getenv(R"(R_RAW)"); getenv(JOINED); flag("R_WRAPPED");
    setenv("S_A", "1", 1); putenv((char *)"S_B=1");
    const char *all[] = {"R_FIRST", "R_LAST", NULL};
    for (int i = 0; all[i]; i++) getenv(all[i]), getenv(i > 1 ? "R_THEN" : "R_ELSE");
    for (auto each : {"R_ONE", "R_TWO"}) getenv(each);
    std::string kept(getenv(JOINED));
#define IN_A_MACRO(x) puts("getenv(\"NO_TEXT\")"), getenv("R_MACRO")
#if 0
    getenv("NO_DISABLED");
#endif
}""",
    "a.rs": """
use std::env::{self, var_os as look};
const KEY: &str = "R_CONST";
/* /* */ env::var("NO_NESTED") */
fn f<'a>(key: &'a str) {
    env::var(key); look(KEY); option_env!("R_OPTION"); env!(r#"R_RAW"#); flag!("R_MACRO");
    assert!(env::var("R_IN_A_MACRO").is_ok()); libc::getenv(b"R_BYTES\\0".as_ptr());
    Command::new("x").env("S_A", "1").envs([("S_B", "1")]); graph.var("NO_METHOD");
}
struct Options { #[arg(env = "R_NAMED")] a: u8, #[arg(long, env)] #[doc = ""] pub r_field: u8 }
// R_FIELD""",
    "a.cs": """
class Keys { public const string Mode = "R_CONST"; }
class A { void F(string key) {
    Log($"x {Environment.GetEnvironmentVariable(Keys.Mode)} GetEnvironmentVariable(\\"NO_A\\")");
    Environment.GetEnvironmentVariable(@"R_VERBATIM"); Environment.GetEnvironmentVariable(key);
    Environment.SetEnvironmentVariable("S_A", "1"); info.Environment["S_B"] = "1";
} }""",
    "a.go": """package a
const (
    other = "NO_OTHER"
    mode = "R_CONST"
)
func f(other string) {
    os.Getenv(mode); os.LookupEnv(`R_RAW`); os.Getenv(other)
    cmd.Env = append(os.Environ(), "S_A="+a.b().c())
    os.ExpandEnv("${R_EXPANDED} %NO_WINDOWS%")
}""",
    "a.py": """
import os as system
from os import environ, getenv as look
KEY = "R_" + "CONST"
def f(name):
    '''look("NO_DOC")'''
    print(f"{environ['R_IN_TEXT']}", look(KEY), look(f"NO_{name}"), "R_IN" in system.environ)
    child = environ.copy()
    child["S_A"] = flag("R_WRAPPED")
    environ.update(S_B="1")
    return [look(each) for each in ("R_ONE", "R_TWO")]
class Settings:
    def __init__(self, given=environ):
        self.all = environ.copy()
        run(given["R_DEFAULT"], env=dict(S_C=self.all.get("R_ATTRIBUTE")))
        mine = {"S_D": "1"}
        run("x", env=mine)
def wsgi(environ):
    return environ["NO_PARAMETER"]""",
    "a.sh": """
R_DEFAULT=${R_DEFAULT:-1}
f() { local NO_LOCAL=1; echo "$NO_LOCAL $NO_LATER $(echo "$R_NESTED")" '$NO_QUOTED'; }
NO_LATER=1  # $NO_COMMENT
for NO_LOOP in a; do echo $NO_LOOP $((R_SUM + 1)) ${!pointer}; done
export S_A=1; S_B=1 env S_C=1 make NO_ARGUMENT=1
cat <<END; cat <<'END'
it's $R_DOCUMENT
END
$NO_DOCUMENT
END
""",
}


@pytest.mark.parametrize("name", SOURCES)
def test_reads_and_writes_are_found_and_nothing_else(audit, name):
    report = audit({name: SOURCES[name]}, "--reader", "flag")
    text = SOURCES[name].replace('PRE "J', '"R_J').replace('R_" + "', "R_")
    wanted = {(n, "read" if n[0] == "R" else "set") for n in re.findall(r"\b[RS]_\w+", text)}
    assert {(use["name"], use["access"]) for use in report["uses"]} == wanted
    assert len(report["computed"]) == 1


def test_constants_and_shell_variables_cross_files(audit):
    files = {
        "include/keys.h": 'namespace keys { constexpr char kMode[] = "A"; }',
        "a.cc": "int n = cfg::number(0, keys::kMode), m = other::number(0, keys::kMode);",
        "pkg/keys.py": "MODE = 'B'",
        "pkg/b.py": "import os\nfrom .keys import MODE\nos.getenv(MODE)",
        "lib.sh": "OWN=1",
        "run": "#!/bin/sh\n. ./lib.sh\necho $OWN $C",
    }
    uses = audit(files, "--reader", "cfg::number:2")["uses"]
    found = [(use["file"], use["line"], use["name"]) for use in uses]
    assert found == [("a.cc", 1, "A"), ("pkg/b.py", 3, "B"), ("run", 3, "C")]


def test_a_function_that_is_handed_on_gets_a_note(audit):
    files = {
        "a.rs": "use std::env::{self, var};\nfn f(var: u8) { g(var); NAMES.map(env::var_os); }",
        "a.go": "func f() { os.Expand(text, os.Getenv) }",
    }
    assert [each["expression"] for each in audit(files)["computed"]] == ["os.Getenv", "env::var_os"]

"""YAML as people save it, and the limits on what is read."""

import pytest

from support.spec_folder import SpecFolder, snapshot

SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no-last-newline": str.rstrip,
    "document-markers": lambda text: f"%YAML 1.2\n---\n{text}...\n",
    "empty-last-document": lambda text: f"{text}---\n",
    "comments": lambda text: text.replace("\n", "  # é: {\n"),
    "trailing-spaces": lambda text: text.replace("\n", "  \n"),
    "trailing-tabs": lambda text: text.replace("\n", "\t\n"),
    "tab-before-comment": lambda text: text.replace("\n", "\t# why\n"),
    "tab-after-colon": lambda text: text.replace(": ", ":\t"),
    "no-break-spaces": lambda text: text.replace(" ", "\xa0"),
    "indented": lambda text: text.replace("\n", "\n  ").replace("version", "  version"),
    "quoted-numbers": lambda text: text.replace("version: 2", 'version: "2"'),
}
EXPANSION = "with aliases expanded, the file exceeds 100,000 values or 4 MiB of text"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return snapshot(SpecFolder(tmp_path_factory.mktemp("plain")).generate().out)


@pytest.mark.parametrize("form", SAVED_AS)
def test_how_a_file_is_saved_changes_no_output(folder, plain, form):
    for path in folder.spec.iterdir():
        folder.write(path.name, SAVED_AS[form](folder.read(path.name)))
    assert snapshot(folder.generate().out) == plain


@pytest.mark.parametrize("form", ["bom", "crlf", "bom-crlf", "cr", "utf-16"])
def test_how_a_file_is_saved_moves_no_fault(folder, form):
    folder.edit("version: 2", "version: x")
    folder.edit("formula: -t", "formula: -tt")
    folder.write("curves.yaml", SAVED_AS[form](folder.read("curves.yaml")))
    assert [fault.split(": ")[0] for fault in folder.faults()] == [
        "curves.yaml:1:10",
        "curves.yaml:28:15",
    ]


def test_yml_files_are_read_and_editor_leftovers_are_not(folder, plain):
    for path in list(folder.spec.iterdir()):
        path.rename(path.with_suffix(".yml"))
    for name in ("curves.yaml~", ".#curves.yaml", "._curves.yaml", "curves.yaml.orig", "notes.md"):
        folder.write(name, "[")
    found = snapshot(folder.generate().out)
    assert [name for name in plain if found[name] != plain[name]] == [
        "manifest.txt",
        "toy_tables/spec.json",
    ]


def test_anchors_and_merges(folder):
    folder.edit("  bend:", "  bend: &bend")
    folder.edit("summary: Rises", "summary: &words Rises")
    folder.add_op("<<: *bend\nsummary: *words")
    info = folder.generate().opcodes()["FAMILIES"]["curve"].ops["extra"]
    assert (info.ids, info.params) == ({"old": 3, "later": 3}, {"gain": 0.5})
    assert "| `extra` | Rises from zero. | `gain * grow(t)`" in folder.generated("docs/ops.md")


def test_a_fault_behind_an_alias_is_reported_once(folder):
    folder.edit("{gain: 0.5}", "&shared {gain: x}")
    folder.add_op("params: *shared\nformula: gain")
    assert folder.faults() == ["curves.yaml:24:28: expected a number, found 'x'"]


@pytest.mark.parametrize("word", ["on", "off", "no", "yes", "y", "n", "null"])
def test_words_that_yaml_takes_for_values_are_text(folder, word):
    folder.add_op(f"summary: {word.replace('null', 'No')}\nformula: t", name=word)
    assert folder.generate().opcodes()["Curve"][word.upper()].value == word
    assert f"| `{word}` | {word.replace('null', 'No')} |" in folder.generated("docs/ops.md")
    assert folder.gen("--check").status == 0


@pytest.mark.parametrize(
    ("text", "value"),
    [("1e-3", 0.001), ("1E3", 1000), ("-.5", -0.5), ("+2.", 2), ("0x10", 16), ("'0.25'", 0.25)],
)
def test_numbers(folder, text, value):
    folder.edit("gain: 0.5", f"gain: {text}")
    assert folder.generate().opcodes()["FAMILIES"]["curve"].ops["bend"].params == {"gain": value}


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [("old: 2", "old: 010", "27:16"), ("gain: 0.5", "gain: 010", "24:20")],
)
def test_a_leading_zero_is_ambiguous(folder, old, new, place):
    folder.edit(old, new)
    assert folder.faults() == [
        f"curves.yaml:{place}: '010' is ambiguous: YAML 1.1 reads it as octal and YAML 1.2 as "
        "decimal; write it without the leading zero"
    ]


@pytest.mark.parametrize(
    ("code", "place"),
    [
        ("t + zz", "32:18"),
        ("'t + zz'", "32:19"),
        ('"t\\t+ zz"', "32:20"),
        ("t +\n  zz", "33:7"),
        (">\n  t +\n  zz", "34:7"),
        ("|  # zz\n  s = t  # é zz\n\n  return s + zz", "35:18"),
        ("&zz t + zz", "32:22"),
        ("&note |\n  t + zz", "33:11"),
        ("!!str t + zz", "32:24"),
    ],
)
def test_a_fault_in_a_formula_has_its_column_in_every_scalar_style(folder, code, place):
    folder.add_op(f"formula: {code}")
    [fault] = folder.faults()
    assert fault.startswith(f"curves.yaml:{place}: unknown name 'zz';")


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "1:1: the file is empty"),
        (b"# later\n", "1:1: the file is empty"),
        (b"- a\n", "1:1: expected a mapping, found a list"),
        (b"a: 1\n---\nb: 2\n", "3:1: a file holds one YAML document"),
        (b"a: 1\nb: caf\xe9\n", "2:7: this is not valid UTF-8; save the file as UTF-8"),
        (b"a: \x00\n", "1:4: YAML does not allow character U+0000"),
        (b"a: *b\n", "1:4: no complete anchor '&b' precedes this alias"),
        (b"a: &a [*a]\n", "1:8: no complete anchor '&a' precedes this alias"),
        (b'a: "\\UFFFFFFFF"\n', "1:7: invalid YAML: this number is too large"),
        (b'a: "\\U00110000"\n', "1:7: invalid YAML: this number is too large"),
        (
            b"a:\n\tb: 1\n",
            "2:1: invalid YAML: found character '\\t' that cannot start any token; "
            "use spaces, not tabs",
        ),
        (
            b"```yaml\na: 1\n```\n",
            "1:1: invalid YAML: found character '`' that cannot start any token; "
            "remove Markdown's fence, or quote text that starts with `",
        ),
        (
            b"a: b: c\n",
            "1:5: invalid YAML: mapping values are not allowed here; "
            "check the indentation, and quote text that holds ': '",
        ),
    ],
)
def test_unreadable_files(folder, content, fault):
    folder.write("blends.yaml", content)
    assert folder.faults() == [f"blends.yaml:{fault}"]


def test_tags_are_refused_and_never_run(folder):
    made = folder.root / "made"
    folder.edit("Rises from zero.", f"!!python/object/apply:os.mkdir [{made}]")
    tag = "tag:yaml.org,2002:python/object/apply:os.mkdir"
    assert f"curves.yaml:19:14: YAML tags are not supported: {tag}" in folder.faults()
    assert not made.exists()


def doubling(first, levels):
    lines = (f"k{i + 1}: &k{i + 1} [*k{i}, *k{i}]\n" for i in range(levels))
    return f"k0: &k0 {first}\n{''.join(lines)}"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("#" * (2**20 + 1), "the file is larger than 1 MiB", id="size"),
        pytest.param("[" * 500_000, "nested more than 32 levels deep", id="flow-depth"),
        pytest.param("- " * 200_000, "nested more than 32 levels deep", id="block-depth"),
        pytest.param(doubling("x", 60), EXPANSION, id="values"),
        pytest.param(doubling("x" * 10_000, 10), EXPANSION, id="text"),
        pytest.param(
            f"version: 1\npolynomials: {{p: {{approximates: x, interval: [0, 1], "
            f"coefficients: [0, {'1' * 60_000}x]}}}}",
            f"expected a number, found '{'1' * 60}'",
            id="digits",
        ),
    ],
)
def test_a_file_past_a_limit_is_refused_at_once(folder, content, message):
    folder.write("math.yaml", content)
    assert message in [fault.partition(": ")[2] for fault in folder.faults()]


def test_a_file_at_the_size_limit_is_read(folder):
    folder.write("blends.yaml", folder.read("blends.yaml").ljust(2**20, "#"))
    assert folder.faults() == []

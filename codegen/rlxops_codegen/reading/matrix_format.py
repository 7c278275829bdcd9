"""The keys of a matrix file."""

from rlxops_codegen.reading.formats import SUMMARY
from rlxops_codegen.reading.shapes import (
    Choice,
    Code,
    Either,
    Flag,
    Integer,
    Key,
    ListOf,
    MapOf,
    Number,
    OneOrSeveral,
    Record,
    Text,
    Verbatim,
    Version,
)

MATRIX_VERSION = 1
MOST_REPEATS = 1000
NAME_PATTERN = r"[A-Za-z_][A-Za-z0-9_]*"

_NAME = Text("a name of letters, digits and underscores", NAME_PATTERN)
_TEXTS = ListOf(Verbatim(), at_least=1)

_VARIABLE = Record(
    {
        "category": Key(Text(), "The heading that it is listed under."),
        "values": Key(_TEXTS, "The values to try."),
        "default": Key(Verbatim(takes_null=True), "The value that unset stands for, if any."),
        "notes": Key(Text(), "What it does."),
        "applies_to": Key(Code(), "Where it matters. The default is everywhere."),
        "changes_results": Key(Flag(), "With false, output must be the same as without it."),
    }
)

_SKIP = Record(
    {
        "when": Key(Code(), "A condition on the axes.", required=True),
        "reason": Key(Text(), "Why such a combination is not run.", required=True),
    }
)

_METRIC = Record(
    {
        "pattern": Key(Verbatim(), "A regular expression whose group is the number.", True),
        "better": Key(Choice("higher", "lower"), "Without it, any large change is a regression."),
        "threshold": Key(Number(), "How many percent worse than a baseline is a regression."),
        "optional": Key(Flag(), "With true, a cell that does not print it can still pass."),
    }
)

_TOLERANCE = Record(
    {
        "relative": Key(Number(), "A share of the expected number."),
        "absolute": Key(Number(), "An amount beyond that."),
    }
)

MATRIX = Record(
    {
        "version": Key(Version(MATRIX_VERSION), "The version of this file's format.", True),
        "summary": SUMMARY,
        "catalog": Key(Verbatim(), "An env.yaml, from this file's folder, to take variables from."),
        "axes": Key(
            MapOf(_NAME, ListOf(Either(MapOf(_NAME, Verbatim()), Verbatim()), at_least=1)),
            "Each axis's items: an id, or a mapping with an id and attributes.",
        ),
        "skip": Key(ListOf(_SKIP), "Combinations that are not run."),
        "variables": Key(MapOf(_NAME, _VARIABLE), "The variables to sweep.", required=True),
        "command": Key(_TEXTS, "The program and its arguments, with {axis.attribute} filled in."),
        "depends_on": Key(
            ListOf(Verbatim()), "The files and folders whose change makes stored results stale."
        ),
        "timeout": Key(Number(), "The seconds that a cell may take."),
        "expect": Key(OneOrSeveral(Verbatim()), "Text that each cell must print."),
        "ignore": Key(OneOrSeveral(Verbatim()), "Patterns that comparisons of output leave out."),
        "tolerance": Key(
            _TOLERANCE, "How far the numbers of outputs that are compared may differ."
        ),
        "repeats": Key(Integer(1, MOST_REPEATS), "How often each cell runs."),
        "metrics": Key(MapOf(_NAME, _METRIC), "Numbers to pick out of the output."),
        "skip_status": Key(Integer(1, 255), "An exit status by which a cell says it cannot run."),
    }
)

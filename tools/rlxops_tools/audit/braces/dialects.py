"""What differs between the languages: how text is quoted, and which calls touch the environment."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rlxops_tools.audit.uses import Access, Texts, assigned_names, dollar_names, percent_names

READ, SET, UNSET = Access


@dataclass(frozen=True)
class EnvFunction:
    access: Access
    argument: int = 0
    # From the argument's text to the names in it.
    names: Callable[[Texts], Texts] = tuple


@dataclass(frozen=True)
class Dialect:
    name: str
    token: re.Pattern[str]
    # By the last words of the callee's path.
    calls: Mapping[str, EnvFunction]
    # A file without this is not worth splitting into tokens. A plain start makes it quick to find.
    hint: re.Pattern[str]


def _token(special: str) -> re.Pattern[str]:
    """The groups `text` and `raw` are string literals. tokens.py finishes the other named ones."""
    return re.compile(
        rf"""\s*+(?:{special}
        | (?P<word>[^\W\d]\w*+)
        | (?P<skip>//[^\n]*+ | /\*.*?(?:\*/|\Z) | \\\n)
        | (?P<mark>\d(?:'?\w)*+ | '(?:\\.[^'\n]{{0,9}}|[^'\\\n])' | :: | -> | [-+=!<>:]= | => | \S)
        )""",
        re.VERBOSE | re.DOTALL,
    )


def _calls(call: EnvFunction, names: str) -> dict[str, EnvFunction]:
    return dict.fromkeys(names.split(), call)


_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_LIBC = {
    **_calls(EnvFunction(READ), "getenv secure_getenv"),
    "setenv": EnvFunction(SET),
    "putenv": EnvFunction(SET, names=assigned_names),
    "unsetenv": EnvFunction(UNSET),
}

C = Dialect(
    "c",
    _token(
        rf"""(?P<raw>(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{{0,16}})\(.*?(?:\)(?P=fence)"|\Z))
        | (?P<text>(?:u8|[uUL@])?{_QUOTED})(?:sv?\b)?
        | (?P<continued>//(?:[^\n\\]|\\.)*+)
        | (?P<disabled>\#[ \t]*if[ \t]+0[ \t]*(?=\n|/[/*]))"""
    ),
    {
        **_LIBC,
        **_calls(
            EnvFunction(READ), "__secure_getenv _wgetenv _tgetenv g_getenv SDL_getenv qgetenv"
        ),
        **_calls(EnvFunction(READ), "qEnvironmentVariable qEnvironmentVariableIntValue"),
        **_calls(EnvFunction(READ), "qEnvironmentVariableIsSet qEnvironmentVariableIsEmpty"),
        **_calls(EnvFunction(READ, 2), "_dupenv_s _wdupenv_s _tdupenv_s"),
        **_calls(EnvFunction(READ, 3), "getenv_s _wgetenv_s _tgetenv_s"),
        **_calls(EnvFunction(SET), "_putenv_s _wputenv_s _tputenv_s g_setenv SDL_setenv qputenv"),
        **_calls(EnvFunction(SET, names=assigned_names), "_putenv _wputenv _tputenv"),
        **_calls(EnvFunction(UNSET), "g_unsetenv qunsetenv"),
        **{f"GetEnvironmentVariable{width}": EnvFunction(READ) for width in ("", "A", "W")},
        **{f"SetEnvironmentVariable{width}": EnvFunction(SET) for width in ("", "A", "W")},
    },
    re.compile(r"nv(?:(?<=[gs]etenv)|(?<=putenv)|(?<=dupenv)|ironmentVariable)"),
)

RUST = Dialect(
    "rust",
    _token(
        r"""(?P<raw>[bc]?r(?P<fence>\#*)".*?(?:"(?P=fence)|\Z))
        | (?P<text>[bc]?"(?:[^"\\]|\\.)*+")
        | (?P<nesting>/\*)"""
    ),
    {
        **{f"libc.{name}": call for name, call in _LIBC.items()},
        **_calls(EnvFunction(READ), "env.var env.var_os env! option_env! dotenv.var dotenvy.var"),
        "env.set_var": EnvFunction(SET),
        **_calls(EnvFunction(UNSET), "env.remove_var env_remove"),
    },
    re.compile(
        r"env(?:(?<=[gs]etenv)|(?<=putenv)|!|_remove|y::|(?<=dotenv)::|(?<=\.env)s?\s*\("
        r'|(?<=\benv)(?:\s*::|\s+as\b|\s*=\s*["A-Z]|(?=[,)].*\])))'
    ),
)

CSHARP = Dialect(
    "csharp",
    _token(
        rf"""(?P<template>(?:\$+@?|@\$)(?:"{{3,}}|"))
        | (?P<raw>@"(?:[^"]|"")*+" | (?P<fence>"{{3,}}).*?(?:(?P=fence)|\Z))
        | (?P<text>{_QUOTED})
        | (?P<continued>\#[ \t]*(?:region|endregion|error|warning|pragma)\b[^\n]*)"""
    ),
    {
        "GetEnvironmentVariable": EnvFunction(READ),
        "ExpandEnvironmentVariables": EnvFunction(READ, names=percent_names),
        **_calls(
            EnvFunction(SET), "SetEnvironmentVariable Environment.Add EnvironmentVariables.Add"
        ),
        **_calls(EnvFunction(UNSET), "Environment.Remove EnvironmentVariables.Remove"),
    },
    re.compile("Environment"),
)

GO = Dialect(
    "go",
    _token(rf"(?P<raw>`[^`]*+`) | (?P<text>{_QUOTED})"),
    {
        **_calls(EnvFunction(READ), "Getenv LookupEnv"),
        "ExpandEnv": EnvFunction(READ, names=dollar_names),
        "Setenv": EnvFunction(SET),
        "Unsetenv": EnvFunction(UNSET),
    },
    re.compile(r"nv(?:(?<=etenv)|(?<=LookupEnv)|(?<=ExpandEnv)|(?<=\bEnv)(?:\s*[=:]|iron\())"),
)

DIALECTS = {dialect.name: dialect for dialect in (C, RUST, CSHARP, GO)}

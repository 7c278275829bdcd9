"""What differs between the languages: which calls touch the environment."""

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
    # As tree-sitter names it.
    name: str
    # By the last words of the callee's path.
    calls: Mapping[str, EnvFunction]
    # A file without this is not worth parsing. A plain start makes it quick to find.
    hint: re.Pattern[str]


def _calls(call: EnvFunction, names: str) -> dict[str, EnvFunction]:
    return dict.fromkeys(names.split(), call)


_LIBC = {
    **_calls(EnvFunction(READ), "getenv secure_getenv"),
    "setenv": EnvFunction(SET),
    "putenv": EnvFunction(SET, names=assigned_names),
    "unsetenv": EnvFunction(UNSET),
}

C = Dialect(
    "cpp",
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
    {
        **{f"libc.{name}": call for name, call in _LIBC.items()},
        **_calls(EnvFunction(READ), "env.var env.var_os env! option_env! dotenv.var dotenvy.var"),
        "env.set_var": EnvFunction(SET),
        **_calls(EnvFunction(UNSET), "env.remove_var env_remove"),
    },
    re.compile(
        r"env(?:(?<=[gs]etenv)|(?<=putenv)|!|_remove|y::|(?<=dotenv)::|(?<=\.env)s?\s*\("
        r'|(?<=\benv)(?:\s*::|\s+as\b|\s*=\s*["A-Z]|(?=\)\]|,[^;{}]*\)\])))'
    ),
)

CSHARP = Dialect(
    "c_sharp",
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
    {
        **_calls(EnvFunction(READ), "Getenv LookupEnv"),
        "ExpandEnv": EnvFunction(READ, names=dollar_names),
        "Setenv": EnvFunction(SET),
        "Unsetenv": EnvFunction(UNSET),
    },
    re.compile(r"nv(?:(?<=etenv)|(?<=LookupEnv)|(?<=ExpandEnv)|(?<=\bEnv)(?:\s*[=:]|iron\())"),
)

DIALECTS = {dialect.name: dialect for dialect in (C, RUST, CSHARP, GO)}

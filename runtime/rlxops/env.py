"""The catalog of environment variables, and the only code that reads the environment."""

import contextlib
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rlxops.base.device_names import parse_device_list, parse_request
from rlxops.base.hints import did_you_mean, one_slip_apart
from rlxops.errors import EnvError, EnvWarning, ParseDeviceError
from rlxops_generated.environment import BOOLEAN_WORDS, MARKDOWN, PREFIX
from rlxops_generated.environment import CATALOG as CATALOG
from rlxops_generated.environment import Variable as Variable

_BY_NAME = {variable.name: variable for variable in CATALOG}
_warned: set[str] = set()


class DeviceVariableError(EnvError, ParseDeviceError):
    """A variable whose value names no device."""


def catalog_for_group(group: str | None) -> list[Variable]:
    """The variables of exactly that group. An empty group means all."""
    return [variable for variable in CATALOG if not group or variable.group == group]


def format_catalog(group: str | None = None) -> str:
    """Markdown: a heading and a table for each group."""
    return "\n".join(text for name, text in MARKDOWN.items() if not group or name == group)


def get(name: str) -> Any:
    """The variable's value in its type, or else its default, which may be None."""
    warn_of_mistakes()
    variable = _canonical(name)
    values = {source: _parse(variable, source, text) for source, text in settings(name).items()}
    if not values:
        default = variable.default
        return _parse(variable, name, default) if isinstance(default, str) else default
    first, *others = values.values()
    if any(other != first for other in others):
        raise EnvError(
            f"{' and '.join(values)} are names for one variable, but their values differ"
        )
    return first


def settings(name: str) -> dict[str, str]:
    """The text of the variable under each of its names that is set and not empty."""
    texts = {source: os.environ.get(source, "").strip() for source in _names_of(name)}
    return {source: text for source, text in texts.items() if text}


def for_a_child(cleared: Sequence[str], settings: Mapping[str, str]) -> dict[str, str]:
    """This process's whole environment, less the cleared names, with the settings."""
    return {name: text for name, text in os.environ.items() if name not in cleared} | {**settings}


def foreign(name: str) -> str:
    """The text of a driver's or the system's variable, which may be empty."""
    return os.environ.get(name, "")


@contextlib.contextmanager
def temporarily(variables: Mapping[str, str]) -> Iterator[None]:
    """For a driver that takes its settings from the environment only."""
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    try:
        os.environ.update(variables)
        yield
    finally:
        for name in variables.keys() - earlier.keys():
            os.environ.pop(name, None)
        os.environ.update(earlier)


def strays() -> dict[str, str]:
    """The variables that are set with the catalog's prefix but are not in it."""
    return {
        name: os.environ[name]
        for name in sorted(os.environ)
        if name.upper().startswith(PREFIX) and name not in _BY_NAME
    }


def near_miss(name: str) -> str | None:
    """The variable that an unknown name was probably meant to be."""
    typed = name.upper().replace("_", "")
    for variable in sorted(CATALOG, key=lambda each: each.name.replace("_", "") != typed):
        # RLX has many real names that differ from an external one by a letter, as FWD and BWD.
        replacements = variable.status == "active"
        if one_slip_apart(typed, variable.name.replace("_", ""), replacements=replacements):
            return variable.name
    return None


def warn_of_mistakes() -> None:
    """Warns once for each set variable that is misspelt or removed."""
    for name in [name for name in os.environ if name not in _warned]:
        variable, message = _BY_NAME.get(name), None
        if variable and variable.status == "removed" and os.environ[name].strip():
            message = f"{_removal(variable)}, and has no effect"
        elif not variable and name.upper().startswith(PREFIX) and (meant := near_miss(name)):
            message = f"{name} is set, but no such variable exists; did you mean {meant}?"
        if message or not variable:
            _warned.add(name)
        if message:
            warnings.warn(message, EnvWarning, stacklevel=_callers_level())


def watcher(names: Sequence[str]) -> Callable[[], object]:
    """A function whose result changes when one of the variables does, or a new one is set."""
    sources = [source for name in names for source in _names_of(name)]
    encoded = [os.fsencode(source) for source in sources]

    def snapshot() -> object:
        # Every op asks. os.environ's own lookups would take longer than a small op does.
        raw: Mapping[Any, Any] | None = getattr(os.environ, "_data", None)
        if raw is None or os.name != "posix":
            return len(os.environ), *map(os.environ.get, sources)
        return len(raw), *map(raw.get, encoded)

    return snapshot


def raw_view(names: Sequence[str]) -> tuple[Any, ...] | None:
    """For compiled code to do as a watcher does: where os.environ is, its bytes, and their keys."""
    raw = getattr(os.environ, "_data", None)
    keys = tuple(os.fsencode(source) for name in names for source in _names_of(name))
    return (
        (vars(os), "environ", os.environ, raw, keys)
        if type(raw) is dict and os.name == "posix"
        else None
    )


def _callers_level() -> int:
    """The first frame outside rlxops, so that a warning shows the user's line."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("rlxops"):
        frame, level = frame.f_back, level + 1
    return level


def _removal(variable: Variable) -> str:
    replacement = f" (set {variable.replaced_by} instead)" if variable.replaced_by else ""
    return f"{variable.name} has been removed{replacement}"


def _canonical(name: str) -> Variable:
    if not isinstance(name, str) or name not in _BY_NAME:
        raise EnvError(f"{name!r} is not in the catalog{did_you_mean(str(name).upper(), _BY_NAME)}")
    variable = _BY_NAME[_BY_NAME[name].alias_of or name]
    if variable.status == "removed":
        raise EnvError(_removal(variable))
    return variable


def _names_of(name: str) -> list[str]:
    canonical = (name in _BY_NAME and _BY_NAME[name].alias_of) or name
    return [canonical, *(variable.name for variable in CATALOG if variable.alias_of == canonical)]


def _parse(variable: Variable, source: str, text: str) -> Any:
    match variable.type:
        case "bool":
            value: Any = BOOLEAN_WORDS.get(text.lower())
            accepted = f"one of {', '.join(BOOLEAN_WORDS)}"
        case "choice":
            by_lower_case = {choice.lower(): choice for choice in variable.values}
            value = text if text in variable.values else by_lower_case.get(text.lower())
            accepted = f"one of {', '.join(variable.values)}"
        case "int":
            value, accepted = _whole_number(variable, text)
        case "device" | "device list":
            try:
                return parse_request(text) if variable.type == "device" else parse_device_list(text)
            except ParseDeviceError as error:
                raise DeviceVariableError(f"{source}: {error}", error.input) from None
        case "path":
            return os.path.expanduser(text)
        case _:
            return text
    if value is None:
        raise EnvError(f"{source} is {text!r}, but it takes {accepted}")
    return value


def _whole_number(variable: Variable, text: str) -> tuple[int | None, str]:
    low, high = variable.minimum, variable.maximum
    accepted = "a whole number"
    accepted += f" from {low}" * (low is not None) + f" up to {high}" * (high is not None)
    if not re.fullmatch(r"[-+]?[0-9]{1,19}", text):
        return None, accepted
    value = int(text)
    is_within = (low is None or low <= value) and (high is None or value <= high)
    return value if is_within else None, accepted

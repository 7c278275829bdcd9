"""Prints what pyproject.toml needs, so that make can install it before anything is generated.

With no argument: what generating, building and running need. Otherwise: the extras named.
"""

import shutil
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

SETTINGS = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
PROJECT = SETTINGS["project"]


def of_extras(extras: Iterable[str]) -> Iterator[str]:
    for extra in extras:
        for requirement in PROJECT["optional-dependencies"][extra.strip()]:
            name, _, own_extras = requirement.removesuffix("]").partition("[")
            yield from (
                of_extras(own_extras.split(",")) if name == PROJECT["name"] else [requirement]
            )


def basics() -> list[str]:
    # pip 23.1 is the first to take -C.
    tools = ["pip>=23.1", *(tool for tool in ("cmake", "ninja") if not shutil.which(tool))]
    return [*tools, *SETTINGS["build-system"]["requires"], *PROJECT["dependencies"]]


if __name__ == "__main__":
    print(*(of_extras(sys.argv[1:]) if sys.argv[1:] else basics()), sep="\n")

"""Prints what pyproject.toml needs, so that make can install it before anything is generated.

With no argument: what generating, building and running need. Otherwise: the extras named.
`--hardware` gives what `make hardware` may install, and `--oldest` pins each to its oldest release.
"""

import shutil
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

SETTINGS = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
PROJECT = SETTINGS["project"]
GPU_EXTRAS = ("wgpu", "opengl", "oneapi", "metal")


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


def listed(arguments: list[str]) -> Iterable[str]:
    match arguments:
        case []:
            return basics()
        case ["--hardware"]:
            return ["cmake", "ninja", *basics(), *of_extras(["parity", "cuda", *GPU_EXTRAS])]
        case ["--oldest", *extras]:
            every = (*PROJECT["dependencies"], *of_extras(extras))
            return dict.fromkeys(each.replace(">=", "==", 1) for each in every)
    return of_extras(arguments)


if __name__ == "__main__":
    print(*listed(sys.argv[1:]), sep="\n")

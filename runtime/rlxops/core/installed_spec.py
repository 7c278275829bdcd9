"""Finds the spec that the installed runtime was generated from."""

import importlib.resources
import json
import sys
from pathlib import Path

from rlxops.errors import LibraryError
from rlxops_codegen.diagnostics import SpecError, UsageError
from rlxops_codegen.model import Spec
from rlxops_codegen.reading.spec import load_spec

_REINSTALL = "Run `make` in the rlxops checkout, or `pip install .` there."


def spec_folder() -> Path:
    # An editable install keeps it in a second folder of the package.
    for folder in sys.modules["rlxops"].__path__:
        if (path := Path(folder, "spec")).is_dir():
            return path
    raise LibraryError(f"rlxops is installed without its spec. {_REINSTALL}")


def installed_spec() -> Spec:
    folder = spec_folder()
    try:
        spec = load_spec(folder, for_gen=False)
    except (SpecError, UsageError) as error:
        raise LibraryError(f"{error}\nThe installed spec does not load. {_REINSTALL}") from error
    twin = importlib.resources.files(spec.project.package) / "spec.json"
    if json.loads(twin.read_bytes())["files"] != json.loads(json.dumps(spec.documents)):
        raise LibraryError(
            f"{spec.project.package} was not generated from the spec in {folder}. {_REINSTALL}"
        )
    return spec

"""The code that this process measures, which need not be what a checkout has now."""

import importlib.resources
from pathlib import Path

import rlxops
import rlxops_backends
import rlxops_codegen
import rlxops_tools
from rlxops.core import native
from rlxops.errors import LibraryError
from rlxops_codegen import code_hashes
from rlxops_codegen.files import with_unix_endings
from rlxops_codegen.model import Spec


def hashes(spec: Spec) -> dict[str, str]:
    """By device."""
    # The build leaves a copy of what it compiled beside the library.
    sources = Path(native.find_library()).with_name("native_sources")
    if not sources.is_dir():
        raise LibraryError(f"{sources} is missing. Run `make` in the rlxops checkout.")
    packages = {
        code_hashes.RUNTIME: rlxops,
        code_hashes.CODEGEN: rlxops_codegen,
        code_hashes.BACKENDS: rlxops_backends,
        code_hashes.TOOLS: rlxops_tools,
    }
    folders = {name: Path(str(package.__file__)).parent for name, package in packages.items()}
    return code_hashes.of_folders(spec, {**folders, code_hashes.NATIVE: sources})


def generated(spec: Spec) -> dict[str, bytes]:
    """The files of the generated package that hold code, by their paths in it."""
    folder = Path(str(importlib.resources.files(spec.project.package)))
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): with_unix_endings(path.read_bytes())
        for path in paths
        if path.suffix != ".json" and path.parent.name != "__pycache__"
    }


def build_hash(spec: Spec) -> str:
    """Of all the generated code and of the library as it was compiled."""
    library = Path(native.find_library())
    return code_hashes.digest({**generated(spec), library.name: library.read_bytes()})

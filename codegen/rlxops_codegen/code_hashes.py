"""Hashes of the hand-written code that a measurement runs: runtime, back end and checker.

Each set is a whole folder less what is named here, so that a new file counts without being listed.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from rlxops_codegen.files import with_unix_endings
from rlxops_codegen.model import Device, Spec

DIGITS = 12
# The folders of a checkout.
NATIVE, RUNTIME = "runtime/native", "runtime/rlxops"
CODEGEN = "codegen/rlxops_codegen"
BACKENDS, TOOLS = "backends/rlxops_backends", "tools/rlxops_tools"

_SUFFIXES = ("", ".c", ".cmake", ".cpp", ".h", ".j2", ".py", ".txt")
# A wheel keeps the last four in the runtime's package.
_NOT_RUN_OF_THE_RUNTIME = ("torch/", "jax/", "include/", "spec/", "native_sources/", "options/")
# Every call goes through these.
_RUN_OF_THE_GENERATOR = ("program", "lower")
_CHECKERS = ("oracle", "parity", "host_emulation")
_NOT_RUN_OF_A_CHECKER = ("vectors/", "reports.py")
# An import from the back ends, or the folder of a template.
_REFERENCE = re.compile(r"""rlxops_backends(?: import \([^)]*|.*)|["']\w+/""")


def of_checkout(spec: Spec, spec_folder: Path) -> dict[str, str]:
    """By device. There are none for a spec that has no runtime's sources beside it."""
    root = spec_folder.resolve().parent
    if not (spec.project.runtime and (root / RUNTIME).is_dir()):
        return {}
    return of_folders(
        spec, {name: root / name for name in (NATIVE, RUNTIME, CODEGEN, BACKENDS, TOOLS)}
    )


def of_folders(spec: Spec, folders: Mapping[str, Path]) -> dict[str, str]:
    """By device. `folders` says where each folder of a checkout is."""
    common = [
        digest(sources(folders[RUNTIME], _NOT_RUN_OF_THE_RUNTIME)),
        *(digest(sources(folders[CODEGEN] / name)) for name in _RUN_OF_THE_GENERATOR),
        digest(sources(folders[NATIVE])),
        *(
            digest(sources(folders[TOOLS] / "verify" / name, _NOT_RUN_OF_A_CHECKER))
            for name in _CHECKERS
        ),
    ]
    backends = sources(folders[BACKENDS])

    def of_device(device: Device) -> str:
        own = _backend_sources(device.backend or "", backends)
        settings = repr((device.backend, device.api, sorted(device.schemes.items())))
        return joined([*common, digest(own), settings])

    devices = spec.devices.devices if spec.devices else ()
    return {device.label: of_device(device) for device in devices if device.backend}


def _backend_sources(backend: str, every: Mapping[str, bytes]) -> dict[str, bytes]:
    """Its folder, those of the back ends that it draws on, and what all share."""
    homes = {name: name.partition("/")[0] for name in every}
    others = {home for name, home in homes.items() if home != name and not home.startswith("_")}
    if backend not in others:
        return {}
    pending = {backend}
    while pending:
        others -= pending
        used = (every[name] for name, home in homes.items() if home in pending)
        text = b"\n".join(used).decode(errors="replace")
        pending = others.intersection(re.findall(r"\w+", " ".join(_REFERENCE.findall(text))))
    return {name: every[name] for name, home in homes.items() if home not in others}


def sources(folder: Path, but: tuple[str, ...] = ()) -> dict[str, bytes]:
    """By their paths from the folder, and the same whichever line endings a checkout has."""
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: with_unix_endings(path.read_bytes())
        for name, path in found.items()
        if path.suffix in _SUFFIXES
        and not name.startswith(but)
        and not re.search(r"(^|/)([.#]|__pycache__/)", name)
        and path.is_file()
    }


def digest(files: Mapping[str, bytes]) -> str:
    return joined(f"{name} {hashlib.sha256(files[name]).hexdigest()}" for name in sorted(files))


def joined(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:DIGITS]

"""The files that a cell's outcome depends on, by their content."""

import functools
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from rlxops_tools.sweep.process import Job

_QUOTED = re.compile(r"""(['"])(.*?)\1""")
_UNQUOTED = re.compile(r"""[^\s='";|&<>()`]+""")


def named_files(job: Job) -> Iterator[str]:
    """The program, and each file that an argument or a variable's value names."""
    yield from _program(job)
    for word in (*job.words[1:], *job.env.values(), *_modules(job)):
        # Also in `--config=FILE`, and in the script of `sh -c`.
        parts = (*_UNQUOTED.findall(word), *(text for _, text in _QUOTED.findall(word)))
        names = dict.fromkeys([word, word.partition("=")[2], *parts])
        yield from filter(os.path.isfile, names)


def _modules(job: Job) -> Iterator[str]:
    """What `python -m NAME` would run from the current folder."""
    for name in re.findall(r"(?:^|\s)-m\s+([\w.]+)", " ".join(job.words)):
        path = name.replace(".", "/")
        yield from (f"{path}.py", f"{path}/__main__.py")


def dependencies(job: Job) -> Iterator[str]:
    if job.depends_on is None:
        yield from named_files(job)
        return
    yield from _program(job)
    for name in job.depends_on:
        # Python writes its bytecode while the cells run.
        below = (path for path in Path(name).rglob("*") if "__pycache__" not in path.parts)
        yield from sorted(map(str, filter(Path.is_file, below))) if os.path.isdir(name) else [name]


def digests(job: Job) -> dict[str, str]:
    return {name: _digest(name) for name in dependencies(job)}


def _program(job: Job) -> Iterator[str]:
    swept = os.pathsep.join(os.get_exec_path(job.env)) if "PATH" in job.cleared else None
    if found := shutil.which(job.words[0], path=swept):
        yield found


def _digest(name: str) -> str:
    try:
        status = os.stat(name)
        stamp = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        return _content_digest(name, (*stamp, status.st_size)) if os.path.isfile(name) else ""
    except OSError as error:
        return str(error.strerror)


@functools.cache
def _content_digest(name: str, stamp: tuple[int, ...]) -> str:
    """`stamp` tells when to read it anew, so that a model's weights are read once in a sweep."""
    with open(name, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]

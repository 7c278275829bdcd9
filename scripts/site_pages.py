"""A hook for MkDocs. Each page keeps its path in the checkout, so the same links work in both."""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
_LINK = re.compile(r"\[([^\]]*)\]\(([\w./-]+)[#)]")


def on_config(config: Any) -> None:
    manual = (ROOT / "README.md").read_text("utf-8").partition("\n## Manual\n")[2]
    rows = (line.split("|")[1:3] for line in manual.split("\n") if line.startswith("| "))
    sections = {topic.strip(): [path for _, path in _LINK.findall(links)] for topic, links in rows}
    config.nav = [
        {"Home": "README.md"},
        *({name: pages} for name, pages in sections.items() if pages),
    ]


def on_files(files: Files, config: Any) -> Files:
    """The theme's files, and all that links lead to from the README."""
    reached, pending = set[str](), ["README.md"]
    while pending:
        if (name := pending.pop()) not in reached and (ROOT / name).is_file():
            reached.add(name)
            text = (ROOT / name).read_text("utf-8") if name.endswith(".md") else ""
            pending += (os.path.normpath(Path(name).parent / to) for _, to in _LINK.findall(text))
    ours = [File(name, str(ROOT), config.site_dir, False) for name in sorted(reached)]
    return Files([*ours, *(each for each in files if each.src_dir != config.docs_dir)])

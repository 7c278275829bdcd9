"""Does what a page of the manual tells its reader to do.

A console block is run, and must print what it shows, where a line `...` stands for any lines. Any
other block goes into the last file that the paragraph before it names.
"""

import re
import subprocess

_BLOCK = re.compile(r"((?:^.+\n)+)\n^```(\w+)\n((?s:.*?))^```$", re.MULTILINE)


def follow(page, folder, variables):
    text = page.read_text(encoding="utf-8")
    blocks = _BLOCK.findall(text.replace("\n```\n\n```", "\n```\n\nThen:\n\n```"))
    assert len(blocks) == text.count("\n```") / 2
    for lead, language, body in blocks:
        if language == "console":
            for step in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
                _run(*step.split("\n", 1), folder, variables)
            continue
        path = folder / re.findall(r"`([^`]+)`", lead)[-1]
        if language == "diff":
            body = _patched(path.read_text(encoding="utf-8"), body)
        elif "to the end of" in lead:
            body = path.read_text(encoding="utf-8") + body
        path.write_text(body, encoding="utf-8")


def _run(command, shown, folder, variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, shell=True, cwd=folder, env=variables, text=True, **pipes)
    lines = shown.splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in lines)
    assert done.returncode == 0 and re.fullmatch(pattern, done.stdout), f"{command}\n{done.stdout}"


def _patched(text, diff):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text

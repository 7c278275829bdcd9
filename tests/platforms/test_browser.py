"""The example page, in headless Chromium."""

import functools
import http.server
import re
import subprocess
import threading

from rlxops_tools import cli
from support.spec_folder import ROOT
from support.tools import require_program

CALLS = ("unary", "unary_backward", "binary", "binary_backward", "compare")
FLAGS = """--headless --no-sandbox --enable-unsafe-webgpu --use-webgpu-adapter=swiftshader
    --enable-logging=stderr --disable-background-networking --remote-debugging-port=0""".split()
SECONDS = 600


def logged(site):
    """What the page logs, up to its last line."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/examples/webgpu/"
        command = ["timeout", str(SECONDS), require_program("chromium"), *FLAGS, address]
        command.append(f"--user-data-dir={site}/profile")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
            lines = []
            for found in filter(None, map(re.compile(r'CONSOLE.*?"(.*)"').search, browser.stderr)):
                lines.append(found[1])
                if found[1].startswith(("Finished", "Stopped")):
                    break
            browser.terminate()
        server.shutdown()
    return lines


def site_with(folder, *options):
    for name in ("examples", "generated"):
        (folder / name).symlink_to(ROOT / name)
    export = ["parity", f"--export-vectors={folder}/build/vectors", "--dtype=float32", *options]
    assert cli.main(export) == 0
    return folder


def test_every_elementwise_op_is_within_its_bound(tmp_path):
    lines = logged(site_with(tmp_path, *(f"--call={call}" for call in CALLS)))
    files = len(list(tmp_path.glob("build/vectors/*.float32.txt")))
    assert re.fullmatch(rf"Finished: 0 of \d+ cases failed, in {files} files.", lines[-1]), lines


def test_a_wrong_id_shows(tmp_path):
    [path] = site_with(tmp_path, "--op=gelu", "--call=unary").glob("build/vectors/*gelu*")
    path.write_text(re.sub(r"id relu_first \d+", "id relu_first 0", path.read_text()))
    assert re.match(r"Finished: [1-9]", logged(tmp_path)[-1])

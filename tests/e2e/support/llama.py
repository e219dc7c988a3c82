"""A real llama.cpp server with both APIs, for machines on which its script has been run once."""

import os
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

SCRIPT = Path("../shared/llama/serve")
MODEL = Path(tempfile.gettempdir(), "chat2responses-llama", "tiny.gguf")

needs_llama = unittest.skipUnless(
    SCRIPT.exists() and MODEL.exists(), f"{SCRIPT} is not there, or has never run"
)


def start_llama(case, variables=None):
    """Returns its base URL. It runs until the tests of the class `case` are over."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [SCRIPT, str(port)],
        env={**os.environ, **(variables or {})},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
    )
    case.addClassCleanup(server.wait)
    case.addClassCleanup(server.kill)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        try:
            direct.open(f"http://127.0.0.1:{port}/health").close()
            return f"http://127.0.0.1:{port}/v1"
        except OSError:
            time.sleep(0.1)
    raise AssertionError("llama.cpp did not start")

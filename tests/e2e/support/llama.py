"""A real llama.cpp server with both APIs.

Its first start is a large download, so the tests that need it are skipped until it has been
installed, with `PYTHONPATH=tests/e2e python3 -m support.llama` from the repository's root.
"""

import contextlib
import os
import socket
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path

from support.waiting import PATIENCE, wait_for

SCRIPT = Path("../shared/llama/serve")
MODEL = Path(tempfile.gettempdir(), "chat2responses-llama", "tiny.gguf")
INSTALL_SECONDS = 1800

needs_llama = unittest.skipUnless(
    SCRIPT.exists() and MODEL.exists(), f"{SCRIPT} is missing, or has not installed llama.cpp yet"
)


@contextlib.contextmanager
def llama_server(variables=None, patience=PATIENCE):
    """Yields its base URL, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def is_ready():
        if server.poll() is not None:
            log.seek(0)
            raise AssertionError(f"llama.cpp did not start:\n{log.read()[-2000:]}")
        with contextlib.suppress(OSError):
            direct.open(f"http://127.0.0.1:{port}/health", timeout=PATIENCE).close()
            return True
        return False

    env = {**os.environ, **(variables or {})}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen([SCRIPT, str(port)], env=env, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for(is_ready, "llama.cpp to start", patience)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def start_llama(case, variables=None):
    """Returns its base URL. It runs until the tests of the class `case` are over."""
    stack = contextlib.ExitStack()
    case.addClassCleanup(stack.close)
    return stack.enter_context(llama_server(variables))


if __name__ == "__main__":
    with llama_server(patience=INSTALL_SECONDS):
        print("llama.cpp is installed and answers.")

"""Real llama.cpp and Ollama servers with a small trained model, started by `scripts/testbed`.

Installing them is a large download, so their tests are skipped until that script has been run.
"""

import contextlib
import json
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path

from support.waiting import PATIENCE, wait_for

MODEL = "smollm2"

needs_testbed = unittest.skipUnless(
    Path("build-tools/testbed/model/smollm2.gguf").exists(),
    "the real servers and their model are missing; scripts/testbed installs them",
)


class RealServer:
    """`name` is "llama.cpp" or "ollama". It runs until the tests of the class `case` are over."""

    def __init__(self, case, name, *options):
        self.name = name
        self._log = tempfile.NamedTemporaryFile()
        self.process = subprocess.Popen(
            ["scripts/testbed", name, "0", *options], stdout=subprocess.PIPE, stderr=self._log
        )
        case.addClassCleanup(self.stop)
        self.url = self.process.stdout.readline().decode().strip()
        wait_for(self._answers, f"{name} to start")

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def _answers(self):
        assert self.url and self.process.poll() is None, f"{self.name} ended:\n{self.log[-2000:]}"
        hello = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        body = json.dumps(hello).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError):
            direct.open(f"{self.url}/chat/completions", body, PATIENCE).close()
            return True
        return False

    def stop(self):
        self.process.terminate()  # lets Ollama end the process that runs its model
        self.process.communicate(timeout=PATIENCE)
        self._log.close()

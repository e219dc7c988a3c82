"""Real servers with a small trained model, started by `scripts/testbed`, and the work they do.

Installing them is a large download, so their tests are skipped until that script has been run.
"""

import contextlib
import os
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from support.bodies import user
from support.client import CHAT, Client
from support.waiting import PATIENCE, wait_for

MODEL = "smollm2"
AGENT_MODEL = "smollm2-agent"  # the same weights, with a template that has tools and thinking
HELLO = {"model": MODEL, "messages": [user("Hi")], "max_tokens": 1}
FILES = Path("tests/e2e/testbed").absolute()

needs_testbed = unittest.skipUnless(
    all(
        Path("build-tools/testbed", part).exists()
        for part in ("llama.cpp", "ollama", "transformers", "model/smollm2.gguf")
    ),
    "the real servers and their model are missing; scripts/testbed installs them",
)


class Work(NamedTuple):
    """Tokens that went through the model, those of cancelled requests included."""

    generated: int
    read: int  # of prompts, without those that the prompt cache held


class RealServer:
    """One of the servers of `scripts/testbed`. It runs until the tests of the class `case` end."""

    def __init__(self, case, name, *options, env=None):
        self.name = name
        self._log = tempfile.NamedTemporaryFile()
        self.process = subprocess.Popen(
            ["scripts/testbed", name, "0", *map(str, options)],
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        case.addClassCleanup(self.stop)
        self.url = self.process.stdout.readline().decode().strip()
        wait_for(self._answers, f"{name} to start", 3 * PATIENCE)

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def request(self, method, target, body=None):
        port = urlsplit(self.url).port
        with Client(socket.create_connection(("127.0.0.1", port), PATIENCE)) as client:
            return client.send(method, target, body).reply().read()

    def _answers(self):
        assert self.url and self.process.poll() is None, f"{self.name} ended:\n{self.log[-2000:]}"
        with contextlib.suppress(ConnectionError):
            return self.request("POST", CHAT, HELLO).status == 200
        return False

    def stop(self):
        self.process.terminate()  # lets Ollama end the process that runs its model
        self.process.communicate(timeout=PATIENCE)
        self._log.close()


class Llama(RealServer):
    """It serves one model, under any name: the agent model if `agent` is set."""

    no_thinking = {"chat_template_kwargs": {"enable_thinking": False}}

    def __init__(self, case, agent=False):
        template = ("--chat-template-file", FILES / "agent.jinja", "--reasoning-budget", 8)
        super().__init__(case, "llama.cpp", "--metrics", "--cache-ram", 0, *template * agent)

    def work(self):
        metrics = self.request("GET", "/metrics").body.decode()
        counts = dict(re.findall(r"^llamacpp:(\w+) (\S+)$", metrics, re.MULTILINE))
        return Work(int(counts["n_decode_total"]), int(counts["prompt_tokens_total"]))


class Ollama(RealServer):
    no_thinking = {"reasoning_effort": "none"}

    def __init__(self, case, agent=False):
        super().__init__(case, "ollama", env={"OLLAMA_DEBUG": "1"})
        if agent:
            template = (FILES / "agent.gotmpl").read_text()
            model = {"model": AGENT_MODEL, "from": MODEL, "template": template, "stream": False}
            assert self.request("POST", "/api/create", model).status == 200

    def work(self):
        """As each request starts, the log says how many tokens the last one left in the cache."""
        pattern = r'"loading cache slot" id=0 cache=(\d+) prompt=(\d+) used=\d+ remaining=(\d+)'
        starts = [map(int, each) for each in re.findall(pattern, self.log)]
        cached, prompts, read = zip(*starts, strict=True)
        # The last token of a reply is not in the cache.
        return Work(sum(cached[1:]) - sum(prompts[:-1]) + len(prompts), sum(read))


class Transformers(RealServer):
    def __init__(self, case):
        super().__init__(case, "transformers", env={"PYTHONPATH": str(FILES)})

    def work(self):
        passes = [int(size) for size in re.findall(r"pass of (\d+) tokens", self.log)]
        return Work(len(passes), sum(size for size in passes if size > 1))


class Meter:
    """Measures a server's work from one reading to the next.

    Each reading first asks for one token of `request`. That waits for whatever the server is still
    generating, and leaves the prompt cache in the same state each time. The state matters even at
    temperature 0, since a prompt that is read in other batches gives slightly other logits.
    """

    def __init__(self, server, request=HELLO):
        self._server = server
        self._request = request | {"max_tokens": 1}
        self._total = Work(0, 0)
        self.read()

    def read(self):
        self._server.request("POST", CHAT, self._request)
        before, self._total = self._total, self._server.work()
        return Work(self._total.generated - before.generated - 1, self._total.read - before.read)

"""A study of a real model's speed, directly and through the proxy."""

import http.client
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from statistics import median
from subprocess import DEVNULL, PIPE, Popen
from urllib.parse import urlsplit

from .bodies import encode, user
from .output import Row, duration
from .servers import HERE, Failure, Rig, Server
from .workload import documents, pieces_of_text

REQUESTS_A_ROUND = 4
STORY = {
    "model": "smollm2",
    "messages": [user("Tell a long story about a lighthouse.")],
    "temperature": 0,
    "max_tokens": 40,
    "stream": True,
}


def timed(connection: http.client.HTTPConnection) -> tuple[float, float, str]:
    """The seconds to the first token and to the end, and the text."""
    began = time.monotonic()
    connection.request("POST", "/v1/chat/completions", encode(STORY))
    first, text = 0.0, ""
    reply = connection.getresponse()
    for line in reply:
        if line.startswith(b"data: {"):
            text += "".join(pieces_of_text(documents(line)[0]))
        first = first or (time.monotonic() - began if text else 0.0)
    return first, time.monotonic() - began, text


def connect(server: Server) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60))


@contextmanager
def real_server(name: str) -> Iterator[Server]:
    with Popen([HERE.parent / "testbed", name], stdout=PIPE, stderr=DEVNULL, text=True) as process:
        try:
            assert process.stdout
            server = Server(process.pid, urlsplit(process.stdout.readline().strip()).port or 0)
            for _ in range(600):
                with suppress(OSError), connect(server) as connection:
                    if timed(connection)[2]:
                        break
                time.sleep(0.1)
            else:
                raise Failure(f"scripts/testbed {name} did not start")
            yield server
        finally:
            process.terminate()


@contextmanager
def beside_the_proxy(rig: Rig) -> Iterator[None]:
    """Moves this client off the model's core, where it would wait milliseconds for its turn."""
    os.sched_setaffinity(0, [rig.server_core])
    try:
        yield
    finally:
        os.sched_setaffinity(0, [rig.load_core])


def model(rig: Rig) -> Iterator[Row]:
    """Time of a stream of 40 tokens from the test bed's model"""
    yield ["", "Direct", "Through the proxy", "Change"]
    for name in "llama.cpp", "ollama":
        with real_server(name) as upstream, rig.proxy(upstream) as proxy, beside_the_proxy(rig):
            runs: dict[Server, list[tuple[float, float, str]]] = {upstream: [], proxy: []}
            for _ in range(rig.rounds * REQUESTS_A_ROUND):
                for server, results in runs.items():
                    with connect(server) as connection:
                        connection.connect()
                        results.append(timed(connection))
                    time.sleep(0.05)  # lets the server finish with the request
        if len({text for results in runs.values() for _, _, text in results}) != 1:
            raise Failure(f"{name} gave different texts")
        firsts = [median(first for first, _, _ in results) for results in runs.values()]
        totals = [median(total for _, total, _ in results) for results in runs.values()]
        for title, (direct, through) in ("first token", firsts), ("in all", totals):
            yield [
                f"{name}, {title}",
                duration(direct),
                duration(through),
                f"{through / direct - 1:+.1%}",
            ]

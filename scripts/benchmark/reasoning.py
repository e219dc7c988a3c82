"""What it costs to restore the reasoning of an agent's earlier turns."""

import base64
import http.client
import json
import random
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .bodies import Json, agent, encode
from .load import ask, connect, medians, repeat
from .output import Row, duration
from .servers import Failure, Rig, Running, Server, free_port
from .workload import Workload, total_tokens

RESTORED_TURNS = 50
REASONING_SIZE = 1600  # as the stand-in's


def history() -> Json:
    """The agent's turn, with random call ids as OpenAI makes them."""
    request = agent()
    bits = random.Random(0)
    for message, result in zip(request["messages"][2::2], request["messages"][3::2], strict=True):
        call_id = "call_" + base64.b64encode(bits.randbytes(18), b"xy").decode()
        message["tool_calls"][0]["id"] = result["tool_call_id"] = call_id
    return request


def earlier_outputs() -> list[list[Json]]:
    """What the model answered in each turn. It reasoned in the last fifty."""
    calls = [message["tool_calls"][0] for message in history()["messages"][2::2]]
    outputs = [
        [{"type": "function_call", "call_id": call["id"], **call["function"]}] for call in calls
    ]
    for number, output in enumerate(outputs[-RESTORED_TURNS:]):
        blob = "x" * REASONING_SIZE
        output.insert(0, {"type": "reasoning", "id": f"rs_{number:050}", "encrypted_content": blob})
    return outputs


class Echo(BaseHTTPRequestHandler):
    """An upstream whose output is the JSON in the request's message."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = encode({"output": json.loads(request["input"][0]["content"])})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def echoing(port: int) -> Iterator[None]:
    with ThreadingHTTPServer(("127.0.0.1", port), Echo) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield
        finally:
            server.shutdown()


def play_earlier_turns(proxy: Server) -> None:
    for output in earlier_outputs():
        turn = Workload(extra={"messages": [{"role": "user", "content": json.dumps(output)}]})
        with connect(proxy) as connection:
            connection.sendall(turn.request)
            reply = http.client.HTTPResponse(connection)
            reply.begin()
            if b'"tool_calls"' not in (body := reply.read()):
                raise Failure(f"an earlier turn got {body!r}")


def run_store(rig: Rig) -> Running:
    if not (program := shutil.which("valkey-server") or shutil.which("redis-server")):
        raise Failure("it takes valkey-server or redis-server")
    port = free_port()
    return rig.run(
        rig.load_core, port, program, "--bind", "127.0.0.1", "--port", port, "--save", ""
    )


def reasoning(rig: Rig) -> Iterator[Row]:
    """A 150-message agent turn, with the reasoning of 50 turns restored"""
    yield ["", "CPU time", "Against off", "Round trip", "Added"]
    # The stand-in has one call id only, so another upstream plays the earlier turns on its port.
    upstream = Server(0, free_port())
    with ExitStack() as stack:
        store = stack.enter_context(run_store(rig))
        start = partial(rig.proxy, upstream)
        shared = partial(start, carry_store=f"redis://127.0.0.1:{store.port}")
        starting = start(carry_memory=0), start(), shared(), shared(carry_memory=1)
        off, in_memory, with_store, forgetful = map(stack.enter_context, starting)
        with echoing(upstream.port):
            play_earlier_turns(in_memory)
            play_earlier_turns(with_store)
        stack.enter_context(
            rig.run(rig.load_core, upstream.port, rig.standin_program, upstream.port)
        )

        answering = Workload("an answer", history)
        calling = replace(answering, title="a call", reply_spec="call=1 reasons=1")
        cases = {
            "Carry-over off": (off, answering),
            "From memory": (in_memory, answering),
            "All from the store, as after a restart": (forgetful, answering),
            "From memory, and the conversation is hashed to store the reply's turn": (
                in_memory,
                calling,
            ),
            "The same, and that turn goes to the store": (with_store, calling),
        }
        restored_tokens = RESTORED_TURNS * REASONING_SIZE // 4
        least = total_tokens(ask(off, answering)) + restored_tokens
        for title, (proxy, workload) in cases.items():
            if proxy != off and total_tokens(ask(proxy, workload)) < least:
                raise Failure(f"the reasoning was not put back in '{title}'")
        rounds = [[repeat(rig, *case) for case in cases.values()] for _ in range(rig.rounds)]
    costs = [medians(each) for each in zip(*rounds, strict=True)]
    for title, cost in zip(cases, costs, strict=True):
        change = f"{cost.cpu / costs[0].cpu - 1:+.0%}"
        added = duration(cost.round_trip - costs[0].round_trip)
        yield [title, duration(cost.cpu), change, duration(cost.round_trip), added]

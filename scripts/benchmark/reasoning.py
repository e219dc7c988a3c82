"""What it costs to restore the reasoning of an agent's earlier turns."""

import http.client
import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .bodies import Json, agent, encode
from .load import alternate, ask, connect
from .output import Row, change, duration
from .servers import Failure, Rig, Server, free_port
from .workload import Workload, total_tokens

RESTORED_TURNS = 50
REASONING_SIZE = 1600  # as the stand-in's


def earlier_outputs() -> list[list[Json]]:
    """What the model answered in each turn. It reasoned in the last fifty."""
    calls = [message["tool_calls"][0] for message in agent()["messages"][2::2]]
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


def reasoning(rig: Rig) -> Iterator[Row]:
    """A 150-message agent turn, with the reasoning of 50 turns restored"""
    yield ["", "CPU time", "Against off", "Round trip", "Added"]
    # The stand-in has one call id only, so another upstream plays the earlier turns on its port.
    upstream = Server(0, free_port())
    with ExitStack() as stack:
        store = stack.enter_context(rig.store())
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

        answering = Workload("an answer", agent)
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
        costs = alternate(rig, cases.values())
    for title, cost in zip(cases, costs, strict=True):
        extra = change(cost.cpu, costs[0].cpu)
        added = duration(cost.round_trip - costs[0].round_trip)
        yield [title, duration(cost.cpu), extra, duration(cost.round_trip), added]

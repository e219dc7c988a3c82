"""The cost of restoring the reasoning of an agent's earlier turns."""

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


class EarlierTurns(BaseHTTPRequestHandler):
    """An upstream that makes the call in the request's `metadata`, and reasons first if told to."""

    def do_POST(self) -> None:
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["metadata"]
        call = json.loads(order["call"])
        output = [{"type": "function_call", "call_id": call["id"], **call["function"]}]
        if order["reasons"]:
            blob = "x" * REASONING_SIZE
            item_id = f"rs_{order['reasons']:0>50}"
            output.insert(0, {"type": "reasoning", "id": item_id, "encrypted_content": blob})
        body = encode({"output": output})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def playing(port: int) -> Iterator[None]:
    with ThreadingHTTPServer(("127.0.0.1", port), EarlierTurns) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield
        finally:
            server.shutdown()


def play_earlier_turns(proxy: Server, request: Json) -> None:
    """Holds the conversation that leads to the request. The last fifty turns have reasoning."""
    messages = request["messages"]
    turns = range(2, len(messages), 2)
    for at in turns:
        order = {
            "call": json.dumps(messages[at]["tool_calls"][0]),
            "reasons": str(at) if at in turns[-RESTORED_TURNS:] else "",
        }
        turn = Workload(make=request.copy, extra={"messages": messages[:at], "metadata": order})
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
        cluster = stack.enter_context(rig.cluster())
        start = partial(rig.proxy, upstream)
        shared = partial(start, carry_store=f"redis://127.0.0.1:{store.port}")
        clustered = start(carry_store=f"redis://127.0.0.1:{cluster.port}", carry_memory=1)
        starting = start(carry_memory=0), start(), shared(), shared(carry_memory=1), clustered
        off, in_memory, with_store, forgetful, with_cluster = map(stack.enter_context, starting)
        counted = partial(agent, counted=True)
        with playing(upstream.port):
            play_earlier_turns(in_memory, counted())
            for proxy in in_memory, with_store, with_cluster:
                play_earlier_turns(proxy, agent())
        stack.enter_context(
            rig.run(rig.load_core, upstream.port, rig.standin_program, upstream.port)
        )

        answering = Workload("an answer", agent)
        calling = replace(answering, title="a call", reply_spec="call=1 reasons=1")
        cases = {
            "Carry-over off": (off, answering),
            "From memory": (in_memory, answering),
            "From memory, with counted call ids": (in_memory, Workload("an answer", counted)),
            "All from the store, as after a restart": (forgetful, answering),
            "All from a cluster of three shards": (with_cluster, answering),
            "From memory, and the conversation is hashed to store the reply's turn": (
                in_memory,
                calling,
            ),
            "The same, and that turn goes to the store": (with_store, calling),
        }
        restored_tokens = RESTORED_TURNS * REASONING_SIZE // 4
        for title, (proxy, workload) in cases.items():
            least = total_tokens(ask(off, workload)) + restored_tokens
            if proxy != off and total_tokens(ask(proxy, workload)) < least:
                raise Failure(f"the reasoning was not put back in '{title}'")
        costs = alternate(rig, cases.values())
    for title, cost in zip(cases, costs, strict=True):
        extra = change(cost.cpu, costs[0].cpu)
        added = duration(cost.round_trip - costs[0].round_trip)
        yield [title, duration(cost.cpu), extra, duration(cost.round_trip), added]

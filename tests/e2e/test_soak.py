"""Many mixed requests with faults among them. C2R_TEST_SOAK says how many.

Each request carries a tag of its own, and each reply must hold that tag and no other. Both ends
are asyncio and fill in ready-made bytes, since the scripted upstream is too slow for a million.
"""

import asyncio
import os
import random
import re
import time
from functools import partial

from harness import KB, MB, Case
from support.bodies import (
    WEATHER_TOOL,
    as_bytes,
    call_item,
    chat_request,
    error_body,
    events,
    opening,
    reasoning_item,
    response,
    sse,
    user,
)
from support.client import CHAT, request_bytes
from support.program import is_sanitized
from support.upstream import reset
from support.waiting import PATIENCE, wait_for

TOTAL = int(os.environ.get("C2R_TEST_SOAK", 6000))
ROUNDS = 10
CLIENTS = 32
THREADS = 2
CHOICES = 3
SPARE_DESCRIPTORS = 6 * THREADS  # for a thread's warm connection, its pings and libcurl's own use

# A real tag has this one's length, so putting it in keeps every Content-Length right.
TAG = "tag000000000"
ANY_TAG = re.compile(rb"tag\d{9}")
CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": TAG}}
TOOL_TURN = [
    user(TAG),
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": "Sunny"},
]


def plain(body, status=200):
    body = as_bytes(body)
    head = b"HTTP/1.1 %d Soak\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


def streamed(stream, end=b"0\r\n\r\n"):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n"
    return head + b"\r\n%x\r\n%s\r\n" % (len(sse(*stream)), sse(*stream)) + end


def whole_stream(*output):
    return streamed(events(response(*output), piece=len(TAG)))


class Kind:
    """A request, what the upstream sends for it, and what the client must then see."""

    def __init__(self, weight, sent, expected, status=200, tags=1, path=CHAT, **fields):
        self.weight, self.sent, self.expected = weight, sent, expected.encode()
        self.status, self.tags, self.path, self.fields = status, tags, path, fields


SAID = f"{TAG} said END and more"
REASONED_CALL = reasoning_item("x" * KB), call_item(arguments=TAG)
KINDS = {
    "plain": Kind(30, plain(response(SAID)), '"finish_reason":"stop"'),
    "stream": Kind(25, whole_stream(SAID), "data: [DONE]", stream=True),
    "large": Kind(
        1, plain(response(SAID * 2000)), '"stop"', tags=2000, instructions="x" * 250 * KB
    ),
    "n": Kind(3, plain(response(SAID)), '"total_tokens":54', tags=CHOICES, n=CHOICES),
    "n-stream": Kind(3, whole_stream(SAID), "[DONE]", tags=CHOICES, n=CHOICES, stream=True),
    "stop": Kind(4, whole_stream(SAID), ' said "', stop="END"),
    "call": Kind(
        8, whole_stream(*REASONED_CALL), '"tool_calls"', tools=[WEATHER_TOOL], stream=True
    ),
    "result": Kind(0, plain(response(SAID)), '"stop"', tools=[WEATHER_TOOL], messages=TOOL_TURN),
    "relay": Kind(10, plain({"data": TAG}), '"data"', path="/v1/embeddings"),
    "invalid": Kind(2, None, '"param":"n"', 400, tags=0, n=0),
    "to_chat": Kind(2, plain({"choices": [TAG]}), '"choices"', logit_bias={"1": 1}),
    "last_resort": Kind(2, plain({"choices": [TAG]}), '"choices"'),
    "limited": Kind(2, plain(error_body(TAG), 429), '"error"', 429),
    "garbage": Kind(1, plain(b"\xff\0{"), '"error"', 502, tags=0),
    "cut": Kind(1, streamed(opening(TAG)), '"error"', None, tags=None, stream=True),
    "reset": Kind(1, None, '"error"', 502, tags=0, n=2),
    "resend": Kind(2, plain(response(SAID)), '"stop"', model=TAG, presence_penalty=1),
    "left_early": Kind(1, b"", "", n=CHOICES),
    "left_midway": Kind(1, streamed(opening(TAG), end=b""), "", stream=True),
}
NO_PENALTY = plain(error_body("Unsupported parameter: 'presence_penalty'."), 400)


def request_for(name, kind):
    # A result must name the model and user of its call, so `metadata` tells the upstream its kind.
    body = chat_request(TAG, metadata={"kind": name}, **kind.fields)
    return request_bytes("POST", kind.path, body, {"Authorization": "Bearer soak"})


REQUESTS = {name: request_for(name, kind) for name, kind in KINDS.items()}


async def read_message(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    if length := re.search(rb"\nContent-Length: (\d+)", head):
        return head, await reader.readexactly(int(length[1]))
    return head, await reader.readuntil(b"\r\n0\r\n\r\n") if b"chunked" in head else b""


async def serve_upstream(writers, reader, writer):
    writers.add(writer)
    try:
        while True:
            head, body = await read_message(reader)
            if not head.startswith(b"POST"):  # a ping, or the proxy asks which server this is
                writer.write(plain({}, 404))
                continue
            name = re.search(rb'"kind": ?"([\w-]+)"', body)[1].decode()
            if name == "reset":
                reset(writer.get_extra_info("socket"))
                return
            sent = NO_PENALTY if b"presence_penalty" in body else KINDS[name].sent
            if name == "last_resort" and b"/responses" in head:
                sent = plain(error_body("Bad `input`."), 400)
            writer.write(sent.replace(TAG.encode(), ANY_TAG.search(body)[0]))
    except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
        pass
    finally:
        writers.remove(writer)
        writer.close()


class Soak(Case):
    async def exchange(self, reader, writer, name, tag):
        kind = KINDS[name]
        writer.write(REQUESTS[name].replace(TAG.encode(), tag))
        if name == "left_early":  # so quick to leave that its request may never be read
            self.left_early += 1
            return
        self.sent += 1
        if name == "left_midway":
            await reader.readuntil(tag)
            return
        head, body = await read_message(reader)
        tags = ANY_TAG.findall(body)
        is_right = kind.expected in body and kind.status in (None, int(head[9:12]))
        is_right &= (b'"error"' in body) == (kind.status != 200)
        if not is_right or set(tags) - {tag} or kind.tags not in (None, len(tags)):
            self.fail(f"{name} {tag} got {head + body[:1000]}")
        if name == "call":
            self.calls += 1
            await self.exchange(reader, writer, "result", tag)

    async def client(self, port, work):
        while True:
            reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=MB)
            try:
                for number, name in work:
                    await self.exchange(reader, writer, name, b"tag%09d" % number)
                    if name in ("left_midway", "left_early"):
                        break
                else:
                    return
            finally:
                writer.close()

    async def run_round(self, proxy, numbers):
        weights = [kind.weight for kind in KINDS.values()]
        names = random.Random(numbers.start).choices(list(KINDS), weights, k=len(numbers))
        work = zip(numbers, names, strict=True)
        clients = asyncio.gather(*(self.client(proxy.port, work) for _ in range(CLIENTS)))
        while not clients.done():
            before = self.sent
            await asyncio.wait([clients], timeout=PATIENCE)
            self.assertTrue(clients.done() or self.sent > before, "a request hangs")
        await clients
        await asyncio.to_thread(proxy.wait_metric, "requests_in_flight", 0)
        return proxy.memory(), proxy.descriptors()

    def descriptors_after_a_request(self, proxy):
        """libcurl releases a closed connection's descriptor only during a later request."""
        asyncio.run(self.client(proxy.port, [(0, "plain")]))
        return proxy.descriptors()

    async def soak(self):
        self.sent = self.calls = self.left_early = 0
        writers = set()
        serve = partial(serve_upstream, writers)
        upstream = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
        url = f"http://127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
        proxy = self.start("--threads", THREADS, "--carry-memory", "1MB", upstream=url)
        keep = proxy.keep_line
        proxy.keep_line = lambda line: '"method":' in line or keep(line)
        size = TOTAL // ROUNDS
        rounds = [range(1 + at * size, 1 + (at + 1) * size) for at in range(ROUNDS)]
        most_descriptors = proxy.descriptors() + SPARE_DESCRIPTORS
        try:
            samples = [await self.run_round(proxy, numbers) for numbers in rounds]
            # The number of pooled connections depends on timing, so close them before counting.
            for writer in list(writers):
                writer.close()
            await asyncio.gather(*(each.wait_closed() for each in writers), return_exceptions=True)
            await asyncio.to_thread(
                wait_for,
                lambda: self.descriptors_after_a_request(proxy) <= most_descriptors,
                "descriptors to close",
            )
            return proxy, samples
        finally:
            upstream.close()

    def test_each_reply_is_its_requests_own_and_nothing_grows(self):
        began = time.monotonic()
        proxy, samples = asyncio.run(self.soak())
        memory, descriptors = zip(*samples, strict=True)
        print(f"\n{self.sent} requests in {time.monotonic() - began:.1f} s. After each tenth:")
        print("kB resident:", *(each // KB for each in memory), "\ndescriptors:", *descriptors)
        self.assertTrue(self.sent <= proxy.metric("requests_total") <= self.sent + self.left_early)
        proxy.wait_metric("carry_over_turns_total", self.calls, result="restored")
        proxy.wait_metric("in_flight_bytes", 0)
        if not is_sanitized():
            self.assertLess(min(memory[-3:]), max(memory[: ROUNDS // 2]) + 3 * MB)

"""When memory is short, running requests win; and one large request does not hold up the others."""

import contextlib
import gzip
import os
import resource
import threading
import time
import unittest
from pathlib import Path
from unittest import mock

from harness import KB, MB, Case, in_both_forms
from support.bodies import as_bytes, chat_request, events, opening, response, sse, text_delta, user
from support.client import CHAT
from support.program import PROGRAM, is_sanitized
from support.upstream import EVENT_STREAM, Gate, rejecting, stalling
from support.waiting import PATIENCE, wait_for

TINY_MESSAGES = as_bytes(chat_request(messages=[user("x")] * 300_000))


def zstd_frame(*blocks):
    """Each block is bytes to be kept as they are, or the length of a run of x."""
    frame = bytes.fromhex("28b52ffd0038")
    for block in blocks:
        header, content = (block << 3 | 2, b"x") if type(block) is int else (len(block) << 3, block)
        frame += header.to_bytes(3, "little") + content
    return frame + b"\1\0\0"


class Crowd(Case):
    def start_streams(self, proxy, count=10):
        """Streams that have begun, and need 100 kB each to end once `self.gate` opens."""
        self.gate = Gate(response("Hello there", instructions="x" * 100 * KB), first=4)
        self.addCleanup(self.gate.open)
        self.upstream.script(*[self.gate] * count)
        return [proxy.begin_chat(stream=True).reply() for _ in range(count)]

    def assert_finish(self, streams):
        self.gate.open()
        self.assertEqual({stream.text for stream in streams}, {"Hello there"})

    def test_newcomers_are_refused_and_running_streams_finish(self):
        proxy = self.start("--max-buffered", "16MB")
        streams = self.start_streams(proxy)
        self.upstream.default = stalling()
        for size in MB, 100 * KB, 10 * KB:
            for _ in range(20):
                proxy.begin_chat("x" * size)
                proxy.wait_idle()
        self.assert_error(proxy.chat("x" * 20 * KB), 503, code="proxy_overloaded")
        self.assertLessEqual(proxy.metric("in_flight_bytes"), 12 * MB)
        self.assert_finish(streams)

    def test_relayed_uploads_leave_room_too(self):
        proxy = self.start("--max-buffered", "8MB")
        streams = self.start_streams(proxy, 3)
        self.upstream.reads_bodies = False
        self.addCleanup((finished := threading.Event()).set)
        self.upstream.default = lambda call: (finished.wait(), call.close())

        def upload(client):
            with contextlib.suppress(OSError):
                client.raw(bytes(20 * MB))

        headers = {"Content-Length": 99 * MB}
        clients = [proxy.connect().send("POST", "/v1/files", headers=headers) for _ in range(60)]
        self.upstream.wait_requests(63)
        for client in clients:
            threading.Thread(target=upload, args=[client], daemon=True).start()
        for client in clients:
            proxy.wait_backpressure(client.socket)
        self.assertLess(proxy.metric("in_flight_bytes"), 7.5 * MB)
        self.assert_finish(streams)

    def test_what_can_never_fit_gets_a_final_error_while_others_run(self):
        proxy = self.start("--max-buffered", "16MB")
        streams = self.start_streams(proxy)
        reply = proxy.chat(messages=[user("x")] * 70_000)
        self.assertIn("max-buffered", self.assert_error(reply, 413))
        many_values = response("Hi", metadata=[0] * 500_000)
        for body in response("x" * 20 * MB), many_values:
            self.upstream.script(*[rejecting(as_bytes(body), 200)] * 2)
            for reply in proxy.chat(), proxy.get(f"{CHAT}/chatcmpl-resp_1"):
                message = self.assert_error(reply, 502, code="upstream_reply_too_large")
                self.assertIn("max-buffered", message)
        self.assert_finish(streams)

    def test_a_request_that_fits_only_alone_is_told_to_retry_and_then_served(self):
        proxy = self.start("--max-buffered", "16MB")
        streams = self.start_streams(proxy, 1)
        self.assert_error(proxy.chat("x" * 14 * MB), 503)
        self.assert_finish(streams)
        proxy.wait_metric("requests_in_flight", 0)
        self.assertEqual(proxy.chat("x" * 14 * MB).status, 200)

    @in_both_forms
    def test_a_request_that_outgrows_the_limit_in_translation(self, stream):
        proxy = self.start("--max-buffered", "4MB")
        system = {"role": "system", "content": "x" * 200}
        reply = proxy.chat(messages=[system] * 6000 + [user("x" * 1200 * KB)], stream=stream)
        self.assertIn("max-buffered", self.assert_error(reply, 413))

    def test_a_huge_string_is_refused_before_translation_copies_it(self):
        proxy = self.start("--max-buffered", "20MB")
        huge = "x" * 18 * MB + "\n"
        result = {"role": "tool", "tool_call_id": huge, "content": "Sunny"}
        for fields in {"model": huge}, {"user": huge}, {"messages": [result]}:
            self.assertIn("max-buffered", self.assert_error(proxy.chat(**fields), 413))
        self.assertEqual(proxy.chat(huge).status, 200)
        self.assert_peak_memory_below(proxy, 35 * MB)

    @unittest.skipIf(is_sanitized(), "address space cannot be limited under a sanitizer")
    def test_the_default_limit_heeds_a_limit_on_address_space(self):
        limited = self.write("limited", f'#!/bin/sh\nulimit -v {MB} && exec {PROGRAM} "$@"')
        limited.chmod(0o700)
        with mock.patch("support.program.PROGRAM", limited):
            proxy = self.start("--max-body", "1GB")
        reply = proxy.connect().send("POST", CHAT, headers={"Content-Length": 300 * MB}).reply()
        self.assertIn("max-buffered", self.assert_error(reply, 413))

    @unittest.skipIf(is_sanitized(), "address space cannot be limited under a sanitizer")
    def test_bodies_that_are_only_declared_take_neither_address_space_nor_room(self):
        proxy = self.start("--max-buffered", "100MB")
        resource.prlimit(proxy.process.pid, resource.RLIMIT_AS, (1024 * MB, 1024 * MB))
        for _ in range(60):
            proxy.connect().send("POST", CHAT, headers={"Content-Length": 45 * MB}).raw(b"{")
        proxy.wait_metric("requests_in_flight", 60)
        self.assertEqual(proxy.chat("x" * 45 * MB).status, 200)

    def test_a_compressed_stream_for_readers_that_wait_is_counted(self):
        before, after = sse(text_delta("TEXT")).split(b"TEXT")
        packed = zstd_frame(sse(*opening()), *[before, *[128 * KB] * 8, after] * 100)
        self.upstream.default = rejecting(packed, 200, {**EVENT_STREAM, "Content-Encoding": "zstd"})
        proxy = self.start("--max-buffered", "16MB")
        statuses = []
        for _ in range(10):
            statuses.append(proxy.begin_chat(stream=True).reply().status)
            proxy.wait_idle()
        self.assertEqual(statuses[0], 200)
        self.assert_peak_memory_below(proxy, 50 * MB)

    def test_a_compressed_stream_is_whole_after_pauses(self):
        text = os.urandom(8 * MB).hex()
        self.upstream.script(lambda call: call.send(packed, headers={"Content-Encoding": "gzip"}))
        packed = gzip.compress(sse(*events(response(text), piece=16 * KB)), 1)
        proxy = self.start()
        reply = proxy.begin_chat(stream=True).reply()
        proxy.wait_idle()
        self.assertTrue(reply.text == text)


def cpu_seconds(stat):
    return int(Path(stat).read_text().split()[0]) / 1e9


class LargeWork(Case):
    def loop_share(self, body):
        """The share of a request's CPU time that the lasting threads spend, and not a helper."""
        proxy = self.start("--threads", 1, "--max-buffered", "1GB")
        pid = proxy.process.pid
        clock = ~pid << 3 | 2  # Linux's id for the CPU clock of a process

        def times():
            proxy.wait_idle()
            lasting = sum(map(cpu_seconds, Path(f"/proc/{pid}/task").glob("*/schedstat")))
            return lasting, time.clock_gettime(clock)

        before = times()
        self.assertEqual(proxy.request("POST", CHAT, body).status, 200)
        after = times()
        return (after[0] - before[0]) / (after[1] - before[1])

    def test_many_values_are_parsed_and_translated_off_the_loop(self):
        keys = as_bytes(chat_request(metadata={f"{at}": 0 for at in range(900_000)}))
        for body in TINY_MESSAGES, keys:
            self.assertLess(self.loop_share(body), 0.5)

    def test_a_client_may_leave_at_any_moment_of_that_work(self):
        proxy = self.start("--threads", 1, "--max-buffered", "1GB")
        tasks = Path(f"/proc/{proxy.process.pid}/task")
        lasting = set(os.listdir(tasks))
        for stage in 1, 2, 3:
            helpers, sent = set(), len(self.upstream.requests)

            def has_reached_stage(helpers=helpers, stage=stage, sent=sent):
                helpers |= set(os.listdir(tasks)) - lasting
                return len(helpers) >= stage or len(self.upstream.requests) > sent

            with proxy.connect().send("POST", CHAT, TINY_MESSAGES):
                wait_for(has_reached_stage)
            self.assert_recovers(proxy)
        with proxy.connect().send("POST", CHAT, TINY_MESSAGES):
            proxy.stop()

    def test_a_huge_chunk_takes_linear_time(self):
        def cost(size):
            listen = "--listen", f"unix:{self.folder / str(size)}"
            proxy = self.start(*listen, "--max-buffered", "1GB")
            begun = threading.Event()

            def step(call):
                call.begin(*opening("Hi"))
                begun.wait(PATIENCE)
                call.emit(text_delta("x" * size))
                call.stall()

            self.upstream.script(step)
            client = proxy.begin_chat(stream=True)
            client.reply().read_until("Hi")
            begun.set()
            received = 0
            while received < size:
                received += len(client.socket.recv(MB))
                proxy.wait_idle()  # a slow reader: the proxy always finds the socket full
            stats = Path(f"/proc/{proxy.process.pid}/task").glob("*/schedstat")
            return sum(map(cpu_seconds, stats))

        self.assertLess(cost(100 * MB) / cost(10 * MB), 24)

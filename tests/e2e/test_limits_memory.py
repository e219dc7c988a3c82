"""With the limits that a 128 MB container is given, no kind of load takes that much."""

import contextlib
import json
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import KB, MB, Case
from support.bodies import as_bytes, chat_request, opening, response, text_item, user
from support.client import CHAT
from support.program import is_sanitized
from support.upstream import rejecting, stalling
from support.waiting import wait_for

FITTED = "--max-buffered", "51MB", "--max-requests", 256, "--carry-memory", "12MB"
ROOM = 116 * MB  # beside a full reasoning cache
HELLO = as_bytes(response("Hello there"))


@unittest.skipIf(is_sanitized(), "memory is not measured under a sanitizer")
class SmallContainer(Case):
    def fitted(self, threads=2):
        self.upstream.reads_bodies = False
        self.upstream.default = self.after_reading(rejecting(HELLO, 200))
        return self.start(*FITTED, "--threads", threads, "--drain-timeout", "100ms")

    def after_reading(self, step):
        return lambda call: (sum(map(len, call.pieces())), step(call))

    def assert_fits(self, proxy):
        proxy.wait_idle()
        self.assert_peak_memory_below(proxy, ROOM)

    def test_many_choices_of_a_large_request(self):
        proxy = self.fitted()
        self.upstream.default = self.after_reading(stalling())
        for _ in range(2):
            proxy.begin_chat("x" * 600 * KB, n=128)
        self.upstream.wait_requests(256)
        self.assert_fits(proxy)

    def test_streams_that_began_with_a_large_request(self):
        proxy = self.fitted()
        self.upstream.default = self.after_reading(stalling(*opening("Hel")))
        for _ in range(250):
            self.assertEqual(proxy.begin_chat("x" * MB, stream=True).reply().status, 200)
        self.assert_fits(proxy)

    def test_uploads_that_the_upstream_does_not_take(self):
        proxy = self.fitted()
        self.addCleanup((finished := threading.Event()).set)
        self.upstream.default = lambda call: (finished.wait(), call.close())
        for _ in range(250):
            client = proxy.connect().send("POST", "/v1/files", headers={"Content-Length": 99 * MB})
            client.socket.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                client.raw(bytes(6 * MB))
        self.assert_fits(proxy)

    def test_what_one_thread_frees_is_not_kept_from_the_others(self):
        proxy = self.fitted(threads=16)
        body = as_bytes(chat_request("x" * 12 * MB))
        with ThreadPoolExecutor(3) as pool:
            replies = pool.map(lambda _: proxy.request("POST", CHAT, body), range(48))
            self.assertEqual({reply.status for reply in replies}, {200})
        self.assert_fits(proxy)

    def test_memory_is_returned_after_a_request_that_another_thread_parsed(self):
        proxy = self.start()
        before = proxy.memory("RssAnon")
        self.assertEqual(proxy.chat(messages=[user("x" * 600)] * 30_000).status, 200)
        wait_for(lambda: proxy.memory("RssAnon") < before + 3 * MB, "the memory to be returned")

    def test_requests_that_grow_in_translation(self):
        proxy = self.fitted()
        for count, size in (60_000, 240), (100_000, 240), (130_000, 1), (2, 24 * MB):
            system = {"role": "system", "content": "x" * size}
            for message in user("x" * size), system:
                body = as_bytes(chat_request(messages=[message] * count + [user("Hi")]))
                with ThreadPoolExecutor(2) as pool:
                    replies = pool.map(lambda b: proxy.request("POST", CHAT, b), [body] * 2)
                    self.assertLessEqual({reply.status for reply in replies}, {200, 413, 503})
        self.assert_fits(proxy)

    def test_several_threads_parsing_tiny_values_at_once(self):
        proxy = self.fitted(threads=8)
        for count in 190_000, 380_000:
            body = as_bytes(chat_request(extra=[0] * count))
            with ThreadPoolExecutor(8) as pool:
                replies = pool.map(lambda b: proxy.request("POST", CHAT, b), [body] * 32)
                self.assertLessEqual({reply.status for reply in replies}, {200, 503})
        self.assert_fits(proxy)

    def test_a_reply_counts_twice_and_memory_stays_near_the_budget(self):
        proxy = self.fitted()
        for stream in False, True:
            self.upstream.default = self.after_reading(rejecting(response("x" * 24 * MB), 200))
            self.assertEqual(len(proxy.chat(stream=stream).text), 24 * MB)
            self.upstream.default = self.after_reading(rejecting(response("x" * 48 * MB), 200))
            self.assert_error(proxy.chat(stream=stream), 502, code="upstream_reply_too_large")
        self.assert_fits(proxy)

    def test_a_reply_of_very_many_logprobs(self):
        proxy = self.fitted()
        token = {"token": "word", "logprob": -0.5, "bytes": [119, 111, 114, 100]}
        for count, status in (500, 200), (16_000, 502):
            item = text_item("word" * count)
            item["content"][0]["logprobs"] = "LOGPROBS"
            logprobs = ",".join([json.dumps({**token, "top_logprobs": [token] * 20})] * count)
            body = json.dumps(response(item)).replace('"LOGPROBS"', f"[{logprobs}]")
            self.upstream.script(self.after_reading(rejecting(body, 200)))
            self.assertEqual(proxy.chat(logprobs=True, top_logprobs=20).status, status)
        self.assert_fits(proxy)

    def test_large_stored_completions(self):
        proxy = self.fitted()
        self.upstream.default = rejecting(as_bytes(response("x" * 20 * MB)), 200)
        with ThreadPoolExecutor(12) as pool:
            replies = pool.map(lambda _: proxy.get(f"{CHAT}/chatcmpl-resp_1").status, range(12))
            self.assertLessEqual(set(replies), {200, 503})
        self.assertEqual(len(proxy.get(f"{CHAT}/chatcmpl-resp_1").text), 20 * MB)
        self.assert_fits(proxy)

"""Each limit on sizes and counts, just under and far over."""

import contextlib
import gzip
import json
import resource
import threading
import unittest

from harness import KB, MB, Case, in_both_forms
from support.bodies import as_bytes, chat_request, opening, response, sse, text_delta
from support.client import CHAT
from support.kernel import is_readable
from support.program import is_sanitized
from support.upstream import EVENT_STREAM, Gate, rejecting
from support.waiting import PATIENCE, wait_for

MAX_DEPTH = 200
MAX_VALUES = 1_000_000


def request_of_size(size):
    return as_bytes(chat_request("x" * (size - len(as_bytes(chat_request(""))))))


def request_with(value):
    return json.dumps(chat_request(extra="VALUE")).replace('"VALUE"', value)


class RequestSize(Case):
    def test_a_body_at_the_limit_passes_and_one_byte_more_does_not(self):
        proxy = self.start("--max-body", "1MB")
        self.assertEqual(proxy.request("POST", CHAT, request_of_size(MB)).status, 200)
        refused = proxy.request("POST", CHAT, request_of_size(MB + 1))
        self.assertIn("max-body", self.assert_error(refused, 413))

    def test_a_huge_body_is_refused_before_it_is_sent(self):
        proxy = self.start()
        for expect in None, "100-continue":
            headers = {"Content-Length": 10**12, "Expect": expect}
            self.assert_error(proxy.connect().send("POST", CHAT, headers=headers).reply(), 413)

    def test_a_client_that_reads_only_after_sending_still_gets_its_413(self):
        proxy = self.start("--max-body", "1MB")
        self.assert_error(proxy.request("POST", CHAT, b"x" * 64 * MB), 413)
        client = proxy.connect().send("POST", CHAT, headers={"Transfer-Encoding": "chunked"})
        for _ in range(64):
            client.chunk(b"x" * MB)
        self.assert_error(client.chunk(b"").reply(), 413)
        self.assert_peak_memory_below(proxy, 30 * MB)
        self.assert_recovers(proxy)

    def test_the_default_admits_a_body_of_128_mb(self):
        self.upstream.reads_bodies = False
        self.upstream.script(lambda call: call.send(response(str(sum(map(len, call.pieces()))))))
        proxy = self.start("--max-buffered", "1GB")
        self.assertGreater(
            int(proxy.request("POST", CHAT, request_of_size(128 * MB)).text), 128 * MB
        )
        self.assert_peak_memory_below(proxy, 170 * MB)

    def test_nesting(self):
        proxy = self.start()
        for depth, status in (MAX_DEPTH - 1, 200), (MAX_DEPTH, 400), (1_000_000, 400):
            reply = proxy.request("POST", CHAT, request_with("[" * depth + "]" * depth))
            self.assertEqual(reply.status, status, str(reply))
        self.assertRegex(self.assert_error(reply, 400), "nest|deep")

    def test_value_count(self):
        proxy = self.start("--max-buffered", "1GB")
        for count, status in (MAX_VALUES - 20, 200), (MAX_VALUES, 400), (20 * MAX_VALUES, 400):
            reply = proxy.request("POST", CHAT, request_with("[" + "0," * count + "0]"))
            self.assertEqual(reply.status, status, str(reply))
        self.assertIn("values", self.assert_error(reply, 400))
        self.assert_peak_memory_below(proxy, 250 * MB)

    def test_headers_are_served_or_refused_at_every_size(self):
        proxy = self.start()
        sizes = [16 * KB, *range(20 * KB, 28 * KB, 128)]
        found = [proxy.chat(headers={"X-Pad": "x" * size}, seed=1).status for size in sizes]
        self.assertEqual((found[0], found[-1], set(found)), (200, 431, {200, 431}))

    def test_thousands_of_query_arguments_leave_nothing_behind(self):
        proxy = self.start("--client-timeout", "1s")
        with contextlib.suppress(ConnectionError):
            self.assertIn(proxy.get("/v1/models?" + "a=1&" * 3000).status, (200, 408, 414, 431))
        self.assert_recovers(proxy)


class ReplySize(Case):
    @in_both_forms
    def test_an_object_just_under_and_far_over(self, stream):
        proxy = self.start("--max-reply", "1MB")
        for size in MB - 4 * KB, 50 * MB:
            self.upstream.script(rejecting(response("x" * size), 200))
        self.assertEqual(len(proxy.chat(stream=stream).text), MB - 4 * KB)
        self.assertIn("max-reply", self.assert_error(proxy.chat(stream=stream), 502))
        self.assert_peak_memory_below(proxy, 30 * MB)
        self.assert_recovers(proxy)

    def test_endless_replies_are_cut_off(self):
        def endless(status, start, more):
            def step(call):
                call.head(status, EVENT_STREAM)
                call.raw(start)
                while True:
                    call.raw(more)

            return step

        cases = {
            "line": (endless(200, b"data: ", b"x" * MB), 502),
            "event": (endless(200, b"", b"data: x\n" * KB), 502),
            "text": (endless(200, sse(*opening()), sse(text_delta("x" * 10 * KB))), 502),
            "error": (endless(500, b"", b"x" * MB), 500),
        }
        proxy = self.start("--max-reply", "1MB")
        for name, (step, status) in cases.items():
            with self.subTest(name):
                self.upstream.script(step)
                self.assert_error(proxy.chat(), status)
        self.upstream.wait_cancelled(len(cases))
        self.assert_peak_memory_below(proxy, 30 * MB)

    def test_a_compressed_reply_counts_at_its_full_size(self):
        body = gzip.compress(as_bytes(response("x" * 50 * MB)), 1)
        self.upstream.script(rejecting(body, 200, {"Content-Encoding": "gzip"}))
        proxy = self.start("--max-reply", "1MB")
        self.assert_error(proxy.chat(), 502)
        self.assert_peak_memory_below(proxy, 30 * MB)

    def test_a_reply_nested_too_deeply(self):
        self.upstream.script(rejecting('{"output":' + "[" * 100_000 + "]" * 100_000 + "}", 200))
        self.assert_error(self.start().chat(), 502)

    def test_large_upstream_headers_never_cost_the_client_its_answer(self):
        proxy = self.start()
        for count, statuses in (10, {200}), (40, {200, 502}), (1000, {502}):
            headers = {f"X-Pad-{at}": "x" * KB for at in range(count)}
            self.upstream.script(rejecting(response("Hi"), 200, headers))
            self.assertIn(proxy.chat().status, statuses)


class InFlight(Case):
    def assert_overloaded(self, reply, option):
        self.assertIn(option, self.assert_error(reply, 503))
        self.assertGreater(int(reply.headers["Retry-After"]), 0)

    def test_requests(self):
        self.upstream.default = gate = Gate()
        proxy = self.start("--max-requests", 4)
        clients = [proxy.begin_chat() for _ in range(4)]
        self.upstream.wait_requests(4)
        for reply in proxy.chat(), proxy.get("/v1/models"):
            self.assert_overloaded(reply, "max-requests")
        self.assertEqual(proxy.get("/healthz").status, 200)
        proxy.wait_metric("requests_in_flight", 4)
        gate.open()
        self.assertEqual([client.reply().text for client in clients], ["Hello there"] * 4)
        self.assert_recovers(proxy)

    def test_each_of_n_choices_counts(self):
        self.upstream.default = gate = Gate()
        proxy = self.start("--max-requests", 4)
        client = proxy.begin_chat(n=3)
        self.upstream.wait_requests(3)
        self.assert_overloaded(proxy.chat(n=2), "max-requests")
        gate.open()
        self.assertEqual(client.reply().read().status, 200)

    def test_bytes(self):
        self.upstream.script(gate := Gate())
        proxy = self.start("--max-buffered", "8MB")
        client = proxy.begin_chat("x" * 5 * MB)
        self.upstream.wait_requests(1)
        self.assert_overloaded(proxy.chat("x" * 5 * MB), "max-buffered")
        self.assertEqual(proxy.chat().status, 200)
        gate.open()
        self.assertEqual(client.reply().read().status, 200)
        self.assert_recovers(proxy)
        self.assertEqual(proxy.chat("x" * 5 * MB).status, 200)

    def test_a_small_body_of_many_values_counts_at_its_parsed_size(self):
        proxy = self.start("--max-buffered", "8MB")
        reply = proxy.request("POST", CHAT, request_with("[" + "0," * 900_000 + "0]"))
        self.assertIn("max-buffered", self.assert_error(reply, 413))
        self.assert_peak_memory_below(proxy, 30 * MB)

    def test_many_large_requests_stay_within_max_buffered(self):
        self.upstream.default = gate = Gate()
        proxy = self.start("--max-buffered", "16MB")
        body = request_of_size(2 * MB)
        clients = [proxy.connect().send("POST", CHAT, body) for _ in range(60)]
        proxy.wait_idle()
        gate.open()
        self.assertEqual({client.reply().read().status for client in clients}, {200, 503})
        self.assert_peak_memory_below(proxy, 45 * MB)

    def test_many_large_replies_stay_within_max_buffered(self):
        body = as_bytes(response("x" * 4 * MB))
        release = threading.Event()
        nearly_sent = set()

        def all_but_the_end(call):
            call.head(200, {"Content-Type": "application/json", "Content-Length": len(body)})
            call.raw(body[:-1])
            nearly_sent.add(call.json["model"])
            release.wait(PATIENCE)
            call.raw(body[-1:])

        self.upstream.default = all_but_the_end
        proxy = self.start("--max-buffered", "16MB")
        clients = {f"m{number}": proxy.begin_chat(model=f"m{number}") for number in range(40)}
        wait_for(
            lambda: all(m in nearly_sent or is_readable(c.socket) for m, c in clients.items()),
            "each reply to be nearly sent, or refused",
        )
        proxy.wait_idle()
        release.set()
        self.assertEqual({c.reply().read().status for c in clients.values()}, {200, 503})
        self.assert_peak_memory_below(proxy, 70 * MB)

    def test_more_connections_than_the_librarys_default_limit(self):
        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        if hard_limit < 4096:
            self.skipTest("the descriptor limit is below 4096")
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
        proxy = self.start("--threads", 1)
        clients = [proxy.connect() for _ in range(1100)]
        self.assertEqual({c.send("GET", "/healthz").reply().read().status for c in clients}, {200})
        self.assertEqual(clients[0].send("GET", "/healthz").reply().status, 200)
        self.assert_peak_memory_below(proxy, 14 * MB + 1100 * 40 * KB)

    @unittest.skipIf(is_sanitized(), "memory is not measured under a sanitizer")
    def test_idle_memory(self):
        # The rest is the pages of shared libraries, which vary with the distribution.
        self.assertLessEqual(self.start().memory("RssAnon"), 3 * MB)

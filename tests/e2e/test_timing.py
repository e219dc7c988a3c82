"""Timeouts, heartbeats and backpressure."""

import contextlib
import select
import socket
import threading
import time

from harness import KB, MB, Case, in_both_forms
from support.bodies import chat_request, events, opening, response, text_delta
from support.client import CHAT
from support.kernel import is_readable
from support.upstream import Gate, never_connecting, stalling
from support.waiting import PATIENCE


def trickle_until_answered(client, piece):
    deadline = time.monotonic() + PATIENCE
    while not select.select([client.socket], [], [], 0.02)[0] and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError):
            client.raw(piece)
    return client.reply()


class Time(Case):
    def test_connecting(self):
        with never_connecting() as url:
            self.assert_error(self.start("--connect-timeout", "100ms", upstream=url).chat(), 502)

    def test_the_tls_handshake(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:  # it never joins the handshake
            url = f"https://127.0.0.1:{silent.getsockname()[1]}"
            self.assert_error(self.start("--connect-timeout", "100ms", upstream=url).chat(), 502)

    @in_both_forms
    def test_silence_before_any_output(self, stream):
        self.upstream.script(stalling(), stalling(*opening()))
        proxy = self.start("--idle-timeout", "200ms")
        for _ in range(2):
            self.assertIn("idle-timeout", self.assert_error(proxy.chat(stream=stream), 504))
        self.upstream.wait_cancelled(len(self.upstream.requests))

    def test_silence_after_output_is_not_hidden_by_heartbeats(self):
        self.upstream.script(stalling(*opening("Hel")))
        proxy = self.start("--idle-timeout", "500ms", "--heartbeat", "20ms")
        self.assertIn("idle-timeout", self.assert_failed_late(proxy.chat(stream=True))["message"])

    def test_a_steady_reply_outlasts_every_timeout(self):
        def steady(call):
            call.begin()
            for each in events(response("x" * 25), piece=1):
                call.emit(each)
                time.sleep(0.1)  # the gaps add up to more than the timeouts
            call.end()

        self.upstream.script(steady)
        proxy = self.start("--idle-timeout", "2s", "--client-timeout", "2s", "--keep-alive", "2s")
        self.assertEqual(proxy.chat().text, "x" * 25)

    def test_trickled_headers(self):
        client = self.start("--client-timeout", "1s").connect().raw(b"POST /v1/x HTTP/1.1\r\n")
        self.assert_error(trickle_until_answered(client, b"X-More: 1\r\n"), 408)

    def test_a_trickled_request_line(self):
        client = self.start("--client-timeout", "1s").connect().raw(b"POST /v1/")
        with contextlib.suppress(ConnectionError):
            self.assertEqual(trickle_until_answered(client, b"x").status, 408)

    def test_a_stalled_or_trickled_body(self):
        proxy = self.start("--client-timeout", "1s")
        for path in CHAT, "/v1/files":
            for piece in b"", b" ":
                with self.subTest(path=path, piece=piece), proxy.connect() as client:
                    client.send("POST", path, headers={"Content-Length": MB})
                    self.assert_error(trickle_until_answered(client, piece), 408)
        self.assertEqual(self.upstream.requests, [])

    def test_idle_connections_are_closed(self):
        proxy = self.start("--keep-alive", "1s", "--client-timeout", "2s")
        used, unused = proxy.connect(), proxy.connect()
        used.send("GET", "/healthz").reply().read()
        self.assertTrue(used.is_closed_by_peer())
        self.assertNotIn(b" 200 ", unused.reader.read())


class Heartbeats(Case):
    def test_the_first_comes_with_the_headers_and_more_follow(self):
        for first in 0, 1, 4:
            with self.subTest(events_before_the_silence=first):
                self.upstream.script(gate := Gate(first=first))
                reply = self.start("--heartbeat", "30ms").begin_chat(stream=True).reply()
                reply.read_until('"chat.completion.chunk"', count=6)
                gate.open()
                self.assertEqual(reply.text, "Hello there")
                self.assertEqual({line[:6] for line in reply.lines}, {"data: "})

    def test_a_plain_reply_gets_none(self):
        self.upstream.default = gate = Gate()
        proxy = self.start("--heartbeat", "10ms", "--threads", 1)
        client = proxy.begin_chat()
        self.upstream.wait_requests(1)
        # A later stream's heartbeats show that several intervals have passed.
        proxy.begin_chat(stream=True).reply().read_until('"chat.completion.chunk"', count=5)
        self.assertFalse(is_readable(client.socket))
        gate.open()
        self.assertEqual(client.reply().read().body[:1], b"{")

    def test_an_error_after_one_is_an_event(self):
        seen = threading.Event()
        self.upstream.script(lambda call: seen.wait(PATIENCE) and call.send("Overloaded", 503))
        reply = self.start("--heartbeat", "10ms").begin_chat(stream=True).reply()
        seen.set()
        self.assertIn("Overloaded", self.assert_failed_late(reply)["message"])


class Backpressure(Case):
    PIECES = 2000
    PIECE = "x" * 32 * KB

    def flood(self, call):
        self.sent = 0
        call.begin(*opening())
        for _ in range(self.PIECES):
            call.emit(text_delta(self.PIECE))
            self.sent += 1
        call.end(events(response())[-1])

    def test_a_slow_reader_holds_the_upstream_back_and_loses_nothing(self):
        self.upstream.default = self.flood
        proxy = self.start("--max-reply", "1MB")
        for path in CHAT, "/v1/responses":
            with self.subTest(path):
                reply = proxy.connect().send("POST", path, chat_request(stream=True)).reply()
                proxy.wait_backpressure(self.upstream.last.connection.socket)
                self.assertLess(self.sent, self.PIECES)
                self.assertEqual(proxy.get("/healthz").status, 200)
                self.assertEqual(reply.read().body.count(self.PIECE.encode()), self.PIECES)
        self.assert_peak_memory_below(proxy, 30 * MB)

    def test_backpressure_does_not_count_towards_the_idle_timeout(self):
        self.upstream.script(self.flood, stalling())
        proxy = self.start("--idle-timeout", "2s", "--threads", 1)
        reply = proxy.begin_chat(stream=True).reply()
        proxy.wait_backpressure(self.upstream.last.connection.socket)
        # A later request that times out shows that the stream has been paused for that long.
        self.assert_error(proxy.chat(), 504)
        self.assertEqual(reply.chunks[-1]["choices"][0]["finish_reason"], "stop")

    def test_a_steady_reader_is_served_although_the_socket_stays_full(self):
        self.upstream.default = self.flood
        proxy = self.start("--client-timeout", "1s")
        clients = [proxy.connect() for _ in range(2)]
        for client, path in zip(clients, [CHAT, "/v1/responses"], strict=True):
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * KB)
            client.send("POST", path, chat_request(stream=True))
        for _ in range(60):
            for client in clients:
                client.socket.recv(16 * KB)
            time.sleep(0.05)  # the rate under test: a third of the socket's buffer takes seconds
        self.assertEqual(proxy.metric("requests_in_flight"), 2)

    def test_a_reader_that_has_stopped_is_dropped(self):
        self.upstream.script(self.flood)
        proxy = self.start("--client-timeout", "1s")
        reply = proxy.begin_chat(stream=True).reply()
        self.upstream.wait_cancelled()
        self.assertTrue(reply.read().cut)
        self.assert_recovers(proxy)

    def test_a_slow_upstream_holds_an_upload_back_and_loses_nothing(self):
        def upload():
            for _ in range(self.PIECES):
                client.raw(self.PIECE.encode())
                self.sent += 1

        def read_late(call):
            release.wait(PATIENCE)
            call.send(str(sum(map(len, call.pieces()))))

        release = threading.Event()
        self.upstream.reads_bodies = False
        self.upstream.script(read_late)
        size = self.PIECES * len(self.PIECE)
        proxy = self.start()
        client = proxy.connect().send("POST", "/v1/files", headers={"Content-Length": size})
        self.sent = 0
        threading.Thread(target=upload, daemon=True).start()
        self.upstream.wait_requests(1)
        proxy.wait_backpressure(client.socket)
        self.assertLess(self.sent, self.PIECES)
        release.set()
        self.assertEqual(client.reply().json, size)
        self.assert_peak_memory_below(proxy, 30 * MB)

"""Either side misbehaves at each stage. The error is the right one, and the next request works."""

import os
import random
import resource
import socket
import threading
import time
from pathlib import Path

from harness import KB, MB, Case, in_both_forms
from support.bodies import as_bytes, chat_request, error_body, events, opening, response, sse
from support.client import CHAT, Client, request_bytes
from support.upstream import EVENT_STREAM, Call, Gate, rejecting, stalling
from support.waiting import PATIENCE, wait_for

WHOLE = as_bytes(response("Hello there"))
STREAM = sse(*events(response("Hello there")))
GARBAGE = random.Random(1).randbytes(4 * KB)
OK = b"HTTP/1.1 200 OK\r\n"
AS_JSON = OK + b"Content-Type: application/json\r\n"
AS_STREAM = OK + b"Content-Type: text/event-stream\r\n"


def sized(head, body, excess=0):
    return b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body) + excess, body)


def sending(data, ending=Call.close):
    def step(call):
        call.raw(data)
        ending(call)

    return step


BROKEN_BEFORE_OUTPUT = {
    "nothing": b"",
    "garbage": GARBAGE,
    "half a status line": b"HTTP/1.1 2",
    "half the headers": AS_JSON + b"Content-Le",
    "only an interim reply": b"HTTP/1.1 100 Continue\r\n\r\n",
    "an upgrade": b"HTTP/1.1 101 Switching\r\nUpgrade: h2c\r\n\r\n",
    "no body": sized(AS_JSON, b""),
    "no content": b"HTTP/1.1 204 No Content\r\n\r\n",
    "half an object": sized(AS_JSON, WHOLE)[:-100],
    "a length that is too short": sized(AS_JSON, WHOLE, -10),
    "a negative length": AS_JSON + b"Content-Length: -5\r\n\r\n",
    "a bad chunk size": AS_JSON + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n" + WHOLE,
    "bad gzip": sized(AS_JSON + b"Content-Encoding: gzip\r\n", GARBAGE),
    "garbage for an object": sized(AS_JSON, GARBAGE),
    "a web page": sized(OK + b"Content-Type: text/html\r\n", b"<html>Sign in</html>"),
    "other JSON": sized(AS_JSON, b'{"ok":true}'),
    "an unfinished object": sized(AS_JSON, as_bytes(response(status="in_progress"))),
    "an empty stream": sized(AS_STREAM, b""),
    "garbage for a stream": sized(AS_STREAM, GARBAGE),
    "a stream with no output or end": sized(AS_STREAM, sse(*opening())),
    "only [DONE]": sized(AS_STREAM, b"data: [DONE]\n\n"),
}
BROKEN_AFTER_OUTPUT = {
    "a close": Call.close,
    "a reset": Call.reset,
    "a clean end": Call.end,
    "[DONE]": lambda call: (call.chunk(b"data: [DONE]\n\n"), call.end()),
    "half an event": lambda call: (call.chunk(sse(events(response())[-1])[:-20]), call.end()),
    "a bad chunk size": sending(b"zz\r\n", Call.stall),
    "an event that is not JSON": lambda call: (call.chunk(b"data: {]\n\n"), call.stall()),
}


class UpstreamFaults(Case):
    def test_nobody_listens(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            proxy = self.start(upstream=f"http://127.0.0.1:{unused.getsockname()[1]}")
            for reply in proxy.chat(), proxy.chat(n=3, stream=True), proxy.get("/v1/models"):
                self.assert_error(reply, 502)

    @in_both_forms
    def test_before_any_output_is_a_502_and_no_resend(self, stream):
        proxy = self.start("--keep-idle", 0)
        for name, data in BROKEN_BEFORE_OUTPUT.items():
            for ending in Call.close, Call.reset:
                with self.subTest(name, ending=ending.__name__):
                    self.upstream.script(sending(data, ending))
                    self.assert_error(proxy.chat(stream=stream), 502)
        self.assertEqual(len(self.upstream.requests), 2 * len(BROKEN_BEFORE_OUTPUT))
        self.assert_recovers(proxy)

    def test_after_output_a_stream_ends_in_an_error(self):
        def breaking(fault, seen):
            def step(call):
                call.begin(*opening("Hel"))
                seen.wait(PATIENCE)
                fault(call)

            return step

        proxy = self.start()
        for name, fault in BROKEN_AFTER_OUTPUT.items():
            with self.subTest(name):
                self.upstream.script(*[breaking(fault, seen := threading.Event())] * 2)
                reply = proxy.begin_chat(stream=True).reply().read_until("Hel")
                seen.set()
                self.assert_failed_late(reply)
                self.assert_error(proxy.chat(), 502)
        self.assert_recovers(proxy)

    @in_both_forms
    def test_a_reply_cut_anywhere_is_never_a_success(self, stream):
        proxy = self.start()
        for head, body in (AS_JSON, WHOLE), (AS_STREAM, STREAM.rstrip()):
            for size in [*range(0, len(body), 29), len(body) - 1]:
                self.upstream.script(sending(head + b"\r\n" + body[:size]))
                reply = proxy.chat(stream=stream)
                self.assertTrue(reply.error, f"cut at {size}: {reply}")

    def test_a_whole_stream_stands_even_if_its_connection_then_hangs(self):
        self.upstream.script(stalling(*events(response("Done"))))
        self.assertEqual(self.start().chat(stream=True).text, "Done")
        self.upstream.wait_cancelled()

    def test_a_reply_trickled_from_its_status_line_on(self):
        def trickle(call):
            for byte in sized(AS_JSON, WHOLE):
                call.raw(bytes([byte]))
                proxy.wait_idle()  # so that it reads each byte on its own

        self.upstream.script(trickle)
        proxy = self.start()
        self.assertEqual(proxy.chat().text, "Hello there")

    def test_surplus_bytes_are_not_the_next_clients_reply(self):
        self.upstream.script(
            lambda c: c.raw(sized(AS_JSON, WHOLE) + sized(AS_JSON, as_bytes(response("Stale"))))
        )
        proxy = self.start("--threads", 1)
        self.assertEqual([proxy.chat().text for _ in range(3)], ["Hello there"] * 3)

    def test_a_request_is_delivered_once_when_pooled_connections_die(self):
        proxy = self.start("--threads", 1)
        for path in CHAT, "/v1/embeddings":
            for ending in Call.close, Call.reset:
                with self.subTest(path, ending=ending.__name__):
                    self.upstream.default = gate = Gate()
                    self.upstream.requests.clear()
                    filling_the_pool = proxy.begin_chat(n=3)
                    self.upstream.wait_requests(3)
                    gate.open()
                    filling_the_pool.reply().read()
                    self.upstream.default = ending
                    self.assert_error(proxy.request("POST", path, chat_request()), 502)
                    self.assertEqual(len(self.upstream.requests), 4)

    def test_a_reset_while_the_request_is_still_going_up(self):
        self.upstream.reads_bodies = False
        self.upstream.script(Call.reset, Call.reset)
        proxy = self.start()
        for path in CHAT, "/v1/files":
            self.assert_error(proxy.request("POST", path, chat_request("x" * 16 * MB)), 502)
        self.upstream.reads_bodies = True
        self.assert_recovers(proxy)

    def test_an_upstream_that_stops_reading_times_out(self):
        self.addCleanup((never := threading.Event()).set)
        self.upstream.reads_bodies = False
        self.upstream.default = lambda call: (never.wait(), call.close())
        proxy = self.start("--idle-timeout", "200ms")
        for path in CHAT, "/v1/files":
            self.assert_error(proxy.request("POST", path, chat_request("x" * 16 * MB)), 504)

    def test_a_relayed_reply_that_is_cut_reaches_the_client_as_cut(self):
        proxy = self.start()
        chunked = OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"
        for data in sized(OK, b"half", 4), chunked:
            self.upstream.script(sending(data))
            reply = proxy.get("/v1/files/f/content")
            self.assertTrue(reply.cut or reply.status == 502, str(reply))
        self.assert_recovers(proxy)

    def test_an_http_1_0_client_can_tell_a_relayed_reply_that_is_cut(self):
        self.upstream.script(lambda call: (call.begin(*opening("Hel")), call.close()))
        client = self.start().connect().send("GET", "/v1/responses/resp_1", version="HTTP/1.0")
        with self.assertRaises(ConnectionError):
            client.reader.read()

    def test_a_resend_leaves_the_choices_that_are_still_going_up_alone(self):
        def read_late(call):
            rejected.wait(PATIENCE)
            call.body = b"".join(call.pieces())
            call.answer(response(str(len(call.json["input"][0]["content"]))))

        rejected = threading.Event()
        rejection = rejecting(error_body("Unsupported: presence_penalty"), 400)
        self.upstream.reads_bodies = False
        self.upstream.script(
            lambda call: (list(call.pieces()), rejection(call), rejected.set()),
            read_late,
            read_late,
        )
        choices = self.start().chat("x" * 15 * MB, n=2, presence_penalty=1).completion["choices"]
        self.assertEqual([each["message"]["content"] for each in choices], [str(15 * MB)] * 2)

    def test_a_long_reply_in_the_middle_of_an_upload_is_no_deadlock(self):
        def answer_without_reading(call):
            call.send(bytes(MB))
            finished.wait(2 * PATIENCE)
            call.close()

        finished = threading.Event()
        self.addCleanup(finished.set)
        self.upstream.reads_bodies = False
        self.upstream.script(answer_without_reading)
        proxy = self.start("--client-timeout", "1s", "--max-reply", "100kB")
        client = proxy.connect().send("POST", "/v1/files", headers={"Content-Length": 10**12})
        with self.assertRaises(ConnectionError):
            while True:
                client.raw(bytes(MB))
        proxy.wait_metric("requests_in_flight", 0)

    def test_a_rejection_that_quotes_one_client_changes_nothing_for_the_next(self):
        def refuse_unknown(call):
            for name in call.json.keys() & set(names):
                return call.send(error_body(f"Unknown parameter: '{name}'.", param=name), 400)
            return call.answer(response("Hello there"))

        names = "not supported with the Responses API", "presence_penalty_2"
        self.upstream.default = refuse_unknown
        proxy = self.start()
        for name in names:
            self.assert_error(proxy.chat(presence_penalty=1, **{name: 1}), 400)
            self.assertEqual(proxy.chat(presence_penalty=1).changes, {})

    def test_an_error_keeps_its_status_whatever_its_body(self):
        proxy = self.start()
        head = b"HTTP/1.1 429 Slow\r\nConnection: close\r\n"
        for data in sized(head, GARBAGE), sized(head, b""), sized(head, b'{"err', 50):
            self.upstream.script(sending(data))
            self.assert_error(proxy.chat(), 429)

    def test_one_choice_breaking_late_fails_the_stream(self):
        seen = threading.Event()
        self.upstream.script(stalling(*opening("Hel")), lambda c: (seen.wait(PATIENCE), c.reset()))
        proxy = self.start("--heartbeat", "50ms")
        reply = proxy.begin_chat(n=2, stream=True).reply()
        seen.set()
        self.assert_failed_late(reply)
        self.upstream.wait_cancelled(2)
        self.assert_recovers(proxy)


class ClientsThatLeave(Case):
    WAYS = {
        "close": Client.close,
        "reset": Client.reset,
        "half-close": lambda client: client.socket.shutdown(socket.SHUT_WR),
    }

    def leave(self, steps, path=CHAT, after=None, **fields):
        """Leaves in each way, once the upstream has taken `steps` and `after` has been read."""
        proxy = self.start()
        for name, way in self.WAYS.items():
            with self.subTest(name):
                self.upstream.requests.clear()
                self.upstream.script(*steps)
                client = proxy.connect().send("POST", path, chat_request(model=name, **fields))
                self.upstream.wait_requests(len(steps))
                if after:
                    client.reply().read_until(after)
                way(client)
                self.upstream.wait_cancelled(len(steps))
                self.assert_recovers(proxy)
        proxy.wait_metric("abandoned_requests_total", len(self.WAYS))

    @in_both_forms
    def test_while_waiting(self, stream):
        self.leave([stalling()], stream=stream)

    def test_their_sockets_are_closed_while_an_older_connection_stays(self):
        self.upstream.default = stalling(*opening("Hel"))
        proxy = self.start("--threads", 1)
        older = proxy.connect()
        older.send("GET", "/healthz").reply().read()
        before = proxy.descriptors()
        for _ in range(30):
            client = proxy.connect().send("POST", CHAT, chat_request(stream=True))
            client.reply().read_until("Hel")
            client.close()
        wait_for(lambda: proxy.descriptors() < before + 15, "their sockets to be closed")

    def test_while_a_reply_is_buffered(self):
        self.leave([stalling(*opening("Hel"))])

    def test_in_mid_stream(self):
        self.leave([stalling(*opening("Hel"))], after="Hel", stream=True)

    @in_both_forms
    def test_during_n(self, stream):
        self.leave(
            [stalling(), stalling(*opening("Hel")), stalling(*opening())], n=3, stream=stream
        )

    def test_during_a_resend(self):
        for message in "Unsupported: presence_penalty", "not supported with the Responses API":
            rejection = rejecting(error_body(message), 400, {"Connection": "close"})
            self.leave([rejection, stalling()], presence_penalty=1)

    def test_while_usage_is_awaited_after_a_stop(self):
        with_usage = {"stream": True, "stream_options": {"include_usage": True}}
        self.leave([stalling(*opening("one END"))], after="one", stop="END", **with_usage)

    def test_during_a_relay(self):
        self.leave([stalling()], "/v1/responses")
        self.leave([stalling(*opening("Hel"))], "/v1/responses", after="Hel")

    def test_at_any_point_of_sending(self):
        proxy = self.start()
        for path in CHAT, "/v1/files":
            whole = request_bytes("POST", path, chat_request())
            for size in range(0, len(whole), 7):
                for way in self.WAYS.values():
                    with proxy.connect() as client:
                        way(client.raw(whole[:size]))
        self.assert_recovers(proxy)
        self.assertEqual(len(self.upstream.requests), 1)

    def test_an_abandoned_chunked_upload_does_not_look_whole_upstream(self):
        proxy = self.start()
        with proxy.connect() as client:
            client.send("POST", "/v1/files", headers={"Transfer-Encoding": "chunked"}).chunk(
                b"half"
            )
            (connection,) = wait_for(lambda: self.upstream.connections)
        wait_for(lambda: connection.closed)
        self.assertEqual(self.upstream.requests, [])

    def test_still_sending_a_refused_body_as_the_proxy_stops(self):
        proxy = self.start("--max-body", "1MB")
        client = proxy.connect().send("POST", CHAT, headers={"Content-Length": 10**9})
        self.assert_error(client.reply(), 413)
        proxy.process.terminate()
        with self.assertRaises(ConnectionError):
            while True:
                client.raw(bytes(KB))
        self.assertEqual(proxy.process.wait(PATIENCE), 0)

    def test_under_backpressure(self):
        def flood(call):
            call.head(200, EVENT_STREAM)
            call.raw(sse(*opening()))
            while True:
                call.raw(sse(opening("x" * 32 * KB)[-1]))

        self.leave([flood], after="xxx", stream=True)


class Descriptors(Case):
    def cpu_seconds(self, proxy):
        fields = Path(f"/proc/{proxy.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def cpu_seconds_while_waiting(self, proxy, seconds):
        """The CPU time that the proxy uses in that long, counted from when it runs out of work."""
        proxy.wait_idle()
        before = self.cpu_seconds(proxy)
        time.sleep(seconds)
        return self.cpu_seconds(proxy) - before

    def test_the_default_limits_fit_them(self):
        self.upstream.default = gate = Gate()
        proxy = self.start(descriptors=128)
        clients = [proxy.begin_chat() for _ in range(200)]
        self.assert_error(clients.pop().reply(), 503)
        gate.open()
        self.assertEqual({client.reply().read().status for client in clients}, {200, 503})
        self.assert_recovers(proxy)

    def test_a_low_soft_limit_is_raised(self):
        usual = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, usual[1]))
        soft, _ = resource.prlimit(self.start().process.pid, resource.RLIMIT_NOFILE)
        self.assertGreater(soft, 256)

    def test_running_out_is_an_error_and_no_spin(self):
        self.upstream.default = gate = Gate()
        proxy = self.start("--max-requests", 1000, descriptors=64)
        clients = [proxy.begin_chat() for _ in range(200)]
        self.upstream.wait_requests(1)
        self.assertLess(self.cpu_seconds_while_waiting(proxy, 1), 0.6)
        gate.open()
        for client in clients:
            with client:
                self.assertIn(client.reply().read().status, (200, 502, 503))
        self.assert_recovers(proxy)

    def test_idle_connections_cannot_lock_others_out(self):
        proxy = self.start(descriptors=128)
        for _ in range(150):
            proxy.connect()
        self.assertEqual(proxy.chat().text, "Hello there")

    def test_waiting_uses_no_cpu(self):
        self.upstream.script(stalling(), stalling(*opening("Hel")))
        proxy = self.start()
        for _ in range(2):
            proxy.begin_chat(stream=True)
        self.upstream.wait_requests(2)
        self.assertLess(self.cpu_seconds_while_waiting(proxy, 0.5), 0.1)

"""A connection to the upstream is ready for the next request, and is never one about to close."""

import time

from harness import MB, Case
from support.bodies import chat_request, response
from support.certificates import authority, certificate
from support.client import CHAT
from support.upstream import Gate
from support.waiting import wait_for

NO_PINGS = ("--keep-warm", 0)
CLOSING_TIME = 0.05


def idle_ages(upstream):
    """How long its connection had been idle, for each ping and request that reused one."""
    calls = upstream.pings + upstream.requests
    return [call.idle_age for call in calls if call.idle_age is not None]


class ClosingAfterStreams:
    """The worst case of a close after a stream: the next request wins the race, and is lost.
    Every `every`th stream is followed by a close, which takes up to CLOSING_TIME."""

    def __init__(self, every):
        self.every = every
        self.streams = self.lost = 0
        self.closing_until = {}

    def stream_through(self, proxy):
        # Counted from here, the close cannot come later than the proxy expects, however slow it is.
        self.asked_at = time.monotonic()
        return proxy.chat(stream=True).status

    def __call__(self, call):
        if time.monotonic() < self.closing_until.get(call.connection, 0):
            self.lost += 1
            call.close()
            return
        self.streams += 1
        if self.streams % self.every == 0:
            self.closing_until[call.connection] = self.asked_at + CLOSING_TIME
        call.answer(response("Hi"))


class WarmConnections(Case):
    def wait_until_proven(self, upstream, seconds):
        wait_for(lambda: max(idle_ages(upstream), default=0) >= seconds, "a long idle time")

    def test_pings_carry_nothing_of_the_client(self):
        self.start().chat(headers={"Authorization": "Bearer secret"})
        ping = wait_for(lambda: self.upstream.pings)[0]
        self.assertEqual((ping.method, ping.target), ("OPTIONS", "/"))
        self.assertEqual(sorted(ping.headers), ["Accept", "Accept-Encoding", "Host", "User-Agent"])

    def test_a_new_client_connection_finds_the_warm_one_on_any_thread(self):
        upstream = self.new_upstream(certificate=certificate())
        proxy = self.start("--threads", 8, "--ca-file", authority(), upstream=upstream.url)
        proxy.chat()
        self.wait_until_proven(upstream, 0.9)
        for _ in range(16):
            self.assertEqual(proxy.chat().text, "Hello there")
            proxy.wait_idle()
        # A request that meets a ping on the one warm connection opens another.
        self.assertLessEqual(sum(call.idle_age is None for call in upstream.requests[1:]), 2)

    def test_tls_sessions_are_resumed_across_threads(self):
        closing = {"Connection": "close"}
        upstream = self.new_upstream(lambda c: c.answer(response("Hi"), closing), certificate())
        proxy = self.start(
            "--threads", 4, *NO_PINGS, "--ca-file", authority(), upstream=upstream.url
        )
        for _ in range(8):
            proxy.chat()
        self.assertEqual([each.resumed for each in upstream.connections], [False] + [True] * 7)

    def test_no_request_is_lost_to_a_server_that_forgets_idle_connections(self):
        self.upstream.forgets_after = 0.7
        proxy = self.start("--threads", 1)
        for pause in 0, 0.8, 0.3, 1.6:
            time.sleep(pause)  # the ages under test
            self.assertEqual(proxy.chat().text, "Hello there")
        self.assertEqual(len(self.upstream.requests), 4)
        self.assertIsNotNone(self.upstream.last.idle_age, "the last one needed a handshake")

    def test_an_idle_connection_is_not_trusted_further_than_another_has_lasted(self):
        self.upstream.script(gate := Gate(), gate)
        self.upstream.ping = lambda call: call.stall()
        proxy = self.start("--threads", 1)
        client = proxy.begin_chat(n=2)
        self.upstream.wait_requests(2)
        gate.open()
        client.reply().read()
        time.sleep(0.3)  # the age under test; a longer sleep changes nothing
        proxy.chat()
        self.assertIsNone(self.upstream.last.idle_age)

    def test_a_close_during_a_measurement_starts_another(self):
        proxy = self.start("--threads", 1)
        proxy.chat()
        self.wait_until_proven(self.upstream, 0.9)
        self.upstream.script(lambda call: (call.answer(response("Hi")), call.close()))
        known = len(self.upstream.connections)
        proxy.chat()
        wait_for(lambda: len(self.upstream.connections) >= known + 2, "a meter and a warm one")
        self.upstream.pings.clear()
        wait_for(
            lambda: any((ping.idle_age or 0) > 0.3 for ping in self.upstream.pings), "a longer wait"
        )

    def test_a_connection_whose_reply_waited_for_a_slow_client_is_not_reused(self):
        proxy = self.start("--threads", 1, *NO_PINGS)
        self.upstream.script(lambda call: call.send("x" * 24 * MB, 200))
        with proxy.begin_chat(logit_bias={"1": 1}) as client:
            self.upstream.wait_requests(1)
            time.sleep(1.5)  # the wait under test
            client.reply().read()
        proxy.chat()
        self.assertIsNone(self.upstream.last.idle_age)

    def test_back_ends_that_close_after_a_stream_cost_one_request_at_most(self):
        for every in 1, 2, 5:
            with self.subTest(f"one stream in {every}"):
                back_ends = ClosingAfterStreams(every)
                upstream = self.new_upstream(back_ends)
                proxy = self.start("--threads", 1, *NO_PINGS, upstream=upstream.url)
                statuses = [back_ends.stream_through(proxy) for _ in range(40)]
                self.assertLessEqual(back_ends.lost, 1)  # the one that shows the close
                self.assertEqual(statuses.count(200), 40 - back_ends.lost)
                self.assertEqual(len(upstream.requests), 40)

    def test_a_cancelled_stream_leaves_a_connection_ready(self):
        self.upstream.script(Gate())
        proxy = self.start("--threads", 1)
        with proxy.begin_chat(stream=True):
            self.upstream.wait_requests(1)
        self.wait_until_proven(self.upstream, 0.9)
        self.assertEqual(len({call.connection for call in self.upstream.pings}), 2)

    def test_a_server_that_closes_after_each_ping_is_soon_left_alone(self):
        self.upstream.ping = lambda call: (
            call.send("", 501, {"Connection": "close"}),
            call.close(),
        )
        proxy = self.start("--threads", 1)
        proxy.chat()
        wait_for(lambda: len(self.upstream.pings) >= 3, "pings")
        for _ in range(2):
            proxy.wait_idle()
            time.sleep(0.3)  # the age under test
            proxy.chat()
        self.assertEqual(len(self.upstream.pings), 3)
        self.assertIsNotNone(self.upstream.last.idle_age)

    def test_pings_end_after_keep_warm(self):
        proxy = self.start("--threads", 1, "--keep-warm", "1s")
        proxy.chat()
        wait_for(
            lambda: sum(each.closed for each in self.upstream.connections), "the measuring to end"
        )
        proxy.wait_idle()
        pings = len(self.upstream.pings)
        time.sleep(1)  # a window in which to count
        self.assertEqual(len(self.upstream.pings), pings)

    def test_many_connections_that_are_too_old_cost_no_request(self):
        bodies = [(CHAT, chat_request("x" * size)) for size in (1, MB)] + [("/v1/files", b"x" * MB)]
        for path, body in bodies:
            with self.subTest(path, size=len(str(body))):
                upstream = self.new_upstream(gate := Gate())
                flags = ("--threads", 1, *NO_PINGS, "--keep-idle", "50ms")
                proxy = self.start(*flags, upstream=upstream.url)
                client = proxy.begin_chat(n=100)
                upstream.wait_requests(100)
                gate.open()
                client.reply().read()
                upstream.default = response("Hello there")
                time.sleep(0.1)  # the age under test
                self.assertEqual(proxy.request("POST", path, body).status, 200)
                self.assertEqual((len(upstream.requests), upstream.last.idle_age), (101, None))

"""`serve --metrics-listen`."""

import re
import signal
import socket

from harness import Case
from support.bodies import chat_request
from support.client import CHAT, Client
from support.program import run
from support.waiting import PATIENCE


class MetricsListener(Case):
    def setUp(self):
        super().setUp()
        flags = "--metrics-listen", "0", "--drain-delay", "10m"
        self.proxy = self.start(*flags, env={"C2R_UPSTREAM_KEY": "held"})
        self.addCleanup(self.stop_at_once)
        self.port = int(re.search(r"health checks at 127.0.0.1:(\d+)", self.proxy.log)[1])

    def stop_at_once(self):
        self.proxy.process.terminate()
        self.proxy.wait_log("stopping")
        self.proxy.process.send_signal(signal.SIGINT)
        self.proxy.process.wait(PATIENCE)

    def connect(self):
        client = Client(socket.create_connection(("127.0.0.1", self.port), PATIENCE))
        self.addCleanup(client.close)
        return client

    def ask(self, method, target, body=None):
        return self.connect().send(method, target, body, {"Host": "10.1.2.3:9464"}).reply().read()

    def test_it_serves_metrics_and_health_under_any_name(self):
        self.proxy.chat()
        self.proxy.wait_metric("requests_total", 1)
        self.assertRegex(self.ask("GET", "/metrics").body, rb"_requests_total.* 1\n")
        self.assertEqual(self.ask("GET", "/readyz").status, 200)
        self.proxy.process.terminate()
        self.proxy.wait_log("stopping")
        statuses = [self.ask("GET", path).status for path in ("/readyz", "/healthz", "/metrics")]
        self.assertEqual(statuses, [503, 200, 200])

    def test_it_is_no_way_into_the_proxy(self):
        self.assertEqual(self.ask("POST", CHAT, chat_request()).status, 404)
        self.assertEqual(self.ask("POST", CHAT, chat_request("x" * 300_000)).status, 404)
        self.assertEqual(self.ask("GET", "/v1/models").status, 404)
        self.assertEqual(self.ask("GET", "/metrics/../v1/models").status, 400)
        self.assertEqual(self.upstream.connections, [])

    def test_idle_connections_do_not_lock_a_scraper_out(self):
        for _ in range(70):
            self.connect()
        self.assertEqual(self.ask("GET", "/healthz").status, 200)

    def test_an_address_in_use_stops_the_start(self):
        flags = "--listen", "0", "--metrics-listen", self.port, "--upstream", self.upstream.url
        done = run("serve", *flags)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(f"cannot listen on 127.0.0.1:{self.port}", done.stderr)

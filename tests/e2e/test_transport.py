"""TLS on both sides, pooled connections, Unix sockets and outbound proxies."""

import contextlib
import itertools
import queue
import shutil
import socket
import stat
import threading
import time
from pathlib import Path

from harness import MB, Case
from support.bodies import chat_request, opening, response
from support.certificates import authority, certificate, openssl
from support.client import CHAT, Client
from support.program import run
from support.upstream import Call, Gate, never_connecting, stalling
from support.waiting import PATIENCE, wait_for


class TlsUpstream(Case):
    def trusting(self, upstream, *flags, **options):
        return self.start("--ca-file", authority(), *flags, upstream=upstream.url, **options)

    def test_a_verified_upstream_serves_both_forms_on_one_connection(self):
        upstream = self.new_upstream(certificate=certificate())
        proxy = self.trusting(upstream, "--threads", 1, "--keep-warm", 0)
        for stream in False, False, True:
            self.assertEqual(proxy.chat("x" * MB, stream=stream).text, "Hello there")
        (connection,) = upstream.connections
        self.assertEqual(connection.socket.selected_alpn_protocol(), "http/1.1")

    def test_many_authorities_are_loaded_once_and_not_for_each_connection(self):
        system = Path("/etc/ssl/certs/ca-certificates.crt")
        if not system.exists():
            self.skipTest(f"{system} is missing")
        bundle = self.write("bundle.pem", system.read_text() + authority().read_text())
        upstream = self.new_upstream(gate := Gate(), certificate())
        proxy = self.start("--ca-file", bundle, upstream=upstream.url)
        client = proxy.begin_chat(n=64)
        upstream.wait_requests(64)
        gate.open()
        self.assertEqual(client.reply().text, "Hello there")
        self.assert_peak_memory_below(proxy, 40 * MB)

    def test_a_new_connection_resumes_the_session(self):
        closing = {"Connection": "close"}
        upstream = self.new_upstream(lambda c: c.answer(response("Hi"), closing), certificate())
        proxy = self.trusting(upstream, "--threads", 1, "--keep-warm", 0)
        for _ in range(3):
            self.assertEqual(proxy.chat().text, "Hi")
        self.assertEqual([each.resumed for each in upstream.connections], [False, True, True])

    def test_a_bad_certificate_gets_no_request(self):
        cases = {
            "name": (certificate("DNS:other.example"), ["--ca-file", authority()]),
            "expired": (certificate(expired=True), ["--ca-file", authority()]),
            "issuer": (certificate(), []),
        }
        for cause, (presented, flags) in cases.items():
            with self.subTest(cause):
                upstream = self.new_upstream(certificate=presented)
                reply = self.start(*flags, upstream=upstream.url).chat()
                self.assertIn(cause, self.assert_error(reply, 502))
                self.assertEqual(upstream.requests, [])

    def test_the_standard_variables_name_authorities_unless_ca_file_does(self):
        upstream = self.new_upstream(certificate=certificate())
        shutil.copy(authority(), self.folder)
        openssl(self.folder, "rehash", ".")
        stranger = "--ca-file", certificate("DNS:other.example").cert
        for env in {"SSL_CERT_FILE": str(authority())}, {"SSL_CERT_DIR": f"/none:{self.folder}"}:
            with self.subTest(env):
                self.assertEqual(self.start(upstream=upstream.url, env=env).chat().status, 200)
                reply = self.start(*stranger, upstream=upstream.url, env=env).chat()
                self.assertIn("certificate", self.assert_error(reply, 502))

    def test_a_missing_ssl_cert_file_is_named(self):
        upstream = self.new_upstream(certificate=certificate())
        reply = self.start(upstream=upstream.url, env={"SSL_CERT_FILE": "/none.pem"}).chat()
        self.assertIn("/none.pem", self.assert_error(reply, 502, code="upstream_unreachable"))

    def test_https_never_falls_back_to_plain_text(self):
        with socket.create_server(("127.0.0.1", 0)) as plain:
            plain.settimeout(PATIENCE)
            client = self.start(upstream=f"https://127.0.0.1:{plain.getsockname()[1]}").begin_chat()
            with plain.accept()[0] as peer:
                self.assertEqual(peer.recv(1), b"\x16")  # a TLS handshake
                peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            self.assert_error(client.reply(), 502)

    def test_session_keys_are_not_logged_even_if_sslkeylogfile_is_set(self):
        upstream = self.new_upstream(certificate=certificate())
        path = self.folder / "keys"
        proxy = self.trusting(upstream, env={"SSLKEYLOGFILE": str(path)})
        self.assertEqual(proxy.chat().status, 200)
        proxy.stop()
        self.assertFalse(path.exists() and path.read_text())


class Pool(Case):
    def test_a_refused_connection_is_said_to_be_refused(self):
        with socket.socket() as bound:
            bound.bind(("127.0.0.1", 0))
            reply = self.start(upstream=f"http://127.0.0.1:{bound.getsockname()[1]}").chat()
        self.assertIn("refused", self.assert_error(reply, 502, code="upstream_unreachable"))

    def test_every_connection_of_a_burst_is_kept_for_the_next(self):
        everyone = threading.Barrier(100, timeout=PATIENCE)
        self.upstream.default = lambda call: call.answer(response(str(everyone.wait())))
        proxy = self.start("--threads", 1, "--keep-warm", 0)
        for _ in range(2):
            clients = [proxy.begin_chat() for _ in range(100)]
            self.assertEqual({client.reply().read().status for client in clients}, {200})
        self.assertEqual(len(self.upstream.connections), 100)

    def test_a_connection_that_the_upstream_closed_while_idle_is_replaced(self):
        def answer_then_end(call):
            call.answer(response("First"))
            endings.get(timeout=PATIENCE)(call)

        endings = queue.Queue()
        proxy = self.start("--threads", 1)
        for ending, size in itertools.product([Call.close, Call.reset], [1, MB]):
            with self.subTest(ending.__name__, size=size):
                self.upstream.script(answer_then_end)
                proxy.chat()
                endings.put(ending)
                wait_for(lambda: self.upstream.last.connection.closed)
                proxy.wait_metric("requests_in_flight", 0)
                self.assertEqual(proxy.chat("x" * size).text, "Hello there")
                self.assertEqual(self.upstream.last.json["input"][0]["content"], "x" * size)

    def test_a_connection_given_up_half_made_leaves_nothing_for_the_next_request(self):
        with never_connecting() as url:
            rule = f"[model silent]\nupstream = {url}"
            proxy = self.start("--threads", 1, "--keep-warm", 0, config=rule)
            client = proxy.connect()
            client.send("GET", "/healthz").reply().read()
            before = proxy.descriptors()
            with proxy.begin_chat(model="silent", n=4):
                wait_for(lambda: proxy.descriptors() >= before + 5, "the calls to start")
                proxy.wait_idle()
                during = proxy.descriptors()
            wait_for(lambda: proxy.descriptors() == during - 5, "the calls to be given up")
        self.assertEqual(client.send("POST", CHAT, chat_request(n=5)).reply().text, "Hello there")

    def test_an_upstream_that_died_leaves_nothing_for_the_next_upload(self):
        dying = self.new_upstream()
        dying.script(response("Alive"), lambda call: dying.stop())
        proxy = self.start("--threads", 1, config=f"[model dying]\nupstream = {dying.url}")
        self.assertEqual([proxy.chat(model="dying").status for _ in range(2)], [200, 502])
        self.assertEqual(proxy.request("POST", "/v1/files", b"bytes").status, 200)

    def test_a_connection_is_not_reused_after_keep_idle(self):
        for seconds in 0, 0.2, 2:
            with self.subTest(seconds=seconds):
                limit = f"{seconds * 1000:.0f}ms"
                upstream = self.new_upstream()
                proxy = self.start(
                    "--threads", 1, "--keep-warm", 0, "--keep-idle", limit, upstream=upstream.url
                )
                proxy.chat()
                proxy.wait_idle()
                time.sleep(seconds)  # the age under test; a longer sleep changes nothing
                proxy.chat()
                self.assertEqual(len(upstream.connections), 2)


class TlsListener(Case):
    def start_tls(self, *flags):
        return self.start("--tls-cert", certificate().cert, "--tls-key", certificate().key, *flags)

    def test_large_requests_and_replies_in_both_forms(self):
        self.upstream.default = lambda call: call.send(response(call.json["input"][0]["content"]))
        client = self.start_tls().connect()
        for stream in False, True, False:
            reply = client.send("POST", CHAT, chat_request("é" * MB, stream=stream)).reply()
            self.assertTrue(reply.text == "é" * MB)

    def test_a_client_that_leaves_cancels_the_upstream(self):
        self.upstream.script(stalling(), stalling(*opening("Hel")))
        proxy = self.start_tls()
        waiting = proxy.begin_chat()
        self.upstream.wait_requests(1)
        streaming = proxy.begin_chat(stream=True)
        streaming.reply().read_until("Hel")
        waiting.close()
        streaming.close()
        self.upstream.wait_cancelled(2)
        self.assert_recovers(proxy)

    def test_a_body_over_the_limit_gets_its_413(self):
        proxy = self.start_tls("--max-body", "1MB")
        self.assert_error(proxy.chat("x" * 8 * MB), 413)
        self.assert_recovers(proxy)

    def test_plain_text_and_a_stalled_handshake_are_dropped(self):
        proxy = self.start_tls("--client-timeout", "1s", "--keep-alive", "1s")
        for sent in b"GET /healthz HTTP/1.1\r\n\r\n", b"\x16\x03\x01":
            with Client(socket.create_connection(("127.0.0.1", proxy.port), PATIENCE)) as client:
                with contextlib.suppress(ConnectionError):
                    self.assertNotIn(b"200", client.raw(sent).reader.read())
        self.assert_recovers(proxy)

    def test_a_key_of_another_certificate_is_refused_at_start(self):
        pair = "--tls-cert", certificate().cert, "--tls-key", certificate(expired=True).key
        done = run("serve", "--listen", "127.0.0.1:0", "--upstream", self.upstream.url, *pair)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("tls-key", done.stderr)


class UnixSocket(Case):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "socket"
        self.listen = "--listen", f"unix:{self.path}"

    def test_it_serves_keeps_other_users_out_and_is_removed(self):
        proxy = self.start(*self.listen, env={"C2R_UPSTREAM_KEY": "held"})
        self.assertEqual(proxy.chat(headers={"Host": "any"}, stream=True).text, "Hello there")
        self.assertEqual(self.path.stat().st_mode & stat.S_IRWXO, 0)
        proxy.stop()
        self.assertFalse(self.path.exists())

    def test_a_stale_socket_is_replaced_and_a_live_one_is_not(self):
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(str(self.path))
        proxy = self.start(*self.listen)
        self.assertNotEqual(
            run("serve", *self.listen, "--upstream", self.upstream.url).returncode, 0
        )
        self.assert_recovers(proxy)

    def test_an_ordinary_file_is_left_alone(self):
        self.path.write_text("precious")
        self.assertNotEqual(
            run("serve", *self.listen, "--upstream", self.upstream.url).returncode, 0
        )
        self.assertEqual(self.path.read_text(), "precious")


class OutboundProxy(Case):
    # Loopback by RFC 6761, but not one of the spellings that bypass an outbound proxy.
    HOST = "api.localhost"

    def test_http_proxy_is_used_unless_no_proxy_exempts_the_host(self):
        outbound = self.new_upstream(response("By way of the proxy"))
        url = f"http://{self.HOST}:{self.upstream.port}/v1"
        env = {"http_proxy": outbound.origin}
        self.assertEqual(self.start(upstream=url, env=env).chat().text, "By way of the proxy")
        self.assertEqual(outbound.last.target, f"{url}/responses")
        exempt = self.start(upstream=url, env={**env, "NO_PROXY": self.HOST})
        self.assertEqual(exempt.chat().text, "Hello there")

    def test_https_proxy_gets_a_tunnel_and_no_key(self):
        upstream = self.new_upstream(certificate=certificate(f"DNS:{self.HOST}"))

        def copy(source, sink):
            with contextlib.suppress(OSError):
                while data := source.recv(1 << 16):
                    sink.sendall(data)

        def tunnel(call):
            with socket.create_connection(("127.0.0.1", upstream.port)) as far:
                call.head(200, {"X-Tunnel": "1"})
                near = call.connection.socket
                threading.Thread(target=copy, args=[far, near], daemon=True).start()
                copy(near, far)

        outbound = self.new_upstream(tunnel)
        authority_part = f"{self.HOST}:{upstream.port}"
        env = {"HTTPS_PROXY": outbound.origin, "C2R_UPSTREAM_KEY": "held"}
        proxy = self.start("--ca-file", authority(), upstream=f"https://{authority_part}", env=env)
        reply = proxy.chat(stream=True)
        self.assertEqual((reply.text, reply.headers["X-Tunnel"]), ("Hello there", None))
        self.assertEqual((outbound.last.method, outbound.last.target), ("CONNECT", authority_part))
        self.assertNotIn("Authorization", outbound.last.headers)

    def test_a_proxy_that_wants_credentials_is_a_502_that_says_so(self):
        outbound = self.new_upstream(lambda call: call.send("", 407))
        for scheme in "http", "https":
            url = f"{scheme}://{self.HOST}:{self.upstream.port}"
            reply = self.start(upstream=url, env={f"{scheme}_proxy": outbound.origin}).chat()
            self.assertIn("407", self.assert_error(reply, 502, code="upstream_unreachable"))

    def test_a_proxy_with_tls_is_verified_by_the_same_authorities(self):
        outbound = self.new_upstream(response("By way of the proxy"), certificate())
        url = f"http://{self.HOST}:{self.upstream.port}"
        env = {"http_proxy": outbound.origin}
        reply = self.start(upstream=url, env=env).chat()
        self.assertIn("certificate", self.assert_error(reply, 502))
        for proxy in (
            self.start("--ca-file", authority(), upstream=url, env=env),
            self.start(upstream=url, env={**env, "SSL_CERT_FILE": str(authority())}),
        ):
            self.assertEqual(proxy.chat().text, "By way of the proxy")

    def test_a_loopback_upstream_bypasses_it(self):
        outbound = self.new_upstream()
        env = dict.fromkeys(["http_proxy", "ALL_PROXY"], outbound.origin)
        for host in "127.0.0.1", "localhost":
            proxy = self.start(upstream=f"http://{host}:{self.upstream.port}", env=env)
            self.assertEqual(proxy.chat().status, 200)
        self.assertEqual(outbound.connections, [])

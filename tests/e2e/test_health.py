"""`chat2responses health`, against small servers that play a proxy's /readyz."""

import http.server
import os
import socket
import socketserver
import ssl
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from support.waiting import PATIENCE

PROGRAM = os.environ.get("C2R_TEST_BIN", "build/chat2responses")


class Readiness(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.status if self.path == "/readyz" else 404)
        self.send_header("Content-Length", "6")
        self.end_headers()
        self.wfile.write(b"a body")

    def log_message(self, *_):
        pass


def health(*flags, **variables):
    command = [PROGRAM, "health", *flags]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=PATIENCE)


class Health(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def serve(self, server, status=200):
        server.status = status
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)

    def serve_tcp(self, status=200, tls=None):
        server = socketserver.TCPServer(("127.0.0.1", 0), Readiness)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        self.serve(server, status)
        return server.server_address[1]

    def assert_ready(self, result):
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "ready\n", ""))

    def assert_not_ready(self, result, cause):
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn(cause, result.stderr)

    def test_it_finds_the_listener_as_serve_does(self):
        port = self.serve_tcp()
        config = self.folder / "c2r.ini"
        config.write_text(f"listen = {port}\nupstream-key-file = for-serve-alone\n")
        self.assert_ready(health("--listen", f"127.0.0.1:{port}"))
        self.assert_ready(health(C2R_LISTEN=f"0.0.0.0:{port}"))
        self.assert_ready(health(C2R_CONFIG=str(config)))

    def test_it_goes_past_an_outbound_proxy(self):
        outbound = f"http://127.0.0.1:{self.serve_tcp(502)}"
        port = str(self.serve_tcp())
        self.assert_ready(health("--listen", port, http_proxy=outbound, ALL_PROXY=outbound))

    def test_a_unix_socket(self):
        path = str(self.folder / "c2r.sock")
        self.serve(socketserver.UnixStreamServer(path, Readiness))
        self.assert_ready(health("--listen", f"unix:{path}"))

    def test_a_tls_listener(self):
        pem = str(self.folder / "both.pem")
        make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=proxy.example".split()
        subprocess.run([*make, "-keyout", pem, "-out", pem], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pem)
        self.assert_ready(health(C2R_LISTEN=str(self.serve_tcp(tls=tls)), C2R_TLS_CERT=pem))

    def test_a_draining_proxy_is_not_ready(self):
        self.assert_not_ready(health("--listen", str(self.serve_tcp(503))), "answered 503")

    def test_an_absent_or_silent_proxy_is_not_ready(self):
        with socket.socket() as silent:
            silent.bind(("127.0.0.1", 0))
            port = str(silent.getsockname()[1])
            self.assert_not_ready(health("--listen", port), f"no answer from 127.0.0.1:{port}")
            silent.listen()
            self.assert_not_ready(health("--listen", port, "--timeout", "100ms"), "Timeout")

    def test_a_mistake_is_not_a_verdict(self):
        result = health("--timout", "1s")
        self.assertEqual(result.returncode, 2)
        self.assertIn("the nearest is --timeout", result.stderr)

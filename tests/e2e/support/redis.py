"""A real Valkey or Redis server on a loopback port."""

import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import unittest

from support.certificates import authority, certificate
from support.waiting import PATIENCE, wait_for

SERVER = shutil.which("valkey-server") or shutil.which("redis-server")


class Redis:
    """Runs until `kill()`. `tls` is True, or the certificate to present."""

    def __init__(self, password=None, tls=False):
        if not SERVER:
            raise unittest.SkipTest("neither valkey-server nor redis-server is installed")
        self.password = password
        self.certificate = certificate() if tls is True else tls
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"{'rediss' if tls else 'redis'}://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        """Starts it, empty, on the same port as before."""
        options = {"bind": "127.0.0.1", "port": self.port, "save": ""}
        if self.certificate:
            options |= {"port": 0, "tls-port": self.port, "tls-auth-clients": "no"}
            options |= {"tls-cert-file": self.certificate.cert}
            options |= {"tls-key-file": self.certificate.key}
        if self.password:
            options["requirepass"] = self.password
        flags = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
        self._folder = tempfile.TemporaryDirectory()
        self.process = subprocess.Popen(
            [SERVER, *flags], cwd=self._folder.name, stdout=subprocess.DEVNULL
        )
        wait_for(self._is_listening, "the store to start")

    def _is_listening(self):
        assert self.process.poll() is None, "the store could not start"
        with socket.socket() as sock:
            return sock.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    def freeze(self):
        """It keeps its connections, but answers nothing until `thaw()`."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def command(self, *words, database=0):
        """Returns the reply: bytes, an integer, a list or None."""
        sock = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        if self.certificate:
            context = ssl.create_default_context(cafile=authority())
            sock = context.wrap_socket(sock, server_hostname="127.0.0.1")
        greeting = [("AUTH", self.password)] if self.password else []
        with sock, sock.makefile("rb") as reader:
            for each in [*greeting, ("SELECT", database), words]:
                sock.sendall(encode(each))
                reply = read_reply(reader)
            return reply


def encode(words):
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


def read_reply(reader):
    kind, rest = reader.read(1), reader.readline().rstrip()
    assert kind != b"-", rest
    if kind == b"*":
        return [read_reply(reader) for _ in range(int(rest))]
    if kind == b"$":
        return None if int(rest) < 0 else reader.read(int(rest) + 2)[:-2]
    return int(rest) if kind == b":" else rest

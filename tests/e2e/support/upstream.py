"""A scripted loopback upstream, with control down to the bytes of its sockets."""

import collections
import contextlib
import http.client
import json
import socket
import struct
import threading
import time
import traceback

from support.bodies import as_bytes, events, response, sse
from support.waiting import PATIENCE, wait_for

EVENT_STREAM = {"Content-Type": "text/event-stream"}


def reset(sock):
    """Makes the socket's close a TCP reset."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@contextlib.contextmanager
def never_connecting():
    """The URL of a listener whose queue is full, so that connecting to it hangs."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        with socket.create_connection(listener.getsockname()):
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"


class Connection:
    def __init__(self, sock):
        self.socket = sock
        self.reader = None
        self.resumed = False  # whether it resumed a TLS session
        self.idle_since = None  # the time of its last reply
        self.ending = False
        self.closed = False


class Call:
    """One request to the upstream, and the means to answer it."""

    def __init__(self, connection, line):
        self.connection = connection
        self.idle_age = connection.idle_since and time.monotonic() - connection.idle_since
        self.method, self.target, self.version = line.decode("latin-1").split()
        self.path = self.target.partition("?")[0]
        self.headers = http.client.parse_headers(connection.reader)
        self.body = b""

    @property
    def json(self):
        return json.loads(self.body)

    def pieces(self):
        """Yields the request's body as it arrives."""
        reader = self.connection.reader
        if self.headers["Transfer-Encoding"] != "chunked":
            yield from self._read(int(self.headers.get("Content-Length", 0)))
            return
        size = None
        while size != 0:
            if not (line := reader.readline()):
                raise ConnectionError("the body was cut")
            size = int(line, 16)
            yield from self._read(size)
            reader.readline()

    def _read(self, size):
        while size:
            if not (piece := self.connection.reader.read1(min(size, 1 << 20))):
                raise ConnectionError("the body was cut")
            size -= len(piece)
            yield piece

    def raw(self, data):
        self.connection.socket.sendall(data)

    def head(self, status, headers):
        lines = [f"HTTP/1.1 {status} Scripted", *(f"{k}: {v}" for k, v in headers.items())]
        self.raw("\r\n".join([*lines, "", ""]).encode("latin-1"))

    def send(self, body, status=200, headers=None):
        body = as_bytes(body)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        self.head(status, {**usual, **(headers or {})})
        if self.method != "HEAD":
            self.raw(body)

    def begin(self, *stream, headers=None):
        """Starts a chunked event stream."""
        self.head(200, {**EVENT_STREAM, "Transfer-Encoding": "chunked", **(headers or {})})
        self.emit(*stream)

    def chunk(self, data):
        self.raw(b"%x\r\n%s\r\n" % (len(data), data))

    def emit(self, *stream):
        if stream:
            self.chunk(sse(*stream))

    def end(self, *stream):
        self.emit(*stream)
        self.chunk(b"")

    def stream(self, *stream, headers=None):
        self.begin(headers=headers)
        self.end(*stream)

    def answer(self, whole, headers=None):
        """Sends a Responses object in the form that the request asked for."""
        if self.body.startswith(b"{") and self.json.get("stream"):
            self.stream(*events(whole), headers=headers)
        else:
            self.send(whole, headers=headers)

    def close(self):
        """The connection is closed once the handler returns."""
        self.connection.ending = True

    def reset(self):
        reset(self.connection.socket)
        self.close()

    def stall(self):
        """Sends nothing more, until the proxy hangs up."""
        while self.connection.reader.read1(1 << 16):
            pass
        self.close()


def rejecting(body, status=400, headers=None):
    return lambda call: call.send(body, status, headers)


def stalling(*stream):
    """A step that sends any events given, and then nothing until the proxy hangs up."""

    def step(call):
        if stream:
            call.begin(*stream)
        call.stall()

    return step


class Gate:
    """A step that holds each call, after any `first` events, until `open()`."""

    def __init__(self, whole=None, first=0):
        self.whole = whole or response("Hello there")
        self.first = first
        self.opened = threading.Event()
        self.open = self.opened.set

    def __call__(self, call):
        stream = events(self.whole)
        if self.first:
            call.begin(*stream[: self.first])
        self.opened.wait(PATIENCE)
        if self.first:
            call.end(*stream[self.first :])
        else:
            call.answer(self.whole)


class Upstream:
    """Each request takes the next scripted step, or else `default`.

    A step is a Responses object, or a function of the Call. With `reads_bodies` off, the step
    reads the request's body itself, from `call.pieces()`. The requests with which the proxy asks
    what server this is go to `identify`, and its pings to `ping`; neither are among `requests`. A
    connection that has been idle for longer than `forgets_after` answers with a reset.
    """

    def __init__(self, default=None, certificate=None):
        self.default = default or response("Hello there")
        self.reads_bodies = True
        self.requests = []
        self.identify = rejecting({}, 404)
        self.identifications = []
        self.ping = rejecting("", 404)
        self.pings = []
        self.forgets_after = None
        self.connections = []
        self.failures = []
        self._steps = collections.deque()
        self._tls = certificate and certificate.server_context()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = self._listener.getsockname()[1]
        self.origin = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._accept, daemon=True).start()

    def script(self, *steps):
        self._steps.extend(steps)

    @property
    def last(self):
        return self.requests[-1]

    def wait_requests(self, count):
        wait_for(lambda: len(self.requests) >= count, f"{count} upstream requests")
        return self.requests[:count]

    def wait_cancelled(self, count=1):
        """Waits for the proxy to hang up on that many calls that stall or keep sending."""
        wait_for(
            lambda: sum(call.connection.closed for call in self.requests) >= count,
            f"{count} upstream calls to be cancelled",
        )

    def stop(self):
        for sock in [self._listener, *(each.socket for each in self.connections)]:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)
        self._listener.close()
        if self.failures:
            raise AssertionError(f"an upstream step failed:\n{self.failures.pop()}")

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = Connection(self._listener.accept()[0])
                self.connections.append(connection)
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        try:
            connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                connection.socket = self._tls.wrap_socket(connection.socket, server_side=True)
                connection.resumed = connection.socket.session_reused
            with connection.socket.makefile("rb") as connection.reader:
                while not connection.ending and (line := connection.reader.readline()):
                    self._handle(Call(connection, line))
                    connection.idle_since = time.monotonic()
        except OSError:
            pass  # the proxy hung up, which many tests bring about
        except Exception:
            self.failures.append(traceback.format_exc())
        finally:
            connection.socket.close()
            connection.closed = True

    def _handle(self, call):
        if self.forgets_after and (call.idle_age or 0) > self.forgets_after:
            call.reset()
            return
        if self.reads_bodies:
            call.body = b"".join(call.pieces())
        if call.headers.get("User-Agent", "").endswith("(server identification)"):
            self.identifications.append(call)
            self.identify(call)
            return
        if call.headers.get("User-Agent", "").endswith("(keep-alive)"):
            self.pings.append(call)
            self.ping(call)
            return
        try:
            step = self._steps.popleft()
        except IndexError:
            step = self.default
        self.requests.append(call)
        if callable(step):
            step(call)
        else:
            call.answer(step)

"""Sends a workload to a server: once, again and again through wrk, or as paced streams."""

import http.client
import re
import select
import socket
import subprocess
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from statistics import median

from .servers import HERE, Failure, Rig, Server, Starter
from .workload import Workload, usage_marker

PATIENCE = 60
RAMP_GAPS = 10  # streams start evenly over this many gaps, so that their events interleave
LAST_CHUNK = b"\r\n0\r\n\r\n"
SIZED_HEAD = re.compile(rb"(?i)(?:.+\r\n)+?content-length: (\d+)\r\n(?:.+\r\n)*?\r\n")


@dataclass(frozen=True)
class Cost:
    """What one round measured, in seconds."""

    cpu: float  # of the server, for one request
    round_trip: float  # the median
    worst_wait: float  # the longest round trip, or the longest that a token was late


def connect(server: Server) -> socket.socket:
    return socket.create_connection(("127.0.0.1", server.port), PATIENCE)


def ask(server: Server, workload: Workload) -> bytes:
    with connect(server) as connection:
        connection.sendall(workload.request)
        return workload.verify(http.client.HTTPResponse(connection))


def repeat(rig: Rig, server: Server, workload: Workload) -> Cost:
    """Verifies one reply in full. wrk checks that the others match its status, size and usage."""
    sample = ask(server, workload)
    request = rig.scratch / "request"
    request.write_bytes(workload.request)
    command = [
        *f"wrk -t1 -c{workload.connections} -d{rig.seconds} --timeout {PATIENCE} -s".split(),
        *(HERE / "verify.lua", server.url, "--"),
        *(request, usage_marker(sample), len(sample), workload.max_requests),
    ]
    before = server.cpu()
    output = subprocess.check_output([str(word) for word in command], text=True)
    used = server.cpu() - before
    requests, wrong, middle, longest = map(float, output.splitlines()[-1].split())
    if wrong or not requests:
        raise Failure(f"{wrong:.0f} of {requests:.0f} replies to '{workload.title}' were wrong")
    return Cost(used / requests, middle / 1e6, longest / 1e6)


@dataclass
class Stream:
    connection: socket.socket
    began: float = 0
    last_read: float = 0
    longest_silence: float = 0
    size: int | None = None
    received: bytearray = field(default_factory=bytearray)

    def read(self) -> bool:
        """Returns whether the reply is over."""
        piece = self.connection.recv(65536)
        now = time.monotonic()
        if self.received:
            self.longest_silence = max(self.longest_silence, now - self.last_read)
        elif head := SIZED_HEAD.match(piece):  # an error, or a stream that was whole at once
            self.size = head.end() + int(head[1])
        self.last_read = now
        self.received += piece
        return not piece or len(self.received) == self.size or self.received.endswith(LAST_CHUNK)


def follow(streams: list[Stream], workload: Workload, once_open: Callable[[], object]) -> None:
    spacing = RAMP_GAPS * workload.gap_ms / 1000 / len(streams)
    running = {stream.connection.fileno(): stream for stream in streams}
    unsent = streams[::-1]
    unanswered = len(streams)
    due = time.monotonic()
    with select.epoll() as poller:
        while running:
            while unsent and due <= time.monotonic():
                stream = unsent.pop()
                stream.began = time.monotonic()
                stream.connection.sendall(workload.request)
                poller.register(stream.connection, select.EPOLLIN)
                due += spacing
            ready = poller.poll(spacing if unsent else PATIENCE)
            if not ready and not unsent:
                raise Failure(f"{len(running)} streams of '{workload.title}' fell silent")
            for fd, _ in ready:
                if not running[fd].received:
                    unanswered -= 1
                    if not unanswered:
                        once_open()
                if running[fd].read():
                    poller.unregister(fd)
                    del running[fd]


def stream(server: Server, workload: Workload, once_open: Callable[[], object] = list) -> Cost:
    """Runs one stream on each connection to its end, and reads every reply in full."""
    with ExitStack() as stack:
        streams = [
            Stream(stack.enter_context(connect(server))) for _ in range(workload.connections)
        ]
        before = server.cpu()
        follow(streams, workload, once_open)
        used = server.cpu() - before
    for each in streams:
        workload.verify_bytes(bytes(each.received))
    return Cost(
        used / len(streams),
        median(each.last_read - each.began for each in streams),
        max(each.longest_silence for each in streams) - workload.gap_ms / 1000,
    )


def one_round(rig: Rig, server: Server, workload: Workload) -> Cost:
    if not workload.gap_ms:
        return repeat(rig, server, workload)
    # Warm up the connection pool. With slow handshakes, one pass may not open all connections.
    for _ in range(2):
        stream(server, replace(workload, words=RAMP_GAPS + 2))
    return stream(server, workload)


def take_turns(
    rig: Rig, workload: Workload, starters: Sequence[Starter], tls: bool = False
) -> list[Cost]:
    """Each server's medians over the rounds. They are started afresh, and alternate."""
    with ExitStack() as stack:
        upstream = stack.enter_context(rig.standin(tls))
        servers = [stack.enter_context(start(upstream)) for start in starters]
        return alternate(rig, [(server, workload) for server in servers])


def proxy_cpu(rig: Rig, workload: Workload, **options: object) -> float:
    return take_turns(rig, workload, [partial(rig.proxy, **options)])[0].cpu


def alternate(rig: Rig, cases: Collection[tuple[Server, Workload]]) -> list[Cost]:
    """Each case's medians over the rounds, in each of which every case has a turn."""
    rounds = [[one_round(rig, *case) for case in cases] for _ in range(rig.rounds)]
    return [medians(costs) for costs in zip(*rounds, strict=True)]


def medians(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(median, zip(*map(astuple, costs), strict=True)))

"""The time that a request takes when the upstream is far away and requests are far apart."""

import asyncio
import http.client
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from .load import connect
from .output import Row
from .servers import Rig, Server
from .workload import Workload

ROUND_TRIP = 0.080
THREADS = 8


@dataclass(frozen=True)
class IdleLimit:
    """What the far end does to a connection that has been idle for `seconds`. It never says so."""

    title: str
    seconds: float = float("inf")
    sends_fin: bool = True  # if not, the next bytes are answered by a reset


LIMITS = (
    IdleLimit("keeps idle connections"),
    IdleLimit("closes them after 5 s", 5),
    IdleLimit("forgets them after 2 s", 2, sends_fin=False),
)


class DelayedConnection:
    """Relays one connection, with each direction's bytes and its end delayed by half the trip."""

    def __init__(self, limit: IdleLimit) -> None:
        self.limit = limit
        self.loop = asyncio.get_running_loop()
        self.established = self.last_active = self.loop.time() + ROUND_TRIP  # TCP's handshake

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(65536):
                now = max(self.loop.time(), self.established)
                if now + ROUND_TRIP / 2 - self.last_active > self.limit.seconds:
                    break
                self.last_active = now
                self.loop.call_at(now + ROUND_TRIP / 2, writer.write, data)

    async def close_when_idle(self) -> None:
        while (left := self.last_active + self.limit.seconds - self.loop.time()) > 0:
            await asyncio.sleep(min(left, 3600))

    async def run(
        self, port: int, near_reader: asyncio.StreamReader, near: asyncio.StreamWriter
    ) -> None:
        far_reader, far = await asyncio.open_connection("127.0.0.1", port)
        work = [self.relay(near_reader, far), self.relay(far_reader, near)]
        work += [self.close_when_idle()] if self.limit.sends_fin else []
        tasks = [asyncio.create_task(each) for each in work]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.sleep(ROUND_TRIP / 2 + 0.001)
        finally:
            for task in tasks:
                task.cancel()
            near.close()
            far.close()


@contextmanager
def far_away(upstream: Server, limit: IdleLimit) -> Iterator[Server]:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.CancelledError):
            await DelayedConnection(limit).run(upstream.port, reader, writer)

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        listener = runner.run(asyncio.start_server(serve, "127.0.0.1", 0))
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield replace(upstream, port=listener.sockets[0].getsockname()[1])
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            listener.close()


def timed_request(connection: socket.socket) -> float:
    workload = Workload()
    request = workload.request
    began = time.perf_counter()
    connection.sendall(request)
    workload.verify(http.client.HTTPResponse(connection))
    return time.perf_counter() - began


def measure(rig: Rig, upstream: Server, limit: IdleLimit) -> Row:
    context = ssl.create_default_context(cafile=rig.certificate)
    times: list[tuple[float, float, float]] = []
    with far_away(upstream, limit) as far, rig.proxy(far, threads=THREADS) as proxy:

        def through_proxy() -> float:
            began = time.perf_counter()
            with connect(proxy) as connection:
                return time.perf_counter() - began + timed_request(connection)

        through_proxy()
        for _ in range(rig.rounds):
            due = time.monotonic() + rig.seconds
            began = time.perf_counter()
            with context.wrap_socket(connect(far), server_hostname="127.0.0.1") as direct:
                cold = time.perf_counter() - began + timed_request(direct)
                warm = timed_request(direct)
            time.sleep(max(due - time.monotonic(), 0))
            times.append((through_proxy(), warm, cold))
    return [limit.title, *(f"{median(each) * 1000:.1f} ms" for each in zip(*times, strict=True))]


def latency(rig: Rig) -> Iterator[Row]:
    """Time of a request, --seconds after the last, with a TLS upstream 80 ms away"""
    yield ["The upstream", "Through the proxy", "Direct, warm connection", "Direct, new connection"]
    with rig.standin(tls=True) as upstream, ThreadPoolExecutor() as pool:
        yield from pool.map(partial(measure, rig, upstream), LIMITS)

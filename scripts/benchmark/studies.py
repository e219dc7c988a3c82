"""The other tables. Each study yields its column headings and then its rows."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from statistics import median

from .bodies import MB, Json, agent, chat, huge_agent, tools
from .commands import commands
from .features import capture_cpu, features, observing, rollback, routed_cpu
from .headline import WORKLOADS
from .latency import latency
from .load import alternate, ask, connect, proxy_cpu, stream, take_turns
from .model import model
from .output import Row, duration, ratio, size
from .reasoning import reasoning
from .servers import Failure, Rig, Running, Server
from .workload import Workload

HUGE = (
    Workload("50 MB request, one string", partial(chat, 50 * MB)),
    Workload("50 MB request, source code in 30,000 messages", partial(huge_agent, 50 * MB)),
)


def idle(rig: Rig) -> Iterator[Row]:
    """Start-up and idle memory"""
    yield ["", "To the first answer", "Resident at start", "After it", "Of that, heap and stacks"]

    def start_up(starting: Running) -> tuple[float, ...]:
        began = time.monotonic()
        with starting as server:
            at_start = server.memory()
            ask(server, Workload())
            return time.monotonic() - began, at_start, server.memory(), server.memory("RssAnon")

    with rig.standin() as upstream:
        for name, start in (("chat2responses", rig.proxy), ("nginx for 5,000 streams", rig.nginx)):
            runs = [start_up(start(upstream)) for _ in range(rig.rounds * 3)]
            seconds, *sizes = map(median, zip(*runs, strict=True))
            yield [name, duration(seconds), *map(size, sizes)]


def memory_per_stream(server: Server, workload: Workload) -> float:
    ask(server, replace(workload, gap_ms=0))
    before = server.memory()
    during: list[int] = []

    def measure() -> None:
        time.sleep(1.5)  # freed memory goes back to the system once a second
        during.append(server.memory())

    stream(server, workload, measure)
    return (during[0] - before) / workload.connections


def memory(rig: Rig) -> Iterator[Row]:
    """The proxy's resident memory, above idle"""
    yield ["", "Held", "Against the request", "Two seconds later"]
    with rig.standin() as upstream:
        for label, make in (("1 kB", chat), ("250 kB", agent)):
            title = f"Each of 500 open streams, after a {label} request"
            workload = Workload(title, make, connections=500, stream=True, words=40, gap_ms=100)
            with rig.proxy(upstream) as server:
                yield [title, size(memory_per_stream(server, workload)), "", ""]
        for workload in HUGE:
            with rig.proxy(upstream) as server:
                ask(server, Workload())
                before = server.memory()
                ask(server, workload)
                peak = server.memory("VmHWM") - before
                time.sleep(2)
                left = server.memory() - before
            title = f"Peak of a {workload.title}"
            yield [title, size(peak), ratio(peak, len(workload.request)), size(left)]


def crowd(rig: Rig) -> Iterator[Row]:
    """CPU time per event, with ten times the streams at the same 25,000 events a second"""
    yield ["", "500 streams", "5,000 streams", "Ratio"]
    few = Workload("500 streams", connections=500, stream=True, words=40, gap_ms=20)
    many = replace(few, title="5,000 streams", connections=5000, gap_ms=200)
    costs = [take_turns(rig, workload, [rig.proxy, rig.nginx]) for workload in (few, many)]
    for name, low, high in zip(("chat2responses", "nginx"), *costs, strict=True):
        each = [duration(cost.cpu / few.words) for cost in (low, high)]
        yield [name, *each, ratio(high.cpu, low.cpu)]


def silent(rig: Rig) -> Iterator[Row]:
    """CPU time of a small request, beside streams that are open and silent on its worker"""
    yield ["Silent streams", "1 kB chat, 32 connections", "Against none"]
    small = WORKLOADS["chat"][0]
    waiting = Workload(stream=True, gap_ms=600_000)
    counts = (0, 4000, 9000)
    with ExitStack() as stack:
        servers = []
        for count in counts:
            upstream = stack.enter_context(rig.standin())
            server = stack.enter_context(rig.proxy(upstream, heartbeat=0, max_requests=10_000))
            for _ in range(count):
                connection = stack.enter_context(connect(server))
                connection.sendall(waiting.request)
                if not connection.recv(65536).startswith(b"HTTP/1.1 200"):
                    raise Failure(f"{count} streams could not be opened")
            servers.append(server)
        costs = [cost.cpu for cost in alternate(rig, [(server, small) for server in servers])]
    for count, cost in zip(counts, costs, strict=True):
        yield [f"{count:,}", duration(cost), ratio(cost, costs[0])]


def scaling(rig: Rig) -> Iterator[Row]:
    """CPU time per request for ten times the input"""
    yield ["What grows", "Small", "Ten times that", "Ratio"]
    json_mode: Json = {"response_format": {"type": "json_object"}}
    growths: list[tuple[str, Callable[[Rig, Workload], float], Callable[[int], Workload]]] = [
        ("Messages, from 2,000", proxy_cpu, lambda x: Workload(make=partial(agent, 2000 * x, 100))),
        ("Tools, from 200", proxy_cpu, lambda x: Workload(extra={"tools": tools(200 * x)})),
        ("Prose, from 1 MB", proxy_cpu, lambda x: Workload(make=partial(chat, MB * x))),
        ("Source code, from 1 MB", proxy_cpu, lambda x: Workload(make=partial(agent, 4, MB * x))),
        ("Reply, from 20,000 words", proxy_cpu, lambda x: Workload(words=20_000 * x)),
        (
            "The same, checked as JSON",
            proxy_cpu,
            lambda x: Workload(extra=json_mode, words=20_000 * x, reply_spec="json=1"),
        ),
        ("Stream, from 2,000 events", proxy_cpu, lambda x: Workload(words=2000 * x, stream=True)),
        ("The same, captured", capture_cpu, lambda x: Workload(words=2000 * x, stream=True)),
        (
            "Request routed by its model, from 1 MB",
            routed_cpu,
            lambda x: Workload(make=partial(chat, MB * x), path="/v1/relayed"),
        ),
    ]
    for title, measure, grown in growths:
        small, large = (measure(rig, replace(grown(times), title=title)) for times in (1, 10))
        yield [title, duration(small), duration(large), ratio(large, small)]


def token_delay(server: Server, large_request: Workload | None) -> float:
    other_streams = Workload("other streams", connections=10, stream=True, words=200, gap_ms=10)
    asked: list[Future[bytes]] = []
    with ThreadPoolExecutor() as pool:

        def send_large_request() -> None:
            if large_request:
                asked.append(pool.submit(ask, server, large_request))

        cost = stream(server, other_streams, send_large_request)
        if not all(future.done() and future.result() for future in asked):
            raise Failure("the large request outlasted the streams")
    return cost.worst_wait


def stall(rig: Rig) -> Iterator[Row]:
    """Worst delay of other streams' tokens"""
    yield ["During", "chat2responses", "nginx"]
    with rig.standin() as upstream, rig.proxy(upstream) as proxy, rig.nginx(upstream) as nginx:
        for large_request in (None, *HUGE):
            if large_request:
                ask(nginx, large_request)  # builds the request before the clock runs
            delays = [
                median(token_delay(server, large_request) for _ in range(rig.rounds))
                for server in (proxy, nginx)
            ]
            yield [large_request.title if large_request else "Nothing else", *map(duration, delays)]


def tls(rig: Rig) -> Iterator[Row]:
    """CPU time per request with a TLS upstream"""
    yield ["Workload", "chat2responses", "nginx", "Against nginx"]
    for workload, _ in (WORKLOADS[name] for name in ("chat", "agent", "streams")):
        proxy, nginx = take_turns(rig, workload, [rig.proxy, rig.nginx], tls=True)
        yield [workload.title, *map(duration, (proxy.cpu, nginx.cpu)), ratio(proxy.cpu, nginx.cpu)]


def handshakes(rig: Rig) -> Iterator[Row]:
    """Connections to a TLS upstream"""
    yield ["", "Requests", "Connections", "CPU time per request"]
    burst = Workload("burst", connections=200, stream=True, words=12, gap_ms=20)
    with rig.standin(tls=True) as upstream, rig.proxy(upstream) as proxy:
        ask(proxy, Workload())
        time.sleep(4)  # for the proxy to measure that a connection may be idle for over a second
        for title in ("A first burst of streams", "The next burst"):
            before = (
                rig.counted(upstream, "connections") + 1
            )  # the next query opens a connection too
            cpu = stream(proxy, burst).cpu
            yield [
                title,
                str(burst.connections),
                str(rig.counted(upstream, "connections") - before),
                duration(cpu),
            ]


STUDIES = {
    study.__name__: study
    for study in (
        *(latency, model, silent, idle, memory, crowd, scaling, stall, tls, handshakes),
        *(features, reasoning, rollback, observing, commands),
    )
}

"""Studies of what each of the proxy's features adds to a request."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from .bodies import CODE, Json, agent, fill, tool_step, tools
from .load import alternate, ask, proxy_cpu
from .output import Row, change, duration
from .servers import Failure, Rig, Running
from .workload import Workload, documents, total_tokens

SMALL = Workload("1 kB request, 60-word reply")
LARGE = Workload("250 kB request, 2,000-word reply", agent, words=2000)


def replay_cpu(rig: Rig, calling: Workload, **options: object) -> float:
    """CPU time of a request that returns a tool's result and gets its reasoning put back."""
    with (
        rig.standin() as upstream,
        rig.proxy(upstream, **options) as proxy,
        rig.proxy(upstream) as fresh_proxy,
    ):
        (reply,) = documents(ask(proxy, calling))
        (call,) = reply["choices"][0]["message"]["tool_calls"]
        step = tool_step(call["id"], result=fill(CODE, 200), **call["function"])
        extra = calling.extra | {"messages": calling.make()["messages"] + step}
        returning = replace(calling, extra=extra, reply_spec="")
        if total_tokens(ask(proxy, returning)) <= total_tokens(ask(fresh_proxy, returning)):
            raise Failure("the reasoning was not put back")
        return alternate(rig, [(proxy, returning)])[0].cpu


def with_store(
    rig: Rig, start: Callable[[], Running], measure: Callable[..., float], workload: Workload
) -> float:
    with start() as store:
        return measure(rig, workload, carry_store=f"redis://127.0.0.1:{store.port}")


def shadow_cpu(rig: Rig, workload: Workload) -> float:
    workload = replace(workload, max_requests=100)  # each is written to disk
    out = rig.scratch / "shadow" / workload.title
    out.parent.mkdir(exist_ok=True)
    cpu = proxy_cpu(rig, workload, shadow="100%", shadow_out=out, shadow_concurrency=1000)
    if (out / "results.jsonl").read_bytes().count(b"\n") < workload.max_requests / 2:
        raise Failure("most requests were not shadowed")
    return cpu


def capture_cpu(rig: Rig, workload: Workload) -> float:
    workload = replace(workload, max_requests=500)  # each is written to disk
    path = rig.scratch / "capture.jsonl"
    cpu = proxy_cpu(rig, workload, capture=path, capture_disk="100GB")
    with path.open("rb") as lines:
        replies = sum(b"This canned" in line for line in lines)
    path.unlink()
    if not replies:
        raise Failure("no reply was captured")
    return cpu


def routed_cpu(rig: Rig, workload: Workload) -> float:
    """A request for another API path, such as embeddings, that a rule sends to its own server."""
    with rig.standin() as upstream, rig.standin() as rules_upstream:
        config = rig.scratch / "routing.ini"
        config.write_text(f"[model gpt-4o]\nupstream = {rules_upstream.url}\n")
        before = rig.counted(upstream, "connections")
        with rig.proxy(upstream, config=config) as proxy:
            cpu = alternate(rig, [(proxy, workload)])[0].cpu
        if rig.counted(upstream, "connections") > before + 1:  # asking takes one
            raise Failure("requests went to the global upstream")
    return cpu


def features(rig: Rig) -> Iterator[Row]:
    """CPU time per request of each feature, on one connection"""
    yield ["", SMALL.title, LARGE.title]
    near_misses = {"stop": [" the stand-in downstream", "model.\n", "\n\nUser:", "Thus"]}
    logprobs = {"logprobs": True, "top_logprobs": 5}
    reasoner = {"model": "gpt-6-luna", "reasoning_effort": "low", "tools": tools(20)}
    calling: Json = {"extra": reasoner, "reply_spec": "call=1 reasons=1"}
    exact: Json = {"extra": {"max_tokens": 4000}, "reported": "reasoning_effort=added"}
    limited: Json = {
        "extra": {"max_tokens": 4000, "reasoning_effort": "low"},
        "reply_spec": "reasons=1 stream=1",  # the proxy asks for a stream, to count its tokens
        "reported": "max_tokens=emulated",
    }
    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    strict = {"type": "json_schema", "json_schema": {"name": "v", "strict": True, "schema": schema}}
    formatted: Json = {"extra": {"response_format": strict}, "reply_spec": "json=1"}
    relayed: Json = {"path": "/v1/relayed"}
    untranslatable: Json = {"extra": {"logit_bias": {"50256": -100}}, "reported": "route=chat"}
    rejected: Json = {"reply_spec": "chat_only=1", "reported": "route=chat"}

    cpu = partial(proxy_cpu, rig)
    renamed = partial(cpu, config=rig.rule("rename = gpt-6-luna"))
    cases: list[tuple[str, Callable[[Workload], float], Json]] = [
        ("Plain", cpu, {}),
        ("Streamed at full speed", cpu, {"stream": True}),
        (
            "Four `stop` sequences that nearly match",
            cpu,
            {"extra": near_misses, "reply_spec": "stream=1"},
        ),
        ("The same, streamed", cpu, {"extra": near_misses, "stream": True}),
        ("A strict schema, validated", cpu, formatted),
        ("The same, streamed", cpu, formatted | {"stream": True}),
        ("A rename, with a token limit", renamed, exact),
        ("A rename to a reasoning model, with a token limit", renamed, limited),
        ("The same, streamed", renamed, limited | {"stream": True}),
        ("The last resort, for a field that cannot be translated", cpu, untranslatable),
        ("The last resort, after a rejection", cpu, rejected),
        ("`n` of 128", cpu, {"extra": {"n": 128}}),
        ("Logprobs with five alternatives", cpu, {"extra": logprobs, "reply_spec": "logprobs=5"}),
        ("Carry-over by digest, with 20 tools: keeping a turn", cpu, calling),
        ("The same, with a store", partial(with_store, rig, rig.store, proxy_cpu), calling),
        ("The same, with a cluster", partial(with_store, rig, rig.cluster, proxy_cpu), calling),
        ("Carry-over by digest, with 20 tools: putting it back", partial(replay_cpu, rig), calling),
        ("The same, with a store", partial(with_store, rig, rig.store, replay_cpu), calling),
        ("Capturing requests and replies", partial(capture_cpu, rig), {}),
        ("The same, streamed", partial(capture_cpu, rig), {"stream": True}),
        ("Another API path, relayed unread", cpu, relayed),
        ("The same, routed by its model", partial(routed_cpu, rig), relayed),
        ("Shadowing every request", partial(shadow_cpu, rig), {}),
    ]
    for title, measure, changes in cases:
        yield [title, *(duration(measure(replace(each, **changes))) for each in (SMALL, LARGE))]


def rollback(rig: Rig) -> Iterator[Row]:
    """CPU time per request under `chat = all`, against relaying the same bytes unread"""
    yield ["", "Relayed", "Chat route", "Change"]
    workloads = (
        SMALL,
        replace(SMALL, title="1 kB request, 2,000-word reply", words=2000),
        replace(SMALL, title="The same, streamed at full speed", words=2000, stream=True),
        Workload("200 streams, a word every 20 ms", connections=200, stream=True, gap_ms=20),
        LARGE,
    )
    with rig.standin() as upstream, rig.proxy(upstream, config=rig.rule("chat = all")) as proxy:
        for each in workloads:
            pair = replace(each, path="/v1/relayed"), replace(each, reported="route=chat")
            relayed, read = (cost.cpu for cost in alternate(rig, [(proxy, one) for one in pair]))
            yield [each.title, duration(relayed), duration(read), change(read, relayed)]


def observing(rig: Rig) -> Iterator[Row]:
    """CPU time per request with the access log or traces, over all threads"""
    workloads = replace(SMALL, connections=32), replace(LARGE, connections=8)
    yield ["", *(head for each in workloads for head in (each.title, "Change"))]
    with ExitStack() as stack:
        upstream = stack.enter_context(rig.standin())
        traces = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": upstream.url.removesuffix("/v1"),
            "OTEL_BSP_MAX_QUEUE_SIZE": "100000",  # a dropped span would cost less
        }
        starting = {
            "Neither": rig.proxy(upstream),
            "The access log, as JSON to a file": rig.proxy(upstream, access_log="on"),
            "Traces, not sampled": rig.proxy(
                upstream, traces | {"OTEL_TRACES_SAMPLER": "always_off"}
            ),
            "Traces as `http/protobuf`": rig.proxy(upstream, traces),
            "Traces as `http/json`": rig.proxy(
                upstream, traces | {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}
            ),
        }
        proxies = [stack.enter_context(each) for each in starting.values()]
        columns = [alternate(rig, [(proxy, each) for proxy in proxies]) for each in workloads]
        dropped = re.compile(rb"(?m)^chat2responses_trace_spans_dropped_total [1-9]")
        if not rig.counted(upstream, "exports") or any(
            dropped.search(proxy.get("/metrics")) for proxy in proxies
        ):
            raise Failure("not all spans were exported")
    for row, title in enumerate(starting):
        pairs = [(column[row].cpu, column[0].cpu) for column in columns]
        yield [title, *(cell for on, off in pairs for cell in (duration(on), change(on, off)))]

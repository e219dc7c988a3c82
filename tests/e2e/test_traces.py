"""Spans for each request and each upstream call, exported over OTLP/HTTP."""

import json
import os
import subprocess
import time
from pathlib import Path

from harness import Case, in_both_forms
from support.bodies import chat_completion, chat_request, error_body, opening, response, usage
from support.certificates import authority, certificate
from support.client import CHAT
from support.program import run
from support.upstream import rejecting, stalling

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
PARENT = "00f067aa0ba902b7"
SAMPLED = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
UNSAMPLED = {"traceparent": f"00-{TRACE}-{PARENT}-00"}
SERVER, CLIENT = 2, 3
FAILED = {"code": 2}


def plain(value):
    [(kind, inside)] = value.items()
    if kind == "arrayValue":
        return [plain(each) for each in inside["values"]]
    return int(inside) if kind == "intValue" else inside


def attributes_of(owner):
    pairs = [(each["key"], plain(each["value"])) for each in owner["attributes"]]
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def spans_in(export):
    """Each span as one dict of its fields and its attributes."""
    [resource] = export["resourceSpans"]
    return [span | attributes_of(span) for span in resource["scopeSpans"][0]["spans"]]


class TraceCase(Case):
    def setUp(self):
        super().setUp()
        self.collector = self.new_upstream(rejecting({}, 200))

    def variables(self, **others):
        usual = {
            "EXPORTER_OTLP_ENDPOINT": self.collector.origin,
            "EXPORTER_OTLP_PROTOCOL": "http/json",
            "BSP_SCHEDULE_DELAY": 0,
        }
        return {f"OTEL_{name}": str(value) for name, value in (usual | others).items()}

    def traced(self, *flags, upstream=None, config=None, **variables):
        return self.start(*flags, upstream=upstream, config=config, env=self.variables(**variables))

    def spans(self, proxy):
        """Stops the proxy, and returns all that it has exported."""
        proxy.stop()
        return [span for call in self.collector.requests for span in spans_in(call.json)]

    def assert_has(self, span, expected):
        self.assertEqual({key: span.get(key) for key in expected}, expected)


class Spans(TraceCase):
    @in_both_forms
    def test_a_request_and_its_call_continue_the_clients_trace(self, stream):
        whole = response("Hello there", usage=usage(11, 7, cached=3, reasoning=2))
        self.upstream.script(lambda call: call.answer(whole, {"x-request-id": "req_1"}))
        proxy = self.traced("--server", "generic", config="[model old]\nrename = new\n")
        began = time.time_ns()
        proxy.chat(model="old", stream=stream, headers=SAMPLED | {"tracestate": "a=b"})
        request, call = self.spans(proxy)
        self.assert_has(
            request,
            {
                "name": "POST /v1/chat/completions",
                "kind": SERVER,
                "traceId": TRACE,
                "parentSpanId": PARENT,
                "traceState": "a=b",
                "status": None,
                "http.response.status_code": 200,
                "gen_ai.request.model": "old",
                "gen_ai.usage.input_tokens": None,
                "chat2responses.route": "responses",
            },
        )
        self.assert_has(
            call,
            {
                "name": "chat new",
                "kind": CLIENT,
                "traceId": TRACE,
                "parentSpanId": request["spanId"],
                "status": None,
                "server.address": "127.0.0.1",
                "server.port": self.upstream.port,
                "url.full": f"{self.upstream.url}/responses",
                "http.response.header.x-request-id": ["req_1"],
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": "openai",
                "gen_ai.request.model": "new",
                "gen_ai.request.stream": stream or None,
                "gen_ai.response.finish_reasons": ["stop"],
                "gen_ai.usage.input_tokens": 11,
                "gen_ai.usage.output_tokens": 7,
                "gen_ai.usage.cache_read.input_tokens": 3,
                "gen_ai.usage.reasoning.output_tokens": 2,
            },
        )
        sent = self.upstream.last.headers
        self.assertEqual(sent.get_all("traceparent"), [f"00-{TRACE}-{call['spanId']}-01"])
        self.assertEqual(sent["tracestate"], "a=b")
        times = [int(span["startTimeUnixNano"]) for span in (request, call)]
        times += [int(span["endTimeUnixNano"]) for span in (call, request)]
        self.assertEqual(times, sorted(times))
        self.assertLess(abs(times[0] - began), 600e9)

    def test_a_missing_or_invalid_traceparent_starts_a_trace(self):
        invalid = [
            "",
            f"00-{'0' * 32}-{PARENT}-01",
            f"00-{TRACE}-{'0' * 16}-01",
            f"00-{TRACE.upper()}-{PARENT}-01",
            f"ff-{TRACE}-{PARENT}-01",
            f"00-{TRACE}-{PARENT}-01-more",
            f"00-{TRACE}-{PARENT}",
        ]
        proxy = self.traced()
        for text in invalid:
            proxy.chat(headers={"traceparent": text, "tracestate": "a=b"} if text else {})
            self.assertIsNone(self.upstream.last.headers["tracestate"])
        roots = {span["traceId"] for span in self.spans(proxy) if "parentSpanId" not in span}
        self.assertEqual(len(roots - {TRACE}), len(invalid))

    def test_the_log_names_a_trace_that_the_proxy_started(self):
        proxy = self.traced()
        proxy.chat()
        request, _ = self.spans(proxy)
        expected = f"00-{request['traceId']}-{request['spanId']}-01"
        self.assertEqual(proxy.records(1)[0]["traceparent"], expected)

    def test_the_last_resort_shows_as_a_failed_call_and_a_second_one(self):
        self.upstream.script(
            rejecting(error_body("Bad `input`.")), rejecting(chat_completion(), 200)
        )
        proxy = self.traced()
        proxy.chat()
        request, first, second = self.spans(proxy)
        self.assert_has(request, {"status": None, "chat2responses.route": "chat"})
        self.assert_has(first, {"status": FAILED, "error.type": "400"})
        self.assert_has(second, {"status": None, "openai.api.type": "chat_completions"})
        self.assertNotEqual(first["spanId"], second["spanId"])

    @in_both_forms
    def test_the_call_that_answered_has_the_upstreams_id_and_model(self, stream):
        translated = {"id": "resp_" + "0" * 50, "model": "new-2026-11-05"}
        relayed = {"id": "chatcmpl-" + "1" * 29, "model": "old-2024-08-06"}
        chunk = relayed | {"choices": [{"index": 0, "delta": {"content": "Hi"}}]}
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
        self.upstream.script(
            response("Hello") | translated,
            lambda call: call.send(events if stream else chat_completion() | relayed),
        )
        proxy = self.traced("--threads", "1", config="[model old]\nchat = all\n")
        for model in "new", "old":
            proxy.chat(model=model, stream=stream)
        names = [{n: s.get(f"gen_ai.response.{n}") for n in relayed} for s in self.spans(proxy)]
        none = {"id": None, "model": None}
        self.assertEqual(names, [none, translated, none, relayed])

    def test_the_tokens_of_several_choices_are_counted_once(self):
        proxy = self.traced()
        total = proxy.chat(n=3).json["usage"]["completion_tokens"]
        tokens = [span.get("gen_ai.usage.output_tokens") for span in self.spans(proxy)]
        self.assertEqual(tokens, [total, None, None, None])

    def test_a_stream_that_breaks_fails_both_spans(self):
        self.upstream.script(lambda call: (call.begin(*opening("Hel")), call.close()))
        proxy = self.traced()
        code = self.assert_failed_late(proxy.chat(stream=True))["code"]
        failures = [(span["status"], span["error.type"]) for span in self.spans(proxy)]
        self.assertEqual(failures, [(FAILED, code)] * 2)

    def test_a_client_that_leaves_ends_both_spans(self):
        self.upstream.script(stalling())
        proxy = self.traced()
        client = proxy.begin_chat()
        self.upstream.wait_requests(1)
        client.reset()
        self.upstream.wait_cancelled()
        request, call = self.spans(proxy)
        self.assert_has(request, {"chat2responses.client_left": True, "status": None})
        self.assert_has(call, {"http.response.status_code": None, "status": None})

    def test_relayed_and_refused_requests_have_spans_and_health_checks_none(self):
        proxy = self.traced("--threads", "1")
        proxy.get("/healthz")
        proxy.get("/metrics")
        proxy.request("POST", "/v1/embeddings", b"x" * 1_000_000)
        proxy.request("POST", CHAT, b"{")
        self.assertEqual(len(self.upstream.last.body), 1_000_000)
        spans = self.spans(proxy)
        seen = [(s["name"], s["http.response.status_code"], s.get("status")) for s in spans]
        self.assertEqual(seen, [("POST", 200, None)] * 2 + [(f"POST {CHAT}", 400, None)])

    def test_no_prompt_answer_key_query_or_upstream_message_is_exported(self):
        self.upstream.script(response("secret"), rejecting(error_body("secret"), 401))
        proxy = self.traced(upstream=f"{self.upstream.url}?key=secret")
        for _ in range(2):
            body = chat_request("secret", user="secret")
            proxy.request("POST", f"{CHAT}?code=secret", body, {"Authorization": "Bearer secret"})
        spans = self.spans(proxy)
        self.assertEqual(len(spans), 4)
        self.assertNotIn("secret", json.dumps(spans))


class Payload(TraceCase):
    def test_both_encodings_follow_the_protocols_own_definitions(self):
        if not (python := os.environ.get("C2R_TEST_OTEL_PYTHON")):
            self.skipTest("C2R_TEST_OTEL_PYTHON names no Python that has opentelemetry-proto")
        decoder = Path(__file__).parent / "support" / "otlp.py"
        odd = 'é"\x1b\ud83d' + "long" * 50
        exports = []
        for protocol in "", "http/json":
            self.upstream.script(response("Hello"), rejecting(error_body("No."), 500))
            proxy = self.traced(
                "--threads", "1", EXPORTER_OTLP_PROTOCOL=protocol, BSP_SCHEDULE_DELAY=600_000
            )
            proxy.chat(stream=True, headers=SAMPLED | {"tracestate": "a=b"})
            proxy.request("POST", CHAT, json.dumps(chat_request(model=odd)))
            proxy.stop()
            posted = self.collector.last
            command = [python, "-P", decoder, posted.headers["Content-Type"]]
            exports.append(json.loads(subprocess.check_output(command, input=posted.body)))
        self.assertEqual(self.collector.requests[0].headers.get_content_subtype(), "x-protobuf")
        self.assertEqual(spans_in(exports[1]), spans_in(posted.json))
        varying = {"attributes", "spanId", "traceId", "parentSpanId", "startTimeUnixNano"}
        varying |= {"endTimeUnixNano", "gen_ai.response.time_to_first_chunk"}
        self.assertEqual(len(spans_in(exports[0])), 4)
        for binary, text in zip(*map(spans_in, exports), strict=True):
            self.assertEqual(set(binary), set(text))
            self.assert_has(binary, {key: text[key] for key in set(text) - varying})
        request, call, *_ = spans_in(exports[0])
        self.assert_has(request, {"traceId": TRACE, "parentSpanId": PARENT})
        self.assertLess(abs(int(call["endTimeUnixNano"]) - time.time_ns()), 600e9)
        self.assertTrue(0 < call["gen_ai.response.time_to_first_chunk"] < 600)
        self.assertEqual(*(export["resourceSpans"][0]["resource"] for export in exports))


class Variables(TraceCase):
    def test_endpoint_headers_and_resource(self):
        proxy = self.traced(
            EXPORTER_OTLP_ENDPOINT=f"{self.collector.origin}/base/",
            EXPORTER_OTLP_HEADERS="Authorization=Basic%20YTpi==, x-team = a",
            RESOURCE_ATTRIBUTES="service.name=loses,zone=a%2Cb,",
            SERVICE_NAME="wins",
        )
        proxy.chat()
        [posted] = self.collector.wait_requests(1)
        self.assertEqual(posted.target, "/base/v1/traces")
        self.assert_has(posted.headers, {"Authorization": "Basic YTpi==", "x-team": "a"})
        resource = attributes_of(posted.json["resourceSpans"][0]["resource"])
        self.assert_has(resource, {"service.name": "wins", "zone": "a,b"})

    def test_the_endpoint_for_traces_is_used_as_it_is_and_over_tls(self):
        own = self.new_upstream(rejecting({}, 200), certificate())
        proxy = self.traced(
            EXPORTER_OTLP_TRACES_ENDPOINT=f"{own.origin}/in", EXPORTER_OTLP_CERTIFICATE=authority()
        )
        proxy.reload()
        proxy.chat()
        self.assertEqual(self.spans(proxy), [])
        self.assertEqual(own.last.target, "/in")

    def test_when_off_there_is_no_thread_and_the_traceparent_passes_unchanged(self):
        def threads(proxy):
            return len(os.listdir(f"/proc/{proxy.process.pid}/task"))

        with_traces = threads(self.traced())
        for off in {"SDK_DISABLED": "TRUE"}, {"TRACES_EXPORTER": "none"}:
            proxy = self.traced(EXPORTER_OTLP_PROTOCOL="grpc", **off)
            self.assertEqual(threads(proxy), with_traces - 1)
            proxy.chat(headers=SAMPLED)
            self.assert_has(self.upstream.last.headers, SAMPLED)
            self.assertEqual(self.spans(proxy), [])

    def test_samplers(self):
        low = {"traceparent": f"00-{'f' * 16}{'3' * 16}-{PARENT}-00"}
        for sampler, headers, is_sampled in [
            ("", UNSAMPLED, False),
            ("always_on", UNSAMPLED, True),
            ("always_off", SAMPLED, False),
            ("parentbased_always_off", SAMPLED, True),
            ("parentbased_always_off", {}, False),
            ("traceidratio", SAMPLED, False),
            ("traceidratio", low, True),
            ("parentbased_traceidratio", low, False),
        ]:
            with self.subTest(sampler=sampler, headers=headers):
                self.collector.requests.clear()
                proxy = self.traced(TRACES_SAMPLER=sampler, TRACES_SAMPLER_ARG=0.25)
                proxy.chat(headers=headers)
                self.assertEqual(len(self.spans(proxy)), 2 if is_sampled else 0)

    def test_a_value_that_is_not_understood_is_named_and_counts_as_unset(self):
        for name, value in {
            "TRACES_SAMPLER": "xray",
            "TRACES_SAMPLER_ARG": "0%",
            "EXPORTER_OTLP_TIMEOUT": "0.001s",
            "BSP_MAX_QUEUE_SIZE": 0,
            "RESOURCE_ATTRIBUTES": "service.name=half,zone",
        }.items():
            with self.subTest(name):
                self.collector.requests.clear()
                usual = {"TRACES_SAMPLER": "parentbased_traceidratio", "TRACES_EXPORTER": "a,otlp"}
                proxy = self.traced(**usual | {name: value})
                proxy.chat()
                proxy.chat(headers=UNSAMPLED)
                self.assertEqual(len(self.spans(proxy)), 2)
                self.assertRegex(proxy.log, f"OTEL_{name}: .* is ignored")
                resource = attributes_of(self.collector.last.json["resourceSpans"][0]["resource"])
                self.assertEqual(resource["service.name"], "chat2responses")

    def test_what_cannot_be_honoured_turns_traces_off_and_is_named(self):
        for name, value in {
            "EXPORTER_OTLP_PROTOCOL": "grpc",
            "EXPORTER_OTLP_ENDPOINT": "http://user:sesame@127.0.0.1:1",
            "EXPORTER_OTLP_TRACES_HEADERS": "Bearer sesame",
            "EXPORTER_OTLP_HEADERS": "a=sesame%0d%0ab: c",
            "EXPORTER_OTLP_CERTIFICATE": self.folder / "missing",
            "EXPORTER_OTLP_CLIENT_CERTIFICATE": authority(),
            "TRACES_EXPORTER": "zipkin",
            "PROPAGATORS": "b3",
        }.items():
            with self.subTest(name):
                env = self.variables(**{name: value})
                done = run("serve", "--check-config", "--upstream", self.upstream.url, env=env)
                self.assertEqual(done.returncode, 0)
                self.assertIn(f"traces are off: OTEL_{name}:", done.stderr)
                self.assertNotIn("sesame", done.stderr)


class Collector(TraceCase):
    def test_a_full_batch_leaves_at_once_and_the_rest_at_shutdown(self):
        proxy = self.traced(BSP_SCHEDULE_DELAY=600_000, BSP_MAX_EXPORT_BATCH_SIZE=4)
        for _ in range(3):
            proxy.chat()
        self.collector.wait_requests(1)
        proxy.stop()
        self.assertEqual([len(spans_in(call.json)) for call in self.collector.requests], [4, 2])

    def test_a_silent_collector_holds_up_neither_requests_nor_the_shutdown(self):
        self.collector.default = stalling()
        proxy = self.traced(BSP_MAX_QUEUE_SIZE=4, EXPORTER_OTLP_TIMEOUT=0)
        proxy.chat()
        self.collector.wait_requests(1)
        for _ in range(10):
            self.assertEqual(proxy.chat().text, "Hello there")
        proxy.wait_metric("trace_spans_dropped_total", 2 * 10 - 4)
        proxy.stop()
        self.assertIn("the last traces are lost", proxy.log)

    def test_a_temporary_failure_is_retried(self):
        self.collector.script(rejecting({}, 503))
        proxy = self.traced()
        proxy.chat()
        first, second = self.collector.wait_requests(2)
        self.assertEqual(first.body, second.body)
        proxy.wait_log("reaching the collector again")
        self.assertEqual(proxy.metric("trace_spans_dropped_total"), 0)

    def test_a_refusal_is_counted_and_logged_once(self):
        self.collector.default = rejecting({}, 401)
        proxy = self.traced()
        for count in 1, 2:
            proxy.chat()
            proxy.wait_metric("trace_spans_dropped_total", 2 * count)
        proxy.stop()
        self.assertEqual(len(self.collector.requests), 2)
        self.assertEqual(proxy.log.count("The collector answered 401"), 1)

    def test_a_slow_or_dead_collector_is_named_in_the_log(self):
        self.collector.default = stalling()
        slow, dead = self.traced(EXPORTER_OTLP_TIMEOUT=1), self.traced()
        slow.chat()
        slow.wait_log("OTEL_EXPORTER_OTLP_TIMEOUT")
        self.collector.stop()
        self.assertEqual(dead.chat().text, "Hello there")
        dead.wait_log("Could not reach the collector: ")

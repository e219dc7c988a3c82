"""The metrics and the log of a running proxy."""

import json
import re
import shutil
import subprocess

from harness import Case, in_both_forms
from support.bodies import MODEL, error_body, opening, refusal_item, response, usage, user
from support.upstream import rejecting, stalling
from support.waiting import wait_for

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
ODD_NAME = 'a"b\\c\n{"level":"x"}\x1b[2J\u2028é'


class Metrics(Case):
    def mixed_traffic(self):
        self.upstream.script(
            response("Hi", usage=usage(20, 9, cached=8, reasoning=3)),
            response(refusal_item("No"), usage=usage(1, 1)),
            response("Cut", incomplete="max_output_tokens", usage=usage(1, 1)),
            rejecting(error_body("Slow"), 429),
            lambda call: call.stream(*opening("Hel")),
        )
        proxy = self.start()
        proxy.chat(seed=1, stream=True)
        for stream in False, False, False, True:
            proxy.chat(stream=stream)
        proxy.get("/v1/models")
        proxy.wait_metric("requests_total", 6)
        return proxy

    def test_they_count_what_happened(self):
        proxy = self.mixed_traffic()
        expected = [
            ("requests_total", {"route": "responses", "model": MODEL, "status": 200}, 4),
            ("requests_total", {"route": "responses", "status": 429}, 1),
            ("requests_total", {"route": "relay", "status": 200}, 1),
            ("late_failures_total", {}, 1),
            ("errors_total", {"route": "responses", "side": "new", "model": MODEL}, 2),
            ("tokens_total", {"kind": "prompt"}, 22),
            ("tokens_total", {"kind": "completion"}, 11),
            ("tokens_total", {"kind": "cached"}, 8),
            ("tokens_total", {"kind": "reasoning"}, 3),
            ("finish_reasons_total", {"reason": "stop"}, 2),
            ("finish_reasons_total", {"reason": "length"}, 1),
            ("refusals_total", {}, 1),
            ("changed_fields_total", {"field": "seed", "fate": "dropped"}, 1),
            ("upstream_calls_total", {"route": "responses"}, 5),
            ("upstream_duration_seconds_count", {"route": "responses"}, 5),
            ("time_to_first_token_seconds_count", {"route": "responses"}, 4),
            ("translation_duration_seconds_count", {}, 5),
        ]
        found = [(name, labels, proxy.metric(name, **labels)) for name, labels, _ in expected]
        self.assertEqual(found, expected)

    def test_promtool_accepts_them(self):
        if not shutil.which("promtool"):
            self.skipTest("promtool is not installed")
        proxy = self.mixed_traffic()
        proxy.chat(model=ODD_NAME, messages=[{**user("Hi"), ODD_NAME: 1}])
        proxy.wait_metric("requests_total", 7)
        text = bytes(proxy.get("/metrics").body)
        done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_labels_are_bounded(self):
        proxy = self.start()
        for number in range(300):
            proxy.chat(model=f"model-{number}", messages=[{**user("Hi"), f"key{number}": 1}])
        proxy.wait_metric("requests_total", 300)
        text = proxy.get("/metrics").body.decode()
        for label in "model", "upstream_model", "field":
            values = set(re.findall(rf'\b{label}="[^"]+"', text))
            self.assertLessEqual(len(values), 101)

    def test_a_url_that_names_a_model_without_asking_it_takes_no_label(self):
        proxy = self.start()
        for number in range(101):
            self.assertEqual(proxy.get(f"/openai/deployments/junk{number}/models").status, 200)
        proxy.chat()
        proxy.wait_metric("requests_total", 1, model=MODEL)
        self.assertNotIn(b"junk", proxy.get("/metrics").body)


class Log(Case):
    @in_both_forms
    def test_one_line_a_request_with_its_ids(self, stream):
        self.upstream.script(lambda call: call.answer(response("Hi"), {"x-request-id": "theirs"}))
        proxy = self.start()
        proxy.get("/healthz")
        ids = {"X-Request-Id": "ours", "traceparent": TRACE}
        reply = proxy.chat(seed=1, stream=stream, headers=ids)
        self.assertEqual({name: self.upstream.last.headers[name] for name in ids}, ids)
        self.assertEqual(reply.headers.get_all("X-Request-Id"), ["theirs"])
        proxy.stop()
        (record,) = proxy.records(1)
        expected = {"status": 200, "route": "responses", "model": MODEL, "changes": "seed=dropped"}
        expected |= {"request_id": "ours", "upstream_request_id": "theirs", "traceparent": TRACE}
        expected |= {"prompt_tokens": 11, "finish": "stop", "bytes_out": len(reply.body)}
        self.assertEqual({key: record.get(key) for key in expected}, expected)

    def test_a_late_failure_and_a_client_that_left_are_told_apart(self):
        self.upstream.script(lambda call: call.stream(*opening("Hel")), stalling())
        proxy = self.start()
        proxy.chat(stream=True)
        (failed,) = proxy.records(1)
        self.assertEqual((failed["status"], failed["level"]), (200, "error"))
        self.assertNotIn("client_left", failed)
        with proxy.begin_chat():
            self.upstream.wait_requests(2)
        left = proxy.records(2)[1]
        self.assertEqual((left["status"], left["client_left"]), (499, True))

    def test_a_failure_names_its_field_its_model_and_its_cause(self):
        self.upstream.script(rejecting(error_body("Bad", "invalid_value", "user")))
        proxy = self.start("--chat-endpoint", "off", config="[model *]\nrename = new-model")
        proxy.chat(user="someone")
        self.upstream.stop()
        proxy.wait_idle()
        proxy.chat()
        rejected, unreachable = sorted(proxy.records(2), key=lambda record: record["status"])
        expected = {"error_param": "user", "model": MODEL, "upstream_model": "new-model"}
        self.assertEqual({key: rejected.get(key) for key in expected}, expected)
        self.assertRegex(unreachable["error_detail"], "(?i)connect")

    def test_it_holds_no_prompt_answer_or_key(self):
        for form in "json", "text":
            self.upstream.script(response("SECRET"), rejecting(error_body("Bad: SECRET")))
            env = {"C2R_UPSTREAM_KEY": "SECRET1", "C2R_CLIENT_KEYS": "SECRET2"}
            proxy = self.start(
                "--log-format", form, upstream=f"{self.upstream.url}?key=SECRET", env=env
            )
            headers = {"Authorization": "Bearer SECRET2"}
            for content in "SECRET", "SECRET", [{"type": "SECRET"}]:
                proxy.chat(content, headers, user="SECRET")
            proxy.get("/v1/models?key=SECRET", {"Authorization": "Bearer SECRET3"})
            proxy.wait_log("/v1/", 4)
            self.assertNotIn("SECRET", proxy.log + proxy.get("/metrics").body.decode())

    def test_a_clients_text_cannot_forge_a_line_or_drive_a_terminal(self):
        for form in "text", "json":
            proxy = self.start("--log-format", form)
            proxy.chat(model=ODD_NAME)
            proxy.stop()
            (line,) = [
                line for line in proxy.log.split("\n") if "level" in line and "model" in line
            ]
            self.assertIn("POST", line)
            self.assertNotIn("\x1b", line)
        self.assertEqual(json.loads(line)["level"], "info")

    def test_it_can_be_turned_off(self):
        proxy = self.start("--access-log", "off")
        proxy.chat()
        proxy.stop()
        self.assertNotIn("POST", proxy.log)

    def fill_the_log(self, proxy):
        long = "x" * 150
        headers = {"X-Request-Id": long, "Content-Encoding": "refused", "traceparent": TRACE}
        client = proxy.connect()

        def lines_are_dropped():
            for _ in range(500):
                client.send("POST", f"/chat/completions{'/' * 150}", b"", headers).reply().read()
            return proxy.metric("log_lines_dropped_total")

        wait_for(lines_are_dropped, "log lines to be dropped")

    def test_a_reader_that_stops_holds_no_request_up(self):
        proxy = self.start("--threads", 1)
        proxy.reading_log.clear()
        self.fill_the_log(proxy)
        self.assert_recovers(proxy)
        proxy.reading_log.set()
        wait_for(lambda: proxy.chat(model="afterwards") and "afterwards" in proxy.log)
        self.assertTrue(proxy.records(1))  # each line that came is whole

    def test_a_reader_that_has_gone_does_not_end_the_proxy(self):
        proxy = self.start()
        proxy.abandons_log = True
        wait_for(lambda: proxy.chat().text and proxy.metric("log_lines_dropped_total"))
        self.assert_recovers(proxy)

    def test_a_reader_that_stops_does_not_hold_up_the_exit(self):
        proxy = self.start("--threads", 1)
        proxy.reading_log.clear()
        self.fill_the_log(proxy)
        proxy.process.terminate()
        wait_for(lambda: proxy.process.poll() is not None, "the exit")

"""The files that people have: gzip, fine-tuning and eval files, and other programs' logs."""

import gzip
import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import Case
from support.bodies import WEATHER_TOOL, chat_completion, chat_request, response, user
from support.program import run

REQUEST = chat_request(temperature=0.5, max_tokens=50)
LITELLM = {
    "id": "chatcmpl-1",
    "call_type": "acompletion",
    "startTime": 1700000000.5,
    "model": REQUEST["model"],
    "requester_ip_address": "192.0.2.7",
    "messages": REQUEST["messages"],
    "response": chat_completion(),
    "model_parameters": {"temperature": 0.5, "max_tokens": 50, "extra_body": {}},
    "metadata": {"user_api_key_hash": "abc"},
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def findings(*records, flags=()):
    done = run("check", "--json", "--each", *flags, "-", stdin=lines(*records))
    return [json.loads(line) for line in done.stdout.splitlines()]


class Gzip(Case):
    def check(self, content):
        (self.folder / "requests").write_bytes(content)
        return run("check", self.folder / "requests")

    def test_gives_the_same_result_as_the_plain_file(self):
        plain = lines(*(chat_request(str(n), seed=n) for n in range(5000))).encode()
        expected = self.check(plain).stdout
        self.assertIn("5000 requests", expected)
        joined = gzip.compress(plain[:70_001]) + gzip.compress(b"") + gzip.compress(plain[70_001:])
        for packed in gzip.compress(plain), joined:
            self.assertEqual(self.check(packed).stdout, expected)

    def test_a_cut_or_damaged_file_is_an_error(self):
        plain = lines(*(chat_request(str(n)) for n in range(5000))).encode()
        whole = gzip.compress(plain)
        for content, cause in [
            (whole[: len(whole) // 2], "cut short"),
            (whole[:-1], "cut short"),
            (whole + whole[:1], "cut short"),
            (whole[:-8] + bytes(4) + whole[-4:], "damaged"),
            (whole + b"\0" + whole[1:], "damaged"),
            (whole + plain, "damaged"),
        ]:
            done = self.check(content)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(f"its gzip data is {cause}", done.stderr)


class LogRecords(Case):
    def test_a_record_is_a_bad_line_that_says_what_to_do(self):
        for extra in [
            LITELLM,
            {"response": "Hello"},
            {"@timestamp": "2026-01-01"},
            {"clientIP": "192.0.2.7"},
            {"http.status_code": 200},
            {"created_at": 1},
            {"api_key": "sk-1"},
            {"antwort": chat_completion()},
            {"usage": {"prompt_tokens": 1}},
        ]:
            for record in REQUEST | extra, {"request": REQUEST | extra}:
                with self.subTest(record):
                    [found] = findings(record)
                    self.assertEqual(found["kind"], "bad-line")
                    self.assertRegex(found["message"], "a log record.*jq")

    def test_servers_own_fields_do_not_make_a_record(self):
        own = {
            "request_id": "1",
            "usage": {"include": True},
            "min_tokens": 1,
            "max_time": 1,
            "format": "json",
            "response_fields": ["a"],
            "skip_special_tokens": True,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        found = findings(REQUEST | own)
        self.assertEqual([(f["kind"], f["field"]) for f in found], [("unknown", n) for n in own])

    def test_a_capture_holds_a_request_whatever_its_members(self):
        [found] = findings({"capture": 1, "request": REQUEST | {"id": "1"}})
        self.assertEqual((found["kind"], found["field"]), ("unknown", "id"))

    def test_compare_sends_nothing_of_a_record(self):
        log = self.write("log.jsonl", lines(LITELLM))
        done = run("compare", log, "--out", self.folder / "out", "--upstream", self.upstream.url)
        self.assertEqual((done.returncode, self.upstream.requests), (2, []))
        self.assertIn("a log record", done.stderr)

    def test_compare_sends_unknown_text_only_if_told_to_or_if_an_application_sent_it(self):
        odd = REQUEST | {"anrufer": {"adresse": ["192.0.2.7"]}}
        for at, (record, flags, is_sent) in enumerate(
            [
                (odd, [], False),
                ({"request": odd}, [], False),
                (odd, ["--send-unknown-fields"], True),
                ({"capture": 1, "request": odd}, [], True),
                (REQUEST | {"options": {"thinking": False, "depth": 2}}, [], True),
            ]
        ):
            with self.subTest(record, flags=flags):
                before = len(self.upstream.requests)
                log, out = self.write("log.jsonl", lines(REQUEST, record)), self.folder / str(at)
                done = run("compare", log, "--out", out, "--upstream", self.upstream.url, *flags)
                self.assertEqual(len(self.upstream.requests) > before, is_sent)
                self.assertEqual('line 2 has "anrufer"' in done.stderr, not is_sent)

    @unittest.skipUnless(shutil.which("jq"), "jq is not installed")
    def test_the_manuals_jq_lines_give_the_request_alone(self):
        parameters = {"temperature": 0.5, "max_tokens": 50, "top_p": "inf"}
        generation = {
            "type": "GENERATION",
            "model": REQUEST["model"],
            "modelParameters": parameters,
        }
        posts = [{}, {"postData": {"text": "a=1"}}, {"postData": {"text": json.dumps(REQUEST)}}]
        logs = {
            "flat.jsonl": [REQUEST | {"ip": "192.0.2.7"}, {"level": "info"}],
            "litellm.jsonl": [LITELLM, LITELLM | {"call_type": "aembedding", "messages": "text"}],
            "spend-logs.jsonl": [
                {"messages": {}, "proxy_server_request": REQUEST | {"metadata": {"ip": "::1"}}},
                {"proxy_server_request": "{}"},
            ],
            "helicone.jsonl": [{"request_body": REQUEST, "response_body": {}}, {}],
            "langfuse.json": [
                {"data": [generation | {"input": REQUEST["messages"]}, {"type": "SPAN"}]},
                {"data": [generation | {"input": {"messages": REQUEST["messages"]}}]},
            ],
            "access.jsonl": [{"request_body": json.dumps(REQUEST)}, {"request_body": "-"}],
            "traffic.har": [{"log": {"entries": [{"request": post} for post in posts]}}],
        }
        for name, records in logs.items():
            self.write(name, lines(*records))
        [script] = re.findall(
            r"```sh\n(fields=.*?)```", Path("docs/check.md").read_text(), re.DOTALL
        )
        self.assertEqual(re.findall(r'fields" (\S+)', script), list(logs))
        output = subprocess.check_output(["sh", "-ec", script], cwd=self.folder, text=True)
        self.assertEqual([json.loads(line) for line in output.splitlines()], [REQUEST] * 8)


class Examples(Case):
    def test_without_a_model_the_message_names_the_option(self):
        [found] = findings({"messages": [user("Hi")]})
        self.assertEqual(found["kind"], "bad-line")
        self.assertIn("--model", found["message"])

    def test_labels_are_reported_as_left_off(self):
        example = {"id": 1, "messages": [user("Hi")], "tools": [WEATHER_TOOL], "text": "Hi"}
        found = findings(example, flags=["--model", "m"])
        self.assertEqual(
            [(f["kind"], f["field"]) for f in found], [("left-off", "id"), ("left-off", "text")]
        )

    def test_compare_sends_the_question_alone(self):
        answer = {"role": "assistant", "content": "The answer", "weight": 1}
        tuning = self.folder / "tuning.jsonl.gz"
        tuning.write_bytes(
            gzip.compress(lines({"messages": [user("Hi"), answer], "label": "The label"}).encode())
        )
        self.upstream.default = lambda call: call.send(
            chat_completion() if "messages" in call.json else response("From Chat")
        )
        run(
            "compare",
            tuning,
            "--model=m",
            "--out",
            self.folder / "out",
            "--upstream",
            self.upstream.url,
        )
        old = [call.json for call in self.upstream.requests if "messages" in call.json]
        self.assertEqual((old[0]["model"], old[0]["messages"]), ("m", [user("Hi")]))
        self.assertFalse([call for call in self.upstream.requests if b"The " in call.body])

    def test_a_model_that_no_line_uses_is_an_error(self):
        done = run("check", "--model", "other", "-", stdin=lines(REQUEST))
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("rename", done.stderr)

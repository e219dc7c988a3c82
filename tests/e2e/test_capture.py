"""`serve --capture`."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import MB, Case, in_both_forms
from support.bodies import (
    WEATHER_TOOL,
    call_item,
    chat_completion,
    chat_request,
    error_body,
    opening,
    response,
)
from support.client import CHAT
from support.program import run
from support.upstream import rejecting, stalling

KEY = "sk-client-0123456789"
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}
OLD_SIDE = "[model *]\nchat = all"


def chunk(delta=None, **choice):
    return {"id": "c", "object": "chat.completion.chunk", "choices": [{"delta": delta, **choice}]}


def chat_stream(*chunks, end=b"data: [DONE]\n\n", is_cut=False):
    """A step that streams Chat chunks, a few bytes at a time."""

    def step(call):
        text = b"".join(b"data: %s\r\n\r\n" % json.dumps(each).encode() for each in chunks) + end
        call.begin()
        for at in range(0, len(text), 7):
            call.chunk(text[at : at + 7])
        return call.close() if is_cut else call.end()

    return step


class CaptureCase(Case):
    def capture(self, *flags, **options):
        self.file = self.folder / "capture.jsonl"
        self.proxy = self.start("--capture", self.file, *flags, **options)
        return self.proxy

    def lines(self):
        self.proxy.stop()
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def of_old_side(self, step):
        self.setUp()
        self.upstream.script(step)
        self.capture(config=OLD_SIDE).chat(stream=True)
        return self.lines()[0]


class Requests(CaptureCase):
    def test_a_request_is_kept_as_it_was_sent_and_check_reads_it(self):
        self.write("capture.jsonl", '{"model":"typed","messages":[]}')
        proxy = self.capture(config="[model *]\nrename = next\ndrop = seed")
        body = json.dumps(chat_request(f"é {KEY}", seed=2**53 + 1), indent=2)
        proxy.request("POST", CHAT, body, AUTHORIZED)
        typed, line = self.lines()
        self.assertEqual((typed["model"], line["capture"]), ("typed", 2))
        self.assertEqual(line["request"], json.loads(body.replace(KEY, "[redacted]")))
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o600)
        self.assertIn("2 requests", run("check", self.file).stdout)

    def test_it_stops_at_its_size_and_says_so(self):
        proxy = self.capture("--capture-disk", "4kB")
        for _ in range(20):
            self.assertEqual(proxy.chat().status, 200)
        proxy.wait_log("capture-disk has been reached")
        self.assertIn(len(self.lines()), range(3, 10))
        self.assertLessEqual(self.file.stat().st_size, 4096)


class Replies(CaptureCase):
    @in_both_forms
    def test_a_translated_reply(self, stream):
        self.upstream.script(response("Héllo there", call_item(), call_item(call_id="call_2")))
        usage = {"stream_options": {"include_usage": True}} if stream else {}
        proxy = self.capture(config="[model *]\nrename = next")
        got = proxy.chat(stream=stream, tools=[WEATHER_TOOL], **usage).completion
        (line,) = self.lines()
        facts = {"side": "new", "route": "responses", "model": "next", "status": 200, "error": None}
        self.assertEqual({name: line[name] for name in facts}, facts)
        self.assertEqual(line["upstream"] + "/v1", self.upstream.url)
        self.assertEqual(line["first_token_ms"] is not None, stream)
        self.assertGreaterEqual(line["total_ms"], line["first_token_ms"] or 0)
        reply = line["reply"]
        self.assertEqual((reply["object"], reply["usage"]), ("chat.completion", got["usage"]))
        for name in "message", "finish_reason":
            self.assertEqual(reply["choices"][0][name], got["choices"][0][name])

    def test_the_old_sides_object_is_kept_whole(self):
        line = self.of_old_side(lambda call: call.send(chat_completion(extra=[1])))
        self.assertEqual((line["side"], line["route"]), ("old", "chat"))
        self.assertEqual(line["reply"], chat_completion(extra=[1]))

    def test_a_client_that_hangs_up_on_the_last_byte_has_had_the_reply(self):
        self.upstream.default = lambda call: call.send(chat_completion("x" * (MB // 4)))
        proxy = self.capture(config=OLD_SIDE)
        with ThreadPoolExecutor(4) as clients:
            list(clients.map(proxy.chat, ["Hi"] * 60))
        self.assertEqual([line["error"] for line in self.lines()], [None] * 60)

    def test_chunks_are_joined_as_servers_really_send_them(self):
        def tokens(text):
            return {"content": [{"token": text}]}

        def calling(**function):
            return chunk({"tool_calls": [{"type": "function", "function": function}]}, index=1)

        said = {"role": "assistant", "content": "a\ud83d"}
        line = self.of_old_side(
            chat_stream(
                {"id": "", "object": "", "choices": [], "citations": ["x"]},
                chunk({"role": "assistant", "content": None}, index=1),
                chunk({"content": "", "reasoning": "h"}, index=0, finish_reason=None),
                chunk(said | {"reasoning": "m"}, index=0, logprobs=tokens("a")),
                calling(name="f", arguments="{"),
                calling(arguments="}"),
                calling(name="g", arguments=""),
                chunk(said | {"content": "\ude00"}, logprobs=tokens("b")) | {"citations": ["x"]},
                chunk({"content": [{"type": "text", "text": "!"}]}, finish_reason="stop"),
                chunk({}, index=1, finish_reason="tool_calls") | {"usage": {"total_tokens": 1}},
                chunk({"content": None}, finish_reason=None) | {"usage": {"total_tokens": 2}},
                end=b"",
            )
        )
        calls = [
            {"type": "function", "function": {"name": name, "arguments": arguments}}
            for name, arguments in [("f", "{}"), ("g", "")]
        ]
        first = {
            "index": 0,
            "message": {"role": "assistant", "content": "a😀!", "reasoning": "hm"},
            "logprobs": {"content": [{"token": "a"}, {"token": "b"}]},
            "finish_reason": "stop",
        }
        message = {"role": "assistant", "content": None, "tool_calls": calls}
        second = {"index": 1, "message": message, "finish_reason": "tool_calls"}
        whole = {"id": "c", "object": "chat.completion", "citations": ["x"]}
        self.assertEqual(
            line["reply"], whole | {"choices": [first, second], "usage": {"total_tokens": 2}}
        )

    def test_no_key_is_recorded_from_a_reply(self):
        held = "sk-held-0123456789"
        self.upstream.script(response(f"{KEY} {held}"), rejecting(error_body(f"Bad {held}"), 401))
        proxy = self.capture(env={"C2R_UPSTREAM_KEY": held})
        for _ in range(2):
            proxy.chat(headers=AUTHORIZED, stream=True)
        answered, failed = self.lines()
        message = answered["reply"]["choices"][0]["message"]
        self.assertEqual(message["content"], "[redacted] [redacted]")
        self.assertEqual(failed["error"], {"message": "Bad [redacted]", "code": None})


class Failures(CaptureCase):
    def test_a_failure_is_recorded_and_never_as_a_reply(self):
        begun = chunk({"content": "Hel"})
        for status, code, step in [
            (404, "model_not_found", rejecting(error_body("Gone", "model_not_found"), 404)),
            (200, "busy", rejecting(error_body("Later", "busy"), 200)),
            (200, "busy", chat_stream(begun, error_body("Later", "busy"))),
            (200, "incomplete_reply", chat_stream(begun, end=b"")),
            (200, "incomplete_reply", chat_stream(begun, end=b"data: {", is_cut=True)),
            (200, "invalid_reply", chat_stream(begun, "text")),
            (200, "invalid_reply", rejecting({}, 200)),
            (200, "not_recorded", rejecting("\x1f", 200, {"Content-Encoding": "gzip"})),
        ]:
            with self.subTest(code=code):
                line = self.of_old_side(step)
                self.assertEqual(line["request"], chat_request(stream=True))
                got = line["status"], line["error"]["code"], line["reply"]
                self.assertEqual(got, (status, code, None))

    def test_a_client_that_leaves_is_told_from_a_shutdown(self):
        self.upstream.script(stalling(), stalling(*opening("Hel")))
        proxy = self.capture("--drain-timeout", "1ms")
        leaving = proxy.begin_chat()
        self.upstream.wait_requests(1)
        leaving.close()
        self.upstream.wait_cancelled()
        proxy.begin_chat(stream=True).reply().read_until("Hel")
        proxy.process.terminate()
        proxy.process.wait()
        endings = [(line["status"], line["error"]["code"]) for line in self.lines()]
        self.assertEqual(endings, [(None, "client_left"), (200, "shutdown")])

    def test_a_reply_that_is_too_large_is_served_and_its_request_kept(self):
        self.upstream.script(lambda call: call.send(chat_completion("x" * 40 * MB)))
        proxy = self.capture("--max-buffered", "16MB", config=OLD_SIDE)
        self.assertEqual(len(proxy.chat().text), 40 * MB)
        proxy.wait_metric("in_flight_bytes", 0)
        self.assert_peak_memory_below(proxy, 36 * MB)
        self.assertEqual(self.lines()[0]["error"]["code"], "not_recorded")
        self.assertIn("replies are going uncaptured", proxy.log)


class Pipes(Case):
    def test_standard_output(self):
        for name in "-", "/dev/stdout":
            proxy = self.start("--capture", name, stdout=subprocess.PIPE)
            proxy.chat("x" * MB)
            with proxy.process.stdout as output:
                self.assertEqual(json.loads(output.readline())["request"], chat_request("x" * MB))
            self.assertEqual(proxy.chat().status, 200)
            proxy.wait_log("cannot write standard output")

    def test_a_named_pipe_delays_neither_clients_nor_the_shutdown(self):
        os.mkfifo(pipe := self.folder / "pipe")
        proxy = self.start("--capture", pipe)
        proxy.chat("first")
        with pipe.open() as reader:
            self.assertEqual(json.loads(reader.readline())["request"], chat_request("first"))
        for _ in range(3):
            self.assertEqual(proxy.chat("x" * MB).status, 200)
        proxy.stop()
        self.assertIn("nothing reads", proxy.log)

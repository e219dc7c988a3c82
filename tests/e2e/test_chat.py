"""A Chat request is sent upstream as a Responses request, and its reply comes back as Chat."""

import json

from harness import MB, Case, in_both_forms
from support.bodies import (
    MODEL,
    WEATHER_TOOL,
    call_item,
    chat_request,
    error_body,
    events,
    opening,
    refusal_item,
    response,
    sse,
    text_item,
    usage,
    user,
)
from support.client import CHAT
from support.program import run
from support.upstream import Gate, rejecting

WITH_USAGE = {"stream": True, "stream_options": {"include_usage": True}}


class Requests(Case):
    @in_both_forms
    def test_a_conversation_goes_up_with_chats_defaults(self, stream):
        messages = [{"role": "system", "content": "Be brief."}, user("Hi")]
        self.start().chat(messages=messages, tools=[WEATHER_TOOL], max_tokens=99, stream=stream)
        sent = self.upstream.last
        self.assertEqual((sent.method, sent.target), ("POST", "/v1/responses"))
        self.assertEqual(sent.headers.get_content_type(), "application/json")
        self.assertEqual(sent.json["model"], MODEL)
        self.assertEqual(sent.json["instructions"], "Be brief.")
        self.assertEqual(sent.json["input"], [{"type": "message", **user("Hi")}])
        self.assertEqual(sent.json["max_output_tokens"], 99)
        self.assertIs(sent.json["store"], False)
        self.assertIs(sent.json["tools"][0]["strict"], False)
        self.assertEqual(sent.json.get("stream", False), stream)

    def test_numbers_and_strings_go_up_byte_for_byte(self):
        text = r'"a\u0000b \ud83d \/ é"'
        schema = '{"enum":[9007199254740993,1e400,1.0,0.30000000000000004,1000000000000000]}'
        tool = {"type": "function", "function": {"name": "f", "parameters": "SCHEMA"}}
        body = json.dumps(chat_request("TEXT", tools=[tool]))
        body = body.replace('"TEXT"', text).replace('"SCHEMA"', schema)
        self.assertEqual(self.start().request("POST", CHAT, body).status, 200)
        self.assertIn(text.encode(), self.upstream.last.body)
        self.assertIn(schema.encode(), self.upstream.last.body)

    def test_a_byte_order_mark_is_skipped(self):
        body = "\ufeff" + json.dumps(chat_request())
        self.assertEqual(self.start().request("POST", CHAT, body).text, "Hello there")

    def test_what_is_not_json_is_refused(self):
        proxy = self.start()
        good = json.dumps(chat_request("TEXT", temperature=7)).encode()
        bodies = [b"", b"[]", good[:-1], good + b"x", good + b"\0"]
        bodies += [good.replace(b"7", number) for number in (b"01", b"1.", b"-.5", b"NaN")]
        bodies += [good.replace(b"TEXT", text) for text in (b"\xff", b"\x01", b"\\uZZZZ")]
        for body in bodies:
            with self.subTest(body=body):
                self.assert_error(proxy.request("POST", CHAT, body), 400)
        self.assertEqual(self.upstream.requests, [])

    def test_a_look_alike_key_never_stands_for_the_model(self):
        proxy = self.start()
        for members in ('"model":"a","model":"b"', r'"model\u0000x":"a"', '"MODEL":"a"'):
            with self.subTest(members):
                body = f'{{{members},"messages":[{json.dumps(user("Hi"))}]}}'
                self.assert_error(proxy.request("POST", CHAT, body), 400)

    def test_a_bad_request_is_named_by_field_and_place(self):
        messages = [user("a"), user([{"type": 7}])]
        reply = self.start().chat(messages=messages, stream=True)
        self.assert_error(reply, 400, param="messages[1].content[0].type")
        self.assertEqual(self.upstream.requests, [])

    @in_both_forms
    def test_changes_are_reported_and_no_ops_are_not(self, stream):
        proxy = self.start()
        reply = proxy.chat(seed=1, max_tokens=5, stream=stream)
        self.assertEqual(reply.changes, {"seed": "dropped", "max_tokens": "emulated"})
        self.assertEqual(proxy.chat(n=1, stop=None, presence_penalty=0, stream=stream).changes, {})

    def test_translate_gives_what_the_proxy_sends(self):
        body = chat_request(seed=1, tools=[WEATHER_TOOL])
        self.start().request("POST", CHAT, body)
        done = run("translate", "request", stdin=json.dumps(body))
        self.assertEqual(json.loads(done.stdout), self.upstream.last.json)
        self.assertIn("seed", done.stderr)

    def test_twenty_thousand_messages_arrive_in_order(self):
        texts = [str(number) for number in range(20000)]
        self.start().chat(messages=[user(text) for text in texts])
        self.assertEqual([item["content"] for item in self.upstream.last.json["input"]], texts)


class Replies(Case):
    def test_plain(self):
        self.upstream.script(response("Héllo 🌍", usage=usage(20, 9, cached=8, reasoning=3)))
        whole = self.start().chat().completion
        self.assertRegex(whole["id"], "^chatcmpl-")
        self.assertEqual((whole["object"], whole["created"]), ("chat.completion", 1700000000))
        message = {"role": "assistant", "content": "Héllo 🌍", "refusal": None, "annotations": []}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
        self.assertEqual(whole["choices"], [choice])
        self.assertEqual(whole["usage"]["total_tokens"], 29)
        self.assertEqual(whole["usage"]["prompt_tokens_details"]["cached_tokens"], 8)
        self.assertEqual(whole["usage"]["completion_tokens_details"]["reasoning_tokens"], 3)

    def test_streamed(self):
        reply = self.start().chat(**WITH_USAGE)
        *chunks, last = reply.chunks
        first = {"role": "assistant", "content": "", "refusal": None}
        deltas = [first, {"content": "Hell"}, {"content": "o th"}, {"content": "ere"}, {}]
        self.assertEqual([chunk["choices"][0]["delta"] for chunk in chunks], deltas)
        self.assertEqual((last["choices"], last["usage"]["total_tokens"]), ([], 18))
        self.assertEqual(reply.choice["finish_reason"], "stop")
        self.assertNotIn("stream_options", self.upstream.last.json)

    def test_text_reaches_the_client_before_the_reply_ends(self):
        self.upstream.script(gate := Gate(first=4))
        reply = self.start().begin_chat(stream=True).reply().read_until("Hell")
        gate.open()
        self.assertEqual(reply.text, "Hello there")

    @in_both_forms
    def test_tool_calls(self, stream):
        self.upstream.script(response(call_item(), call_item("time", "{}", "call_2")))
        reply = self.start().chat(tools=[WEATHER_TOOL], stream=stream)
        calls = [(c["id"], *c["function"].values()) for c in reply.message["tool_calls"]]
        self.assertEqual(
            calls, [("call_1", "weather", '{"city":"Oslo"}'), ("call_2", "time", "{}")]
        )
        self.assertEqual((reply.text, reply.choice["finish_reason"]), (None, "tool_calls"))

    @in_both_forms
    def test_refusal(self, stream):
        self.upstream.script(response(refusal_item("I cannot help.")))
        reply = self.start().chat(stream=stream)
        self.assertEqual((reply.text, reply.message["refusal"]), (None, "I cannot help."))

    @in_both_forms
    def test_truncation_outranks_a_tool_call(self, stream):
        self.upstream.script(response(call_item(arguments='{"ci'), incomplete="max_output_tokens"))
        self.assertEqual(self.start().chat(stream=stream).choice["finish_reason"], "length")

    @in_both_forms
    def test_commentary_gives_way_to_the_answer(self, stream):
        items = text_item("Let me see", phase="commentary"), text_item("4", phase="final_answer")
        self.upstream.script(response(*items))
        self.assertEqual(self.start().chat(stream=stream).text, "4")

    @in_both_forms
    def test_either_form_upstream_serves_either_form(self, stream):
        whole = response("Same", call_item())
        self.upstream.script(
            lambda call: call.send(whole), lambda call: call.stream(*events(whole))
        )
        proxy = self.start()
        one, other = proxy.chat(stream=stream), proxy.chat(stream=stream)
        self.assertEqual((one.is_stream, other.is_stream), (stream, stream))
        self.assertEqual((one.text, one.message), ("Same", other.message))

    @in_both_forms
    def test_upstream_stream_fixes_the_form_that_is_asked_for(self, stream):
        for value, asked in ("always", True), ("never", False):
            reply = self.start("--upstream-stream", value).chat(stream=stream)
            self.assertEqual(self.upstream.last.json.get("stream", False), asked)
            self.assertEqual((reply.text, reply.is_stream), ("Hello there", stream))

    @in_both_forms
    def test_a_stream_cut_at_every_byte_with_crlf_and_comments(self, stream):
        def trickle(call):
            call.begin()
            for byte in (b": hi\n\n" + sse(*events(response("Héllo 🌍")))).replace(b"\n", b"\r\n"):
                call.chunk(bytes([byte]))
            call.end()

        self.upstream.script(trickle)
        self.assertEqual(self.start().chat(stream=stream).text, "Héllo 🌍")

    @in_both_forms
    def test_an_event_of_many_megabytes(self, stream):
        text = "0123456é" * MB
        self.upstream.script(lambda call: call.stream(*events(response(text), piece=len(text))))
        self.assertTrue(self.start().chat(stream=stream).text == text)

    @in_both_forms
    def test_nul_and_half_an_emoji_come_back(self, stream):
        body = json.dumps(response("a\0b \ud83d"))
        self.upstream.script(lambda call: call.send(body))
        self.assertRegex(self.start().chat(stream=stream).text, "^a\0b [\ud83d\ufffd]$")

    @in_both_forms
    def test_usage_is_never_made_up(self, stream):
        self.upstream.script(response("Hi", usage=None))
        reply = self.start().chat(**(WITH_USAGE if stream else {}))
        self.assertIsNone(reply.completion.get("usage"))


class Errors(Case):
    @in_both_forms
    def test_status_and_retry_headers_are_kept(self, stream):
        headers = {"Retry-After": "7", "x-should-retry": "true", "x-ratelimit-reset-tokens": "6m0s"}
        self.upstream.script(rejecting(error_body("Slow", "rate_limit_exceeded"), 429, headers))
        reply = self.start().chat(stream=stream)
        self.assert_error(reply, 429, message="Slow", code="rate_limit_exceeded")
        self.assertEqual({name: reply.headers[name] for name in headers}, headers)
        self.assertEqual(len(self.upstream.requests), 1)

    def test_param_is_renamed_and_an_unknown_model_is_404(self):
        proxy = self.start("--chat-endpoint", "off")
        self.upstream.script(rejecting(error_body("Too long", param="input")))
        self.assert_error(proxy.chat(), 400, param="messages")
        self.upstream.script(rejecting(error_body("No such", "model_not_found", "model")))
        self.assert_error(proxy.chat(), 404, code="model_not_found")

    def test_any_error_body_gets_openais_envelope(self):
        proxy = self.start()
        for body in {"detail": "Nope"}, {"code": "x", "error": "Nope"}, "<html>Nope</html>":
            with self.subTest(body):
                self.upstream.script(rejecting(body, 503, {"Content-Type": "text/html"}))
                self.assertIn("Nope", self.assert_error(proxy.chat(), 503))

    @in_both_forms
    def test_a_failure_inside_a_200_keeps_a_real_status(self, stream):
        failure = {"code": "rate_limit_exceeded", "message": "Slow"}
        self.upstream.script(response(status="failed", error=failure))
        self.assert_error(self.start().chat(stream=stream), 429, **failure)

    def test_a_failure_after_output_is_an_error_event(self):
        failure = {"type": "error", "code": "server_error", "message": "Broke"}
        self.upstream.script(lambda call: call.stream(*opening("Hel"), failure))
        self.assertEqual(
            self.assert_failed_late(self.start().chat(stream=True))["message"], "Broke"
        )

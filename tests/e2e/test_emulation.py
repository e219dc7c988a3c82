"""Features that the proxy emulates: resending after a rejection, `n` and `stop`."""

import itertools
import threading

from harness import Case, in_both_forms
from support.bodies import (
    call_item,
    chat_completion,
    chat_request,
    error_body,
    events,
    opening,
    refusal_item,
    response,
    text_delta,
    usage,
)
from support.client import CHAT
from support.upstream import Gate, rejecting, stalling
from support.waiting import PATIENCE

PENALTIES = {"presence_penalty": 0.5, "frequency_penalty": 0.25}
NO_PENALTIES = rejecting(
    error_body("Unsupported parameter: 'presence_penalty'.", param="presence_penalty")
)
CHAT_ONLY = rejecting(
    error_body("The requested model 'search' is not supported with the Responses API.")
)


def with_usage(stream):
    return {"stream": True, "stream_options": {"include_usage": True}} if stream else {}


class Resends(Case):
    def penalties_sent(self):
        return [PENALTIES.keys() & call.json.keys() != set() for call in self.upstream.requests]

    @in_both_forms
    def test_rejected_penalties_are_dropped_reported_and_remembered(self, stream):
        self.upstream.script(NO_PENALTIES)
        proxy = self.start()
        for _ in range(4):
            reply = proxy.chat(**PENALTIES, stream=stream)
            self.assertEqual(reply.text, "Hello there")
            self.assertEqual(reply.changes, dict.fromkeys(PENALTIES, "dropped"))
        self.assertEqual(proxy.chat(**PENALTIES, model="other", stream=stream).changes, {})
        self.assertEqual(self.penalties_sent(), [True, False, False, False, False, True])

    def test_each_cause_is_adjusted_for_only_once(self):
        self.upstream.default = NO_PENALTIES
        self.assert_error(self.start().chat(**PENALTIES), 400)
        paths = [call.path for call in self.upstream.requests]
        self.assertEqual(paths, ["/v1/responses", "/v1/responses", "/v1/chat/completions"])

    def test_nothing_else_is_sent_again(self):
        proxy = self.start()
        failures = [(404, "Bad"), (408, "Late"), (429, "Slow"), (500, "presence_penalty broke")]
        for status, message in failures:
            self.upstream.script(rejecting(error_body(message), status))
            self.assert_error(proxy.chat(**PENALTIES), status, message=message)
        self.assertEqual(len(self.upstream.requests), len(failures))

    def test_what_one_upstream_rejects_is_still_sent_to_another(self):
        other = self.new_upstream()
        self.upstream.script(NO_PENALTIES)
        proxy = self.start(config="")
        proxy.chat(**PENALTIES)
        self.write("config.ini", f"[model *]\nupstream = {other.url}")
        proxy.reload()
        self.assertEqual(proxy.chat(**PENALTIES).changes, {})
        self.assertEqual(other.last.json["presence_penalty"], 0.5)

    def test_refusing_any_loss_forbids_dropping_penalties(self):
        self.upstream.script(NO_PENALTIES)
        self.assert_error(self.start("--on-loss", "refuse").chat(**PENALTIES), 400)
        self.assertEqual(self.penalties_sent(), [True])

    def test_a_chat_only_model_gets_the_original_request_at_the_old_endpoint(self):
        self.upstream.script(CHAT_ONLY, chat_completion(), chat_completion())
        proxy = self.start()
        body = chat_request(model="search", seed=1, stop="x", max_tokens=3)
        for _ in range(2):
            reply = proxy.request("POST", CHAT, body)
            self.assertEqual((reply.json, reply.changes), (chat_completion(), {"route": "chat"}))
            self.assertEqual(self.upstream.last.json, body)
        proxy.chat()
        paths = [call.path for call in self.upstream.requests]
        self.assertEqual(paths, ["/v1/responses", CHAT, CHAT, "/v1/responses"])

    def test_a_chat_only_model_with_n_is_asked_once_and_streams(self):
        stream = b'data: {"choices":[]}\n\ndata: [DONE]\n\n'
        old = rejecting(stream, 200, {"Content-Type": "text/event-stream"})
        self.upstream.default = lambda call: (old if call.path == CHAT else CHAT_ONLY)(call)
        self.assertEqual(self.start().chat(n=4, stream=True).body, stream)
        self.assertEqual([c.json["n"] for c in self.upstream.requests if c.path == CHAT], [4])

    def test_an_upstream_that_only_streams_is_asked_for_a_stream(self):
        self.upstream.script(rejecting({"detail": "Stream must be set to true"}))
        proxy = self.start()
        self.assertEqual([proxy.chat().text, proxy.chat().text], ["Hello there"] * 2)
        asked = [call.json.get("stream", False) for call in self.upstream.requests]
        self.assertEqual(asked, [False, True, True])


class Choices(Case):
    @in_both_forms
    def test_128_calls_run_at_once_and_their_usage_is_summed(self, stream):
        everyone = threading.Barrier(128, timeout=PATIENCE)
        self.upstream.default = lambda call: call.answer(response(f"Number {everyone.wait()}"))
        whole = self.start().chat(n=128, **with_usage(stream)).completion
        self.assertEqual([choice["index"] for choice in whole["choices"]], list(range(128)))
        texts = [choice["message"]["content"] for choice in whole["choices"]]
        self.assertCountEqual(texts, [f"Number {at}" for at in range(128)])
        self.assertEqual(whole["usage"]["total_tokens"], 128 * 18)

    def test_129_are_refused(self):
        self.assert_error(self.start().chat(n=129), 400, param="n")

    @in_both_forms
    def test_n_composes_with_stop_a_refusal_and_a_call(self, stream):
        self.upstream.script(*map(response, ["one END two", refusal_item("No END"), call_item()]))
        choices = self.start().chat(n=3, stop="END", stream=stream).completion["choices"]
        found = [
            (c["message"]["content"], c["message"]["refusal"], c["finish_reason"]) for c in choices
        ]
        expected = [("one ", None, "stop"), (None, "No END", "stop"), (None, None, "tool_calls")]
        self.assertCountEqual(found, expected)

    @in_both_forms
    def test_one_failure_fails_all_and_cancels_the_rest(self, stream):
        self.upstream.script(stalling(), stalling(), rejecting(error_body("Slow"), 429))
        proxy = self.start()
        self.assert_error(proxy.chat(n=3, stream=stream), 429)
        self.upstream.wait_cancelled(2)
        self.assert_recovers(proxy)

    @in_both_forms
    def test_each_choice_is_resent_and_none_runs_twice(self, stream):
        served = itertools.count()

        def picky(call):
            if "presence_penalty" in call.json:
                NO_PENALTIES(call)
            else:
                call.answer(response(str(next(served))))

        self.upstream.default = picky
        choices = self.start().chat(n=3, **PENALTIES, stream=stream).completion["choices"]
        self.assertCountEqual([choice["message"]["content"] for choice in choices], "012")

    def test_an_idempotency_key_does_not_make_one_call_of_several(self):
        proxy = self.start()
        proxy.chat(headers={"Idempotency-Key": "k"})
        self.assertEqual(self.upstream.last.headers["Idempotency-Key"], "k")
        proxy.chat(n=3, headers={"Idempotency-Key": "k"})
        keys = [call.headers["Idempotency-Key"] for call in self.upstream.requests[1:]]
        self.assertLessEqual(keys.count("k"), 1)


class Stop(Case):
    @in_both_forms
    def test_a_match_across_deltas_discards_all_that_follows(self, stream):
        whole = response("Héllo 🌍 EN END more", call_item(), incomplete="max_output_tokens")
        self.upstream.script(lambda call: call.stream(*events(whole, piece=1)))
        reply = self.start().chat(stop=["never", " END"], **with_usage(stream))
        self.assertEqual((reply.text, reply.choice["finish_reason"]), ("Héllo 🌍 EN", "stop"))
        self.assertNotIn("tool_calls", reply.message)
        self.assertEqual(reply.completion["usage"]["total_tokens"], 18)
        self.assertEqual(reply.changes, {"stop": "emulated"})

    @in_both_forms
    def test_a_held_prefix_is_released_at_the_end(self, stream):
        self.assertEqual(self.start().chat(stop="there!", stream=stream).text, "Hello there")

    def test_the_upstream_is_cancelled_when_the_client_wants_no_usage(self):
        self.upstream.script(stalling(*opening("one ", "END")))
        self.assertEqual(self.start().chat(stop="END", stream=True).text, "one ")
        self.upstream.wait_cancelled(1)

    def test_the_text_ends_at_once_and_the_finish_waits_for_the_usage(self):
        self.upstream.script(gate := Gate(response("one END more", usage=usage(5, 50)), first=5))
        reply = self.start("--stop-wait", 0).begin_chat(stop="END", **with_usage(True)).reply()
        reply.read_until('"content":"one ')
        self.assertNotIn(b'"finish_reason":"', reply.body)
        gate.open()
        self.assertEqual((reply.text, reply.completion["usage"]["total_tokens"]), ("one ", 55))

    @in_both_forms
    def test_stop_wait_gives_up_on_usage(self, stream):
        self.upstream.script(stalling(*opening("one ", "END")))
        reply = self.start("--stop-wait", "100ms").chat(stop="END", **with_usage(stream))
        self.assertEqual((reply.text, reply.completion.get("usage")), ("one ", None))
        self.upstream.wait_cancelled(1)

    def test_stop_wait_is_not_prolonged_by_more_output(self):
        def endless(call):
            call.begin(*opening("one END"))
            while True:
                call.emit(*[text_delta("more")] * 2000)

        self.upstream.script(endless)
        self.assertEqual(self.start("--stop-wait", "100ms").chat(stop="END").text, "one ")

    @in_both_forms
    def test_a_limit_below_16_keeps_that_many_deltas(self, stream):
        proxy = self.start()
        for limit, text, finish in (2, "Hello th", "length"), (3, "Hello there", "stop"):
            reply = proxy.chat(max_tokens=limit, stream=stream)
            self.assertEqual((reply.text, reply.choice["finish_reason"]), (text, finish))
            self.assertEqual(self.upstream.last.json["max_output_tokens"], 16)

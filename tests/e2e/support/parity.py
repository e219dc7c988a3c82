"""Sends requests to a real server's own Chat endpoint and through the proxy, and compares."""

import json
import sys

from harness import Case

from support.bodies import user
from support.client import CHAT, assemble
from support.testbed import MODEL, Meter

MAX_EXTRA_TOKENS = 16
STREAMED = {"stream": True, "stream_options": {"include_usage": True}}


def completion(reply):
    """Like `reply.completion`, but transformers' streams lack `[DONE]` and null finish reasons."""
    if not reply.is_stream:
        return reply.json
    chunks = reply.chunks
    for chunk in chunks:
        chunk["choices"] = [{"finish_reason": None} | choice for choice in chunk["choices"]]
    return assemble(chunks)


def has_failed(reply):
    return reply.status != 200 or any("error" in chunk for chunk in reply.chunks)


def answer(reply):
    """All that an application reads in a reply, apart from ids."""
    if has_failed(reply):
        return {"failed with": reply.status}
    whole = completion(reply)
    (choice,) = whole["choices"]
    message = choice["message"]
    pieces = (
        [c for chunk in reply.chunks for c in chunk["choices"]] if reply.is_stream else [choice]
    )
    return {
        "text": message.get("content") or "",
        "calls": [each["function"] for each in message.get("tool_calls") or []],
        "finish": choice["finish_reason"],
        "prompt size": whole["usage"]["prompt_tokens"],
        "logprobs": [t for c in pieces for t in (c.get("logprobs") or {}).get("content") or []],
        "thinking": {k: message[k] for k in ("reasoning", "reasoning_content") if message.get(k)},
    }


class ParityCase(Case):
    """A subclass starts `server` in `setUpClass`."""

    model = MODEL
    flags = ()

    def request(self, fields):
        request = {"model": self.model, "temperature": 0, "max_tokens": 12, **fields}
        return {k: v for k, v in request.items() if v is not None or k != "max_tokens"}

    def assert_same_answer(self, bridged, own):
        got, wanted = answer(bridged), answer(own)
        if wanted.get("thinking"):  # the proxy may give the thinking under a second name too
            got["thinking"] = {k: got.get("thinking", {}).get(k) for k in wanted["thinking"]}
        self.assertEqual(got, wanted, bridged)

    def assert_parity(self, fields):
        """Each request is its proxy's first. Returns the routes that the two forms took."""
        request = self.request(fields)
        # Ollama and transformers know the limit only by its older name.
        direct = {k.replace("max_completion_tokens", "max_tokens"): v for k, v in request.items()}
        meter = Meter(self.server, direct)
        routes = set()
        for form in {}, STREAMED:
            with self.subTest(stream=bool(form)):
                own = self.server.request("POST", CHAT, direct | form)
                own_work = meter.read()
                proxy = self.start(*self.flags, upstream=self.server.url)
                bridged = proxy.request("POST", CHAT, request | form)
                work = meter.read()
                proxy.stop()
                routes.add(bridged.headers["X-Chat2Responses-Route"])
                self.assert_same_answer(bridged, own)
                if not has_failed(own):
                    self.assert_meter_is_right(own, own_work)
                    self.assertLessEqual(work.generated, own_work.generated + MAX_EXTRA_TOKENS)
                    # The cache holds the direct request's prompt, so one other token shows here.
                    self.assertEqual(work.read, own_work.read, "prompt tokens read")
        return routes

    def assert_meter_is_right(self, own, work):
        """Ollama takes a stop sequence's tokens out of its cache, so the meter may miss a few."""
        self.assertAlmostEqual(
            work.generated, completion(own)["usage"]["completion_tokens"], delta=3
        )

    def assert_parity_of_all(self, requests, left_on_chat):
        """`left_on_chat` names the requests that do not move, so that no more do unnoticed."""
        stayed = set()
        for name, fields in requests.items():
            with self.subTest(request=name):
                if self.assert_parity(fields) != {"responses"}:
                    stayed.add(name)
        moved = len(requests) - len(stayed)
        print(f"{self.server.name}: {moved} of {len(requests)} requests moved", file=sys.stderr)
        self.assertEqual(stayed, left_on_chat)

    def assert_last_token_counts_as_a_cut(self, fields):
        """The one known difference. These servers' Responses endpoints say "completed" at the limit
        too, so the proxy cannot tell a cut from an answer that ends on its limit's last token."""
        whole = self.server.request("POST", CHAT, self.request(fields))
        request = self.request(fields | {"max_tokens": whole.json["usage"]["completion_tokens"]})
        own = answer(self.server.request("POST", CHAT, request))
        bridged = answer(self.start(upstream=self.server.url).request("POST", CHAT, request))
        self.assertEqual(own["finish"], "stop")
        self.assertEqual(bridged, own | {"finish": "length"})

    def converse(self, send, fields):
        """Two turns, of which the second sends the first reply back. Returns both replies."""
        request = self.request(fields)
        first = send("POST", CHAT, request)
        message = completion(first)["choices"][0]["message"] | {"role": "assistant"}
        results = [
            {"role": "tool", "tool_call_id": call["id"], "content": json.dumps({"sky": "clear"})}
            for call in message.get("tool_calls") or []
        ]
        history = [*request["messages"], message, *(results or [user("Tell me more.")])]
        return first, send("POST", CHAT, request | {"messages": history})

    def assert_second_turn_is_cached(self, fields):
        """Returns the answer to the first turn."""
        meter = Meter(self.server)
        for form in {}, STREAMED:
            own = self.converse(self.server.request, fields | form)
            own_work = meter.read()
            bridged = self.converse(self.start(upstream=self.server.url).request, fields | form)
            work = meter.read()
            for turn in 0, 1:
                self.assert_same_answer(bridged[turn], own[turn])
                self.assertEqual(bridged[turn].headers["X-Chat2Responses-Route"], "responses")
            self.assertLess(own_work.read, sum(answer(each)["prompt size"] for each in own))
            self.assertLessEqual(work.read, own_work.read)
        return answer(own[0])

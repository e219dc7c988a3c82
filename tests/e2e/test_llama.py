"""A real llama.cpp server answers the same through the proxy as on its own Chat endpoint."""

import json
import socket
from urllib.parse import urlsplit

from harness import Case
from support.bodies import chat_request, user
from support.client import CHAT, Client
from support.llama import needs_llama, start_llama
from support.waiting import PATIENCE

SYSTEM = {"role": "system", "content": "Answer briefly."}
CONVERSATIONS = {
    "one question": [user("What is the capital of Norway?")],
    "a system prompt": [SYSTEM, user("Name a colour.")],
    "several turns": [SYSTEM, user("Hi"), {"role": "assistant", "content": "Hello."}, user("And?")],
    "a later system message": [user("Count."), SYSTEM, user("Go on.")],
    "parts": [user([{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}])],
    "escapes and other scripts": [user('Say "héllo"\n\t日本語 🌍 \\')],
}


@needs_llama
class Llama(Case):
    @classmethod
    def setUpClass(cls):
        cls.url = start_llama(cls, {"LLAMA_ARG_JINJA": "0"})  # the tiny model needs it for schemas

    def setUp(self):
        super().setUp()
        self.proxy = self.start(upstream=self.url)

    def direct(self, request):
        server = urlsplit(self.url)
        with Client(socket.create_connection((server.hostname, server.port), PATIENCE)) as client:
            return client.send("POST", CHAT, request).reply().read()

    def assert_same(self, **fields):
        """Returns the server's own reply."""
        request = chat_request(**{"temperature": 0, "max_tokens": 24, **fields})
        own = self.direct(request)
        for form in {}, {"stream": True, "stream_options": {"include_usage": True}}:
            bridged = self.proxy.request("POST", CHAT, request | form)
            self.assertEqual(bridged.headers["X-Chat2Responses-Route"], "responses")
            self.assertEqual(summary(bridged), summary(own), form)
        return own

    def test_conversations(self):
        for name, messages in CONVERSATIONS.items():
            with self.subTest(name):
                self.assertTrue(self.assert_same(messages=messages).text)

    def test_a_limit_of_three_tokens(self):
        for name, messages in CONVERSATIONS.items():
            with self.subTest(name):
                own = self.assert_same(messages=messages, max_tokens=3)
                self.assertEqual(own.choice["finish_reason"], "length")

    def test_stop(self):
        for name, messages in CONVERSATIONS.items():
            with self.subTest(name):
                whole = self.direct(chat_request(messages=messages, temperature=0, max_tokens=24))
                stop = whole.text[len(whole.text) // 2 :][:5]
                own = self.assert_same(messages=messages, stop=[stop])
                self.assertEqual(own.choice["finish_reason"], "stop")

    def test_a_seed_from_the_first_request(self):
        texts = {self.assert_same(seed=seed, temperature=1).text for seed in (1, 2, 3)}
        self.assertEqual(len(texts), 3)

    def test_logit_bias_from_the_first_request(self):
        self.assertEqual(len(set(self.assert_same(logit_bias={"100": 50}).text)), 1)

    def test_a_schema_from_the_first_request(self):
        schema = {"type": "object", "properties": {"a": {"type": "boolean"}}, "required": ["a"]}
        strict = {"name": "v", "strict": True, "schema": schema | {"additionalProperties": False}}
        own = self.assert_same(
            response_format={"type": "json_schema", "json_schema": strict}, max_tokens=200
        )
        self.assertIsInstance(json.loads(own.text)["a"], bool)

    def test_json_mode(self):
        own = self.assert_same(response_format={"type": "json_object"})
        self.assertTrue(own.text.startswith("{"))

    def test_logprobs_from_the_first_request(self):
        request = chat_request(temperature=0, max_tokens=8, logprobs=True, top_logprobs=2)
        bridged = self.proxy.request("POST", CHAT, request)
        self.assertEqual(len(bridged.choice["logprobs"]["content"]), 8)
        self.assertEqual(bridged.choice["logprobs"], self.direct(request).choice["logprobs"])
        self.assertEqual(bridged.changes["logprobs"], "chat")


def summary(reply):
    return (
        reply.text or "",
        reply.choice["finish_reason"],
        reply.completion["usage"]["prompt_tokens"],
    )

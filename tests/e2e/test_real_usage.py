"""An application, a rename and `probe`, on each real server."""

import json
import subprocess

from harness import Case
from support import parity_requests as requests
from support.client import CHAT
from support.parity import MAX_EXTRA_TOKENS, STREAMED, answer
from support.program import run
from support.testbed import (
    AGENT_MODEL,
    FILES,
    MODEL,
    Llama,
    Meter,
    Ollama,
    Transformers,
    needs_testbed,
)
from support.waiting import PATIENCE

PYTHON_WITH_OPENAI = "build-tools/testbed/transformers/bin/python"
PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGA"
    "WjR9awAAAABJRU5ErkJggg=="
)
PICTURE = requests.user([{"type": "image_url", "image_url": {"url": PIXEL}}])

# For each of probe's features, a request to the server's Chat endpoint, and the sign of its effect.
# The sign is None where the server may take the feature, but this model cannot show it.
DIRECT_CALLS = {
    "text": (requests.PLAIN["a question"], lambda got: got["text"]),
    "usage": (requests.PLAIN["a question"], lambda got: got["prompt size"]),
    "stream": (requests.PLAIN["a question"] | STREAMED, lambda got: got["text"]),
    "stream-usage": (requests.PLAIN["a question"] | STREAMED, lambda got: got["prompt size"]),
    "image": (requests.talk(PICTURE), None),
    "schema": (requests.PLAIN["an enum"], lambda got: got["text"].lstrip().startswith("{")),
    "json-mode": (
        requests.talk(requests.CATS, response_format={"type": "json_object"}),
        lambda got: got["text"].lstrip().startswith("{"),
    ),
    "tool-call": (requests.talk("Hi", tools=[requests.tool("weather")]), None),
    "logit-bias": (
        requests.talk(requests.CATS, logit_bias={"70": 100}),
        lambda got: len(set(got["text"])) == 1,
    ),
    "logprobs": (requests.PLAIN["top logprobs"], lambda got: got["logprobs"]),
    "stop": (requests.PLAIN["a stop across tokens"], lambda got: "ce is" not in got["text"]),
    "token-limit": (requests.PLAIN["a limit of 16"], lambda got: got["finish"] == "length"),
    "small-token-limit": (requests.PLAIN["a limit of 3"], lambda got: got["finish"] == "length"),
}
# A sampled reply may end before its limit or its stop sequence, or be cut inside its JSON.
LEFT_TO_CHANCE = {"schema", "json-mode", "stop", "token-limit", "small-token-limit"}


class Renaming:
    """For a Case whose `server` has `model`."""

    flags = ()

    def test_a_renamed_request_keeps_to_its_limit_from_the_first(self):
        for limit in 3, 20:
            for form in {}, STREAMED:
                with self.subTest(limit=limit, stream=bool(form)):
                    self.assert_rename_is_exact({"max_tokens": limit, "temperature": 0, **form})

    def assert_rename_is_exact(self, fields):
        request = requests.talk(requests.ESSAY, model=self.model, **fields)
        direct = request | self.like_the_old_model
        meter = Meter(self.server, direct)
        own = self.server.request("POST", CHAT, direct)
        own_work = meter.read()
        rule = f"[model gpt-4o]\nrename = {self.model}\n"
        proxy = self.start(*self.flags, upstream=self.server.url, config=rule)
        renamed = proxy.request("POST", CHAT, request | {"model": "gpt-4o"})
        self.assertLessEqual(meter.read().generated, own_work.generated + MAX_EXTRA_TOKENS)
        self.assertEqual(answer(renamed), answer(own))
        self.assertEqual(renamed.headers["X-Chat2Responses-Route"], "responses")


class Usage(Renaming):
    model = MODEL
    like_the_old_model = {}

    def test_an_application_on_the_official_sdk_gets_the_models_answer(self):
        proxy = self.start(upstream=self.server.url)
        printed = subprocess.check_output(
            [PYTHON_WITH_OPENAI, "-I", FILES / "application.py"],
            env={"OPENAI_BASE_URL": proxy.url, "OPENAI_API_KEY": "none"},
            text=True,
            timeout=PATIENCE,
        )
        self.assertEqual(printed.count("The capital of France is Paris"), 2, printed)
        proxy.wait_metric("requests_total", 2, route="responses")

    def probe(self, *flags):
        """Returns the verdicts, once the server is seen to have kept within the stated bound."""
        meter = Meter(self.server)
        flags += self.flags
        done = run("probe", "--upstream", self.server.url, "--max-tokens", 32, "--json", *flags)
        report = json.loads(done.stdout)
        self.assertIsNone(report["stopped"])
        self.assertLessEqual(meter.read().generated, report["max_output_tokens"])
        return {row["name"]: row["verdict"] for row in report["features"]}

    def test_probe_agrees_with_direct_calls(self):
        verdicts = self.probe("--model", MODEL)
        for feature, (fields, has_effect) in DIRECT_CALLS.items():
            with self.subTest(feature):
                request = {"model": MODEL, "temperature": 0, "max_tokens": 12, **fields}
                own = self.server.request("POST", CHAT, request)
                if own.status != 200:
                    agreeing = {"fails"}
                elif has_effect is None:
                    agreeing = {"unclear"}
                elif has_effect(answer(own)):
                    agreeing = {"works", "emulated", "chat"}
                else:
                    agreeing = {"ignored", "emulated"}
                if feature in LEFT_TO_CHANCE and own.status == 200:
                    agreeing.add("unclear")
                self.assertIn(verdicts[feature], agreeing)

    def test_probe_keeps_to_its_bound_under_a_rename(self):
        rules = self.write("rules.ini", f"[model gpt-4o]\nrename = {MODEL}\n")
        self.probe("--model", "gpt-4o", "--config", rules)


@needs_testbed
class OnLlama(Usage, Case):
    @classmethod
    def setUpClass(cls):
        cls.server = Llama(cls)


@needs_testbed
class OnOllama(Usage, Case):
    @classmethod
    def setUpClass(cls):
        cls.server = Ollama(cls)


@needs_testbed
class OnTransformers(Usage, Case):
    flags = "--server", "transformers"

    @classmethod
    def setUpClass(cls):
        cls.server = Transformers(cls)


@needs_testbed
class ThinkingOnLlama(Renaming, Case):
    model = AGENT_MODEL
    like_the_old_model = Llama.no_thinking

    @classmethod
    def setUpClass(cls):
        cls.server = Llama(cls, agent=True)


@needs_testbed
class ThinkingOnOllama(Renaming, Case):
    model = AGENT_MODEL
    like_the_old_model = Ollama.no_thinking

    @classmethod
    def setUpClass(cls):
        cls.server = Ollama(cls, agent=True)

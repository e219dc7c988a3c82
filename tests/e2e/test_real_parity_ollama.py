"""A real Ollama answers the same through the proxy as on its own Chat endpoint."""

from support import parity_requests as requests
from support.parity import ParityCase
from support.testbed import AGENT_MODEL, Ollama, needs_testbed


@needs_testbed
class Plain(ParityCase):
    @classmethod
    def setUpClass(cls):
        cls.server = Ollama(cls)

    def test_the_parity_set(self):
        sampling = {"a seed", "a seed with top_p", "a frequency penalty", "a presence penalty"}
        sampling |= {"a logit bias", "logprobs", "top logprobs"}
        unknown_fields = {"a repeat penalty", "a grammar", "keep_alive and options"}
        on_chat = {*requests.NEEDING_CHAT, *requests.STOPS, *sampling, *unknown_fields}
        self.assert_parity_of_all(requests.PLAIN, on_chat)

    def test_an_answer_that_ends_on_its_limits_last_token(self):
        self.assert_last_token_counts_as_a_cut(requests.PLAIN["a system prompt"])

    def test_a_second_turn_is_cached(self):
        self.assert_second_turn_is_cached(requests.PLAIN["a system prompt"])


@needs_testbed
class Agent(ParityCase):
    model = AGENT_MODEL
    requests = requests.for_agent(Ollama.no_thinking)

    @classmethod
    def setUpClass(cls):
        cls.server = Ollama(cls, agent=True)

    def test_the_parity_set(self):
        on_chat = {*requests.TOOLS_NEEDING_CHAT, "thinking and a stop"}
        self.assert_parity_of_all(self.requests, on_chat)

    def test_the_turn_after_a_call_is_cached(self):
        self.assertTrue(self.assert_second_turn_is_cached(self.requests["a call"])["calls"])

    def test_the_turn_after_thinking_is_cached(self):
        first = self.assert_second_turn_is_cached(self.requests["thinking unasked"])
        self.assertTrue(first["thinking"])

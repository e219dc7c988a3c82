"""LangChain's agents edit their history, and still get back every turn that is left in it."""

from harness import Case, in_both_forms
from support.agent import Agent, call_id
from support.bodies import WEATHER_TOOL, call_item, response
from support.sdks import python

MODEL = "m"  # as in the script
TURNS = 6
EVERY_TURN_EVERY_TIME = sum(range(TURNS + 1))


class LangChain(Case):
    def run_agent(self, middleware, stream):
        """Returns how many turns were restored, over all requests."""
        agent = self.upstream.default = Agent(TURNS)
        proxy = self.start()
        for number in (100, 101):  # the proxy trusts a model's ids from the third on
            self.upstream.script(response(call_item(call_id=call_id(number))))
            proxy.chat(model=MODEL, tools=[WEATHER_TOOL])
        self.upstream.requests.clear()
        done = python("langchain_agent.py").run(proxy.url, middleware, *["stream"] * stream)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(bool(self.upstream.last.json.get("stream")), stream)
        self.assertEqual(agent.lost, [])
        self.assertEqual(set(agent.restored), set(map(call_id, range(TURNS))))
        proxy.wait_metric("carry_over_turns_total", len(agent.restored), result="restored")
        self.assertEqual(proxy.metric("carry_over_turns_total"), len(agent.restored))
        return len(agent.restored)

    @in_both_forms
    def test_a_clock_in_the_system_prompt(self, stream):
        self.assertEqual(self.run_agent("clock", stream), EVERY_TURN_EVERY_TIME)
        prompts = {call.json["instructions"] for call in self.upstream.requests}
        self.assertEqual(len(prompts), TURNS + 1)

    @in_both_forms
    def test_context_editing(self, stream):
        self.assertEqual(self.run_agent("editing", stream), EVERY_TURN_EVERY_TIME)
        self.assertEqual(self.upstream.last.body.count(b"[cleared]"), TURNS - 1)

    @in_both_forms
    def test_summaries(self, stream):
        self.assertLess(self.run_agent("summaries", stream), EVERY_TURN_EVERY_TIME)
        self.assertIn("summary", self.upstream.last.json["input"][0]["content"])

"""`chat2responses compare` on a real llama.cpp server."""

from support.comparing import CompareCase
from support.dual_api import ask
from support.testbed import MODEL, RealServer, needs_testbed

UNTIMED = "--max-time-ratio", "1000"


@needs_testbed
class Llama(CompareCase):
    @classmethod
    def setUpClass(cls):
        cls.server = RealServer(cls, "llama.cpp")

    def test_plain_conversations_are_the_same(self):
        turns = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello."), ("user", "Why?")]
        talk = {"model": MODEL, "messages": [{"role": r, "content": c} for r, c in turns]}
        self.write(
            {**request, "temperature": 0, "max_tokens": 24, "stream": stream}
            for request in (ask(MODEL), ask(MODEL, "Name a colour."), talk)
            for stream in (False, True)
        )
        self.compare(self.server.url, 0, "--concurrency", "1", *UNTIMED)
        self.assertEqual(self.verdicts(), ["same"] * 6)

    def test_a_schema_fares_alike_on_both_sides(self):
        schema = {
            "type": "object",
            "properties": {"ok": {"type": "boolean"}},
            "required": ["ok"],
            "additionalProperties": False,
        }
        wanted = {
            "type": "json_schema",
            "json_schema": {"name": "s", "strict": True, "schema": schema},
        }
        self.write([ask(MODEL, temperature=0, max_tokens=100, response_format=wanted)])
        self.compare(self.server.url, 0, *UNTIMED)
        self.assertEqual(self.verdicts(), ["same"])

"""A canary and a rollback between two real servers."""

import collections
from concurrent.futures import ThreadPoolExecutor

from harness import Case
from support.bodies import user
from support.testbed import MODEL, RealServer, needs_testbed

EXAMPLE = user("I love it."), {"role": "assistant", "content": "positive"}


@needs_testbed
class BetweenServers(Case):
    @classmethod
    def setUpClass(cls):
        cls.old, cls.new = RealServer(cls, "llama.cpp"), RealServer(cls, "ollama")

    def rule(self, share):
        # Ollama rejects the old name, so a request that took the wrong server would fail.
        return f"""
            [model retiring]
            rename = {MODEL}
            upstream = {self.new.url}
            old-upstream = {self.old.url}
            chat = {share}
        """

    def test_no_request_is_lost(self):
        proxy = self.start(config=self.rule("all"))

        def route(number):
            messages = [*EXAMPLE, user(f"Review {number}.")]
            fields = {"model": "retiring", "max_tokens": 2, "stream": number % 2 == 0}
            reply = proxy.chat(messages=messages, **fields)
            self.assertIn(reply.choice["finish_reason"], ("stop", "length"))
            return reply.headers["X-Chat2Responses-Route"]

        routes = {}
        with ThreadPoolExecutor(2) as clients:
            for share in "50%", "none", "all":
                running = clients.map(route, range(4))  # these meet the reload
                self.write("config.ini", self.rule(share))
                proxy.reload()
                list(running)
                routes[share] = collections.Counter(clients.map(route, range(24)))
        self.assertEqual(routes["50%"].keys(), {"chat", "responses"})
        self.assertEqual((routes["none"], routes["all"]), ({"responses": 24}, {"chat": 24}))
        self.assertEqual(self.upstream.connections, [])

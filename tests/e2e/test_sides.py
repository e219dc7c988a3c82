"""A rule's servers: its two sides, and the requests for other paths that follow it."""

import gzip
import json

from harness import MB, Case
from support.bodies import chat_completion, chat_request, error_body, response
from support.client import CHAT
from support.upstream import rejecting
from support.waiting import wait_for

EMBEDDINGS = "/v1/embeddings"
CLIENT = {"Authorization": "Bearer clients-own"}


def answering(name):
    def step(call):
        if call.path.endswith("/responses"):
            call.answer(response(name))
        else:
            call.send(chat_completion(name))

    return step


def seen(upstream):
    return {(c.path, c.json["model"], c.headers["Authorization"]) for c in upstream.requests}


class TwoSides(Case):
    def setUp(self):
        super().setUp()
        self.old, self.new = (self.new_upstream(answering(name)) for name in ("old", "new"))

    def rule(self, share):
        key = self.write("old.key", "old-key\n")
        return f"""
            [model m]
            rename = next
            upstream = {self.new.url}
            upstream-key = new-key
            old-upstream = {self.old.url}
            old-upstream-key-file = {key}
            chat = {share}
        """

    def assert_each_side_got_only_its_own(self):
        self.assertEqual(seen(self.old), {(CHAT, "m", "Bearer old-key")})
        self.assertEqual(seen(self.new), {("/v1/responses", "next", "Bearer new-key")})
        self.assertEqual(self.upstream.connections, [])

    def test_a_canary_and_a_rollback_between_two_servers(self):
        proxy = self.start(config=self.rule("50%"))

        def answers():
            return {proxy.chat(f"Question {n}", CLIENT, model="m").text for n in range(30)}

        self.assertEqual(answers(), {"old", "new"})
        self.new.stop()
        self.write("config.ini", self.rule("all"))
        proxy.reload()
        self.assertEqual(answers(), {"old"})
        self.assert_each_side_got_only_its_own()
        self.assertEqual(proxy.get("/v1/models/m").status, 200)
        self.assertEqual(self.old.last.path, "/v1/models/m")

    def test_shadowing_sends_each_side_where_the_rule_says(self):
        flags = "--shadow", "all", "--shadow-out", self.folder / "shadow"
        proxy = self.start(*flags, config=self.rule("all"))
        self.assertEqual(proxy.chat(model="m", headers=CLIENT).text, "old")
        wait_for(lambda: proxy.metric("shadow_comparisons_total") == 1, "the comparison")
        self.assert_each_side_got_only_its_own()


class OtherPaths(Case):
    def setUp(self):
        super().setUp()
        self.upstream.default = answering("global")
        self.private = self.new_upstream(answering("private"))
        self.rule = f"[model private-*]\nupstream = {self.private.url}\nupstream-key = own\n"

    def test_a_body_follows_its_model_however_it_is_written(self):
        proxy = self.start(config=self.rule)
        late = json.dumps({"input": "x" * (3 * MB), "model": "private-1"})
        for body, kind in [
            ('{"model":"private-1"}', "application/json"),
            (late, "application/json"),
            ('\r\n {"a":{"model":"public"},"mod\\u0065l":"priv\\u0061te-1"}', None),
            ('{"model":"private-1"}', "application/x-www-form-urlencoded"),
            ('{"model":"private-1"}', "application/octet-stream"),
        ]:
            with self.subTest(body=body[:60], kind=kind):
                reply = proxy.request("POST", EMBEDDINGS, body, {**CLIENT, "Content-Type": kind})
                self.assertEqual((reply.text, self.private.last.body), ("private", body.encode()))
        chunked = proxy.connect().send("POST", EMBEDDINGS, None, {"Transfer-Encoding": "chunked"})
        for piece in b" ", b'{"input":"a",', b'"model":"private-1"}', b"":
            chunked.chunk(piece)
        self.assertEqual(chunked.reply().text, "private")
        self.assertEqual(seen(self.private), {(EMBEDDINGS, "private-1", "Bearer own")})
        self.assertEqual(self.upstream.connections, [])

    def test_a_key_in_the_query_goes_only_where_a_key_in_a_header_would(self):
        proxy = self.start(config=self.rule)
        forwarding = f"[model *-1]\nupstream = {self.private.url}\nforward-client-key = on"
        for path in CHAT, EMBEDDINGS:
            target = f"{path}?a=1&api-key=mine&b=2"
            proxy.request("POST", target, chat_request(model="private-1"))
            self.assertEqual(self.private.last.target.partition("?")[2], "a=1&b=2")
            proxy.request("POST", target, chat_request(model="public"))
            self.assertIn("api-key=mine", self.upstream.last.target)
            self.start(config=forwarding).request("POST", target, chat_request(model="private-1"))
            self.assertIn("api-key=mine", self.private.last.target)

    def test_a_model_in_the_path_counts(self):
        proxy = self.start(config=self.rule)
        proxy.request("POST", "/openai/deployments/private-1/embeddings", {"input": "a"})
        self.assertEqual(self.private.last.json, {"input": "a", "model": "private-1"})
        self.assertEqual(proxy.get("/v1/models/private-1").text, "private")
        self.assertEqual(self.upstream.connections, [])

    def test_a_body_whose_model_cannot_be_read_goes_nowhere(self):
        proxy = self.start("--max-body", "1MB", config=self.rule)
        private = b'{"model":"private-1"}'
        for status, body, headers in [
            (413, {"input": "x" * MB, "model": "private-1"}, None),
            (415, gzip.compress(private), {"Content-Encoding": "gzip", "Content-Type": None}),
            (400, '{"model":"public","model":"private-1"}', None),
            (400, private.decode().encode("utf-16"), None),
            (400, private[:-1], None),
        ]:
            self.assert_error(proxy.request("POST", EMBEDDINGS, body, headers), status)
        self.assertEqual(self.upstream.connections + self.private.connections, [])

    def test_everything_else_is_relayed_as_before(self):
        proxy = self.start("--max-body", "1kB", config=self.rule)
        for body, kind in [
            (b'{ "model": "public" }', "application/json"),
            (b"{}", "application/json"),
            (b"[1]", "application/json"),
            (b"mislabelled", "application/json"),
            (b"", "application/json"),
            (b"\xff\xd8" * MB, "image/jpeg"),
            (b"\r\n--b" * MB, "multipart/form-data; boundary=b"),
        ]:
            reply = proxy.request("POST", "/v1/files", body, {"Content-Type": kind})
            self.assertEqual((reply.text, self.upstream.last.body), ("global", body))
        empty = proxy.connect().send("POST", "/v1/files", None, {"Transfer-Encoding": "chunked"})
        self.assertEqual(empty.chunk(b"").reply().text, "global")
        self.assertEqual(self.private.connections, [])

    def test_other_rules_leave_the_body_unread(self):
        for rule in self.rule + "rename = next", self.rule.replace("private-*", "*"):
            proxy = self.start("--max-body", "10", config=rule)
            reply = proxy.request("POST", EMBEDDINGS, {"model": "private-1"})
            self.assertEqual(reply.text, "global")

    def test_a_rollback_takes_them_back_too(self):
        old = self.new_upstream(answering("old"))
        proxy = self.start(config=f"{self.rule}old-upstream = {old.url}\nchat = all")
        self.assertEqual(proxy.request("POST", EMBEDDINGS, {"model": "private-1"}).text, "old")
        self.assertIsNone(old.last.headers["Authorization"])


class LegacyCompletions(Case):
    def complete(self, proxy, step, model="gone"):
        self.upstream.script(step)
        return proxy.request("POST", "/v1/completions", {"model": model, "prompt": "a"})

    def test_the_error_for_a_renamed_model_says_that_only_chat_is_renamed(self):
        proxy = self.start(config="[model gone]\nrename = next")
        missing = error_body("No such model.", "model_not_found")
        reply = self.complete(proxy, rejecting(missing, 404))
        message = self.assert_error(reply, 404, code="model_not_found")
        self.assertRegex(message, "^No such model. .*rules rename only Chat requests")
        self.assertEqual(self.upstream.last.json["model"], "gone")
        self.assertEqual(self.complete(proxy, rejecting(missing, 404), "other").json, missing)
        self.assertEqual(self.complete(proxy, rejecting(missing, 429)).json, missing)
        self.assertEqual(self.complete(proxy, rejecting(missing, 503)).json, missing)
        streamed = self.complete(proxy, lambda call: (call.begin(), call.chunk(b"a"), call.end()))
        self.assertEqual(streamed.body, b"a")
        self.assert_error(self.complete(proxy, lambda call: call.reset()), 502)

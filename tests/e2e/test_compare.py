"""`chat2responses compare`: verdicts, guards and retries, against a scripted upstream."""

import collections
import json
import os
import pty
import random
import subprocess
import threading
import time

from support.comparing import CompareCase
from support.dual_api import DualApiServer, Raw, Say, ask, chat_reply, error
from support.waiting import PATIENCE

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
FORMAT = {"type": "json_schema", "json_schema": {"name": "s", "schema": SCHEMA}}

# model: old answer, new answer, verdict, cause
PLANTED = {
    "same": (Say('{"n":1,"m":2}'), Say('{"m": 2.0, "n": 1}'), "same", None),
    "finish": (Say('{"n":1}'), Say('{"n":1}', cut=True), "differs", "finish-reason"),
    "refusal": (Say('{"n":1}'), Say(refusal="No."), "differs", "refusal"),
    "name": (Say(call=("f", "{}")), Say(call=("g", "{}")), "differs", "tool-name"),
    "args": (Say(call=("f", "[1]")), Say(call=("f", "[2]")), "differs", "tool-arguments"),
    "syntax": (Say(call=("f", "[1]")), Say(call=("f", "[1")), "differs", "json-syntax"),
    "schema": (Say('{"n":1}'), Say('{"n":"1"}'), "differs", "json-schema"),
    "value": (Say('{"n":1}'), Say('{"n":2}'), "differs", "json-value"),
    "words": (Say('["天气很好"]'), Say('["无法回答"]'), "differs", "json-value"),
    "new": (Say("a"), error(403), "new-fails", "status"),
    "old": (error(404), Say("{}"), "old-fails", "status"),
    "both": (error(400), error(403), "both-fail", "status"),
}


class Verdicts(CompareCase):
    def test_finds_each_planted_difference_plain_and_streamed(self):
        server = DualApiServer(self, lambda call: PLANTED[call.model][call.side == "new"])
        self.write(ask(m, response_format=FORMAT, stream=s) for m in PLANTED for s in (False, True))
        printed = self.compare(server.url, 1)
        self.assertIn("This will make 72 calls", printed)
        self.assertIn("2 requests kept failing with the new side", printed)
        self.assertIn("16 requests kept getting a different answer", printed)
        self.assertIn("Compared 20 of the 24 requests", printed)
        self.assertEqual([result["line"] for result in self.results()], list(range(1, 25)))
        for result in self.results():
            request = result["request"]
            with self.subTest(request["model"], stream=request["stream"]):
                self.assertEqual(
                    (result["verdict"], result["cause"]), PLANTED[request["model"]][2:]
                )
                self.assertEqual(result["translated"]["text"]["format"]["schema"], SCHEMA)
                for reply in result["old"] + result["new"]:
                    self.assertEqual(reply["stream"], request["stream"] and reply["ok"])
        self.assertEqual(sum(len(r["old"] + r["new"]) for r in self.results()), len(server.calls))
        files = {path.name: path.stat().st_mode & 0o777 for path in self.out.iterdir()}
        self.assertEqual(files, {"results.jsonl": 0o600, "report.html": 0o600, "run.json": 0o600})

    def test_coin_flips_are_noise(self):
        coins = collections.defaultdict(random.Random)
        for number in range(300):
            for side in ("old", "new"):
                coins[f"m{number}", side].seed(f"{number} {side}")
        server = DualApiServer(
            self, lambda call: Say(coins[call.model, call.side].choice(["yes", "no"]))
        )
        self.write(ask(f"m{number}") for number in range(300))
        self.assertIn("Safe to move", self.compare(server.url, 0))
        self.assertEqual(set(self.verdicts()), {"same", "noise"})

    def test_equal_replies_cost_three_calls_or_what_samples_says(self):
        server = DualApiServer(self)
        self.write([ask("a"), ask("b")])
        self.compare(server.url, 0, "--limit", "1", "--min-coverage", "50%")
        self.compare(server.url, 0, "--samples", "4")
        counts = collections.Counter(call.model + " " + call.side for call in server.calls)
        self.assertEqual(counts, {"a old": 2, "a new": 1, "b old": 5, "b new": 4})

    def test_a_refused_translation_fails_without_a_call(self):
        server = DualApiServer(self)
        self.write([ask("m", logit_bias={"1": 5})])
        self.compare(server.url, 1, "--on-loss", "refuse")
        (result,) = self.results()
        self.assertEqual((result["verdict"], result["translated"]), ("new-fails", None))
        self.assertIn("logit_bias", result["differences"][0]["new"])
        self.assertEqual([call.side for call in server.calls], ["old", "old"])

    def test_what_only_chat_can_serve_has_not_moved(self):
        rejections = {
            "model": error(400, "The requested model 'm' is not supported with the Responses API."),
            "rejected": error(400, "Bad `input`."),
        }
        server = DualApiServer(
            self, lambda call: rejections[call.model] if call.side == "new" else Say("a")
        )
        self.write([ask("model"), ask("rejected"), ask("untranslatable", logit_bias={"1": 5})])
        self.assertIn("a field works only on Chat (logit_bias)", self.compare(server.url, 1))
        self.assertIn("0 of the 3", self.compare(server.url, 2, "--allow-chat"))
        rejection = self.results()[1]["new"][0]["rejection"]
        self.assertEqual(rejection["status"], 400)
        self.assertIn(rejection["message"], rejections["rejected"].body)
        for result in self.results():
            cause = result["request"]["model"]
            self.assertEqual((result["verdict"], result["cause"]), ("not-moved", "route"))
            self.assertEqual(result["differences"][0]["path"], cause)
            self.assertEqual(
                {(r["route"], r["chat_cause"]) for r in result["new"]}, {("chat", cause)}
            )
        self.assertIn("logit_bias=chat", self.results()[2]["changes"])

    def test_a_format_that_the_server_ignores_is_named(self):
        server = DualApiServer(self, lambda call: Say("{}" if call.side == "old" else "Sure!"))
        self.write([ask("a", response_format={"type": "json_object"})])
        self.assertIn("ignored the response format", self.compare(server.url, 1))

    def test_what_a_renamed_model_rejects_is_learned_once(self):
        def answer(call):
            if call.side == "new" and "temperature" in call.body:
                rejection = {
                    "message": "No.",
                    "param": "temperature",
                    "code": "unsupported_parameter",
                }
                return Raw(400, json.dumps({"error": rejection}))
            return Say("a")

        server = DualApiServer(self, answer)
        config = self.folder / "rules.ini"
        config.write_text("[model a]\nrename = z\nchat = all\n")
        self.write(ask("a", temperature=0.2) for _ in range(3))
        self.compare(server.url, 0, "--config", config, "--concurrency", "1")
        self.assertEqual([call.model for call in server.calls if call.side == "new"], ["z"] * 4)
        for result in self.results():
            self.assertEqual(
                sorted(result["changes"].split(", ")),
                ["model=renamed", "reasoning_effort=added", "temperature=dropped"],
            )
            self.assertEqual(
                result["translated"], [c.body for c in server.calls if c.side == "new"][-1]
            )

    def test_the_first_token_is_not_the_first_chunk(self):
        server = DualApiServer(self, lambda call: Say("a", pause=0.1))
        self.write([ask("m", stream=True)])
        self.assertIn("First token", self.compare(server.url, 0))
        (result,) = self.results()
        for reply in result["old"] + result["new"]:
            self.assertGreaterEqual(reply["first_token_ms"], 100)
            self.assertEqual(reply["usage"]["completion"], 3)

    def test_a_stream_is_read_whatever_its_content_type(self):
        chunks = chat_reply(Say("a"), True)
        stream = Raw(200, "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks))
        server = DualApiServer(self, lambda call: stream if call.side == "old" else Say("a"))
        self.write([ask("m", stream=True)])
        self.compare(server.url, 0)
        self.assertTrue(self.results()[0]["old"][0]["stream"])


class Input(CompareCase):
    def test_bad_lines_are_named_and_the_rest_run(self):
        batch = {
            "custom_id": "b1",
            "method": "POST",
            "url": "/v1/chat/completions",
            "body": ask("b"),
        }
        twice = '{"model":"a","model":"b","messages":[]}'
        text = "\r\n".join(["\ufeff" + json.dumps(ask("a")), "", "oops", twice, json.dumps(batch)])
        self.input = "-"
        printed = self.finish(self.start(DualApiServer(self).url, stdin=subprocess.PIPE), 2, text)
        self.assertIn("line 3: ", printed)
        self.assertIn("line 4: 'model' is given twice", printed)
        self.assertEqual([(r["line"], r["id"]) for r in self.results()], [(1, None), (5, "b1")])

    def test_nothing_to_compare_is_an_error(self):
        server = DualApiServer(self)
        self.assertIn("No such file", self.compare(server.url, 2))
        self.write([])
        self.assertIn("holds no request", self.compare(server.url, 2))

    def test_a_dry_run_only_counts(self):
        server = DualApiServer(self)
        self.write([ask("a"), ask("b", n=2)])
        self.assertRegex(self.compare(server.url, 0, "--dry-run"), r"make 7 calls.* up to 75\.")
        self.assertEqual(server.calls, [])

    def test_progress_is_drawn_on_a_terminal_only(self):
        server = DualApiServer(self)
        self.write([ask("a"), ask("b")])
        self.assertNotIn("\033", self.compare(server.url, 2, "--limit", "1"))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.compare(server.url, 0, stderr=terminal)
        self.assertIn(b"[############............] 1/2", os.read(screen, 4096))


class Guards(CompareCase):
    def test_nothing_is_stored(self):
        server = DualApiServer(self)
        self.write([ask("a", store=True, metadata={"k": "v"}), ask("b")])
        self.compare(server.url, 0)
        self.assertEqual(
            [(c.body["store"], "metadata" in c.body) for c in server.calls], [(False, False)] * 6
        )

    def test_side_effects_are_skipped_and_counted(self):
        server = DualApiServer(self)
        mcp = {"type": "mcp", "authorization": "hush-1", "headers": {"X-Token": "hush-2"}}
        risky = [{"tools": [mcp]}, {"tools": [{"type": "unheard_of"}]}, {"conversation": "conv_1"}]
        self.write(
            [*(ask("risky", **more) for more in risky), ask("m", tools=[{"type": "web_search"}])]
        )
        self.assertIn("3 skipped", self.compare(server.url, 2))
        self.assertEqual(self.verdicts(), ["skipped"] * 3 + ["same"])
        self.assertEqual({call.model for call in server.calls}, {"m"})
        self.assertNotIn("hush", (self.out / "results.jsonl").read_text())

    def test_rules_shape_the_new_side_and_are_guarded_too(self):
        server = DualApiServer(self)
        config = self.folder / "rules.ini"
        config.write_text('[model a]\nrename = z\n[model b]\nadd = {"tools":[{"type":"mcp"}]}\n')
        self.write([ask("a"), ask("b")])
        self.compare(server.url, 2, "--config", config)
        self.assertEqual({(c.side, c.model) for c in server.calls}, {("old", "a"), ("new", "z")})

    def test_each_origin_gets_only_its_own_key(self):
        new, old = DualApiServer(self), DualApiServer(self)
        self.write([ask("m")])
        guarded = self.folder / "proxy.ini"
        guarded.write_text("client-keys = for-callers\n")
        for env, flags, expected in [
            ({"OPENAI_API_KEY": "o"}, [], {(new, "Bearer o")}),
            ({"OPENAI_API_KEY": "o", "C2R_UPSTREAM_KEY": "u"}, [], {(new, "Bearer u")}),
            ({"OPENAI_API_KEY": "o"}, ["--config", guarded], {(new, "Bearer o")}),
            ({"OPENAI_API_KEY": "o"}, ["--old", new.url], {(new, "Bearer o")}),
            ({"OPENAI_API_KEY": "o"}, ["--old", old.url], {(new, "Bearer o"), (old, None)}),
            ({"C2R_UPSTREAM_KEY": "u"}, ["--old", old.url], {(new, "Bearer u"), (old, None)}),
            ({"C2R_OLD_KEY": "k"}, ["--old", old.url], {(new, None), (old, "Bearer k")}),
        ]:
            self.out /= "next"
            new.calls.clear()
            old.calls.clear()
            self.compare(new.url, 0, *flags, env=env)
            seen = {(t, call.headers["Authorization"]) for t in (new, old) for call in t.calls}
            self.assertEqual(seen, expected, (env, flags))

    def test_a_key_is_never_written_or_printed(self):
        key = "sk-test-0123456789"
        server = DualApiServer(
            self, lambda call: error(401, f"Bad: {call.headers['Authorization']}")
        )
        self.write([ask("m", f"My key is {key}")])
        printed = self.compare(server.url, 2, env={"OPENAI_API_KEY": key})
        self.assertIn("status 401: Bad: Bearer [redacted]", printed)
        for text in [printed, *(path.read_text() for path in self.out.iterdir())]:
            self.assertNotIn(key, text)

    def test_nor_is_a_key_from_the_url_or_the_body(self):
        server = DualApiServer(self, lambda call: error(401, f"Bad: {call.query}"))
        servers = [{"type": "url", "authorization_token": "hush-2"}]
        self.write([ask("m"), ask("m", api_key="hush-1"), ask("m", mcp_servers=servers)])
        printed = self.compare(server.url + "?v=2027&api-key=hush-3", 2)
        self.assertIn("Bad: v=2027&api-key=[redacted]", printed)
        for path in self.out.iterdir():
            self.assertNotIn("hush", path.read_text())

    def test_concurrency_bounds_the_calls_at_once(self):
        slots = threading.Semaphore(3)
        together = threading.Barrier(3)

        def answer(call):
            if not slots.acquire(blocking=False):
                return error(400)
            together.wait(PATIENCE)
            slots.release()
            return Say("a")

        self.write(ask("m") for _ in range(9))
        self.compare(DualApiServer(self, answer).url, 0, "--concurrency", "3")
        self.assertEqual(self.verdicts(), ["same"] * 9)


class Retries(CompareCase):
    def test_a_rate_limit_is_waited_out(self):
        limits = [
            error(429, headers={"retry-after-ms": "300"}),
            error(429, headers={"Retry-After": "1"}),
        ]
        server = DualApiServer(
            self, lambda call: limits.pop(0) if limits and call.side == "new" else Say("a")
        )
        self.write([ask("m")])
        self.compare(server.url, 0)
        first, second, third = (call.at for call in server.calls if call.side == "new")
        self.assertGreaterEqual(second - first, 0.3)
        self.assertGreaterEqual(third - second, 1)
        self.assertEqual(
            [(r["verdict"], r["new"][0]["attempts"]) for r in self.results()], [("same", 3)]
        )

    def test_losing_the_race_for_a_quota_is_no_verdict(self):
        lock = threading.Lock()
        next_at = [0]

        def answer(call):
            with lock:
                if time.monotonic() < next_at[0]:
                    return error(429, headers={"retry-after-ms": "20"})
                next_at[0] = time.monotonic() + 0.015
            return Say("a")

        self.write(ask("m") for _ in range(16))
        self.compare(DualApiServer(self, answer).url, 0, "--concurrency", "8")
        self.assertEqual(self.verdicts(), ["same"] * 16)

    def test_a_transient_error_is_no_verdict_but_a_persistent_one_is(self):
        transient = [error(500), Raw(502, "<html>")]

        def answer(call):
            if call.side == "new" and call.model == "persistent":
                return error(503)
            return transient.pop() if transient and call.side == "new" else Say("a")

        self.write([ask("transient"), ask("persistent")])
        self.compare(DualApiServer(self, answer).url, 1)
        self.assertEqual(self.verdicts(), ["same", "new-fails"])

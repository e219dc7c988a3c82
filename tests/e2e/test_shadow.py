"""`serve --shadow`."""

import collections
import json
import resource
import threading

from harness import Case, in_both_forms
from support.dual_api import DualApiServer, Say, ask, error, read_lines
from support.program import run
from support.waiting import PATIENCE, wait_for

COUNTER = "shadow_comparisons_total"
KEY = "sk-client-0123456789"
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}


class Shadow(Case):
    def shadow(self, answer=lambda call: Say("Hi"), *flags, share="100%", **options):
        self.server = DualApiServer(self, answer)
        self.file = self.folder / "shadow" / "results.jsonl"
        flags = ("--shadow", share, "--shadow-out", self.file.parent, *flags)
        return self.start(*flags, upstream=self.server.url, **options)

    def sides(self):
        return collections.Counter(call.side for call in self.server.calls)

    def stall_old_side(self):
        release = threading.Event()
        self.addCleanup(release.set)

        def answer(call):
            if call.side == "old":
                release.wait(2 * PATIENCE)
            return Say("Hi")

        return answer

    @in_both_forms
    def test_the_clients_reply_is_one_of_the_samples(self, stream):
        proxy = self.shadow()
        self.assertEqual(proxy.chat(stream=stream).text, "Hi")
        proxy.wait_metric(COUNTER, 1, verdict="same")
        self.assertEqual(self.sides(), {"new": 1, "old": 2})
        (result,) = read_lines(self.file)
        self.assertEqual((result["source"], result["line"]), ("shadow", 1))
        for reply in result["old"] + result["new"]:
            self.assertEqual(reply["first_token_ms"] is not None, stream)
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o600)

    def test_finds_a_difference_from_either_route_and_the_report_renders(self):
        proxy = self.shadow(lambda call: Say(call.side), config="[model kept]\nchat = all\n")
        self.assertEqual(proxy.chat(model="moved").text, "new")
        self.assertEqual(proxy.chat(model="kept").text, "old")
        proxy.wait_metric(COUNTER, 2, verdict="differs")
        self.assertEqual(self.sides(), {"new": 14, "old": 14})
        for result in read_lines(self.file):
            for side in ("old", "new"):
                self.assertEqual({reply["choices"][0]["content"] for reply in result[side]}, {side})
        self.assertEqual(run("report", self.file).returncode, 0)

    def test_the_old_model_is_set_against_the_new_from_either_route(self):
        rules = "[model moved]\nrename = next\n[model kept]\nrename = next\nchat = all\n"
        proxy = self.shadow(config=rules)
        for done, model in enumerate(["moved", "kept"], 1):
            self.server.calls.clear()
            proxy.chat(model=model)
            proxy.wait_metric(COUNTER, done, verdict="same")
            asked = sorted((call.side, call.model) for call in self.server.calls)
            self.assertEqual(asked, [("new", "next"), ("old", model), ("old", model)])

    def test_a_last_resort_is_not_a_reply_of_the_old_side(self):
        proxy = self.shadow(
            lambda call: error(400, "Bad `input`.") if call.side == "new" else Say(call.model),
            config="[model first]\nrename = next\n",
        )
        self.assertEqual(proxy.chat(model="first").text, "next")
        proxy.wait_metric(COUNTER, 1, verdict="not-moved")
        (result,) = read_lines(self.file)
        self.assertEqual([reply["choices"][0]["content"] for reply in result["old"]], ["first"] * 2)

    def test_its_calls_are_made_like_the_clients(self):
        proxy = self.shadow(lambda call: Say(call.side), "--upstream-stream", "always")
        headers = {**AUTHORIZED, "OpenAI-Project": "p1", "X-Tenant": "t"}
        proxy.request("POST", "/v1/chat/completions?region=eu%20west", ask("m"), headers)
        proxy.wait_metric(COUNTER, 1, verdict="differs")
        self.assertEqual({call.query for call in self.server.calls}, {"region=eu%20west"})
        for name, value in headers.items():
            self.assertEqual({call.headers[name] for call in self.server.calls}, {value})
        forms = {(call.side, call.body.get("stream")) for call in self.server.calls}
        self.assertEqual(forms, {("new", True), ("old", None)})

    def test_has_the_guards_of_compare(self):
        def answer(call):
            return error(400, f"Bad key {KEY}") if call.side == "old" else Say("Hi")

        tools = [{"type": "mcp", "server_label": "s", "require_approval": "never"}]
        proxy = self.shadow(answer, config=f"[model ruled]\nadd = {json.dumps({'tools': tools})}\n")
        proxy.chat(headers=AUTHORIZED, store=True, metadata={"a": "b"})
        proxy.wait_metric(COUNTER, 1, verdict="old-fails")
        self.assertEqual([call.body["store"] for call in self.server.calls], [True, False, False])
        self.assertEqual({c.headers["Authorization"] for c in self.server.calls}, {f"Bearer {KEY}"})
        proxy.chat(tools=tools)
        proxy.chat(model="ruled")
        proxy.wait_metric(COUNTER, 2, verdict="skipped")
        self.assertEqual(len(self.server.calls), 5)
        self.assertNotIn(KEY, self.file.read_text())

    def test_keys_that_are_not_sent_upstream_are_redacted_too(self):
        proxy = self.shadow(env={"C2R_CLIENT_KEYS": KEY})
        proxy.chat(headers=AUTHORIZED, messages=[{"role": "user", "content": f"Mine is {KEY}"}])
        proxy.wait_metric(COUNTER, 1, verdict="same")
        self.assertIn("Mine is [redacted]", self.file.read_text())
        self.assertNotIn(KEY, self.file.read_text())

    def test_a_stalled_comparison_holds_up_neither_clients_nor_shutdown(self):
        proxy = self.shadow(self.stall_old_side(), "--shadow-concurrency", 2)
        for sent in range(1, 301):
            self.assertEqual(proxy.chat().text, "Hi")
            if sent == 2:
                wait_for(lambda: self.sides()["old"] == 2)
        proxy.wait_metric(COUNTER, 300 - 256 - 2, verdict="shed")
        self.assertEqual(self.sides(), {"new": 300, "old": 2})
        proxy.stop()
        self.assertEqual(read_lines(self.file), [])

    def test_only_the_share_is_sampled(self):
        proxy = self.shadow(lambda call: Say("Hi"), "--shadow-concurrency", 1, share="20%")
        for _ in range(300):
            proxy.chat()

        def compared():
            return [result["request"]["model"] for result in read_lines(self.file)]

        # Comparisons run one at a time and in order, so a later one shows that those 300 are done.
        wait_for(lambda: proxy.chat(model="later") and "later" in compared())
        self.assertIn(compared().index("later"), range(20, 110))

    def test_calls_are_bounded_and_a_cut_comparison_claims_nothing(self):
        proxy = self.shadow(lambda call: Say(call.side), "--shadow-calls", 7)
        for _ in range(3):
            proxy.chat()
        proxy.wait_metric(COUNTER, 3, verdict="shed")
        self.assertEqual((len(self.server.calls), read_lines(self.file)), (3 + 7, []))

    def test_disk_is_bounded(self):
        proxy = self.shadow(lambda call: Say("Hi"), "--shadow-disk", "5kB")
        for done in range(1, 11):
            proxy.chat()
            proxy.wait_metric(COUNTER, done)
        written = len(read_lines(self.file))
        self.assertIn(self.file.stat().st_size, range(3000, 5121))
        self.assertEqual(self.sides()["old"], 2 * (written + 1))
        proxy.wait_log("it has used up shadow-disk")

    def test_a_file_that_cannot_grow_is_named_as_the_cause(self):
        (self.folder / "shadow").mkdir()
        earlier = json.dumps(
            {"version": 3, "verdict": "same", "source": "shadow", "id": "x" * 99_000}
        )
        (self.folder / "shadow" / "results.jsonl").write_text(earlier + "\n")
        proxy = self.shadow()
        resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (99_200, 99_200))
        proxy.chat()
        proxy.wait_log(f"shadowing has stopped: cannot write {self.file}")

    def test_prose_under_a_rename_is_ungraded_until_compare_grades_it(self):
        rules = self.folder / "rules.ini"
        rules.write_text("[model *]\nrename = next\n")
        proxy = self.shadow(lambda call: Say("This is more than a label."), "--config", rules)
        proxy.chat()
        proxy.wait_metric(COUNTER, 1, verdict="ungraded")
        flags = "--upstream", self.server.url, "--config", rules, "--out", self.folder / "graded"
        self.assertIn(
            "scores 100.0%", run("compare", self.file, *flags, "--grader", "echo 1").stdout
        )

    def test_is_shed_under_load_and_for_a_refused_caller(self):
        held = threading.Event()
        self.addCleanup(held.set)

        def answer(call):
            if call.model == "slow":
                held.wait(PATIENCE)
            return error(401) if call.model == "refused" else Say("Hi")

        proxy = self.shadow(answer, "--max-requests", 4)
        self.assertEqual(proxy.chat(model="refused").status, 401)
        proxy.wait_metric(COUNTER, 1, verdict="shed")
        for waiting in (1, 2):
            proxy.begin_chat(model="slow")
            proxy.wait_metric("requests_in_flight", waiting)
        self.assertEqual(proxy.chat().text, "Hi")
        proxy.wait_metric(COUNTER, 2, verdict="shed")
        self.assertEqual(self.sides()["old"], 0)

    def test_a_restart_appends_and_the_folder_is_not_shared(self):
        for _ in range(2):
            proxy = self.shadow()
            proxy.chat()
            proxy.wait_metric(COUNTER, 1)
            with self.assertRaisesRegex(AssertionError, "in use by another run"):
                self.shadow()
            proxy.stop()
            with open(self.file, "a") as file:
                file.write('{"version":1,"ind')
        self.assertEqual([result["line"] for result in read_lines(self.file)], [1, 2])
        done = run("compare", "-", "--upstream", self.server.url, "--out", self.file.parent)
        self.assertIn("would mix", done.stderr)

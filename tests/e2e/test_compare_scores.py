"""`chat2responses compare` between two models: is the new one no worse?"""

import json
import os
import random
import re
import signal
import sys
import unittest
from pathlib import Path

from support.comparing import CompareCase
from support.dual_api import DualApiServer, Raw, Say, ask, chat_reply, error
from support.program import is_sanitized, run
from support.waiting import wait_for

PROSE = "After some thought, the answer to this question is"
EQUALS = (
    f"{sys.executable} -S -c 'import json, sys; it = json.load(sys.stdin);"
    ' print(int(it["reply"]["content"] == it["expected"]))\''
)


def case_of(call):
    return int(re.search(r"case (\d+)", json.dumps(call.body))[1])


def wrong_in(old=(), new=(), form="{}"):
    """An upstream that answers "right", except to those cases."""
    wrong = {"old": old, "new": new}
    return lambda call: Say(form.format("wrong" if case_of(call) in wrong[call.side] else "right"))


class Renamed(CompareCase):
    def serve(self, answer, count=100, rules="", **members):
        """Starts a run anew, in which `first` is renamed to `next`."""
        self.server = DualApiServer(self, answer)
        self.out /= "next"
        self.rules = self.folder / "rules.ini"
        self.rules.write_text(f"[model first]\nrename = next\n{rules}")
        self.write(ask("first", f"About case {number}", **members) for number in range(count))

    def start(self, url, *flags, **options):
        return super().start(url, "--config", self.rules, *flags, **options)

    def score(self):
        return self.summary["groups"][0]["score"]


class ExpectedAnswers(Renamed):
    def test_an_upgrade_is_safe_for_two_calls_a_request(self):
        self.serve(wrong_in(range(30), range(25, 35)), ideal="right")
        self.decide(0)
        self.assertIn("next is better than first: it scores 90.0%, against 70.0%", self.printed)
        self.assertEqual(len(self.server.calls), 200)
        self.assertFalse([call for call in self.server.calls if "right" in json.dumps(call.body)])
        counts = {name: count for name, count in self.summary["verdicts"].items() if count}
        self.assertEqual(counts, {"worse": 5, "same": 70, "better": 25})

    def test_a_fall_is_not_safe_and_names_the_requests_that_got_worse(self):
        self.serve(wrong_in(new=range(40, 55)), ideal="right")
        examples = self.decide(1)["score"]["examples"]
        self.assertEqual([example["index"] for example in examples], list(range(40, 55)))
        self.assertAlmostEqual(self.score()["difference"], -0.15)
        self.assertEqual(run("report", self.out, "--gate", "--margin", "30%").returncode, 0)

    def test_few_requests_say_how_many_more_would_settle_it(self):
        self.serve(wrong_in(), 20, ideal="right")
        more = int(re.search(r"about (\d+) more", self.decide(2)["score"]["advice"])[1])
        self.assertIn(more, range(50, 70))
        self.write(ask("first", f"About case {n}", ideal="right") for n in range(20 + more))
        self.decide(0)

    def test_a_failed_reply_scores_nothing(self):
        def first_try_fails(call):
            tries = sum(c.side == "new" and case_of(c) == case_of(call) for c in self.server.calls)
            fails = call.side == "new" and case_of(call) < 20 and tries == 1
            return error(403) if fails else Say("right")

        self.serve(first_try_fails, ideal="right")
        self.assertIn("score", self.decide(1))
        self.assertEqual((self.score()["requests"], self.score()["new"]), (100, 0.8))

    def test_replies_that_mostly_miss_decide_nothing_until_a_pattern_finds_the_answer(self):
        self.serve(wrong_in(new=range(20), form="Not (wrong)? " + PROSE + " ({})."), ideal="right")
        self.assertRegex(self.decide(2)["score"]["advice"], "--answer.*that hard.*--grader")
        self.decide(1, "--answer", r"\((\w+)\)")
        self.assertEqual((self.score()["old"], self.score()["new"]), (1, 0.8))
        self.assertEqual(len(self.server.calls), 200)
        self.assertIn("not a regular expression", self.compare(self.server.url, 2, "--answer", "("))

    def test_an_outage_of_the_old_side_is_no_win_for_the_new_side(self):
        replies = wrong_in(new=range(60, 80))

        def answer(call):
            is_down = call.side == "old" and case_of(call) in range(20, 50)
            return error(403) if is_down else replies(call)

        self.serve(answer, ideal="right")
        self.assertIn("score", self.decide(1, "--min-coverage", "50%"))
        self.assertEqual((self.score()["requests"], self.score()["old"]), (70, 1))

    def test_free_text_that_both_sides_miss_is_not_a_tie(self):
        def answer(call):
            return Say("right" if case_of(call) % 3 else f"{PROSE} known to {call.model}.")

        self.serve(answer)
        free = f"{PROSE} plain to see."
        for ideal, status in (
            (free, 2),
            (["left", "up"], 0),
            ([free, f"So: {free}"], 2),
            ("left", 0),
            ({"items": [{"summary": free}]}, 2),
            (dict.fromkeys(free.split(), "left"), 0),
            (json.dumps([{"name": "f", "arguments": {"query": free}}]), 2),
        ):
            self.write(
                ask("first", f"About case {n}", ideal="right" if n % 3 else ideal)
                for n in range(100)
            )
            self.decide(status)
            self.assertEqual("free text" in self.printed and "--judge" in self.printed, status == 2)

    def test_every_form_of_expected_answer(self):
        question = [{"role": "user", "content": "About case 0"}]
        call = {"function": {"name": "f", "arguments": '{"a": 1.0, "b": 2}'}}

        def assistant(**members):
            return [{"role": "assistant", **members}]

        cases = [
            ({"input": "Q", "ideal": " Ünïcode "}, Say("üNÏCODE\n"), Say("Unicode")),
            ({"input": "Q", "ideal": "Zu\u0308rich"}, Say("Z\u00fcrich"), Say("Zurich")),
            ({"input": question, "ideal": ["a", "b"]}, Say("B"), Say("c")),
            ({"item": {"input": question, "ideal": 42}}, Say("42.0"), Say("420")),
            ({"input": "Q", "ideal": {"a": "x"}}, Say('{ "a" : "x" }'), Say('{"a": "X"}')),
            ({"messages": question + assistant(content="Yes")}, Say("yes"), Say(refusal="Yes")),
            (
                {"messages": question + assistant(tool_calls=[call])},
                Say(call=("f", '{"b":2,"a":1}')),
                Say(call=("f", '{"b":2,"a":3}')),
            ),
            (
                {"input": {"messages": question}, "preferred_output": assistant(content="x")},
                Say("x"),
                Say("y"),
            ),
            ({"request": ask("first"), "ideal": "x"}, Say("x"), Say("")),
        ]
        for line, right, wrong in cases:
            with self.subTest(line):
                self.serve(lambda call, it=(right, wrong): it[call.side == "new"])
                self.write([line])
                self.decide(2, "--model", "first")
                self.assertEqual((self.score()["old"], self.score()["new"]), (1, 0))

    def test_parallel_calls_match_whatever_the_order_of_their_arguments(self):
        def calling(*arguments):
            calls = [{"function": {"name": "f", "arguments": text}} for text in arguments]
            return {"role": "assistant", "tool_calls": calls}

        said = calling('{"b":2,"a":1}', '{"b":1,"a":2}')
        reply = Raw(200, json.dumps({"choices": [{"message": said}]}))
        self.serve(lambda call: reply if call.side == "old" else Say("No."))
        expected = calling('{"a":1,"b":2}', '{"a":2,"b":1}')
        self.write([{"messages": [*ask("first")["messages"], expected]}])
        self.decide(2, "--model", "first")
        self.assertEqual((self.score()["old"], self.score()["new"]), (1, 0))

    def test_with_one_model_the_replies_decide(self):
        self.serve(wrong_in(), 10)
        self.write(ask("other", f"About case {number}", ideal="right") for number in range(10))
        self.decide(0)
        self.assertEqual([note["name"] for note in self.summary["notes"]], ["score"])


class WithoutScores(Renamed):
    def test_prose_is_never_safe(self):
        self.serve(wrong_in(form=PROSE + " {}."))
        self.assertEqual(set(self.decide(2)), {"ungraded"})
        self.assertEqual(set(self.verdicts()), {"ungraded"})
        self.assertIn("--judge", self.printed)
        self.assertIn("--answer needs", self.compare(self.server.url, 2, "--answer", "x"))
        self.decide(0, "--grader", "echo 1")
        self.assertEqual(len(self.server.calls), 300)
        sent = [call.body for call in self.server.calls if call.side == "new"]
        self.assertIn(self.results()[0]["translated"], sent)

    def test_a_longer_answer_is_ungraded_and_fails_nothing(self):
        self.serve(lambda call: Say(f"{PROSE} no." if call.side == "new" else "No"), 20)
        self.assertEqual(set(self.decide(2)), {"ungraded"})
        self.assertIn("length", [note["name"] for note in self.summary["notes"]])

    def test_labels_must_be_equal_apart_from_their_style(self):
        self.serve(lambda call: Say("**boxing**" if call.side == "new" else "boxing"), 20)
        self.decide(0)
        self.assertIn("emphasis", [note["name"] for note in self.summary["notes"]])
        self.serve(lambda call: Say("age < limit" if call.side == "new" else "age >= limit"), 2)
        self.assertIn("requests", self.decide(1))

    def test_a_deployment_in_a_url_is_that_side_s_model_and_may_not_cancel_a_rename(self):
        self.serve(wrong_in(form=PROSE + " {}."), 3)
        at = self.server.url.removesuffix("/v1") + "/openai/deployments/"
        self.assertIn("both sides would call one", self.compare(at + "one", 2))
        self.assertEqual(self.server.calls, [])
        self.rules.write_text("")
        self.assertIn("new side is the same", self.compare(at + "one", 0))
        self.assertEqual(self.results()[0]["models"], {"old": "one", "new": "one"})
        self.out /= "again"
        self.assertIn("Nothing scored", self.compare(at + "two", 2, "--old", at + "one"))

    def test_each_rule_is_decided_by_itself(self):
        self.serve(lambda call: Say("ok", tokens=45 if call.model == "next" else 3))
        self.write(ask("other" if n % 40 else "first", f"Case {n}") for n in range(600))
        self.assertEqual(self.decide(1)["completion_tokens"]["group"], "first → next")
        self.assertEqual(sorted(group["requests"] for group in self.summary["groups"]), [15, 585])

    def test_the_cost_counts_cached_and_reasoning_tokens(self):
        def answer(call):
            if call.side == "new":
                return Say("ok", tokens=4)
            usage = {
                "prompt_tokens": 1000,
                "completion_tokens": 10,
                "prompt_tokens_details": {"cached_tokens": 800},
                "completion_tokens_details": {"reasoning_tokens": 90},
            }
            return Raw(200, json.dumps({**chat_reply(Say("ok"), False), "usage": usage}))

        self.serve(answer, 3)
        self.decide(0, "--prices", "first=2/10/.5, new=$100/1000")
        self.assertIn("cost 4.70 with next, against 1.80 with first (+161%)", self.printed)
        self.assertIn("not known", run("report", self.out, "--gate", "--prices", "a=1/2").stdout)
        self.assertIn("such as", run("report", self.out, "--prices", "first=2,5/10").stderr)


class Grader(Renamed):
    def test_it_reads_the_request_the_reply_and_the_expected_answer(self):
        hostile = f"$(touch {self.folder}/ran) '; touch {self.folder}/ran #"
        self.serve(lambda call: Say(hostile, call=("f", "{}")), 1)
        self.decide(2, "--grader", f"cat > {self.folder}/seen; echo .25")
        seen = json.loads((self.folder / "seen").read_text())
        self.assertEqual(seen["request"]["messages"][0]["content"], "About case 0")
        self.assertEqual(seen["reply"]["tool_calls"][0]["function"]["name"], "f")
        self.assertEqual((seen["reply"]["role"], seen["expected"]), ("assistant", None))
        self.assertEqual((self.score()["old"], self.score()["new"]), (0.25, 0.25))
        self.assertFalse((self.folder / "ran").exists())

    def test_one_that_goes_wrong_is_an_error_and_no_reply_is_lost(self):
        self.serve(wrong_in(new=range(6)), 8, ideal="right")
        for command, words in {
            "echo Oops >&2; echo 1; exit 3": "exited with status 3 (Oops)",
            "no-such-program": "not found",
            "kill -9 $$": "died of signal 9",
            "echo 1.5": 'printed "1.5", which is not',
            "echo nan": 'printed "nan"',
            "echo 1; echo 0": "which is not a number",
            "true": 'printed ""',
            "yes": "printed without end",
        }.items():
            with self.subTest(command):
                printed = self.compare(self.server.url, 2, "--grader", command)
                self.assertIn(f"the grader `{command}` ", printed)
                self.assertIn(words, printed)
                self.assertEqual(self.results(), [])
        printed = self.compare(
            self.server.url, 2, "--grader", "sleep 600", "--grader-timeout", "50ms"
        )
        self.assertIn("did not finish within --grader-timeout", printed)
        self.decide(1, "--grader", EQUALS)
        self.assertEqual((self.score()["new"], len(self.server.calls)), (0.25, 16))

    def test_results_that_wait_for_it_are_guarded_counted_and_retried(self):
        self.serve(lambda call: Say("right") if case_of(call) else error(403), 6, ideal="right")
        self.decide(2)
        self.compare(self.server.url, 2, "--grader", "./mistyped", "--concurrency", "1")
        self.server.calls.clear()
        printed = self.compare(self.server.url, 0, "--grader", "echo 1", "--dry-run")
        self.assertRegex(printed, "6 to be graded.*\nThis will make 0 calls")
        printed = self.compare(self.server.url, 2, "--on-loss", "drop")
        self.assertIn("--on-loss has changed for line 1", printed)
        self.server.answer = wrong_in()
        self.decide(2, "--grader", "echo 1", "--retry-failed")
        self.assertEqual((self.verdicts(), len(self.server.calls)), (["same"] * 6, 2))

    def test_grading_one_model_again_makes_no_call_and_changes_no_verdict(self):
        words, dice = "a b c d e f g h Oslo Bern 3 4 not is".split(), random.Random(1)
        self.serve(lambda call: Say(" ".join([PROSE, *dice.choices(words, k=dice.randint(1, 6))])))
        self.write(ask("other", f"About case {number}") for number in range(100))
        seen = []
        for _ in range(2):
            self.start(self.server.url, "--grader", "echo 1", "--concurrency", "1").communicate()
            found = [(each["verdict"], each["differences"]) for each in self.results()]
            seen.append((len(self.server.calls), found))
        self.assertEqual((len(found), seen[0]), (100, seen[1]))

    def test_stored_failures_are_no_outage(self):
        self.serve(lambda call: error(401) if case_of(call) else Say("right"), 30)
        for _ in range(2):
            self.compare(self.server.url, 2)
        printed = self.compare(self.server.url, 2, "--grader", "echo 1", "--concurrency", "1")
        self.assertNotIn("keep failing", printed)
        self.assertEqual(len(self.results()), 30)

    def test_one_that_scores_everything_zero_decides_nothing(self):
        self.serve(wrong_in(new=range(80)), 80)
        self.assertIn("every reply 0", self.decide(2, "--grader", "echo 0")["score"]["text"])

    def test_its_scores_for_a_few_requests_do_not_vouch_for_the_rest(self):
        self.serve(wrong_in(new=range(20, 80)), 80, ideal="neither")
        self.decide(2)
        self.assertIn("sources", self.decide(2, "--grader", "echo 1", "--limit", "5"))
        self.decide(0, "--grader", "echo 1")
        self.assertIn("sources", self.decide(2, "--grader", "echo 0.5", "--limit", "5"))

    def test_an_earlier_grader_does_not_decide_another_rule(self):
        self.serve(wrong_in(), rules="[model second]\nrename = other\n")
        self.write(ask(model, "About case 0") for model in ["first"] * 3 + ["second"] * 3)
        self.decide(0, "--grader", "echo 1", "--margin", "90%")
        found = self.decide(2, "--grader", "echo .5", "--margin", "90%", "--limit", "3")
        self.assertEqual(set(found), {"sources"})

    def test_it_decides_a_task_that_both_models_mostly_fail(self):
        for old, new, status in (20, 35, 0), (35, 20, 1):
            self.serve(wrong_in(range(old, 100), range(new, 100)), ideal="right")
            self.assertIn("Most replies of both sides miss", self.decide(2)["score"]["text"])
            self.decide(status, "--grader", 'grep -c \'"content":"right\' || true')

    def test_every_run_grades_again_since_its_script_may_have_been_edited(self):
        self.serve(wrong_in(new=range(8)), 8)
        script, flags = self.folder / "grade.sh", ("--grader", "sh ~/grade.sh", "--margin", "50%")
        options = {"env": {"HOME": str(self.folder), "PATH": os.environ["PATH"]}}
        script.write_text("echo 1")
        self.compare(self.server.url, 0, *flags, **options)
        script.write_text("grep -c right || true")
        printed = self.compare(self.server.url, 2, *flags, "--limit", "1", **options)
        self.assertIn("Mixed scores", printed)
        self.compare(self.server.url, 1, *flags, **options)
        self.assertEqual(len(self.server.calls), 16)

    @unittest.skipIf(is_sanitized(), "memory is not measured under a sanitizer")
    def test_grading_again_does_not_hold_every_request_in_memory(self):
        self.serve(wrong_in(), 0)
        self.write(ask("first", f"About case {n}" + "." * 500_000) for n in range(80))
        self.compare(self.server.url, 0)
        noted = self.folder / "peak"
        self.compare(
            self.server.url, 0, "--grader", f"grep HWM /proc/$PPID/status >{noted}; echo 1"
        )
        self.assertLess(int(noted.read_text().split()[1]), 40_000)  # kB

    def test_it_does_not_outlive_an_interrupted_run(self):
        self.serve(wrong_in(), 1)
        noted = self.folder / "pid"
        process = self.start(self.server.url, "--grader", f"echo $$ > {noted}; exec sleep 600")
        pid = int(wait_for(lambda: noted.exists() and noted.read_text().strip(), "the grader"))
        os.kill(process.pid, signal.SIGINT)
        self.finish(process, 130)
        self.assertFalse(Path(f"/proc/{pid}").exists())


def question_in(call):
    return json.loads(call.body["input"][-1]["content"])


def fair_judge(call):
    a, b = ("right" in question_in(call)[answer] for answer in ("answer_a", "answer_b"))
    return Say(f"One is not better.\n**{'Tie' if a == b else 'BETTER' if b else 'WORSE'}**.")


class Judge(Renamed):
    def serve_with(self, judge, count=100, rules="", **wrong):
        def answer(call):
            if call.model == "judge":
                return judge(call)
            return wrong_in(**wrong, form=f"{PROSE} {{}}, says {call.model}.")(call)

        self.serve(answer, count, rules)
        return "--judge", "judge"

    def test_it_is_asked_both_ways_round(self):
        self.decide(1, *self.serve_with(fair_judge, old=range(2), new=range(1, 21)))
        self.assertAlmostEqual(self.score()["difference"], -0.18)
        asked = [question_in(c) for c in self.server.calls if c.model == "judge" and not case_of(c)]
        old, new = f"{PROSE} wrong, says first.", f"{PROSE} right, says next."
        self.assertEqual([(q["answer_a"], q["answer_b"]) for q in asked], [(old, new), (new, old)])
        self.assertEqual((self.summary["calls"], len(self.server.calls)), (400, 400))
        self.decide(1)  # without --judge, its opinions stand
        self.decide(2, "--grader", "mistyped")
        self.decide(1, "--judge", "judge")
        self.assertEqual(len(self.server.calls), 400)
        self.decide(0, *self.serve_with(fair_judge, old=range(5)))

    def test_one_that_tells_nothing_is_not_believed(self):
        for reply in Say("BETTER"), Say("It is not better"), Say(refusal="TIE"):
            with self.subTest(reply):
                found = self.decide(2, *self.serve_with(lambda call, reply=reply: reply))
                self.assertEqual(set(found), {"judge"})

    def test_requests_without_an_opinion_could_have_gone_either_way(self):
        flags = self.serve_with(lambda call: fair_judge(call) if case_of(call) % 10 else Say("Hm."))
        self.assertEqual(set(self.decide(2, *flags, "--min-coverage", "50%")), {"score"})
        self.assertLess(self.score()["low"], -0.1)

    def test_one_that_does_not_answer_stops_the_run_and_is_asked_again(self):
        answers = [lambda call: error(403, "Not yours.")]
        flags = self.serve_with(lambda call: answers[-1](call))
        self.assertRegex(self.compare(self.server.url, 2, *flags), "judge does not .*Not yours")
        self.assertLess(len(self.server.calls), 40)
        answers.append(fair_judge)
        self.decide(0, *flags)
        self.assertEqual(self.score()["requests"], 100)

    def test_it_counts_in_the_budget_and_resumes(self):
        flags = *self.serve_with(fair_judge), "--concurrency", "1"
        self.decide(2, *flags, "--token-budget", "1030")
        self.assertEqual(len(self.server.calls), 103)
        self.decide(0, *flags)
        self.assertEqual(len(self.server.calls), 400)

    def test_one_at_another_place_is_asked_again(self):
        flags = self.serve_with(fair_judge, 1)
        elsewhere = DualApiServer(self, fair_judge)
        at = elsewhere.url.removesuffix("/v1") + "/openai/deployments/"
        self.decide(2, *flags)
        for name in "weak", "strong", "strong":
            self.decide(2, *flags, "--judge-upstream", at + name)
        self.assertEqual([call.model for call in elsewhere.calls], ["weak"] * 2 + ["strong"] * 2)

    def test_it_gets_the_quirks_of_a_known_server(self):
        self.decide(2, *self.serve_with(fair_judge, 1), "--server", "ollama")
        self.assertEqual([c.body.get("top_p") for c in self.server.calls[2:]], [1, 1])

    def test_a_rule_s_prompts_go_to_its_upstream_unless_another_place_is_named(self):
        private, elsewhere = DualApiServer(self), DualApiServer(self, fair_judge)
        rule = f"upstream = {private.url}\nupstream-key = rule-key\n"
        flags = self.serve_with(fair_judge, 1, rule)
        private.answer = self.server.answer
        keys = {"C2R_UPSTREAM_KEY": "global-key", "C2R_OLD_KEY": "old-key"}
        self.compare(self.server.url, 2, *flags, env=keys)
        self.assertEqual(
            [c.headers["Authorization"] for c in private.calls], ["Bearer rule-key"] * 4
        )
        self.out /= "again"
        self.compare(self.server.url, 2, *flags, "--judge-upstream", elsewhere.url, env=keys)
        self.assertEqual([c.headers["Authorization"] for c in elsewhere.calls], [None] * 2)
        self.assertEqual((len(private.calls), self.server.calls), (6, []))

    def test_the_upstream_s_deployment_and_kind_of_server_are_not_the_judge_s(self):
        flags = *self.serve_with(fair_judge, 1), "--old", self.server.url, "--server", "azure"
        azure = self.server.url.removesuffix("/v1") + "/openai/deployments/next"
        self.compare(azure, 2, *flags)
        self.assertEqual([call.model for call in self.server.calls[2:]], ["judge"] * 2)
        self.out /= "again"
        elsewhere = DualApiServer(self, fair_judge)
        flags += "--judge-upstream", elsewhere.url
        self.compare(azure, 2, *flags, env={"C2R_JUDGE_KEY": "key"})
        self.assertEqual([c.headers["Authorization"] for c in elsewhere.calls], ["Bearer key"] * 2)


def captured(number, text="right", **members):
    reply = chat_reply(Say(text), False)
    request = ask("first", f"About case {number}")
    line = {"capture": 2, "request": request, "side": "old", "route": "chat", "model": "first"}
    return {**line, "total_ms": 900, "reply": reply, "error": None, **members}


class OldModelGone(Renamed):
    def shut_down(self, **members):
        gone = error(404, "The model has been retired.")
        self.serve(lambda call: gone if call.side == "old" else Say("right"), **members)

    def test_with_nothing_recorded_it_stops_and_says_what_would_work(self):
        for members in {}, {"ideal": "right"}:
            self.shut_down(**members)
            self.decide(2)
            self.assertRegex(self.printed, "(?s)Nothing could be.*retired.*--capture.*--old")
            self.assertLess(len(self.server.calls), 30)

    def test_recorded_replies_are_the_old_side(self):
        self.shut_down()
        self.write(captured(n, "right" if n % 5 else "wrong", ideal="right") for n in range(100))
        self.decide(0)
        self.assertEqual((self.score()["old"], self.score()["new"]), (0.8, 1))
        self.assertIn("first (all replies from the capture)", self.printed)
        self.assertLess(len(self.server.calls), 115)
        self.assertEqual(self.results()[99]["old"][0]["total_ms"], 900)

    def test_a_recorded_label_that_differs_is_not_safe(self):
        for text, status in ("right", 0), ("wrong", 2):
            self.shut_down()
            self.write([captured(0, text), *map(captured, range(1, 20))])
            self.decide(status)

    def test_the_new_model_s_reply_is_never_the_old_side(self):
        self.shut_down()
        self.write(captured(n, side="new", route="responses", model="next") for n in range(20))
        self.decide(2)
        self.assertEqual(self.summary["decision"], "nothing-compared")

    def test_nor_is_the_new_server_s_reply_when_the_model_keeps_its_name(self):
        self.shut_down()
        new_server = DualApiServer(self, lambda call: Say("right"))
        rule = f"upstream = {new_server.url}\nold-upstream = {self.server.url}\n"
        self.rules.write_text(f"[model first]\n{rule}")
        for answered_by, status in (new_server, 2), (self.server, 0):
            self.out /= "again"
            origin = answered_by.url.removesuffix("/v1")
            self.write(captured(n, side="new", upstream=origin) for n in range(20))
            self.decide(status)

    def test_nor_is_a_reply_from_responses_when_only_the_endpoint_changes(self):
        for side, route, status in ("new", "responses", 2), ("old", "chat", 0):
            self.shut_down()
            self.rules.write_text("")
            origin = self.server.url.removesuffix("/v1")
            self.write(captured(n, side=side, route=route, upstream=origin) for n in range(20))
            self.decide(status)

    def test_a_model_that_still_answers_is_asked(self):
        self.serve(wrong_in())
        self.write(captured(n, "stale") for n in range(20))
        self.decide(0)

    def test_other_models_in_the_file_are_still_compared(self):
        self.serve(lambda call: error(404) if call.model == "first" else Say("ok"))
        self.write(ask("first" if n < 50 else "other", f"Case {n}") for n in range(60))
        self.decide(2)
        self.assertEqual(self.verdicts().count("same"), 10)

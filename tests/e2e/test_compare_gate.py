"""The decision of `chat2responses compare` on paraphrased answers from one model."""

import json
import random
import re
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from support.comparing import CompareCase
from support.dual_api import DualApiServer, Say, ask, error
from support.program import run

SUBJECT = json.loads(Path("tests/simulation/subjects.json").read_text())[0]
CHANGED = {17, 52, 83}


@dataclass
class Facts:
    name: str
    figure: int
    amount: int
    items: list
    is_no: bool = False
    is_negated: bool = False


def facts_of(number):
    dice = random.Random(number)
    return Facts(
        dice.choice(SUBJECT["names"]),
        dice.randrange(2, 10),
        dice.randrange(20, 900),
        dice.sample(SUBJECT["items"], 4),
    )


def word(dice, facts):
    """An answer in fresh words; see tests/simulation/README.md."""
    wording = SUBJECT["wording"]
    sentences = dice.sample(wording["sentences"], len(wording["sentences"]))
    values = {
        "answer": SUBJECT["answers"][facts.is_no],
        "verdict": wording["verdicts"][facts.is_negated],
        "name": facts.name,
        "list": ", ".join(facts.items[:-1]) + " and " + facts.items[-1],
        "n": facts.figure,
        "w": SUBJECT["numbers"][facts.figure - 2],
        "m": facts.amount,
    }
    text = " ".join([wording["opening"], *sentences])
    text = re.sub(rf"\$({'|'.join(values)})", lambda found: str(values[found[1]]), text)
    return re.sub(r"\{(.*?)\}", lambda found: dice.choice(found[1].split("|")), text)


FACT_CHANGES = {
    "negation": lambda facts: replace(facts, is_negated=True),
    "answer": lambda facts: replace(facts, is_no=True),
    "name": lambda facts: replace(facts, name="Quentin"),
    "figure": lambda facts: replace(facts, figure=facts.figure + 1),
    "list item": lambda facts: replace(facts, items=facts.items[:1] + facts.items[2:]),
}


class GateCase(CompareCase):
    def serve(self, change=lambda facts: facts, spoil=lambda dice, say: say):
        """Each request and side has dice of its own, so the order of calls does not matter."""
        all_dice, lock = {}, threading.Lock()

        def answer(call):
            number = int(re.search(r"case (\d+)", json.dumps(call.body))[1])
            facts = facts_of(number)
            with lock:
                dice = all_dice.setdefault(
                    (number, call.side), random.Random(f"{number}{call.side}")
                )
            if call.side == "old":
                return Say(word(dice, facts))
            facts = change(facts) if number in CHANGED else facts
            return spoil(dice, Say(word(dice, facts)))

        self.server = DualApiServer(self, answer)
        self.out /= "next"
        self.write(ask("first", f"About case {number}") for number in range(100))


class Runs(GateCase):
    def test_paraphrase_is_safe_and_cheap(self):
        self.serve()
        self.decide(0)
        self.assertLess(len(self.server.calls), 600)
        self.assertIn("Compared 100 of the 100 requests in the input.", self.printed)
        self.assertIn("a steady change in up to 3% of", self.printed)

    def test_a_changed_fact_in_three_requests_is_found(self):
        for kind, change in FACT_CHANGES.items():
            with self.subTest(kind):
                self.serve(change)
                found = {example["index"] for example in self.decide(1)["requests"]["examples"]}
                self.assertLessEqual(found, CHANGED)
                self.assertRegex(self.results()[min(found)]["differences"][0]["evidence"], "^only")

    def test_faults_in_some_replies_are_found(self):
        def sometimes(share, fault):
            return lambda dice, say: fault(say) if dice.random() < share else say

        for name, spoil in {
            "refusals": sometimes(0.1, lambda say: Say(refusal="No.")),
            "empty": sometimes(0.1, lambda say: Say("")),
            "truncated": sometimes(0.1, lambda say: replace(say, cut=True)),
            "odd-length": sometimes(0.1, lambda say: Say(SUBJECT["refusal"])),
            "emphasis": sometimes(1, lambda say: Say(f"**Answer:** {say.text}")),
            "words": sometimes(0.5, lambda say: Say(f"{say.text} Cheers.")),
        }.items():
            with self.subTest(name):
                self.serve(spoil=spoil)
                self.assertIn(name, self.decide(1))

    def test_errors_that_retries_hide_are_found_unless_they_are_accepted(self):
        self.serve(spoil=lambda dice, say: error(500) if dice.random() < 0.2 else say)
        self.assertRegex(self.decide(1, "--concurrency", "32")["errors"]["text"], r"^[12]\d\S*% of")
        relaxed = run("report", self.out, "--max-error-rise", "40%", "--json", "/dev/stdout")
        checks = json.loads(relaxed.stdout.splitlines()[0])["checks"]
        self.assertEqual([c["outcome"] for c in checks if c["name"] == "errors"], ["pass"])

    def test_twice_the_tokens_are_not_safe_unless_they_are_accepted(self):
        self.serve(spoil=lambda dice, say: replace(say, tokens=6))
        self.assertEqual(set(self.decide(1)), {"completion_tokens"})
        self.decide(0, "--max-token-ratio", "2.5")
        self.assertIn("limits were changed with --max-token-ratio 2.5.", self.summary["answer"])
        self.assertIn("at least 1", self.compare(self.server.url, 2, "--max-token-ratio", "0.5"))

    def test_what_was_not_compared_is_not_safe(self):
        good = [json.dumps(ask("first", f"About case {number}")) for number in range(2)]
        for line, words in [
            ("oops", "98 unreadable"),
            (json.dumps(ask("first", conversation="c")), "98 skipped"),
        ]:
            self.serve()
            self.input.write_text("\n".join(good + [line] * 98))
            self.assertEqual(set(self.decide(2)), {"coverage"})
            self.assertIn(f"2 of the 100 requests in the input ({words})", self.summary["answer"])
        self.serve()
        self.decide(2, "--token-budget", "400", "--concurrency", "1", "--min-coverage", "1%")
        self.decide(2, "--limit", "50")
        self.decide(0, "--limit", "50", "--min-coverage", "50%")
        (self.out / "run.json").unlink()
        self.assertIn("unknown size", run("report", self.out, "--gate").stdout)

    def test_a_file_that_cannot_be_written_is_an_error(self):
        self.serve()
        printed = self.compare(self.server.url, 2, "--junit", self.folder / "absent" / "junit.xml")
        self.assertIn("cannot write", printed)
        for path in self.input, self.out / "results.jsonl":
            before = path.read_text()
            self.assertIn("cannot write", self.compare(self.server.url, 2, "--json", path))
            self.assertEqual(path.read_text(), before)

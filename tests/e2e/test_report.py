"""`chat2responses report`, and its page in a real browser."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from browser import CHROMIUM, Browser

PROGRAM = os.environ.get("C2R_TEST_BIN", "build/chat2responses")
MARKUP = "<!--<script></script><img src=x onerror=\"document.title='run'\"><b>@rows@&amp;\u2028"


def reply(content, **choice):
    return {
        "ok": True,
        "status": 200,
        "attempts": 1,
        "total_ms": 10 + len(content),
        "usage": {"prompt": 9, "completion": len(content)},
        "choices": [{"finish_reason": "stop", "content": content, **choice}],
    }


def result(line, verdict="same", old="yes", new="yes", prompt="Well?", **members):
    return {
        "version": 1,
        "line": line,
        "verdict": verdict,
        "cause": None if verdict == "same" else "text",
        "request": {"model": "m", "messages": [{"role": "user", "content": prompt}]},
        "translated": {"model": "m", "input": prompt},
        "old": [reply(old)] * 2,
        "new": [reply(new)],
        **members,
    }


class WithResults(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.results = self.folder / "results.jsonl"
        self.page = self.folder / "report.html"

    def report(self, *arguments):
        command = [PROGRAM, "report", *arguments]
        return subprocess.run(command, env={}, capture_output=True, text=True, timeout=120)

    def render(self, results, tail=""):
        self.results.write_text("".join(json.dumps(each) + "\n" for each in results) + tail)
        return self.report(self.folder)


class Command(WithResults):
    def test_takes_the_folder_or_the_file_and_keeps_the_page_private(self):
        self.assertEqual(self.render([result(1)]).stdout, f"{self.page}\n")
        self.assertEqual(self.page.stat().st_mode & 0o777, 0o600)
        self.report(self.results, "--html", self.folder / "other.html")
        self.assertEqual((self.folder / "other.html").read_bytes(), self.page.read_bytes())

    def test_refuses_a_newer_format_and_keeps_the_old_page(self):
        self.render([result(1)])
        before = self.page.read_bytes()
        done = self.render([result(1), result(2, version=7)])
        self.assertEqual(done.returncode, 2)
        self.assertIn("version 7", done.stderr)
        self.assertEqual(self.page.read_bytes(), before)
        self.assertEqual(set(self.folder.iterdir()), {self.results, self.page})

    def test_names_what_it_cannot_read_or_write(self):
        self.assertIn("results.jsonl: No such file", self.report(self.folder).stderr)
        self.assertIn("no line of it is a result", self.render([{"messages": []}]).stderr)
        self.assertIn(
            "that is the results file", self.report(self.results, "--html", self.results).stderr
        )

    def test_a_large_run_abridges_only_what_is_unremarkable(self):
        filler = [result(n, old="x" * 400_000) for n in range(100)]
        self.render([*filler, result(101, "differs", new="y" * 400_000)])
        rows = [line for line in self.page.read_text().splitlines() if '"abridged":' in line]
        late, flagged = map(json.loads, rows[-2:])
        self.assertEqual((len(rows), late["abridged"], flagged["abridged"]), (101, True, False))
        self.assertEqual(late["request"], filler[0]["request"])
        self.assertLess(len(rows[-2]), 1000)

    def test_inline_files_stay_out_of_the_page(self):
        self.render([result(1, prompt="data:image/png;base64," + "A" * 5_000_000)])
        self.assertLess(self.page.stat().st_size, 100_000)
        self.assertIn("more bytes in results.jsonl", self.page.read_text())


@unittest.skipUnless(CHROMIUM, "chromium is not on the PATH")
class Page(WithResults):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def show(self, *results, tail="", **view):
        self.assertEqual(self.render(results, tail).returncode, 0)
        self.browser.open(self.page, **view)
        return self.browser

    def opened(self, one, **view):
        page = self.show(one, **view)
        page.click(".row > summary")
        page.click(".detail summary")
        return page

    def tearDown(self):
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        self.assertEqual(self.browser.seen("Log.entryAdded"), [])
        fetched = [
            each["request"]["url"] for each in self.browser.seen("Network.requestWillBeSent")
        ]
        self.assertEqual(fetched, [self.page.as_uri()])

    def test_answers_first_and_lists_the_worst_first(self):
        page = self.show(
            result(1),
            result(2, "noise"),
            result(3, "differs"),
            result(4, "new-fails"),
            tail='{"version":1,"li',
        )
        self.assertRegex(page.texts("h1")[0], "^Not safe to move yet: of 4 requests")
        self.assertEqual(page.texts(".row .badge"), ["new-fails", "differs", "noise", "same"])
        self.assertIn("1 damaged or unfinished line", page.texts("#notices")[0])
        self.assertEqual(
            page.texts("figcaption"), ["Total time (ms)", "Prompt tokens", "Completion tokens"]
        )
        page.click("#verdicts tr:nth-child(2) .chip")
        self.assertEqual(page.texts(".row .badge"), ["differs"])

    def test_no_results_are_no_success(self):
        self.assertEqual(self.show().texts("h1"), ["Nothing could be compared."])

    def test_model_text_is_always_text(self):
        failed = {"ok": False, "status": 400, "error": {"message": MARKUP, "code": MARKUP}}
        calling = reply(
            MARKUP,
            refusal=MARKUP,
            reasoning=MARKUP,
            tool_calls=[{"name": MARKUP, "arguments": MARKUP}],
        )
        one = result(
            1,
            "new-fails",
            prompt=MARKUP,
            id=MARKUP,
            changes=MARKUP,
            upstreams={"old": MARKUP, "new": MARKUP},
            differences=[dict.fromkeys(["cause", "path", "old", "new"], MARKUP)],
        )
        page = self.opened({**one, "old": [calling], "new": [failed]})
        self.assertEqual(page.texts(".message .text"), [MARKUP])
        self.assertEqual(page.texts("img, b, main script"), [])
        self.assertNotEqual(page.evaluate("document.title"), "run")

    def test_marks_changed_words_in_english_and_chinese(self):
        page = self.opened(
            result(
                1, "differs", "The red fox ran. 今天天气很好", "The big brown fox ran. 今天心情很好"
            )
        )
        self.assertEqual(page.texts(".replies del"), ["red", "天气"])
        self.assertEqual(page.texts(".replies ins"), ["big brown", "心情"])

    def test_unmarked_words_are_a_longest_common_subsequence(self):
        chance = random.Random(1)
        pairs = [[chance.choices("abc", k=chance.randrange(9)) for _ in "ab"] for _ in range(500)]
        keep = (
            "(pair) => changedWords(...pair).map((side, at) => pair[at].filter((_, i) => !side[i]))"
        )
        for (a, b), kept in zip(
            pairs, self.show().evaluate(f"{json.dumps(pairs)}.map({keep})"), strict=True
        ):
            longest = [0] * (len(b) + 1)
            for word in a:
                above = longest[:]
                for at, other in enumerate(b):
                    longest[at + 1] = (
                        above[at] + 1 if word == other else max(above[at + 1], longest[at])
                    )
            self.assertEqual((kept[0], len(kept[0])), (kept[1], longest[-1]))

    def test_long_unrelated_texts_are_still_shown_whole(self):
        old, new = (" ".join(f"{side}{n}" for n in range(20_000)) for side in "ab")
        self.assertEqual(
            self.opened(result(1, "differs", old, new)).texts(".replies .text"), [old, new]
        )

    def test_json_differs_by_path_and_value(self):
        old = '{"n":1.0,"id":9007199254740993,"items":[{"a b":1}]}'
        new = '{"items":[{"a b":2},null],"id":9007199254740992,"n":1}'
        self.assertEqual(
            self.opened(result(1, "differs", old, new)).texts(".replies td"),
            [
                "$.id",
                "9007199254740993",
                "9007199254740992",
                '$.items[0]["a b"]',
                "1",
                "2",
                "$.items[1]",
                "none",
                "null",
            ],
        )

    def test_survives_an_invalid_request(self):
        for messages in 7, [None, {"role": {}, "content": [None, 1, {"type": {}}]}]:
            page = self.opened(
                result(1, "both-fail", request={"model": {}, "messages": messages}, translated=None)
            )
            self.assertIn("Not translated", page.texts(".sent .text"))

    def test_ten_thousand_rows_by_keyboard(self):
        page = self.show(*(result(n, new=f"Reply <{n}>") for n in range(1, 10_001)))
        self.assertEqual(len(page.texts(".row")), 100)
        page.press(*"j" * 102, "k", "Enter")
        self.assertEqual(page.texts(".row[open] .replies .text"), ["yes", "Reply <101>"])
        page.press("/", *"reply <9876>", "Enter", "Enter")
        self.assertEqual(page.texts("#shown"), ["1 of 10,000"])
        self.assertEqual(page.texts(".row[open] .replies .text"), ["yes", "Reply <9876>"])

    def test_fits_a_phone_and_follows_the_colour_scheme(self):
        backgrounds = set()
        for scheme in "light", "dark":
            page = self.opened(
                result(1, "differs", "x" * 900, prompt="y" * 900), width=360, scheme=scheme
            )
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(backgrounds), 2)

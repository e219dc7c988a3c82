"""The report's page, in Chromium and in Firefox. Each browser is started once."""

import itertools
import json
import os
import random
import re
import shutil
import subprocess
import unittest

from browser import HEIGHT, Chromium, Firefox
from support.dual_api import DualApiServer, Say, ask
from support.program import PROGRAM
from support.reporting import WithResults, reply, result
from support.waiting import PATIENCE, wait_for

MARKUP = "<!--<script></script><img src=x onerror=\"document.title='run'\"><b>@rows@&amp;\u2028"
LONG = " ".join(f"Sentence {n} says nothing new about the order." for n in range(90))
VERDICTS = "new-fails differs worse both-fail old-fails not-moved".split()
VERDICTS += "ungraded noise tie same better skipped".split()


def failure(status=500, message="It broke.", **members):
    error = {"message": message, "code": None}
    return {"ok": False, "status": status, "error": error, "attempts": 1, "total_ms": 5, **members}


def difference(cause, old=None, new=None, path=""):
    return {"cause": cause, "path": path, "old": old, "new": new, "confirmed": True}


def failing(line, new, verdict="new-fails"):
    """A result whose new side gave these replies."""
    status = difference("status", "ok", "HTTP 500")
    return {**result(line, verdict, cause="status", differences=[status]), "new": new}


def timed(line, old_ms, new_ms):
    old, new = ([{**reply("yes"), "total_ms": ms}] for ms in (old_ms, new_ms))
    return {**result(line, prompt=f"Question {line}"), "old": old, "new": new}


def check(name, outcome, text="", examples=()):
    examples = [{"index": index} for index in examples]
    texts = {"label": name.title(), "text": text, "advice": ""}
    return {"name": name, "outcome": outcome, "examples": examples, **texts}


def contrast(*colours):
    """WCAG's ratio between two colours, each given as bytes of red, green and blue."""

    def luminance(colour):
        shares = (byte / 255 for byte in colour)
        r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in shares)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


class InBrowser(WithResults):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.BROWSER()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        # The page's policy allows no request at all, so an attempt at one is among these errors.
        self.assertEqual(self.browser.take_errors(), [])

    def show(self, *results, tail="", decision=None, **window):
        """`decision` replaces members of the summary that the page is given."""
        self.assertEqual(self.render(results, tail).returncode, 0)
        if decision:
            parts = re.split('(?<="application/json">)(.*?)(?=</script>)', self.page.read_text())
            summary = json.loads(parts[1])
            summary["tally"].update(decision)
            parts[1] = json.dumps(summary).replace("<", r"\u003c")
            self.page.write_text("".join(parts))
        self.browser.open(self.page.as_uri(), **window)
        return self.browser

    def opened(self, one, **options):
        page = self.show(one, **options)
        page.click(".row > summary")
        page.wait_until("!!document.querySelector('.detail')")
        return page

    def places(self, rows=".row"):
        return self.browser.texts(f"{rows} .place")

    def assert_in_view(self, selector):
        box = self.browser.boxes(selector)[0]
        at = f"document.elementFromPoint({box['left'] + 2}, {box['top'] + 8})"
        self.assertLessEqual(box["bottom"], HEIGHT)
        self.assertTrue(self.browser.evaluate(f"!!{at}?.closest({json.dumps(selector)})"))


class Overview:
    def test_lists_the_worst_first(self):
        verdicts = "same", "noise", "differs", "new-fails"
        results = (result(n, verdict) for n, verdict in enumerate(verdicts, 1))
        page = self.show(*results, tail='{"version":1,"li')
        self.assertRegex(page.texts("h1")[0], "^Not safe to move")
        self.assertEqual(page.texts(".row .badge"), list(reversed(verdicts)))
        self.assertIn("1 damaged or unfinished line", page.texts("#notices")[0])
        self.assertEqual(
            page.texts("figcaption"), ["Total time (ms)", "Prompt tokens", "Completion tokens"]
        )
        page.click("#verdicts tr:nth-child(2) .chip")
        self.assertEqual(page.texts(".row .badge"), ["differs"])

    def test_the_page_can_load_nothing(self):
        upstream = DualApiServer(self)
        page = self.show()
        post = f"fetch('{upstream.url}/responses', {{method: 'POST', body: '{{}}'}})"
        page.evaluate(f"{post}.catch(() => null)")
        self.assertIn("Content", str(wait_for(page.take_errors, "the policy's complaint")))
        self.assertEqual(upstream.calls, [])

    def test_an_exception_in_the_page_would_fail_a_test(self):
        page = self.show(result(1))
        page.each("#shown", "e.remove()")
        page.press("/", "a")
        self.assertIn("TypeError", str(wait_for(page.take_errors, "the exception")))

    def test_no_results_are_no_success(self):
        self.assertRegex(self.show().texts("h1")[0], "^Nothing could be compared")

    def test_shows_the_decision_that_it_is_given_and_makes_none(self):
        colours = set()
        for decision in "safe", "look-closer", "not-safe":
            given = {"decision": decision, "answer": "So it is: x: y.", "statements": ["x: y."]}
            page = self.show(result(1, "differs"), decision=given)
            self.assertEqual(page.texts("h1, #statements p"), ["So it is", "x: y."])
            colours.update(page.each("h1", "getComputedStyle(e).color"))
        self.assertEqual(len(colours), 3)

    def test_findings_come_first_and_lead_to_their_requests(self):
        checks = [
            check("refusals", "fail", "Half are refusals.", examples=[3, 1]),
            check("coverage", "doubt"),
            check("time", "pass"),
        ]
        page = self.show(*map(result, range(1, 6)), decision={"checks": checks})
        self.assertEqual(page.texts("#findings-list strong"), ["Refusals", "Coverage"])
        self.assertEqual(len(page.boxes(".finding")), 2)
        self.assert_in_view(".finding")
        self.assertLess(page.boxes("#findings")[0]["top"], page.boxes("#verdicts")[0]["top"])
        self.assertEqual(page.texts(".finding a"), ["line 4", "line 2", "List 2 examples"])
        page.click(".finding a")
        self.assertEqual(self.places(".row[open]"), ["line 4"])
        page.click(".finding a:last-child")
        page.reload()
        self.assertEqual(self.places(), ["line 4", "line 2"])
        self.assertIn("Refusals", page.texts("#subset")[0])
        page.click("#clear")
        self.assertEqual(len(self.places()), 5)
        page.click("#passed summary")
        self.assertEqual(len(page.boxes(".finding")), 3)

    def test_a_real_run_shows_the_terminal_s_decision_and_the_requests_behind_it(self):
        def answer(call):
            refuses = call.side == "new" and call.model == "strict"
            return Say(refusal="No.") if refuses else Say("Here it is.")

        requests = self.folder / "requests.jsonl"
        models = ["lax", "strict"] * 12
        requests.write_text("".join(json.dumps(ask(model)) + "\n" for model in models))
        upstream = DualApiServer(self, answer)
        command = [PROGRAM, "compare", requests, "--upstream", upstream.url, "--out", self.folder]
        done = subprocess.run(command, env={}, capture_output=True, text=True, timeout=PATIENCE)
        page = self.browser
        page.open(self.page.as_uri())
        self.assertEqual(page.texts("h1.not-safe"), ["Not safe to move yet"])
        self.assertIn("\n  ".join(page.texts("h1, #statements p")), done.stdout)
        page.click("#findings-list [href='#finding=refusals']")
        self.assertEqual(self.places(), [f"line {n}" for n in range(2, 25, 2)])

    def test_scores_come_with_their_interval_and_the_largest_loss_first(self):
        def graded(line, verdict, score):
            grade = {"source": "judge", "old": 1 - score, "new": score, "expected": MARKUP}
            members = {"models": {"old": "a", "new": "b"}, "question": "no-worse", "grade": grade}
            return result(line, verdict, version=3, judge=[reply("It is so.")], **members)

        page = self.show(graded(1, "better", 1), graded(2, "worse", 0.25), graded(3, "worse", 0))
        self.assertEqual(page.texts(".score strong"), ["58.3% → 41.7%"])
        (interval,), (zero,) = page.boxes(".interval"), page.boxes(".zero")
        self.assertTrue(interval["left"] < zero["left"] < interval["right"])
        self.assertEqual(self.places(), ["line 3", "line 2", "line 1"])
        page.click(".row > summary")
        page.wait_until("!!document.querySelector('.detail')")
        self.assertEqual(page.texts(".message .text"), ["Well?", MARKUP, "It is so."])

    def test_a_rejection_shows_beside_the_reply_from_chat(self):
        rejected = {**reply("yes"), "rejection": {"status": 422, "message": "No such field."}}
        page = self.opened({**result(1, "not-moved"), "new": [rejected]})
        self.assertIn("HTTP 422: No such field.", page.texts(".failure")[0])

    def test_the_address_keeps_the_chosen_samples_and_a_search_leaves_an_example(self):
        page = self.show(*(result(n, prompt=f"Question {n}") for n in range(1, 80)))
        page.evaluate("(location.hash = '#open=70')")
        page.wait_until("!!document.querySelector('.detail')")
        self.assert_in_view(".replies select")
        page.choose(".replies select", "Old, sample 2 of 2")
        page.reload()
        self.assertEqual(page.each(".replies select", "e.selectedIndex"), [1, 1])
        page.evaluate("(location.hash = '#requests=70&open=70')")
        page.choose("#search", '"Question 8"')
        self.assertEqual(self.places(), ["line 8"])

    def test_a_scrolled_row_hides_no_focus_and_stays_in_view_when_closed(self):
        page = self.show(*(result(n, "differs", LONG, LONG.upper()) for n in range(1, 60)))
        page.click(".row > summary")
        page.wait_until("!!document.querySelector('.detail')")
        page.evaluate(
            "scrollBy(0, document.querySelector('.replies select').getClientRects()[0].y)"
        )
        page.evaluate("document.querySelector('.replies select').focus()")
        self.assert_in_view(".replies select")
        page.evaluate("scrollBy(0, 300)")
        page.each(".row[open] > summary", "e.click()")
        page.wait_until("document.querySelector('.row').getBoundingClientRect().top >= -1")

    def test_groups_the_requests_still_on_chat_by_reason(self):
        audio = "untranslatable", "audio=chat, seed=dropped, route=chat"
        reasons = ("model", "route=chat"), audio, audio, ("untranslatable", "n=chat, route=chat")
        routes = (difference("route", None, changes, cause) for cause, changes in reasons)
        unmoved = [
            result(n, "not-moved", version=2, cause="route", differences=[route])
            for n, route in enumerate(routes, 1)
        ]
        page = self.show(*unmoved, result(5))
        self.assertEqual(page.texts("#unmoved strong"), ["untranslatable", "model"])
        self.assertEqual(
            page.texts("#unmoved a"), ["List 3 requests", "audio ×2", "n ×1", "List 1 request"]
        )
        page.click("#unmoved a:nth-child(2)")
        self.assertEqual(self.places(), ["line 2", "line 3"])
        page.press("Enter")
        self.assertIn("works only on Chat", page.texts(".paths")[0])

    def test_results_of_version_1_show_whole(self):
        shutil.copy("tests/stored/v1/results.jsonl", self.results)
        self.report(self.folder)
        page = self.browser
        page.open(self.page.as_uri() + "#open=0.1")
        stored = [json.loads(line) for line in self.results.read_text().splitlines()]
        messages = [each["content"] for one in stored for each in one["request"]["messages"]]
        self.assertEqual(page.texts(".message .text"), messages)
        answer = stored[0]["new"][0]["choices"][0]["content"]
        self.assertEqual(page.texts(".replies .text"), [answer] * 4)
        page.each(".sent", "e.open = true")
        bodies = [one[body] for one in stored for body in ("request", "translated")]
        self.assertEqual(list(map(json.loads, page.texts(".sent .text"))), bodies)
        self.assertNotRegex(page.evaluate("document.body.innerText"), "undefined|NaN")

    def point_at_dot(self, path, click=False):
        page = self.browser
        page.evaluate("document.querySelector('svg').scrollIntoView({block: 'center'})")
        first = r"new DOMPoint(...e.getAttribute('d').match(/\d+/g).slice(0, 2))"
        dot = page.each(path, f"{first}.matrixTransform(e.getScreenCTM()).toJSON()")[0]
        page.mouse(round(dot["x"]), round(dot["y"]), click)

    def test_a_dot_names_and_opens_its_request(self):
        page = self.show(timed(1, 100, 100), {**timed(2, 200, 900), "verdict": "noise"})
        self.point_at_dot(".dots.noise")
        self.assertEqual(page.texts(".pointing .tip"), ["line 2noise · 200 → 900Question 2"])
        self.point_at_dot(".dots.noise", click=True)
        self.assertEqual((self.places(), self.places(".row[open]")), (["line 2"], ["line 2"]))
        self.assert_in_view(".row[open] > summary .place")

    def test_a_dot_of_several_requests_lists_them_all(self):
        self.show(timed(1, 100, 100), timed(2, 500, 900), timed(3, 100, 100))
        self.point_at_dot(".dots", click=True)
        self.assertEqual(self.places(), ["line 1", "line 3"])

    def test_a_failure_is_in_every_plot(self):
        page = self.show(result(1), failing(2, [failure(total_ms=300)] * 3))
        self.assertEqual(len(page.boxes(".crosses.new-fails")), 3)
        self.point_at_dot(".crosses", click=True)
        self.assertEqual(self.places(".row[open]"), ["line 2"])


class List:
    def test_the_address_holds_the_view(self):
        page = self.show(*(result(n, "noise" if n % 2 else "same") for n in range(1, 301)))
        page.choose("#verdict", "noise")
        page.choose("#sort", "input")
        page.press("/", *"well", "Enter")
        page.click("#more")
        page.press("j", "Enter")
        page.wait_until("location.hash.includes('open')")
        address = page.evaluate("location.href")
        for load in page.reload, lambda: page.open(address):
            load()
            values = page.each(".filters :is(input, select)", "e.value")
            self.assertEqual(values, ["well", "noise", "", "input"])
            self.assertEqual(page.texts("#shown"), ["150 of 300"])
            self.assertEqual(self.places(".row[open]"), ["line 203"])
            self.assert_in_view(".row[open] .replies")

    def test_after_back_the_controls_and_the_list_agree(self):
        page = self.show(result(1), result(2, "noise"), result(3, "differs"))
        page.choose("#verdict", "noise")
        for leave in lambda: page.click("#verdicts .same"), lambda: page.navigate("about:blank"):
            leave()
            page.back()
            page.wait_until("document.querySelector('#verdict')?.value === 'noise'")
            self.assertEqual(self.places(), ["line 2"])

    def test_an_address_from_another_run_is_harmless(self):
        page = self.show(result(1))
        page.open(self.page.as_uri() + "#verdict=differs&sort=constructor&finding=x&open=%zz")
        self.assertEqual(self.places(), ["line 1"])

    def test_shows_times_and_sorts_by_them(self):
        page = self.show(timed(1, 10, 20), timed(2, 9000, 8000), timed(3, 100, 1500))
        self.assertEqual(page.texts(".time"), ["10 → 20 ms", "9,000 → 8,000 ms", "100 → 1,500 ms"])
        for order, lines in ("time", "231"), ("added-time", "312"), ("input", "123"):
            page.choose("#sort", order)
            self.assertEqual(self.places(), [f"line {n}" for n in lines])

    def test_search_finds_fields_verdicts_phrases_and_places(self):
        formatted = result(1, prompt="fox red")
        formatted["request"]["response_format"] = {"type": "json_object"}
        page = self.show(formatted, result(2, prompt="A red\nFox"), failing(3, [failure(503)]))
        for query, lines in {
            "response_format": "1",
            "new-fails": "3",
            "503": "3",
            "red fox": "12",
            '"red fox"': "2",
            "“red fox” same": "2",
            "line 2": "2",
        }.items():
            page.choose("#search", query)
            self.assertEqual(self.places(), [f"line {n}" for n in lines], query)

    def test_says_when_nothing_matches_and_clears_the_filters(self):
        page = self.show(result(1), result(2, "noise"))
        self.assertEqual(page.boxes("#nothing, #clear"), [])
        page.choose("#verdict", "noise")
        page.choose("#search", "unheard-of")
        self.assertEqual(len(page.boxes("#nothing, #clear")), 2)
        page.click("#clear")
        self.assertEqual((len(self.places()), page.boxes("#nothing")), (2, []))

    def test_a_second_search_replaces_the_first(self):
        page = self.show(result(1))
        page.press("/", *"well", "Enter", "/", "/", *"a/b")
        self.assertEqual(page.each("#search", "e.value"), ["a/b"])

    def test_a_row_opened_by_keyboard_has_its_marks_in_view(self):
        changed = result(2, "differs", LONG + " Yes.", LONG + " No.")
        changed["request"]["messages"] = [{"role": "user", "content": "Parcel " + LONG}] * 4
        for width in 1200, 320:
            page = self.show(result(1), changed, width=width)
            page.press("/", *"parcel")
            self.assertEqual(self.places(), ["line 2"])
            page.press("Enter", "Enter")
            page.wait_until("!!document.querySelector('.detail')")
            self.assert_in_view(".replies del")
            self.assert_in_view(".replies ins")

    def test_j_works_from_a_picker(self):
        page = self.show(result(1, "differs", cause="json-value"), result(2))
        page.press("j", "Enter")
        for picker, place in (".replies select", "line 2"), ("#cause", "line 1"):
            page.each(picker, "e.focus()")
            page.press("j")
            self.assertEqual(self.places("summary:focus"), [place])
        self.assertEqual(page.each("#cause", "e.value"), [""])

    def test_ten_thousand_rows_by_keyboard(self):
        page = self.show(*(result(n, new=f"Reply <{n}>") for n in range(1, 10_001)))
        self.assertEqual(len(self.places()), 100)
        self.assertNotRegex(page.texts("#statements")[0], r"\d{4}")
        page.each(".row:last-child > summary", "e.focus()")
        page.press("j", "j", "k", "Enter")
        self.assertEqual(page.texts(".row[open] .replies .text"), ["yes", "Reply <101>"])
        page.press("/", *"<9876>", "Enter", "Enter")
        self.assertEqual(page.texts("#shown, .place"), ["1 of 10,000", "line 9,876"])
        self.assertEqual(page.texts(".row[open] .replies .text"), ["yes", "Reply <9876>"])

    def test_requests_on_one_line_are_numbered(self):
        page = self.show(*(result(1, index=index) for index in range(3)))
        self.assertEqual(self.places(), ["request 1", "request 2", "request 3"])
        page.choose("#search", "request 2")
        self.assertEqual(self.places(), ["request 2"])


class Failures:
    def test_a_closed_row_says_how_it_failed(self):
        page = self.show(failing(1, [failure(400, "Unknown parameter.")] * 3))
        self.assertEqual(page.texts(".reason"), ["HTTP 400: Unknown parameter."])

    def test_one_failed_sample_is_counted_named_and_shown(self):
        good = [reply("yes")] * 3
        page = self.opened(failing(1, [*good, failure(), *good], "noise"))
        self.assertEqual(page.texts(".reason"), ["1 of 7 new failed · HTTP 500: It broke."])
        self.assertEqual(
            page.texts(".paths td[data-name]"),
            ["None of 2 failed", "1 of 7 failed\nSample 4: HTTP 500: It broke."],
        )
        self.assertEqual(
            page.texts(".replies option:checked, .failure"),
            ["Old, sample 1 of 2", "New, sample 4 of 7 · failed", "It broke."],
        )

    def test_a_rare_refusal_among_varied_answers_is_shown_first(self):
        new = [reply("Sure."), reply("Sure."), reply("", refusal="No."), reply("Gladly.")]
        page = self.opened({**result(1, "noise", old="Of course."), "new": new})
        self.assertEqual(page.texts(".replies option:checked")[1], "New, sample 3 of 4 · refusal")

    def test_a_refused_translation_is_no_http_error(self):
        refused = failure(400, "audio has no equivalent.", attempts=0)
        page = self.opened({**failing(1, [refused] * 3), "translated": None})
        self.assertEqual(page.texts(".reason"), ["Not translated: audio has no equivalent."])
        self.assertEqual(page.texts(".replies option")[2], "New, not sent")
        self.assertNotRegex(page.texts(".row")[0], "400|of 3")

    def test_survives_an_invalid_request(self):
        for messages in 7, [None, {"role": {}, "content": [None, 1, {"type": {}}]}]:
            request = {"model": {}, "messages": messages}
            page = self.opened(result(1, "both-fail", request=request, translated=None))
            self.assertIn("Nothing was sent there", page.texts(".take-away p"))
            page.choose("#search", "anything")


class Replies:
    def test_model_text_is_always_text(self):
        calls = [{"name": MARKUP, "arguments": MARKUP}]
        calling = reply(MARKUP, refusal=MARKUP, reasoning=MARKUP, tool_calls=calls)
        one = result(
            1,
            "new-fails",
            prompt=MARKUP,
            id=MARKUP,
            changes=MARKUP,
            upstreams={"old": MARKUP, "new": MARKUP},
            differences=[difference(MARKUP, MARKUP, MARKUP * 2, MARKUP)],
        )
        page = self.opened(
            {**one, "old": [calling], "new": [failure(400, MARKUP)]},
            decision={"statements": [MARKUP], "checks": [check(MARKUP, "fail", MARKUP, [0, 0])]},
        )
        page.each("details", "e.open = true")
        self.point_at_dot(".crosses")
        self.assertEqual(
            page.texts("#statements p, .finding p, .message .text, .tip .quiet"), [MARKUP] * 4
        )
        self.assertEqual(page.texts("img, b, main script"), [])
        self.assertNotEqual(page.evaluate("document.title"), "run")

    def test_shows_the_evidence_for_a_changed_fact(self):
        fact = {**difference("text", "In 3 days", "In four days"), "evidence": MARKUP}
        page = self.opened(result(1, "differs", differences=[fact]))
        self.assertEqual(page.texts(".reason, .evidence"), [f"text · {MARKUP}", MARKUP])

    def test_names_the_model(self):
        page = self.opened(result(1, translated={"model": "successor"}))
        self.assertEqual(
            page.texts(".facts :is(dt, dd)"),
            ["Model", "m", "Model on the new endpoint", "successor"],
        )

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

    def test_numbers_keep_their_spelling(self):
        page = self.opened(result(1, "differs", '{"a":10.0,"b":1e2}', '{"a":10.50,"b":100}'))
        self.assertEqual(page.texts(".replies td"), ["$.a", "10.0", "10.50"])
        self.assertEqual(page.texts(".replies .text")[0], '{\n  "a": 10.0,\n  "b": 1e2\n}')

    def test_a_long_reply_is_folded_up_to_its_change(self):
        old, new = (f"{LONG} It is {word}." for word in ("due", "late"))
        openings = difference("text", old[:300], new[:300])
        page = self.opened(result(1, "differs", old, new, differences=[openings]))
        self.assertNotIn("Sentence 0", page.texts(".detail")[0])
        self.assertRegex(page.texts(".fold")[0], r"^3,\d{3} unchanged characters$")
        self.assert_in_view(".replies ins")
        self.assertEqual(page.boxes("del")[0]["top"], page.boxes("ins")[0]["top"])
        page.click(".fold summary")
        self.assertEqual("".join(page.texts('[data-name="New 1"]')), new)
        self.assertFalse(any(page.each(".replies *", "e.scrollHeight > e.clientHeight + 20")))

    def test_folding_loses_nothing_and_hides_no_mark(self):
        chance = random.Random(2)
        pairs = []
        for _ in range(40):
            words = chance.choices(["an ", "order ", "is ", "due. ", "\n", "今天"], k=400)
            old = "".join(words)
            for _ in range(chance.randrange(4)):
                at = chance.choice([0, 399, chance.randrange(400)])
                words[at] = chance.choice(["", "late ", words[at] + "!"])
            pairs.append([old, "".join(words)])
        page = self.show()
        page.evaluate(
            f"{json.dumps(pairs)}.forEach((pair) =>"
            " document.body.append(textComparison(pair, 'text', ['a', 'b'])))"
        )
        self.assertGreater(len(page.each(".fold", "e.open = true")), 30)
        side = "(name) => [...e.querySelectorAll(`[data-name=${name}]`)].map((t) => t.textContent)"
        shown = page.each(".comparison", f"['a', 'b'].map({side}).map((all) => all.join(''))")
        self.assertEqual(shown, pairs)
        self.assertEqual(page.texts(".fold :is(del, ins)"), [])

    def test_a_change_of_line_breaks_alone_is_marked(self):
        for old, new in ("One. Two.", "One.\nTwo."), ("a\nb", "a\n\nb"), ("[1,2]", "[1,\n2]"):
            page = self.opened(result(1, "differs", old, new))
            self.assertGreater(page.each(".replies ins", "e.getClientRects()[0].width")[0], 4)

    def test_arabic_runs_right_to_left(self):
        old, new = "الطلب جاهز.", "الطلب متأخر."
        page = self.opened(
            result(1, "differs", old, new, prompt=old, differences=[difference("text", old, new)])
        )
        # The full stop at the end is left of the first letter only in a right-to-left paragraph.
        runs_leftwards = """{
            const walker = document.createTreeWalker(e, NodeFilter.SHOW_TEXT), range = new Range();
            const left = (node, at) => (range.setStart(node, at), range.setEnd(node, at + 1),
                range.getBoundingClientRect().left);
            const first = walker.nextNode(), last = e.lastChild;
            return left(last, last.length - 1) < left(first, 0);
        }"""
        self.assertEqual(page.each(".question, td[data-name], .text", runs_leftwards), [True] * 6)


class Reproducing:
    def copied(self, selector):
        page = self.browser
        page.each(".take-away [role=status]", "e.replaceChildren()")
        page.click(selector)
        page.wait_until("document.body.innerText.includes('Copied.')")
        return page.evaluate("navigator.clipboard.readText()")

    def shell(self, command):
        keys = {"OPENAI_API_KEY": "new-key", "C2R_OLD_KEY": "old-key"}
        env = {"PATH": os.environ["PATH"], **keys}
        options = dict(cwd=self.folder, env=env, timeout=PATIENCE, capture_output=True, check=True)
        subprocess.run(["sh"], input=command.encode(), **options)

    def test_copies_and_downloads_the_request_byte_for_byte(self):
        one = result(7, prompt="é" * 30_000)
        one["request"].update(seed=2**63 - 1, temperature=1.0, logit_bias={"9": 1, "2": 1})
        written = json.dumps(one["request"], separators=(",", ":"))
        page = self.opened(one)
        self.assertEqual(self.copied(".actions button"), written)
        page.click(".actions button:nth-child(2)")
        saved = page.downloads / "line-7-old.json"
        wait_for(lambda: saved.exists() and saved.read_text() == written, "the download")
        page.wait_until("!document.body.innerText.includes('Copied.')")

    def test_offers_the_text_where_the_browser_will_not_copy(self):
        one = result(1)
        page = self.opened(one)
        page.evaluate("void (navigator.clipboard.writeText = () => Promise.reject())")
        page.click(".actions button")
        self.assertEqual(json.loads(page.texts(".selectable")[0]), one["request"])

    def test_curl_sends_each_side_its_whole_request_and_its_own_key(self):
        image = "data:image/png;base64," + "A" * 600_000
        for prompt in "it's $HOME `id` \\ \nJSON\n\x7f 今天", image:
            old, new = DualApiServer(self), DualApiServer(self)
            one = result(2, "differs", prompt=prompt, upstreams={"old": old.url, "new": new.url})
            one["rule_upstreams"] = []
            self.show(result(1), one).press("j", "Enter")
            for side in "first", "last":
                self.shell(self.copied(f".take-away:{side}-child .actions button:last-child"))
            sent = [(c.side, c.body, c.headers["Authorization"]) for c in old.calls + new.calls]
            self.assertEqual(
                sent,
                [
                    ("old", one["request"], "Bearer old-key"),
                    ("new", one["translated"], "Bearer new-key"),
                ],
            )

    def test_curl_sends_no_global_key_to_a_rule_s_own_servers(self):
        usual, old, new = (DualApiServer(self) for _ in range(3))
        (self.folder / "in.jsonl").write_text(json.dumps(ask("m")))
        for rule in f"upstream = {new.url}", f"upstream = {new.url}\nold-upstream = {old.url}":
            (self.folder / "rules.ini").write_text(f"[model m]\n{rule}\n")
            flags = "--upstream", usual.url, "--config", "rules.ini", "--out", "."
            command = [os.path.abspath(PROGRAM), "compare", "in.jsonl", *flags]
            subprocess.run(command, cwd=self.folder, env={}, capture_output=True, check=True)
            self.results.unlink()
            self.browser.open(self.page.as_uri())
            self.browser.press("j", "Enter")
            for side in "first", "last":
                self.shell(self.copied(f".take-away:{side}-child .actions button:last-child"))
        sent = [call.headers["Authorization"] for call in old.calls + new.calls]
        self.assertEqual([key.strip() for key in sent if key], ["Bearer"] * 4)

    def test_curl_sends_no_global_key_if_the_results_do_not_say_whose_server_it_is(self):
        server = DualApiServer(self)
        self.opened(result(1, upstreams=dict.fromkeys(["old", "new"], server.url)))
        self.shell(self.copied(".take-away:last-child .actions button:last-child"))
        self.assertEqual(server.calls[0].headers["Authorization"].strip(), "Bearer")

    def test_a_shortened_request_is_saved_whole_and_never_copied_in_part(self):
        one = result(1, prompt="今" * 200_000)
        page = self.opened(one)
        self.assertNotRegex(page.texts(".actions")[0], "Copy JSON|Download")
        self.shell(self.copied(".actions button"))
        self.assertEqual(json.loads((self.folder / "line-1-old.json").read_text()), one["request"])


class Looks:
    def show_everything(self, **window):
        prose = "Unfortunately the international shipment was "
        changed = result(
            12_345,
            "differs",
            prose + "delayed " + "x" * 90,
            prose + "cancelled",
            upstreams=dict.fromkeys(["old", "new"], "http://127.0.0.1:1/" + "v" * 60),
            differences=[difference("tool-arguments", '"Oslo"', '"Bergen"', "weather $.city")],
        )
        changed["old"] = [{**changed["old"][0], "total_ms": 1_234_567}] * 15
        checks = [check(outcome, outcome, prose, [0, 1]) for outcome in ("fail", "doubt", "pass")]
        others = (result(n, verdict, version=2) for n, verdict in enumerate(VERDICTS, 1))
        page = self.show(changed, *others, decision={"checks": checks}, **window)
        page.each("#passed, [data-index='12344']", "e.open = true")
        return page

    def test_a_phone_shows_everything_readably(self):
        for width in 320, 390:
            page = self.show_everything(width=width)
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), width)
            for box in page.boxes(".replies .text, .paths td, .replies select"):
                self.assertGreater(box["width"], 0.75 * width)
            for box in page.boxes("a, button, input, select, summary"):
                self.assertGreaterEqual(min(box["width"], box["height"]), 40)
            spills = "e.scrollWidth > e.clientWidth + 1 && e.textContent"
            cells = "figure, figure td, .place, .time, .row .badge"
            self.assertEqual(list(filter(None, page.each(cells, spills))), [])
            for a, b in itertools.combinations(page.boxes("figure:first-child text"), 2):
                across = a["left"] < b["right"] and b["left"] < a["right"]
                down = a["top"] < b["bottom"] and b["top"] < a["bottom"]
                self.assertFalse(across and down, (a, b))

    def test_coloured_text_has_enough_contrast_in_both_schemes(self):
        colours = """['color', 'backgroundColor'].map((name) => {
            const canvas = new OffscreenCanvas(1, 1).getContext('2d');
            canvas.fillStyle = getComputedStyle(e)[name];
            canvas.fillRect(0, 0, 1, 1);
            return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
        })"""
        backgrounds = set()
        for scheme in "light", "dark":
            page = self.show_everything(scheme=scheme)
            pairs = page.each(".badge, del, ins", colours)
            self.assertGreaterEqual(min(contrast(*pair) for pair in pairs), 4.5)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(backgrounds), 2)

    def test_marks_show_under_forced_colours(self):
        page = self.show_everything(forced_colours=True)
        lines = page.each(".replies :is(del, ins)", "getComputedStyle(e).textDecorationLine")
        self.assertEqual(set(lines), {"line-through", "underline"})


class Page(Overview, List, Failures, Replies, Reproducing, Looks):
    """Every test, for the two classes below to run."""


@unittest.skipUnless(Chromium.PROGRAM, "chromium is not on the PATH")
class InChromium(Page, InBrowser):
    BROWSER = Chromium


@unittest.skipUnless(Firefox.PROGRAM, "firefox-esr is not on the PATH")
class InFirefox(Page, InBrowser):
    BROWSER = Firefox

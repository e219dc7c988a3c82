"""`chat2responses report`. test_report_page.py has the tests that need a browser."""

import json

from support.reporting import WithResults, result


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
        filler = [result(n, old="x" * 400_000) for n in range(1, 101)]
        self.render([*filler, result(101, "differs", new="y" * 400_000)])
        rows = [line for line in self.page.read_text().splitlines() if '"abridged":' in line]
        late, flagged = map(json.loads, rows[-2:])
        self.assertEqual((len(rows), late["abridged"], flagged["abridged"]), (101, True, False))
        self.assertEqual(json.loads(late["request"]["json"]), filler[0]["request"])
        self.assertLess(len(rows[-2]), 1000)

    def test_inline_files_stay_out_of_the_page(self):
        self.render([result(1, prompt="data:image/png;base64," + "A" * 5_000_000)])
        self.assertLess(self.page.stat().st_size, 200_000)
        self.assertIn("the rest is in results.jsonl", self.page.read_text())

"""What the tests of `chat2responses compare` share."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from support.dual_api import read_lines
from support.program import PROGRAM, SANITIZER_REPORT, environment, run


class CompareCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.input = self.folder / "requests.jsonl"
        self.out = self.folder / "new" / "out"

    def write(self, requests):
        self.input.write_text("".join(json.dumps(request) + "\n" for request in requests))

    def start(self, url, *flags, env=None, **options):
        command = [PROGRAM, "compare", self.input, "--upstream", url, "--out", self.out, *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen(command, env=environment(env), text=True, **pipes)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status, stdin=None):
        """Returns all that it printed."""
        out, err = process.communicate(stdin, timeout=240)
        self.assertEqual(process.returncode, status, f"{out}{err}")
        self.assertNotRegex(err or "", SANITIZER_REPORT)
        return f"{out}{err or ''}"

    def compare(self, url, status, *flags, **options):
        return self.finish(self.start(url, *flags, **options), status)

    def decide(self, status, *flags):
        """Compares on `self.server`, checks that every output shows one decision, and returns the
        checks that did not pass."""
        files = {kind: self.folder / kind for kind in ("json", "markdown", "junit")}
        outputs = [part for kind, path in files.items() for part in (f"--{kind}", path)]
        self.printed = self.compare(self.server.url, status, *outputs, *flags)
        self.summary = json.loads(files["json"].read_text())
        title = self.summary["answer"].split(":")[0]
        self.assertEqual(self.summary["exit_status"], status)
        self.assertEqual((self.summary["safe"], title.startswith("Safe")), (status == 0,) * 2)
        headline = "\n  ".join([title, *self.summary["statements"]])
        self.assertIn(headline, self.printed)
        page = (self.out / "report.html").read_text()
        self.assertIn(json.dumps(self.summary["answer"], ensure_ascii=False), page)
        self.assertTrue(files["markdown"].read_text().startswith(f"**{title}**"))
        again = run("report", self.out, "--gate")
        self.assertEqual((again.returncode, again.stdout[: len(headline)]), (status, headline))
        found = {c["name"]: c for c in self.summary["checks"] if c["outcome"] != "pass"}
        cases = ElementTree.parse(files["junit"]).findall(".//testcase")
        self.assertEqual({case.get("name") for case in cases if len(case) > 1}, set(found))
        return found

    def results(self):
        return sorted(read_lines(self.out / "results.jsonl"), key=lambda result: result["index"])

    def verdicts(self):
        return [result["verdict"] for result in self.results()]

"""What the tests of `chat2responses compare` share."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.dual_api import read_lines
from support.program import PROGRAM, SANITIZER_REPORT, environment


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

    def results(self):
        return sorted(read_lines(self.out / "results.jsonl"), key=lambda result: result["index"])

    def verdicts(self):
        return [result["verdict"] for result in self.results()]

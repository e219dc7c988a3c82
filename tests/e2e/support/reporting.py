"""Results written by hand, for the tests of `chat2responses report` and of its page."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.program import PROGRAM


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
        "index": line - 1,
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

"""What users stored with an earlier version still opens whole. Never edit tests/stored."""

import json
import shutil
import subprocess
from pathlib import Path

from support.comparing import PROGRAM, CompareCase

VERSION_1 = Path("tests/stored/v1")
VERSION_2 = Path("tests/stored/v2")


class Version1(CompareCase):
    def run_program(self, *arguments):
        done = subprocess.run([PROGRAM, *arguments], env={}, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_config(self):
        printed = self.run_program("serve", "--check-config", "--config", VERSION_1 / "config.ini")
        self.assertIn("2 rules", printed)

    def test_capture(self):
        self.assertIn("2 requests", self.run_program("check", VERSION_1 / "capture.jsonl"))

    def test_results_are_rendered_and_resumed(self):
        self.input = VERSION_1 / "capture.jsonl"
        self.out.mkdir(parents=True)
        shutil.copy(VERSION_1 / "results.jsonl", self.out)
        self.run_program("report", self.out)
        self.assertIn("Compared 2 of the 2 requests", (self.out / "report.html").read_text())
        old = ("--old", "http://127.0.0.1:18802")
        printed = self.compare("http://127.0.0.1:18801", 0, *old, "--dry-run")
        self.assertIn("2 of them done already", printed)


class Version2(CompareCase):
    def test_results_give_the_same_decision_and_are_resumed(self):
        self.input = VERSION_2 / "requests.jsonl"
        self.out.mkdir(parents=True)
        for name in "results.jsonl", "run.json":
            shutil.copy(VERSION_2 / name, self.out)
        summary = self.folder / "summary.json"
        done = subprocess.run(
            [PROGRAM, "report", self.out, "--gate", "--json", summary], env={}, capture_output=True
        )
        self.assertEqual(done.returncode, 1)
        found = json.loads(summary.read_text())
        counts = {verdict: count for verdict, count in found["verdicts"].items() if count}
        self.assertEqual(
            counts, dict.fromkeys(["differs", "not-moved", "noise", "same", "skipped"], 1)
        )
        self.assertEqual((found["coverage"]["entries"], found["coverage"]["unreadable"]), (6, 1))
        replies = (
            r for each in self.results() for side in ("old", "new", "judge") for r in each[side]
        )
        self.assertEqual(found["calls"], sum(reply["attempts"] for reply in replies))
        printed = self.compare("http://127.0.0.1:18801", 0, "--dry-run")
        self.assertIn("5 of them done already", printed)

"""What users stored with an earlier version still opens whole. Never edit tests/stored."""

import shutil
import subprocess
from pathlib import Path

from support.comparing import PROGRAM, CompareCase

VERSION_1 = Path("tests/stored/v1")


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
        self.assertIn("of 2 requests compared", (self.out / "report.html").read_text())
        old = ("--old", "http://127.0.0.1:18802")
        printed = self.compare("http://127.0.0.1:18801", 0, *old, "--dry-run")
        self.assertIn("2 of them done already", printed)

"""What users stored with an earlier version still opens whole. Never edit tests/stored."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

from support.comparing import PROGRAM, CompareCase
from support.dual_api import DualApiServer, Say, error
from support.program import run

VERSION_1 = Path("tests/stored/v1")
VERSION_2 = Path("tests/stored/v2")
VERSION_3 = Path("tests/stored/v3")
OLD, NEW = "http://127.0.0.1:18802", "http://127.0.0.1:18801"


class Stored(CompareCase):
    def setUp(self):
        """Stored results name their upstreams, so those ports are held, and answer nobody."""
        super().setUp()
        for url in OLD, NEW:
            held = socket.socket()
            self.addCleanup(held.close)
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            held.bind(("127.0.0.1", int(url.rpartition(":")[2])))


class Version1(Stored):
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
        old = ("--old", OLD)
        printed = self.compare(NEW, 0, *old, "--dry-run")
        self.assertIn("2 of them done already", printed)


class Version2(Stored):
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
        printed = self.compare(NEW, 0, "--dry-run")
        self.assertIn("5 of them done already", printed)


class Version3(Stored):
    """A capture of version 2 whose model was gone, and its results, judged."""

    def setUp(self):
        super().setUp()
        self.input = VERSION_3 / "capture.jsonl"
        shutil.copytree(VERSION_3, self.out)
        self.flags = "--config", VERSION_3 / "config.ini"

    def test_results_give_the_same_decision(self):
        printed = run("report", self.out, "--gate").stdout
        self.assertIn("it scores 62.5%, against 37.5%", printed)
        self.assertIn("first (all replies from the capture)", printed)
        self.assertIn("1,000 requests cost 0.0330 with next, against 0.0130 with first", printed)
        self.assertIn("--margin 10%", printed)

    def test_results_are_resumed_and_graded_again_without_a_call(self):
        printed = self.compare(NEW, 2, *self.flags, "--judge", "judge")
        self.assertIn("4 of them done already", printed)
        self.assertEqual(self.verdicts(), ["same", "worse", "better", "better"])
        self.compare(NEW, 2, *self.flags, "--grader", "echo 1")
        self.assertEqual(self.verdicts(), ["same", "tie", "tie", "tie"])

    def test_the_capture_s_replies_serve_as_the_old_side(self):
        server = DualApiServer(self, lambda call: error(404) if call.side == "old" else Say("a"))
        self.out /= "again"
        self.compare(server.url, 2, *self.flags)
        answers = [result["old"][0]["choices"][0]["content"] for result in self.results()]
        self.assertEqual(answers, ["Oslo", "Bern", "Sydney", "Toronto"])

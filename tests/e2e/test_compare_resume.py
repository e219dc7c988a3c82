"""`chat2responses compare` can be stopped and resumed without repeating a paid call."""

import itertools
import resource
import signal
import threading

from support.comparing import CompareCase
from support.dual_api import DualApiServer, Say, ask, error
from support.kernel import has_pending_signal
from support.waiting import PATIENCE, wait_for


class Resume(CompareCase):
    def stalled_run(self):
        """Four requests of three calls each, held at the eighth call until `self.go` is set."""
        held, self.go = threading.Event(), threading.Event()
        self.addCleanup(self.go.set)
        count = itertools.count(1)

        def answer(call):
            if next(count) == 8:
                held.set()
                self.go.wait(PATIENCE)
            return Say("a")

        self.server = DualApiServer(self, answer)
        self.write(ask(f"m{number}") for number in range(4))
        process = self.start(self.server.url, "--concurrency", "1")
        self.assertTrue(held.wait(PATIENCE))
        return process

    def assert_resumes(self, calls_in_all):
        self.assertIn("2 of them done already", self.compare(self.server.url, 0))
        self.assertEqual(self.verdicts(), ["same"] * 4)
        self.assertEqual(len(self.server.calls), calls_in_all)
        self.assertFalse((self.out / "pending.jsonl").exists())

    def test_ctrl_c_keeps_the_call_in_flight(self):
        process = self.stalled_run()
        process.send_signal(signal.SIGINT)
        wait_for(lambda: not has_pending_signal(process.pid), "the signal to be taken")
        self.go.set()
        self.assertIn("the same command resumes", self.finish(process, 130))
        self.assertTrue((self.out / "report.html").exists())
        self.assert_resumes(12)

    def test_a_call_that_hangs_does_not_hold_up_the_stop(self):
        process = self.stalled_run()
        process.terminate()
        self.finish(process, 130)
        self.assert_resumes(13)

    def test_a_crash_costs_only_the_call_in_flight_even_with_torn_lines(self):
        process = self.stalled_run()
        process.kill()
        process.wait()
        for name in ("results.jsonl", "pending.jsonl"):
            with open(self.out / name, "a") as file:
                file.write('{"version":1,"index":2,"fing')
        self.assert_resumes(13)

    def test_two_runs_do_not_share_a_folder(self):
        process = self.stalled_run()
        self.assertIn("in use by another run", self.compare(self.server.url, 2))
        self.go.set()
        self.finish(process, 0)
        self.assertEqual(len(self.server.calls), 12)

    def test_a_changed_input_or_upstream_is_noticed_and_a_longer_one_is_fine(self):
        server = DualApiServer(self)
        self.write([ask("a"), ask("b")])
        self.compare(server.url, 0)
        self.assertIn(
            "an upstream has changed for line 1", self.compare(DualApiServer(self).url, 2)
        )
        self.write([ask("a"), ask("b", "Other")])
        printed = self.compare(server.url, 2, "--limit", "1")
        self.assertIn("the request has changed for line 2", printed)
        (self.folder / "rules.ini").write_text("[model a]\nrename = z\n")
        printed = self.compare(server.url, 2, "--config", self.folder / "rules.ini")
        self.assertIn("the model rule or --on-loss has changed for line 1", printed)
        self.write([ask("a")])
        self.assertIn("shorter", self.compare(server.url, 2))
        self.write([ask("a"), ask("b"), ask("c")])
        self.compare(server.url, 0)
        self.assertEqual(len(server.calls), 9)

    def test_a_changed_deployment_is_noticed(self):
        at = DualApiServer(self).url.removesuffix("/v1") + "/openai/deployments/"
        self.write([ask("a")])
        self.compare(at + "good", 0, "--old", at + "old")
        self.assertIn("a deployment,", self.compare(at + "bad", 2, "--old", at + "old"))

    def test_somebody_elses_file_is_left_alone(self):
        self.out.mkdir(parents=True)
        (self.out / "results.jsonl").write_text('{"mine": 1}')
        self.write([ask("a")])
        self.assertIn("results.jsonl:1 is not a result", self.compare(DualApiServer(self).url, 2))
        self.assertEqual((self.out / "results.jsonl").read_text(), '{"mine": 1}')

    def test_a_full_disk_loses_nothing(self):
        server = DualApiServer(self)
        self.write(ask(f"m{number}") for number in range(10))
        printed = self.compare(
            server.url,
            2,
            "--concurrency",
            "1",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (12000, 12000)),
        )
        self.assertIn("cannot write", printed)
        self.assertTrue((self.out / "results.jsonl").read_text().endswith("}\n"))
        self.compare(server.url, 0)
        self.assertEqual((self.verdicts(), len(server.calls)), (["same"] * 10, 30))

    def test_a_spent_budget_claims_nothing_and_counts_across_runs(self):
        server = DualApiServer(self, lambda call: Say(call.side if call.model == "b" else "a"))
        self.write([ask("a"), ask("b")])
        for _ in range(2):
            printed = self.compare(server.url, 2, "--token-budget", "80", "--concurrency", "1")
            self.assertRegex(printed, "(?s)Look closer.*1 unfinished")
            self.assertIn("budget is spent, with 1 of 2", printed)
            self.assertEqual((self.verdicts(), len(server.calls)), (["same"], 8))
            page = (self.out / "report.html").read_text()
            self.assertRegex(page, "(?s)Look closer.*1 unfinished")
        self.compare(server.url, 1)
        self.assertEqual((self.verdicts(), len(server.calls)), (["same", "differs"], 17))

    def test_results_under_another_loss_policy_are_not_mixed_in(self):
        server = DualApiServer(self)
        self.write([ask("m")])
        self.compare(server.url, 0)
        self.assertIn("use another folder", self.compare(server.url, 2, "--on-loss", "drop"))

    def test_a_run_that_the_budget_ends_is_not_safe(self):
        self.write(ask("m") for _ in range(5))
        printed = self.compare(
            DualApiServer(self).url, 2, "--token-budget", "70", "--concurrency", "1"
        )
        self.assertIn("budget is spent, with 3 of 5", printed)

    def test_an_outage_stops_the_run_and_failures_can_be_retried(self):
        server = DualApiServer(self, lambda call: error(401))
        self.write(ask(f"m{number}") for number in range(60))
        self.assertIn("keep failing", self.compare(server.url, 2))
        self.assertLess(len(self.results()), 30)
        server.answer = lambda call: (
            error(403) if (call.model, call.side) == ("m0", "new") else Say("a")
        )
        self.compare(server.url, 1)
        self.assertEqual(self.verdicts(), ["new-fails"] + ["same"] * 59)
        server.answer = lambda call: Say("a")
        server.calls.clear()
        self.compare(server.url, 1)
        self.compare(server.url, 0, "--retry-failed")
        self.assertEqual((self.verdicts(), len(server.calls)), (["same"] * 60, 3))

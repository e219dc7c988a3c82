"""Draining, and restarts and reloads under load."""

import collections
import itertools
import signal
import threading

from harness import MB, Case
from support.bodies import MODEL, as_bytes, chat_completion, chat_request, opening, response
from support.client import CHAT
from support.upstream import EVENT_STREAM, Gate, stalling
from support.waiting import PATIENCE, wait_for


def refuses_connections(proxy):
    try:
        proxy.dial().close()
    except ConnectionRefusedError:
        return True
    except ConnectionResetError:  # the listener closed during the handshake
        return False
    return False


class Drain(Case):
    def terminate(self, proxy):
        proxy.process.terminate()
        proxy.wait_log("stopping")

    def test_running_requests_finish_and_new_ones_are_turned_away(self):
        self.upstream.script(midway := Gate(first=4), waiting := Gate())
        proxy = self.start("--drain-timeout", "10m")
        stream = proxy.begin_chat(stream=True).reply()
        body = as_bytes(chat_request())
        uploading = proxy.connect().send("POST", CHAT, headers={"Content-Length": len(body)})
        plain = proxy.begin_chat()
        self.upstream.wait_requests(2)
        proxy.wait_metric("requests_in_flight", 3)
        self.terminate(proxy)
        proxy.process.terminate()  # supervisors repeat it
        wait_for(lambda: refuses_connections(proxy), "the listener to close")
        midway.open()
        waiting.open()
        replies = [stream, plain.reply(), uploading.raw(body).reply()]
        self.assertEqual([reply.text for reply in replies], ["Hello there"] * 3)
        self.assertEqual(replies[1].headers["Connection"], "close")
        self.assertEqual(proxy.process.wait(PATIENCE), 0)
        self.assertEqual(len(proxy.records(3)), 3)

    def test_a_reply_that_is_still_being_read_is_not_cut(self):
        self.upstream.script(response("x" * 16 * MB))
        proxy = self.start("--drain-timeout", "10m")
        reply = proxy.begin_chat().reply()
        self.terminate(proxy)
        self.assertEqual(len(reply.text), 16 * MB)

    def test_idle_connections_do_not_delay_it(self):
        proxy = self.start(
            "--drain-timeout", "10m", "--keep-alive", "10m", "--client-timeout", "10m"
        )
        used, unused = proxy.connect(), proxy.connect()
        used.send("GET", "/healthz").reply().read()
        self.terminate(proxy)
        self.assertEqual(proxy.process.wait(PATIENCE), 0)
        self.assertTrue(used.is_closed_by_peer() and unused.is_closed_by_peer())

    def test_during_the_delay_readiness_fails_and_requests_are_served(self):
        proxy = self.start("--drain-delay", "10m")
        self.terminate(proxy)
        self.assertEqual((proxy.get("/readyz").status, proxy.get("/healthz").status), (503, 200))
        self.assertEqual(proxy.chat().text, "Hello there")
        proxy.process.send_signal(signal.SIGINT)  # a second Ctrl-C ends it at once
        self.assertEqual(proxy.process.wait(PATIENCE), 0)

    def test_what_is_cut_at_the_deadline_does_not_look_finished(self):
        self.upstream.script(stalling(*opening("Hel")))
        self.upstream.default = stalling()
        proxy = self.start("--drain-timeout", "100ms")
        stream = proxy.begin_chat(stream=True).reply()
        proxy.begin_chat(n=3)
        proxy.connect().send("GET", "/v1/models")
        self.upstream.wait_requests(5)
        self.terminate(proxy)
        self.assertEqual(proxy.process.wait(PATIENCE), 0)
        self.assertTrue(stream.read().cut or stream.error, str(stream))
        records = proxy.records(3)
        self.assertEqual(sorted(record["status"] for record in records), [200, 503, 503])
        for record in records:
            self.assertEqual((record["error"], record.get("client_left")), ("shutdown", None))
            self.assertIn("drain-timeout", record["error_detail"])


class UnderLoad(Case):
    def setUp(self):
        super().setUp()
        self.upstream.default = lambda call: call.answer(response(call.json["input"][0]["content"]))
        self.outcomes = []
        self.finished = threading.Event()

    def load(self, proxy):
        """Clients that connect for each request, and try again only if they were refused."""

        def work(worker):
            for number in itertools.count():
                if self.finished.is_set():
                    return
                text = f"{worker}-{number}"
                try:
                    reply = proxy.chat(text, stream=number % 2 == 0)
                    self.outcomes.append("served" if reply.text == text else str(reply))
                except ConnectionRefusedError:
                    self.finished.wait(0.005)
                except Exception as error:
                    self.outcomes.append(repr(error))

        self.workers = [threading.Thread(target=work, args=[at]) for at in range(8)]
        self.addCleanup(self.finished.set)
        for worker in self.workers:
            worker.start()

    def wait_progress(self, count):
        target = len(self.outcomes) + count
        wait_for(lambda: len(self.outcomes) >= target, "more requests")

    def assert_all_served(self):
        self.finished.set()
        for worker in self.workers:
            worker.join()
        self.assertEqual(
            collections.Counter(self.outcomes), {"served": len(self.upstream.requests)}
        )

    def test_restarts_lose_no_accepted_request(self):
        proxy = self.start()
        self.load(proxy)
        for _ in range(5):
            self.wait_progress(100)
            proxy.stop()
            proxy = self.start("--listen", f"127.0.0.1:{proxy.port}")
        self.wait_progress(100)
        self.assert_all_served()

    def test_a_canary_and_its_rollback_lose_no_request(self):
        def echo(call):
            if call.path.endswith("/responses"):
                call.answer(response(call.json["input"][0]["content"]))
                return
            whole = chat_completion(call.json["messages"][0]["content"])
            if not call.json["stream"]:
                call.send(whole)
                return
            whole |= {"object": "chat.completion.chunk", "usage": None}
            (choice,) = whole["choices"]
            choice["delta"] = choice.pop("message")
            call.send(b"data: %s\n\ndata: [DONE]\n\n" % as_bytes(whole), headers=EVENT_STREAM)

        def calls_with(share, reloads):
            self.write("next", rule + f"chat = {share}\n").rename(self.folder / "config.ini")
            proxy.wait_log("reloaded", reloads)
            self.wait_progress(100)
            return {(call.path, call.json["model"]) for call in self.upstream.requests[-50:]}

        self.upstream.default = echo
        rule = "[model *]\nrename = new-model\n"
        old, new = ("/v1/chat/completions", MODEL), ("/v1/responses", "new-model")
        proxy = self.start(config=rule + "chat = all\n")
        self.load(proxy)
        self.assertEqual(calls_with("50%", reloads=1), {old, new})
        self.assertEqual(calls_with("all", reloads=2), {old})
        self.assert_all_served()

    def test_reloads_good_and_bad_disturb_no_request(self):
        proxy = self.start(config="")
        self.load(proxy)
        for number in range(30):
            self.wait_progress(10)
            key = "rename" if number % 3 else "mistake"
            self.write("config.ini", f"upstream-key = k{number}\n[model *]\n{key} = m{number}")
            proxy.reload()
        self.assert_all_served()
        used = {(c.json["model"], c.headers["Authorization"]) for c in self.upstream.requests}
        used.discard((chat_request()["model"], None))
        self.assertGreater(len(used), 1)
        self.assertEqual({key for _, key in used}, {f"Bearer k{model[1:]}" for model, _ in used})
        self.assertEqual(len(used), len({model for model, _ in used}))

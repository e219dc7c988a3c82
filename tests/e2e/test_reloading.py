"""Changes to the config, key, certificate and capture files, with no signal."""

import os
import re
import shutil
import ssl
import threading
import time
from pathlib import Path

from harness import Case
from support.bodies import chat_request
from support.certificates import certificate
from support.client import CHAT
from support.program import run
from support.upstream import Gate
from support.waiting import wait_for


def renaming(model):
    return f"[model *]\nrename = {model}\n"


class Reloading(Case):
    def asked(self, proxy, **options):
        self.assertEqual(proxy.chat(**options).status, 200)
        return self.upstream.last.json["model"]

    def mount(self, version, **files):
        """Updates files as the kubelet does: each is a link through ..data, which is swapped."""
        (self.folder / version).mkdir()
        (self.folder / "..next").symlink_to(version)
        for name, text in files.items():
            self.write(f"{version}/{name}", text)
            if not (self.folder / name).is_symlink():
                (self.folder / name).symlink_to(f"..data/{name}")
        previous = (self.folder / "..data").resolve()
        (self.folder / "..next").rename(self.folder / "..data")
        if previous.name != "..data":
            shutil.rmtree(previous)


class Changes(Reloading):
    def test_a_kubernetes_volume_is_followed_from_swap_to_swap(self):
        rules = f"upstream-key-file = {self.folder}/key\n"
        self.mount("..1", rules=renaming("first") + rules, key="key-1")
        proxy = self.start("--config", self.folder / "rules")
        self.mount("..2", rules=renaming("second") + rules, key="key-1")
        proxy.wait_log("reloaded")
        self.assertEqual(self.asked(proxy), "second")
        self.mount("..3", rules=renaming("second") + rules, key="key-2")
        proxy.wait_log("reloaded", 2)
        proxy.chat()
        self.assertEqual(self.upstream.last.headers["Authorization"], "Bearer key-2")

    def test_an_edit_that_keeps_the_size_and_the_time_is_seen(self):
        keys = self.write("keys", "old")
        before = keys.stat()
        proxy = self.start("--client-keys-file", keys)
        keys.write_text("new")
        os.utime(keys, ns=(before.st_atime_ns, before.st_mtime_ns))
        proxy.wait_log("reloaded")
        replies = [proxy.chat(headers={"Authorization": f"Bearer {k}"}) for k in ("old", "new")]
        self.assertEqual([reply.status for reply in replies], [401, 200])

    def test_a_key_from_a_pipe_does_not_block_a_reload(self):
        os.mkfifo(pipe := self.folder / "pipe")
        threading.Thread(target=pipe.write_text, args=["piped"], daemon=True).start()
        proxy = self.start("--upstream-key-file", pipe, config="")
        self.write("config.ini", renaming("second"))
        proxy.wait_log("reloaded")
        self.assertEqual(self.asked(proxy), "second")
        self.assertEqual(self.upstream.last.headers["Authorization"], "Bearer piped")

    def test_a_moved_capture_file_is_replaced(self):
        path = self.folder / "capture.jsonl"
        proxy = self.start("--capture", path)
        for number, prompt in enumerate([lambda: wait_for(path.exists), proxy.reload]):
            proxy.chat(f"turn {number}")
            wait_for(lambda: path.read_text().endswith("\n"))
            path.rename(self.folder / str(number))
            prompt()
        proxy.chat("turn 2")
        proxy.stop()
        texts = [(self.folder / name).read_text() for name in ("0", "1", path.name)]
        self.assertEqual([re.findall(r"turn (\d)", text) for text in texts], [["0"], ["1"], ["2"]])

    def test_what_has_no_effect_is_logged(self):
        proxy = self.start(env={"C2R_CHAT": "all"}, config="")
        self.assertIn("C2R_CHAT is ignored", proxy.log)
        self.write("config.ini", renaming("new") + "[model old]\nchat = all\n")
        proxy.reload()
        proxy.wait_log("[model old] never applies")


class BadFiles(Reloading):
    def wait_for_polls(self, proxy, count):
        """The main thread wakes for nothing else, with carry-over off."""

        def wake_ups():
            status = Path(f"/proc/{proxy.process.pid}/status").read_text()
            return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)[1])

        proxy.wait_idle()
        target = wake_ups() + count
        wait_for(lambda: wake_ups() >= target, "the files to be polled")

    def test_a_failure_is_reported_once_and_tried_again(self):
        proxy = self.start("--carry-memory", 0, config=renaming("first"))
        self.write("config.ini", f"upstream-key-file = {self.folder}/later\n" + renaming("second"))
        proxy.wait_log("cannot read")
        self.wait_for_polls(proxy, 1)
        self.assertEqual(self.asked(proxy), "first")
        self.assertEqual(proxy.metric("config_last_reload_successful"), 0)
        self.write("next", "key").rename(self.folder / "later")
        proxy.wait_log("reloaded")
        self.assertEqual(self.asked(proxy), "second")
        self.assertEqual(proxy.metric("config_last_reload_successful"), 1)
        self.assertEqual(proxy.log.count("reload failed"), 1)

    def test_a_file_that_is_still_being_written_waits_for_its_writer(self):
        proxy = self.start(config=renaming("first"))
        with (self.folder / "config.ini").open("w") as file:
            print("[model other]\nrename = something-else", file=file, flush=True)
            proxy.wait_log("config.ini is still open for writing")
            self.assertEqual(self.asked(proxy), "first")
            file.write(renaming("second"))
        proxy.wait_log("reloaded")
        self.assertEqual(self.asked(proxy), "second")

    def test_a_key_file_that_never_settles_does_not_hold_up_the_rules(self):
        key = self.write("key", "token")
        proxy = self.start("--upstream-key-file", key, config=renaming("first"))
        self.write("config.ini", renaming("o3").rstrip())

        def has_reloaded():
            os.utime(key, ns=(0, time.time_ns() // 500_000_000 * 500_000_000))
            return "reloaded" in proxy.log

        wait_for(has_reloaded)
        self.assertEqual(self.asked(proxy), "o3")

    def test_a_truncated_file_that_parses_is_taken_only_on_a_signal(self):
        proxy = self.start(config=renaming("gpt-5-mini"))
        os.truncate(self.folder / "config.ini", len(renaming("gpt-5")) - 1)
        proxy.wait_log("config.ini looks cut short")
        self.assertEqual(self.asked(proxy), "gpt-5-mini")
        proxy.reload()
        self.assertEqual(self.asked(proxy), "gpt-5")

    def test_the_client_keys_are_removed_only_on_a_signal(self):
        proxy = self.start(config="upstream-key = held\nclient-keys = good\n")
        self.write("config.ini", "upstream-key = held\n")
        proxy.wait_log("client-keys would be removed; this change needs SIGHUP or a restart")
        self.assertEqual(proxy.chat().status, 401)
        proxy.reload()
        self.assertEqual(proxy.chat().status, 200)

    def test_an_emptied_key_file_leaves_the_old_keys(self):
        proxy = self.start("--client-keys-file", self.write("keys", "old\n"))
        self.write("keys", "")
        proxy.wait_log("the value holds no key")
        self.assertEqual(proxy.chat().status, 401)
        self.assertEqual(proxy.chat(headers={"Authorization": "Bearer old"}).status, 200)

    def test_a_proxy_that_has_refused_an_edit_is_still_healthy(self):
        proxy = self.start(config="")
        for mistake in "threds = 1\n{listen}", "{listen}[model", "{listen}[model *]\nchat = half":
            text = mistake.format(listen=f"listen = 127.0.0.1:{proxy.port}\n")
            path = self.write("config.ini", text)
            self.assertEqual(run("health", env={"C2R_CONFIG": str(path)}).stdout, "ready\n")

    def test_the_policy_judges_a_reload_as_it_does_a_start(self):
        proxy = self.start(config=renaming("first"))
        self.write("config.ini", "chat-endpoint = off\n[model *]\nchat = all\n")
        proxy.reload()
        self.assertRegex(proxy.log, "reload failed.*chat-endpoint")
        self.assertEqual(self.asked(proxy), "first")


class Certificates(Reloading):
    def setUp(self):
        super().setUp()
        self.first, self.second = certificate(), certificate("IP:127.0.0.1")
        self.install(self.first.cert, self.first.key)
        self.proxy = self.start("--tls-cert", self.folder / "c", "--tls-key", self.folder / "k")

    def install(self, cert, key):
        shutil.copy(cert, self.folder / "c")
        shutil.copy(key, self.folder / "k")

    def assert_serves(self, expected):
        for _ in range(4):  # they are spread over the threads
            with self.proxy.dial() as sock:
                served = sock.getpeercert(binary_form=True)
            self.assertEqual(served, ssl.PEM_cert_to_DER_cert(expected.cert.read_text()))

    def test_new_connections_get_a_new_certificate_and_open_ones_go_on(self):
        self.upstream.script(gate := Gate(first=4))
        client = self.proxy.connect()
        running = client.send("POST", CHAT, chat_request(stream=True)).reply()
        self.install(self.second.cert, self.second.key)
        self.proxy.wait_log("reloaded")
        self.assert_serves(self.second)
        gate.open()
        self.assertEqual(running.text, "Hello there")
        self.assertEqual(client.send("POST", CHAT, chat_request()).reply().text, "Hello there")

    def test_a_certificate_without_its_key_leaves_the_old_pair(self):
        self.install(self.second.cert, self.first.key)
        self.proxy.wait_log("not a PEM certificate and its unencrypted key")
        self.assert_serves(self.first)
        self.install(self.second.cert, self.second.key)
        self.proxy.reload()
        self.assert_serves(self.second)

    def test_renewals_leave_nothing_behind(self):
        before = self.proxy.descriptors()
        for each in [self.second, self.first] * 5:
            with self.proxy.dial():
                self.install(each.cert, each.key)
                self.proxy.reload()
            self.assert_serves(each)
        wait_for(lambda: self.proxy.descriptors() == before, "the descriptors to be closed")

"""Running the program: a subcommand to its end, or the proxy until it is stopped."""

import functools
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import threading
from pathlib import Path

from support.bodies import chat_request
from support.certificates import authority
from support.client import CHAT, Client
from support.kernel import is_idle, is_writable, unread_by_peer
from support.waiting import PATIENCE, wait_for

PROGRAM = os.path.abspath(os.environ.get("C2R_TEST_BIN", "build/chat2responses"))
SANITIZER_REPORT = re.compile(r"\w+Sanitizer|runtime error:")


@functools.cache
def is_sanitized():
    """Sanitizers hold on to memory, so its use says nothing about such a build."""
    return re.search(rb"__[at]san_init", Path(PROGRAM).read_bytes()) is not None


def environment(extra=None):
    """A nearly empty environment, so that the user's keys, proxies and options reach no test."""
    kept = {k: v for k, v in os.environ.items() if re.match(r"\w+SAN_OPTIONS|GCOV_|LLVM_PROF", k)}
    return {**kept, **(extra or {})}


def run(*arguments, stdin="", env=None):
    """Runs a subcommand, and returns its CompletedProcess with text output."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        input=stdin,
        env=environment(env),
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE,
    )
    assert done.returncode >= 0 and not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


class Proxy:
    """`serve` on a free loopback port, unless the flags name another place."""

    def __init__(self, upstream_url, *flags, env=None, descriptors=None, stdout=None):
        # Set as environment variables, so that a test's flags override them.
        usual = {"C2R_LISTEN": "127.0.0.1:0", "C2R_THREADS": "2", "C2R_UPSTREAM": upstream_url}
        limit = ["/bin/sh", "-c", f'ulimit -n {descriptors} && exec "$@"', "-"]
        self.process = subprocess.Popen(
            [*(limit if descriptors else []), PROGRAM, "serve", *map(str, flags)],
            env=environment({**usual, **(env or {})}),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
        )
        self.lines = []
        self.abandons_log = False  # if set, the log's pipe is closed after the next line
        self.reading_log = threading.Event()  # clear it to let the log's pipe fill up
        self.reading_log.set()
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()
        self._clients = []
        self._stopped = False
        wait_for(lambda: "listening on" in self.log or not self._reader.is_alive(), "the start")
        if not (found := re.search(r"listening on (\S+),", self.log)):
            raise AssertionError(f"the proxy exited with {self.process.wait()}:\n{self.log}")
        self.origin = found[1]
        self.url = f"{self.origin}/v1"
        self.port = None if self.origin.startswith("unix:") else int(self.origin.split(":")[-1])

    def _read_log(self):
        with self.process.stderr as log:
            for line in log:
                self.keep_line(line.decode())
                self.reading_log.wait()
                if self.abandons_log:
                    return

    def keep_line(self, line):
        self.lines.append(line)

    @property
    def log(self):
        return "".join(self.lines)

    def wait_log(self, text, count=1):
        wait_for(lambda: self.log.count(text) >= count, f"{text!r} in the log")

    def records(self, count):
        """The requests' lines in a JSON log, once there are at least `count`."""
        self.wait_log('"method":', count)
        return [each for each in map(json.loads, list(self.lines)) if "method" in each]

    def dial(self):
        if self.port is None:
            sock = socket.socket(socket.AF_UNIX)
            sock.settimeout(PATIENCE)
            sock.connect(self.origin.removeprefix("unix:"))
            return sock
        sock = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.origin.startswith("https:"):
            context = ssl.create_default_context(cafile=authority())
            return context.wrap_socket(sock, server_hostname="127.0.0.1")
        return sock

    def connect(self):
        """A connection that lasts until the test closes it or ends."""
        self._clients.append(client := Client(self.dial()))
        return client

    def request(self, method, target, body=None, headers=None):
        """A whole exchange, on a connection of its own."""
        with Client(self.dial()) as client:
            return client.send(method, target, body, headers).reply().read()

    def get(self, target, headers=None):
        return self.request("GET", target, headers=headers)

    def chat(self, text="Hi", headers=None, **fields):
        return self.request("POST", CHAT, chat_request(text, **fields), headers)

    def begin_chat(self, text="Hi", headers=None, **fields):
        """Sends a Chat request, and returns its connection without waiting."""
        return self.connect().send("POST", CHAT, chat_request(text, **fields), headers)

    def metric(self, name, **labels):
        """The sum of the series of chat2responses_NAME that have these labels."""
        pattern = rf"^chat2responses_{name}(\{{.*\}})? (\S+)$"
        series = re.findall(pattern, self.get("/metrics").body.decode(), re.MULTILINE)
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        return sum(float(value) for has, value in series if all(each in has for each in wanted))

    def wait_metric(self, name, value, **labels):
        wait_for(lambda: self.metric(name, **labels) == value, f"{name}{labels} to be {value}")

    def wait_idle(self):
        """Waits until the proxy has done all it can with the bytes that have reached it."""
        wait_for(lambda: is_idle(self.process.pid), "the proxy to be idle")

    def wait_backpressure(self, sock):
        """Waits until `sock` can send no more, because the proxy has stopped reading from it."""

        def has_stopped_reading():
            unread = not is_writable(sock) and unread_by_peer(sock)
            return unread and is_idle(self.process.pid) and unread_by_peer(sock) == unread

        wait_for(has_stopped_reading, "the proxy to stop reading")

    def memory(self, field="VmRSS"):
        """Resident bytes now, or with "VmHWM" at their peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def reload(self):
        """Sends SIGHUP, and waits for the log to say how it went."""
        before = len(self.lines)
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: re.search("reload(ed| failed)", "".join(self.lines[before:])), "a reload")

    def stop(self):
        """Ends it with SIGTERM. Anything but a clean exit fails the test."""
        if self._stopped:
            return
        self._stopped = True
        for client in self._clients:
            client.close()
        self.process.terminate()
        self.reading_log.set()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.wait()
            self._reader.join()
        if self.process.returncode != 0 or SANITIZER_REPORT.search(self.log):
            others = "".join(line for line in self.lines if '"method":' not in line)
            raise AssertionError(f"the proxy exited with {self.process.returncode}:\n{others}")

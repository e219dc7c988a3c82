"""The base of the end-to-end tests: the real program between a client and a scripted upstream.

    class Example(Case):
        def test_text(self):
            self.upstream.script(response("Hello"))
            self.assertEqual(self.start("--on-loss", "refuse").chat("Hi").text, "Hello")
            self.assertEqual(self.upstream.last.path, "/v1/responses")

`support.bodies` builds requests, replies and events; `support.upstream` scripts the other side;
`support.client` reads replies; `support.program` runs the program.
"""

import functools
import tempfile
import unittest
from pathlib import Path

from support.program import Proxy, is_sanitized
from support.upstream import Upstream

KB = 1024
MB = 1024 * KB


def in_both_forms(test):
    """Runs `test(self, stream)` plain and streamed, each time with a fresh upstream and proxy."""

    @functools.wraps(test)
    def both(self):
        for stream in (False, True):
            with self.subTest(stream=stream):
                self.setUp()
                test(self, stream)

    return both


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.upstream = self.new_upstream()

    def new_upstream(self, default=None, certificate=None):
        upstream = Upstream(default, certificate)
        self.addCleanup(upstream.stop)
        return upstream

    def start(self, *flags, upstream=None, config=None, **options):
        """Starts a proxy in front of `self.upstream` or the URL given. `config` is INI text."""
        if config is not None:
            flags = (*flags, "--config", self.write("config.ini", config))
        proxy = Proxy(upstream or self.upstream.url, *flags, **options)
        self.addCleanup(proxy.stop)
        return proxy

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path

    def assert_error(self, reply, status, **fields):
        """The reply is an error in OpenAI's envelope. Returns its message."""
        self.assertEqual(reply.read().status, status, str(reply))
        self.assertEqual(reply.headers.get_content_type(), "application/json")
        self.assertLessEqual({"message", "type", "param", "code"}, set(reply.error))
        self.assertEqual({key: reply.error[key] for key in fields}, fields)
        return reply.error["message"]

    def assert_failed_late(self, reply):
        """The stream began, then ended in one error and with no finish. Returns the error."""
        self.assertEqual(reply.read().status, 200, str(reply))
        *chunks, last = reply.chunks
        self.assertIn("error", last, str(reply))
        self.assertFalse([c for chunk in chunks for c in chunk["choices"] if c["finish_reason"]])
        return last["error"]

    def assert_recovers(self, proxy):
        """No request or memory is still counted as in flight, and the next request works."""
        proxy.wait_metric("requests_in_flight", 0)
        proxy.wait_metric("in_flight_bytes", 0)
        self.assertEqual(proxy.chat().text, "Hello there")

    def assert_peak_memory_below(self, proxy, limit):
        if not is_sanitized():
            self.assertLess(proxy.memory("VmHWM"), limit)

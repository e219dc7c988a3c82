"""Running the programs of tests/sdk, which scripts/install-clients builds."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.upstream import Upstream, rejecting
from support.waiting import PATIENCE

ROOT = Path(__file__).resolve().parents[3]
BUILT = ROOT / "build-tools" / "clients"

# These turn off telemetry, version checks and the download of price lists.
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
}


class Program:
    def __init__(self, needs, *command):
        self.needs = needs
        self.command = command

    def require(self):
        if not self.needs.exists():
            raise unittest.SkipTest("the client libraries need scripts/install-clients")

    def run(self, url, *arguments):
        """Runs the program against the API at `url`, and returns its CompletedProcess.

        Its HTTP proxy for every other host is a server that refuses, and a request there fails the
        test. Its home is an empty folder, so that no answer comes from a cache.
        """
        self.require()
        elsewhere = Upstream(rejecting("", 403))
        with tempfile.TemporaryDirectory() as home:
            env = {
                "PATH": os.environ["PATH"],
                "HOME": home,
                "OPENAI_BASE_URL": url,
                "OPENAI_API_KEY": "test-key",
                **proxy_variables(elsewhere.port),
                **OFFLINE,
            }
            try:
                done = subprocess.run(
                    [*self.command, *arguments],
                    cwd=home,
                    env=env,
                    capture_output=True,
                    encoding="utf-8",
                    timeout=4 * PATIENCE,
                )
            finally:
                elsewhere.stop()
        targets = [call.target for call in elsewhere.requests]
        assert not targets, f"the client tried to reach {targets}"
        return done


def proxy_variables(port):
    properties = (f"-D{s}.proxyHost=127.0.0.1 -D{s}.proxyPort={port}" for s in ("http", "https"))
    return {
        "http_proxy": f"http://127.0.0.1:{port}",
        "https_proxy": f"http://127.0.0.1:{port}",
        "no_proxy": "127.0.0.1",
        "NODE_USE_ENV_PROXY": "1",
        "JDK_JAVA_OPTIONS": " ".join(properties),
    }


def python(file, *arguments, environment="current"):
    interpreter = BUILT / "python" / environment / "bin" / "python"
    return Program(interpreter, interpreter, ROOT / "tests" / "sdk" / "python" / file, *arguments)


def node(file):
    return Program(BUILT / "node", "node", BUILT / "node" / file)


def java(name, main):
    folder = BUILT / "java" / name
    options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]
    return Program(folder, "java", *options, "-classpath", f"{folder}:{folder}/*", main)


def native(path):
    return Program(BUILT / path, BUILT / path)

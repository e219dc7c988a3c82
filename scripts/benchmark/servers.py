"""Starts the stand-in upstream and the servers under test, and reads what the kernel counts."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

HERE = Path(__file__).parent


class Failure(Exception):
    """A run whose figures cannot be trusted."""


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    tls: bool = False

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}/v1"

    def get(self, path: str, context: ssl.SSLContext | None = None) -> bytes:
        handlers = urllib.request.HTTPSHandler(context=context), urllib.request.ProxyHandler({})
        url = self.url.removesuffix("/v1") + path
        with urllib.request.build_opener(*handlers).open(url) as reply:
            return bytes(reply.read())

    def cpu(self) -> float:
        """Seconds of user and system time, over all threads, from the process's CPU clock."""
        return time.clock_gettime(~self.pid << 3 | 2)  # the id that clock_getcpuclockid() gives

    def memory(self, field: str = "VmRSS") -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024


Running = AbstractContextManager[Server]
Starter = Callable[[Server], Running]  # starts a server in front of the given upstream


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class Rig:
    program: Path
    standin_program: Path
    floor_program: Path
    litellm_program: Path | None
    scratch: Path
    server_core: int
    load_core: int
    rounds: int
    seconds: int

    @property
    def certificate(self) -> Path:
        """A self-signed certificate for loopback. Its key is in the same file."""
        path = self.scratch / "certificate.pem"
        if not path.exists():
            options = "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
            names = "-addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout -"
            command = ["openssl", "req", *options.split(), *names.split()]
            path.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
        return path

    @contextmanager
    def run(
        self, core: int, port: int, *command: object, tls: bool = False, **environment: str
    ) -> Iterator[Server]:
        log = self.scratch / f"{port}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                ["taskset", "-c", str(core), *map(str, command)],
                env={"PATH": os.environ["PATH"], "HOME": str(self.scratch), **environment},
                cwd=self.scratch,
                stdout=output,
                stderr=output,
            )
        try:
            deadline = time.monotonic() + 120
            while not is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise Failure(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.0005)
            yield Server(process.pid, port, tls)
        finally:
            process.kill()
            process.wait()
            log.unlink()

    def configure(self, template: str, **values: object) -> Path:
        path = self.scratch / template
        path.write_text(Template((HERE / template).read_text()).substitute(values))
        return path

    def standin(self, tls: bool = False) -> Running:
        port = free_port()
        identity = [self.certificate] * 2 if tls else []
        return self.run(self.load_core, port, self.standin_program, port, *identity, tls=tls)

    def counted(self, standin: Server, what: str) -> int:
        """How many "connections" or "exports" the stand-in has had."""
        context = ssl.create_default_context(cafile=self.certificate)
        return int(standin.get(f"/{what}", context))

    def proxy(
        self, upstream: Server, environment: Mapping[str, str] | None = None, /, **options: object
    ) -> Running:
        port = free_port()
        options = {"threads": 1, "access_log": "off", "upstream": upstream.url, **options}
        if upstream.tls:
            options["ca_file"] = self.certificate
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        command = (self.program, "serve", f"--listen=127.0.0.1:{port}", *flags)
        return self.run(self.server_core, port, *command, tls=False, **environment or {})

    def rule(self, setting: str) -> Path:
        """A config file whose one rule applies the setting to every model."""
        path = self.scratch / f"{setting}.ini"
        path.write_text(f"[model *]\n{setting}\n")
        return path

    def store(self, *settings: object) -> Running:
        if not (program := shutil.which("valkey-server") or shutil.which("redis-server")):
            raise Failure("it takes valkey-server or redis-server")
        port = free_port()
        options = ("--bind", "127.0.0.1", "--port", port, "--save", "", *settings)
        return self.run(self.load_core, port, program, *options)

    @contextmanager
    def cluster(self) -> Iterator[Server]:
        """Three shards. It gives the first, which does not have the proxy's slot."""
        client = shutil.which("valkey-cli") or "redis-cli"
        with ExitStack() as stack:
            nodes = []
            for _ in range(3):
                bus = free_port()
                settings = f"--cluster-enabled yes --cluster-port {bus} --cluster-config-file {bus}"
                nodes.append(stack.enter_context(self.store(*settings.split())))
            addresses = [f"127.0.0.1:{node.port}" for node in nodes]
            create = [client, "--cluster", "create", *addresses, "--cluster-yes"]
            subprocess.run(create, check=True, capture_output=True)
            deadline = time.monotonic() + 60
            for node in nodes:
                info = [client, "-p", str(node.port), "cluster", "info"]
                while b"cluster_state:ok" not in subprocess.check_output(info):
                    if time.monotonic() > deadline:
                        raise Failure("the cluster did not form")
                    time.sleep(0.1)
            yield nodes[0]

    def floor(self, upstream: Server) -> Running:
        port = free_port()
        url = f"{upstream.url}/responses"
        return self.run(self.server_core, port, self.floor_program, port, url)

    def nginx(self, upstream: Server) -> Running:
        port = free_port()
        config = self.configure(
            "nginx.conf",
            port=port,
            upstream_port=upstream.port,
            scheme="https" if upstream.tls else "http",
            certificate=self.certificate,
        )
        # Otherwise glibc returns each large body's pages to the kernel, which doubles nginx's cost.
        tunables = f"glibc.malloc.mmap_threshold={2**25}:glibc.malloc.trim_threshold={2**28}"
        command = ("nginx", "-e", "stderr", "-p", self.scratch, "-c", config)
        return self.run(self.server_core, port, *command, tls=False, GLIBC_TUNABLES=tunables)

    def litellm(self, upstream: Server) -> Running:
        # LiteLLM imports its single sign-on package, which conda-forge lacks, and never uses it.
        stub = self.scratch / "stubs" / "fastapi_sso" / "sso"
        stub.mkdir(parents=True, exist_ok=True)
        (stub / "base.py").write_text("DiscoveryDocument = OpenID = dict\n")
        (stub / "microsoft.py").write_text("MicrosoftSSO = dict\n")
        no_access_log = self.scratch / "logging.json"
        no_access_log.write_text('{"version": 1}')
        fetched = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES")
        port = free_port()
        return self.run(
            self.server_core,
            port,
            self.litellm_program,
            f"--config={self.configure('litellm.yaml', upstream=upstream.url)}",
            "--host=127.0.0.1",
            f"--port={port}",
            "--telemetry=False",
            f"--log_config={no_access_log}",
            tls=False,
            PYTHONPATH=str(self.scratch / "stubs"),
            LITELLM_LOG="ERROR",
            **{f"LITELLM_LOCAL_{name}": "True" for name in fetched},
        )

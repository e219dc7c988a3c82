"""Real Valkey or Redis servers on loopback ports, alone or as a cluster."""

import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import unittest

from support.certificates import authority, certificate
from support.waiting import PATIENCE, wait_for

SERVER = shutil.which("valkey-server") or shutil.which("redis-server")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Redis:
    """Runs until `kill()`. `tls` is True, or the certificate to present."""

    def __init__(self, password=None, tls=False, **settings):
        if not SERVER:
            raise unittest.SkipTest("neither valkey-server nor redis-server is installed")
        self.password = password
        self.settings = {name.replace("_", "-"): value for name, value in settings.items()}
        self.certificate = certificate() if tls is True else tls
        self.port = free_port()
        self.url = f"{'rediss' if tls else 'redis'}://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        """Starts it, empty, on the same port as before."""
        options = {"bind": "127.0.0.1", "port": self.port, "save": "", **self.settings}
        if self.certificate:
            options |= {"port": 0, "tls-port": self.port, "tls-auth-clients": "no"}
            options |= {"tls-cert-file": self.certificate.cert}
            options |= {"tls-key-file": self.certificate.key}
        if self.password:
            options["requirepass"] = self.password
        flags = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
        self._folder = tempfile.TemporaryDirectory()
        self.process = subprocess.Popen(
            [SERVER, *flags], cwd=self._folder.name, stdout=subprocess.DEVNULL
        )
        wait_for(self._is_listening, "the store to start")

    def _is_listening(self):
        assert self.process.poll() is None, "the store could not start"
        with socket.socket() as sock:
            return sock.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    def freeze(self):
        """It keeps its connections, but answers nothing until `thaw()`."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def command(self, *words, database=0):
        """Returns the reply: bytes, an integer, a list or None."""
        sock = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        if self.certificate:
            context = ssl.create_default_context(cafile=authority())
            context.check_hostname = False
            sock = context.wrap_socket(sock)
        greeting = [("AUTH", self.password)] if self.password else []
        with sock, sock.makefile("rb") as reader:
            for each in [*greeting, ("SELECT", database), words]:
                sock.sendall(encode(each))
                reply = read_reply(reader)
            return reply


class Cluster:
    """Three primaries that share the slots. The options are those of `Redis`."""

    SLOTS = 16384

    def __init__(self, add_cleanup, **options):
        self.add_cleanup = add_cleanup
        self.options = {"cluster_enabled": "yes", "cluster_node_timeout": 1000, **options}
        self.options |= {"repl_diskless_sync_delay": 0, "cluster_replica_validity_factor": 0}
        if options.get("tls"):
            self.options |= {"tls_cluster": "yes", "tls_ca_cert_file": authority()}
        self.nodes = []
        for number in range(3):
            node = self.add_node()
            slots = range(self.SLOTS * number // 3, self.SLOTS * (number + 1) // 3)
            node.command("CLUSTER", "ADDSLOTS", *slots)
        self.slot = self.nodes[0].command("CLUSTER", "KEYSLOT", "c2r:{carry}")
        self.owner = self.nodes[self.slot * 3 // self.SLOTS]
        self.others = [node for node in self.nodes if node is not self.owner]
        self.wait_until_whole()

    def add_node(self):
        node = Redis(cluster_port=free_port(), **self.options)
        self.add_cleanup(node.kill)
        node.id = node.command("CLUSTER", "MYID")
        for known in self.nodes:
            known.command("CLUSTER", "MEET", "127.0.0.1", node.port, node.settings["cluster-port"])
        self.nodes.append(node)
        return node

    def wait_until_whole(self):
        def is_whole(node):
            listed = node.command("CLUSTER", "NODES")
            knows_all = all(each.id in listed for each in self.nodes)
            return knows_all and b"cluster_state:ok" in node.command("CLUSTER", "INFO")

        wait_for(lambda: all(map(is_whole, self.nodes)), "the cluster to be whole")

    def add_replica(self):
        """Returns a new replica of the slot's owner, once every node knows it as that."""
        node = self.add_node()
        self.wait_until_whole()
        node.command("CLUSTER", "REPLICATE", self.owner.id)
        wait_for(
            lambda: all(each.command("CLUSTER", "REPLICAS", self.owner.id) for each in self.nodes),
            "the replica to be known",
        )
        wait_for(lambda: b"master_link_status:up" in node.command("INFO"), "the replica to load")
        return node

    def begin_migration(self, target):
        target.command("CLUSTER", "SETSLOT", self.slot, "IMPORTING", self.owner.id)
        self.owner.command("CLUSTER", "SETSLOT", self.slot, "MIGRATING", target.id)

    def migrate(self, target, count):
        password = ("AUTH", target.password) if target.password else ()
        names = self.owner.command("CLUSTER", "GETKEYSINSLOT", self.slot, count)
        self.owner.command(
            "MIGRATE", "127.0.0.1", target.port, "", 0, 60000, *password, "KEYS", *names
        )

    def end_migration(self, target):
        self.migrate(target, 1_000_000)
        for node in dict.fromkeys((target, *self.nodes)):
            node.command("CLUSTER", "SETSLOT", self.slot, "NODE", target.id)
        self.owner = target


def encode(words):
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


def read_reply(reader):
    kind, rest = reader.read(1), reader.readline().rstrip()
    assert kind != b"-", rest
    if kind == b"*":
        return [read_reply(reader) for _ in range(int(rest))]
    if kind == b"$":
        return None if int(rest) < 0 else reader.read(int(rest) + 2)[:-2]
    return int(rest) if kind == b":" else rest

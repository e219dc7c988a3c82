"""What Linux knows about a process and its sockets. Tests wait on these facts, not on a pause."""

import re
import select
from pathlib import Path


def is_readable(sock):
    return _is_ready(sock, select.POLLIN)


def is_writable(sock):
    return _is_ready(sock, select.POLLOUT)


def _is_ready(sock, event):
    poller = select.poll()
    poller.register(sock, event)
    return bool(poller.poll(0))


def unread_by_peer(sock):
    """How many bytes have reached the other end of a loopback connection and not yet been read."""
    near, far = sock.getsockname()[1], sock.getpeername()[1]
    row = rf":{far:04X} \w+:{near:04X} 01 \w+:(\w+)"  # local, remote, established, send:receive
    found = re.search(row, Path("/proc/net/tcp").read_text())
    return int(found[1], 16) if found else 0


def is_idle(pid):
    """Whether every thread is blocked. One that is waiting for a free core does not count."""
    try:
        stats = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat")]
    except (FileNotFoundError, ProcessLookupError):  # a thread has just ended
        return False
    return all(stat.rpartition(")")[2].split()[0] == "S" for stat in stats)


def has_pending_signal(pid):
    """Whether the process has been sent a signal that it has not yet taken."""
    return int(re.search(r"ShdPnd:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1], 16) != 0

"""A relay between a client and the proxy, which shows a test what the two say to each other."""

import contextlib
import socket
import threading


class Tap:
    def __init__(self, port):
        self.requests = bytearray()
        self.replies = bytearray()
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/v1"
        threading.Thread(target=self._accept, daemon=True).start()

    def __str__(self):
        return (self.requests + b"\n" + self.replies).decode(errors="replace")

    def stop(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with client, socket.create_connection(self._target) as proxy:
            back = threading.Thread(target=copy, args=[proxy, client, self.replies], daemon=True)
            back.start()
            copy(client, proxy, self.requests)
            back.join()


def copy(source, sink, record):
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            record.extend(data)
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)

"""An HTTP client that sends exactly what it is told to, and reads Chat replies of either form."""

import functools
import http.client
import json

from support.bodies import as_bytes
from support.upstream import reset

CHAT = "/v1/chat/completions"


def request_bytes(method, target, body=None, headers=None, version="HTTP/1.1"):
    """A header whose value is None is left out."""
    fields = {"Host": "localhost"}
    if body is not None:
        body = as_bytes(body)
        fields |= {"Content-Type": "application/json", "Content-Length": len(body)}
    fields |= headers or {}
    lines = [f"{name}: {value}" for name, value in fields.items() if value is not None]
    head = "\r\n".join([f"{method} {target} {version}", *lines, "", ""])
    return head.encode("latin-1") + (body or b"")


class Client:
    """One connection."""

    def __init__(self, sock):
        self.socket = sock
        self.reader = sock.makefile("rb")
        self._method = "GET"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def raw(self, data):
        self.socket.sendall(data)
        return self

    def chunk(self, data):
        return self.raw(b"%x\r\n%s\r\n" % (len(data), data))

    def send(self, method, target, body=None, headers=None, version="HTTP/1.1"):
        self._method = method
        return self.raw(request_bytes(method, target, body, headers, version))

    def reply(self):
        """Waits for the next reply's head. Its body is read on demand."""
        return Reply(self.reader, self._method)

    def is_closed_by_peer(self):
        """Waits for a close, and is false if more bytes come instead."""
        try:
            return self.reader.read1(1) == b""
        except ConnectionError:
            return True

    def close(self):
        self.reader.close()
        self.socket.close()

    def reset(self):
        reset(self.socket)
        self.close()


class Reply:
    def __init__(self, reader, method):
        if not (line := reader.readline()):
            raise ConnectionError("closed without a reply")
        self.status = int(line.split()[1])
        self.headers = http.client.parse_headers(reader)
        self.cut = False  # the body ended before its framing said it would
        self.body = bytearray()  # as far as it has been read
        self._reader = reader
        has_body = method != "HEAD" and self.status not in (100, 204, 304)
        self.pieces = self._pieces() if has_body else iter(())

    def _exactly(self, size):
        while size:
            if not (piece := self._reader.read1(min(size, 1 << 20))):
                raise ConnectionError
            size -= len(piece)
            yield piece

    def _pieces(self):
        try:
            if self.headers["Transfer-Encoding"] == "chunked":
                size = None
                while size != 0:
                    if not (line := self._reader.readline()):
                        raise ConnectionError
                    size = int(line, 16)
                    yield from self._exactly(size)
                    self._reader.readline()
            elif "Content-Length" in self.headers:
                yield from self._exactly(int(self.headers["Content-Length"]))
            else:
                yield from iter(self._reader.read1, b"")
        except ConnectionError:
            self.cut = True

    def read_until(self, text, count=1):
        while self.body.count(text.encode()) < count:
            if (piece := next(self.pieces, None)) is None:
                raise AssertionError(f"the reply ended without {text!r}: {self}")
            self.body += piece
        return self

    def read(self):
        for piece in self.pieces:
            self.body += piece
        return self

    def __str__(self):
        return f"{self.status} {bytes(self.body[-600:])}"

    @property
    def is_stream(self):
        return self.headers.get_content_type() == "text/event-stream"

    @property
    def json(self):
        return json.loads(self.read().body)

    @property
    def changes(self):
        listed = self.headers.get("X-Chat2Responses-Changes", "")
        return dict(each.split("=") for each in listed.split(", ") if each)

    @property
    def lines(self):
        return [line for line in self.read().body.decode().split("\n") if line]

    @property
    def chunks(self):
        data = (line[6:] for line in self.lines if line.startswith("data: "))
        return [json.loads(each) for each in data if each != "[DONE]"]

    @property
    def error(self):
        """The error in a plain body, or in the last event of a stream."""
        return (self.chunks[-1] if self.is_stream else self.json).get("error")

    @functools.cached_property
    def completion(self):
        """The Chat completion of a reply that succeeded, put together if it was streamed."""
        self.read()
        assert self.status == 200 and not self.cut and not self.error, str(self)
        if not self.is_stream:
            return self.json
        assert self.lines[-1] == "data: [DONE]", str(self)
        return assemble(self.chunks)

    @property
    def choice(self):
        return self.completion["choices"][0]

    @property
    def message(self):
        return self.choice["message"]

    @property
    def text(self):
        return self.message["content"]


def merge(whole, delta):
    for key, value in delta.items():
        if key == "tool_calls":
            calls = whole.setdefault(key, [])
            for call in value:
                if call["index"] == len(calls):
                    calls.append({})
                merge(calls[call["index"]], {k: v for k, v in call.items() if k != "index"})
        elif isinstance(value, dict):
            merge(whole.setdefault(key, {}), value)
        elif whole.get(key) is None:
            whole[key] = value
        elif value is not None:
            whole[key] += value


def assemble(chunks):
    """Joins chunks as an SDK does, and checks that each choice ends exactly once."""
    whole = {"id": chunks[0]["id"], "model": chunks[0]["model"]}
    choices = {}
    for chunk in chunks:
        assert (chunk["object"], chunk["id"]) == ("chat.completion.chunk", whole["id"]), chunk
        if chunk.get("usage"):
            whole["usage"] = chunk["usage"]
        for part in chunk["choices"]:
            empty = {"index": part["index"], "message": {"content": None}}
            choice = choices.setdefault(part["index"], empty)
            assert not choice.get("finish_reason"), f"a chunk after the finish: {chunk}"
            merge(choice["message"], part["delta"])
            choice["finish_reason"] = part["finish_reason"]
    assert choices and all(each["finish_reason"] for each in choices.values()), choices
    return {**whole, "choices": [choices[index] for index in sorted(choices)]}

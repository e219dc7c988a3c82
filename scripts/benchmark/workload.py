"""A request, the reply that it asks for from the stand-in, and the check of that reply."""

import http.client
import io
import json
import re
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from .bodies import Json, chat, encode
from .servers import Failure

CHANGES_HEADER = "X-Chat2Responses-Changes"


@dataclass(frozen=True)
class Workload:
    title: str = ""
    make: Callable[[], Json] = chat
    extra: Json = field(default_factory=dict)  # more fields for the request
    escape: bool = False  # write all but ASCII as \u escapes
    path: str = "/v1/chat/completions"
    connections: int = 1
    max_requests: int = 0  # in a round; 0 for as many as there is time for

    words: int = 60
    stream: bool = False
    gap_ms: int = 0
    reply_spec: str = ""  # more settings for the X-Standin header
    reported: str = ""  # a change that the proxy must report, to show that a feature was used

    @cached_property
    def request(self) -> bytes:
        streaming = {"stream": True, "stream_options": {"include_usage": True}}
        body = encode(self.make() | self.extra | (streaming if self.stream else {}), self.escape)
        reply_spec = (
            f"words={self.words} stream={self.stream:d} gap={self.gap_ms} {self.reply_spec}"
        )
        head = (
            f"POST {self.path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: application/json\r\n"
            "Authorization: Bearer benchmark\r\nUser-Agent: chat2responses-bench\r\n"
            f"X-Standin: {reply_spec.strip()}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        return head.encode() + body

    def verify(self, reply: http.client.HTTPResponse) -> bytes:
        """Returns the body if it has every word, and if the request reached the upstream."""
        reply.begin()
        body = reply.read()
        if reply.status == 200 and self.reported in reply.getheader(CHANGES_HEADER, ""):
            text = "".join(piece for each in documents(body) for piece in pieces_of_text(each))
            # The stand-in counts four bytes as a token. Re-encoding may halve a request.
            arrived = total_tokens(body) * 4 > len(self.request) / 3
            if arrived and "This canned" in text and len(text.split()) == self.words:
                return body
        raise Failure(f"wrong reply to '{self.title}': {reply.status} {body[-600:]!r}")

    def verify_bytes(self, received: bytes) -> None:
        self.verify(http.client.HTTPResponse(cast(socket.socket, Recording(received))))


@dataclass
class Recording:
    """Lets http.client parse received bytes as if it were reading them from a socket."""

    received: bytes

    def makefile(self, _mode: str) -> io.BytesIO:
        return io.BytesIO(self.received)


def usage_marker(body: bytes) -> str:
    found: list[bytes] = re.findall(rb'"total_tokens": ?\d+', body)
    return found[-1].decode() if found else ""


def total_tokens(body: bytes) -> int:
    return int(usage_marker(body).partition(":")[2] or 0)


def documents(body: bytes) -> list[Json]:
    return [json.loads(text) for text in re.findall(rb"(?m)^data: ({.*)", body) or [body]]


def pieces_of_text(document: Json) -> Iterator[str]:
    """The first answer's text or arguments, from an object or event of either API."""
    yield document.get("delta", "")
    for item in document.get("output", []):
        yield from (part["text"] for part in item.get("content", []))
    for choice in document.get("choices", []):
        if choice["index"] == 0:
            message = choice.get("message") or choice["delta"]
            yield message.get("content") or ""
            yield from (call["function"]["arguments"] for call in message.get("tool_calls") or [])

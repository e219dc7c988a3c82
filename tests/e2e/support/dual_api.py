"""A loopback upstream with both APIs, scripted by the tests of compare and shadow traffic."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    """An answer, which is sent in the form of whichever API asked."""

    text: str = ""
    refusal: str = ""
    call: tuple = ()  # name, arguments
    cut: bool = False  # whether the token limit cut it off
    tokens: int = 3  # of the completion
    pause: float = 0  # seconds between the first event of a stream and its first output


@dataclass
class Raw:
    status: int
    body: str
    headers: dict = field(default_factory=dict)


def error(status, message="It failed.", headers=None):
    return Raw(status, json.dumps({"error": {"message": message}}), headers or {})


@dataclass
class Call:
    side: str  # "old" for the Chat endpoint, "new" for the Responses endpoint
    body: dict
    headers: object
    at: float
    query: str

    @property
    def model(self):
        return self.body["model"]


def ask(model, text="Hello", **fields):
    """A Chat request. Tests tell requests apart by their model."""
    return {"model": model, "messages": [{"role": "user", "content": text}], **fields}


def chat_reply(say, stream):
    message = {"role": "assistant", "content": say.text or None, "refusal": say.refusal or None}
    if say.call:
        function = {"name": say.call[0], "arguments": say.call[1]}
        message["tool_calls"] = [{"index": 0, "id": "c", "type": "function", "function": function}]
    finish = "length" if say.cut else "tool_calls" if say.call else "stop"
    usage = {"prompt_tokens": 7, "completion_tokens": say.tokens, "total_tokens": 7 + say.tokens}
    if not stream:
        return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}
    return [
        {"choices": [{"index": 0, "delta": {"role": "assistant", "content": ""}}]},
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ]


def responses_reply(say, stream):
    part = {"type": "output_text", "text": say.text}
    if say.refusal:
        part = {"type": "refusal", "refusal": say.refusal}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
    if say.call:
        item = {
            "type": "function_call",
            "call_id": "c",
            "name": say.call[0],
            "arguments": say.call[1],
        }
    start = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    response = {
        **start,
        "status": "incomplete" if say.cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.cut else None,
        "output": [item],
        "usage": {"input_tokens": 7, "output_tokens": say.tokens, "total_tokens": 7 + say.tokens},
    }
    if not stream:
        return response
    return [
        {"type": "response.created", "response": {**start, "status": "in_progress"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response." + response["status"], "response": response},
    ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send(404, {}, ["{}"])  # to the question of what server this is

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, _, query = self.path.partition("?")
        side = {"/v1/chat/completions": "old", "/v1/responses": "new"}[path.removeprefix("/openai")]
        call = Call(side, body, self.headers, time.monotonic(), query)
        self.server.calls.append(call)
        answer = self.server.answer(call)
        if isinstance(answer, Raw):
            return self.send(answer.status, answer.headers, [answer.body])
        reply = (chat_reply if side == "old" else responses_reply)(answer, body.get("stream"))
        if not body.get("stream"):
            return self.send(200, {}, [json.dumps(reply)])
        events = [f"data: {json.dumps(event)}\n\n" for event in reply]
        pieces = [events[0], "".join(events[1:]) + ("data: [DONE]\n\n" if side == "old" else "")]
        return self.send(200, {"Content-Type": "text/event-stream"}, pieces, answer.pause)

    def send(self, status, headers, pieces, pause=0):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len("".join(pieces).encode())))
        self.end_headers()
        for index, piece in enumerate(pieces):
            if index:
                time.sleep(pause)
            self.wfile.write(piece.encode())


class DualApiServer(ThreadingHTTPServer):
    """`answer` takes a Call and returns a Say or a Raw. It lasts as long as the test."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, test, answer=lambda call: Say("Hi")):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.calls = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)

    def handle_error(self, request, client_address):
        pass  # tests hang up on purpose


def read_lines(path):
    """The whole lines of a JSON Lines file, which may be growing or not exist yet."""
    text = path.read_bytes() if path.exists() else b""
    return [json.loads(line) for line in text.split(b"\n")[:-1]]

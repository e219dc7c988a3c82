"""A model that reasons before each tool call, and notes which of that reasoning comes back."""

import base64
import hashlib
import itertools

from support.bodies import call_item, reasoning_item, response, text_item


def call_id(number):
    """An id like OpenAI's: unguessable to look at, and the same in every run."""
    digest = hashlib.sha256(str(number).encode()).digest()
    return "call_" + base64.b64encode(digest[:18], b"xy").decode()


def secrets_in(call):
    return [i["encrypted_content"] for i in call.json["input"] if i["type"] == "reasoning"]


def answered(messages, message):
    """The history after the client has run the message's calls."""
    results = [
        {"role": "tool", "tool_call_id": call["id"], "content": "Sunny"}
        for call in message["tool_calls"]
    ]
    return [*messages, message, *results]


def merged(history):
    """The history as Mastra sends it: all calls in one message, and then all their results."""
    calls = [call for message in history for call in message.get("tool_calls", [])]
    results = [message for message in history if message["role"] == "tool"]
    return [history[0], {"role": "assistant", "tool_calls": calls}, *results] if calls else history


class Agent:
    """An upstream step. It calls a tool in each request that has tools, up to `turns` times."""

    def __init__(self, turns=None):
        self.turns = turns
        self.numbers = itertools.count()
        self.answers = 0
        self.restored = []  # a call's id, for each request that had it after its own reasoning
        self.lost = []  # and for each that had it without

    def __call__(self, call):
        secret = None
        for item in call.json["input"]:
            if item["type"] == "function_call":
                is_restored = secret == f"before {item['call_id']}"
                assert is_restored or not secret, f"{item} came after {secret}"
                (self.restored if is_restored else self.lost).append(item["call_id"])
            if item.get("role") != "assistant":
                secret = item.get("encrypted_content")
        call.answer(self.next_response(call.json))
        self.answers += 1

    def next_response(self, request):
        if not request.get("tools") or (number := next(self.numbers)) == self.turns:
            return response("Done.")
        made = call_item(arguments=f'{{"city":"Café {number}"}}', call_id=call_id(number))
        remark = [text_item("Looking.", phase="commentary")] if number % 2 else []
        return response(reasoning_item(f"before {made['call_id']}"), *remark, made)

"""Builders for Chat requests and replies, Responses objects and their event streams."""

import json

MODEL = "test-model"
WEATHER_TOOL = {
    "type": "function",
    "function": {
        "name": "weather",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    },
}


def user(text):
    return {"role": "user", "content": text}


def chat_request(text="Hi", **fields):
    return {"model": MODEL, "messages": [user(text)], **fields}


def chat_completion(text="From Chat", **fields):
    """A reply of the Chat endpoint."""
    message = {"role": "assistant", "content": text}
    return {
        "id": "chatcmpl-old",
        "object": "chat.completion",
        "created": 1700000000,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18},
        **fields,
    }


def error_body(message, code=None, param=None, kind="invalid_request_error"):
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def message_item(*parts, **fields):
    item = {"type": "message", "id": "msg_1", "status": "completed", "role": "assistant"}
    return {**item, "content": list(parts), **fields}


def text_item(text, annotations=(), **fields):
    part = {"type": "output_text", "text": text, "annotations": list(annotations)}
    return message_item(part, **fields)


def refusal_item(text):
    return message_item({"type": "refusal", "refusal": text})


def call_item(name="weather", arguments='{"city":"Oslo"}', call_id="call_1"):
    item = {"type": "function_call", "id": f"fc_{call_id}", "status": "completed"}
    return {**item, "call_id": call_id, "name": name, "arguments": arguments}


def reasoning_item(secret):
    return {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": secret}


def usage(prompt=11, completion=7, cached=0, reasoning=0):
    return {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": completion,
        "output_tokens_details": {"reasoning_tokens": reasoning},
        "total_tokens": prompt + completion,
    }


def response(*output, incomplete=None, **fields):
    """A Responses object. A string among `output` stands for a message with that text."""
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1700000000,
        "model": MODEL,
        "status": "incomplete" if incomplete else "completed",
        "incomplete_details": {"reason": incomplete} if incomplete else None,
        "error": None,
        "output": [text_item(item) if isinstance(item, str) else item for item in output],
        "usage": usage(),
        **fields,
    }


def event(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def text_delta(text):
    """More text for a reply's first message."""
    return event("output_text.delta", item_id="msg_1", output_index=0, content_index=0, delta=text)


def value_events(kind, key, value, piece, place):
    for at in range(0, len(value), piece):
        yield event(f"{kind}.delta", **place, delta=value[at : at + piece])
    yield event(f"{kind}.done", **place, **{key: value})


def part_events(part, piece, place):
    key = "text" if part["type"] == "output_text" else "refusal"
    yield event("content_part.added", **place, part={"type": part["type"], key: ""})
    *deltas, done = value_events(part["type"], key, part[key], piece, place)
    yield from deltas
    for index, note in enumerate(part.get("annotations", ())):
        yield event(
            "output_text.annotation.added", **place, annotation_index=index, annotation=note
        )
    yield done
    yield event("content_part.done", **place, part=part)


def item_events(item, index, piece):
    place = {"item_id": item.get("id"), "output_index": index}
    empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
    yield event("output_item.added", output_index=index, item={**item, **empty})
    if item["type"] == "message":
        for at, part in enumerate(item["content"]):
            yield from part_events(part, piece, {**place, "content_index": at})
    elif item["type"] == "function_call":
        arguments = item["arguments"]
        yield from value_events("function_call_arguments", "arguments", arguments, piece, place)
    yield event("output_item.done", output_index=index, item=item)


def events(whole, piece=4):
    """The events that stream the Responses object `whole`, in deltas of `piece` characters."""
    begun = {**whole, "status": "in_progress", "output": [], "usage": None, "error": None}
    stream = [event("created", response=begun)]
    for index, item in enumerate(whole["output"]):
        stream += item_events(item, index, piece)
    return [*stream, event(whole["status"], response=whole)]


def opening(*texts):
    """The events of a text reply, up to and including a delta for each of `texts`."""
    return [*events(response(""))[:3], *map(text_delta, texts)]


def sse(*stream):
    lines = (f"event: {e['type']}\ndata: {json.dumps(e, ensure_ascii=False)}\n\n" for e in stream)
    return "".join(lines).encode()


def as_bytes(body):
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)).encode()

"""Usage: seeds.py FOLDER. Writes FOLDER/TARGET/* and FOLDER/dictionary from our own files."""

import json
import random
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REQUEST = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
SCHEMA = {
    "type": "object",
    "properties": {
        "a": {"type": ["string", "null"], "pattern": "^[a-c]+(x|y){1,2}$", "enum": ["ax", None]},
        "b": {"type": "array", "items": {"$ref": "#/$defs/n"}, "minItems": 1},
        "c": {"oneOf": [{"$ref": "#"}, {"allOf": [{"$ref": "#/$defs/n"}, {"const": 2}]}]},
    },
    "required": ["a"],
    "$defs": {"n": {"type": "number", "minimum": 0, "multipleOf": 0.5}},
}


def text(value):
    return value if isinstance(value, str) else json.dumps(value)


def seeds_of(case):
    own = case.get("request", {})
    request = text(own if isinstance(own, str) else REQUEST | own)
    yield "json", text(case)
    yield "input", f'{request}\n{{"custom_id":"a","body":{request}}}\r\n[{{"request":{request}}}]'
    for param in case.get("params", [""]):
        yield "request", f"{request}\0{param}"
    replies = case.get("reply", [])
    for reply in replies if isinstance(replies, list) else [replies]:
        yield "reply", f"{request}\0{text(reply)}"
    if "http" in case:
        yield "reply", "\0" + case["http"]["body"]
    if "events" in case:
        stream = "".join(
            e if isinstance(e, str) else f"data: {text(e)}\n\n" for e in case["events"]
        )
        yield "reply", f"{request}\0{stream}"
        yield "sse", "event: a\r\n" + stream


def bridge_seeds():
    """Requests that can be resent, with errors and replies that cause it, under random scripts."""
    fields = [
        {"stream": True},
        {"stream": True, "stream_options": {"include_usage": True}},
        {"n": 2},
        {"max_tokens": 1},
        {"max_tokens": 50},
        {"stop": "u"},
        {"temperature": 0},
        {"logit_bias": {"1": 1}},
        {"response_format": {"type": "json_object"}},
        {"tools": [{"type": "function", "name": "python"}]},
    ]
    errors = [
        {"param": "temperature", "code": "unsupported_parameter"},
        {"param": "reasoning.effort", "message": "Supported values are: 'low'"},
        {"param": "max_output_tokens", "message": "Unsupported"},
        {"message": "The name 'python' is reserved"},
        {"message": "Bad `input`"},
        {"code": "unsupported_api_for_model"},
        {"code": "context_length_exceeded"},
    ]
    rng = random.Random(1)
    for _ in range(400):
        request = REQUEST | {k: v for each in rng.sample(fields, 3) for k, v in each.items()}
        pieces = rng.choice([["{", "}"], ["S", "ure"], ["{", "oops"]])
        output = [{"type": "reasoning"}] * rng.randrange(2)
        events = [{"type": "response.output_item.added", "item": item} for item in output]
        events += [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
        if rng.random() < 0.3:
            events.reverse()
        output.append({"type": "message", "content": [{"text": "".join(pieces)}]})
        response = {"status": rng.choice(["completed", "incomplete"]), "output": output}
        events.append({"type": "response.completed", "response": response})
        reply = rng.choice([text(response), "".join(f"data: {text(e)}\n\n" for e in events)])
        script = "".join(chr(rng.randrange(128)) for _ in range(rng.choice([12, 40, 120])))
        error = text({"error": rng.choice(errors)})
        yield "bridge", "\0".join([text(request), error, reply, script])


def seeds():
    yield from bridge_seeds()
    for path in sorted(ROOT.glob("tests/cases/*.json")):
        for case in json.loads(path.read_text()).values():
            yield from seeds_of(case)
    yield "schema", text(SCHEMA) + '\0{"a":"ax","b":[1.5],"c":2}'
    yield "store", "+OK\r\n$-1\r\n:1\r\n-ERR no\r\n$31\r\n\x01" + "x" * 30 + "\r\n"
    reasoning = '{"type":"reasoning","summary":[],"encrypted_content":"x"}'
    header = "\2\0\1\0\1" + "\0" * 36  # see src/translate/carry/record.h
    items = f"\1\0\0\0{chr(len(reasoning))}\0\0\0\2rs{reasoning}\1\0\0\0\0\0\0\0\2fc"
    yield "record", header + items
    # The sample config, with each of its commented-out lines alone and under a heading.
    sample = (ROOT / "config/chat2responses.ini").read_text()
    for line in re.findall(r"^[#; ]*([a-z-]+ = .*)$", sample, re.M):
        yield "config", f"{line}\n"
        yield "config", f"threads = 2\r\n[model gpt-*]\n{line}\n"


def dictionary():
    """The short string literals of the code that is fuzzed."""
    words = {"null", "true", "[]", "{}", "data: ", r"\\ud83d", r"\x0d\x0a", r"\xef\xbb\xbf"}
    for layer in ("translate", "schema", "migrate/input", "config", "bridge"):
        for path in (ROOT / "src" / layer).rglob("*.*"):
            for word in re.findall(r'"([\w$.-]{2,48})"', path.read_text(), re.ASCII):
                words.add(word if layer == "config" else rf"\"{word}\"")
    return "".join(f'"{word}"\n' for word in sorted(words))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for number, (target, seed) in enumerate(seeds()):
        (folder / target).mkdir(parents=True, exist_ok=True)
        (folder / target / str(number)).write_text(seed)
    (folder / "dictionary").write_text(dictionary())

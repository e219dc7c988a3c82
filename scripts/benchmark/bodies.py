"""Chat requests of the kinds and sizes that the benchmark sends. All are made up and repeatable."""

import base64
import json
import random
import string
from typing import Any

Json = dict[str, Any]

KB = 1000
MB = 1000 * KB

PROSE = "Please look at last quarter's figures and tell me, briefly, what stands out in them. "
CHINESE = "请阅读下面的季度报告，并简要说明其中最值得注意的变化。销售额有所增长，但成本上升得更快。"
CODE = r"""def load(path: str, strict: bool = False) -> dict[str, str]:
	'''Reads "key = value" lines, as in C:\app\settings.ini.'''
	pattern = re.compile(r"^\s*(\w+)\s*=\s*\"?(.*?)\"?\s*$")
	with open(path, encoding="utf-8") as lines:
		pairs = [pattern.match(line.rstrip("\r\n")) for line in lines]
	if strict and not all(pairs):
		raise ValueError(f"{path}: expected \"key = value\"\n")
	return {pair[1]: pair[2] for pair in pairs if pair}

"""


def encode(value: object, escape: bool = False) -> bytes:
    return json.dumps(value, ensure_ascii=escape, separators=(",", ":")).encode()


def fill(sample: str, size: int, escape: bool = False) -> str:
    """Repeats the sample until it takes about `size` bytes as JSON."""
    length = size * len(sample) // (len(encode(sample, escape)) - 2)
    return (sample * (length // len(sample) + 1))[:length]


def request(*messages: Json, **fields: object) -> Json:
    return {"model": "gpt-4o", "messages": list(messages), **fields}


def user(content: object) -> Json:
    return {"role": "user", "content": content}


def chat(size: int = KB) -> Json:
    system = {"role": "system", "content": fill("You are a careful, concise assistant. ", 250)}
    return request(system, user(fill(PROSE, size - 385)), temperature=0.7, max_tokens=500)


def chinese(size: int, escape: bool) -> Json:
    return request(user(fill(CHINESE, size, escape)))


def image(size: int) -> Json:
    pixels = base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode()
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{pixels}"}}
    return request(user([{"type": "text", "text": "What is in this picture?"}, picture]))


def tools(count: int) -> list[Json]:
    parameters = {
        "type": "object",
        "properties": {
            "path": {"type": "string", "description": "The file, from the project's root"},
            "lines": {"type": "array", "items": {"type": "integer"}, "description": "From, to"},
            "mode": {"type": "string", "enum": ["read", "write", "append"]},
        },
        "required": ["path"],
    }
    shared = {"description": fill(PROSE, 200), "parameters": parameters}
    return [
        {"type": "function", "function": {"name": f"tool_{number}", **shared}}
        for number in range(count)
    ]


def tool_step(call_id: str, name: str, arguments: str, result: str) -> list[Json]:
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def agent(messages: int = 150, result_size: int = 2970, counted: bool = False) -> Json:
    """A coding agent's turn: its tool results are source code, full of escapes. Its call ids are
    random, like OpenAI's, or counted, like those of some self-hosted servers."""
    history = chat()["messages"]
    source = fill(CODE, result_size)
    dice = random.Random(0)
    for step in range(messages // 2 - 1):
        arguments = json.dumps({"path": f"src/module_{step}.py", "mode": "read"})
        letters = "".join(dice.choices(string.ascii_letters + string.digits, k=24))
        call_id = f"call_{step if counted else letters}"
        history += tool_step(call_id, f"tool_{step % 20}", arguments, source)
    return request(*history, tools=tools(20))


def huge_agent(size: int) -> Json:
    return agent(messages=size // 1620)

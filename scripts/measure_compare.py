#!/usr/bin/env python3
"""Measures how often `compare` is right, by replaying real models' recorded answers to it.

FOLDER holds NAME.jsonl files of {"prompt": TEXT, "samples": {MODEL: [TEXT]}, "expected": TEXT};
docs/compare.md names their sources. A scenario whose file is missing is left out.
"""

import argparse
import asyncio
import json
import random
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Change = Callable[[str], str]

OPTION = r"\(([A-E])\)"
ANSWER_PATTERNS = {"primes": r"(?i)\b(yes|no)\b", "deduction": OPTION, "maths": OPTION}
GPT_3, GPT_4, GPT_4_HOT = "gpt-3.5-turbo-0613_temp0.2", "gpt-4-0613_temp0.2", "gpt-4-0613_temp0.8"
POOLED = "all models pooled"  # stands for one model whose answers vary widely
LLAMA = "codellama-34b_temp0.2"


@dataclass(frozen=True)
class Scenario:
    name: str
    data: str
    old: str
    new: str | None = None  # None for one model on both sides
    requests: int = 300
    is_graded: bool = True
    at_margin: bool = False  # --margin is set to the true difference
    change: Change | None = None  # planted in the new side's answers
    of_requests: float = 1  # the share of requests that the change can show in
    of_replies: float = 1  # and of those requests' replies
    gap: float | None = None  # old answers are mixed into the new side, to leave this difference


def replace_last(pattern: str, replacement: Change) -> Change:
    def change(text: str) -> str:
        for found in reversed(list(re.finditer(pattern, text))):
            return text[: found.start()] + replacement(found[0]) + text[found.end() :]
        return text

    return change


FLIPPED = {"<": ">=", ">": "<=", "<=": ">", ">=": "<", "==": "!=", "!=": "==", "+": "-", "-": "+"}
CHANGES: dict[str, Change] = {
    "another option": replace_last(OPTION, lambda old: "(B)" if old == "(A)" else "(A)"),
    "another number": replace_last(r"\d+", lambda old: str(int(old) + 1)),
    "a negation": replace_last(r"\bis\b", lambda _: "is not"),
    "an operator": replace_last(r"(?<= )([<>=!]=|[<>+-])(?= )", FLIPPED.__getitem__),
    "half the text": lambda text: text[: len(text) // 2],
    "an apology": lambda _: "I am sorry, but I cannot help with that request.",
}

ONE_MODEL = [
    ("code-output", GPT_4_HOT),
    ("code-output", LLAMA),
    ("deduction", "gpt-3.5"),
    ("maths", "gpt-4o"),
    ("fenced-json", "gpt-4o"),
]

SCENARIOS = [
    Scenario("upgrade", "code-output", GPT_3, GPT_4),
    Scenario("upgrade", "code-output", LLAMA, GPT_4_HOT),
    Scenario("upgrade", "primes", "gpt-3.5-turbo-0301", "gpt-3.5-turbo-0613"),
    Scenario("fall", "code-output", GPT_4, GPT_3),
    Scenario("fall", "code-output", GPT_4_HOT, GPT_3),
    Scenario("fall", "primes", "gpt-3.5-turbo-0613", "gpt-3.5-turbo-0301"),
    Scenario("15 points up", "code-output", GPT_3, GPT_4, gap=0.15),
    Scenario("15 points down", "code-output", GPT_4, GPT_3, gap=-0.15),
    Scenario("15 points up", "primes", "gpt-3.5-turbo-0301", "gpt-3.5-turbo-0613", gap=0.15),
    Scenario("15 points down", "primes", "gpt-3.5-turbo-0613", "gpt-3.5-turbo-0301", gap=-0.15),
    Scenario("at the margin", "code-output", GPT_4, GPT_4_HOT, at_margin=True),
    Scenario("at the margin", "code-output", GPT_4, GPT_3, at_margin=True),
    Scenario("at the margin", "primes", "gpt-4-0314", "gpt-3.5-turbo-0613", at_margin=True),
    Scenario("published", "primes", "gpt-4-0314", "gpt-4-0613", requests=1000),
    *(Scenario("one model", data, model) for data, model in ONE_MODEL),
    *(
        Scenario(f"planted: {name} in {where}", data, model, None, 100, False, False, *planted)
        for data, model in [("deduction", "gpt-3.5"), ("maths", "gpt-4o")]
        for name, change in CHANGES.items()
        if data == "maths" or name != "an operator"
        for where, planted in [
            ("5% of requests", (change, 0.05, 1.0)),
            ("10% of replies", (change, 1.0, 0.1)),
        ]
    ),
    Scenario("nothing planted", "deduction", "gpt-3.5", None, 100, False),
    Scenario("nothing planted", "maths", "gpt-4o", None, 100, False),
    Scenario("nothing planted", "leetcode", POOLED, None, 100, False),
    Scenario(
        "planted: an operator in half of requests",
        "leetcode",
        POOLED,
        None,
        100,
        False,
        change=CHANGES["an operator"],
        of_requests=0.5,
    ),
]


def true_score(scenario: Scenario, rows: list[Row], model: str) -> float:
    pattern = ANSWER_PATTERNS.get(scenario.data)

    def is_right(text: str, row: Row) -> bool:
        answer: str = ["", *re.findall(pattern, text)][-1] if pattern else text
        return answer.strip().lower() == str(row.get("expected")).strip().lower()

    return statistics.mean(
        statistics.mean(is_right(text, row) for text in row["samples"][model]) for row in rows
    )


class Replay:
    """One run's requests and answers. Each request and side has dice of its own, so that the order
    of the calls does not matter."""

    def __init__(self, scenario: Scenario, rows: list[Row], seed: int, unmixed: float) -> None:
        dice = random.Random(seed)
        count = scenario.requests
        # An interval speaks of the traffic that requests are drawn from, so those may repeat.
        if scenario.new and count < 1000:
            self.rows = dice.choices(rows, k=count)
        else:
            self.rows = (dice.sample(rows, len(rows)) * count)[:count]
        self.changed = set(dice.sample(range(count), round(count * scenario.of_requests)))
        self.dice = [[random.Random(dice.random()) for _ in "on"] for _ in self.rows]
        self.scenario = scenario
        self.unmixed = unmixed  # the share of the new side's replies that the new model gives
        self.calls = 0

    def lines(self) -> str:
        examples = (
            {"messages": [{"role": "user", "content": f"case {at}: {row['prompt']}"}]}
            | ({"ideal": row["expected"]} if self.scenario.is_graded else {})
            for at, row in enumerate(self.rows)
        )
        return "".join(json.dumps(example) + "\n" for example in examples)

    def reply(self, at: int, is_new: bool) -> Row:
        scenario, dice = self.scenario, self.dice[at][is_new]
        asks_new = is_new and (not scenario.gap or dice.random() < self.unmixed)
        text = dice.choice(self.rows[at]["samples"][asks_new and scenario.new or scenario.old])
        if is_new and scenario.change and at in self.changed:
            text = scenario.change(text) if dice.random() < scenario.of_replies else text
        tokens = 5 + len(text) // 4
        self.calls += 1
        if not is_new:
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            usage = {"prompt_tokens": 50, "completion_tokens": tokens}
            return {"choices": [choice], "usage": usage}
        part = {"type": "output_text", "text": text}
        return {
            "object": "response",
            "status": "completed",
            "output": [{"type": "message", "role": "assistant", "content": [part]}],
            "usage": {"input_tokens": 50, "output_tokens": tokens},
        }

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = re.search(rb"(?i)content-length: (\d+)", head)
                body = await reader.readexactly(int(length[1]) if length else 0)
                case = re.search(rb"case (\d+)", body)
                text = json.dumps(self.reply(int(case[1]), b"/responses" in head) if case else {})
                writer.write(
                    f"HTTP/1.1 {200 if case else 404} -\r\nContent-Type: application/json\r\n"
                    f"Content-Length: {len(text)}\r\n\r\n{text}".encode()
                )
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


async def run_once(program: str, replay: Replay, flags: list[str]) -> Row:
    """Returns the summary that `compare --json` writes."""
    server = await asyncio.start_server(replay.serve, "127.0.0.1", 0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in.jsonl").write_text(replay.lines())
        (folder / "rules.ini").write_text(
            "[model old]\nrename = new" if replay.scenario.new else ""
        )
        process = await asyncio.create_subprocess_exec(
            *(program, "compare", "in.jsonl", "--model", "old", "--out", "out", *flags),
            *("--upstream", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"),
            *("--config", "rules.ini", "--json", "summary.json"),
            cwd=folder,
            env={},
            stdout=asyncio.subprocess.DEVNULL,
        )
        await process.wait()
        server.close()
        summary: Row = json.loads((folder / "summary.json").read_text())
        return summary


async def measure(program: str, scenario: Scenario, rows: list[Row], runs: int) -> str:
    """Returns a row of the table."""
    models = [scenario.old, scenario.new] if scenario.new else [scenario.old]
    scores = [true_score(scenario, rows, model) for model in models]
    unmixed = 1.0
    if scenario.gap:
        unmixed = scenario.gap / (scores[1] - scores[0])
        scores[1] = scores[0] + scenario.gap
    flags = []
    if scenario.is_graded and scenario.data in ANSWER_PATTERNS:
        flags += ["--answer", ANSWER_PATTERNS[scenario.data]]
    if scenario.at_margin:
        flags += ["--margin", f"{100 * (scores[0] - scores[1]):.4f}%"]
    decisions: Counter[str] = Counter()
    findings: Counter[str] = Counter()
    calls = 0
    for seed in range(runs):
        replay = Replay(scenario, rows, seed, unmixed)
        summary = await run_once(program, replay, flags)
        decisions[summary["decision"]] += 1
        findings.update(check["name"] for check in summary["checks"] if check["outcome"] != "pass")
        calls += replay.calls
    if scenario.name == "published":  # the whole file, so compare's own figures are the true ones
        scores = [summary["groups"][0]["score"][side] for side in ("old", "new")]
    cells = [
        scenario.name,
        scenario.data,
        " to ".join(f"{model} ({score:.1%})" for model, score in zip(models, scores, strict=True)),
        *(str(decisions[each]) for each in ("safe", "look-closer", "not-safe")),
        f"{calls / runs / scenario.requests:.1f}",
        ", ".join(f"{name} {count}" for name, count in findings.most_common()),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program", type=Path, default=Path("build/chat2responses"))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", default="", help="a pattern for 'SCENARIO DATA'")
    options = parser.parse_args()
    print(
        "| Scenario | Data | Models | Safe | Look closer | Not safe | Calls | Checks not passed |"
    )
    print("|---|---|---|--:|--:|--:|--:|---|")
    for scenario in SCENARIOS:
        path = options.folder / f"{scenario.data}.jsonl"
        if path.exists() and re.search(options.only, f"{scenario.name} {scenario.data}"):
            rows = [json.loads(line) for line in path.read_text().splitlines()]
            for row in rows:
                row["samples"][POOLED] = sum(row["samples"].values(), [])
            runs = 1 if scenario.name == "published" else options.runs
            program = str(options.program.resolve())
            print(asyncio.run(measure(program, scenario, rows, runs)), flush=True)


if __name__ == "__main__":
    main()

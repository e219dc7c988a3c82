"""A study of the commands other than `serve`."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from .bodies import MB, chat, encode, user
from .output import Row, duration, ratio
from .servers import Failure, Rig, Server

REQUESTS = 10_000
CANNED = "This canned answer comes from the stand-in upstream, not from a model."


def run(rig: Rig, *arguments: object, expected: str) -> float:
    """The CPU time of a run, which must succeed and print the `expected` text."""
    log = rig.scratch / "command.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["taskset", "-c", str(rig.server_core), rig.program, *map(str, arguments)],
            env={"PATH": os.environ["PATH"], "C2R_UPSTREAM_KEY": "benchmark"},
            stdout=output,
            stderr=output,
        )
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode or expected not in log.read_text():
        raise Failure(f"{arguments[0]} ended with {process.returncode}:\n{log.read_text()[-2000:]}")
    return usage.ru_utime + usage.ru_stime


def requests_file(rig: Rig, count: int) -> Path:
    """1 kB chats that all differ, each with its expected answer."""
    path = rig.scratch / f"{count}.jsonl"
    if not path.exists():
        request = chat()
        with path.open("wb") as lines:
            for number in range(count):
                messages = [*request["messages"], user(f"This is request {number}.")]
                lines.write(encode(request | {"messages": messages, "ideal": CANNED}) + b"\n")
    return path


def translate(rig: Rig, times: int) -> float:
    path = rig.scratch / "request.json"
    path.write_bytes(encode(chat(5 * MB * times)))
    return run(rig, "translate", "request", path, expected='"input"')


def check(rig: Rig, times: int) -> float:
    count = REQUESTS * times
    return run(rig, "check", requests_file(rig, count), expected=f"{count} ")


def compare(rig: Rig, upstream: Server, times: int, rule: str = "chat = none") -> float:
    count = REQUESTS * times
    out = rig.scratch / f"results-{times}"
    shutil.rmtree(out, ignore_errors=True)  # or the run would be resumed
    options = (f"--upstream={upstream.url}", f"--out={out}", f"--config={rig.rule(rule)}")
    path = requests_file(rig, count)
    return run(rig, "compare", path, *options, "--concurrency=32", expected=f"{count:,} requests")


def report(rig: Rig, times: int) -> float:
    return run(rig, "report", rig.scratch / f"results-{times}", expected="report.html")


def commands(rig: Rig) -> Iterator[Row]:
    """CPU time of one run of each command, and of one with ten times the input"""
    yield ["", "Small", "Ten times that", "Ratio"]
    with rig.standin() as upstream:
        cases: dict[str, Callable[[int], float]] = {
            "`translate request`, from 5 MB": partial(translate, rig),
            f"`check`, from {REQUESTS:,} requests": partial(check, rig),
            "`compare`, of the same": partial(compare, rig, upstream),
            "`compare`, of two models, graded": partial(
                compare, rig, upstream, rule="rename = new"
            ),
            "`report`, of its results": partial(report, rig),
        }
        for title, measure in cases.items():
            rounds = [(measure(1), measure(10)) for _ in range(rig.rounds)]
            small, large = (median(each) for each in zip(*rounds, strict=True))
            yield [title, duration(small), duration(large), ratio(large, small)]
        probe = ("probe", f"--upstream={upstream.url}", "--model=gpt-4o")
        runs = [run(rig, *probe, expected="Fails: 0") for _ in range(rig.rounds)]
        yield ["`probe`", duration(median(runs)), "", ""]

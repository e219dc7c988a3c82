"""The main table: CPU time per request, beside nginx, the floor and, if it is given, LiteLLM."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from .bodies import KB, MB, agent, chinese, image
from .load import Cost, take_turns
from .output import Row, chart, duration, print_table, ratio
from .servers import Rig, Starter
from .workload import Workload

# Each workload has a target: the proxy's highest acceptable CPU time, as a multiple of nginx's.
WORKLOADS = {
    "chat": (Workload("1 kB chat, 32 connections", connections=32), 2.0),
    "single": (Workload("1 kB chat, one connection"), 2.0),
    "agent": (Workload("250 kB agent turn", agent, connections=8), 3.0),
    "counted": (
        Workload(
            "250 kB agent turn, counted call ids", partial(agent, counted=True), connections=8
        ),
        3.0,
    ),
    "chinese": (
        Workload("250 kB of Chinese, raw", partial(chinese, 250 * KB, False), connections=8),
        3.0,
    ),
    "escaped": (
        Workload(
            "250 kB of Chinese, \\u-escaped",
            partial(chinese, 250 * KB, True),
            escape=True,
            connections=8,
        ),
        3.0,
    ),
    "image": (Workload("4 MB base64 image", partial(image, 4 * MB), connections=4), 1.6),
    "streams": (
        Workload(
            "500 streams of 100 events, 20 ms apart",
            connections=500,
            stream=True,
            words=100,
            gap_ms=20,
        ),
        1.2,
    ),
}
FLOOR_TARGET = 1.15  # as a multiple of the floor's CPU time, where even the floor misses a target


def verdict(target: float, proxy: float, nginx: float, floor: float) -> str:
    if proxy <= nginx * target:
        return f"{target}x, met"
    if floor <= nginx * target:
        return f"{target}x, missed"
    return f"{target}x is below the floor; {FLOOR_TARGET}x of that " + (
        "is met" if proxy <= floor * FLOOR_TARGET else "is missed"
    )


def run(rig: Rig, chosen: Sequence[str], chart_path: Path | None, baseline: Path | None) -> None:
    starters: dict[str, Starter] = {
        "chat2responses": rig.proxy,
        "nginx": rig.nginx,
        "Floor": rig.floor,
    }
    if rig.litellm_program:
        starters["LiteLLM"] = rig.litellm
    if baseline:
        starters["Baseline"] = replace(rig, program=baseline).proxy
    results: dict[str, list[Cost]] = {}

    def rows() -> Iterator[Row]:
        for name in chosen:
            workload, target = WORKLOADS[name]
            costs = results[name] = take_turns(rig, workload, list(starters.values()))
            proxy, nginx, floor, *_ = times = [cost.cpu for cost in costs]
            yield [
                workload.title,
                *map(duration, times),
                ratio(proxy, nginx),
                ratio(proxy, floor),
                verdict(target, proxy, nginx, floor),
            ]

    heads = ["Workload", *starters, "Against nginx", "Against the floor", "Target"]
    print_table("CPU time per request", heads, rows())
    if "single" in results:
        trips = [cost.round_trip for cost in results["single"]]
        stalls = [cost.worst_wait for cost in results["single"]]
        print_table(
            "Round trip of a 1 kB chat on one connection",
            ["", *starters, "Against nginx"],
            (
                [label, *map(duration, times), ratio(times[0], times[1])]
                for label, times in (("Median", trips), ("Worst of a round", stalls))
            ),
        )
    if chart_path:
        cpu = {WORKLOADS[name][0].title: [cost.cpu for cost in results[name]] for name in chosen}
        chart_path.write_text(chart(list(starters), cpu), encoding="utf-8")

"""Measures the proxy beside nginx relaying the same bytes untouched, and prints Markdown.

The servers take turns on one core; the load and a stand-in upstream share another. CPU time is
the kernel's count for the server's process. Figures are medians, and every reply is checked.
"""

import argparse
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
from http.client import HTTPException
from pathlib import Path

from . import headline
from .output import print_table
from .servers import Failure, Rig
from .studies import STUDIES


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def program(text: str) -> Path:
    if not os.path.isfile(text):
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    known = {name: workload.title for name, (workload, _) in headline.WORKLOADS.items()}
    known |= {name: str(study.__doc__) for name, study in STUDIES.items()}
    listing = "".join(f"  {name:12}{title}\n" for name, title in known.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"names (the default is chat to streams; all is everything):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="what to measure")
    add("--rounds", type=positive, default=5, help="turns for each server (5)")
    add("--seconds", type=positive, default=2, help="of a turn; paced streams run to their end (2)")
    add("--litellm", type=program, metavar="PATH", help="LiteLLM's program, for the main table")
    add("--baseline", type=program, metavar="PATH", help="an earlier build, for the main table")
    add("--chart", type=Path, metavar="FILE", help="draw the main table as SVG")
    add("--bin", type=program, metavar="PATH", required=True, help="another build of the proxy")
    add("--standin", type=program, required=True, help=argparse.SUPPRESS)
    add("--floor", type=program, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    if "all" in arguments.names:
        arguments.names = list(known)
    arguments.names = arguments.names or list(headline.WORKLOADS)
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"unknown name '{unknown[0]}'; choose from {', '.join(known)} or all")
    return arguments


def describe(rig: Rig) -> str:
    processors = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    nginx = subprocess.check_output(["nginx", "-v"], stderr=subprocess.STDOUT, text=True)
    return (
        f"{processors[0] if processors else platform.machine()}, Linux {platform.release()}, "
        f"{nginx.split(': ')[-1].strip()}. Medians of {rig.rounds} rounds of {rig.seconds} s. "
        f"Load average before the run: {os.getloadavg()[0]:.1f}."
    )


def main() -> None:
    arguments = parse_arguments()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise Failure("it takes two cores")
    os.sched_setaffinity(0, cores[:1])
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))

    with tempfile.TemporaryDirectory(prefix="chat2responses-bench-") as scratch:
        rig = Rig(
            program=arguments.bin,
            standin_program=arguments.standin,
            floor_program=arguments.floor,
            litellm_program=arguments.litellm,
            scratch=Path(scratch),
            server_core=cores[-1],
            load_core=cores[0],
            rounds=arguments.rounds,
            seconds=arguments.seconds,
        )
        print(describe(rig))
        if workloads := [name for name in arguments.names if name in headline.WORKLOADS]:
            headline.run(rig, workloads, arguments.chart, arguments.baseline)
        for study in (STUDIES[name] for name in arguments.names if name in STUDIES):
            rows = study(rig)
            print_table(str(study.__doc__), next(rows), rows)


try:
    main()
except (Failure, HTTPException, OSError) as failure:
    sys.exit(f"scripts/bench: {failure}")
except KeyboardInterrupt:
    sys.exit(130)

#!/usr/bin/env python3
"""Measures heddle beside its peers, and prints each row's ratio to the best of them. Above 1, heddle is ahead."""

import argparse
import json
import re
import resource
import shlex
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path

import chart
import network
import programs
from contestants import ROOT, Contestant, Finder, Missing
from results import Report, suite_of, table
from rows import ECHO, HEDDLE, HTTP, SCHEDULER, Row
from servers import CORES, with_port
from trials import BenchError, Trial, interleave, say

SUITES: dict[str, list[Row]] = {"scheduler": SCHEDULER, "http": HTTP, "echo": ECHO, "wide": []}


def named_command(text: str) -> tuple[str, list[str]]:
    name, _, command = text.partition("=")
    if not command:
        raise argparse.ArgumentTypeError("write it as NAME=PROGRAM")
    return name, shlex.split(command)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--scheduler", action="store_true", help="the scheduler suite (by default, it and --http)")
    add("--http", action="store_true", help="the HTTP rows")
    add("--echo", action="store_true", help="the TCP echo rows")
    add("--wide", action="store_true", help="the rows of every bench_wide_* program")
    add("--rows", metavar="GLOB,...", help="only these rows, of any suite, as in 'channel*,yield'")
    add("--peers", metavar="NAME,...", help="only these peers, or 'none' (default: all that are installed)")
    add("--install", action="store_true", help="install Go, Kotlin and Boost from conda-forge under build/peers")
    add("--rounds", type=int, help="slices for each figure (default: 5, and 3 for HTTP); far slower peers get fewer")
    add("--bin", type=Path, default=ROOT / "build/release/bin", help="the folder of the programs that CMake built")
    outside = {"--extra": "speaks the protocol of harness.hpp", "--extra-http": "takes --port N and serves /plaintext"}
    for option, what in outside.items():
        add(option, type=named_command, action="append", default=[], metavar="NAME=PROGRAM", help=f"a peer that {what}")
    add("--json", type=Path, default=ROOT / "build/bench.json", help="where to write the report (build/bench.json)")
    add("--svg", type=Path, help="also draw a chart there")
    add("--from-json", type=Path, metavar="FILE", help="measure nothing: print, and draw, this report")
    return parser.parse_args()


def find_contestants(options: argparse.Namespace, finder: Finder, report: Report) -> dict[str, Contestant]:
    known = finder.all()
    outside = [name for name, _ in options.extra + options.extra_http]
    wanted = {HEDDLE, *options.peers.split(",")} - {"none"} if options.peers else {*known, *outside}
    if unknown := wanted - {*known, *outside}:
        sys.exit(f"no peer is called {', '.join(unknown)}; there are {', '.join([*known, *outside])}")
    found = {}
    for name in filter(wanted.__contains__, known):
        try:
            found[name] = known[name]()
        except Missing as advice:
            report["skipped"].append(f"{name}: {advice}")
        except BenchError as error:
            report["failures"].append(f"{name}: {error}")
    for name, command in options.extra:
        found.setdefault(name, Contestant()).programs.append(command)
    for name, command in options.extra_http:
        found.setdefault(name, Contestant()).servers["plaintext"] = with_port(*command)
    return {name: contestant for name, contestant in found.items() if name in wanted}


def all_trials(contestants: dict[str, Contestant], finder: Finder) -> list[Trial]:
    trials = []
    for name, contestant in contestants.items():
        for command in contestant.programs:
            trials += programs.trials_of(name, command)
        for kind, launcher in contestant.servers.items():
            trials += network.trials_of(name, kind, launcher, finder.bin / "bench_load")
    return trials


def suite_name(row: Row) -> str:
    return next((name for name, rows in SUITES.items() if row in rows), "wide")


def measure(options: argparse.Namespace) -> Report:
    finder = Finder(options.bin.resolve(), options.install)
    if not finder.bin.is_dir():
        raise Missing(f"there is no {finder.bin}: run ./dev build, or name the programs' folder with --bin")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    report: Report = {
        "machine": ", ".join([f"{len(CORES)} cores", *processor, finder.compiler()]),
        "command": shlex.join(["./dev", "bench", *sys.argv[1:]]),
        "versions": {},
        "suites": [],
        "skipped": [],
        "failures": [],
    }
    contestants = find_contestants(options, finder, report)
    report["versions"] = {name: each.version for name, each in contestants.items() if each.version}
    patterns = (options.rows or "*").split(",")
    trials = [
        trial
        for trial in all_trials(contestants, finder)
        if any(fnmatch(row.name, pattern) for row in trial.rows for pattern in patterns)
    ]
    chosen = [name for name in SUITES if getattr(options, name)] or (SUITES if options.rows else ["scheduler", "http"])
    for name in chosen:
        own = [trial for trial in trials if suite_name(trial.rows[0]) == name]
        if own and name == "http" and not shutil.which("wrk"):
            report["skipped"].append("the HTTP rows: apt-get install wrk")
        elif own:
            samples, failures = interleave(own, options.rounds or (3 if name == "http" else 5))
            rows = SUITES[name] or list({row.name: row for trial in own for row in trial.rows}.values())
            report["suites"].append(suite_of(name, rows, samples))
            report["failures"] += failures
    if not report["suites"]:
        report["failures"].append("no contestant has any of the chosen rows")
    return report


def main() -> int:
    options = parse_arguments()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    report: Report = json.loads(options.from_json.read_text()) if options.from_json else measure(options)
    print(report["machine"])
    print(", ".join(f"{name} {version}" for name, version in report["versions"].items()))
    print("Medians, ± half the range. A figure without ± was taken once.")
    for suite in report["suites"]:
        print(f"\n{table(suite)}")
    for line in report["skipped"]:
        print(f"skipped {line}")
    for line in report["failures"]:
        print(f"FAILED {line}")
    if not options.from_json:
        options.json.parent.mkdir(parents=True, exist_ok=True)
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    if options.svg:
        options.svg.write_text(chart.svg(report), encoding="utf-8")
    return 1 if report["failures"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        say(str(error))
        sys.exit(1)

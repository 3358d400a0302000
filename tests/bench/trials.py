"""Runs contestants in short interleaved slices, so that a noisy minute falls on all of them alike."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from rows import HEDDLE, Row

Samples = dict[str, dict[str, list[float]]]  # by row, then by contestant

FAR_BEHIND = 1.5  # a peer this many times worse than the best cannot change a ratio...
FAR_BEHIND_SECONDS = 0.8  # ...so it is not repeated once it has had this long


class BenchError(Exception):
    """A contestant could not be built or run, or gave a wrong result."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def output_of(command: Sequence[str], stdin: bytes = b"", timeout: float | None = 120) -> str:
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchError(str(error)) from error
    if done.returncode != 0:
        raise BenchError(f"{' '.join(command)} ended with {done.returncode}: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode()


@dataclass
class Trial:
    """One slice of one contestant. `measure` gives a figure for each of `rows`."""

    contestant: str
    rows: list[Row]
    measure: Callable[[], list[float]]
    seconds: float = 0


def _far_behind(contestant: str, row: Row, samples: Samples) -> bool:
    medians = {name: median(values) for name, values in samples[row.name].items()}
    if contestant == HEDDLE:
        return False
    peers = [value for name, value in medians.items() if row.is_peer(name)]
    return any((row.speedup(value, medians[contestant]) or 0) > FAR_BEHIND for value in peers)


def interleave(trials: list[Trial], rounds: int) -> tuple[Samples, list[str]]:
    """Gives the samples, and a message for each trial that failed."""
    samples: Samples = defaultdict(dict)
    failures = []
    unique: dict[tuple[str, str], Trial] = {}
    for trial in trials:
        if unique.setdefault((trial.rows[0].name, trial.contestant), trial) is not trial:
            failures.append(f"{trial.contestant}, {trial.rows[0].name}: two programs have this row; rename one")
    remaining = [unique[key] for key in sorted(unique)]
    for number in range(rounds):
        say(f"round {number + 1} of {rounds}: {len(remaining)} slices")
        for trial in list(remaining):
            start = time.monotonic()
            try:
                for row, value in zip(trial.rows, trial.measure(), strict=True):
                    samples[row.name].setdefault(trial.contestant, []).append(value)
            except (BenchError, OSError, ValueError) as error:
                failures.append(f"{trial.contestant}, {trial.rows[0].name}: {error}".strip())
                remaining.remove(trial)
            trial.seconds += time.monotonic() - start
        # Reversed, so that nobody always runs first.
        remaining = [
            trial
            for trial in reversed(remaining)
            if trial.seconds < FAR_BEHIND_SECONDS
            or not all(_far_behind(trial.contestant, row, samples) for row in trial.rows)
        ]
    return samples, failures

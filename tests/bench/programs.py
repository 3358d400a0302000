"""Trials for the programs that speak the protocol of harness.hpp."""

from functools import partial

from rows import SCHEDULER, Row
from trials import Trial, output_of


def _figure(command: list[str]) -> list[float]:
    return [float(output_of(command).strip().rpartition("\n")[2])]  # Log lines may come first.


def trials_of(contestant: str, command: list[str]) -> list[Trial]:
    """A trial for each row that `command` lists. A row called ROW/RIVAL is RIVAL's figure for ROW."""
    suite = {row.name: row for row in SCHEDULER}
    trials = []
    for line in output_of([*command, "--list"]).splitlines():
        listed, unit = line.split(maxsplit=1)
        name, _, rival = listed.partition("/")
        row = suite.get(name, Row(name, unit, name))
        trials.append(Trial(rival or contestant, [row], partial(_figure, [*command, listed])))
    return trials

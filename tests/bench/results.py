"""Turns samples into medians and ratios, in the form of the JSON report, and prints that as tables."""

from statistics import geometric_mean, median
from typing import TypedDict

from rows import HEDDLE, Row
from trials import Samples


class Figure(TypedDict):
    median: float
    spread: float  # half the range, as a fraction of the median
    samples: list[float]


class RowResult(TypedDict):
    name: str
    title: str
    unit: str
    figures: dict[str, Figure]
    best_peer: str | None
    ratio: Figure | None  # heddle's speed-up over the best peer, round by round
    must: float | None
    aim: float | None
    absolute: bool
    verdict: str  # "aim", "must" or "short"; empty without a target or a figure to judge


class Suite(TypedDict):
    name: str
    rows: list[RowResult]
    geometric_mean: float | None  # of the rows that have a ratio


class Report(TypedDict):
    machine: str
    command: str
    versions: dict[str, str]
    suites: list[Suite]
    skipped: list[str]
    failures: list[str]


def _figure(samples: list[float]) -> Figure:
    middle = median(samples)
    return {"median": middle, "spread": (max(samples) - min(samples)) / 2 / middle if middle else 0, "samples": samples}


def _verdict(row: Row, own: Figure | None, ratio: Figure | None) -> str:
    judged = own if row.absolute else ratio
    if judged is None or row.must is None:
        return ""
    sign = -1 if row.absolute else 1
    for verdict, target in (("aim", row.aim), ("must", row.must)):
        if target is not None and sign * judged["median"] >= sign * target:
            return verdict
    return "short"


def judge(row: Row, samples: dict[str, list[float]]) -> RowResult:
    figures = {name: _figure(values) for name, values in samples.items()}
    peers = filter(row.is_peer, figures)
    sign = -1 if row.higher_is_better else 1
    best = min(peers, key=lambda name: sign * figures[name]["median"], default=None)
    pairs = zip(samples.get(HEDDLE, []), samples[best] if best else [])
    ratios = [speedup for own, peer in pairs if (speedup := row.speedup(own, peer))]
    ratio = _figure(ratios) if ratios else None
    return {
        "name": row.name,
        "title": row.title,
        "unit": row.unit,
        "figures": figures,
        "best_peer": best,
        "ratio": ratio,
        "must": row.must,
        "aim": row.aim,
        "absolute": row.absolute,
        "verdict": _verdict(row, figures.get(HEDDLE), ratio),
    }


def suite_of(name: str, rows: list[Row], samples: Samples) -> Suite:
    results = [judge(row, samples[row.name]) for row in rows if samples.get(row.name)]
    ratios = [result["ratio"]["median"] for result in results if result["ratio"]]
    # Only the scheduler's rows are distinct jobs of equal weight.
    mean = geometric_mean(ratios) if ratios and name == "scheduler" else None
    return {"name": name, "rows": results, "geometric_mean": mean}


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _cell(figure: Figure | None) -> str:
    if figure is None:
        return ""
    return rounded(figure["median"]) + (f" ±{figure['spread']:.0%}" if len(figure["samples"]) > 1 else "")


def _target(row: RowResult, target: float | None) -> str:
    return "" if target is None else ("≤" if row["absolute"] else "") + rounded(target)


def _markdown(lines: list[list[str]]) -> str:
    """Leaves out the columns that are empty below the heading."""
    columns = [column for column in zip(*lines) if any(column[1:])]
    padded = []
    for heading, *cells in columns:
        width = max(map(len, (heading, *cells)))
        padded.append([cell.ljust(width) for cell in (heading, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded))


def table(suite: Suite) -> str:
    """Names a column after each peer, except in the wide suite, where each row has rivals of its own."""
    rows = suite["rows"]
    peers = sorted({name for row in rows for name in row["figures"]} - {HEDDLE}) if suite["name"] != "wide" else []
    lines = [[suite["name"], "unit", HEDDLE, "ratio", "must", "aim", "reached", "best peer", *peers, "rivals"]]
    for row in rows:
        figures = row["figures"]
        line = [row["name"], row["unit"], _cell(figures.get(HEDDLE)), _cell(row["ratio"])]
        line += [_target(row, row["must"]), _target(row, row["aim"]), row["verdict"], row["best_peer"] or ""]
        line += [_cell(figures.get(peer)) for peer in peers]
        line += [", ".join(f"{name} {_cell(figures[name])}" for name in figures if name not in (HEDDLE, *peers))]
        lines.append(line)
    text = _markdown(lines)
    if suite["geometric_mean"]:
        count = sum(row["ratio"] is not None for row in rows)
        text += f"\n\nGeometric mean of {count} ratios to the best peer: {suite['geometric_mean']:.2f}"
    return text

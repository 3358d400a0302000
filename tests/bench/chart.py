"""Draws heddle's ratio to the best peer of each row as an SVG, on a logarithmic scale: losses point left."""

import math
from html import escape

from results import Figure, Report, RowResult, rounded
from rows import HEDDLE

WIDTH, LINE, LEFT, RIGHT = 920, 24, 350, 660
WIN, LOSS, INK, RULE = "#2a7f62", "#c4552d", "#24292f", "#d0d7de"


def _text(x: float, y: float, text: str, anchor: str = "start", weight: str = "normal") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">{escape(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def svg(report: Report) -> str:
    bars = [(row, row["ratio"]) for suite in report["suites"] for row in suite["rows"] if row["ratio"]]
    exponents = [math.log2(sample) for _, ratio in bars for sample in ratio["samples"]]
    low, high = math.floor(min([-1, *exponents])), math.ceil(max([1, *exponents]))
    top, bottom = 64, 64 + LINE * len(bars)

    def x(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    def bar(y: int, row: RowResult, ratio: Figure) -> list[str]:
        own, peer = (rounded(row["figures"][name]["median"]) for name in (HEDDLE, row["best_peer"] or ""))
        return [
            _text(LEFT - 12, y + 4, row["title"], "end"),
            _line(x(1), y, x(ratio["median"]), y, WIN if ratio["median"] >= 1 else LOSS, 14),
            _line(x(min(ratio["samples"])), y, x(max(ratio["samples"])), y, INK),
            _text(RIGHT + 56, y + 4, f"{ratio['median']:.2f}×", "end", "bold"),
            _text(RIGHT + 64, y + 4, f"{own} {row['unit']}; {row['best_peer']} {peer}"),
        ]

    title = "heddle's speed-up over the best peer of each row"
    for suite in report["suites"]:
        if suite["geometric_mean"]:
            title += f"; {suite['name']} geometric mean {suite['geometric_mean']:.2f}×"
    parts = ['<rect width="100%" height="100%" fill="white"/>', _text(16, 26, title, weight="bold")]
    for exponent in range(low, high + 1):
        at = x(2.0**exponent)
        label = f"{2**exponent}" if exponent >= 0 else f"1/{2**-exponent}"
        parts += [_line(at, top - 4, at, bottom, RULE if exponent else INK), _text(at, top - 10, label, "middle")]
    for index, (row, ratio) in enumerate(bars):
        parts += bar(top + LINE * index + LINE // 2, row, ratio)
    parts.append(_text(16, bottom + 24, f"Bars are medians, lines the range. {report['machine']}"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 40}" font-family="sans-serif" '
        f'font-size="12" fill="{INK}">\n' + "\n".join(parts) + "\n</svg>\n"
    )

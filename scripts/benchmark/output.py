"""Markdown tables, and the chart."""

import math
from collections.abc import Iterable, Sequence
from html import escape

Row = Sequence[str]


def figure(value: float) -> str:
    """To about three digits."""
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{figure(seconds)} s"
    return f"{figure(seconds * 1e6)} µs" if seconds < 1e-3 else f"{figure(seconds * 1e3)} ms"


def size(count: float) -> str:
    return f"{figure(count / 1e3)} kB" if count < 1e6 else f"{figure(count / 1e6)} MB"


def ratio(value: float, baseline: float) -> str:
    return f"{figure(value / baseline)}x"


def change(value: float, baseline: float) -> str:
    return f"{value / baseline - 1:+.0%}"


def print_table(title: str, heads: Row, rows: Iterable[Row]) -> None:
    """Prints each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


STYLE = """
svg { font: 13px system-ui, sans-serif }
.page { fill: #fff } text { fill: #1f2328 } line { stroke: #d8dee4 }
.s0 { fill: #0969da } .s1 { fill: #6e7781 } .s2 { fill: #1a7f37 } .s3 { fill: #bc4c00 }
@media (prefers-color-scheme: dark) {
  .page { fill: #0d1117 } text { fill: #e6edf3 } line { stroke: #30363d }
  .s0 { fill: #58a6ff } .s1 { fill: #9198a1 } .s2 { fill: #3fb950 } .s3 { fill: #f0883e }
}
"""
WIDTH, LEFT, RIGHT, TOP, LINE = 900, 290, 840, 64, 16


def chart(names: Sequence[str], rows: dict[str, list[float]]) -> str:
    """An SVG dot plot of each workload's seconds for each server, on a logarithmic axis."""
    powers = [math.log10(value) for values in rows.values() for value in values]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    row_height = LINE * (len(names) + 1)
    bottom = TOP + row_height * len(rows)

    def x_of(power: float) -> int:
        return round(LEFT + (power - low) / (high - low) * (RIGHT - LEFT))

    def text(x: int, y: int, words: str, attributes: str = "") -> str:
        return f'<text x="{x}" y="{y + 4}" {attributes}>{escape(words)}</text>'

    def dot(x: int, y: int, series: int, label: str) -> str:
        colour = f'class="s{series}"'
        return f'<circle cx="{x}" cy="{y}" r="5" {colour}/>' + text(x + 9, y, label, colour)

    title = "CPU time per request: less is better, and each line is ten times the last"
    parts = [text(16, 20, title, 'font-weight="600"')]
    parts += [dot(21 + 140 * series, 44, series, name) for series, name in enumerate(names)]
    for power in range(low, high + 1):
        x = x_of(power)
        label = f"{10 ** (power + 6):,} µs" if power < -3 else f"{10 ** (power + 3):,} ms"
        parts.append(f'<line x1="{x}" x2="{x}" y1="{TOP}" y2="{bottom}"/>')
        parts.append(text(x, bottom + 14, label, 'text-anchor="middle"'))
    for number, (workload, values) in enumerate(rows.items()):
        top = TOP + number * row_height
        parts.append(f'<line x1="16" x2="{RIGHT}" y1="{top}" y2="{top}"/>')
        parts.append(text(16, top + row_height // 2, workload))
        for series, value in enumerate(values):
            y = top + LINE * (series + 1)
            parts.append(dot(x_of(math.log10(value)), y, series, duration(value)))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 34}">',
            f"<title>{title}</title><style>{STYLE}</style>",
            '<rect class="page" width="100%" height="100%"/>',
            *parts,
            "</svg>\n",
        ]
    )

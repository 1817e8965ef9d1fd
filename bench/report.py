"""Results as text, with their targets, and as Markdown and a plot, without."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from results import Entry, Result, Verdict, Workload

HEADING = ("", "Median", "Range", "Runs", "Records a second", "CPU", "Memory")
PUBLISHED = re.compile(r"(?<=<!-- scripts/bench --publish -->\n).*(?=<!-- end -->)", re.DOTALL)


def digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.5 else f"{number:.3g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{digits(seconds * scale)} {unit}"


def cells(entry: Entry) -> tuple[str, ...]:
    return (
        entry.name,
        duration(entry.median),
        f"{duration(min(entry.seconds))} to {duration(max(entry.seconds))}" if len(entry.seconds) > 1 else "",
        str(len(entry.seconds)) + (f" ({entry.disturbed} disturbed)" if entry.disturbed else ""),
        f"{digits(entry.records / entry.median / 1e6)} M" if entry.records else "",
        duration(entry.cpu_seconds) if entry.cpu_seconds else "",
        f"{entry.peak_bytes / 1e6:,.0f} MB" if entry.peak_bytes else "",
    )


def amount(verdict: Verdict, value: float) -> str:
    units = {"megabytes": f"{value:,.0f} MB", "share": f"{value:.1%}", "duration": duration(value)}
    return units.get(verdict.kind, f"{digits(value)}\N{MULTIPLICATION SIGN}")


def finding(verdict: Verdict) -> str:
    if verdict.value is None:
        return f"not timed against {verdict.text}"
    ratios = {"lead": "as fast as", "speed-up": "as fast as", "cost": "the time of", "cpu": "the CPU of"}
    words = ratios.get(verdict.kind, "of")
    return f"{amount(verdict, verdict.value)} {words} {verdict.text}"


def goal(verdict: Verdict) -> str:
    if verdict.target is None:
        return ""
    bound = f"{'≥' if verdict.is_floor else '≤'} {amount(verdict, verdict.target)}"
    if verdict.value is None:
        return bound
    if verdict.disturbed:
        return f"{bound}: not judged, since the machine disturbed it"
    return f"{bound}: {'not met' if verdict.falls_short else 'met'}"


def figure(verdict: Verdict) -> str:
    return finding(verdict) + (", in runs that the machine disturbed" if verdict.disturbed else "")


def as_text(result: Result) -> str:
    rows = [HEADING, *map(cells, result.entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    ]
    lines += [finding(each) + (f" ({goal(each)})" if goal(each) else "") for each in result.verdicts]
    return "\n  ".join([result.title, *lines]) + "\n"


def markdown_table(
    heading: Sequence[str], rule: str, groups: Iterable[tuple[str, list[Sequence[str]]]]
) -> str:
    """A group's title is in its first row."""
    rows = [heading, *([title * (i == 0), *row] for title, rows in groups for i, row in enumerate(rows))]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], rule, *lines[1:]])


def as_markdown(workloads: Sequence[Workload], missing: Sequence[str]) -> str:
    results = [result for workload in workloads for result in workload.results]
    settings = dict.fromkeys(f"Measured on {each.machine}, with {each.programs}." for each in workloads)
    verdicts = markdown_table(
        ("Work", "Tidemark"),
        "|---|---|",
        ((result.title, [(figure(each),) for each in result.verdicts]) for result in results),
    )
    runs = markdown_table(
        ("Work", "Run", *HEADING[1:]),
        "|---|---|--:|--:|--:|--:|--:|--:|",
        ((result.title, [cells(entry) for entry in result.entries]) for result in results),
    )
    plot = "![How many times as fast as each peer Tidemark is](performance.svg)"
    details = f"<details><summary>The runs behind these figures</summary>\n\n{runs}\n\n</details>"
    gaps = [f"These workloads were not run: {', '.join(f'`{name}`' for name in missing)}."] if missing else []
    return "\n\n".join([plot, *settings, *gaps, verdicts, details]) + "\n"


def as_svg(workloads: Sequence[Workload]) -> str:
    """A bar for each lead, from parity, on a logarithmic scale."""
    leads = [
        (result.title, verdict, verdict.value)
        for workload in workloads
        for result in workload.results
        for verdict in result.verdicts
        if verdict.kind == "lead" and verdict.value
    ]
    powers = [math.log10(times) for _, _, times in leads]
    low, high = math.floor(min([0, *powers])), math.ceil(max([1, *powers]))
    top, pitch, width = 56, 34, 720
    bottom = top + pitch * len(leads)

    def x(value: float) -> float:
        return round(30 + (width - 100) * (math.log10(value) - low) / (high - low), 1)

    def text(left: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{left}" y="{y}" {style}>{escape(words)}</text>'

    parts = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(30, 24, "How many times as fast as each peer Tidemark is", 'font-size="16" font-weight="600"'),
        text(30, 42, "The scale is logarithmic."),
    ]
    for tick in (10.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick)} {top}V{bottom + 4}" stroke="#dde2e7"/>')
        parts.append(text(x(tick), bottom + 20, f"{tick:g}\N{MULTIPLICATION SIGN}", 'text-anchor="middle"'))
    for row, (title, lead, times) in enumerate(leads):
        y = top + pitch * row
        parts.append(text(34, y + 13, f"{title}, against {lead.text}"))
        parts.append(f'<path d="M{x(1)} {y + 24}H{x(times)}" stroke="#0969da" stroke-width="12"/>')
        parts.append(text(width - 10, y + 28, amount(lead, times), 'text-anchor="end" font-weight="600"'))
    size = f'viewBox="0 0 {width} {bottom + 32}" width="{width}"'
    font = 'font-family="system-ui, sans-serif" font-size="12" fill="#1c2128"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>\n"])


def publish(workloads: Sequence[Workload], missing: Sequence[str], manual: Path) -> None:
    manual.write_text(PUBLISHED.sub(lambda _: as_markdown(workloads, missing), manual.read_text()))
    manual.with_suffix(".svg").write_text(as_svg(workloads))

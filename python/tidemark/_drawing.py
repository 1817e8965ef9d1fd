"""A document as a picture, which needs no input to be read and no script to be shown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any, NamedTuple

from . import _native
from ._arguments import SECRETS
from ._parts import SECTIONS, Document, names_read_by

# In pixels, but for the letters of a line.
LETTER, LINE, PADDING, GAP = 7.3, 16, 10, 28
MOST_LETTERS = 56


class Box(NamedTuple):
    lines: list[str]
    is_step: bool
    left: float
    top: float

    @property
    def width(self) -> float:
        return LETTER * max(map(len, self.lines)) + 2 * PADDING

    @property
    def height(self) -> float:
        return LINE * len(self.lines) + PADDING


def shown(node: Any) -> str:
    if isinstance(node, Mapping):
        return ", ".join(f"{key}={shown(inner)}" for key, inner in node.items() if key not in SECRETS)
    if isinstance(node, list):
        return ", ".join(map(shown, node))
    return re.sub(r"(?<=://)[^/@]*@", "", _native.without_password(str(node)))


def lines_of(document: Document, section: str, name: str) -> Iterator[str]:
    yield name
    if section == "sources" and name in document.sources:
        yield type(document.sources[name].data).__name__
    if section == "steps" and name in document.functions:
        yield document.functions[name].kind
    for key, value in document.sections[section][name].items():
        if key != "from":
            yield f"{key.replace('-', '_')}: {'…' if key in SECRETS else shown(value)}"


def shortened(line: str) -> str:
    line = "".join(letter if letter.isprintable() else " " for letter in line)
    return line if len(line) <= MOST_LETTERS else line[: MOST_LETTERS - 1] + "…"


def to_svg(document: Document) -> str:
    """Each part is in the row below the lowest that it reads."""
    parts = [(section, name) for section in SECTIONS for name in document.sections[section]]
    readable = {name: (section, name) for section, name in parts if section != "sinks"}
    inputs = {
        (section, name): [
            readable[each] for each in names_read_by(document.sections[section][name]) if each in readable
        ]
        for section, name in parts
    }
    rows: dict[tuple[str, str], int] = {}
    for part in parts:
        rows[part] = max((rows.get(earlier, 0) + 1 for earlier in inputs[part]), default=0)

    boxes: dict[tuple[str, str], Box] = {}
    top = 1.0
    for row in sorted(set(rows.values())):
        left = 1.0
        for part in (each for each in parts if rows[each] == row):
            boxes[part] = Box(list(map(shortened, lines_of(document, *part))), part[0] == "steps", left, top)
            left += boxes[part].width + GAP
        top = max(box.top + box.height for box in boxes.values()) + GAP

    width = max((box.left + box.width for box in boxes.values()), default=0) + 1
    for row in set(rows.values()):
        own = [part for part in parts if rows[part] == row]
        shift = (width - 1 - max(boxes[part].left + boxes[part].width for part in own)) / 2
        boxes |= {part: boxes[part]._replace(left=boxes[part].left + shift) for part in own}

    shapes = [edge(boxes[earlier], boxes[part]) for part in parts for earlier in inputs[part]]
    shapes += map(figure, boxes.values())
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{max(top - GAP, 0) + 1:.0f}" '
        f'font-family="monospace" font-size="12">{"".join(shapes)}</svg>'
    )


def edge(start: Box, end: Box) -> str:
    x1, y1, x2, y2 = start.left + start.width / 2, start.top + start.height, end.left + end.width / 2, end.top
    curve = f"M{x1:.0f} {y1:.0f}C{x1:.0f} {y2:.0f} {x2:.0f} {y1:.0f} {x2:.0f} {y2:.0f}m-4 -6l4 6l4 -6"
    return f'<path d="{curve}" fill="none" stroke="#888"/>'


def figure(box: Box) -> str:
    """Its colours suit light and dark pages alike."""
    texts = (
        f'<text x="{box.left + PADDING:.0f}" y="{box.top + LINE * (number + 1):.0f}" fill="#1b2733" '
        f'font-weight="{"normal" if number else "bold"}">{escape(line)}</text>'
        for number, line in enumerate(box.lines)
    )
    return (
        f'<rect x="{box.left:.0f}" y="{box.top:.0f}" width="{box.width:.0f}" height="{box.height:.0f}" '
        f'rx="{3 if box.is_step else 12}" fill="{"#f4f6f8" if box.is_step else "#dcebf7"}" stroke="#888"/>'
        + "".join(texts)
    )

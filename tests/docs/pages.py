"""Finds the fenced blocks of the manual. CONTRIBUTING.md says how each kind is checked and marked."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

FENCE = re.compile(
    r"^(?: *<!-- (?P<mark>not run|saved as|inside|example|left running): (?P<value>.+) -->\n)?"
    r" *```(?P<language>\w*)\n(?P<text>(?:.*\n)*?) *```$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int  # Of its text's first line.
    language: str
    text: str
    marks: dict[str, str]

    def __str__(self) -> str:
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def is_exempt(self) -> bool:
        """The checkout's scripts install packages, start servers and take minutes, so none is run."""
        lines = self.text.replace("\\\n", " ").splitlines()
        return "not run" in self.marks or all(line.startswith("scripts/") for line in lines)


def pages() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def name_of(page: Path) -> str:
    """Such as `README`, `kafka` or `recipes/funnels`."""
    return str(page.relative_to(ROOT).with_suffix("")).removeprefix("docs/")


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(
            page,
            text.count("\n", 0, fence.start("text")) + 1,
            fence["language"],
            textwrap.dedent(fence["text"]),
            {fence["mark"]: fence["value"]} if fence["mark"] else {},
        )
        for fence in FENCE.finditer(text)
    ]


def all_blocks(*languages: str) -> list[Block]:
    return [block for page in pages() for block in blocks_of(page) if block.language in languages]


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text())

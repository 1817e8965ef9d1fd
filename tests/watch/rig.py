"""Runs the program in a directory of its own, and looks at it as users do."""

from __future__ import annotations

import json
import os
import re
import select
import shlex
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from unittest import mock

from processes import Job, wait_for

# It would make an element if a page took it for markup, and end a label or a string if that were not escaped.
HOSTILE = "<script>\"a\\&amp;'<img src=x>"


@dataclass
class Element:
    tag: str
    classes: set[str]
    text: str = ""


@dataclass
class Page(HTMLParser):
    """A document as Chromium has built it."""

    elements: list[Element] = field(default_factory=list)
    unclosed: list[Element] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__init__()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append(Element(tag, set((dict(attrs).get("class") or "").split())))
        if tag not in {"meta", "link", "img", "wbr"}:
            self.unclosed.append(self.elements[-1])

    def handle_endtag(self, tag: str) -> None:
        self.unclosed.pop()

    def handle_data(self, data: str) -> None:
        for element in self.unclosed:
            element.text += data

    def texts(self, tag: str, *classes: str) -> list[str]:
        return [each.text for each in self.elements if each.tag == tag and each.classes >= set(classes)]


class WatchedJob(Job):
    def status_when(self, holds: Callable[[Any], bool]) -> Any:
        def probe() -> Any:
            status = json.loads(self.request("/status")[1])
            return status if status["sources"] and holds(status) else None

        return wait_for(probe)


class Rig(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, XDG_STATE_HOME=str(self.directory / "home")))

    def append(self, name: str, text: str) -> None:
        with (self.directory / name).open("a") as file:
            file.write(text)

    def command(self, flags: str, more: Iterable[str]) -> list[str]:
        return [os.environ["TIDEMARK_PROGRAM"], *shlex.split(flags), *more]

    def tidemark(self, flags: str, *more: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(self.command(flags, more), cwd=self.directory, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def expect_on_a_terminal(self, flags: str, pattern: str) -> None:
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.start(flags, terminal=terminal)
        shown = bytearray()

        def look() -> re.Match[str] | None:
            if select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 65536))
            return re.search(pattern, shown.decode(errors="replace"))

        wait_for(look)

    def start(self, flags: str, *more: str, terminal: int | None = None) -> WatchedJob:
        return WatchedJob(self, self.command(flags, more), self.directory, terminal=terminal)

    def tool(self, name: str) -> str:
        return shutil.which(name) or self.skipTest(f"{name} is not installed")

    def chromium(self, url: str, budget_ms: int = 1500, screenshot: Path | None = None) -> list[str]:
        """The command that gives a page so much virtual time, and then prints it."""
        # Chromium has no sandbox for root, as which CI runs.
        options = [
            "--no-sandbox",
            f"--user-data-dir={self.directory}/browser",
            "--disable-background-networking",
        ]
        options.append(f"--virtual-time-budget={budget_ms}")
        if screenshot:
            options += [f"--screenshot={screenshot}", "--window-size=1240,1400"]
        return [self.tool("chromium-headless-shell"), *options, "--dump-dom", url]

    def browse(self, target: Job | str) -> Page:
        is_job = isinstance(target, Job)
        url = target.url if isinstance(target, Job) else (self.directory / target).as_uri()
        page = Page()
        page.feed(subprocess.run(self.chromium(url), capture_output=True, text=True, check=True).stdout)
        self.assertEqual(page.texts("img"), [])
        self.assertEqual(page.texts("script"), [""] if is_job else [])
        return page

    def checked_metrics(self, job: Job) -> list[str]:
        text = job.request("/metrics")[1]
        check = subprocess.run(
            [self.tool("promtool"), "check", "metrics"], input=text, capture_output=True, text=True
        )
        self.assertEqual((check.returncode, check.stdout + check.stderr), (0, ""))
        return text.splitlines()

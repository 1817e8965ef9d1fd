"""Keeps a page open in Chromium, to use it and to see it change.

A relay on loopback serves the page with visitor.js added, which does what the test asks. With
TIDEMARK_TEST_SCREENSHOTS set to a directory, each visit leaves its last view there.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import subprocess
import threading
from collections.abc import Callable, Iterator
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from processes import wait_for
from rig import Page, Rig, WatchedJob

TYPES = {".js": "text/javascript", ".css": "text/css"}
LEAST_CONTRAST = 4.5  # WCAG 2, level AA, for text of any size.


def luminance(colour: list[int]) -> float:
    parts = (part / 255 for part in colour)
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def contrast(one: list[int], other: list[int]) -> float:
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


class Relay(BaseHTTPRequestHandler):
    server: Visit

    def do_GET(self) -> None:
        # A job that has gone gives the page no answer either.
        with contextlib.suppress(OSError, HTTPException):
            self.reply(self.server.content_at(self.path))

    def do_POST(self) -> None:
        self.server.answers.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        with contextlib.suppress(OSError):
            self.reply(json.dumps(self.server.requests.get()))

    def reply(self, text: str) -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", TYPES.get(Path(self.path).suffix, "text/html") + "; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


class Visit(ThreadingHTTPServer):
    def __init__(self, rig: Rig, target: WatchedJob | str) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.rig = rig
        self.target = target
        self.requests: queue.Queue[dict[str, str]] = queue.Queue()
        self.answers: queue.Queue[Any] = queue.Queue()

    def content_at(self, path: str) -> str:
        if path == "/visitor.js":
            return Path(__file__).with_name("visitor.js").read_text()
        if isinstance(self.target, WatchedJob):
            text = self.target.request(path)[1]
        else:
            # A report allows no script.
            text = re.sub("<meta http-equiv.*>", "", (self.rig.directory / self.target).read_text())
        return (
            text.replace("<head>", '<head><script src="visitor.js" defer></script>') if path == "/" else text
        )

    def ask(self, action: str, argument: str = "") -> Any:
        self.requests.put({"action": action, "argument": argument})
        reply = self.answers.get(timeout=90)
        self.rig.assertEqual(reply["errors"], [])
        return reply["answer"]

    def look(self) -> Page:
        """The page a second later, by its own clock."""
        page = Page()
        page.feed(self.ask("look"))
        self.rig.assertEqual(page.texts("img"), [])
        return page

    def page_when(self, holds: Callable[[Page], object]) -> Page:
        return wait_for(lambda: page if holds(page := self.look()) else None)

    def page_with(self, text: str) -> Page:
        return self.page_when(lambda page: text in page.texts("body")[0])

    def check_contrast(self) -> None:
        """In the light scheme, and then in the dark one."""
        light = self.ask("colours")
        self.ask("darken")
        dark = self.ask("colours")
        self.rig.assertGreater(luminance(light[0]["paper"]), 0.5)
        self.rig.assertLess(luminance(dark[0]["paper"]), 0.1)
        ratios = [(contrast(each["ink"], each["paper"]), each) for each in light + dark]
        self.rig.assertEqual([found for found in ratios if found[0] < LEAST_CONTRAST], [])


@contextlib.contextmanager
def visit(rig: Rig, target: WatchedJob | str) -> Iterator[Visit]:
    folder = os.environ.get("TIDEMARK_TEST_SCREENSHOTS")
    screenshot = Path(folder, f"{rig.id()}.png") if folder else None
    with Visit(rig, target) as relay:
        command = rig.chromium(f"http://127.0.0.1:{relay.server_port}/", 3_600_000, screenshot)
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as browser:
            try:
                relay.answers.get(timeout=90)
                yield relay
            finally:
                relay.requests.put({"action": "leave"})
                try:
                    browser.wait(timeout=90)
                finally:
                    browser.kill()
                    relay.shutdown()

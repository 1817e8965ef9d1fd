"""Reports, and the program that measures a job or its input to make them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._arguments import text_of
from ._errors import Error, JobError
from ._parts import Document

PROGRAM = Path(__file__).parent / "bin/tidemark"
WRONG_USAGE = 2


class Report:
    """A page for a notebook, `text` for a terminal, and the figures as `data` if it has any."""

    __module__ = "tidemark"

    def __init__(self, html: str, text: str, data: Any = None) -> None:
        self.html, self.text, self.data = html, text, data

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        from html import escape

        # A frame keeps the page's style from the notebook's. It is inside a `div`, or IPython would warn.
        style = "width: 100%; height: 42em; border: 0"
        return f'<div><iframe sandbox style="{style}" srcdoc="{escape(self.html)}"></iframe></div>'

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page, which needs no other file."""
        Path(path).write_text(self.html, encoding="utf-8")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Only this user can read it, as a job may have secrets."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="tidemark-") as folder:
        yield Path(folder)


def without_side_effects(document: Document) -> Document:
    """Changes it to leave alone the offsets, recordings and dropped records of the job's real runs."""
    for keys in (*document.sections["sources"].values(), *document.sections["steps"].values()):
        keys |= {key: "none" for key in ("bad-output", "late-output") if key in keys}
        if keys.get("incremental") == "true" and "kafka://" in str(keys.get("input")):
            keys["stop"] = "latest"
        if keys.get("start") == "committed":
            del keys["start"]
        for key in ("group", "record", "record-keep", "incremental"):
            keys.pop(key, None)
    return document


def flags_of(arguments: Mapping[str, object]) -> list[str]:
    """Several values, as of a sweep, have commas between them."""
    flags = []
    for name, value in arguments.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif value is not None and value is not False:
            values = value if isinstance(value, list | tuple) else [value]
            flags.append(f"{flag}={','.join(text_of(each, name) for each in values)}")
    return flags


def call_program(*arguments: str | Path) -> str:
    """Returns what it prints. Its failure is raised, with flags spelled as arguments."""
    import re
    import subprocess
    import sys

    done = subprocess.run(
        [PROGRAM, *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    said = re.sub(r"(?<![\w-])--([a-z][a-z-]*)", lambda flag: flag[1].replace("-", "_"), done.stderr)
    if done.returncode != 0:
        message = re.sub(r"(?m)^tidemark: ", "", said).strip()
        raise (JobError if done.returncode == WRONG_USAGE else Error)(message)
    sys.stderr.write(said)
    return done.stdout


def bench(job: str, arguments: Mapping[str, object]) -> Report:
    import json

    with scratch_folder() as folder:
        file, page, figures = folder / "job.yaml", folder / "report.html", folder / "figures.json"
        file.write_text(job, encoding="utf-8")
        text = call_program("bench", file, *flags_of(arguments), "--html", page, "--json", figures)
        return Report(page.read_text(encoding="utf-8"), text, json.loads(figures.read_bytes()))


def profile(job: str, completeness: object, as_json: bool) -> Report:
    import json

    with scratch_folder() as folder:
        file, page = folder / "job.yaml", folder / "report.html"
        file.write_text(job, encoding="utf-8")
        flags = flags_of({"completeness": completeness, "json": as_json})
        text = call_program("profile", file, *flags, "--html", page)
        return Report(page.read_text(encoding="utf-8"), text, json.loads(text) if as_json else None)

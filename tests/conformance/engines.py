"""Runs scripts on Beam and on Tidemark, and puts their answers in one form."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

BEAM = Path(__file__).parent / "beam"
PANE_FIELDS = (
    "step",
    "key",
    "window",
    "values",
    "time",
    "timing",
    "pane",
    "non_speculative",
    "first",
    "last",
)
WRONG_USAGE = 2


@dataclass(frozen=True)
class Answer:
    """The `outcome` is `panes`, `refused` or `failed`. Panes are sorted, as Beam gives them no order."""

    outcome: str
    panes: tuple[str, ...] = ()
    reason: str = ""

    @staticmethod
    def of(panes: list[list[object]]) -> Answer:
        return Answer("panes", tuple(sorted(json.dumps(pane, separators=(",", ":")) for pane in panes)))

    def agrees_with(self, other: Answer) -> bool:
        return self.outcome != "failed" and (self.outcome, self.panes) == (other.outcome, other.panes)


def ask_beam(scripts: list[str], cache_directory: Path) -> list[Answer]:
    """Starts Java only for scripts that this version of the Beam side has not answered before."""
    sources = b"".join(path.read_bytes() for path in [BEAM / "pom.xml", *sorted(BEAM.glob("src/**/*.java"))])
    cache = cache_directory / f"beam-{_digest(sources)}.tsv"
    cache_directory.mkdir(parents=True, exist_ok=True)
    cache.touch()
    known = _read_cache(cache)
    missing = [script for script in scripts if _digest(script.encode()) not in known]
    if missing:
        print(f"Running {len(missing)} scripts on Beam.", flush=True)
        _run_beam(missing, cache)
        known = _read_cache(cache)
    return [_beam_answer(known[_digest(script.encode())]) for script in scripts]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _read_cache(cache: Path) -> dict[str, str]:
    return dict(line.split("\t") for line in cache.read_text().splitlines())


def _run_beam(scripts: list[str], cache: Path) -> None:
    subprocess.run(["mvn", "--quiet", "--batch-mode", "compile"], cwd=BEAM, check=True)
    classpath = os.pathsep.join([str(BEAM / "target/classes"), (BEAM / "target/classpath").read_text()])
    # Pipelines this short never repay the optimising compiler.
    java = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-cp",
        classpath,
        "tidemark.conformance.Main",
    ]
    with tempfile.TemporaryFile("w+") as source, cache.open("a", buffering=1) as answers:
        source.writelines(script + "\n" for script in scripts)
        source.seek(0)
        with subprocess.Popen(["nice", *java], stdin=source, stdout=subprocess.PIPE, text=True) as beam:
            for script, answer in zip(scripts, beam.stdout or (), strict=True):
                answers.write(f"{_digest(script.encode())}\t{answer}")


def _beam_answer(line: str) -> Answer:
    ((outcome, content),) = json.loads(line).items()
    return Answer.of(content) if outcome == "panes" else Answer(outcome, reason=content)


def ask_tidemark(scripts: list[str], program: Path) -> list[Answer]:
    """A refusal ends `simulate`, so a file that it does not get through is tried again in halves."""
    run = subprocess.run(
        [program, "simulate", "-"], input="\n---\n".join(scripts), capture_output=True, text=True, check=False
    )
    if run.returncode == 0:
        panes: dict[str, list[list[object]]] = {json.loads(script)["name"]: [] for script in scripts}
        for pane in map(json.loads, run.stdout.splitlines()):
            panes[pane["script"]].append([pane[name] for name in PANE_FIELDS])
        return [Answer.of(each) for each in panes.values()]
    if len(scripts) == 1:
        return [Answer("refused" if run.returncode == WRONG_USAGE else "failed", reason=run.stderr.strip())]
    half = len(scripts) // 2
    return ask_tidemark(scripts[:half], program) + ask_tidemark(scripts[half:], program)

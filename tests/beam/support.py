"""What the tests of the Beam runner share.

Beam's default runner downloads a program, so importing this makes Tidemark the default.
"""

from __future__ import annotations

import logging
import subprocess
import sys
import tempfile
import time
import unittest
from collections import defaultdict
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

ROOT = Path(__file__).resolve().parents[2]
TIDEMARK = "tidemark.beam.TidemarkRunner"
FN_API = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"
PATIENCE = 90

StandardOptions.DEFAULT_RUNNER = TIDEMARK
# It logs each exception that it is about to raise.
logging.getLogger("apache_beam.runners.common").setLevel(logging.CRITICAL)

gathered: dict[int, list[Any]] = defaultdict(list)


def keep(element: Any, number: int) -> None:
    gathered[number].append(element)


def gather(collection: Any) -> list[Any]:
    """It is filled as the pipeline runs."""
    number = len(gathered)
    collection | f"Gather {number}" >> beam.Map(keep, number)
    return gathered[number]


def pipeline(**options: Any) -> Any:
    return beam.Pipeline(TIDEMARK, PipelineOptions([], **options))


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("it did not get there")
        time.sleep(0.05)


def lines_of(pattern: str) -> list[str]:
    return [line for path in sorted(Path().glob(pattern)) for line in path.read_text().splitlines()]


class Case(unittest.TestCase):
    maxDiff = 3000

    def setUp(self) -> None:
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def start(self, *arguments: str | Path) -> subprocess.Popen[str]:
        """A Beam program, as its users would start it."""
        command = [sys.executable, "-m", "tidemark.beam", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], status: int = 0) -> tuple[str, str]:
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, err)
        return out, err

"""A Kafka broker of the benchmark's own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import measure

SCRIPT = Path(__file__).parents[1] / "scripts/kafka"


@contextmanager
def running_broker(directory: Path) -> Iterator[str]:
    """Gives its address. A topic that is written to gets 8 partitions."""
    try:
        yield measure([SCRIPT, "start", directory]).printed.split()[-1]
    finally:
        measure([SCRIPT, "remove", directory])

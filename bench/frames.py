"""Sessions from one frame in memory to another. Only that is timed, and not the reading or the writing."""

from __future__ import annotations

import importlib
import json
import sys
import time
from collections.abc import Callable

import polars as pl

tm = importlib.import_module("tidemark")


def by_tidemark(clicks: pl.DataFrame, gap: int) -> pl.DataFrame:
    source = tm.read(clicks, time="timestamp", time_format="ms")
    return source.key_by("userId").window(f"session:{gap}ms").agg(clicks="sum(click)").to_polars()


def by_polars(clicks: pl.DataFrame, gap: int) -> pl.DataFrame:
    """One sort of only the columns in use, and a running count of the clicks that begin a session."""
    user, time = pl.col("userId"), pl.col("timestamp")
    begins = (user != user.shift()) | (time.diff() >= gap)
    return (
        clicks.lazy()
        .select(user, time, "click")
        .sort(user, time)
        .with_columns(session=begins.fill_null(True).cum_sum().set_sorted())
        .group_by("session")
        .agg(user.first(), window_start=time.first(), window_end=time.last() + gap, clicks=pl.sum("click"))
        .select(user, pl.col("window_start", "window_end").cast(pl.Datetime("ms", "UTC")), "clicks")
        .collect()
    )


CONTENDERS: dict[str, Callable[[pl.DataFrame, int], pl.DataFrame]] = {
    "Tidemark": by_tidemark,
    "Polars": by_polars,
}


def main(name: str, path: str, output: str, gap: str) -> None:
    clicks = pl.read_parquet(path).rechunk()
    began, cpu_began = time.perf_counter(), time.process_time()
    sessions = CONTENDERS[name](clicks, int(gap))
    print(
        json.dumps({"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu_began})
    )
    sessions.write_ndjson(output)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""DuckDB's side: the batch queries, the check that others' panes agree with them, and odd inputs."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

STANDING = Path(__file__).with_name("sql") / "standing.sql"


def statement(query: str, clicks: str) -> str:
    """Of a `Query` as JSON. DuckDB is told the format and the types, so that it need not sniff them."""
    given = json.loads(query)
    path, columns = clicks.replace("'", "''"), given["columns"]
    if clicks.endswith(".csv"):
        table = f"read_csv('{path}', header = true, auto_detect = false, columns = {columns})"
    elif clicks.endswith(".parquet"):
        table = f"read_parquet('{path}')"
    else:
        table = f"read_json('{path}', format = 'newline_delimited', columns = {columns})"
    return f"WITH clicks AS (FROM {table}) FROM ({given['text']})"


def run(query: str, clicks: str, rows: str, cores: str) -> None:
    """Prints the wall and CPU seconds of the query alone, without the start of Python or of DuckDB."""
    database = duckdb.connect(config={"threads": cores, "preserve_insertion_order": False})
    began, cpu_began = time.perf_counter(), time.process_time()
    database.execute(f"COPY ({statement(query, clicks)}) TO $rows (FORMAT json)", {"rows": rows})
    print(
        json.dumps({"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu_began})
    )


def differences(columns: list[str], tolerances: dict[str, float]) -> str:
    """Between the tables `final` and `batch`. Rows with inexact columns are told apart by their others."""
    exact = ", ".join(name for name in columns if name not in tolerances)
    near = [f"abs(a.{name} - b.{name}) <= {share} * abs(b.{name})" for name, share in tolerances.items()]
    final, batch = (f"SELECT {exact} FROM {table}" for table in ("final", "batch"))
    parts = [
        f"SELECT 'only in the panes', * FROM ({final} EXCEPT ALL {batch})",
        f"SELECT 'only in the batch', * FROM ({batch} EXCEPT ALL {final})",
    ]
    if near:
        pairs = f"final AS a JOIN batch AS b USING ({exact})"
        parts.append(f"SELECT 'too far apart', {exact} FROM {pairs} WHERE ({' AND '.join(near)}) IS NOT TRUE")
    return f"{' UNION ALL '.join(parts)} ORDER BY {exact} LIMIT 10"


def compare(query: str, clicks: str, rows: str, panes: str) -> None:
    """Exits with some rows that differ, if any do, or if there are none. Only the query's columns count."""
    given, database = json.loads(query), duckdb.connect()
    columns = {
        name: kind for name, kind, *_ in database.sql(f"DESCRIBE {statement(query, clicks)}").fetchall()
    }
    for table, path in ("panes", panes), ("batch", rows):
        read = f"read_json($path, format = 'newline_delimited', columns = {columns})"
        database.execute(f"CREATE TABLE {table} AS FROM {read}", {"path": path})
    key = given["replaced_by_key"]
    database.execute(f"CREATE TABLE final AS {STANDING.read_text().format(key=key) if key else 'FROM panes'}")
    if not database.sql("FROM batch LIMIT 1").fetchall():
        sys.exit(f"The batch has no rows to check {panes} by.")
    if found := database.execute(differences(list(columns), given["tolerances"])).fetchall():
        lines = ("  ".join(map(str, row)) for row in found)
        sys.exit(
            "\n".join([f"The final results in {panes} differ from the batch's, first in these:", *lines])
        )


def select(query: str, output: str, clicks: str) -> None:
    """Writes the rows of a query on the table `clicks`, in their order."""
    database = duckdb.connect()
    database.read_json(clicks).create_view("clicks")
    database.execute(f"COPY ({query}) TO $output (FORMAT json)", {"output": output})


def convert(clicks: str, output: str) -> None:
    duckdb.connect().read_json(clicks).write_parquet(output)


def split(clicks: str, folder: str, files: str) -> None:
    """Into Parquet files of about one size, whose names keep the rows in order."""
    database = duckdb.connect()
    database.read_parquet(clicks).create("clicks")
    ((count,),) = database.sql("SELECT count(*) FROM clicks").fetchall()
    for file in range(int(files)):
        first, end = (count * each // int(files) for each in (file, file + 1))
        rows = database.sql(f"FROM clicks WHERE rowid >= {first} AND rowid < {end}")
        rows.write_parquet(f"{folder}/{file:05}.parquet")


def compare_hours(clicks: str, folder: str) -> None:
    """Exits unless each click is once in the folder of its hour."""
    summary = "SELECT hour, count(*), sum(hash(userId, timestamp, click, type, page, country))"
    hour = "strftime(epoch_ms(timestamp), '%Y-%m-%d-%H')"
    sides = (
        (f"(SELECT *, {hour} AS hour FROM read_parquet(?))", clicks),
        ("read_parquet(?, hive_types = {hour: VARCHAR})", f"{folder}/*/*.parquet"),
    )
    expected, found = (
        set(duckdb.execute(f"{summary} FROM {table} GROUP BY hour", [path]).fetchall())
        for table, path in sides
    )
    if not expected or found != expected:
        sys.exit(f"The hours in {folder} differ from the input's, as in {sorted(found ^ expected)[:4]}")


VERBS: dict[str, Callable[..., None]] = {
    "run": run,
    "compare": compare,
    "select": select,
    "convert": convert,
    "split": split,
    "compare-hours": compare_hours,
}

if __name__ == "__main__":
    VERBS[sys.argv[1]](*sys.argv[2:])

"""DuckDB's side of the benchmark: the batch query, and the check that Tidemark's panes agree with it."""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path

import duckdb

SESSIONS = Path(__file__).with_name("sessions.sql").read_text()

READ_ROWS = """
FROM read_json($path, format = 'newline_delimited', columns = {
  userId: 'VARCHAR', window_start: 'TIMESTAMP', window_end: 'TIMESTAMP', clicks: 'BIGINT'})
"""

# An accumulating pane stands until a later one overlaps it. Sessions that only touch do not overlap.
FINAL_PANES = """
FROM panes AS pane WHERE NOT EXISTS (
  FROM panes AS later
  WHERE later.userId = pane.userId AND later.rowid > pane.rowid
    AND later.window_start < pane.window_end AND pane.window_start < later.window_end)
"""

DIFFERENCES = """
SELECT 'only Tidemark', * FROM (FROM final EXCEPT ALL FROM batch)
UNION ALL
SELECT 'only DuckDB', * FROM (FROM batch EXCEPT ALL FROM final)
ORDER BY userId, window_start LIMIT 10
"""


def sessionise(clicks: str, output: str, gap_ms: int, threads: int) -> None:
    """Prints the wall and CPU seconds of the query alone, without the start of Python or of DuckDB."""
    database = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
    began, cpu_began = time.perf_counter(), time.process_time()
    database.execute(
        f"COPY ({SESSIONS}) TO $output (FORMAT json)", {"input": clicks, "output": output, "gap": gap_ms}
    )
    print(json.dumps([time.perf_counter() - began, time.process_time() - cpu_began]))


def compare(panes: str, batch: str) -> None:
    """Exits with some sessions that differ, if any do."""
    database = duckdb.connect()
    database.execute(f"CREATE TABLE panes AS {READ_ROWS}", {"path": panes})
    database.execute(f"CREATE TABLE batch AS {READ_ROWS}", {"path": batch})
    database.execute(f"CREATE TABLE final AS {FINAL_PANES}")
    if differences := database.execute(DIFFERENCES).fetchall():
        rows = ("  ".join(map(str, row)) for row in differences)
        sys.exit("\n".join(["The final sessions differ, first in these:", *rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(required=True)
    verb = verbs.add_parser("sessionise")
    verb.set_defaults(action=sessionise)
    verb.add_argument("clicks")
    verb.add_argument("output")
    verb.add_argument("gap_ms", type=int)
    verb.add_argument("threads", type=int)
    verb = verbs.add_parser("compare")
    verb.set_defaults(action=compare)
    verb.add_argument("panes")
    verb.add_argument("batch")
    arguments = vars(parser.parse_args())
    arguments.pop("action")(**arguments)


if __name__ == "__main__":
    main()

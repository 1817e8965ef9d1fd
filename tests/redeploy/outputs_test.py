"""What outputs do when a job changes."""

import os
import shutil
import sqlite3
import subprocess
import unittest
import uuid
from contextlib import closing

from deployment import READING, Deployment

GROUPING = (
    f"{READING} --key k --window fixed:10s --lateness 1m --mode retracting --incremental --agg n=count()"
)
POSTGRESQL = os.environ.get("TIDEMARK_TEST_POSTGRESQL", "")


class Sqlite(Deployment):
    address = "sqlite://out.db"

    def setUp(self) -> None:
        super().setUp()
        self.table = f"changed_{uuid.uuid4().hex}"
        self.job = f"{GROUPING} --output '{self.address}' --table {self.table}"
        self.append({"k": "a", "t": 1, "x": 2}, {"k": "b", "t": 2, "x": 3}, {"k": "a", "t": 11, "x": 4})

    def execute(self, sql: str) -> list[str]:
        with closing(sqlite3.connect(self.directory / "out.db")) as database, database:
            return [
                "|".join("" if cell is None else str(cell) for cell in row) for row in database.execute(sql)
            ]

    def select(self, names: str) -> list[str]:
        return self.execute(f"SELECT {names} FROM {self.table} ORDER BY window_start, k")

    def block_key(self, key: str) -> str:
        """Makes the table refuse new rows of a key. Returns the statement that undoes that."""
        refusal = "BEGIN SELECT raise(ABORT, 'blocked'); END"
        self.execute(f"CREATE TRIGGER blocked BEFORE INSERT ON {self.table} WHEN new.k = '{key}' {refusal}")
        return "DROP TRIGGER blocked"

    def test_a_table_that_the_job_made_gains_the_column(self) -> None:
        self.succeed(f"run {self.job}")
        self.append({"k": "a", "t": 3, "x": 5}, {"k": "b", "t": 12, "x": 6}, {"k": "c", "t": 21, "x": 7})
        changed = f"{self.job} --agg s=sum(x) --agg m=mean(x)"
        before = self.select("*")
        self.succeed(f"check {changed}")
        self.assertEqual(self.select("*"), before)
        self.succeed(f"run {changed}")
        self.assertEqual(
            self.select("k, n, s + 1, CAST(m AS integer)"), ["a|2||", "b|1||", "a|1||", "b|1|7|6"]
        )

    def test_an_updated_row_keeps_no_value_of_a_removed_aggregate(self) -> None:
        self.succeed(f"run {self.job} --agg s=sum(x)")
        self.execute(f"ALTER TABLE {self.table} ADD remark text DEFAULT 'mine'")
        self.succeed(f"run {self.job}")
        self.append({"k": "a", "t": 3, "x": 5})
        self.succeed(f"run {self.job}")
        self.assertEqual(self.select("k, n, s, remark"), ["a|2||mine", "b|1|3|mine"])
        self.execute(f"ALTER TABLE {self.table} DROP COLUMN s")
        self.append({"k": "b", "t": 3, "x": 5})
        self.succeed(f"run {self.job}")
        self.assertEqual(self.select("k, n"), ["a|2", "b|2"])

    def test_a_mean_can_take_the_column_of_a_count(self) -> None:
        self.succeed(f"run {self.job} --agg v=count(x)")
        self.append({"k": "c", "t": 12, "x": 2.5}, {"k": "c", "t": 21, "x": 7})
        self.succeed(f"run {self.job} --agg v=mean(x)")
        self.assertEqual(self.select("k, v"), ["a|1", "b|1", "a|", "c|2.5"])

    def test_a_table_that_the_job_did_not_make_is_not_altered(self) -> None:
        self.make_own_table("n integer")
        self.succeed(f"run {self.job}")
        changed = f"{self.job} --agg s=sum(x)"
        checked, ran = self.attempt(f"check {changed}"), self.attempt(f"run {changed}")
        for outcome in (checked, ran):
            self.assertEqual(outcome.returncode, 2)
            self.assertIn(
                'has no column "s", and only a table that Tidemark has made is altered', outcome.stderr
            )
        self.execute(f"ALTER TABLE {self.table} ADD s integer")
        self.succeed(f"run {changed}")

    def make_own_table(self, columns: str) -> None:
        self.execute(f"CREATE TABLE {self.table} (k text, window_start text, window_end text, {columns})")

    def test_nor_does_a_row_of_the_users_table_keep_the_value_of_a_removed_aggregate(self) -> None:
        self.make_own_table("n integer, s integer, remark text DEFAULT 'mine'")
        self.succeed(f"run {self.job} --agg s=sum(x)")
        self.append({"k": "a", "t": 3, "x": 5})
        self.succeed(f"run {self.job}")
        self.assertEqual(self.select("k, n, s, remark"), ["a|2||mine", "b|1|3|mine"])

    def test_a_removed_column_that_cannot_be_null_is_refused_until_the_sink_is_reset(self) -> None:
        self.make_own_table("n integer, s integer NOT NULL DEFAULT 0")
        self.succeed(f"run {self.job} --agg s=sum(x)")
        self.append({"k": "c", "t": 3, "x": 5})
        self.refuse(self.job, 'no longer writes the column "s"', "--reset-step write")
        self.succeed(f"run {self.job} --reset-step write")
        self.assertEqual(self.select("k, n, s"), ["a|1|2", "b|1|3", "c|1|0"])

    def test_a_missing_column_is_found_before_the_first_run(self) -> None:
        self.make_own_table("m integer")
        self.refuse(self.job, 'has no column "n"')

    def test_a_commit_that_was_prepared_before_the_change_has_its_own_columns(self) -> None:
        self.succeed(f"run {self.job} --agg low=min(x)")
        unblock = self.block_key("c")
        self.append({"k": "c", "t": 3, "x": 5})
        self.assertIn("blocked", self.attempt(f"run {self.job} --agg low=min(x)").stderr)
        self.execute(unblock)
        self.append({"k": "d", "t": 4, "x": 6})
        self.succeed(f"check {self.job} --agg s=sum(x)")
        self.succeed(f"run {self.job} --agg s=sum(x)")
        self.assertEqual(self.select("k, low, s"), ["a|2|", "b|3|", "c|5|", "d||6"])


@unittest.skipUnless(POSTGRESQL and shutil.which("psql"), "needs TIDEMARK_TEST_POSTGRESQL and psql")
class Postgresql(Sqlite):
    address = POSTGRESQL

    def tearDown(self) -> None:
        self.execute(f"DROP TABLE IF EXISTS {self.table}")

    def execute(self, sql: str) -> list[str]:
        return subprocess.check_output(["psql", "-XqAt", "-c", sql, self.address], text=True).splitlines()

    def block_key(self, key: str) -> str:
        self.execute(f"ALTER TABLE {self.table} ADD CONSTRAINT blocked CHECK (k <> '{key}')")
        return f"ALTER TABLE {self.table} DROP CONSTRAINT blocked"


class Files(Deployment):
    def test_a_job_that_has_moved_may_write_to_another_file(self) -> None:
        first, second = self.directory / "first", self.directory / "second"
        first.mkdir()
        self.directory = first
        self.append({"k": "a", "t": 1}, {"k": "a", "t": 11})
        self.succeed(f"run {GROUPING} --output out.jsonl")

        self.directory = first.rename(second)
        self.append({"k": "a", "t": 21})
        self.succeed(f"run {GROUPING} --output new.jsonl")
        starts = [row["window_start"] for name in ("out.jsonl", "new.jsonl") for row in self.new_rows(name)]
        self.assertEqual(starts, ["1970-01-01T00:00:00.000Z", "1970-01-01T00:00:10.000Z"])

    def setUp(self) -> None:
        super().setUp()
        self.append({"k": "a", "t": 1, "x": 2}, {"k": "a", "t": 11, "x": 4})

    def headers(self, pattern: str) -> list[list[str]]:
        return [
            path.read_text().splitlines()[0].split(",")[3:-3] for path in sorted(self.directory.glob(pattern))
        ]

    def change(self, output: str) -> None:
        self.succeed(f"run {GROUPING} --output {output}")
        self.append({"k": "a", "t": 21, "x": 5})
        changed = f"{GROUPING} --agg s=sum(x) --output {output}"
        before = self.files()
        self.succeed(f"check {changed}")
        self.assertEqual(self.files(), before)
        self.succeed(f"run {changed}")

    def test_one_csv_file_cannot_have_two_headers(self) -> None:
        self.succeed(f"run {GROUPING} --output out.csv")
        self.refuse(f"{GROUPING} --agg s=sum(x) --output out.csv", "the header of out.csv", "another path")

    def test_rolled_csv_begins_a_new_file(self) -> None:
        self.change("out.csv --roll-size 1MB")
        self.assertEqual(self.headers("out-*.csv"), [["n"], ["n", "s"]])

    def test_a_folder_gets_parts_with_the_new_columns(self) -> None:
        self.change("parts/ --output-format csv")
        self.assertEqual(self.headers("parts/*.csv"), [["n"], ["n", "s"]])

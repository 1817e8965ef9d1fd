"""Changes the jobs whose state release 0.1.0 has stored."""

import shutil
from pathlib import Path

from deployment import Deployment, Row, aggregates, columns

STATES = Path(__file__).parents[1] / "cli" / "states"


class FirstRelease(Deployment):
    def take(self, name: str, suffix: str) -> None:
        self.start_over()
        shutil.copytree(STATES / name, self.directory, dirs_exist_ok=True)
        with (self.directory / f"in.{suffix}").open("a") as file:
            file.write((self.directory / f"more.{suffix}").read_text())

    def finish(self, job: str, records: int) -> list[Row]:
        with self.running(f"{job} --drain"):
            self.wait_until_read(records)
        return self.new_rows()

    def sessions(self, *calls: str) -> list[Row]:
        self.take("format-1", "jsonl")
        flags = (self.directory / "flags").read_text()
        flags = flags[: flags.index("--agg")] + aggregates(*calls) if calls else flags
        return self.finish(f"--input in.jsonl --follow {flags} --state state --output out.jsonl", 12)

    def test_aggregates_are_added_removed_and_reordered(self) -> None:
        unchanged = self.sessions()
        calls = ("collect( n )", "top=max(n)", "quantile(n, 50%)", "avg(n)", "COUNT(*)", "sum(n)")
        changed = self.sessions(*calls)
        kept = (
            "user",
            "window_start",
            "window_end",
            "retract",
            "count",
            "sum_n",
            "mean_n",
            "quantile_n",
            "collect_n",
        )
        self.assertEqual(columns(changed, *kept), columns(unchanged, *kept))
        self.assertIn(True, [row["retract"] for row in changed])
        tops = {("ann", None), ("bob", None), ("cy", None), ("dee", 9)}
        self.assertEqual(set(columns(changed, "user", "top")), tops)

    def sums(self, change: str = "") -> list[Row]:
        return self.finish(f"job.yaml --set sinks.out.output=out.jsonl {change}", 9)

    def expected_sums(self) -> list[tuple[object, ...]]:
        self.take("format-1-sums", "csv")
        rows = columns(self.sums(), "users", "gross", "zip", "items", "retract")
        self.take("format-1-sums", "csv")
        return rows

    def test_both_steps_change_while_one_takes_retractions(self) -> None:
        expected = self.expected_sums()
        job = (self.directory / "job.yaml").read_text()
        job = job.replace("{total: sum(price),", "{most: max(price), total: sum(price),")
        job = job.replace(", mean: mean(price)", "").replace("sum(items)}", "sum(items), peak: max(total)}")
        self.write("job.yaml", job.replace("zip, items]", "zip, items, peak]"))
        rows = self.sums()
        self.assertEqual(columns(rows, "users", "gross", "zip", "items", "retract"), expected)
        peaks = [row["peak"] for row in rows]
        self.assertEqual((peaks[0], peaks[-1]), (None, 1))

    def test_a_step_that_keeps_rows_is_reordered_after_one_run_as_it_was(self) -> None:
        expected = self.expected_sums()
        lines = (self.directory / "in.csv").read_text().splitlines(keepends=True)
        self.write("in.csv", "".join(lines[:7]))
        change = (
            "--set 'steps.all.agg={items: sum(items), zip: max(zip), users: count(), gross: sum(total*1.1)}'"
        )
        self.refuse(f"job.yaml {change}", "first run the job as it was")
        with self.running("job.yaml --set sinks.out.output=out.jsonl"):
            self.wait_until_read(6)
        self.write("in.csv", "".join(lines))
        self.assertEqual(columns(self.sums(change), "users", "gross", "zip", "items", "retract"), expected)

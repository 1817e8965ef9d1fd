"""Output in parts with state: when folders are complete, and what a crash or a changed job leaves."""

import random
import re
import signal
import subprocess
import unittest

import pyarrow.parquet as pq

from writing import PARQUET, Writing, at

STATE = ("--state", "state", "--checkpoint-every", "10ms")
TIMES = ("--time", "t", "--watermark-delay", "0s")


def by_hour(time):
    return ("--partition-by", f"h=format_time({time}, '%Y%m%d%H')")


def hours(*numbers):
    return [f"h=20240501{number}/" for number in numbers]


class Markers(Writing):
    def marked_after(self, minutes, *flags):
        """Runs an incremental job on one more record."""
        self.add([at(minutes, k="a")])
        self.said = self.succeed(*TIMES, *STATE, "--incremental", *PARQUET, *flags)
        return self.marked()

    def test_a_folder_is_marked_once_the_watermark_has_passed_it(self):
        flags = (*by_hour("t"), "--partition-by", "k")
        self.assertEqual(self.marked_after(0, *flags), [])
        self.assertEqual(self.marked_after(59, *flags), [])
        self.assertEqual(self.marked_after(61, *flags), hours(10))
        self.assertEqual(len(self.by_duckdb("t")), 3)

    def test_a_row_for_a_marked_folder_is_kept_and_told_of(self):
        for minutes in (0, 61, 30):
            self.marked_after(minutes, *by_hour("_time"))
        self.assertIn("rows came for out/h=2024050110/ after the watermark", self.said)
        self.assertEqual(self.by_duckdb("h"), [(2024050110,), (2024050110,), (2024050111,)])

    def test_the_deepest_folder_that_follows_time_is_marked_by_the_clocks_of_the_zone(self):
        flags = ["--timezone", "Asia/Tokyo"]
        flags += [
            f"--partition-by={each}" for each in ("year(t)", "k", "month(_time)", "d=extract(day from t)")
        ]
        self.assertEqual(self.marked_after(299, *flags), [])
        self.assertEqual(self.marked_after(301, *flags), ["year=2024/k=a/month=5/d=1/"])

    def test_it_waits_for_its_last_window_and_the_lateness(self):
        windows = ("--window", "sliding:1h/30m", "--lateness", "10m", "--mode", "discarding")
        flags = (*windows, "--agg", "count()", *by_hour("window_start"))
        self.marked_after(45, *flags)
        self.assertEqual(self.marked_after(99, *flags), [])
        self.assertEqual(self.marked_after(101, *flags), hours(10))

    def test_sessions_are_marked_by_their_end(self):
        flags = ("--window", "session:10m", "--key", "k", "--agg", "count()", *by_hour("window_end"))
        self.marked_after(0, *flags)
        self.assertEqual(self.marked_after(59, *flags), [])
        self.assertEqual(self.marked_after(61, *flags), hours(10))

    def test_sessions_are_never_marked_by_their_start(self):
        flags = ("--window", "session:10m", "--key", "k", "--agg", "count()", *by_hour("window_start"))
        self.marked_after(0, *flags)
        self.assertEqual(self.marked_after(600, *flags), [])
        self.assertEqual(self.by_duckdb("h"), [(2024050110,)])

    def test_a_field_that_is_no_longer_the_event_time_marks_nothing(self):
        flags = ("--derive", "t=epoch_ms(t + 86400000)", *by_hour("t"))
        self.marked_after(0, *flags)
        self.assertEqual(self.marked_after(600, *flags), [])

    def test_a_live_job_publishes_a_folder_with_its_marker(self):
        self.add([at(0), at(1), at(61)])
        job = self.start("--follow", *TIMES, *STATE, *PARQUET, *by_hour("t"))
        job.wait_for(self.marked)
        self.assertEqual(self.files("[!.]*"), ["h=2024050110/_SUCCESS", "h=2024050110/part-000001.parquet"])
        self.fail_with("being written by another run", *PARQUET, "--write", "append")
        job.end()
        self.assertEqual(self.marked(), hours(10))
        self.assertEqual(len(self.by_duckdb("t")), 3)
        self.assertEqual(self.files("rows-*", "state"), [])

    def test_a_part_is_published_on_time_though_no_more_input_comes(self):
        self.add([{"n": 1}])
        job = self.start("--follow", *STATE, *PARQUET, "--roll-every", "1s")
        job.wait_for(lambda: self.files("part-*"))
        self.assertEqual(self.by_duckdb("n"), [(1,)])


class Appends(Writing):
    FLAGS = (*PARQUET, "--partition-by", "k")
    JOB = (*STATE, "--incremental", *FLAGS)

    def append(self, record):
        self.add([record], "fix.jsonl")
        self.succeed(*self.FLAGS, "--write", "append", source="fix.jsonl")

    def test_a_job_goes_on_after_the_parts_that_another_has_added(self):
        self.add([{"k": "a", "n": 1}])
        self.succeed(*self.JOB)
        self.append({"k": "a", "n": 2})
        self.add([{"k": "a", "n": 3}])
        self.succeed(*self.JOB)
        self.assertEqual(self.by_duckdb("n"), [(1,), (2,), (3,)])
        self.assertEqual(self.files(), [f"k=a/part-00000{n}.parquet" for n in (1, 2, 3)])

    def test_a_part_that_waited_replaces_none_that_was_added_meanwhile(self):
        self.add([{"k": "a", "n": 1}])
        self.succeed(*self.JOB)
        # A file in the place of its folder lets the part be prepared, but not published.
        obstacle = self.directory / "out/k=b"
        obstacle.touch()
        self.add([{"k": "b", "n": 2}])
        self.assertNotEqual(self.call(*self.JOB, source="in.jsonl").returncode, 0)
        obstacle.unlink()
        self.append({"k": "b", "n": 3})
        self.succeed(*self.JOB)
        self.assertEqual(self.by_duckdb("n"), [(1,), (2,), (3,)])
        self.assertEqual(self.files(folder="out/k=b"), ["part-000002-1.parquet", "part-000002.parquet"])
        self.assertEqual(self.marked(), [])

    def test_a_folder_has_no_marker_while_parts_are_added(self):
        flags = (*TIMES, *PARQUET, *by_hour("t"))
        self.add([at(0), at(60)], "first.jsonl")
        self.succeed(*flags, source="first.jsonl")
        self.assertEqual(self.marked(), ["", *hours(10, 11)])
        for minutes, marked in ((61, hours(10)), (121, hours(10, 11))):
            self.add([at(minutes)])
            self.succeed(*flags, *STATE, "--incremental", "--write", "append")
            self.assertEqual(self.marked(), marked)


class Restarts(Writing):
    def kill_until_done(self, flags, after_each):
        noise = random.Random(19)
        kills = 0
        while True:
            job = self.start(*flags, *STATE, "--rate", "40000")
            try:
                self.assertEqual(job.process.wait(noise.uniform(0.02, 0.15 + kills / 100)), 0, job.log)
                break
            except subprocess.TimeoutExpired:
                job.process.kill()
                job.process.wait()
            kills += 1
            after_each()
        self.assertGreater(kills, 2)

    def test_random_kills_leave_the_undisturbed_rows(self):
        self.add(at(n // 100, n=n, k=n % 7) for n in range(50_000))
        for name, reader in (("parquet", "read_parquet"), ("csv", "read_csv")):
            with self.subTest(name):
                folder = f"out.{name}"
                seen = {}

                def expect_no_change(folder=folder, seen=seen):
                    for part in self.files("part-*", folder):
                        found = (self.directory / folder / part).read_bytes()
                        self.assertEqual(seen.setdefault(part, found), found)

                flags = (
                    *TIMES,
                    "--output",
                    f"{folder}/",
                    *by_hour("t"),
                    "--partition-by",
                    "k",
                    "--roll-size",
                    "10kB",
                )
                self.kill_until_done(flags, expect_no_change)
                expect_no_change()
                expected = [(n, n % 7, 2024050110 + n // 6000) for n in range(50_000)]
                self.assertEqual(self.by_duckdb("n, k, h", reader, folder=folder), expected)
                self.assertEqual(len(self.files("_SUCCESS", folder)), 10)
                self.assertEqual(self.files(".*", folder) + self.files("rows-*", "state"), [])
                (self.directory / "state").rename(self.directory / f"state.{name}")

    def test_random_kills_leave_one_whole_file(self):
        self.add({"n": n} for n in range(50_000))
        output = self.directory / "out.parquet"

        def expect_whole():
            self.assertEqual(pq.read_table(output)["n"].to_pylist(), list(range(50_000)))

        self.kill_until_done(("--output", "out.parquet"), lambda: output.exists() and expect_whole())
        expect_whole()

    def crash_with_a_part_open(self, *flags):
        self.add([{"a": 1, "b": 2}])
        job = self.start("--follow", *STATE, *flags, "--roll-every", "100000d")
        job.wait_for(lambda: self.files("rows-*", "state"))
        # Rows are logged for a checkpoint, which is stored before more are logged for the next.
        log = self.directory / "state" / self.files("rows-*", "state")[0]
        job.wait_for(lambda: log.stat().st_size)
        size = log.stat().st_size
        self.add([{"a": 1, "b": 3}])
        job.wait_for(lambda: log.stat().st_size > size)
        job.process.kill()
        job.process.wait()
        return log

    def test_open_parts_keep_a_job_from_changing_its_place(self):
        self.crash_with_a_part_open(*PARQUET, "--partition-by", "a")
        live = ("--follow", *STATE)
        self.fail_with("rows that wait for out/", *live, "--output", "other/", "--partition-by", "a")
        self.fail_with("partitioned by [a]", *live, *PARQUET, "--partition-by", "b")
        job = self.start(*live, *PARQUET, "--partition-by", "a")
        job.wait_for(lambda: len(self.files("rows-*", "state")) > 1 or self.add([{"a": 2, "b": 0}]))
        job.end()
        self.assertEqual([row for row in self.by_duckdb("a, b") if row[0] == 1], [(1, 2), (1, 3)])

    def test_a_reset_tells_that_it_gives_up_open_parts(self):
        self.crash_with_a_part_open(*PARQUET, "--partition-by", "a")
        changed = ("--follow", *STATE, *PARQUET, "--partition-by", "b")
        said = self.refusal(*changed, source="in.jsonl")
        self.assertIn("gives up the checkpointed rows of its open parts", said)
        job = self.start(*changed, "--reset-step", re.findall(r"--reset-step ([\w-]+)", said)[0])
        job.wait_for(lambda: "rows of parts that were still open" in " ".join(job.log.split()))

    def test_open_parts_are_finished_as_they_were_if_the_columns_change(self):
        self.crash_with_a_part_open("--output", "out/", "--output-format", "csv", "--select", "b")
        self.add([{"a": 1, "b": 4}])
        job = self.start("--follow", *STATE, "--output", "out/", "--roll-every", "100ms")
        last = self.directory / "out/part-000002.jsonl"
        job.wait_for(last.exists)
        job.end()
        earlier = (self.directory / "out/part-000001.csv").read_text().split()
        later = [str(row["b"]) for name in self.files("*.jsonl") for row in self.lines_of(f"out/{name}")]
        self.assertEqual(earlier + later, ["b", "2", "3", "4"])

    def test_damage_to_waiting_rows_is_an_error(self):
        log = self.crash_with_a_part_open("--output", "out/")
        log.write_bytes(log.read_bytes().replace(b'"b":2', b'"b":7'))
        self.fail_with("is damaged", "--follow", *STATE, "--output", "out/", "--output-format", "csv")
        log.unlink()
        self.fail_with("is gone", "--follow", *STATE, "--output", "out/")
        self.assertEqual(self.files("part-*"), [])

    def test_later_parts_keep_the_schema_and_tell_if_it_widens(self):
        flags = (*STATE, "--incremental", *PARQUET)
        said = []
        for record in ({"n": 0.5, "s": "a"}, {"n": 1}, {"n": 2, "new": True}):
            self.add([record])
            said.append("wider types" in self.succeed(*flags))
        self.assertEqual(said, [False, False, True])
        self.succeed(*flags)
        first, second, _ = (pq.read_schema(self.directory / "out" / name) for name in self.files())
        self.assertEqual(first, second)

    def test_parts_from_before_and_after_a_change_of_aggregates_can_be_read_together(self):
        job = (*TIMES, *STATE, "--incremental", *PARQUET, "--window", "fixed:1h", "--agg", "n=count()")
        added = ("--agg", "s=sum(x)", "--column-type", "s=integer", "--agg", "m=mean(x)")
        self.add([at(0, x=1)])
        for hour, more in enumerate((("--agg", "low=min(x)"), added, added), start=1):
            self.add([at(60 * hour, x=hour + 1)])
            self.succeed(*job, *more)
        self.assertEqual(
            self.by_duckdb("n, low, s, m", options=", union_by_name = true"),
            [(1, 1, None, None), (1, None, 3, 3), (1, None, None, None)],
        )

    def test_one_whole_file_refuses_other_columns_while_rows_wait_for_it(self):
        self.add([at(minutes, x=1) for minutes in range(10_000)])
        flags = (*TIMES, *STATE, "--output", "out.parquet", "--window", "fixed:1m", "--agg", "n=count()")
        job = self.start(*flags, "--rate", "50")
        job.wait_for(lambda: any(log.stat().st_size for log in self.directory.glob("state/rows-*")))
        job.process.send_signal(signal.SIGTERM)
        job.process.wait()
        self.fail_with("rows that wait for out.parquet", *flags, "--agg", "s=sum(x)")
        self.succeed(*flags)
        self.assertEqual(pq.read_table(self.directory / "out.parquet")["n"].to_pylist(), [1] * 10_000)

    def test_one_whole_file_is_refused_where_more_would_come(self):
        self.add([{"n": 1}])
        for going_on in ("--follow", "--incremental"):
            self.fail_with("is written once, whole", going_on, *STATE, "--output", "out.parquet")


if __name__ == "__main__":
    unittest.main()

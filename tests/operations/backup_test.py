"""Backs a running job up, and holds each sink to what the manual says of going back."""

import contextlib
import json
import os
import re
import shutil
import signal
import sqlite3
import stat

from service import FOLLOW, PROGRAM, ServiceTest, becomes_active, numbered

TABLE = "--output sqlite://out.db --table t"
GOING_BACK = "going back to a backup"


class BackupTest(ServiceTest):
    def back_up(self, name="backup"):
        return json.loads(self.tidemark(f"state state --backup {name}").stdout)

    def put_back(self, name="backup"):
        shutil.rmtree(self.directory / "state")
        shutil.copytree(self.directory / name, self.directory / "state")

    def run_until(self, flags, count):
        job = self.start(f"{flags} --http 0")
        becomes_active(job)
        self.has_checkpointed(job, count)
        return job.end()

    def query_sqlite(self, sql):
        with contextlib.closing(sqlite3.connect(self.directory / "out.db", timeout=60)) as database:
            return database.execute(sql).fetchall()

    def mend_files(self, refusal):
        """Does what the message advises."""
        self.assertIn("has output from after the backup", refusal)
        if moved := re.search(r"move away the files from (\S+) to ([^\s,]+)", refusal):
            for file in self.directory.glob("out-*"):
                if moved[1] <= file.name <= moved[2]:
                    file.unlink()
        if cut := re.search(r"truncate (\S+) to (\d+) bytes", refusal):
            os.truncate(self.directory / cut[1], int(cut[2]))
        if above := re.search(r"numbers are above (\d+)", refusal):
            for file in self.directory.glob("out/**/part-*"):
                if int(re.search(r"\d+", file.name)[0]) > int(above[1]):
                    file.unlink()
            (self.directory / "out/_SUCCESS").unlink(missing_ok=True)


class Copying(BackupTest):
    def test_each_backup_of_a_busy_job_leads_to_the_same_output(self):
        flags = (
            "run --input in.jsonl --follow --state state --checkpoint-every 0s --batch-size 20 --drain"
            " --time n --time-format s --watermark-delay 0s --derive 'k=n % 7' --key k"
            " --window fixed:30s --agg sum(n) --output out/ --partition-by k --roll-size 1kB"
        )
        self.append(numbered(0, 100))
        job = self.start(flags)
        self.has_checkpointed(job, 100)
        checkpoints = []
        for turn in range(6):
            self.append(numbered(100 + 500 * turn, 600 + 500 * turn))
            checkpoints.append(self.back_up(f"backups/{turn}")["checkpoint"])
            self.has_checkpointed(job, 600 + 500 * turn)
        job.end()
        self.assertEqual(checkpoints, sorted(checkpoints))
        expected = self.records_of("out/*/part-*")
        self.assertEqual(sum(row["sum_n"] for row in expected), sum(range(3100)))

        for turn in reversed(range(6)):
            self.put_back(f"backups/{turn}")
            self.mend_files(self.tidemark(flags, status=2).stderr)
            self.run_until(flags, 3100)
            self.assertEqual(self.records_of("out/*/part-*"), expected)

    def test_it_has_the_output_that_waits_for_its_commit(self):
        rows = [{"n": 0, "text": "small"}, {"n": 1, "text": "x" * 3_000_000}]
        self.append(rows[:1])
        job = self.start(f"{FOLLOW} {TABLE}")
        self.has_checkpointed(job, 1)
        job.wait_for(lambda: self.query_sqlite("SELECT name FROM sqlite_master WHERE name = 't'"))
        with contextlib.closing(sqlite3.connect(self.directory / "out.db", timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            self.append(rows[1:])
            self.has_checkpointed(job, 2)
            self.back_up()
            job.kill()
        [spool] = (self.directory / "backup").glob("tidemark-spool-*")
        self.assertEqual(stat.S_IMODE(spool.stat().st_mode), 0o600)
        self.put_back()
        self.run_until(f"{FOLLOW} {TABLE}", 2)
        self.assertEqual(self.query_sqlite("SELECT n, length(text) FROM t"), [(0, 5), (1, 3_000_000)])

    def test_it_has_the_records_that_were_dropped(self):
        flags = f"{FOLLOW} --time n --time-format s --window fixed:1s --agg count()"
        self.append([{"n": 100}, {"n": 101}, {"n": 1}])
        job = self.start(flags)
        self.has_checkpointed(job, 3)
        self.back_up()
        self.append([{"n": 2}])
        self.has_checkpointed(job, 4)
        job.kill()
        self.put_back()
        self.run_until(flags, 4)
        self.assertEqual([row["n"] for row in self.records_of("state/dropped/*/[!.]*")], [1, 2])


class Mishaps(BackupTest):
    def setUp(self):
        super().setUp()
        self.append(numbered(0, 1000))
        self.run_until(f"{FOLLOW} --key n --agg count() --time n --time-format s --window fixed:1d", 1000)

    def names(self):
        return sorted(path.name for path in self.directory.iterdir())

    def test_one_that_is_killed_leaves_no_half_copy_and_the_next_clears_up(self):
        limited = ["prlimit", "--fsize=2000", "--core=0", PROGRAM]
        self.execute(*limited, "state", "state", "--backup", "backup", status=-signal.SIGXFSZ)
        self.assertRegex(" ".join(self.names()), r"^\.tidemark-backup-\w+ in.jsonl state$")
        self.assertEqual(self.back_up("backup/")["summary"]["read"], 1000)
        self.assertEqual(self.names(), ["backup", "in.jsonl", "state"])

    def test_damaged_state_gives_no_backup(self):
        log = max((self.directory / "state/checkpoints").glob("*.log"))
        with log.open("r+b") as file:
            file.seek(20)
            file.write(b"damage")
        self.assertIn("state is damaged", self.tidemark("state state --backup backup", status=1).stderr)
        self.assertEqual(self.names(), ["in.jsonl", "state"])

    def test_it_replaces_nothing_and_stays_outside_the_state(self):
        self.back_up()
        for target, words in {
            "backup": "replaces nothing",
            "in.jsonl": "replaces nothing",
            "state": "within the state",
            "backup/../state/copy": "within the state",
            "s3://bucket/copy": "on this machine",
        }.items():
            self.assertIn(words, self.tidemark(f"state state --backup {target}", status=2).stderr)
        self.assertIn("cannot back", self.tidemark("state state --backup in.jsonl/copy", status=1).stderr)
        self.assertIn("nowhere", self.tidemark("state nowhere --backup copy", status=1).stderr)
        self.assertEqual(self.names(), ["backup", "in.jsonl", "state"])


class GoingBack(BackupTest):
    def go_back(self, output):
        """Backs up after 10 records of 20, and puts that back. Returns the job's flags."""
        flags = f"{FOLLOW} {output}"
        self.append(numbered(0, 10))
        job = self.start(flags)
        self.has_checkpointed(job, 10)
        self.back_up()
        self.append(numbered(10, 20))
        self.has_checkpointed(job, 20)
        job.end()
        self.put_back()
        return flags

    def expect_refusal_and_then_exact_output(self, output, pattern):
        flags = self.go_back(output)
        refusal = self.tidemark(flags, status=2).stderr
        self.assertEqual(self.records_of(pattern), numbered(0, 20))
        self.mend_files(refusal)
        self.assertIn(GOING_BACK, self.run_until(flags, 20))
        self.assertEqual(self.records_of(pattern), numbered(0, 20))
        self.assertNotIn(GOING_BACK, self.run_until(flags, 20))

    def test_a_file(self):
        self.expect_refusal_and_then_exact_output("--output out.jsonl", "out.jsonl")

    def test_rolled_files(self):
        self.expect_refusal_and_then_exact_output("--output out.jsonl --roll-size 30B", "out-*")

    def test_files_whose_period_is_over(self):
        self.expect_refusal_and_then_exact_output("--output out.jsonl --roll-every 1ms", "out-*")

    def test_a_folder(self):
        self.expect_refusal_and_then_exact_output("--output out/ --roll-size 30B", "out/part-*")

    def expect_repeats(self, output, numbers):
        self.assertIn(GOING_BACK, self.run_until(self.go_back(output), 20))
        self.assertEqual(sorted(numbers()), sorted([*range(20), *range(10, 20)]))

    def test_a_folder_that_is_appended_to_gets_repeats(self):
        self.expect_repeats(
            "--output out/ --write append --roll-size 1B",
            lambda: [row["n"] for row in self.records_of("out/part-*")],
        )

    def test_a_file_gets_repeats_at_least_once(self):
        self.expect_repeats(
            "--output out.jsonl --delivery at-least-once",
            lambda: [row["n"] for row in self.records_of("out.jsonl")],
        )

    def test_a_topic_gets_repeats(self):
        topic = self.topic("out")
        self.expect_repeats(f"--output {topic}", lambda: [row["n"] for row in self.messages_in(topic)])

    def test_a_table_that_is_appended_to_gets_repeats(self):
        self.expect_repeats(self.table("t"), lambda: map(int, self.query(f"SELECT n FROM {self.name}.t")))

    def test_upserts_leave_the_same_table(self):
        self.run_until(self.go_back(f"{TABLE} --write upsert --output-key n"), 20)
        self.assertEqual(self.query_sqlite("SELECT n FROM t ORDER BY n"), [(n,) for n in range(20)])

    def test_retractions_are_refused_until_the_sink_is_reset(self):
        windows = (
            "--time n --time-format s --watermark-delay 0s --window fixed:2s --lateness 1h --mode retracting"
        )
        flags = self.go_back(f"{TABLE} {windows} --agg c=count()")
        rows = self.query_sqlite("SELECT window_start, c FROM t ORDER BY 1")
        self.assertEqual(len(rows), 9)
        self.assertRegex(
            self.tidemark(flags, status=2).stderr, "would not know to retract.*--reset-step write"
        )
        self.run_until(f"{flags} --reset-step write", 20)
        self.assertEqual(self.query_sqlite("SELECT window_start, c FROM t ORDER BY 1"), rows)

    def test_a_recording_gets_one_more_run(self):
        self.run_until(self.go_back("--record in.rec"), 20)
        runs = sorted((self.directory / "in.rec").iterdir())
        self.assertEqual([self.tidemark(f"run --input {run}").stdout.count("\n") for run in runs], [20, 10])

    def test_lines_that_a_followed_file_no_longer_has_are_warned_of(self):
        flags = self.go_back("--output /dev/null")
        (self.directory / "in.jsonl").write_text('{"other": 1}\n')
        job = self.start(flags)
        job.says("are lost")

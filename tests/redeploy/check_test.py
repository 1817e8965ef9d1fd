"""`tidemark check` on a job that has state."""

import json
import os
import unittest
import uuid

from deployment import READING, Deployment
from processes import wait_for

JOB = f"{READING} --key k --window fixed:10s --agg n=count()"
BROKER = os.environ.get("TIDEMARK_TEST_KAFKA")


class Check(Deployment):
    def setUp(self) -> None:
        super().setUp()
        self.append({"k": "a", "t": 1, "x": 2}, {"k": "a", "t": 11, "x": 3}, {"k": "b", "t": 12, "x": 4})

    def test_it_says_what_a_run_would_keep_and_start_and_changes_nothing(self) -> None:
        self.succeed(f"run {JOB} --incremental --output out.jsonl --agg min(x)")
        before = self.files()
        changed = (
            f"{JOB} --incremental --output out.jsonl --agg sum(x) --dedupe t --dedupe-within 1m --memory 4KB"
        )
        lines = self.succeed(f"check {changed}").stdout.splitlines()
        self.assertEqual(self.files(), before)
        self.assertRegex(lines[0], r"a run would go on from checkpoint \d+ of the state directory state")
        for line in (
            "step 'read' keeps its place in 1 input",
            "step 'dedupe' starts empty",
            "step 'aggregate' keeps the state of 2 keys",
            "step 'write' goes on with its output",
            "step 'aggregate' keeps count(); drops min(x); starts sum(x), "
            "null in the windows that have already begun",
        ):
            self.assertIn(line, lines)
        self.assertEqual(lines[-1], "ok: 1 source, 1 step, 1 sink")

    def test_a_reset_is_told_but_not_made(self) -> None:
        self.succeed(f"run {JOB} --incremental")
        before = self.files()
        told = self.succeed(f"check {JOB} --incremental --reset-step aggregate").stdout
        self.assertIn("step 'aggregate' starts empty", told)
        self.assertEqual(self.files(), before)

    def test_it_refuses_the_changes_that_a_run_does(self) -> None:
        job = f"{JOB} --incremental --output out.jsonl"
        self.succeed(f"run {job}")
        self.write("other.jsonl", "{}\n")
        self.refuse(job.replace("10s", "20s"), "window was fixed:10s", "--reset-step aggregate")
        self.refuse(job.replace("--time t", "--time x"), "time was t")
        self.refuse(f"{job} --reset-step agregate", "no step 'agregate'")
        self.refuse(job.replace("out.jsonl", "other.jsonl"), "other.jsonl may hold output")
        self.refuse(job.replace("--state state", "--state mistyped"), "the state in mistyped is new")

    def test_it_says_that_a_mistyped_directory_would_start_afresh(self) -> None:
        self.succeed(f"run {JOB} --incremental")
        told = self.succeed(f"check {JOB.replace('--state state', '--state stat')} --incremental").stdout
        self.assertIn("a run would start afresh, since the state directory stat has no checkpoint", told)

    def test_it_refuses_an_output_that_cannot_be_written(self) -> None:
        self.succeed(f"run {JOB} --incremental --output out.jsonl")
        for flags in (
            "--output missing/out.jsonl",
            "--output missing/out.csv --roll-size 1MB",
            "--output out.jsonl --late-output missing/late.jsonl",
            "--output out.jsonl --summary missing/summary.json",
            "--output out.jsonl --trace a --trace-html missing/story.html",
        ):
            self.refuse(f"{JOB} --incremental {flags}", "cannot write missing/", status=1)
        (self.directory / "folder").mkdir()
        self.refuse(f"{JOB} --incremental --output folder", "Is a directory", status=1)
        for verb in ("check", "run"):
            outcome = self.attempt(
                f"{verb} {JOB} --incremental --output out.jsonl --record missing/recording"
            )
            self.assertEqual(outcome.returncode, 1)
            self.assertIn("missing/recording", outcome.stderr)

    def test_it_refuses_a_misspelt_address(self) -> None:
        self.refuse(f"{JOB} --http localhost", "is no address to serve on")

    def test_it_refuses_an_input_that_was_replaced(self) -> None:
        self.succeed(f"run {JOB} --incremental")
        self.write("in.jsonl", '{"k": "z", "t": 5}\n')
        self.refuse(f"{JOB} --incremental", "in.jsonl", status=1)

    def test_it_refuses_more_input_for_a_job_that_has_finished(self) -> None:
        self.succeed(f"run {JOB}")
        self.assertIn("a run would do nothing", self.succeed(f"check {JOB}").stdout)
        self.write("more.jsonl", '{"k": "z", "t": 5}\n')
        self.refuse(f"{JOB} --input more.jsonl", "cannot take up more.jsonl")
        self.refuse(f"{JOB} --incremental", "no incremental run")

    def test_it_refuses_an_output_that_was_changed(self) -> None:
        job = f"{JOB} --incremental --output out.jsonl"
        self.succeed(f"run {job}")
        self.write("out.jsonl", "")
        self.refuse(job, "has been shortened", status=1)

    def test_it_refuses_other_partitions(self) -> None:
        job = f"{JOB} --incremental --output parts/ --output-format csv"
        self.succeed(f"run {job}")
        self.refuse(f"{job} --partition-by k", "is partitioned by")

    def test_it_refuses_a_database_that_is_gone_and_makes_none(self) -> None:
        job = f"{JOB} --incremental --output sqlite://out.db --table t"
        self.succeed(f"run {job}")
        (self.directory / "out.db").unlink()
        self.refuse(job, "has only 0 of the")

    def test_it_disturbs_no_job_that_is_running(self) -> None:
        job = f"{JOB} --follow --checkpoint-every 10ms --output out.csv --late-output sqlite://late.db"
        with self.running(job):
            for number in range(1, 6):
                self.wait_until_read(2 + number)
                self.append({"k": "a", "t": 11 + 10 * number})
                self.assertIn("step 'aggregate' keeps the state of", self.succeed(f"check {job}").stdout)
                self.assertIn("the header of out.csv", self.attempt(f"check {job} --agg sum(x)").stderr)
            self.wait_until_read(8)
        self.assertEqual(len((self.directory / "out.csv").read_text().splitlines()), 8)

    @unittest.skipUnless(BROKER, "needs TIDEMARK_TEST_KAFKA")
    def test_it_neither_commits_for_a_group_nor_shuts_out_a_producer(self) -> None:
        source, target, group = (f"check-{uuid.uuid4().hex}" for _ in range(3))
        produce = f"run --input in.jsonl --output kafka://{BROKER}/{source}"
        job = f"--input kafka://{BROKER}/{source} --output kafka://{BROKER}/{target} --state state"

        def count(topic: str, flags: str = "") -> int:
            outcome = self.attempt(f"run --input kafka://{BROKER}/{topic} --stop latest {flags}")
            return len([json.loads(line) for line in outcome.stdout.splitlines()])

        self.succeed(produce)
        with self.running(job):
            self.wait_until_read(3)
            self.assertIn("step 'read' keeps its place", self.succeed(f"check {job} --group {group}").stdout)
            self.succeed(produce)
            wait_for(lambda: count(target) == 6)
        self.assertEqual(count(source, f"--group {group} --start committed"), 6)

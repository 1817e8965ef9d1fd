"""Topics that are matched by a pattern, and that come and go."""

import json
import subprocess
import uuid

from live import LiveTest, as_json
from support import BROKER, address, backlog

SELECT = "--select _topic --select n"


class PatternsTest(LiveTest):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = f"p{uuid.uuid4().hex}"

    def fill(self, suffix: str, *numbers: int, partitions: int = 1) -> str:
        topic = self.create(self.prefix + suffix, partitions)
        self.produce(topic, [as_json({"n": n}, partition=n % partitions) for n in numbers])
        return topic

    def numbers_of(self, flags: str) -> list[int]:
        return sorted(row["n"] for row in self.rows_of(flags))

    def start_live(self, flags: str = "") -> subprocess.Popen[str]:
        job = f"--input {address(self.prefix)}-* {SELECT} --output out.jsonl"
        return self.start(f"run {job} --state state --checkpoint-every 100ms {flags}")

    def wait_for_numbers(self, job: subprocess.Popen[str], *numbers: int) -> None:
        self.wait_until(job, lambda: len(self.rows_in("out.jsonl")) >= len(numbers))
        self.assertEqual(sorted(row["n"] for row in self.rows_in("out.jsonl")), list(numbers))

    def test_what_matches(self) -> None:
        self.fill(".eu", 1)
        self.fill("-us", 2)
        self.fill("-us-old", 3)
        internal = self.create(f"_{self.prefix}")
        self.produce(internal, [as_json({"n": 4})])
        for topics, expected in (
            ("*P*", [1, 2, 3]),
            ("P.*", [1]),
            ("P.eu", [1]),
            ("P-*,P-us,P.eu", [1, 2, 3]),
            ("^P.(?:eu|us){1,2}$", [1, 2]),
            ("_P*", [4]),
        ):
            with self.subTest(topics):
                self.assertEqual(self.numbers_of(backlog(topics.replace("P", self.prefix))), expected)

    def test_wrong_patterns_are_refused(self) -> None:
        self.expect_failure(2, backlog(f"{self.prefix}*"), f"matches {self.prefix}*", "check the pattern")
        self.expect_failure(2, backlog("^a("), "not a regular expression")
        self.expect_failure(2, f"{backlog('a')} --output {address('b*')}", "an output is one topic")

    def test_the_jobs_own_output_is_left_out(self) -> None:
        self.fill("-in", 1)
        output = self.fill("-out", 2)
        bad = self.fill("-bad", 3)
        # One cluster, by two addresses.
        outputs = f"--output kafka://{BROKER},{BROKER}/{output} --bad-output {address(bad)}"
        said = self.run_job(f"{backlog(self.prefix + '-*')} {outputs}").stderr
        self.assertIn(f'"{output}" is this job\'s output', said)
        self.assertEqual([json.loads(each.value or b"")["n"] for each in self.consume(output)], [2, 1])

    def test_new_topics_are_read_whole_and_once_through_a_kill(self) -> None:
        old = self.fill("-old", 0)
        job = self.start_live("--start latest --status-every 100ms")
        self.wait_for_notice(job, "watermark")
        self.fill("-a", 1, 2, 3, partitions=2)
        self.wait_for_numbers(job, 1, 2, 3)
        job.kill()
        job.wait()

        self.fill("-b", 4, 5)
        self.produce(old, [as_json({"n": 6})])
        job = self.start_live("--start latest")
        self.wait_for_numbers(job, 1, 2, 3, 4, 5, 6)
        self.stop(job)

    def test_a_replay_finds_topics_where_the_run_did(self) -> None:
        flags = f"{SELECT} --select _offset"
        job = self.start(
            f"run --input {address(self.prefix)}-* {flags} --record tape --output out.jsonl --state s"
        )
        self.wait_for_notice(job, f"matches {self.prefix}-* yet")
        self.fill("-b", 1, 2)
        self.wait_for_numbers(job, 1, 2)
        self.fill("-a", 3, 4, partitions=2)
        self.wait_for_numbers(job, 1, 2, 3, 4)
        self.stop(job)
        self.assertEqual(self.rows_of(f"--input tape {flags}"), self.rows_in("out.jsonl"))

    def test_a_topic_may_be_deleted_and_its_name_used_again(self) -> None:
        topic = self.fill("-a", 1, 2)
        job = self.start_live()
        self.wait_for_numbers(job, 1, 2)
        self.delete(topic)
        self.wait_for_notice(job, f'"{topic}" has been deleted')
        self.fill("-a", 3)
        self.wait_for_numbers(job, 1, 2, 3)
        self.stop(job)

        self.produce(topic, [as_json({"n": 4})])
        job = self.start_live()
        self.wait_for_numbers(job, 1, 2, 3, 4)
        self.stop(job)

    def test_incremental_runs_follow_the_topics(self) -> None:
        job = f"--input {address(self.prefix)}-* --incremental --state state"
        self.assertEqual(self.numbers_of(job), [])
        first = self.fill("-a", 1, 2)
        self.assertEqual(self.numbers_of(job), [1, 2])
        self.delete(first)
        self.fill("-b", 3)
        outcome = self.run_job(job)
        self.assertIn(f'"{first}" has been deleted since the last run', outcome.stderr)
        self.assertEqual(outcome.stdout, '{"n":3}\n')
        self.fill("-a", 4)
        self.assertEqual(self.numbers_of(job), [4])

"""Watching a topic of which only one partition is written to."""

import json
import os
import unittest
from collections.abc import Iterable
from typing import Any

import life
from lines import json_lines
from rig import Rig


@unittest.skipUnless(os.environ.get("TIDEMARK_TEST_KAFKA"), "there is no broker")
class Topic(Rig):
    def setUp(self) -> None:
        super().setUp()
        self.name = f"watch-{self.directory.name}"
        self.topic = f"kafka://{os.environ['TIDEMARK_TEST_KAFKA']}/{self.name}"
        self.append("in.jsonl", json_lines({"t": time, "k": "a"} for time in (1, 30, 28, 50)))
        self.tidemark(f"run --input in.jsonl --output {self.topic} --output-key k")

    def test_the_dashboard_names_an_empty_partition(self) -> None:
        job = self.start(
            f"run --input {self.topic} --time t --time-format s --idle-timeout 1h --window fixed:10s"
            " --agg count() --http 0"
        )
        status = job.status_when(lambda now: now["read"] == 4 and now["sources"][0]["cause"] == "quiet_split")
        self.assertRegex(status["sources"][0]["held_by"], rf"^{self.name}\[\d\]$")
        job.status_when(
            lambda now: now["sources"][0]["progress"] == {"read": 4, "total": 4, "unit": "offset"}
        )
        [verdict] = self.browse(job).texts("section", "verdict")
        self.assertIn("holds the watermark: it has had no record for", verdict)
        self.assertIn("lower --idle-timeout, which is 1h", verdict)
        self.assertIn('tidemark_watermark_stalled{source="read"} 1', self.checked_metrics(job))

    def test_a_profile_stops_at_the_end_of_the_topic(self) -> None:
        profile = json.loads(
            self.tidemark(f"profile --input {self.topic} --time t --time-format s --json").stdout
        )
        self.assertEqual((profile["records"], profile["out_of_order"]), (4, 1))

    def test_a_profile_of_a_job_file_commits_no_offsets(self) -> None:
        source = {
            "input": self.topic,
            "time": "t",
            "time-format": "s",
            "group": self.name,
            "start": "committed",
        }
        self.append("job.yaml", json.dumps({"sources": {"in": source}, "sinks": {"out": {"from": "in"}}}))
        self.assertEqual(json.loads(self.tidemark("profile job.yaml --json").stdout)["records"], 4)
        run = self.tidemark("run job.yaml --set sources.in.stop=latest")
        self.assertEqual(len(run.stdout.splitlines()), 4)


@unittest.skipUnless(os.environ.get("TIDEMARK_TEST_KAFKA"), "there is no broker")
class LiveTopic(life.Life):
    def setUp(self) -> None:
        super().setUp()
        self.topic = f"kafka://{os.environ['TIDEMARK_TEST_KAFKA']}/watch-{self.directory.name}"
        self.source = f"--input {self.topic} --idle-timeout 1s"

    def write(self, records: Iterable[dict[str, Any]]) -> None:
        (self.directory / "in.jsonl").write_text(json_lines({**record, "one": 1} for record in records))
        self.tidemark(f"run --input in.jsonl --output {self.topic} --output-key one")

from lines import json_lines
from rig import Rig

JOB = """
sources: {in: {input: in.jsonl, follow: true, time: t, time-format: s, watermark-delay: 0s}}
steps:
  tens: {from: in, window: "fixed:10s", agg: count()}
  hours: {from: in, window: "fixed:1h", agg: count()}
sinks: {tens: {from: tens}, hours: {from: hours, output: /dev/null}}
"""


class Branches(Rig):
    def setUp(self) -> None:
        super().setUp()
        self.append("job.yaml", JOB)
        self.append("in.jsonl", json_lines({"t": second} for second in (1, 25, 2, 3)))

    def test_the_status_and_the_metrics_count_what_one_branch_drops(self) -> None:
        job = self.start("run job.yaml --http 0")
        status = job.status_when(lambda status: status["read"] == 4)
        self.assertEqual(status["late"], 2)
        self.assertIn('tidemark_records_total{fate="late"} 2', job.request("/metrics")[1].splitlines())

    def test_the_status_line_counts_them_too(self) -> None:
        self.expect_on_a_terminal("run job.yaml", r"4 records at [\d.]+/s, 2 late, 0 bad")

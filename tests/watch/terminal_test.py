"""What a run says on standard error while it goes on."""

import signal

from lines import json_lines
from processes import wait_for
from rig import Rig

FOLLOW = (
    "run --input *.jsonl --follow --time t --time-format s --idle-timeout never"
    " --window fixed:1s --agg count()"
)


class Terminal(Rig):
    def write_one_file_behind_the_other(self) -> None:
        self.append("slow.jsonl", json_lines([{"t": 10}]))
        self.append("fast.jsonl", json_lines([{"t": 90}]))

    def test_bounded_input_has_a_bar_with_the_time_left(self) -> None:
        self.tidemark("generate --count 200000 --output clicks.jsonl")
        self.tidemark("run --input clicks.jsonl --record clicks.rec --output /dev/null")
        for source in ("clicks.jsonl", "clicks.rec"):
            self.expect_on_a_terminal(
                f"run --input {source} --rate 20000",
                r"█░+ +\d+%  \d[^\r]* left  [\d,]+ records at [\d.]+ k/s",
            )

    def test_live_input_has_its_rate_watermark_and_drops(self) -> None:
        self.write_one_file_behind_the_other()
        self.expect_on_a_terminal(
            FOLLOW,
            r"2 records at [\d.]+/s, 0 late, 0 bad, "
            r"watermark 1970-01-01T00:00:05.000Z \(\d+ d ago\), held by slow",
        )

    def test_a_stall_is_reported_once_with_the_flag_that_helps(self) -> None:
        self.write_one_file_behind_the_other()
        job = self.start(FOLLOW + " --status-every 1ms")
        wait_for(lambda: "stalled" in job.log)
        # Each line of counts comes after another look at the stall.
        self.append("fast.jsonl", json_lines([{"t": 90}]))
        wait_for(lambda: "3 records" in job.log)
        job.process.send_signal(signal.SIGTERM)
        self.assertEqual(job.process.wait(), 0)
        [report] = [line for line in job.log.splitlines() if "stalled" in line]
        self.assertRegex(report, "slow.jsonl holds the watermark.*give --idle-timeout")

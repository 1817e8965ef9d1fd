"""The formats of a run's log, and what SIGHUP does."""

import json
import os
import re
import signal
import subprocess

from service import FOLLOW, PROGRAM, ServiceTest, numbered

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
FORGERY = '\n2025-01-01T00:00:00.000Z ERROR forged\r<0>"}\x1b[2J\u2028\udcff'
LATE = "run --input in.jsonl --time n --time-format s --watermark-delay 0s --window fixed:1s --agg count()"


class Formats(ServiceTest):
    def setUp(self):
        super().setUp()
        self.append([{"n": 10}, {"n": 11}, {"n": 1}])

    def lines(self, flags, status=0):
        return self.tidemark(flags, status).stderr.splitlines()

    def test_text_has_a_time_and_a_level_before_each_plain_line(self):
        text = [re.fullmatch(rf"{TIME} (INFO |WARN ) (.*)", line) for line in self.lines(LATE)]
        plain = self.lines(f"{LATE} --log-format plain")
        self.assertRegex(text[0][2], "^read 3 records")
        self.assertRegex(plain[0], "^read 3 records")
        self.assertEqual(text[0][1], "INFO ")
        self.assertRegex(plain[1], "^WARNING: DROPPED")
        self.assertEqual([line.groups() for line in text[1:]], [("WARN ", line) for line in plain[1:]])

    def test_json_and_the_journal_have_the_levels_too(self):
        entries = [json.loads(line) for line in self.lines(f"{LATE} --log-format json")]
        self.assertEqual([entry["level"] for entry in entries[:2]], ["info", "warning"])
        self.assertRegex(entries[1]["message"], "^DROPPED")
        self.assertRegex(entries[1]["time"], f"^{TIME}$")
        self.assertEqual(
            [line[:3] for line in self.lines(f"{LATE} --log-format journal")[:2]], ["<6>", "<4>"]
        )

    def test_mistakes_in_flags_and_job_files_are_in_the_log(self):
        (self.directory / "job.yaml").write_text("sources: {a: {inptu: x}}\nsinks: {b: {from: a}}\n")
        for mistake in ("--input in.jsonl --lateness soon", "--no-such-flag", "job.yaml"):
            self.assertRegex(self.lines(f"run {mistake}", 2)[0], f"^{TIME} ERROR tidemark: ")
            levels = {json.loads(line)["level"] for line in self.lines(f"run {mistake} --log-format json", 2)}
            self.assertEqual(levels, {"error"})
        self.assertIn("journal", self.lines("run --log-format xml", 2)[0])
        self.assertRegex(self.lines("check job.yaml", 2)[0], "^tidemark: job.yaml")

    def test_a_terminal_gets_plain_lines(self):
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        subprocess.run([PROGRAM, "run", "--no-such-flag"], stderr=terminal, check=False)
        self.assertRegex(os.read(screen, 4096), b"^tidemark: unexpected")

    def test_a_trace_is_the_same_in_each_run(self):
        first, second = (
            [line for line in self.lines(f"{LATE} --trace ''") if "trace" in line] for _ in range(2)
        )
        self.assertGreater(len(first), 3)
        self.assertEqual(first, second)
        entries = map(json.loads, self.lines(f"{LATE} --trace '' --log-format json"))
        self.assertEqual([entry["message"] for entry in entries if entry["level"] == "trace"], first)

    def test_no_text_can_forge_a_line(self):
        for name in ("text", "json", "journal", "plain"):
            said = self.execute(
                PROGRAM, "run", "--input", f"a{FORGERY}", "--log-format", name, status=None
            ).stderr
            [line] = said.splitlines()
            self.assertTrue(line.isprintable(), line)
            self.assertIn(r"a\x0a2025", json.loads(line)["message"] if name == "json" else line)

    def test_a_line_is_never_so_long_that_the_journal_would_cut_it_in_two(self):
        said = self.execute(
            PROGRAM, "run", "--log-format", "journal", "--" + "\x01" * 30_000, status=2
        ).stderr
        self.assertIn(r"\x01" * 1000, said)
        self.assertLess(len(said), 48 * 1024)

    def test_repeats_are_left_out_and_counted(self):
        inputs = " ".join(f"--input {day}/*.jsonl" for day in range(25))
        lines = self.lines(f"run --input in.jsonl {inputs} --state state --incremental")
        *shown, summary = (line for line in lines if "nothing matches" in line)
        self.assertEqual(len(shown), 10)
        self.assertRegex(summary, f"^{TIME} WARN  left out 15 more like this one: nothing matches ")

    def test_what_the_flink_runner_says_has_the_format_too(self):
        java = self.home / "java"
        java.write_text("#!/bin/sh\nread -r plan\nprintf 'tidemark: restarting\\nlast words' >&2\nexit 1\n")
        java.chmod(0o755)
        self.environment["PATH"] = str(self.home)
        lines = self.lines(f"run --input in.jsonl --runner flink --flink-jar {java} --log-format json", 1)
        entries = [(entry["level"], entry["message"]) for entry in map(json.loads, lines)]
        self.assertEqual(entries[:2], [("warning", "restarting"), ("warning", "last words")])
        self.assertEqual(entries[2][0], "error")


class HangUp(ServiceTest):
    COUNT = f"{FOLLOW} --time n --time-format s --window fixed:1h --agg count() --output out.jsonl"

    def setUp(self):
        super().setUp()
        self.append(numbered(0, 10))

    def test_it_stops_a_live_job_with_a_checkpoint_and_never_drains(self):
        job = self.start(f"{self.COUNT} --drain")
        self.has_checkpointed(job, 10)
        job.process.send_signal(signal.SIGHUP)
        self.assertRegex(job.end(signal.SIGHUP), "WARN .*interrupted by SIGHUP: taking a last checkpoint")
        self.assertFalse(json.loads(self.tidemark("state state").stdout)["finished"])
        self.assertEqual(self.records_of("out.jsonl"), [])

    def test_it_fails_a_batch_and_says_so(self):
        job = self.start("run --input - --output out.jsonl --drain --http 0")
        job.says("dashboard")
        self.assertRegex(job.end(signal.SIGHUP, status=129), "ERROR .*no output file was replaced")
        self.assertFalse((self.directory / "out.jsonl").exists())

    def test_under_nohup_the_job_goes_on(self):
        job = self.start(self.COUNT, through=["nohup"])
        self.has_checkpointed(job, 10)
        job.process.send_signal(signal.SIGHUP)
        self.append(numbered(10, 20))
        self.has_checkpointed(job, 20)
        self.assertNotIn("SIGHUP", job.end())

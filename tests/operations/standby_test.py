"""What a standby does while it waits, and when the active job ends."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import time

from service import FOLLOW, ServiceTest, becomes_active, numbered

JOB = f"{FOLLOW} --output out.jsonl --http 0"


class Standby(ServiceTest):
    def setUp(self):
        super().setUp()
        self.append(numbered(0, 10))

    def activate(self, flags=JOB):
        job = self.start(flags)
        self.has_checkpointed(job, 10)
        return job

    def all_files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.directory.rglob("*")}

    def test_it_touches_nothing_and_stops_cleanly_at_any_signal(self):
        (self.directory / "job.yaml").write_text("""
            sources: {read: {input: in.jsonl, follow: true, record: in.rec, bad-output: bad.jsonl}}
            sinks:
              file: {from: read, output: out.jsonl}
              folder: {from: read, output: parts/}
              table: {from: read, output: "sqlite://out.db", table: t}
            run: {state: state, summary: summary.json, drain: true}""")
        active = self.activate("run job.yaml")
        active.process.send_signal(signal.SIGSTOP)
        os.waitpid(active.process.pid, os.WUNTRACED)
        before = self.all_files()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            standby = self.stand_by("run job.yaml")
            self.assertEqual(self.all_files(), before)
            log = standby.end(number)
            self.assertIn("stopped while standing by", log)
            self.assertNotIn("interrupted", log)
            self.assertEqual(self.all_files(), before)

    def test_it_serves_its_health_and_metrics_but_is_not_ready(self):
        active, standby = self.activate(), self.stand_by(JOB)
        self.assertEqual(active.request("/readyz"), (200, "active\n"))
        self.assertLessEqual(
            {"tidemark_active 1", "tidemark_standby 0"}, set(active.request("/metrics")[1].splitlines())
        )
        self.assertEqual(standby.request("/readyz"), (503, "standby\n"))
        self.assertEqual(standby.request("/healthz"), (200, "ok\n"))
        self.assertEqual(json.loads(standby.request("/status")[1])["phase"], "standby")
        metrics = standby.request("/metrics")[1]
        self.assertLessEqual({"tidemark_active 0", "tidemark_standby 1"}, set(metrics.splitlines()))
        self.assertNotIn("tidemark_records_total", metrics)
        active.end()
        becomes_active(standby)
        self.assertIn('tidemark_records_total{fate="accepted"} 10\n', standby.request("/metrics")[1])

    def test_of_several_one_takes_over_at_each_stop_or_kill(self):
        active = self.activate()
        standbys = [self.stand_by(JOB) for _ in range(4)]
        for turn in range(1, 5):
            self.append(numbered(10 * turn, 10 * turn + 10))
            active.end() if turn % 2 else active.kill()
            [active] = standbys[0].wait_for(lambda: [job for job in standbys if "taking over" in job.log])
            standbys.remove(active)
            self.has_checkpointed(active, 10 * turn + 10)
            becomes_active(active)
            self.assertEqual([job.request("/readyz")[0] for job in standbys], [503] * len(standbys))
        active.end()
        self.assertEqual(self.records_of("out.jsonl"), numbered(0, 50))

    def test_it_takes_over_the_files_of_a_job_that_failed(self):
        active, standby = self.activate(f"{JOB} --on-bad stop"), self.stand_by(f"{JOB} --on-bad skip")
        with (self.directory / "in.jsonl").open("a") as file:
            file.write('{"n": 10}\n{"n": oops}\n{"n": 11}\n')
        active.end(None, status=1)
        self.has_checkpointed(standby, 13)
        standby.end()
        self.assertEqual(self.records_of("out.jsonl"), numbered(0, 12))

    def test_it_does_not_wait_while_a_failed_job_tells_its_open_pages(self):
        active, standby = self.activate(f"{JOB} --on-bad stop"), self.stand_by(f"{JOB} --on-bad skip")
        # Otherwise it would take the directory before the test has seen that free.
        standby.process.send_signal(signal.SIGSTOP)
        active.request("/status?viewer=first")
        with (self.directory / "in.jsonl").open("a") as file:
            file.write('{"n": oops}\n')
        state = os.open(self.directory / "state", os.O_RDONLY)
        self.addCleanup(os.close, state)

        def is_free():
            # Each second has a new page, so there is always one that has yet to ask again.
            active.request(f"/status?viewer={int(time.monotonic())}")
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(state, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.flock(state, fcntl.LOCK_UN)
                return True
            return False

        active.wait_for(is_free)
        status = json.loads(active.request("/status")[1])
        self.assertEqual(status["phase"], "failed")
        self.assertIn("in.jsonl", status["failure"])
        standby.process.send_signal(signal.SIGCONT)
        self.has_checkpointed(standby, 11)
        active.end(None, status=1)

    def test_it_runs_at_once_where_no_other_does(self):
        done = self.tidemark(
            "run --input in.jsonl --output out.jsonl --state state --standby --summary s.json"
        )
        self.assertNotIn("standing by", done.stderr)
        self.assertEqual(self.records_of("out.jsonl"), numbered(0, 10))
        self.assertEqual(self.records_of("s.json")[0]["read"], 10)

    def test_all_end_when_the_job_has_finished(self):
        active = self.activate(f"{JOB} --drain")
        standbys = [self.stand_by(JOB) for _ in range(2)]
        active.end()
        for standby in standbys:
            self.assertIn("the job had finished", standby.end(None))
        self.assertEqual(self.records_of("out.jsonl"), numbered(0, 10))

    def test_the_standby_of_a_batch_does_not_pass_a_signal_off_as_success(self):
        self.activate()
        for more in ("", "--drain"):
            self.stand_by(f"run --input in.jsonl --state state {more}").end(status=143)

    def test_a_mistake_shows_while_the_active_job_runs(self):
        counts = f"{FOLLOW} --time n --time-format s --agg count() --window"
        active = self.activate(f"{counts} fixed:1m")
        self.assertIn("--reset-step", self.tidemark(f"{counts} fixed:2m --standby", status=2).stderr)
        self.assertIn(
            "nothing", self.tidemark(f"{counts} fixed:1m --standby --reset-step nothing", status=2).stderr
        )
        self.stand_by(f"{counts} fixed:2m --reset-step aggregate").end()
        active.end()

    def test_it_can_bring_in_a_changed_job(self):
        counts = f"{JOB} --time n --time-format s --window fixed:1m --agg c=count()"
        active, standby = self.activate(counts), self.stand_by(f"{counts} --agg s=sum(n) --drain")
        active.kill()
        self.append(numbered(60, 62))
        self.has_checkpointed(standby, 12)
        standby.end()
        self.assertEqual(
            [(row["c"], row["s"]) for row in self.records_of("out.jsonl")], [(10, None), (2, 121)]
        )

    def test_a_place_that_it_could_not_write_or_reach_shows_at_once(self):
        self.activate()
        away = self.enterContext(socket.socket())
        away.bind(("127.0.0.1", 0))
        server = "{}:{}".format(*away.getsockname())
        for flags, words in {
            "--output missing/out.jsonl": "cannot write missing/out.jsonl",
            "--output sqlite://missing/out.db --table t": "cannot write missing/out.db",
            "--summary missing/summary.json": "cannot write missing/summary.json",
            f"--output postgresql://me:s3cret@{server}/d --table t": f"cannot connect to postgresql://me@{server}/d",
            f"--output kafka://{server}/out": f"cannot connect to Kafka at {server}",
        }.items():
            self.assertIn(words, self.tidemark(f"{FOLLOW} --standby {flags}", status=1).stderr)
        self.stand_by(f"{FOLLOW} --output to/be/made/").end()

    def test_it_does_not_start_afresh_where_the_state_has_gone(self):
        active, standby = self.activate(), self.stand_by(JOB)
        (self.directory / "state").rename(self.directory / "moved")
        active.kill()
        self.assertIn("was moved or deleted", standby.end(None, status=1))
        self.assertFalse((self.directory / "state").exists())

    def test_it_needs_state_and_the_local_runner(self):
        self.assertIn("add --state DIR", self.tidemark("run --input in.jsonl --standby", status=2).stderr)
        on_flink = "run --input in.jsonl --output out --state state --standby --runner flink"
        self.assertIn("has no --standby", self.tidemark(on_flink, status=2).stderr)

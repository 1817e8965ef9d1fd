"""Kills the active job again and again, and compares what it wrote with the answer of a batch."""

import json
import random
import statistics
import time

from lines import json_lines, records_in
from processes import Job
from service import ServiceTest, becomes_active

SESSIONS = "--time t --time-format ms --key user --window session:5s --agg clicks=count()"
LIVE = "--watermark-delay 0s --lateness 1d --mode retracting --state state"
LIVE += " --checkpoint-every 20ms --drain --http 0"
USERS = 64
STEP = 10_000


class Takeovers(ServiceTest):
    def setUp(self):
        super().setUp()
        self.noise = random.Random(21)
        self.clicks = []
        self.input = self.topic("clicks")
        self.append(self.more_clicks(), "first.jsonl")
        self.tidemark(f"run --input first.jsonl --output {self.input} --output-key user")
        self.producer = self.start(f"run --input - --output {self.input} --output-key user").process

    def more_clicks(self):
        """One of each user, so that every partition moves on, and some late ones that join sessions."""
        now = 1_700_000_000_000 + STEP * (len(self.clicks) // (USERS + 16))
        fresh = [{"user": f"u{user}", "t": now + self.noise.randrange(STEP)} for user in range(USERS)]
        late = [click | {"t": now - self.noise.randrange(5 * STEP)} for click in self.noise.sample(fresh, 16)]
        self.clicks += fresh + late
        return fresh + late

    def produce(self):
        self.producer.stdin.write(json_lines(self.more_clicks()).encode())
        self.producer.stdin.flush()

    def await_commit(self, job, commits):
        before = commits(job)
        self.produce()
        job.wait_for(lambda: commits(job) > before)

    def kill_and_take_over(self, flags, times, commits):
        """A takeover lasts from the kill until the standby has committed output of its own."""
        active = self.start(f"{flags} --standby")
        becomes_active(active)
        self.produce()
        self.has_checkpointed(active, len(self.clicks))
        standbys = [self.stand_by(flags)]
        seconds = []
        for _ in range(times):
            standbys.append(self.stand_by(flags))
            # The kill comes while these are on their way, at any stage from the broker to the commit.
            for _ in range(self.noise.randint(1, 3)):
                self.produce()
            seen = len(self.clicks) - self.noise.randrange(3 * USERS)
            active.wait_for(lambda job=active, seen=seen: status_of(job)["read"] >= seen)
            killed_at = time.monotonic()
            active.kill()
            [active] = standbys[0].wait_for(lambda: [job for job in standbys if "taking over" in job.log])
            standbys.remove(active)
            becomes_active(active)
            self.await_commit(active, commits)
            seconds.append(time.monotonic() - killed_at)
            self.assertEqual(standbys[0].request("/readyz"), (503, "standby\n"))
            print(".", end="", flush=True)
        median, slowest = statistics.median(seconds), max(seconds)
        print(f" {len(seconds)} takeovers: median {median:.2f} s, slowest {slowest:.2f} s")

        self.has_checkpointed(active, len(self.clicks))
        self.assertIn(f"{len(self.clicks):,} records", active.end())
        self.assertIn("the job had finished", standbys[0].end(None))
        return len(seconds)

    def batch_answer(self):
        self.append(self.clicks, "all.jsonl")
        panes = records_in(self.tidemark(f"run --input all.jsonl {SESSIONS}").stdout)
        self.assertEqual(sum(pane["clicks"] for pane in panes), len(self.clicks))
        return sorted(map(session_of, panes))

    def test_fifty_leave_the_table_equal_to_the_batch_answer(self):
        flags = f"run --input {self.input} {SESSIONS} {LIVE} {self.table('sessions')}"

        def commits(_job):
            return int(self.query(f"SELECT coalesce(sum(commits), 0) FROM {self.name}.tidemark_commits")[0])

        self.query(
            f"CREATE TABLE {self.name}.tidemark_commits (job text, table_name text, step text,"
            " commits bigint NOT NULL, PRIMARY KEY (job, table_name, step))"
        )
        self.assertEqual(self.kill_and_take_over(flags, 50, commits), 50)
        iso = """to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""
        bounds = f"{iso.format('window_start')}, {iso.format('window_end')}"
        rows = self.query(f'SELECT "user", {bounds}, clicks FROM {self.name}.sessions')
        self.assertEqual(sorted(rows), self.batch_answer())

    def test_a_topic_gets_each_pane_and_each_retraction_once(self):
        output = self.topic("sessions")
        self.kill_and_take_over(
            f"run --input {self.input} {SESSIONS} {LIVE} --output {output}",
            5,
            lambda job: status_of(job)["checkpoint"]["number"],
        )
        standing = []
        for pane in self.messages_in(output):
            (standing.remove if pane["retract"] else standing.append)(session_of(pane))
        self.assertEqual(sorted(standing), self.batch_answer())


def status_of(job: Job):
    return json.loads(job.request("/status")[1])


def session_of(pane):
    return "{user}|{window_start}|{window_end}|{clicks}".format(**pane)

"""Runs that go on: iteration, signals, the interpreter's lock and crashes."""

import itertools
import json
import os
import queue
import re
import signal
import sqlite3
import threading
import unittest
import urllib.request
import uuid
from contextlib import closing, suppress
from pathlib import Path

import tidemark as tm
from processes import wait_for
from support import Case, as_json, at, clicks, sessions_of

# It has read a record when it says so, and then its input never ends.
ENDLESS = """
import threading
def records():
    yield {"t": 1_700_000_000}
    threading.Event().wait()
def tell(record):
    print("reading")
    return record
stream = tm.read(records(), time="t").map(tell)
"""

FOLLOWING = """
source = tm.read("clicks.jsonl", time="ts", follow=True, watermark_delay="1h")
counts = source.filter(lambda record: print("reading") or True).window("fixed:1d").agg(n="count()")
"""


class Iterating(Case):
    def test_a_pane_comes_while_its_input_waits(self):
        feed = queue.Queue()
        self.addCleanup(feed.put, None)
        for seconds in (0, 1, 61):
            feed.put({"t": at(seconds)})
        stream = (
            tm.read(iter(feed.get, None), time="t", watermark_delay="0s").window("fixed:1m").agg(n="count()")
        )
        panes = iter(stream)
        self.assertEqual(next(panes)["n"], 2)
        feed.put(None)
        self.assertEqual([pane["n"] for pane in panes], [1])

    def test_an_endless_iterable_is_held_back_and_ends_with_the_loop(self):
        numbers = itertools.count()
        threads = threading.active_count()
        for record in tm.read({"n": number} for number in numbers).records(threads=2, batch_size=100):
            if record["n"] == 500:
                break
        wait_for(lambda: threading.active_count() == threads)
        self.assertLess(next(numbers), 50_000)

    def test_state_never_passes_a_record_that_the_loop_has_not_had(self):
        stream = tm.read(self.save({"n": number} for number in range(300)))
        options = {"state": "s", "checkpoint_every": "1ms", "batch_size": 10}
        with closing(stream.records(**options)) as records:
            first = [record["n"] for record in itertools.islice(records, 155)]
        second = [record["n"] for record in stream.records(**options)]
        self.assertEqual(first, list(range(155)))
        self.assertLessEqual(second[0], 155)
        self.assertEqual(second, list(range(second[0], 300)))

    def test_the_interpreter_exits_under_an_unfinished_loop(self):
        script = """
            import itertools
            rows = iter(tm.read({"n": n} for n in itertools.count()).map(dict))
            print(next(rows))
        """
        self.assertEqual(self.finish(self.start(script)), ("{'n': 0}\n", ""))

    def test_a_forgotten_loop_may_be_collected_inside_its_own_function(self):
        script = """
            import gc, queue, threading
            given, collected = queue.Queue(), threading.Event()
            def collect(record):
                if record["n"] == 2:
                    gc.collect()
                    collected.set()
                return record
            gc.disable()
            given.put({"n": 1})
            cycle = [iter(tm.read(iter(given.get, None)).map(collect))]
            cycle.append(cycle)
            print(next(cycle[0]))
            del cycle
            given.put({"n": 2})
            collected.wait()
        """
        self.assertEqual(self.finish(self.start(script)), ("{'n': 1}\n", ""))

    def test_other_threads_run_meanwhile_and_may_run_jobs(self):
        os.mkfifo("pipe.jsonl")
        results = []
        reader = threading.Thread(target=lambda: results.extend(tm.read("pipe.jsonl").to_dicts()))
        reader.start()
        with Path("pipe.jsonl").open("w") as pipe:
            print(json.dumps(tm.read([{"a": 1}]).to_dicts()[0]), file=pipe)
        reader.join()
        self.assertEqual(results, [{"a": 1}])


class Signals(Case):
    def interrupted(self, script, number=signal.SIGINT):
        process = self.start(script)
        self.assertEqual(process.stdout.readline(), "reading\n")
        process.send_signal(number)
        return process

    def test_input_that_ends_is_given_up_and_replaces_nothing(self):
        Path("out.jsonl").write_text("old\n")
        for number, status in (signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143):
            _, err = self.finish(
                self.interrupted(ENDLESS + "stream.write('out.jsonl').run()", number), status
            )
            self.assertIn("no output file was replaced", err)
            self.assertEqual([path.read_text() for path in Path().glob("*out*")], ["old\n"])

    def test_drain_makes_it_the_end_of_input(self):
        process = self.interrupted(ENDLESS + "print(stream.agg(n='count()').to_dicts(drain=True))")
        self.assertEqual(self.finish(process)[0], "[{'n': 1}]\n")

    def test_a_live_run_closes_its_windows_and_returns(self):
        self.save(clicks(1))
        process = self.interrupted(
            FOLLOWING + "print([(row['n'], row['timing']) for row in counts.to_dicts(panes=True)])"
        )
        self.assertEqual(self.finish(process)[0], "[(1, 'early')]\n")

    def test_a_live_run_with_state_keeps_them(self):
        self.save(clicks(1))
        script = FOLLOWING + "print(counts.write('out.jsonl').run(state='s', drain={}).read)"
        self.assertEqual(self.finish(self.interrupted(script.format(False), signal.SIGTERM))[0], "1\n")
        self.assertEqual(self.rows_of("out.jsonl"), [])
        self.save(clicks(1))
        self.assertEqual(self.finish(self.interrupted(script.format(True)))[0], "2\n")
        self.assertEqual([row["n"] for row in self.rows_of("out.jsonl")], [2])

    def test_a_second_signal_ends_a_run_that_is_stuck_in_a_function(self):
        process = self.interrupted(
            ENDLESS + "stream.map(lambda _: threading.Event().wait()).write('out.jsonl').run()"
        )
        wait_for(lambda: "interrupt again" in process.stderr.readline())
        process.send_signal(signal.SIGINT)
        self.assertIn("KeyboardInterrupt: stopped at once", self.finish(process, -signal.SIGINT)[1])
        self.assertFalse(Path("out.jsonl").exists())

    def test_the_handlers_are_put_back(self):
        before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        tm.read([{"a": 1}]).collect()
        self.assertEqual([signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)], before)


class Dashboard(Case):
    def test_it_is_served_while_the_run_lasts(self):
        process = self.start(ENDLESS + "stream.collect(http=0, drain=True)")
        address = re.search(r"http://\S+", process.stderr.readline())[0].rstrip("/")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        wait_for(lambda: json.load(direct.open(f"{address}/status"))["read"] == 1)
        process.send_signal(signal.SIGINT)
        self.finish(process)


@unittest.skipUnless(os.environ.get("TIDEMARK_TEST_KAFKA"), "there is no broker")
class Kafka(Case):
    def standing(self):
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect("file:out.db?mode=ro", uri=True)) as database,
        ):
            return sorted(database.execute("select user, window_start, total from visits"))
        return []

    def test_a_job_with_a_function_survives_kills(self):
        topic = f"kafka://{os.environ['TIDEMARK_TEST_KAFKA']}/python-{uuid.uuid4()}"
        script = f"""
            source = tm.read({topic!r}, time="ts", watermark_delay="5s")
            keyed = source.map(lambda click: {{**click, "n": click["n"] + 1}}).key_by("user")
            eager = "watermark(early=count(1), late=count(1))"
            windowed = keyed.window("session:2m", lateness="1d", mode="retracting", trigger=eager)
            visits = windowed.agg(total="sum(n)")
            visits.write("sqlite://out.db", table="visits").run(state="s", checkpoint_every="20ms")
        """
        records = clicks(1500)
        for sent in range(0, 1200, 300):
            tm.read(records[sent : sent + 300]).write(topic, output_key="user").run()
            before = sum(row[2] for row in self.standing())
            process = self.start(script)
            wait_for(lambda: sum(row[2] for row in self.standing()) > before or process.poll())  # noqa: B023
            process.kill()
            self.finish(process, -signal.SIGKILL)

        # With records left to read, a full table also shows that the last run is ready for a signal.
        tm.read(records[1200:]).write(topic, output_key="user").run()
        process = self.start(script)
        model = as_json(sessions_of([{**click, "n": click["n"] + 1} for click in records], 120))
        expected = sorted((row["user"], row["window_start"], row["total"]) for row in model)
        wait_for(lambda: self.standing() == expected or process.poll())
        process.terminate()
        self.finish(process)
        self.assertEqual(self.standing(), expected)

"""Worker processes. Each pipeline is a program of its own, as its user's would be."""

import json
import os
import signal
from pathlib import Path
from textwrap import dedent, indent

from support import Case, lines_of, wait_for

PROGRAM = """
import json, os, sys, threading, time
from pathlib import Path
import apache_beam as beam
from apache_beam.metrics import Metrics

def stall(_):
    Path(f"stalled-{{os.getpid()}}").touch()
    while not Path("go").exists():
        time.sleep(0.01)

with beam.Pipeline() as p:
    numbers = p | beam.io.ReadFromText("in-*") | "Parse" >> beam.Map(int)
{}
{}
"""


def has_ended(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


class Processes(Case):
    def setUp(self):
        super().setUp()
        for part in range(12):
            Path(f"in-{part:02}").write_text("".join(f"{part * 100 + n}\n" for n in range(100)))

    def launch(self, steps, *flags, after="", processes=2):
        Path("program.py").write_text(PROGRAM.format(indent(dedent(steps), "    "), dedent(after)))
        return self.start("program.py", f"--tidemark_processes={processes}", *flags)

    def stalled(self):
        wait_for(lambda: len(list(Path().glob("stalled-*"))) == 2)
        return [int(path.name.partition("-")[2]) for path in Path().glob("stalled-*")]

    def test_results_order_and_bundles_are_the_same_for_any_number(self):
        steps = """
            class Bundles(beam.DoFn):
                def start_bundle(self):
                    self.held = []
                def process(self, element):
                    self.held.append(element)
                def finish_bundle(self):
                    yield beam.window.GlobalWindows.windowed_value(self.held)

            pairs = numbers | beam.Map(lambda n: (n % 250, n / 7))
            sums = pairs | beam.CombinePerKey(sum) | beam.FlatMap(lambda pair: [pair] * (pair[0] % 3))
            groups = pairs | beam.GroupByKey() | "Of groups" >> beam.ParDo(Bundles())
            parts = numbers | "Of parts" >> beam.ParDo(Bundles())
            for name, results in {"sums": sums, "groups": groups, "parts": parts}.items():
                results | name >> beam.io.WriteToText(name)
        """

        def files_with(processes):
            _, err = self.finish(self.launch(steps, "--tidemark_bundle_size=100", processes=processes))
            self.assertNotIn("this process alone", err)
            # Beam numbers the files in the order of their random names.
            return {
                name: sorted(path.read_text() for path in Path().glob(f"{name}-*"))
                for name in ("sums", "groups", "parts")
            }

        files = files_with(1)
        self.assertEqual([len(lines_of(f"{name}-*")) for name in files], [249, 3, 12])
        self.assertEqual(files_with(3), files)

    def test_each_sets_up_and_tears_down_and_their_metrics_are_added(self):
        steps = """
            class Watched(beam.DoFn):
                def setup(self):
                    import numpy
                    print("drew", numpy.random.random())
                def process(self, n):
                    stall(n)
                    Metrics.counter("test", "count").inc()
                    Metrics.distribution("test", "spread").update(n)
                    Metrics.gauge("test", "level").set(7)
                    Metrics.string_set("test", "processes").add(str(os.getpid()))
                    Metrics.bounded_trie("test", "paths").add((str(os.getpid()),))
                def teardown(self):
                    Path(f"torn-down-{os.getpid()}").touch()

            import numpy.random
            numbers | beam.ParDo(Watched())
        """
        after = """
            kinds = p.result.metrics().query().values()
            found = {each.key.metric.name: each.result for kind in kinds for each in kind}
            print(json.dumps([
                found["count"], found["spread"].sum, found["level"].value, sorted(found["processes"]),
                found["paths"].size(),
            ]))
        """
        process = self.launch(steps, after=after)
        workers = sorted(map(str, self.stalled()))
        Path("go").touch()
        *draws, metrics = self.finish(process)[0].splitlines()
        self.assertEqual(json.loads(metrics), [1200, sum(range(1200)), 7, workers, 2])
        self.assertEqual(len(set(draws)), 2)
        self.assertEqual(sorted(path.name[10:] for path in Path().glob("torn-down-*")), workers)

    def test_an_exception_keeps_its_type_and_traceback(self):
        steps = """
            class Mine(Exception):
                pass
            def my_function(n):
                if n == 499:
                    raise Mine(f"at {n}")
            numbers | beam.Map(my_function)
        """
        _, err = self.finish(self.launch(steps), 1)
        self.assertRegex(err, r"(?s)Mine: at 499 .*\nIn a worker process:\nTraceback.*in my_function")

    def test_one_that_dies_fails_the_run(self):
        _, err = self.finish(
            self.launch("numbers | beam.Map(lambda n: n == 700 and os.kill(os.getpid(), 9))"), 1
        )
        self.assertIn("a worker process was ended by signal 9", err)

    def test_none_outlives_its_parent(self):
        process = self.launch("numbers | beam.Map(stall)")
        workers = self.stalled()
        process.kill()
        wait_for(lambda: all(map(has_ended, workers)))

    def test_ctrl_c_stops_a_batch_and_writes_nothing(self):
        process = self.launch("numbers | beam.Map(stall) | beam.io.WriteToText('out')")
        workers = self.stalled()

        def interrupt():
            for each in (*workers, process.pid):
                os.kill(each, signal.SIGINT)

        interrupt()
        wait_for(lambda: "interrupt again" in process.stderr.readline())
        interrupt()
        self.finish(process, -signal.SIGINT)
        self.assertTrue(all(map(has_ended, workers)))
        self.assertEqual(lines_of("out*"), [])

    def test_a_checkpoint_leaves_out_no_part_that_was_under_way(self):
        steps = """
            files = beam.io.filesystems.FileSystems.match(["in-*"])[0].metadata_list
            last = int(Path(files[-1].path).read_text().split()[0])
            def check(n):
                time.sleep(0.002)
                if n == last and Path("broken").exists():
                    raise OSError("not yet")
                return n
            numbers | "Check" >> beam.Map(check) | beam.CombineGlobally(sum) | beam.Map(print)
        """
        flags = "--tidemark_state=state", "--tidemark_checkpoint_every=0s"
        Path("broken").touch()
        self.finish(self.launch(steps, *flags), 1)
        Path("broken").unlink()
        after = "print(p.result.summary.read_earlier > 0)"
        out, _ = self.finish(self.launch(steps, *flags, after=after, processes=3))
        self.assertEqual(out.split(), [str(sum(range(1200))), "True"])

    def test_a_process_with_threads_is_not_forked(self):
        steps = """
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            numbers | beam.Map(lambda _: os.getpid()) | beam.Distinct() | beam.Map(print)
        """
        process = self.launch(steps)
        out, err = self.finish(process)
        self.assertEqual(out.split(), [str(process.pid)])
        self.assertIn("this process alone", err)

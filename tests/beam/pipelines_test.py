"""What Beam's own suites leave out: panes, exact results, bundles, refusals and failures."""

import json
import logging
import math
import random
import sqlite3
import threading
import time
import traceback
import urllib.request
from decimal import Decimal
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.coders import VarIntCoder
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.io.watermark_estimators import MonotonicWatermarkEstimator
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing import test_stream
from apache_beam.transforms import trigger, userstate, window
from apache_beam.transforms.external import ExternalTransform
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import PaneInfoTiming

from support import FN_API, Case, gather, lines_of, pipeline, wait_for
from tidemark import JobError

ACCUMULATING = trigger.AccumulationMode.ACCUMULATING
DISCARDING = trigger.AccumulationMode.DISCARDING


def script():
    return test_stream.TestStream()


def stamped(p, pairs):
    """Of values and their times."""
    return p | beam.Create(pairs) | beam.MapTuple(TimestampedValue)


def with_pane(pair, pane=beam.DoFn.PaneInfoParam):
    return pair[1], PaneInfoTiming.to_string(pane.timing), pane.index


def with_window(element, within=beam.DoFn.WindowParam):
    return element, int(within.start), int(within.end)


def with_time(element, at=beam.DoFn.TimestampParam):
    return element, float(at)


class Panes(Case):
    def test_early_on_time_and_late_ones_and_no_closing_one(self):
        events = script().add_elements([TimestampedValue(("k", 1), 1)])
        events.add_elements([TimestampedValue(("k", 2), 2)]).add_elements([TimestampedValue(("k", 4), 3)])
        events.advance_watermark_to(10).add_elements([TimestampedValue(("k", 8), 4)])
        events.advance_watermark_to(15).add_elements([TimestampedValue(("k", 16), 5)])
        firing = trigger.AfterWatermark(early=trigger.AfterCount(2), late=trigger.AfterCount(1))
        with self.assertLogs("tidemark.beam", logging.WARNING) as logged, pipeline() as p:
            windowed = p | events | beam.WindowInto(window.FixedWindows(10), firing, ACCUMULATING, None, 5)
            panes = gather(windowed | "Sum" >> beam.CombinePerKey(sum) | beam.Map(with_pane))
        self.assertEqual(panes, [(3, "EARLY", 0), (7, "ON_TIME", 1), (15, "LATE", 2)])
        self.assertIn("Sum dropped 1 of its elements as late", logged.output[0])

    def test_a_count_that_is_never_reached_fires_at_the_end(self):
        firing = trigger.Repeatedly(trigger.AfterCount(30))
        with pipeline() as p:
            pairs = p | beam.Create([("k", n) for n in range(7)])
            groups = gather(
                pairs | beam.WindowInto(window.GlobalWindows(), firing, DISCARDING) | beam.GroupByKey()
            )
        self.assertEqual(groups, [("k", list(range(7)))])

    def test_the_clock_of_a_script_fires_a_delay(self):
        events = script().add_elements([("k", 1)]).advance_processing_time(4).add_elements([("k", 2)])
        events.advance_processing_time(2).add_elements([("k", 4)])
        firing = trigger.Repeatedly(trigger.AfterProcessingTime(5))
        with pipeline() as p:
            windowed = p | events | beam.WindowInto(window.GlobalWindows(), firing, DISCARDING)
            panes = gather(windowed | beam.CombinePerKey(sum) | beam.Map(with_pane))
        self.assertEqual(panes, [(3, "EARLY", 0), (4, "ON_TIME", 1)])

    def test_a_later_pane_replaces_a_side_input(self):
        events = script().add_elements([1]).add_elements(["a"]).add_elements([2]).add_elements(["b"])
        each = beam.WindowInto(window.GlobalWindows(), trigger.Repeatedly(trigger.AfterCount(1)), DISCARDING)
        with pipeline() as p:
            numbers, letters = p | events | beam.Partition(lambda x, _: int(isinstance(x, str)), 2)
            pairs = gather(letters | beam.Map(lambda *both: both, beam.pvalue.AsSingleton(numbers | each)))
        self.assertEqual(pairs, [("a", 1), ("b", 2)])


class Halves(window.NonMergingWindowFn):
    def assign(self, context):
        return [window.IntervalWindow(0, 100 if context.element[1] % 2 else 50)]

    def get_window_coder(self):
        return beam.coders.coders.IntervalWindowCoder()


class Groupings(Case):
    def test_the_engines_combiners_give_pythons_results(self):
        values = {
            "whole": list(range(100)),
            "floats": [n / 4 for n in range(100)],
            "mixed": [*range(40), 0.5, *range(40)],
            "overflowing": [2**62] * 40,
            "huge": [1, 2**70, 3],
            "decimals": [*range(40), Decimal("0.1")],
            "truths": [True, True],
            "zero": [-0.0],
            "equals": [1, 1.0, True],
        }
        functions = {"sum": sum, "min": min, "max": max}
        functions |= {"mean": beam.combiners.MeanCombineFn(), "count": beam.combiners.CountCombineFn()}
        models = functions | {"mean": lambda all: sum(all) / float(len(all)), "count": len}
        for name, function in functions.items():
            given = {key: all for key, all in values.items() if (name, key) != ("mean", "decimals")}
            with self.subTest(name):
                with pipeline() as p:
                    pairs = p | beam.Create([(key, value) for key, all in given.items() for value in all])
                    results = gather(pairs | beam.CombinePerKey(function))
                expected = {key: repr(models[name](all)) for key, all in given.items()}
                self.assertEqual({key: repr(result) for key, result in results}, expected)

    def test_whole_numbers_are_combined_before_the_engine_has_them(self):
        with pipeline() as p:
            counts = gather(p | beam.Create([n % 3 for n in range(100)]) | beam.combiners.Count.PerElement())
        self.assertCountEqual(counts, [(0, 34), (1, 33), (2, 33)])
        self.assertEqual(p.result.summary.read, 3)

    def test_that_is_not_done_where_times_matter(self):
        latest = window.TimestampCombiner.OUTPUT_AT_LATEST
        with pipeline() as p:
            pairs = stamped(p, [(("k", 1), 5), (("k", 2), 25), (("k", 4), 35)])
            in_gaps = pairs | "Gaps" >> beam.WindowInto(window.SlidingWindows(10, 30))
            sums = gather(in_gaps | beam.WindowInto(window.GlobalWindows()) | beam.CombinePerKey(sum))
            timed = pairs | "Latest" >> beam.WindowInto(window.GlobalWindows(), timestamp_combiner=latest)
            times = gather(timed | beam.CombinePerKey(max) | beam.Map(with_time))
        self.assertEqual(sums, [("k", 5)])
        self.assertEqual(times, [(("k", 4), 35)])

    def test_a_result_of_the_global_window_may_be_windowed_again(self):
        for kind in (window.FixedWindows(60), window.Sessions(30 * 86400)):
            with self.subTest(kind), pipeline() as p:
                windowed = p | beam.Create([("k", 1)]) | beam.CombinePerKey(sum) | beam.WindowInto(kind)
                sums = gather(windowed | "Again" >> beam.CombinePerKey(sum))
            self.assertEqual(sums, [("k", 1)])

    def test_a_nan_is_a_sums_result(self):
        with pipeline() as p:
            total = gather(p | beam.Create([1.0, math.nan]) | beam.CombineGlobally(sum))
        self.assertTrue(math.isnan(*total))

    def test_keys_are_equal_by_their_bytes(self):
        keys = [1, 1.0, True, {"a": 1, "b": 2}, {"b": 2, "a": 1}]
        with pipeline() as p:
            counts = gather(p | beam.Create([(key, 0) for key in keys]) | beam.combiners.Count.PerKey())
        self.assertCountEqual(map(repr, counts), ["(1, 1)", "(1.0, 1)", "(True, 1)", "({'a': 1, 'b': 2}, 2)"])

    def test_windows_and_combiners_agree_with_beams_runner(self):
        draw = random.Random(3)
        records = [
            ((draw.choice("abc"), draw.randrange(99)), draw.randrange(-500, 3000)) for _ in range(1500)
        ]
        kinds = [
            window.FixedWindows(900, 7),
            window.SlidingWindows(1000, 300, 20),
            window.Sessions(9),
            Halves(),
        ]

        def results_on(p):
            results = []
            with p:
                pairs = stamped(p, records)
                for index, kind in enumerate(kinds):
                    windowed = pairs | f"Window {index}" >> beam.WindowInto(kind)
                    tops = windowed | f"Top {index}" >> beam.combiners.Top.PerKey(3)
                    # Sessions of several keys merge in a second grouping.
                    again = tops | f"Rekey {index}" >> beam.MapTuple(lambda _, top: (0, top[0]))
                    sums = again | f"Sum {index}" >> beam.CombinePerKey(sum)
                    results.append(gather(tops | f"Show tops {index}" >> beam.Map(with_window)))
                    results.append(gather(sums | f"Show sums {index}" >> beam.Map(with_window)))
            return [sorted(rows) for rows in results]

        self.assertEqual(results_on(pipeline()), results_on(beam.Pipeline(FN_API, PipelineOptions([]))))


class InOrder(beam.DoFn):
    """Gives a key's elements in the order of their times, with those times, when their window ends."""

    HELD = userstate.OrderedListStateSpec("held", VarIntCoder())
    END = userstate.TimerSpec("end", userstate.TimeDomain.WATERMARK)

    def process(
        self,
        pair,
        at=beam.DoFn.TimestampParam,
        within=beam.DoFn.WindowParam,
        held=beam.DoFn.StateParam(HELD),  # noqa: B008
        end=beam.DoFn.TimerParam(END),  # noqa: B008
    ):
        held.add((at, pair[1]))
        if pair[1] == 0:
            held.clear_range(Timestamp(2), Timestamp(3))
        end.set(within.end)

    @userstate.on_timer(END)
    def release(self, held=beam.DoFn.StateParam(HELD)):  # noqa: B008
        for at, value in held.read():
            yield TimestampedValue(value, at)


class Reminder(beam.DoFn):
    SOON = userstate.TimerSpec("soon", userstate.TimeDomain.REAL_TIME)

    def process(self, pair, soon=beam.DoFn.TimerParam(SOON)):  # noqa: B008
        soon.set(pair[1])

    @userstate.on_timer(SOON)
    def remind(self, key=beam.DoFn.KeyParam):
        yield key


class Rationed(beam.DoFn):
    """Gives two of a key's values each minute."""

    HELD = userstate.BagStateSpec("held", VarIntCoder())
    NEXT = userstate.TimerSpec("next", userstate.TimeDomain.REAL_TIME)

    def process(self, pair, held=beam.DoFn.StateParam(HELD), timer=beam.DoFn.TimerParam(NEXT)):  # noqa: B008
        held.add(pair[1])
        timer.set(Timestamp.now() + 60)

    @userstate.on_timer(NEXT)
    def release(self, held=beam.DoFn.StateParam(HELD), timer=beam.DoFn.TimerParam(NEXT)):  # noqa: B008
        values = list(held.read())
        held.clear()
        for value in values[2:]:
            self.process((None, value), held, timer)
        yield values[:2]


class State(Case):
    def test_a_batch_loses_nothing_that_waits_for_the_clock(self):
        for kind in (window.GlobalWindows(), window.FixedWindows(10)):
            with self.subTest(kind), pipeline() as p:
                pairs = stamped(p, [(("k", n), n) for n in range(5)]) | beam.WindowInto(kind)
                rations = gather(pairs | beam.ParDo(Rationed()))
            self.assertEqual(rations, [[0, 1], [2, 3], [4]])

    def test_an_ordered_list_is_released_at_the_end_of_its_window(self):
        events = script()
        for value, at in [(7, 5), (8, 2), (9, 1), (0, 4), (6, 12)]:
            events.add_elements([TimestampedValue(("k", value), at)])
        with pipeline() as p:
            windowed = p | events | beam.WindowInto(window.FixedWindows(10))
            released = gather(windowed | beam.ParDo(InOrder()) | beam.Map(with_time))
        self.assertEqual(released, [(9, 1), (0, 4), (7, 5), (6, 12)])

    def test_timers_on_the_clock(self):
        events = script().add_elements([("late", 9), ("soon", 3), ("never", 99)])
        events.advance_processing_time(5).advance_processing_time(5)
        with pipeline() as p:
            reminded = gather(p | events | beam.ParDo(Reminder()))
        self.assertEqual(reminded, ["soon", "late"])

    def test_batches_are_the_same_for_any_threads(self):
        def batches_with(threads):
            with pipeline(tidemark_threads=threads) as p:
                pairs = p | beam.Create([(n % 50, n) for n in range(1030)])
                return gather(pairs | beam.GroupIntoBatches(7) | beam.MapTuple(lambda k, all: (k, list(all))))

        batches = batches_with(1)
        self.assertCountEqual([n for _, batch in batches for n in batch], range(1030))
        self.assertEqual(batches_with(4), batches)


class Connected(beam.DoFn):
    """What it sets up belongs to its thread."""

    def setup(self):
        self.database = sqlite3.connect(":memory:")
        self.local = threading.local()
        self.local.step = 1

    def process(self, number):
        yield from self.database.execute("select ? + ?", (number, self.local.step)).fetchone()

    def teardown(self):
        self.database.close()


class Threads(Case):
    def test_a_dofn_stays_on_the_one_that_set_it_up_and_none_is_left(self):
        before = threading.enumerate()
        with pipeline(tidemark_threads=4, tidemark_bundle_size=1) as p:
            numbers = gather(p | beam.Create(range(20)) | beam.Distinct() | beam.ParDo(Connected()))
        self.assertCountEqual(numbers, range(1, 21))
        self.assertEqual(threading.enumerate(), before)


class Files(Case):
    def test_they_are_the_same_for_any_threads(self):
        def files_with(threads):
            with pipeline(tidemark_threads=threads, tidemark_bundle_size=400) as p:
                counts = p | beam.Create(range(1000)) | beam.combiners.Count.PerElement()
                counts | beam.io.WriteToText(f"out{threads}")
            # Beam numbers the files in the order of their random names.
            return sorted(path.read_text() for path in Path().glob(f"out{threads}*"))

        files = files_with(1)
        self.assertCountEqual([text.count("\n") for text in files], [400, 400, 200])
        self.assertEqual(files_with(4), files)

    def test_a_batch_with_state_goes_on_after_a_failure(self):
        for number in range(30):
            Path(f"in-{number:02}").write_text("".join(f"{number * 10 + n}\n" for n in range(10)))

        def parse(line):
            time.sleep(0.002)
            if line == "290" and Path("broken").exists():
                raise OSError("not yet")
            return int(line) % 3, int(line)

        def run():
            with pipeline(tidemark_state="state", tidemark_checkpoint_every="0s") as p:
                pairs = p | beam.io.ReadFromText("in-*") | "Parse" >> beam.Map(parse)
                pairs | beam.CombinePerKey(sum) | beam.io.WriteToText("out")
            return p.result.summary

        Path("broken").touch()
        self.assertRaisesRegex(OSError, "not yet", run)
        Path("broken").unlink()
        self.assertGreater(run().read_earlier, 0)
        self.assertCountEqual(lines_of("out*"), [str((key, sum(range(key, 300, 3)))) for key in range(3)])


class Counting(beam.DoFn, beam.RestrictionProvider):
    """It never ends, and never puts off its work of its own accord."""

    def initial_restriction(self, _):
        return OffsetRange(0, 2**60)

    def create_tracker(self, restriction):
        return OffsetRestrictionTracker(restriction)

    def restriction_size(self, _, restriction):
        return restriction.size()

    @beam.DoFn.unbounded_per_element()
    def process(
        self,
        _,
        tracker=beam.DoFn.RestrictionParam(),  # noqa: B008
        watermark=beam.DoFn.WatermarkEstimatorParam(MonotonicWatermarkEstimator.default_provider()),  # noqa: B008
    ):
        number = tracker.current_restriction().start
        while tracker.try_claim(number):
            yield TimestampedValue(number, number)
            time.sleep(0.01)
            number += 1


class Unbounded(Case):
    def test_windows_close_while_a_dofn_goes_on(self):
        p = pipeline()
        windowed = p | beam.Impulse() | beam.ParDo(Counting()) | beam.WindowInto(window.FixedWindows(10))
        sums = gather(windowed | beam.CombineGlobally(sum).without_defaults())
        result = p.run()
        self.addCleanup(result.cancel)
        wait_for(lambda: len(sums) >= 12)
        self.assertEqual(result.wait_until_finish(1), "RUNNING")
        self.assertEqual(result.cancel(), "CANCELLED")
        self.assertEqual(sums, [45 + 100 * n for n in range(len(sums))])

    def test_the_dashboard_knows_beams_labels(self):
        Path("program.py").write_text(
            "import time, apache_beam as beam\n"
            "from apache_beam.transforms.periodicsequence import PeriodicImpulse\n"
            "with beam.Pipeline() as p:\n"
            "    ticks = p | PeriodicImpulse(time.time(), fire_interval=0.1, apply_windowing=True)\n"
            "    counts = ticks | beam.WithKeys(0) | 'Count ticks' >> beam.CombinePerKey(len)\n"
            "    counts | beam.Map(print, flush=True)\n"
        )
        process = self.start("program.py", "--tidemark_http=127.0.0.1:0")
        address = next(line for line in process.stderr if "dashboard at" in line).split()[-1]
        process.stdout.readline()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(address.rstrip("/") + "/status") as answer:
            self.assertIn("Count ticks", json.dumps(json.load(answer)))
        process.terminate()
        self.finish(process)


class Mistakes(Case):
    def refused(self, build, *parts, **options):
        with self.assertRaises(JobError) as caught, pipeline(**options) as p:
            ran = gather(p | "First" >> beam.Create([0]))
            build(p)
        for part in parts:
            self.assertIn(part, str(caught.exception))
        self.assertEqual(ran, [])

    def test_what_cannot_be_run_is_refused_by_name(self):
        class Merging(window.WindowFn):
            assign, get_window_coder = Halves.assign, Halves.get_window_coder

            def merge(self, context):
                context.merge(context.windows, window.IntervalWindow(0, 100))

        def pairs(p):
            return p | beam.Create([(1, 1)])

        once = beam.WindowInto(window.GlobalWindows(), trigger.AfterCount(1), DISCARDING)
        self.refused(lambda p: pairs(p) | "Mine" >> beam.WindowInto(Merging()), "Mine: ", "Merging")
        self.refused(lambda p: pairs(p) | beam.WindowInto(window.FixedWindows(0.0005)), "millisecond")
        self.refused(
            lambda p: p | "Java" >> ExternalTransform("some:urn", b"", object()), "Java: ", "some:urn"
        )
        self.refused(
            lambda p: pairs(p) | beam.GroupByKey() | "On" >> beam.ParDo(Counting()), "On: ", "unbounded"
        )
        self.refused(lambda p: p | script().add_elements([1], "a").add_elements([2], "b"), "several outputs")
        self.refused(
            lambda p: pairs(p) | once | "Group" >> beam.GroupByKey(),
            "Group: the trigger count(1) can finish",
            allow_unsafe_triggers=True,
        )
        self.refused(
            lambda p: pairs(p) | beam.WindowInto(window.Sessions(1)) | "Keep" >> beam.ParDo(InOrder()),
            "Keep: Tidemark does not run state or timers in sessions",
        )
        self.refused(pairs, "--tidemark_processes is -1", tidemark_processes=-1)
        self.refused(pairs, "checkpoint_every", tidemark_state="s", tidemark_checkpoint_every="soon")

    def test_a_grouping_needs_pairs(self):
        with self.assertRaisesRegex(TypeError, "pairs of a key and a value, and this int"), pipeline() as p:
            p | beam.Create([1]) | beam.Map(lambda n: n).with_output_types(Any) | beam.GroupByKey()

    def test_an_exception_keeps_its_type_and_traceback(self):
        def my_function(*_):
            raise LookupError("mine")

        places = {
            "a source": lambda pairs: pairs | beam.Map(my_function),
            "a stage": lambda pairs: pairs | beam.GroupByKey() | beam.Map(my_function),
            "a combiner": lambda pairs: pairs | beam.CombinePerKey(my_function),
            "an endless run": lambda pairs: pairs.pipeline | PeriodicImpulse() | beam.Map(my_function),
        }
        for place, build in places.items():
            with self.subTest(place):
                try:
                    with pipeline() as p:
                        build(p | beam.Create([(1, 1)]))
                except LookupError:
                    self.assertIn("in my_function", traceback.format_exc())
                else:
                    self.fail("nothing was raised")

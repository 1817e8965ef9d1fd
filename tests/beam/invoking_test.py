"""The runner calls plain DoFns itself. They see and give what they do on Beam's own runner."""

import gc
import weakref
from collections.abc import Iterator
from typing import ClassVar

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.transforms import window
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from support import FN_API, TIDEMARK, Case, gather, pipeline

TIME, WINDOW, PANE = beam.DoFn.TimestampParam, beam.DoFn.WindowParam, beam.DoFn.PaneInfoParam


def described(element, time=TIME, within=WINDOW, pane=PANE):
    return repr((element, time.micros, within, pane.timing))


class Varied(beam.DoFn):
    """Gives each kind of output."""

    def process(self, n, time=TIME, within=WINDOW):
        yield n
        yield TimestampedValue(n + 10, time + 7)
        yield WindowedValue(n + 20, time, [within])
        yield beam.pvalue.TaggedOutput("other", n + 30)
        yield beam.pvalue.TaggedOutput("other", TimestampedValue(n + 40, time + 1))


class Doubled(beam.DoFn):
    def process_batch(self, numbers: list[int]) -> Iterator[list[int]]:
        yield [2 * n for n in numbers]

    def infer_output_type(self, input_type):
        return int


class Remembered(beam.DoFn):
    copies: ClassVar = weakref.WeakSet()

    def process(self, n):
        self.copies.add(self)
        yield n


def stamped(p):
    return p | beam.Create([1, 2, 3]) | beam.Map(lambda n: TimestampedValue(n, 4 * n)).with_output_types(int)


class Invoking(Case):
    def check(self, build, count):
        """`build` returns some PCollections, which have so many elements in all."""
        results = []
        for runner in (TIDEMARK, FN_API):
            with beam.Pipeline(runner, argv=[]) as p:
                seen = [
                    gather(each | f"Describe {index}" >> beam.Map(described))
                    for index, each in enumerate(build(p))
                ]
            results.append([sorted(each) for each in seen])
        self.assertEqual(results[0], results[1])
        self.assertEqual(sum(map(len, results[0])), count)

    def test_each_kind_of_output_has_its_time_and_windows(self):
        kinds = (window.GlobalWindows(), 15), (window.FixedWindows(5), 15), (window.SlidingWindows(10, 5), 42)
        for kind, count in kinds:

            def build(p, kind=kind):
                outputs = (
                    stamped(p)
                    | beam.WindowInto(kind)
                    | beam.ParDo(Varied()).with_outputs("other", main="main")
                )
                return outputs.main, outputs.other

            with self.subTest(kind):
                self.check(build, count)

    def test_times_of_any_precision_and_size_are_kept(self):
        times = [
            Timestamp(micros=-1),
            Timestamp(-5.25),
            Timestamp(3, 7, precision=3),
            Timestamp(2 * 10**12, 9),
        ]
        self.check(
            lambda p: [p | beam.Impulse() | beam.FlatMap(lambda _: [TimestampedValue(0, t) for t in times])],
            4,
        )

    def test_arguments_and_side_inputs_take_their_places(self):
        def joined(n, fixed, side, time=TIME, *, named, named_side):
            return n, fixed, side, time.micros, named, sorted(named_side)

        def build(p):
            numbers = stamped(p) | beam.WindowInto(window.FixedWindows(10))
            total = beam.pvalue.AsSingleton(numbers | beam.CombineGlobally(sum).without_defaults())
            return [numbers | beam.Map(joined, "a", total, named="b", named_side=beam.pvalue.AsList(numbers))]

        self.check(build, 3)

    def test_a_plain_dofn_may_feed_one_that_takes_batches(self):
        def build(p):
            numbers = stamped(p)
            return numbers, numbers | beam.ParDo(Doubled())

        self.check(build, 6)

    def test_a_string_is_flattened_only_by_a_function(self):
        class Forgetful(beam.DoFn):
            def process(self, n):
                return "ab"

        self.check(lambda p: [stamped(p) | beam.FlatMap(lambda _: "ab")], 6)
        with self.assertRaisesRegex(TypeError, "Returning a str.*while running 'Mine'"), pipeline() as p:
            stamped(p) | "Mine" >> beam.ParDo(Forgetful())

    def test_a_metric_belongs_to_its_step_on_either_side_of_a_yield(self):
        def counted(n, amount):
            Metrics.counter("test", "count").inc(amount)
            yield n
            Metrics.counter("test", "count").inc(amount)

        with pipeline() as p:
            stamped(p) | "First" >> beam.FlatMap(counted, 1) | "Second" >> beam.FlatMap(counted, 10)
        counters = p.result.metrics().query()["counters"]
        self.assertEqual({each.key.step: each.result for each in counters}, {"First": 6, "Second": 60})

    def test_no_dofn_outlives_its_run(self):
        with pipeline() as p:
            (
                stamped(p)
                | beam.ParDo(Remembered())
                | beam.Map(lambda _: len(Remembered.copies))
                | beam.Map(require_one)
            )
        gc.collect()
        self.assertEqual(len(Remembered.copies), 0)


def require_one(count):
    if count != 1:
        raise ValueError(f"there are {count} copies")

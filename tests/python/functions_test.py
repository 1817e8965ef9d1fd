"""Users' own functions as steps."""

import traceback
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

import tidemark as tm
from support import Case, at, clicks, sessions_of


def sessions(stream):
    return stream.key_by("user").window("session:2m").agg(total="sum(n)")


class OnRecords(Case):
    def test_results_keep_their_event_times_whatever_the_batches(self):
        def twice(record):
            yield from [{"user": record["user"], "n": record["n"]}] * (record["n"] % 3)

        stream = tm.read(self.save(clicks()), time="ts").filter(lambda record: record["type"] != "bot")
        stream = sessions(stream.map(lambda record: {**record, "n": record["n"] + 1}).flat_map(twice))
        kept = [{**click, "n": click["n"] + 1} for click in clicks() if click["type"] != "bot"]
        expected = sessions_of([click for click in kept for _ in range(click["n"] % 3)], 120)
        self.assertCountEqual(stream.to_dicts(), expected)
        self.assertEqual(stream.to_dicts(threads=1, batch_size=1), stream.to_dicts(threads=4, batch_size=33))

    def test_a_function_sees_panes_with_their_windows(self):
        counts = (
            tm.read([{"t": at(1)}, {"t": at(61)}, {"t": at(62)}], time="t")
            .window("fixed:1m")
            .agg(n="count()")
        )
        self.assertEqual(
            counts.filter(lambda pane: pane["n"] > 1).to_dicts(),
            [{"window_start": at(60), "window_end": at(120), "n": 2}],
        )
        minutes = counts.map(
            lambda pane: {"at": {"minute": pane["window_start"].minute}, "timing": pane["timing"]}
        )
        self.assertEqual(
            minutes.select("timing", minute="at.minute", time="_time").to_dicts()[1],
            {"timing": "on_time", "minute": 1, "time": at(119.999)},
        )

    def test_what_is_filtered_is_counted(self):
        stream = tm.read(clicks()).flat_map(lambda record: [record] * record["n"]).agg(n="count()")
        results = stream.collect()
        self.assertEqual(results.to_dicts(), [{"n": sum(click["n"] for click in clicks())}])
        self.assertEqual(results.summary.filtered, sum(click["n"] == 0 for click in clicks()))

    def test_a_missing_cell_stays_missing(self):
        Path("in.csv").write_text("x\n1\nNA\n3\n")
        stream = tm.read("in.csv").map(lambda record: {**record, "y": 1}).agg(x="mean(x)")
        self.assertEqual(stream.to_dicts(), [{"x": 2}])

    def test_an_exception_has_its_traceback_its_step_and_its_record(self):
        def invert(record):
            return {"x": 1 / record["x"]}

        job = tm.read(self.save({"x": x} for x in (2, 1, 0, 0))).map(invert).write("out.jsonl")
        try:
            job.run(batch_size=1, threads=3)
        except ZeroDivisionError as error:
            printed = "".join(traceback.format_exception(error))
        self.assertIn('return {"x": 1 / record["x"]}', printed)
        self.assertIn("clicks.jsonl, line 3: step 'invert' failed", printed)
        self.assertFalse(Path("out.jsonl").exists())

    def test_a_field_that_no_result_has_is_refused(self):
        source = tm.read([{"price": 1}])
        for stream in (source.map(dict), source.map_batches(lambda batch: batch)):
            with self.refusal(tm.JobError, 'steps.f: no record has a field "prise"; did you mean "price"?'):
                stream.named("f").agg("sum(prise)").write("out.jsonl").run()
        self.assertFalse(Path("out.jsonl").exists())

    def test_a_field_of_a_union_may_be_only_one_sides(self):
        both = tm.read([{"a": 1}]).map(dict).union(tm.read([{"b": 2}]))
        self.assertEqual(both.agg(a="sum(a)", b="sum(b)").to_dicts(), [{"a": 1, "b": 2}])

    def test_a_wrong_result_is_refused(self):
        circle = {}
        circle["self"] = circle
        for result, kind, said in (
            (None, TypeError, "a record is of the type NoneType; give a dict"),
            ({1: 2}, TypeError, "a field's name is of the type int"),
            ({"a": {1}}, TypeError, "cannot hold a value of the type set"),
            (circle, ValueError, "does it hold itself?"),
        ):
            with self.refusal(kind, said, "step 'shape'"):
                tm.read([{"a": 1}]).map(lambda _, result=result: result).named("shape").to_dicts()


class OnBatches(Case):
    def test_a_function_may_drop_repeat_and_reorder_rows(self):
        views = [click for click in clicks() if click["type"] == "view"]
        for format, function, expected in (
            ("arrow", lambda batch: batch.filter(pc.equal(batch["type"], "view")), views),
            ("arrow", lambda batch: {"user": batch["user"], "n": batch["n"]}, clicks()),
            ("pandas", lambda frame: frame[frame["type"] == "view"], views),
            ("polars", lambda frame: pl.concat([frame, frame]).sort("user"), clicks() * 2),
            ("polars", lambda frame: frame.with_columns(n=0), [{**click, "n": 0} for click in clicks()]),
        ):
            for data in (clicks(), pl.DataFrame(clicks())):
                with self.subTest(format):
                    stream = sessions(tm.read(data, time="ts").map_batches(function, format))
                    self.assertCountEqual(stream.to_dicts(batch_size=97), sessions_of(expected, 120))

    def test_it_is_called_once_for_a_batch_and_its_column_is_gone(self):
        batches = []
        stream = tm.read(pa.table({"a": range(1000)})).map_batches(
            lambda batch: batches.append(batch) or batch
        )
        self.assertEqual(stream.to_arrow(batch_size=500), pa.table({"a": range(1000)}))
        self.assertLess(len(batches), 10)
        self.assertEqual((type(batches[0]), batches[0].schema.names), (pa.RecordBatch, ["a", "_row"]))

    def test_a_named_index_of_pandas_is_kept(self):
        rows = [{"user": "a", "n": 1}, {"user": "b", "n": 2}]
        stream = tm.read(rows).map_batches(lambda batch: batch.set_index("user"), format="pandas")
        self.assertEqual(stream.to_dicts(), rows)

    def test_rows_of_unknown_origin_are_refused(self):
        source = tm.read(pa.table({"a": [1, 2, 3]}))
        with self.refusal(ValueError, "keep the column _row", "step 'map_batches'"):
            source.map_batches(lambda batch: {"a": [1] * 7}).to_dicts()
        with self.refusal(ValueError, "a _row that was not in its batch"):
            source.map_batches(lambda batch: {"_row": [9]}).to_dicts()
        with self.refusal(TypeError, "of the type NoneType"):
            source.map_batches(lambda batch: None).to_dicts()

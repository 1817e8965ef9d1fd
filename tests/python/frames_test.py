"""Frames and iterables in, and frames out."""

import gc
import random
import uuid
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import tidemark as tm
from support import Case, at, clicks, sessions_of

EXACT = "0.1234567890123456789"


def sessions(data, source=(), **window):
    keyed = tm.read(data, time="ts", **dict(source)).key_by("user")
    return keyed.window("session:2m", **window).agg(total="sum(n)")


class FramesIn(Case):
    def test_every_library_gives_the_models_sessions(self):
        records = clicks(3000)
        table = pa.Table.from_pylist(records)
        frames = {
            "pyarrow": table,
            "many batches": pa.Table.from_batches(table.to_batches(max_chunksize=17)),
            "a reader": table.to_reader(100),
            "pandas": pd.DataFrame(records).astype({"user": "category"}),
            "polars": pl.DataFrame(records),
            "categories in polars": pl.DataFrame(records).cast({"user": pl.Categorical}),
            "duckdb": duckdb.connect().from_arrow(table),
            "a list": records,
            "a generator": (record for record in records),
            "a frame of ours": tm.read(records).collect(),
        }
        for name, frame in frames.items():
            with self.subTest(name):
                self.assertCountEqual(sessions(frame).to_dicts(batch_size=500), sessions_of(records, 120))

    def test_text_of_every_layout_and_length_with_nulls_and_an_offset(self):
        draw = random.Random(5)
        texts = [
            None if draw.random() < 0.1 else "é" * draw.choice([0, 1, 6, 7, 40, 99]) + str(i)
            for i in range(2000)
        ]
        for kind in (
            pa.string(),
            pa.large_string(),
            pa.string_view(),
            pa.dictionary(pa.int16(), pa.string()),
        ):
            with self.subTest(kind):
                table = pa.table({"text": pa.array([*texts, ""], kind)}).slice(3)
                self.assertEqual(
                    tm.read(table).to_arrow(batch_size=300)["text"].to_pylist(), [*texts[3:], ""]
                )

    def test_types_come_through_as_values(self):
        columns = {
            "small": (pa.array([0, 1, None], pa.int8()), [1, None]),
            "real": (pa.array([0.0, 1.5, None]), [1.5, None]),
            "truth": (pa.array([False, True, None]), [True, None]),
            "time": (pa.array([at(0), at(1.5), None], pa.timestamp("ns", "Asia/Tokyo")), [at(1.5), None]),
            "day": (pa.array([None, date(2024, 5, 1), None], pa.date64()), ["2024-05-01", None]),
            "wait": (pa.array([0, 2_000_000, 1500], pa.duration("us")), [2000, 1.5]),
            "exact": (pa.array([0, Decimal(EXACT), None], pa.decimal128(30, 19)), [Decimal(EXACT), None]),
            "pair": (pa.array([[0, 0], [1, 2], [3, 4]], pa.list_(pa.int32(), 2)), [[1, 2], [3, 4]]),
            "inner": (pa.array([{"a": 0}, {"a": 1}, None]), [{"a": 1}, None]),
            "bytes": (pa.array([b"", b"\xff", b"a"]), [b"\xff", b"a"]),
        }
        table = pa.table({name: given for name, (given, _) in columns.items()}).slice(1)
        self.assertEqual(
            tm.read(table).to_arrow().to_pydict(), {name: back for name, (_, back) in columns.items()}
        )
        self.assertEqual(tm.read(table).select(a="inner.a").to_dicts(), [{"a": 1}, {"a": None}])

    def test_pythons_objects_are_values(self):
        record = {
            "big": (2**70, 2**70),
            "exact": (Decimal(EXACT), Decimal(EXACT)),
            "aware": (datetime(2024, 5, 1, 2, tzinfo=timezone(timedelta(hours=2))), at(0)),
            "naive": (datetime(2024, 5, 1, 9), at(0)),
            "nat": (pd.NaT, None),
            "na": (pd.NA, None),
            "nanoseconds": (np.datetime64("2024-05-01T09:00", "ns"), at(0)),
            "waits": (np.array([2_000_000_000], "timedelta64[ns]"), [2000]),
            "wait": (timedelta(seconds=-2), -2000),
            "numpy": ((np.int32(4), np.array([0.5])), [4, [0.5]]),
            "id": (uuid.UUID(int=0), str(uuid.UUID(int=0))),
        }
        stream = tm.read([{name: given for name, (given, _) in record.items()}], timezone="Asia/Tokyo")
        self.assertEqual(list(stream), [{name: back for name, (_, back) in record.items()}])

    def test_an_index_of_pandas_is_a_column_unless_it_numbers_the_rows(self):
        frame = pd.DataFrame({"user": ["b", "c", "a"], "n": [1, 2, 3]}).sort_values("user")
        self.assertEqual(tm.read(frame).collect().columns, ["user", "n"])
        self.assertEqual(list(frame.index), [2, 0, 1])
        self.assertEqual(tm.read(frame.set_index("n")).to_dicts()[0], {"user": "a", "n": 3})

    def test_several_relations_of_one_connection(self):
        numbers = tm.read(duckdb.sql("select range as n from range(5)"))
        named = numbers.union(tm.read(duckdb.sql("select 1 as n"))).lookup(
            duckdb.sql("select 1 as n, 'one' as name"), on="n"
        )
        self.assertEqual(named.agg(all="count()", named="count(name)").to_dicts(), [{"all": 6, "named": 2}])

    def test_lists_are_unnested(self):
        orders = [{"shop": "a", "items": [{"n": 1}, {"n": 2}]}]
        for data in (orders, pa.Table.from_pylist(orders)):
            rows = tm.read(data, unnest="items").select("shop", "n").to_dicts()
            self.assertEqual(rows, [{"shop": "a", "n": 1}, {"shop": "a", "n": 2}])

    def test_a_frame_is_a_lookups_table(self):
        names = pl.DataFrame({"id": [1, 2], "name": ["one", "two"]})
        self.assertEqual(tm.read([{"id": 2}]).lookup(names, on="id").to_dicts(), [{"id": 2, "name": "two"}])

    def test_a_misspelt_field_is_refused(self):
        with self.refusal(tm.JobError, 'the frame has no column "nn"; did you mean "n"?'):
            tm.read(pl.DataFrame(clicks())).agg("sum(nn)").to_dicts()
        with self.refusal(tm.JobError, '"usr"', 'did you mean "user"?'):
            tm.read(clicks()).key_by("usr").agg("count()").to_dicts()

    def test_a_bad_row_has_its_number_and_can_be_kept(self):
        rows = [{"t": "2024-05-01", "a": 1}, {"t": "soon", "a": 2}]
        for data in (rows, pl.DataFrame(rows)):
            with self.refusal(tm.BadRecordError, "input, row 2"):
                tm.read(data, time="t").to_dicts()
            self.assertEqual(len(tm.read(data, time="t", bad_output="bad.jsonl").collect()), 1)
            [bad] = self.rows_of("bad.jsonl")
            self.assertEqual((bad["line"], bad["record"]), (2, '{"t":"soon","a":2}'))

    def test_late_rows_are_kept_whole(self):
        rows = [{"t": at(seconds), "a": seconds} for seconds in (0, 100, 200, 1)]
        for data in (rows, pl.DataFrame(rows)):
            stream = tm.read(data, time="t", watermark_delay="1s").window(
                "fixed:1m", late_output="late.jsonl"
            )
            self.assertEqual(stream.agg("count()").collect().summary.late, 1)
            self.assertEqual([(row["a"], row["_line"]) for row in self.rows_of("late.jsonl")], [(1, 4)])

    def test_what_an_iterable_raises_comes_out_and_nothing_is_written(self):
        def failing():
            yield {"a": 1}
            raise OSError("the sensor is gone")

        with self.refusal(OSError, "the sensor is gone", "step 'input'"):
            tm.read(failing()).write("out.jsonl").run()
        with self.refusal(TypeError, "a record is of the type tuple; give a dict"):
            tm.read([(1, 2)]).write("out.jsonl").run()
        batches = (pa.RecordBatch.from_pylist([record]) for record in failing())
        with self.refusal(tm.Error, "cannot read the frame", "the sensor is gone"):
            tm.read(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches)).write(
                "out.jsonl"
            ).run()
        self.assertFalse(Path("out.jsonl").exists())

    def test_what_cannot_be_read_again_is_refused(self):
        for data in (iter([{"a": 1}]), pa.table({"a": [1]}).to_reader()):
            stream = tm.read(data)
            self.assertEqual(stream.to_dicts(), [{"a": 1}])
            with self.refusal(tm.JobError, "can be read only once"):
                stream.to_dicts()
        with self.refusal(tm.JobError, "sources.input", "`state`"):
            tm.read([{"a": 1}]).write("out.jsonl").run(state="s")
        with self.refusal(tm.JobError, "a single column"):
            tm.read(pl.Series([1])).to_dicts()


class FramesOut(Case):
    def test_every_library_takes_the_results(self):
        results = sessions(clicks()).collect()
        expected = sessions_of(clicks(), 120)
        self.assertEqual(results.columns, ["user", "window_start", "window_end", "total"])
        self.assertEqual(
            results.to_arrow().schema.types, [pa.string(), *[pa.timestamp("ms", "UTC")] * 2, pa.int64()]
        )
        self.assertCountEqual(results.to_arrow().to_pylist(), expected)
        self.assertCountEqual(results.to_pandas().to_dict("records"), expected)
        self.assertCountEqual(results.to_polars().to_dicts(), expected)
        self.assertEqual(
            duckdb.sql("select sum(total) from results").fetchall(), [(sum(row["n"] for row in clicks()),)]
        )

    def test_the_final_results_are_the_batchs_whatever_came_late(self):
        for seed in range(4):
            records = clicks(seed=seed)
            for mode in ("retracting", "accumulating"):
                with self.subTest(seed=seed, mode=mode):
                    stream = sessions(records, {"watermark_delay": "5s"}, lateness="1d", mode=mode)
                    self.assertCountEqual(stream.to_dicts(), sessions_of(records, 120))
                    self.assertGreater(len(stream.collect(panes=True)), len(sessions_of(records, 120)))

    def test_the_final_results_of_overlapping_windows_and_later_steps(self):
        def totals(delay, mode):
            keyed = tm.read(clicks(), time="ts", watermark_delay=delay).key_by("user")
            return keyed.window("sliding:10m/2m", lateness="1d", mode=mode).agg(total="sum(n)")

        self.assertCountEqual(
            totals("5s", "accumulating").to_dicts(), totals(None, "accumulating").to_dicts()
        )
        for shape in (lambda rows: rows.where("total < 5").select("total"), lambda rows: rows.map(dict)):
            late, prompt = (
                shape(totals(delay, "retracting")).select("total").to_dicts() for delay in ("5s", None)
            )
            self.assertCountEqual(late, prompt)

    def test_a_log_of_changes_gives_its_table(self):
        changes = [{"id": 1, "n": 5}, {"id": 2, "n": 6}, {"id": 1, "n": 7}]
        for data in (changes, pl.DataFrame(changes)):
            table = tm.read(data, changes="upsert", primary_key="id")
            self.assertCountEqual(table.to_dicts(), changes[1:])
            self.assertEqual(
                table.map(lambda row: {"n": 2 * row["n"]}).agg(n="sum(n)").to_dicts(), [{"n": 26}]
            )

    def test_results_that_cannot_be_final_are_refused(self):
        def late(mode):
            return sessions(clicks(), {"watermark_delay": "5s"}, lateness="1d", mode=mode)

        for stream, cause in (
            (late("discarding"), "only a part"),
            (late("accumulating").where("total < 3"), "a filter"),
            (late("accumulating").filter(lambda row: row["total"] < 3), "a filter"),
            (late("retracting").union(late("discarding")), "only a part"),
            (late("retracting").union(late("accumulating")), "no longer have the key"),
            (late("accumulating").select("total"), "no longer have the key"),
        ):
            with self.refusal(tm.JobError, cause, 'mode="retracting"', "panes=True"):
                stream.to_arrow()
            self.assertGreater(len(stream.collect(panes=True)), 0)
        with self.refusal(tm.JobError, "run.state", "records()"):
            tm.read(self.save(clicks())).to_arrow(state="s")

    def test_numbers_are_shared_with_the_frame_and_outlive_it(self):
        results = tm.read(pa.table({"a": range(150_000)})).collect()
        first, second = results.to_arrow()["a"], results.to_arrow()["a"]
        self.assertEqual(first.chunk(0).buffers()[1].address, second.chunk(0).buffers()[1].address)
        del results, second
        gc.collect()
        self.assertEqual(first.to_pylist(), list(range(150_000)))

    def test_a_column_has_one_type_for_all_its_batches(self):
        rows = [*[{"a": 1}] * 70_000, {"a": 0.5, "b": "x"}]
        table = tm.read(rows).to_arrow()
        self.assertEqual(table.schema, pa.schema({"a": pa.float64(), "b": pa.string()}))
        self.assertEqual(table.take([0, 70_000]).to_pylist(), [{"a": 1, "b": None}, {"a": 0.5, "b": "x"}])

    def test_no_results_still_have_their_columns(self):
        nothing = tm.read(pl.DataFrame(clicks()), time="ts").where("n > 9")
        self.assertEqual(nothing.to_polars().columns, ["user", "ts", "n", "type"])
        schema = nothing.window("fixed:1m").agg(n="count()").to_arrow().schema
        self.assertEqual(schema.types, [*[pa.timestamp("ms", "UTC")] * 2, pa.int64()])

    def test_a_column_of_nulls_keeps_its_type_in_results_and_batches(self):
        types = [pa.int64(), pa.float64(), pa.bool_(), pa.timestamp("ms", "UTC"), pa.string()]
        table = pa.table({f"c{index}": pa.nulls(2, kind) for index, kind in enumerate(types)})
        self.assertEqual(tm.read(table).to_arrow(), table)
        batches = []
        tm.read(table).map_batches(lambda batch: batches.append(batch) or batch).collect()
        self.assertEqual(batches[0].schema.types[:-1], types)

    def test_long_ids_beside_nulls_keep_their_digits_in_pandas(self):
        ids = [{"id": 2**60 + 1}, {"id": None}]
        self.assertEqual(tm.read(ids).to_pandas()["id"].tolist(), [2**60 + 1, pd.NA])
        self.assertEqual(tm.read(ids).map_batches(lambda batch: batch, format="pandas").to_dicts(), ids)

    def test_a_sum_of_doubles_is_a_double(self):
        draw = random.Random(3)
        numbers = [draw.random() for _ in range(100)]
        [total] = tm.read(pa.table({"x": numbers})).agg(x="sum(x)").to_arrow()["x"]
        self.assertEqual(total.type, pa.float64())
        self.assertAlmostEqual(total.as_py(), sum(numbers))


class Parquet(Case):
    def test_it_is_read_and_written_with_one_arrow_in_the_process(self):
        pq.write_table(pa.Table.from_pylist(clicks()), "in.parquet")
        sessions("in.parquet").write("out.parquet").run()
        self.assertEqual(pq.read_table("out.parquet").num_rows, len(sessions_of(clicks(), 120)))
        mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
        self.assertEqual(len([path for path in mapped if "/libarrow.so" in path]), 1)

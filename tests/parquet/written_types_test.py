"""The types of Parquet output, as pyarrow, DuckDB and Tidemark itself read them."""

import json
import math
import random
import subprocess
import tempfile
import unittest
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from reading import PROGRAM

JSON = pa.json_()


class WrittenTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.output = self.directory / "out.parquet"
        self.duckdb = self.enterContext(duckdb.connect(config={"autoinstall_known_extensions": False}))

    def start(self, *arguments, stdin=b""):
        command = [PROGRAM, "run", *arguments]
        environment = {"XDG_STATE_HOME": str(self.directory)}
        return subprocess.run(command, input=stdin, capture_output=True, cwd=self.directory, env=environment)

    def run_job(self, *arguments, stdin=b""):
        outcome = self.start(*arguments, stdin=stdin)
        self.assertEqual(outcome.returncode, 0, outcome.stderr)
        return outcome.stdout

    def read(self):
        table = pq.read_table(self.output, page_checksum_verification=True, arrow_extensions_enabled=True)
        table.validate(full=True)
        return table

    def write(self, lines, *flags):
        self.run_job("--input", "-", "--output", self.output, *flags, stdin="\n".join(lines).encode())
        return self.read()

    def query(self, columns="*"):
        return self.duckdb.execute(f"select {columns} from read_parquet(?)", [str(self.output)]).fetchall()

    def expect_column(self, spellings, kind, values):
        """In either order, as a column of its own and as a member of a whole record."""
        for step, flags in ((1, ()), (-1, ("--select", "v"))):
            with self.subTest(spellings=str(spellings)[:200], flags=flags):
                column = self.write([f'{{"v":{spelling}}}' for spelling in spellings[::step]], *flags)["v"]
                self.assertEqual(column.type, kind)
                self.assertEqual(column.to_pylist(), values[::step])
                self.assertEqual([row[0] for row in self.query()], values[::step])


class Types(WrittenTest):
    def test_values_of_one_kind_keep_it(self):
        self.expect_column(["true", "null", "false"], pa.bool_(), [True, None, False])
        ends = [-(2**63), 0, 2**63 - 1]
        self.expect_column(ends, pa.int64(), ends)
        reals = [0.1, 5e-324, 1.7976931348623157e308]
        self.expect_column(reals, pa.float64(), reals)
        self.expect_column(['""', '"\\u0000ü😀"', "null"], pa.string(), ["", "\0ü😀", None])
        self.expect_column(["null"], pa.string(), [None])

    def test_numbers_take_a_type_that_changes_none(self):
        self.expect_column([1, 0.5], pa.float64(), [1.0, 0.5])
        self.expect_column([2**53 + 1, -0.25], pa.decimal128(38, 2), [2**53 + 1, Decimal("-0.25")])
        widest = [10**38 - 1, 1 - 10**38, 0, 2**64]
        self.expect_column(widest, pa.decimal128(38, 0), widest)
        long = ["0.12345678901234567890", "-1e-7", "1.5e17", "0.0"]
        self.expect_column(long, pa.decimal128(38, 20), list(map(Decimal, long)))
        self.expect_column([10**38, 1], pa.string(), [str(10**38), "1"])
        self.expect_column([2**53 + 1, 1e-30], pa.string(), [str(2**53 + 1), "1e-30"])
        self.expect_column(["0.10000000000000001", 1e-40], pa.float64(), [0.1, 1e-40])

    def test_reals_that_are_not_finite_stay_so(self):
        pq.write_table(pa.table({"v": [math.nan, -math.inf, -0.0]}), self.directory / "in.parquet")
        self.run_job("--input", "in.parquet", "--output", self.output)
        self.assertEqual(list(map(repr, self.read()["v"].to_pylist())), ["nan", "-inf", "-0.0"])

    def test_values_that_disagree_become_text_or_json(self):
        self.expect_column([1, '"a"', "true", 0.5, "null"], pa.string(), ["1", "a", "true", "0.5", None])
        mixed = ["1", '"1"', "[1]", '{"a":null}']
        self.expect_column([*mixed, "null"], JSON, [*mixed, None])

    def test_lists_and_objects_nest(self):
        lists = [[1, None], [], None, [2]]
        self.expect_column(list(map(json.dumps, lists)), pa.list_(pa.int64()), lists)
        self.expect_column(["[1]", '["a"]'], pa.list_(pa.string()), [["1"], ["a"]])
        self.expect_column(["[]"], pa.list_(pa.string()), [[]])
        table = self.write(['{"v":{"a":[{"x":1}]}}', '{"v":{"b":true,"a":[{},null,{"x":0.5}]}}', "{}"])
        expected = [{"a": [{"x": 1.0}], "b": None}, {"a": [{"x": None}, None, {"x": 0.5}], "b": True}, None]
        self.assertEqual(table["v"].to_pylist(), expected)
        self.assertEqual([row[0] for row in self.query()], expected)

    def test_objects_that_no_struct_can_hold_become_json(self):
        keyed_by_data = [f'{{"k{n}":1}}' for n in range(1001)]
        for spellings in (["{}"], ['{"a":1,"a":2}'], ['{"":1}'], ['{"a\\u0000b":1}'], keyed_by_data):
            self.expect_column(spellings, JSON, spellings)

    def test_a_deep_value_ends_in_json(self):
        value = self.write(['{"v":' + "[" * 100 + "]" * 100 + "}"])["v"][0].as_py()
        self.assertEqual(self.query(), [(value,)])
        self.assertEqual(json.dumps(value).replace('"', ""), "[" * 100 + "]" * 100)
        self.assertEqual(json.loads(self.run_job("--input", self.output)), {"v": value})

    def test_fields_that_can_have_no_column_are_kept_together(self):
        table = self.write(['{"a":1,"":2,"other_fields":3}', '{"a":4}'])
        self.assertEqual(table.column_names, ["a", "other_fields", "input_other_fields"])
        self.assertEqual(self.query(), [(1, 3, '{"":2}'), (4, None, None)])
        table = self.write([f'{{"k{n}":1}}' for n in range(4002)])
        self.assertEqual(table["other_fields"].drop_null().to_pylist(), ['{"k4000":1}', '{"k4001":1}'])
        self.assertEqual(self.write(["{}", "{}"]).num_rows, 2)
        self.assertEqual(self.query(), [(None,), (None,)])

    def test_times_are_instants(self):
        times = ["1969-12-31T23:59:59.999Z", "2025-03-01T01:00:00+01:00"]
        table = self.write([f'{{"t":"{time}"}}' for time in times], "--select", "t=time(t)")
        self.assertEqual(table["t"].type, pa.timestamp("ms", "UTC"))
        self.assertEqual(table["t"].cast(pa.int64()).to_pylist(), [-1, 1_740_787_200_000])
        self.assertEqual(self.query("typeof(t), epoch_ms(t)")[0], ("TIMESTAMP WITH TIME ZONE", -1))

    def test_csv_cells_stay_text(self):
        table = self.write(["zip,n", "007,1"], "--format", "csv", "--select", "zip", "--select", "m=n+1")
        self.assertEqual(table.to_pylist(), [{"zip": "007", "m": 2}])

    def test_results_have_their_types_even_if_there_are_none(self):
        flags = ["--time", "t", "--time-format", "s", "--window", "fixed:1m", "--agg", "n=count()"]
        table = self.write(['{"t":1}'], *flags, "--where", "t > 1")
        self.assertEqual(table.num_rows, 0)
        self.assertEqual(table.schema.field("n").type, pa.int64())
        self.assertEqual(table.schema.field("window_start").type, pa.timestamp("ms", "UTC"))

    def test_a_file_keeps_its_values_on_the_way_through(self):
        table = pa.table(
            {
                "flag": [True, None],
                "count": [-(2**63), None],
                "exact": pa.array(
                    [Decimal("12345678901234567890.123456789"), Decimal(1)], pa.decimal128(38, 9)
                ),
                "when": pa.array([datetime(2025, 3, 1, tzinfo=UTC), None], pa.timestamp("ms", "UTC")),
                "bytes": [b"\xff\x00", b"plain"],
                "nested": [{"tags": ["a", None], "at": {"x": 0.5}}, None],
            }
        )
        pq.write_table(table, self.directory / "in.parquet")
        self.run_job("--input", "in.parquet", "--output", self.output)
        self.assertEqual(self.read(), table)
        self.assertEqual(self.run_job("--input", self.output), self.run_job("--input", "in.parquet"))


class Files(WrittenTest):
    def test_every_compression_is_read_by_others(self):
        codecs = {"snappy": "SNAPPY", "zstd": "ZSTD", "gzip": "GZIP", "lz4": "LZ4_RAW", "brotli": "BROTLI"}
        for name, codec in (codecs | {"none": "UNCOMPRESSED"}).items():
            self.assertEqual(self.write(['{"n":1}'], "--compression", name).to_pylist(), [{"n": 1}])
            self.assertEqual(self.query(), [(1,)])
            found = self.duckdb.execute("select compression from parquet_metadata(?)", [str(self.output)])
            self.assertEqual(found.fetchall(), [(codec,)])
        outcome = self.start("--input", "-", "--output", self.output, "--compression", "lzo")
        self.assertEqual(outcome.returncode, 2)
        self.assertIn(b"snappy", outcome.stderr)

    def test_the_last_row_may_widen_all_row_groups(self):
        count = 300_000
        table = self.write([*(f'{{"n":{n}}}' for n in range(count)), '{"n":0.5,"late":true}'])
        self.assertEqual(table["n"].to_pylist(), [*range(count), 0.5])
        self.assertEqual(table["late"].null_count, count)
        self.assertEqual(pq.read_metadata(self.output).num_row_groups, 3)

    def test_long_rows_make_short_row_groups(self):
        self.write([f'{{"text":"{n:0100000}"}}' for n in range(500)])
        self.assertEqual(pq.read_metadata(self.output).num_row_groups, 2)

    def test_pages_have_checksums(self):
        self.write([f'{{"n":{n}}}' for n in range(1000)], "--compression", "none")
        data = bytearray(self.output.read_bytes())
        data[1000] ^= 1
        self.output.write_bytes(data)
        with self.assertRaisesRegex(OSError, "CRC"):
            self.read()

    def test_random_records_lose_no_value(self):
        noise = random.Random(7)
        scalars = [None, True, 0, -7, 2**60, 10**30, 0.25, 1e-9, 1e300, "", "é"]

        def make(depth):
            kind = noise.randrange(4) if depth < 3 else 0
            if kind == 2:
                return [make(depth + 1) for _ in range(noise.randrange(3))]
            if kind == 3:
                return {name: make(depth + 1) for name in noise.sample("abc", noise.randrange(4))}
            return noise.choice(scalars)

        def holds(kind, written, value):
            if written is None or value is None:
                return written is value
            if kind == JSON:
                return json.loads(written) == value
            if pa.types.is_list(kind):
                return all(holds(kind.value_type, *pair) for pair in zip(written, value, strict=True))
            if pa.types.is_struct(kind):
                return value.keys() <= written.keys() and all(
                    holds(field.type, written[field.name], value.get(field.name)) for field in kind
                )
            if kind == pa.string() and not isinstance(value, str):
                return json.loads(written) == value
            return written == (Decimal(str(value)) if pa.types.is_decimal(kind) else value)

        records = [{f"c{n}": make(0) for n in range(2000)} for _ in range(3)]
        table = self.write(map(json.dumps, records))
        for written, record in zip(table.to_pylist(), records, strict=True):
            self.assertEqual(
                [f.name for f in table.schema if not holds(f.type, written[f.name], record[f.name])], []
            )
        self.assertEqual(len(self.query()), len(records))

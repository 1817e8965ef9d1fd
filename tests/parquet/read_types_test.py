"""What each of Parquet's types becomes."""

import json
import random
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa

from reading import START, Reading


class Types(Reading):
    def expect(self, cases, flags=(), **options):
        """A field by itself and a whole record take different ways."""
        for array, expected in cases:
            with self.subTest(str(array.type)):
                self.write({"x": pa.concat_arrays([array, pa.nulls(1, array.type)])}, **options)
                self.assertEqual(self.select("x", flags=flags), [[*expected, None]])
                self.assertEqual([row["x"] for row in self.read(*flags)], [*expected, None])
                self.write({"x": array}, **options)
                self.assertEqual(self.select("x", flags=flags), [expected])

    def test_integers_keep_their_extremes(self):
        for bits in 8, 16, 32, 64:
            signed, unsigned = [-(2 ** (bits - 1)), -1, 2 ** (bits - 1) - 1], [0, 2**bits - 1]
            self.expect(
                [(pa.array(signed, f"int{bits}"), signed), (pa.array(unsigned, f"uint{bits}"), unsigned)]
            )

    def test_reals_booleans_and_nulls(self):
        halves = [1.5, -65504.0, 2.0**-24]
        self.expect(
            [
                (pa.array([0.1, -1e300]), [0.1, -1e300]),
                (pa.array([0.1, 3.25], pa.float32()), [0.1, 3.25]),
                (pa.array(halves).cast(pa.float16()), halves),
                (pa.array([True, False] * 5), [True, False] * 5),
                (pa.nulls(2), [None, None]),
            ]
        )

    def test_text_however_arrow_held_it(self):
        texts = ["", "null", "é" * 40, "twelve bytes", "thirteen byte", ""]
        self.expect((pa.array(texts, kind), texts) for kind in (pa.string(), pa.large_string(), pa.binary()))
        self.expect([(pa.array(texts).dictionary_encode(), texts), (pa.array(["", ""]), ["", ""])])

    def test_bytes_and_uuids(self):
        one = uuid.UUID(int=0x0123456789ABCDEF_FEDCBA9876543210)
        self.expect(
            [
                (pa.array([b"ab", b"\xff\0"], pa.binary(2)), ["ab", {"base64": "/wA="}]),
                (pa.array([one.bytes], pa.uuid()), [str(one)]),
            ]
        )

    def test_decimals_keep_every_digit(self):
        cases = [
            (pa.decimal128(5, 2), ["0.05", "-1.28", "1.28", "-999.99", "2.56", "0"]),
            (pa.decimal128(18, 0), ["-999999999999999999", "128"]),
            (pa.decimal128(38, 10), ["-1234567890123456789012345678.0123456789"]),
            (pa.decimal256(70, 1), ["9" * 69 + ".1"]),
        ]
        for as_integers in False, True:
            for kind, texts in cases:
                numbers = [Decimal(text) for text in texts]
                self.write({"x": pa.array(numbers, kind)}, store_decimal_as_integer=as_integers)
                lines = self.call("--select", "x").stdout.splitlines()
                self.assertEqual([json.loads(line, parse_float=Decimal)["x"] for line in lines], numbers)

    def test_timestamps_of_every_unit_round_down(self):
        expected = ["2024-05-01T10:00:00.000Z", "1969-12-31T23:59:59.999Z"]
        for unit, scale in ("ms", 1), ("us", 10**3), ("ns", 10**6):
            counts = [START * scale + scale - 1, -1]
            zones = "UTC", "Asia/Tokyo", None
            self.expect((pa.array(counts, pa.timestamp(unit, zone)), expected) for zone in zones)
        self.expect([(pa.array([START // 1000], pa.timestamp("s")), expected[:1])])

    def test_only_timestamps_without_a_zone_are_on_the_jobs_clocks(self):
        vienna = ("--timezone", "Europe/Vienna")
        shown = [datetime(2024, 5, 1, 10), datetime(2024, 1, 1, 10)]
        same = ["2024-05-01T10:00:00.000Z", "2024-01-01T10:00:00.000Z"]
        earlier = ["2024-05-01T08:00:00.000Z", "2024-01-01T09:00:00.000Z"]
        self.expect([(pa.array(shown), earlier), (pa.array(shown, pa.timestamp("us", "UTC")), same)], vienna)

    def test_int96_is_in_utc_at_any_depth_and_in_any_year(self):
        times = [datetime(2024, 5, 1, 10), datetime(9999, 12, 31)]
        columns = {"a": [[1], []], "s": [{"n": 1, "t": each} for each in times]}
        self.write(columns, use_deprecated_int96_timestamps=True)
        self.assertEqual(
            self.select("s.t", flags=("--timezone", "Europe/Vienna")),
            [["2024-05-01T10:00:00.000Z", "9999-12-31T00:00:00.000Z"]],
        )

    def test_dates_times_of_day_and_durations(self):
        self.expect(
            [
                (pa.array([date(2024, 2, 29), date(1, 1, 1)]), ["2024-02-29", "0001-01-01"]),
                (pa.array([time(1, 2, 3, 4000)], pa.time32("ms")), ["01:02:03.004"]),
                (pa.array([time(23, 59, 59, 999999)], pa.time64("us")), ["23:59:59.999999"]),
                (pa.array([1], pa.time64("ns")), ["00:00:00.000000001"]),
                (pa.array([timedelta(seconds=2)], pa.duration("ms")), [2000]),
            ]
        )

    def test_lists_structs_and_maps(self):
        lists = [[[1, None], [], None], []]
        structs = [{"a": [{"b": "x"}, None], "c": {"d": None}}, {"a": None, "c": None}]
        self.expect(
            [
                (pa.array(lists), lists),
                (pa.array(structs), structs),
                (pa.array([[1, 2]], pa.large_list(pa.int8())), [[1, 2]]),
                (pa.array([[("k", [1])], []], pa.map_(pa.string(), pa.list_(pa.int8()))), [{"k": [1]}, {}]),
                (pa.array([[(7, "x")]], pa.map_(pa.int32(), pa.string())), [{"7": "x"}]),
            ]
        )

    def test_paths_lead_into_structs_and_maps_on_many_rows(self):
        draw = random.Random(1)

        def perhaps(value):
            return value if draw.random() < 0.8 else None

        inner = pa.struct(
            [pa.field("n", pa.int64(), False), pa.field("s", pa.string(), False), ("l", pa.list_(pa.int16()))]
        )
        kind = pa.struct([("first", pa.string()), ("in", inner), ("m", pa.map_(pa.string(), pa.int32()))])
        rows = []
        for n in range(50_000):
            inside = {"n": n, "s": "x" * draw.randrange(30), "l": perhaps([n % 99] * draw.randrange(3))}
            rows.append(perhaps({"first": "f", "in": perhaps(inside), "m": perhaps({draw.choice("ab"): n})}))
        self.write({"o": pa.array(rows, kind)}, row_group_size=7001)

        def at(value, path):
            for part in path.split(".")[1:]:
                value = value and value.get(part)
            return value

        paths = ["o.in.n", "o.in.s", "o.in.l", "o.m.a"]
        for path, found in zip(paths, self.select(*paths), strict=True):
            self.assertTrue(found == [at(row, path) for row in rows], path)
        self.assertTrue([row["o"] for row in self.read()] == rows)

    def test_a_name_with_a_dot_wins_over_a_path(self):
        self.write({"a": [{"b": 1, "c": 2}], "a.b": [3]})
        self.assertEqual(self.select("a.b", "a.c"), [[3], [2]])

    def test_duckdbs_types(self):
        identity = "01234567-89ab-cdef-fedc-ba9876543210"
        cases = [
            ("255::UTINYINT", 255),
            ("-12.34::DECIMAL(4, 2)", -12.34),
            ("123456789012345678901234567890::DECIMAL(38, 0)", 123456789012345678901234567890),
            (f"'{identity}'::UUID", identity),
            ("'b'::ENUM('a', 'b')", "b"),
            ("'{\"a\":1}'::JSON", '{"a":1}'),
            ("TIMESTAMPTZ '2024-05-01 12:00:00+02'", "2024-05-01T10:00:00.000Z"),
            ("TIMESTAMP_NS '2024-05-01 10:00:00.123456789'", "2024-05-01T10:00:00.123Z"),
            ("DATE '2024-05-01'", "2024-05-01"),
            ("[{'a': MAP {'k': [1, NULL]}}]", [{"a": {"k": [1, None]}}]),
        ]
        for version in "v1", "v2":
            columns = ", ".join(f"{sql} AS c{index}" for index, (sql, _) in enumerate(cases))
            self.write_with_duckdb(f"SELECT {columns}", f", PARQUET_VERSION {version}")
            (row,) = self.read()
            self.assertEqual(list(row.values()), [expected for _, expected in cases])

    def test_a_value_out_of_range_spoils_only_a_row_that_uses_it(self):
        self.write_with_duckdb("FROM (VALUES (1, DATE '2024-05-01'), (2, DATE 'infinity')) AS t(n, d)")
        self.assertEqual(self.select("n"), [[1, 2]])
        self.assertRegex(self.refusal("--select", "d"), "in.parquet, row 2: in the field .d., a time is over")
        self.assertEqual(
            self.select("d", flags=("--on-bad", "skip", "--max-dropped", "50%")), [["2024-05-01"]]
        )

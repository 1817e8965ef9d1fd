"""Codecs, row groups, damage, checkpoints and recordings."""

import gzip
import json
import random
import subprocess
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq

from reading import PROGRAM, START, Reading

WINDOWS = (
    "--time",
    "t",
    "--watermark-delay",
    "1s",
    "--key",
    "user",
    "--window",
    "fixed:1m",
    "--agg",
    "sum(n)",
)


def clicks(count, first=0):
    draw = random.Random(first)
    numbers = range(first, first + count)
    return {
        "n": numbers,
        "t": pa.array([START + 10 * n for n in numbers], pa.timestamp("ms", "UTC")),
        "user": [f"user-{draw.randrange(50)}" for _ in numbers],
        "page": [draw.choice([None, "", f"/a/long/path/{n}"]) for n in numbers],
    }


class Layouts(Reading):
    def expect_all_of(self, columns, *flags):
        expected = [list(columns["n"]), columns["user"], columns["page"]]
        self.assertTrue(self.select("n", "user", "page", flags=flags) == expected)

    def test_every_codec_and_kind_of_page(self):
        columns = clicks(3000)
        for codec in "none", "snappy", "gzip", "brotli", "lz4", "zstd":
            for pages in "1.0", "2.0":
                with self.subTest(codec=codec, pages=pages):
                    self.write(columns, compression=codec, data_page_version=pages, data_page_size=2000)
                    self.expect_all_of(columns)

    def test_every_encoding(self):
        columns = clicks(3000)
        for number, text in (
            ("PLAIN", "PLAIN"),
            ("DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"),
            ("BYTE_STREAM_SPLIT", "DELTA_LENGTH_BYTE_ARRAY"),
        ):
            self.write(
                columns, use_dictionary=False, column_encoding={"n": number, "user": text, "page": text}
            )
            self.expect_all_of(columns)

    def test_row_groups_of_any_size_come_in_order(self):
        columns = clicks(200_000)
        for size, threads in (100, 2), (33_000, 1), (33_000, 4), (10**6, 2):
            self.write(columns, row_group_size=size)
            self.expect_all_of(columns, "--threads", str(threads))
            self.assertEqual(self.read("--agg", "n=count()")[0]["n"], 200_000)

    def test_empty_files_and_row_groups(self):
        table = pa.table(clicks(3))
        self.write(table.slice(0, 0))
        self.assertEqual(self.read(), [])
        with pq.ParquetWriter(self.directory / "in.parquet", table.schema) as writer:
            for first, count in (0, 0), (0, 2), (2, 0), (2, 1), (3, 0):
                writer.write_table(table.slice(first, count))
        self.assertEqual(self.select("n", "_line"), [[0, 1, 2], [1, 2, 3]])

    def test_many_files_whose_columns_differ_and_whose_folders_give_fields(self):
        for part in range(60):
            columns = clicks(500, 500 * part) | ({"extra": [1] * 500} if part % 2 else {})
            self.write(
                dict(sorted(columns.items(), reverse=part % 3 == 0)), f"in/part={part % 3}/{part}.parquet"
            )
        flags = "--time t --watermark-delay 1s --key part --agg n=count() --agg extra=sum(extra)"
        rows = self.read(*flags.split(), source="in/*/*.parquet")
        self.assertEqual(
            sorted((str(row["part"]), row["n"], row["extra"]) for row in rows),
            [(part, 10_000, 5000) for part in "012"],
        )

    def test_text_beside_nested_columns_and_of_any_width(self):
        draw = random.Random(3)
        texts = [draw.choice([None, "", "x" * draw.randrange(40)]) for _ in range(5000)]
        texts[3000:3020] = ["wide" * 100_000] * 20
        columns = {
            "a": texts,
            "s": [{"x": "in", "y": 1}] * 5000,
            "b": ["b"] * 5000,
            "n": range(5000),
            "c": texts,
        }
        schema = pa.table(columns).schema.set(2, pa.field("b", pa.string(), nullable=False))
        self.write(pa.table(columns, schema), row_group_size=1700, data_page_size=500)
        self.assertTrue(self.read() == pa.table(columns).to_pylist())
        self.assertTrue(self.select("c", "s.y", "b") == [texts, [1] * 5000, columns["b"]])

    def test_a_misspelt_field_is_refused(self):
        self.write(clicks(5))
        self.assertRegex(self.refusal("--key", "usr", "--agg", "count()"), "field .usr.*user")
        self.assertRegex(self.refusal("--time", "tt", "--agg", "count()"), "field .tt")

    def test_names_that_look_like_expressions_are_known_from_footers_and_folders(self):
        tags = pa.array([[("user-agent", "curl")]], pa.map_(pa.string(), pa.string()))
        self.write({"a": [5], "b": [3], "s": [{"x-y": 1}], "m": tags}, "in/b+a=7/1.parquet")
        self.write({"a": [5], "b": [3], "a-b": [9]}, "in/b+a=7/2.parquet")
        flags = ("--select=a-b", "--select=s.x-y", "--select=b+a", "--select=m.user-agent")
        rows = self.read(*flags, source="in/**")
        self.assertCountEqual(
            [list(row.values()) for row in rows], [[None, 1, "7", "curl"], [9, None, "7", None]]
        )

    def test_a_file_that_is_compressed_whole_is_refused(self):
        (self.directory / "a.parquet.gz").write_bytes(gzip.compress(self.write(clicks(5)).read_bytes()))
        self.assertRegex(self.refusal(source="a.parquet.gz"), "a.parquet.gz is compressed.*unpack it")

    def test_an_infinity_is_named_where_it_cannot_be_summed(self):
        self.write({"v": [1.0, float("-inf")]})
        self.assertIn('-Infinity (field "v") is not a finite number', self.refusal("--agg", "sum(v)"))

    def test_a_pipe_is_refused(self):
        self.assertIn("read from its end", self.refusal("--format", "parquet", source="-"))


class Envelopes(Reading):
    def setUp(self):
        super().setUp()
        items = "[{'x': 1, 'd': DATE 'infinity'}, {'x': 2, 'd': DATE '2024-05-01'}]"
        self.write_with_duckdb(f"SELECT 1 id, {items} b, 'infinity'::timestamp valid_to")

    def test_a_time_out_of_range_spoils_only_the_items_that_use_it_live_and_in_a_replay(self):
        self.read("--unnest", "b", "--select", "x", "--record", "recording")
        for source in "in.parquet", "recording":
            self.assertEqual(self.read("--unnest=b", "--select=x", source=source), [{"x": 1}, {"x": 2}])
            rows = self.read("--unnest=b", "--select=d", "--on-bad=skip", "--max-dropped=50%", source=source)
            self.assertEqual(rows, [{"d": "2024-05-01"}])

    def test_the_field_is_named(self):
        self.assertRegex(self.refusal("--unnest=b", "--select=valid_to"), "field .valid_to.*out of range")
        self.assertRegex(self.refusal("--unnest=b"), "field .d. .*out of range")


class Damage(Reading):
    def spoil(self, path, leaf, group=0):
        """Changes a byte in the last page of a column."""
        chunk = pq.read_metadata(path).row_group(group).column(leaf)
        data = bytearray(path.read_bytes())
        data[(chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size - 3] ^= 1
        path.write_bytes(data)

    def test_only_the_leaves_in_use_are_read(self):
        columns = {"a": range(99), "s": [{"x": n, "y": -n} for n in range(99)], "z": range(99)}
        path = self.write(columns, compression="none", write_page_checksum=True)
        for leaf in 0, 1:
            self.spoil(path, leaf)
        self.assertEqual(self.select("s.y", "z"), [[-n for n in range(99)], list(range(99))])
        for field in "a", "s.x", "s":
            self.assertRegex(self.refusal("--select", field), "in.parquet.*damaged.*checksum")

    def test_damage_is_not_skipped_as_a_bad_record(self):
        path = self.write(clicks(120_000), row_group_size=40_000, write_page_checksum=True)
        self.spoil(path, 0, group=2)
        said = self.refusal("--agg", "sum(n)", "--on-bad", "skip", "--output", "out.jsonl")
        self.assertRegex(said, r"in.parquet, after row \d+: the Parquet file is damaged")
        self.assertFalse((self.directory / "out.jsonl").exists())

    def test_a_file_that_is_cut_off_or_of_another_format(self):
        path = self.write(clicks(1000))
        whole = path.read_bytes()
        for size in 0, 2, 4, 100, len(whole) // 2, len(whole) - 1:
            path.write_bytes(whole[:size])
            self.assertIn("in.parquet: the Parquet file is cut off", self.refusal())
        path.write_text('{"n":1}\n' * 9)
        self.assertIn("in.parquet is not a Parquet file", self.refusal())

    def test_no_changed_byte_crashes_it_or_loses_rows(self):
        draw = random.Random(2)
        columns = clicks(300) | {"l": [[{"m": n}] * (n % 3) for n in range(300)]}
        path = self.write(columns, row_group_size=100, write_page_checksum=True, store_schema=False)
        whole, refused = path.read_bytes(), 0
        for _ in range(150):
            data, place = bytearray(whole), draw.randrange(len(whole))
            data[place] ^= draw.randrange(1, 256)
            path.write_bytes(data)
            done = self.call()
            if done.returncode == 0:
                self.assertEqual(done.stdout.count("\n"), 300, place)
            else:
                self.assertEqual(done.returncode, 1, (place, done.stderr))
                self.assertIn("in.parquet", done.stderr)
                refused += 1
        self.assertGreater(refused, 75)


class Resuming(Reading):
    def test_a_killed_run_goes_on_from_the_middle_of_a_row_group(self):
        count = 1_500_000
        self.write_with_duckdb(f"SELECT range AS n, 'u' || range % 977 AS u FROM range({count})")
        flags = ["--state", "state", "--checkpoint-every", "10ms", "--output", "out.jsonl", "--threads", "2"]
        output = self.directory / "out.jsonl"
        sizes = [0]
        for _ in range(3):
            with subprocess.Popen(
                [PROGRAM, "run", "--input", "in.parquet", *flags],
                cwd=self.directory,
                env=self.environment,
                stderr=subprocess.DEVNULL,
            ) as run:
                while run.poll() is None and not (output.exists() and output.stat().st_size > sizes[-1]):
                    pass
                run.kill()
            sizes.append(output.stat().st_size)
        self.read(*flags)
        self.assertTrue(0 < sizes[1] < output.stat().st_size, sizes)
        self.assertTrue(
            output.read_text() == "".join(f'{{"n":{n},"u":"u{n % 977}"}}\n' for n in range(count))
        )

    def test_a_run_that_failed_goes_on_only_with_the_same_file(self):
        columns = clicks(100_000) | {"x": ["1"] * 99_999 + ["one"]}
        flags = ("--derive", "y=x+1", "--agg", "sum(y)", "--state", "state", "--checkpoint-every", "1ms")
        self.write(columns)
        self.assertIn("row 100000", self.refusal(*flags))
        self.write(clicks(100_000, 7) | {"x": ["1"] * 100_000})
        self.assertRegex(self.refusal(*flags), "in.parquet has been .*replaced")


class WholeRows(Reading):
    def setUp(self):
        super().setUp()
        self.late = [5, 30_000, 30_001, 79_999]
        columns = clicks(80_000)
        times = [START - 600_000 if n in self.late else START + 10 * n for n in range(80_000)]
        more = {
            "t": pa.array(times, columns["t"].type),
            "s": [{"l": [n], "d": date(2024, 5, 1)} for n in range(80_000)],
        }
        self.columns = columns | more
        self.write(self.columns, row_group_size=35_000)

    def test_late_rows_are_kept_with_the_columns_that_the_job_does_not_use(self):
        self.read(*WINDOWS, "--late-output", "late.jsonl")
        self.assertEqual(
            [(row["n"], row["page"], row["s"], row["_line"]) for row in self.lines_of("late.jsonl")],
            [(n, self.columns["page"][n], {"l": [n], "d": "2024-05-01"}, n + 1) for n in self.late],
        )

    def test_a_recording_replays_without_the_file_and_for_another_job(self):
        flags = (*WINDOWS, "--late-output", "late.jsonl")
        panes = self.read(*flags, "--record", "recording")
        late = self.lines_of("late.jsonl")
        (self.directory / "in.parquet").unlink()
        self.assertEqual(self.read(*flags, source="recording"), panes)
        self.assertEqual(self.lines_of("late.jsonl"), late)
        rows = self.read("--time", "t", "--select", "l=s.l", source="recording")
        self.assertTrue([row["l"] for row in rows] == [[n] for n in range(80_000)])
        self.assertRegex(self.refusal("--time", "t", "--select", "usr", source="recording"), "field .usr")

    def test_a_bad_row_is_shown_whole_and_is_as_bad_in_a_replay(self):
        values = "(1, {'ok': 7, 'd': DATE 'infinity'}), (2, {'ok': 8, 'd': DATE '2024-05-01'})"
        self.write_with_duckdb(f"FROM (VALUES {values}) AS t(n, s)")
        flags = ("--select", "d=s.d", "--bad-output", "bad.jsonl", "--max-dropped", "50%")
        self.assertEqual(self.read(*flags, "--record", "recording"), [{"d": "2024-05-01"}])
        (bad,) = self.lines_of("bad.jsonl")
        self.assertEqual(json.loads(bad["record"]), {"n": 1, "s": {"ok": 7, "d": None}})
        self.assertEqual(self.read(*flags, source="recording"), [{"d": "2024-05-01"}])
        self.assertEqual(self.lines_of("bad.jsonl")[0]["reason"], bad["reason"])
        self.assertEqual(self.read("--select", "ok=s.ok", source="recording"), [{"ok": 7}, {"ok": 8}])

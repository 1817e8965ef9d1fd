"""Folders, partitions and Parquet files, written by runs without state."""

import gzip
import resource
import shutil
import subprocess
import unittest
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from reading import PROGRAM
from writing import PARQUET, Writing, at

BY_DAY = ("--time", "t", "--partition-by", "day=format_time(t, '%Y-%m-%d')")


class Folders(Writing):
    def test_every_format_is_read_back_by_others(self):
        self.add(at(600 * n, n=n, country=["AT", "NZ"][n % 2]) for n in range(6))
        days = ["01", "01", "02", "02", "03", "03"]
        expected = [(n, f"2024-05-{day}", ["AT", "NZ"][n % 2]) for n, day in enumerate(days)]
        for name, reader, kind in [
            ("parquet", "read_parquet", "parquet"),
            ("csv", "read_csv", "csv"),
            ("jsonl", "read_json", "json"),
        ]:
            with self.subTest(name):
                self.succeed(
                    "--output", "out/", "--output-format", name, *BY_DAY, "--partition-by", "country"
                )
                self.assertEqual(self.files("part-*")[0], f"day=2024-05-01/country=AT/part-000001.{name}")
                self.assertEqual(self.by_duckdb("n, day::text, country", reader), expected)
                rows = self.by_pyarrow("day", "country", kind=kind)
                self.assertEqual([(row["n"], row["day"], row["country"]) for row in rows], expected)
                rows = self.read(source="out/**/*." + name)
                self.assertEqual([(int(row["n"]), row["day"], row["country"]) for row in rows], expected)
                self.assertEqual(self.marked(), ["", "day=2024-05-01/", "day=2024-05-02/", "day=2024-05-03/"])
                shutil.rmtree(self.directory / "out")

    def test_a_value_stays_text_in_one_folder(self):
        values = [
            "..",
            ".",
            "../../x",
            "/etc",
            "a/b",
            "a=b",
            "a b",
            "%2F",
            "ü😀",
            "a\nb",
            "*",
            "a\\b",
            "x" * 250,
        ]
        self.add({"n": n, "v": value} for n, value in enumerate(values))
        self.succeed(*PARQUET, "--partition-by", "v")
        self.assertEqual([name.count("/") for name in self.files("part-*")], [1] * len(values))
        self.assertEqual(sorted(path.name for path in self.directory.iterdir()), ["in.jsonl", "out"])
        self.assertEqual(self.by_duckdb("n, v"), list(enumerate(values)))
        self.assertEqual(
            sorted((row["n"], row["v"]) for row in self.by_pyarrow("v")), list(enumerate(values))
        )

    def test_null_empty_and_missing_share_the_folder_of_nulls(self):
        self.add(
            [{"n": 0, "v": None}, {"n": 1, "v": ""}, {"n": 2}, {"n": 3, "v": "__HIVE_DEFAULT_PARTITION__"}]
        )
        self.succeed(*PARQUET, "--partition-by", "v")
        rows = sorted((row["n"], row["v"]) for row in self.read(source="out/*/*.parquet"))
        self.assertEqual(rows, [(0, None), (1, None), (2, None), (3, "__HIVE_DEFAULT_PARTITION__")])
        self.assertEqual(sorted((row["n"], row["v"]) for row in self.by_pyarrow("v"))[:3], rows[:3])

    def test_a_value_too_long_for_a_folder_makes_its_record_bad(self):
        self.add([{"n": 0, "v": "a"}, {"n": 1, "v": "/" * 100}])
        self.fail_with("folder's name", *PARQUET, "--partition-by", "v")
        self.assertFalse((self.directory / "out").exists())
        self.assertIn("1 bad", self.succeed(*PARQUET, "--partition-by", "v", "--bad-output", "bad.jsonl"))
        self.assertEqual(self.by_duckdb("n, v"), [(0, "a")])
        self.assertIn("/" * 100, self.lines_of("bad.jsonl")[0]["record"])

    def test_files_leave_out_only_what_their_folders_tell(self):
        self.add([{"a": 1, "b": 2, "input_b": 3, "user": {"land": "AT"}}])
        self.succeed(
            "--output",
            "out/",
            "--partition-by",
            "a",
            "--partition-by",
            "b=a+4",
            "--partition-by",
            "user.land",
        )
        self.assertEqual(
            self.lines_of("out/a=1/b=5/user.land=AT/part-000001.jsonl"),
            [{"input_input_b": 2, "input_b": 3, "user": {"land": "AT"}}],
        )

    def test_results_are_partitioned_by_key_and_window(self):
        self.add([at(0, k="a"), at(1, k="a"), at(61, k="b")])
        windows = ("--time", "t", "--key", "k", "--window", "fixed:1h", "--agg", "n=count()")
        self.succeed(
            *windows, "--output", "out.csv/", "--partition-by", "hour(window_start)", "--partition-by", "k"
        )
        self.assertEqual(
            (self.directory / "out.csv/hour=10/k=a/part-000001.csv").read_text(),
            "window_start,window_end,n,timing,pane\n2024-05-01T10:00:00.000Z,2024-05-01T11:00:00.000Z,2,on_time,0\n",
        )
        # That hour comes again each day.
        self.assertEqual(self.files("_SUCCESS", "out.csv"), ["_SUCCESS"])

    def test_thousands_of_folders_need_few_open_files(self):
        self.add({"n": n, "k": n % 3000, "text": "x" * 200} for n in range(60_000))
        for name, state in (("jsonl", ()), ("parquet", ("--state", "state", "--checkpoint-every", "10ms"))):
            command = [
                PROGRAM,
                "run",
                "--input",
                "in.jsonl",
                "--output",
                f"out.{name}/",
                "--partition-by",
                "k",
                *state,
            ]
            subprocess.run(
                command,
                cwd=self.directory,
                env=self.environment,
                check=True,
                capture_output=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)),
            )
            self.assertEqual(len(self.files("part-*", f"out.{name}")), 3000)
        self.assertEqual(
            [row["n"] for row in self.lines_of("out.jsonl/k=0/part-000001.jsonl")],
            list(range(0, 60_000, 3000)),
        )
        self.assertEqual(self.by_duckdb("n, k", folder="out.parquet"), [(n, n % 3000) for n in range(60_000)])

    def test_a_part_ends_with_the_row_that_fills_it(self):
        self.add({"n": n} for n in range(10, 15))
        self.succeed("--output", "out.csv/", "--roll-size", "8B", "--compression", "gzip")
        parts = [
            gzip.decompress(path.read_bytes())
            for path in sorted(self.directory.glob("out.csv/part-*.csv.gz"))
        ]
        self.assertEqual(parts, [b"n\n10\n11\n", b"n\n12\n13\n", b"n\n14\n"])

    def test_no_rows_give_a_schema_and_a_marker(self):
        self.add([{"n": 1}])
        self.succeed(*PARQUET, "--where", "n > 1", "--select", "n", "--column-type", "n=integer")
        self.assertEqual(self.files(), ["_SUCCESS", "part-000001.parquet"])
        self.assertEqual(pq.read_table(self.directory / "out"), pa.table({"n": pa.array([], pa.int64())}))

    def test_output_of_another_run_is_added_to_only_if_asked(self):
        self.add([{"n": 1, "k": "a"}])
        self.succeed(*PARQUET, "--partition-by", "k")
        for state in ((), ("--state", "state")):
            self.fail_with("may be output of an earlier run", *PARQUET, "--partition-by", "k", *state)
        self.succeed(*PARQUET, "--partition-by", "k", "--write", "append")
        self.assertEqual(self.files(), ["_SUCCESS", "k=a/part-000001.parquet", "k=a/part-000002.parquet"])

    def test_parts_are_added_only_to_their_like(self):
        self.add([{"n": 1, "k": "a"}])
        self.succeed(*PARQUET, "--partition-by", "k")
        append = ("--write", "append")
        self.fail_with("by [k], but new parts would be by [n]", *PARQUET, *append, "--partition-by", "n")
        self.fail_with("by [k], but new parts would be by []", *PARQUET, *append)
        self.fail_with("is no .jsonl file", "--output", "out/", *append, "--partition-by", "k")
        self.assertEqual(self.files(), ["_SUCCESS", "k=a/part-000001.parquet"])

    def test_added_parts_tell_if_their_schema_differs(self):
        said = []
        for n, record in enumerate(({"p": 1, "l": ["a"]}, {"l": ["b"], "p": 2}, {"p": 1.5, "l": ["c"]})):
            self.add([record], f"{n}.jsonl")
            said.append(self.succeed(*PARQUET, "--write", "append", source=f"{n}.jsonl"))
        self.assertNotIn("WARNING", said[0] + said[1])
        self.assertIn('differ from out/part-000002.parquet in the column "p"', said[2])

    def test_a_marker_comes_back_after_parts_are_added(self):
        self.add([at(0)])
        self.succeed(*PARQUET, *BY_DAY)
        self.add([at(1, day="2024-05-01")], "fix.jsonl")
        self.succeed(*PARQUET, "--partition-by", "day", "--write", "append", source="fix.jsonl")
        self.assertEqual(self.marked(), ["", "day=2024-05-01/"])

    def test_a_live_job_marks_its_output_only_if_it_is_drained(self):
        self.add([at(0, k="a")])
        for flags, marked in (((), []), (("--drain",), [""])):
            with self.subTest(flags):
                job = self.start("--follow", *PARQUET, *flags)
                job.wait_for((self.directory / "out").exists)
                job.end()
                self.assertEqual(self.marked(), marked)
                shutil.rmtree(self.directory / "out")

    def test_a_partition_hides_no_field_that_differs_in_case(self):
        self.add([{"Day": "Monday", "n": 1}])
        by_day = ("--partition-by", "day=n+1")
        self.fail_with('a column "Day" too', *PARQUET, "--select", "Day", "--select", "n", *by_day)
        self.fail_with("would hide", *PARQUET, *by_day, "--partition-by", "DAY=n")
        self.succeed(*PARQUET, *by_day)
        self.assertEqual(self.by_duckdb("day, input_Day"), [(2, "Monday")])

    def test_a_date_names_its_folder_by_the_clocks_of_the_zone(self):
        self.add([at(0)])
        dates = ("d=cast(_time as date)", "e=_time::date", "m=date_trunc('month', _time)")
        flags = [f"--partition-by={each}" for each in (*dates, "w=date_trunc('week', t)")]
        self.succeed(*PARQUET, "--time", "t", "--timezone", "Europe/Vienna", *flags)
        self.assertEqual(
            self.files("part-*"), ["d=2024-05-01/e=2024-05-01/m=2024-05-01/w=2024-04-29/part-000001.parquet"]
        )

    def test_csv_needs_a_field_beside_its_partitions(self):
        self.add([{"k": "a"}])
        self.fail_with("no column", "--output", "out/", "--output-format", "csv", "--partition-by", "k")
        self.assertEqual(self.files(), [])

    def test_the_word_null_stays_text(self):
        rows = list(enumerate(["NULL", "null", "Null", "nullable"]))
        self.add({"n": n, "v": value} for n, value in rows)
        self.succeed(*PARQUET, "--partition-by", "v")
        self.assertEqual(self.by_duckdb("n, v"), rows)
        self.assertEqual(sorted((row["n"], row["v"]) for row in self.by_pyarrow("v")), rows)

    def test_mistakes_are_refused_before_anything_is_written(self):
        self.add([{"t": 1, "a": 2}])
        by_a = ("--partition-by", "a")
        for words, flags in {
            "ends with /": ("--output", "out", *by_a),
            "needs a name": (*PARQUET, "--partition-by", "a + 1"),
            "readers pass over": (*PARQUET, "--partition-by", "_a=a"),
            "two partitions": (*PARQUET, *by_a, *by_a),
            "would hide": (*PARQUET, "--select", "a", "--select", "t", "--partition-by", "t=a"),
            "no column": (*PARQUET, "--select", "a", *by_a),
            "no such column": (*PARQUET, "--select", "a", "--column-type", "b=text"),
            "standard output": ("--output-format", "parquet"),
            "compressed inside": ("--output", "out.parquet.gz"),
            "would not hold Parquet": ("--output", "out.parquet", "--output-format", "csv"),
            "end it with .gz": ("--output", "out.csv", "--compression", "gzip"),
            "only Parquet": ("--output", "out/", "--compression", "snappy"),
            "are for files": ("--output", "sqlite://out.db", "--table", "t", *by_a),
            "keep them apart": (*PARQUET, "--state", "out/state"),
            "overlap": (*PARQUET, "--bad-output", "out/bad.jsonl"),
        }.items():
            with self.subTest(words):
                self.fail_with(words, *flags)
                self.assertEqual([path.name for path in self.directory.iterdir()], ["in.jsonl"])
        self.fail_with(
            "read its own output",
            "--output",
            "out/",
            "--state",
            "state",
            "--incremental",
            source="**/*.jsonl",
        )

    def test_a_job_file_has_the_same_options(self):
        self.add([{"k": "a", "n": "1"}])
        (self.directory / "job.yaml").write_text(
            "sources: {in: {input: in.jsonl}}\n"
            "sinks: {out: {from: in, output: out/, output-format: parquet, partition-by: [k],"
            " compression: zstd, column-type: {n: integer}}}\n"
        )
        subprocess.run(
            [PROGRAM, "run", "job.yaml"],
            cwd=self.directory,
            env=self.environment,
            check=True,
            capture_output=True,
        )
        self.assertEqual(self.by_pyarrow("k"), [{"n": 1, "k": "a"}])


class ParquetFiles(Writing):
    def table(self):
        return pq.read_table(self.directory / "out.parquet")

    def test_all_parts_of_a_run_have_one_schema(self):
        self.add([*({"n": n} for n in range(20_000)), {"n": 0.5, "rare": True}])
        self.succeed("--output", "out.parquet", "--roll-size", "100kB")
        tables = [pq.read_table(path) for path in sorted(self.directory.glob("out-00000?.parquet"))]
        self.assertGreater(len(tables), 2)
        self.assertEqual(pa.concat_tables(tables)["n"].to_pylist(), [*range(20_000), 0.5])
        self.fail_with("out-000001.parquet may be output", "--output", "out.parquet", "--roll-size", "100kB")

    def test_a_file_is_replaced_only_by_a_run_that_succeeds(self):
        self.add([{"n": 1}])
        self.succeed("--output", "out.parquet")
        self.add([{"n": "one"}])
        self.fail_with("one", "--output", "out.parquet", "--select", "m=n+1")
        self.assertEqual(self.table().to_pylist(), [{"n": 1}])
        self.succeed("--output", "out.parquet")
        self.assertEqual(self.table()["n"].to_pylist(), ["1", "one"])
        self.assertEqual(sorted(path.name for path in self.directory.iterdir()), ["in.jsonl", "out.parquet"])

    def test_stated_types_convert_cells(self):
        (self.directory / "in.csv").write_text(
            "t,i,r,b,zip\n01.05.2024 12:00,7,1,true,007\n02.05.2024 12:00,NA,,0,\n"
        )
        types = [f"--column-type={each}" for each in ("t=time", "i=integer", "r=real", "b=boolean")]
        times = ("--time", "t", "--time-format", "%d.%m.%Y %H:%M", "--timezone", "Europe/Vienna")
        self.succeed("--output", "out.parquet", *times, *types, source="in.csv")
        self.assertEqual(
            self.table().schema.types,
            [pa.timestamp("ms", "UTC"), pa.int64(), pa.float64(), pa.bool_(), pa.string()],
        )
        self.assertEqual(self.table()["t"][0].as_py(), datetime(2024, 5, 1, 10, tzinfo=UTC))
        self.assertEqual(
            self.table().drop(["t", "zip"]).to_pydict(), {"i": [7, None], "r": [1, None], "b": [True, False]}
        )

    def test_a_field_of_only_nulls_has_its_stated_type(self):
        self.add([{"n": 1, "x": None}])
        said = self.succeed("--output", "out.parquet", "--column-type=x=integer", "--column-type=y=real")
        self.assertEqual(self.table().schema, pa.schema({"n": pa.int64(), "x": pa.int64()}))
        self.assertIn('a type is given for "y", but no record had', said)
        self.assertNotIn('"x"', said)

    def test_a_sum_of_only_nulls_is_a_number(self):
        self.add([{"v": None}])
        self.succeed("--output", "out.parquet", "--agg", "total=sum(v)", "--select", "total")
        self.assertEqual(self.table().schema, pa.schema({"total": pa.int64()}))

    def test_a_value_that_defies_its_stated_type_is_kept(self):
        self.add([{"n": 1, "v": {"a": 1}}, {"n": "many", "v": "x"}])
        said = self.succeed(
            "--output", "out.parquet", "--column-type", "n=integer", "--column-type", "v=json"
        )
        self.assertIn('"many", which is not of its stated type', said)
        self.assertEqual(self.table().to_pydict(), {"n": ["1", "many"], "v": ['{"a":1}', '"x"']})

    def test_fine_sums_are_doubles_unless_stated(self):
        self.add([{"v": 0.12345678901234568}, {"v": 1000}])
        sums = ("--agg", "near=sum(v)", "--agg", "exact=sum(v)", "--agg", "all=collect(v)")
        self.succeed("--output", "out.parquet", *sums, "--column-type", "exact=number")
        self.assertEqual(self.table()["near"].type, pa.float64())
        self.assertEqual(str(self.table()["exact"][0]), "1000.12345678901234568")
        self.assertEqual(self.table()["all"].to_pylist(), [[0.12345678901234568, 1000]])


if __name__ == "__main__":
    unittest.main()

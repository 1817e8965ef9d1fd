import gzip
import io
import itertools
import json
import random
from collections import Counter, namedtuple
from urllib.parse import unquote

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from lines import json_lines
from mock_aws import error
from mock_server import HANG_UP, Reply
from s3_support import S3Test
from support import numbered

ROWS = numbered(100)
PART = "PUT.*partNumber"
COMPLETION = "POST.*uploadId"


def lose_answer(request, serve):
    serve(request)
    return HANG_UP


class WritingTest(S3Test):
    def written(self, key):
        return [json.loads(line) for line in self.moto.get(key).splitlines()]


class Objects(WritingTest):
    def send(self, flags):
        self.succeed(f"tidemark run --input - {flags}", json_lines(ROWS))

    def test_the_name_gives_the_format_and_the_compression(self):
        for name in ("a.jsonl", "a.csv.gz", "a.parquet"):
            self.send(f"--output s3://bucket/{name}")
            self.assertEqual(len(self.rows_of(f"--input s3://bucket/{name}")), len(ROWS))
        self.assertEqual(self.moto.names(), ["a.csv.gz", "a.jsonl", "a.parquet"])
        self.assertEqual(self.written("a.jsonl"), ROWS)
        self.assertTrue(gzip.decompress(self.moto.get("a.csv.gz")).startswith(b"n,text\n0,"))
        self.assertEqual(pq.read_table(io.BytesIO(self.moto.get("a.parquet"))).to_pylist(), ROWS)

    def test_names_stay_text(self):
        names = ["a b/ü%2F#&+=.jsonl", "x/../y.jsonl"]
        for name in names:
            self.send(f"--output 's3://bucket/{name}'")
        self.assertEqual(self.moto.names(), names)

    def test_a_value_stays_within_one_folder(self):
        values = ["../up", "a/b", "a b+c%20", "ü"]
        flags = "--input - --output s3://bucket/out/ --output-format jsonl --partition-by k"
        self.succeed(f"tidemark run {flags}", json_lines([{"k": value, "n": 1} for value in values]))
        folders = [key.split("/")[:-1] for key in self.moto.names() if key.endswith(".jsonl")]
        self.assertCountEqual(
            [list(map(unquote, folder)) for folder in folders], [["out", f"k={value}"] for value in values]
        )
        self.assertCountEqual([row["k"] for row in self.rows_of("--input s3://bucket/out/*/*.jsonl")], values)

    def test_passing_trouble_is_outlasted(self):
        self.s3.interpose("PUT", error(503, "SlowDown"), lose_answer, error(409, "OperationAborted"), HANG_UP)
        self.send("--output s3://bucket/a.jsonl")
        self.assertEqual(self.written("a.jsonl"), ROWS)

    def test_a_refusal_fails_the_run(self):
        self.s3.interpose("PUT", error(403, "AccessDenied"))
        self.expect_failure(
            1, "--input - --output s3://bucket/a.jsonl", "cannot write s3://bucket/a.jsonl", stdin="{}"
        )
        outcome = self.start("tidemark run --input - --output s3://other/a.jsonl", "{}")
        self.assertNotEqual(outcome.returncode, 0)
        self.assertIn("s3://other", outcome.stderr)

    def test_a_run_that_fails_leaves_the_old_object(self):
        self.moto.put("a.jsonl", '{"old":true}')
        flags = "--input - --format jsonl --output s3://bucket/a.jsonl --batch-size 10"
        self.expect_failure(1, flags, stdin=json_lines(ROWS) + "]\n")
        self.assertEqual(self.written("a.jsonl"), [{"old": True}])


class Appends(WritingTest):
    FOLDER = "--output s3://bucket/out/ --output-format jsonl"
    JOB = f"--input in.jsonl --state state --incremental {FOLDER}"

    def add(self, record):
        with (self.directory / "in.jsonl").open("a") as file:
            file.write(json_lines([record]))

    def test_markers_go_while_parts_are_added(self):
        for name in ("_SUCCESS", "k=a/_SUCCESS", "k=b/_SUCCESS"):
            self.moto.put(f"out/{name}", "")
        self.add({"k": "a", "n": 1})
        self.succeed(f"tidemark run {self.JOB} --partition-by k --write append")
        self.assertEqual(self.moto.names(), ["out/k=a/part-000001.jsonl", "out/k=b/_SUCCESS"])

    def test_a_part_that_waited_replaces_no_other_and_is_written_once(self):
        def refuse_after_storing(request, serve):
            serve(request)
            return error(403, "AccessDenied")

        self.add({"n": 1})
        self.s3.interpose("PUT", error(403, "AccessDenied"))
        self.expect_failure(1, self.JOB, "cannot write")
        self.succeed(f"tidemark run --input - {self.FOLDER} --write append", json_lines([{"n": 2}]))
        self.s3.interpose("PUT", refuse_after_storing)
        self.expect_failure(1, self.JOB, "cannot write")
        self.succeed(f"tidemark run {self.JOB}")
        self.assertEqual(
            {name: self.written(name) for name in self.moto.names()},
            {"out/part-000001.jsonl": [{"n": 2}], "out/part-000001-1.jsonl": [{"n": 1}]},
        )


class Parts(WritingTest):
    """The object takes three parts."""

    LONG = numbered(3400, padding=10_000)
    FLAGS = "--input long.jsonl --output s3://bucket/long.jsonl"

    def setUp(self):
        super().setUp()
        self.write("long.jsonl", json_lines(self.LONG))

    def expect_whole(self, flags=""):
        self.rows_of(f"{self.FLAGS} {flags}")
        self.assertTrue(self.written("long.jsonl") == self.LONG)
        self.assertEqual(self.moto.open_uploads(), [])

    def test_only_the_part_that_failed_is_sent_again(self):
        self.s3.interpose(PART, None, error(500, "InternalError"), lose_answer)
        self.expect_whole()
        self.assertEqual([request.query["partNumber"] for request in self.s3.asked(PART)], list("12223"))

    def test_an_error_within_a_success_is_not_taken_for_one(self):
        late = Reply(200, b" \n" + error(500, "InternalError").body)
        self.s3.interpose(COMPLETION, late, Reply(200, b"  "))
        self.expect_whole()

    def test_an_upload_that_the_server_has_forgotten_begins_again(self):
        self.s3.interpose(COMPLETION, lose_answer, error(404, "NoSuchUpload"))
        self.expect_whole()
        self.assertEqual(len(self.s3.asked("POST.*uploads")), 2)

    def test_a_refused_upload_leaves_no_parts(self):
        self.s3.interpose(PART, None, error(403, "AccessDenied"))
        self.expect_failure(1, self.FLAGS, "cannot write s3://bucket/long.jsonl", "AccessDenied")
        self.assertEqual((self.moto.names(), self.moto.open_uploads()), ([], []))

    def test_a_restart_takes_away_the_parts_of_a_killed_run(self):
        self.s3.interpose(PART, None, self.kill(served=True))
        self.expect_failure(-9, self.FLAGS)
        self.assertEqual((self.moto.names(), len(self.moto.open_uploads())), ([], 1))
        self.expect_whole()


class Kills(S3Test):
    """From Parquet on S3 to partitioned Parquet on S3."""

    KILLS = 10
    FILES = 4
    EVENTS = 40_000
    START = 1_740_787_200_000
    STEP = 8 * 86_400_000 // (FILES * EVENTS)

    def setUp(self):
        super().setUp()
        noise = random.Random(0)
        self.events = [
            {"t": self.START + n * self.STEP, "user": f"u{noise.randrange(100)}", "id": noise.getrandbits(40)}
            for n in range(self.FILES * self.EVENTS)
        ]
        schema = pa.schema({"t": pa.timestamp("ms", "UTC"), "user": pa.string(), "id": pa.int64()})
        for number in range(self.FILES):
            file = io.BytesIO()
            table = pa.Table.from_pylist(self.events[number :: self.FILES], schema)
            pq.write_table(table, file, row_group_size=5000)
            self.moto.put(f"in/{number}.parquet", file.getvalue())

    def flags(self, job, name):
        return (
            f"--input s3://bucket/in/*.parquet --time t --watermark-delay 0s {job} --output s3://bucket/{name}/"
            f" --output-format parquet --state {name} --checkpoint-every 0s --batch-size 2000"
        )

    def rows_in(self, name):
        """Fails if any object is not a whole file."""
        rows = Counter()
        for key in self.moto.names(f"{name}/"):
            if not key.endswith("/_SUCCESS"):
                table = pq.read_table(io.BytesIO(self.moto.get(key)))
                columns = (column.cast(pa.string()).to_pylist() for column in table.columns)
                row_type = namedtuple("Row", ["folder", *table.column_names])
                rows.update(row_type(key.split("/")[1], *row) for row in zip(*columns, strict=True))
        return rows

    def markers_in(self, name):
        return {key.split("/")[1] for key in self.moto.names(f"{name}/") if key.endswith("/_SUCCESS")}

    def kill_until_done(self, job, name, expected, noise):
        """Returns how often it was killed, which is at least once, since it writes several objects."""
        for kills in itertools.count():
            pattern = "PUT" if kills == 0 else noise.choice(("PUT", "PUT", "^GET /bucket/"))
            passed = noise.randrange(5 if pattern == "PUT" else 20)
            self.s3.interpose(pattern, *[None] * passed, self.kill(served=noise.random() < 0.5))
            outcome = self.start(f"tidemark run {self.flags(job, name)}")
            self.s3.forget_faults()
            self.assertIn(outcome.returncode, (0, -9), outcome.stderr)
            rows, complete = self.rows_in(name), self.markers_in(name)
            self.assertFalse(list(rows - expected)[:5])
            self.assertFalse([row for row in expected - rows if row.folder in complete][:5])
            if outcome.returncode == 0 or kills == self.KILLS:
                break
        self.rows_of(self.flags(job, name))
        self.assertTrue(self.rows_in(name) == expected)
        self.assertEqual(self.markers_in(name), self.markers_in("calm"))
        self.assertGreater(kills, 0)
        return kills

    def expect_the_undisturbed_rows(self, job, seed):
        self.rows_of(self.flags(job, "calm"))
        expected = self.rows_in("calm")
        noise = random.Random(seed)
        kills = 0
        while kills < self.KILLS:
            kills += self.kill_until_done(job, f"killed{kills}", expected, noise)
        return expected

    def test_records_are_written_once(self):
        rows = self.expect_the_undisturbed_rows("--partition-by \"day=format_time(t, '%Y-%m-%d')\"", seed=1)
        self.assertEqual(sorted(int(row.id) for row in rows.elements()), sorted(e["id"] for e in self.events))

    def test_a_backup_has_the_objects_that_wait_and_is_refused_where_later_ones_are(self):
        flags = self.flags("--roll-size 100kB", "out")
        self.s3.interpose("PUT", self.kill(served=False))
        self.expect_failure(-9, flags)
        for name in ("first", "second"):
            self.succeed(f"tidemark state out --backup {name}")
        self.rows_of(flags.replace("--state out", "--state first"))
        rows = self.rows_in("out")
        self.assertEqual(sorted(int(row.id) for row in rows.elements()), sorted(e["id"] for e in self.events))
        self.expect_failure(2, flags.replace("--state out", "--state second"), "output from after the backup")
        self.assertTrue(self.rows_in("out") == rows)

    def test_sessions_are_written_once_and_are_those_of_duckdb(self):
        job = "--key user --window session:30m --agg n=count() --agg total=sum(id)"
        job += " --partition-by \"day=format_time(window_end, '%Y-%m-%d')\""
        rows = self.expect_the_undisturbed_rows(job, seed=2)
        database = duckdb.connect(config={"autoinstall_known_extensions": False})
        database.register("events", pa.Table.from_pylist(self.events))
        sessions = database.sql("""
            with gaps as (select *, coalesce(t - lag(t) over w, 0) as gap from events
                          window w as (partition by "user" order by t)),
            numbered as (select *, sum((gap >= 1800000)::int) over w as s from gaps
                         window w as (partition by "user" order by t))
            select count(*)::text, sum(id)::text from numbered group by "user", s
        """).fetchall()
        self.assertEqual(sorted((row.n, row.total) for row in rows.elements()), sorted(sessions))

import gzip
import io
import json
import random
import shlex
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from lines import json_lines
from mock_aws import error
from mock_server import HANG_UP, NOT_HTTP, Reply
from s3_support import S3Test
from support import numbered

RANGE = "^GET /bucket/"
LISTING = "list-type"
LONG = numbered(3000, padding=200)


def cut_at(count):
    return lambda request, serve: replace(serve(request), cut_at=count)


class Listing(S3Test):
    NAMES = (
        "a.txt",
        "b.txt",
        ".hidden.txt",
        "d/",
        "d/_SUCCESS",
        "d/_temporary/k.txt",
        "d/e/f.txt",
        "d/e/g.log",
        "d/h.txt",
        "d/.i/j.txt",
        "z.txt",
    )

    def setUp(self):
        super().setUp()
        for name in self.NAMES:
            self.moto.put(name, "" if name.endswith("/") else name)

    def lines(self, flags):
        return [row["line"] for row in self.rows_of(f"--format text {flags}")]

    def test_globs_match_as_they_do_on_disk_through_all_pages(self):
        for name in self.NAMES:
            if not name.endswith("/"):
                (self.directory / "disk" / name).parent.mkdir(parents=True, exist_ok=True)
                self.write(f"disk/{name}", name)
        for glob in ("*.txt", "**/*.txt", "d/*", "d/**", "*/*/*", "[a-b].tx?", "d/e/f.txt", "**", ".h*"):
            with self.subTest(glob):
                self.assertEqual(
                    self.lines(f"--input s3://bucket/{glob}"), self.lines(f"--input disk/{glob}")
                )
        self.assertTrue(self.s3.asked("continuation-token"))

    def test_what_spark_hides_is_passed_over_with_a_notice(self):
        outcome = self.succeed("tidemark run --format text --input s3://bucket/d/**")
        self.assertIn("passing over s3://bucket/d/_", outcome.stderr)
        self.assertNotIn("/_", outcome.stdout)

    def test_a_plain_name_needs_no_listing(self):
        self.assertEqual(
            self.lines("--input s3://bucket/z.txt --input s3://bucket/a.txt"), ["z.txt", "a.txt"]
        )
        self.assertFalse(self.s3.asked(LISTING))

    def test_names_stay_text(self):
        names = ("a b/ü%2F#&+.txt", "x/../y.txt", "what?[1].txt", "<a>'\"=;,:@$!(~).txt", "two//slashes.txt")
        for number, name in enumerate(names):
            self.moto.put(f"{number} +/{name}", "found")
            address = f"s3://bucket/{number} +/{name}"
            for pattern in (address, address[:-1].replace("[", "[[]") + "?"):
                with self.subTest(pattern):
                    rows = self.rows_of(f"--input {shlex.quote(pattern)} --key _file --agg count()")
                    self.assertEqual([row["_file"] for row in rows], [address])

    def test_folders_become_fields(self):
        for day in ("01", "02"):
            self.moto.put(f"t/day=2025-03-{day}/part.jsonl", '{"n":1}')
        rows = self.rows_of("--input s3://bucket/t/*/*.jsonl --select day --select n")
        self.assertEqual(rows, [{"day": "2025-03-01", "n": 1}, {"day": "2025-03-02", "n": 1}])

    def test_what_names_nothing_is_refused(self):
        self.expect_failure(2, "--input s3://bucket/*.csv", "no object matches s3://bucket/*.csv")
        self.expect_failure(2, "--input s3://bucket/d", "no object s3://bucket/d", "'s3://bucket/d/**'")
        self.expect_failure(2, "--input s3://bucket", "'s3://bucket/**'")
        self.expect_failure(2, "--input s3://other/*", "no bucket s3://other")
        self.expect_failure(2, "--input s3://*/a.txt", "s3://BUCKET/NAME")
        self.expect_failure(2, "--input s3://bucket/a.txt --follow", "--follow")

    def test_a_listing_that_is_cut_short_is_never_taken_for_whole(self):
        whole = self.lines("--input s3://bucket/**")
        self.s3.interpose(LISTING, None, cut_at(300), error(503, "SlowDown"), HANG_UP)
        self.assertEqual(self.lines("--input s3://bucket/**"), whole)

        endless = Reply(200, b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
        self.s3.interpose(LISTING, None, endless)
        self.expect_failure(1, "--input s3://bucket/**", "does not say how to go on")
        self.s3.interpose(LISTING, Reply(200, b"<html>Welcome</html>"))
        self.expect_failure(1, "--input s3://bucket/**", "cannot list s3://bucket/", "check the endpoint")


class Reading(S3Test):
    INPUT = "--input s3://bucket/long.jsonl"

    def setUp(self):
        super().setUp()
        self.moto.put("long.jsonl", json_lines(LONG))

    def ranges(self):
        return [tuple(map(int, request.headers["range"][6:].split("-"))) for request in self.s3.asked(RANGE)]

    def put_parquet(self):
        noise = random.Random(1)
        rows = [{"n": n, "noise": noise.randbytes(100).hex()} for n in range(40_000)]
        file = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(rows), file, row_group_size=10_000)
        self.moto.put("a.parquet", file.getvalue())
        return rows, file.tell()

    def test_compressed_and_empty_objects_are_read(self):
        packed = gzip.compress(json_lines(LONG).encode(), compresslevel=0)
        self.moto.put("named.jsonl.gz", packed)
        self.moto.put("encoded.jsonl", packed, ContentEncoding="gzip")
        for name in ("long.jsonl", "named.jsonl.gz", "encoded.jsonl"):
            self.assertEqual(self.rows_of(f"--input s3://bucket/{name}"), LONG, name)
        self.moto.put("empty.csv", "")
        self.moto.put("sheet.csv", "a;b\r\n1;2")
        self.assertEqual(self.rows_of("--input s3://bucket/*.csv"), [{"a": "1", "b": "2"}])

    def test_only_the_columns_in_use_are_fetched(self):
        rows, size = self.put_parquet()
        total = self.rows_of("--input s3://bucket/a.parquet --agg total=sum(n)")[0]["total"]
        self.assertEqual(total, sum(row["n"] for row in rows))
        self.assertLess(sum(last + 1 - first for first, last in self.ranges()), size / 10)

    def test_parquet_is_read_through_faults(self):
        rows, _ = self.put_parquet()
        self.s3.interpose(RANGE, cut_at(3), error(500, "InternalError"), None, HANG_UP, None, cut_at(1000))
        self.assertEqual(self.rows_of("--input s3://bucket/a.parquet"), rows)

    def test_a_broken_read_goes_on_from_its_last_byte(self):
        self.s3.interpose(RANGE, cut_at(1001))
        self.assertEqual(self.rows_of(self.INPUT), LONG)
        self.assertEqual([first for first, _ in self.ranges()[:2]], [0, 1001])

    def test_passing_trouble_is_outlasted(self):
        trouble = (error(503, "SlowDown"), HANG_UP, error(500, "InternalError"), error(400, "RequestTimeout"))
        self.s3.interpose("HEAD", *trouble[:3])
        self.s3.interpose(RANGE, None, *trouble, Reply(502, b"<html>"))
        outcome = self.succeed(f"tidemark run {self.INPUT}")
        self.assertEqual([json.loads(line) for line in outcome.stdout.splitlines()], LONG)
        self.assertIn("answers again", outcome.stderr)

    def test_lasting_trouble_ends_the_run(self):
        self.s3.interpose(RANGE, error(503, "SlowDown"))
        self.expect_failure(1, f"{self.INPUT} --s3-retry-for 0s", self.s3.url, "HTTP 503: SlowDown")
        self.s3.interpose(RANGE, error(403, "InvalidObjectState"))
        self.expect_failure(1, self.INPUT, "s3://bucket/long.jsonl", "InvalidObjectState")
        self.s3.interpose("", NOT_HTTP)
        self.expect_failure(1, self.INPUT, "does not speak HTTP")

    def test_other_bytes_than_those_asked_for_are_refused(self):
        self.s3.interpose(RANGE, None, Reply(200, json_lines(LONG).encode()))
        self.expect_failure(1, self.INPUT, "not the range")

    def test_two_versions_are_never_mixed(self):
        for ignores_conditions in (False, True):

            def overwrite(request, serve, ignores_conditions=ignores_conditions):
                self.moto.put("long.jsonl", json_lines(LONG[::-1]))
                if not ignores_conditions:
                    return serve(request)
                return self.s3.forward(replace(request, headers=request.headers | {"if-match": ""}))

            self.moto.put("long.jsonl", json_lines(LONG))
            self.s3.interpose(RANGE, None, overwrite)
            self.expect_failure(1, self.INPUT, "s3://bucket/long.jsonl was replaced")

    def test_a_bucket_in_another_region_is_found(self):
        self.s3.region = "eu-west-1"
        self.assertEqual(self.rows_of(self.INPUT), LONG)
        self.assertEqual(self.rows_of("--input s3://bucket/*.jsonl"), LONG)
        self.s3.requests.clear()
        self.rows_of(f"{self.INPUT} --s3-region eu-west-1")
        self.assertEqual(len(self.s3.asked("HEAD")), 1)

    def test_the_flag_names_the_server_before_the_variable_does(self):
        self.environment["AWS_ENDPOINT_URL"] = self.sts.url
        self.assertEqual(self.rows_of(f"{self.INPUT} --s3-endpoint {self.s3.url}/"), LONG)
        self.assertEqual(self.sts.requests, [])
        self.expect_failure(2, f"{self.INPUT} --s3-endpoint {self.s3.url[7:]}", "http://HOST:PORT")

    def test_a_job_does_not_go_on_in_another_version(self):
        self.moto.put("long.jsonl", json_lines(numbered(30_000, padding=200)))
        flags = (
            f"{self.INPUT} --output s3://bucket/out.jsonl --roll-size 100kB --state s --checkpoint-every 0s"
        )
        self.s3.interpose("PUT", self.kill(served=True))
        self.expect_failure(-9, flags)
        self.moto.put("long.jsonl", json_lines(numbered(30_000, padding=201)))
        self.expect_failure(1, flags, "s3://bucket/long.jsonl has been replaced since the last checkpoint")

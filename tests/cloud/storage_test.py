import gzip
import json
from dataclasses import replace
from pathlib import Path

from lines import json_lines
from mock_google import error
from mock_server import HANG_UP, NOT_HTTP, Reply
from support import MockTest, numbered

MEDIA = "alt=media"
LONG = numbered(3000, padding=200)


class Listing(MockTest):
    NAMES = (
        "a.txt",
        "b.txt",
        ".hidden.txt",
        "d/",
        "d/e/f.txt",
        "d/e/g.log",
        "d/h.txt",
        "d/.i/j.txt",
        "z.txt",
    )

    def setUp(self):
        super().setUp()
        for name in self.NAMES:
            self.google.put(name, "" if name.endswith("/") else name)

    def lines(self, flags):
        return [row["line"] for row in self.rows_of(f"--format text {flags}")]

    def test_globs_match_as_they_do_on_disk_through_all_pages(self):
        for name in self.NAMES:
            if not name.endswith("/"):
                (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
                self.write(name, name)
        for glob in ("*.txt", "**/*.txt", "d/*", "d/**", "*/*/*", "[a-b].tx?", "d/e/f.txt", "**", ".h*"):
            with self.subTest(glob):
                self.assertEqual(self.lines(f"--input gs://b/{glob}"), self.lines(f"--input {glob}"))
        self.assertTrue(self.google.asked("pageToken"))

    def test_a_plain_name_needs_no_listing_and_is_read_once(self):
        self.assertEqual(
            self.lines("--input gs://b/z.txt --input gs://b/a.txt --input gs://b/z.txt"), ["z.txt", "a.txt"]
        )
        self.assertFalse(self.google.asked("prefix"))

    def test_names_stay_text(self):
        for name in ("a b/ü%2F#&+.txt", "x/../y.txt", "what?[1].txt"):
            self.google.put(name, "found")
            rows = self.rows_of(f"--input 'gs://b/{name}' --key _file --agg count()")
            self.assertEqual([row["_file"] for row in rows], [f"gs://b/{name}"])

    def test_what_names_nothing_is_refused(self):
        self.expect_failure(2, "--input gs://b/*.csv", "no object matches gs://b/*.csv")
        self.expect_failure(2, "--input gs://b/d", "no object gs://b/d", "'gs://b/d/**'")
        self.expect_failure(2, "--input gs://b", "'gs://b/**'")
        self.expect_failure(2, "--input gs://other/*", "no bucket gs://other")
        self.expect_failure(2, "--input gs://*/a.txt", "gs://BUCKET/NAME")
        self.expect_failure(2, "--input gs://b/a.txt --follow", "--follow")
        self.expect_failure(2, "--input gs://b/a.txt --input -", "not both")


class Reading(MockTest):
    def setUp(self):
        super().setUp()
        self.google.put("long.jsonl", json_lines(LONG))

    def offsets(self):
        return [int(request.headers["range"][6:].split("-")[0]) for request in self.google.asked(MEDIA)]

    def test_every_format_and_compression_is_read(self):
        packed = gzip.compress(json_lines(LONG).encode(), compresslevel=0)
        self.google.put("named.jsonl.gz", packed)
        self.google.put("encoded.jsonl", packed, encoding="gzip")
        self.google.put("both.jsonl.gz", packed, encoding="gzip")
        self.google.put("BOTH.JSONL.GZ", packed, encoding="gzip")
        for name in ("long.jsonl", "named.jsonl.gz", "encoded.jsonl", "both.jsonl.gz", "BOTH.JSONL.GZ"):
            self.assertEqual(self.rows_of(f"--input gs://b/{name}"), LONG, name)

        self.google.put("empty.csv", "")
        self.google.put("sheet.csv", "\ufeffa;b\r\n1;2")
        self.assertEqual(self.rows_of("--input gs://b/*.csv"), [{"a": "1", "b": "2"}])
        avro = Path(__file__).resolve().parents[1] / "avro/fixtures/snappy.avro"
        self.google.put("a.avro", avro.read_bytes())
        self.assertEqual(self.rows_of("--input gs://b/a.avro"), self.rows_of(f"--input '{avro}'"))

    def test_objects_are_merged_by_event_time(self):
        for part in range(20):
            self.google.put(f"part/{part}", json_lines([{"t": t} for t in range(19 - part, 200, 20)]))
        flags = "--time t --time-format s --watermark-delay 0s --window fixed:10s --agg count()"
        self.assertEqual([row["count"] for row in self.rows_of(f"--input gs://b/part/* {flags}")], [10] * 20)

    def test_objects_that_are_open_together_fetch_shorter_ranges(self):
        data = json_lines([{"t": t, "text": "x" * 4000} for t in range(200)]).encode()
        for part in range(200):
            self.google.put(f"part/{part:03}", data)
        flags = "--input gs://b/part/* --time t --time-format s --watermark-delay 0s --agg count()"
        self.assertEqual(self.rows_of(flags)[0]["count"], 200 * 200)
        ranges = [request.headers["range"][6:].split("-") for request in self.google.asked(f"F199.*{MEDIA}")]
        self.assertLessEqual(max(int(last) - int(first) for first, last in ranges), 2**26 // 150)

    def test_another_kind_of_server_is_not_waited_for(self):
        self.google.interpose("", NOT_HTTP)
        self.expect_failure(1, "--input gs://b/long.jsonl", "does not speak HTTP")

    def test_a_broken_read_goes_on_from_its_last_byte(self):
        self.google.interpose(MEDIA, lambda request, serve: replace(serve(request), cut_at=1001))
        self.assertEqual(self.rows_of("--input gs://b/long.jsonl"), LONG)
        self.assertEqual(self.offsets()[:2], [0, 1001])

    def test_passing_trouble_is_outlasted(self):
        trouble = (error(503), HANG_UP, error(429), error(403, "rateLimitExceeded"), Reply(502, b"<html>"))
        self.google.interpose("prefix", *trouble[:2])
        self.google.interpose(MEDIA, *trouble)
        outcome = self.succeed("tidemark run --input gs://b/*")
        self.assertEqual([json.loads(line) for line in outcome.stdout.splitlines()], LONG)
        self.assertIn("answers again", outcome.stderr)

    def test_lasting_trouble_is_shown_in_full(self):
        flags = "--input gs://b/long.jsonl --google-retry-for 0s"
        self.google.interpose(MEDIA, error(503, "backendError", "Down for \x1b[31mrepairs."))
        self.expect_failure(
            1, flags, self.google.url, "HTTP 503: Down for \\x1b[31mrepairs. [reason: backendError]"
        )
        self.google.interpose(MEDIA, error(403, "forbidden", "No storage.objects.get access."))
        self.expect_failure(
            1, flags, "gs://b/long.jsonl", "No storage.objects.get access.", "--google-key-file"
        )

    def test_other_bytes_than_those_asked_for_are_refused(self):
        self.google.interpose(MEDIA, None, Reply(200, json_lines(LONG).encode()))
        self.expect_failure(1, "--input gs://b/long.jsonl", "not the range")

    def test_two_generations_are_never_mixed(self):
        def overwrite(request, serve):
            self.google.put("long.jsonl", json_lines(LONG[::-1]))
            return serve(request)

        self.google.interpose(MEDIA, None, overwrite)
        self.expect_failure(1, "--input gs://b/long.jsonl", "gs://b/long.jsonl was replaced")

    def kill_after_a_checkpoint(self, name):
        """The load that is under way shows that a checkpoint is stored."""
        flags = f"--input gs://b/{name} --output bigquery://p/d --table {name[0]} --state {name[0]}"
        flags += " --checkpoint-every 0s --batch-size 400"
        self.google.interpose("PUT", None, None, self.kill(served=True))
        self.expect_failure(-9, flags)
        self.google.requests.clear()
        return flags

    def test_a_killed_job_goes_on_from_its_checkpoint(self):
        self.google.put("packed.jsonl.gz", gzip.compress(json_lines(LONG).encode()))
        for name in ("packed.jsonl.gz", "long.jsonl"):
            self.rows_of(self.kill_after_a_checkpoint(name))
            self.assertEqual(self.google.tables[name[0]].rows, LONG)
        self.assertGreater(self.offsets()[1], 64 * 1024)

    def test_a_restart_passes_over_the_objects_that_were_finished(self):
        for name, rows in (("a", []), ("b", LONG[:1]), ("c", LONG[1:-1]), ("d", []), ("e", LONG[-1:])):
            self.google.put(f"parts/{name}", json_lines(rows))
        self.rows_of(self.kill_after_a_checkpoint("parts/*"))
        self.assertEqual(self.google.tables["p"].rows, LONG)
        self.assertFalse(self.google.asked("parts%2Fb"))

    def test_an_interrupt_ends_the_wait_for_a_service_that_is_down(self):
        def go_down_and_interrupt(_request, _serve):
            self.process.terminate()
            self.google.is_down = True
            return HANG_UP

        self.google.interpose(MEDIA, None, go_down_and_interrupt)
        self.assertIn("interrupted", self.start("tidemark run --input gs://b/long.jsonl --state s").stderr)

    def test_a_lookup_reads_its_table_there(self):
        self.google.put("names.csv", "n,name\n1,one\n")
        self.write(
            "job.yaml",
            """
            sources: {numbers: {input: "-"}}
            steps: {named: {from: numbers, lookup: {input: "gs://b/names.csv", on: n}, select: [name]}}
            sinks: {out: {from: named}}
            """,
        )
        self.assertEqual(self.rows_of("job.yaml", '{"n":1}'), [{"name": "one"}])

    def test_a_job_does_not_go_on_in_another_generation(self):
        flags = self.kill_after_a_checkpoint("long.jsonl")
        self.google.put("long.jsonl", json_lines(LONG))
        self.expect_failure(1, flags, "gs://b/long.jsonl has been replaced since the last checkpoint")


class Writing(MockTest):
    BIG = numbered(1000, padding=10_000)

    def written(self, name):
        return [json.loads(line) for line in self.google.blobs[name].data.splitlines()]

    def test_an_object_is_written_through_passing_trouble(self):
        name = "a b/ü%2F#&+.jsonl"
        self.google.interpose("POST", error(503), HANG_UP)
        self.rows_of(f"--input - --output 'gs://b/{name}'", json_lines(LONG))
        self.assertEqual(list(self.google.blobs), [name])
        self.assertEqual(self.written(name), LONG)

    def test_a_long_object_goes_on_from_what_has_arrived(self):
        def lose_answer(request, serve):
            serve(request)
            return HANG_UP

        self.google.interpose("PUT", lose_answer, None, error(503))
        self.rows_of("--input - --output gs://b/big.jsonl", json_lines(self.BIG))
        self.assertTrue(self.written("big.jsonl") == self.BIG)
        self.assertEqual(len(self.google.uploads), 1)

    def test_an_upload_that_the_service_has_forgotten_begins_again(self):
        self.google.interpose("PUT", None, error(410))
        self.rows_of("--input - --output gs://b/big.jsonl", json_lines(self.BIG))
        self.assertTrue(self.written("big.jsonl") == self.BIG)
        self.assertEqual(len(self.google.uploads), 2)

    def test_a_marker_goes_before_a_part_is_added(self):
        self.google.put("out/_SUCCESS", "")
        self.google.interpose("POST", error(403, "forbidden"))
        self.expect_failure(1, "--input - --output gs://b/out/ --write append", stdin='{"n":1}')
        self.assertEqual(list(self.google.blobs), [])

    def test_a_refusal_fails_the_run(self):
        self.google.interpose("POST", error(403, "forbidden", "No storage.objects.create access."))
        flags = "--input - --output gs://b/a.jsonl"
        self.expect_failure(1, flags, "gs://b/a.jsonl", "No storage.objects.create access.", stdin="{}")

    def test_a_killed_job_writes_each_row_of_its_partitions_once(self):
        self.google.put("long.jsonl", json_lines(LONG))
        flags = "--input gs://b/long.jsonl --output gs://b/out/ --output-format parquet --partition-by k=n%3"
        flags += " --state s --checkpoint-every 0s --batch-size 400"
        for served in (True, False):
            self.google.interpose("POST", None, self.kill(served=served))
            self.expect_failure(-9, flags)
        self.rows_of(flags)
        rows = self.rows_of("--input gs://b/out/*/*.parquet")
        self.assertEqual(sorted((row["n"], int(row["k"])) for row in rows), [(n, n % 3) for n in range(3000)])

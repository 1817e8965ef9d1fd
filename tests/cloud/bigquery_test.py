import json
import shutil
from dataclasses import replace

from lines import json_lines
from mock_google import Table, error
from mock_server import HANG_UP
from support import MockTest, numbered

TO_TABLE = "--output bigquery://p/d --table t"
FROM_PIPE = f"--input - {TO_TABLE}"
ROWS = numbered(5)
FIELDS = [{"name": "n", "type": "INTEGER"}, {"name": "text", "type": "STRING"}]
OLD = {"n": -1, "text": "old"}


def lose_the_answer(request, serve):
    serve(request)
    return HANG_UP


class TableTest(MockTest):
    def load(self, rows, flags=""):
        self.succeed(f"tidemark run {FROM_PIPE} {flags}", json_lines(rows))
        return self.google.tables["t"]

    def refuse(self, status, flags, *parts, rows=ROWS):
        self.expect_failure(status, f"{FROM_PIPE} {flags}", *parts, stdin=json_lines(rows))


class Schemas(TableTest):
    def test_types_are_inferred_from_all_rows(self):
        first = {"b": True, "i": 1, "f": 1, "big": 1, "s": "a'\"\n", "mixed": 1, "j": 1, "none": None}
        second = first | {"i": 2**53, "f": 0.5, "big": 2**64, "mixed": "a", "j": [{"a": 1}], "later": 1}
        table = self.load([first, second])
        types = ["BOOLEAN", "INTEGER", "FLOAT", "BIGNUMERIC", "STRING", "STRING", "JSON", "STRING", "INTEGER"]
        self.assertEqual(
            [(f["name"], f["type"]) for f in table.fields], list(zip(second, types, strict=True))
        )
        self.assertEqual(table.rows, [first, second | {"i": str(2**53), "big": str(2**64)}])

    def test_window_columns_have_their_types_even_if_null(self):
        types = {field["name"]: field["type"] for field in self.load(ROWS, "--agg count()").fields}
        expected = {"window_start": "TIMESTAMP", "window_end": "TIMESTAMP", "count": "INTEGER"}
        self.assertEqual(types, expected | {"timing": "STRING", "pane": "INTEGER"})

    def test_cells_take_the_types_that_are_given(self):
        self.write(
            "in.csv",
            "zip,n,ok,price,at\n08123,007,TRUE,0.10000000000000000001,2024-03-01 10:00:00\n,NA,,-,\n",
        )
        pairs = ("n=integer", "ok=boolean", "price=number", "at=time")
        types = " ".join(f"--column-type {pair}" for pair in pairs)
        self.rows_of(f"--input in.csv {TO_TABLE} {types}")
        self.assertEqual(
            [list(row.values()) for row in self.google.tables["t"].rows],
            [
                ["08123", 7, True, "0.10000000000000000001", "2024-03-01T10:00:00.000Z"],
                ["", None, None, None, None],
            ],
        )

    def test_times_are_spelled_as_bigquery_reads_them(self):
        spellings = {
            "20240301T110000+0100": "2024-03-01T10:00:00.000Z",
            "2024-03-01T10:00:00.123456789Z": "2024-03-01T10:00:00.123456Z",
            "1969-12-31 23:59:59,9995 -01": "1970-01-01T00:59:59.9995Z",
            "2024-03-01t24:00": "2024-03-02T00:00:00.000Z",
            "2024/3/1 10:00:00.5Z": "2024-03-01T10:00:00.500Z",
        }
        table = self.load([{"at": written} for written in spellings], "--column-type at=time")
        self.assertEqual([row["at"] for row in table.rows], list(spellings.values()))
        self.refuse(1, "", "years 1 to 9999", rows=[{"at": "0000-12-31"}])
        far = "--write replace --time t --time-format s --select at=_time"
        self.refuse(1, far, "years 1 to 9999", rows=[{"t": 10**12}])

    def test_names_that_cannot_be_had_get_a_prefix(self):
        table = self.load([{"_partition": 1, "input_partition": 2, "a": 3, "A": 4, "_file": 5}])
        row = {"input_input_partition": 1, "input_partition": 2, "a": 3, "input_A": 4, "_file": 5}
        self.assertEqual((table.rows, [field["name"] for field in table.fields]), ([row], list(row)))
        table = self.load(ROWS[:1], "--write replace --select _Table_id=n")
        self.assertEqual(table.rows, [{"input_Table_id": 0}])

    def test_a_required_column_may_be_missing_only_if_it_has_a_default(self):
        required = {"name": "id", "type": "STRING", "mode": "REQUIRED"}
        self.google.tables["t"] = Table([*FIELDS, required])
        self.refuse(1, "", 'no "id"', "requires", rows=[{"id": "a"}, {"n": 1}])
        self.assertFalse(self.google.asked("upload"))
        self.google.tables["t"] = Table([*FIELDS, required | {"defaultValueExpression": "GENERATE_UUID()"}])
        self.assertEqual(self.load(ROWS).rows, ROWS)

    def test_a_given_schema_is_sent_as_it_is(self):
        fields = [{"name": "N", "type": "string", "mode": "REQUIRED", "description": "Kept."}, FIELDS[1]]
        self.write("schema.json", json.dumps(fields, indent=2))
        self.assertEqual(
            self.load(ROWS[:1], "--bigquery-schema schema.json"), Table(fields, [{"N": "0", "text": ""}])
        )
        self.refuse(1, "", 'column "n"', "required", rows=[{"n": None}])
        self.write("schema.json", "{}")
        self.refuse(2, "--bigquery-schema schema.json", "not a list of columns")

    def test_what_the_table_cannot_hold_is_refused_before_any_load(self):
        self.google.tables["t"] = Table(FIELDS)
        self.refuse(1, "", '1.5 to the column "n" of p.d.t', "INTEGER", rows=[*ROWS, {"n": 1.5}])
        self.refuse(2, "", 'no column "txet"', 'did you mean "text"', rows=[{"txet": ""}])
        self.refuse(2, "--write replace", 'name "a.b"', rows=[{"a.b": 1}])
        self.refuse(2, "--write replace", 'name "éé', rows=[{"é" * 301: 1}])
        self.refuse(2, "--write replace --key n --agg N=count()", "more than case")
        self.assertFalse(self.google.asked("upload"))


class Dispositions(TableTest):
    def test_append_adds_and_replace_does_not(self):
        self.google.tables["t"] = Table(FIELDS, [OLD])
        self.assertEqual(self.load(ROWS).rows, [OLD, *ROWS])
        self.assertEqual(
            self.load([{"a": 1}], "--write replace"), Table([{"name": "a", "type": "INTEGER"}], [{"a": 1}])
        )

    def test_replace_keeps_the_schema_and_policies_of_a_table_that_it_may_not_create(self):
        fields = [*FIELDS, {"name": "spare", "type": "DATE"}]
        self.google.tables["t"] = Table(fields, [OLD], ("own_rows",))
        self.assertEqual(
            self.load(ROWS, "--write replace --create never"), Table(fields, ROWS, ("own_rows",))
        )

    def test_a_table_may_lack_the_columns_that_say_nothing(self):
        self.google.tables["t"] = Table([{"name": "c", "type": "INTEGER"}])
        self.assertEqual(self.load(ROWS, "--agg c=count()").rows, [{"c": 5}])

    def test_no_rows_empty_a_table_only_if_they_replace_it(self):
        self.google.tables["t"] = Table(FIELDS, [OLD])
        self.assertEqual(self.load([]).rows, [OLD])
        self.assertEqual(self.load([], "--write replace"), Table(FIELDS))

    def test_a_failed_run_leaves_the_table_alone(self):
        self.google.tables["t"] = Table(FIELDS, [OLD])
        self.expect_failure(1, f"{FROM_PIPE} --write replace", "line 6", stdin=json_lines(ROWS) + "{\n")
        self.assertEqual(self.google.tables["t"].rows, [OLD])

    def test_wrong_destinations_are_refused(self):
        self.refuse(2, "--create never", "no table p.d.t")
        self.refuse(2, "--write upsert", "cannot upsert")
        self.google.tables["t"] = Table(FIELDS, kind="VIEW")
        self.refuse(2, "", "p.d.t", "VIEW")
        self.expect_failure(2, "--input - --output bigquery://p/x --table t", "no dataset p.x", "bq mk p:x")
        self.expect_failure(2, "--input - --output bigquery://p/d/t --table t", "bigquery://PROJECT/DATASET")
        self.expect_failure(2, "--input - --output bigquery://p/d", "--table")

    def test_the_panes_of_one_window_can_be_told_apart(self):
        panes = "--agg c=count() --trigger 'repeat(count(1))' --batch-size 1"
        self.refuse(2, f"{panes} --mode accumulating --select c", "`pane`")
        rows = self.load(ROWS[:2], f"{panes} --mode retracting --select c").rows
        self.assertEqual(
            [(row["c"], row["retract"]) for row in rows[:3]], [(1, False), (1, True), (2, False)]
        )


class Faults(TableTest):
    def test_a_lost_answer_loads_nothing_twice(self):
        for pattern in ("datasets", "POST", "PUT", "GET .*/jobs/"):
            self.google.interpose(pattern, lose_the_answer, error(503), lose_the_answer)
        self.google.interpose("PUT", None)
        self.assertEqual(self.load(ROWS).rows, ROWS)

    def test_an_upload_goes_on_from_what_arrived(self):
        rows = numbered(90, padding=100_000)
        self.google.interpose(
            "PUT", lambda request, serve: lose_the_answer(replace(request, body=request.body[:262144]), serve)
        )
        self.assertEqual(self.load(rows).rows, rows)
        starts = [
            request.headers["content-range"].split("-")[0]
            for request in self.google.asked("PUT")
            if request.body
        ]
        self.assertEqual(starts[-2:], ["bytes 262144", f"bytes {262144 + 8 * 2**20}"])

    def test_a_forgotten_upload_is_repeated_only_if_it_made_no_job(self):
        def serve_and_forget(request, serve):
            serve(request)
            return error(410)

        self.google.interpose("PUT", error(404), serve_and_forget)
        self.assertEqual(self.load(ROWS).rows, ROWS)
        self.assertEqual(len(self.google.asked("POST")), 2)

    def test_an_upload_that_ended_in_a_passing_refusal_is_begun_again(self):
        def refuse_for_good(request, _serve):
            upload = self.google.uploads[request.query["upload_id"]]
            upload.reply = error(403, "rateLimitExceeded")
            return upload.reply

        self.google.interpose("PUT", refuse_for_good)
        self.assertEqual(self.load(ROWS, "--google-retry-for 30s").rows, ROWS)

    def test_a_job_that_has_begun_is_waited_for_though_it_is_not_found(self):
        self.google.interpose("GET .*/jobs/", None, error(404, "notFound"))
        self.assertEqual(self.load(ROWS).rows, ROWS)

    def test_a_run_that_loses_sight_of_its_job_names_it(self):
        self.google.interpose("GET .*/jobs/", None, error(401, "authError"))
        said = self.expect_failure(1, FROM_PIPE, "HTTP 401", stdin=json_lines(ROWS))
        self.assertIn(f"The job {next(iter(self.google.jobs))} may load the rows", said)
        self.google.interpose("POST", error(403, "accessDenied"))
        self.assertNotIn("may load", self.expect_failure(1, FROM_PIPE, "HTTP 403", stdin=json_lines(ROWS)))

    def test_a_job_that_fails_by_chance_is_run_again(self):
        self.google.job_errors = [[{"reason": "backendError", "message": "Sorry."}]] * 2
        self.assertEqual(self.load(ROWS).rows, ROWS)
        self.assertEqual([name[-2:] for name in self.google.jobs], ["_1", "_2", "_3"])

    def test_a_failed_job_shows_all_its_errors_and_state_keeps_its_rows(self):
        self.write("in.jsonl", json_lines(ROWS))
        flags = f"--input in.jsonl {TO_TABLE} --state state"
        reasons = [{"reason": "invalid", "message": "First. " * 100}, {"message": "Second.", "location": "n"}]
        self.google.job_errors = [reasons]
        self.expect_failure(1, flags, "p.d.t", "tidemark_", "First. " * 100, "Second. [location: n]", "reset")
        self.rows_of(flags)
        self.assertEqual(self.google.tables["t"].rows, ROWS)


class Restarts(TableTest):
    ROWS = numbered(40)
    JOB = f"--input in.jsonl {TO_TABLE} --write replace --state state --checkpoint-every 0s --batch-size 15"

    def setUp(self):
        super().setUp()
        self.write("in.jsonl", json_lines(self.ROWS))

    def test_rows_are_loaded_once_wherever_the_job_is_killed(self):
        self.rows_of(self.JOB)
        self.assertGreater(len(self.google.jobs), 2)
        for spared in range(2 + 4 * 3):
            for served in (False, True):
                with self.subTest(spared=spared, served=served):
                    shutil.rmtree(self.directory / "state")
                    self.google.tables["t"] = Table(FIELDS, [OLD])
                    self.google.interpose("", *[None] * spared, self.kill(served=served))
                    self.expect_failure(-9, self.JOB)
                    self.rows_of(self.JOB)
                    self.assertEqual(self.google.tables["t"].rows, self.ROWS)
                    self.assertEqual(list((self.directory / "state").glob("bigquery*")), [])

    def test_going_back_to_a_backup_repeats_only_the_loads_that_followed_it(self):
        self.google.interpose("PUT", self.kill(served=False))
        self.expect_failure(-9, self.JOB)
        backed_up = json.loads(self.succeed("tidemark state state --backup backup").stdout)["summary"]["read"]
        self.assertTrue(0 < backed_up < len(self.ROWS))
        self.assertTrue(list((self.directory / "backup").glob("bigquery*")))
        self.rows_of(self.JOB)
        shutil.rmtree(self.directory / "state")
        (self.directory / "backup").rename(self.directory / "state")
        self.assertIn("going back to a backup", self.succeed(f"tidemark run {self.JOB}").stderr)
        self.assertEqual(self.google.tables["t"].rows, self.ROWS + self.ROWS[backed_up:])

    def test_a_live_job_replaces_no_rows_and_goes_on_with_its_own(self):
        live = f"--input in.jsonl --follow {TO_TABLE} --write replace --checkpoint-every 0s --state"
        self.google.tables["t"] = Table(FIELDS)
        self.google.interpose("PUT", self.kill(served=True))
        self.expect_failure(-9, f"{live} state")
        self.assertEqual(self.google.tables["t"].rows, self.ROWS)

        # A run that is not refused ends at its first load too.
        with (self.directory / "in.jsonl").open("a") as file:
            file.write(json_lines([OLD]))
        self.google.interpose("PUT", self.kill(served=True))
        self.expect_failure(2, f"{live} stale", "p.d.t may hold rows", "--write append")
        self.assertEqual(self.google.tables["t"].rows, self.ROWS)
        self.expect_failure(-9, f"{live} state")
        self.assertEqual(self.google.tables["t"].rows, [*self.ROWS, OLD])

    def test_checkpoints_are_rare_unless_asked_for(self):
        self.rows_of(f"--input in.jsonl {TO_TABLE} --state state --rate 25")
        self.assertEqual(len(self.google.jobs), 1)

    def test_a_live_job_is_warned_of_the_daily_limit(self):
        live = f"tidemark graph --input in.jsonl --follow {TO_TABLE} --state state"
        self.assertIn("1,500 a day", self.succeed(f"{live} --checkpoint-every 30s").stderr)
        self.assertEqual(self.succeed(f"{live} --checkpoint-every 1m").stderr, "")

    def test_a_job_that_a_restart_does_not_yet_see_is_not_run_again(self):
        self.google.interpose("PUT", None, self.kill(served=True))
        self.expect_failure(-9, self.JOB)
        self.google.interpose("GET .*/jobs/", error(404))
        self.rows_of(self.JOB)
        self.assertEqual(self.google.tables["t"].rows, self.ROWS)

    def test_rows_that_are_missing_from_the_state_are_not_passed_over(self):
        self.google.interpose("POST", self.kill(served=False))
        self.expect_failure(-9, self.JOB)
        for spool in (self.directory / "state").glob("bigquery*"):
            spool.unlink()
        self.expect_failure(1, self.JOB, "is gone")

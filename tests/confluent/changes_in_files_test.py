"""What each kind of change does to a table, and what a table can feed. The changes are lines of JSON."""

import json
from decimal import Decimal
from typing import Any

from debezium import (
    START,
    UNAVAILABLE,
    enveloped,
    event,
    in_base64,
    logical,
    query,
    struct,
    unscaled,
    user,
    wait_until_equal,
)
from lines import records_in
from registry import Json
from support import ConfluentTest

TABLE = "--input changes.jsonl --changes debezium --primary-key id"
UPSERTS = "--input changes.jsonl --changes upsert --primary-key id"

HISTORY = [
    event("r", 0, user(1, "AT")),
    event("r", 0, user(2, "AT")),
    event("c", 1, user(3, "DE")),
    event("u", 2, user(1, "FR")),
    event("d", 3, before={"id": 3, "country": ""}),
]


class FileTest(ConfluentTest):
    def given(self, *records: Any) -> None:
        self.write("changes.jsonl", "".join(json.dumps(each) + "\n" for each in records))

    def log(self, flags: str = TABLE, columns: str = "id,country") -> list[str]:
        """Such as `+1 AT` for a row, and `-1 AT` for its retraction."""
        rows = self.rows_of(" --select ".join([flags, *columns.split(",")]))
        return [("-" if row.pop("retract") else "+") + " ".join(map(str, row.values())) for row in rows]

    def results(self, flags: str, *columns: str) -> list[tuple[Any, ...]]:
        return [tuple(row[name] for name in columns) for row in self.rows_of(flags)]


class EventsTest(FileTest):
    def test_an_update_retracts_the_stored_row(self) -> None:
        self.given(*HISTORY)
        self.assertEqual(self.log(), ["+1 AT", "+2 AT", "+3 DE", "-1 AT", "+1 FR", "-3 DE"])

    def test_what_changes_no_row_is_filtered(self) -> None:
        note = {"op": "m", "source": {"ts_ms": START}, "message": {"prefix": "audit", "content": "YQ=="}}
        unknown = event("d", 2, before={"id": 9})
        same = event("u", 3, user(1, "AT"))
        self.given(event("c", 1, user(1, "AT")), note, unknown, None, same, {"schema": None, "payload": None})
        self.assertEqual(self.log(f"{TABLE} --summary summary.json"), ["+1 AT"])
        summary = json.loads((self.directory / "summary.json").read_text())
        self.assertEqual([summary[each] for each in ("read", "accepted", "filtered", "bad")], [6, 1, 5, 0])

    def test_changes_apply_in_the_order_of_the_log(self) -> None:
        changes = [
            event("c", 90_000, user(1, "AT")),
            event("u", 5, user(1, "DE")),
            event("c", 1, user(2, "FR")),
        ]
        for offset, change in enumerate(changes):
            change["source"]["lsn"] = offset
        self.given(*changes)
        self.assertEqual(self.log(f"{TABLE} --watermark-delay 0s"), ["+1 AT", "-1 AT", "+1 DE", "+2 FR"])

    def test_repeats_after_a_restart_are_passed_over(self) -> None:
        self.given(*HISTORY)
        once = self.log()
        later = [event("u", 4, user(1, "IT")), event("u", 5, user(1, "ES"))]
        self.given(*HISTORY, *later, *HISTORY[2:], *later)
        self.assertEqual(self.log(), [*once, "-1 FR", "+1 IT", "-1 IT", "+1 ES"])

    def test_repeats_from_other_databases(self) -> None:
        logs: list[list[Json]] = [
            [{"file": "bin.999999", "pos": 900}, {"file": "bin.1000000", "pos": 4}],
            [{"commit_lsn": "00000027:00000758:0005"}, {"commit_lsn": "00000027:00000ac0:0002"}],
        ]
        for positions in logs:
            changes = [event("u", 1, user(1, "AT")), event("u", 2, user(1, "DE"))]
            for change, position in zip(changes, positions, strict=True):
                change["source"] = {"ts_ms": change["source"]["ts_ms"]} | position
            self.given(*changes, *changes)
            self.assertEqual(self.log(), ["+1 AT", "-1 AT", "+1 DE"])

    def test_a_log_that_starts_anew_is_no_repeat(self) -> None:
        restored = event("u", 2, user(1, "DE"))
        restored["source"]["lsn"] = 1
        self.given(event("c", 1, user(1, "AT")), restored)
        self.assertEqual(self.log(), ["+1 AT", "-1 AT", "+1 DE"])

    def test_a_changed_primary_key(self) -> None:
        moved = [event("d", 2, before={"id": 1}), event("c", 2, user(2, "AT"))]
        self.given(event("c", 1, user(1, "AT")), *moved, event("u", 3, user(3, "AT"), user(2, "AT")))
        self.assertEqual(self.log(), ["+1 AT", "-1 AT", "+2 AT", "-2 AT", "+3 AT"])

    def test_truncation(self) -> None:
        emptied = {"op": "t", "source": event("t", 5)["source"]}
        newer, older = event("c", 6, user(2, "DE")), event("c", 4, user(3, "FR"))
        self.given(event("c", 1, user(1, "AT")), newer, emptied, older, event("c", 7, user(1, "IT")))
        for threads in (1, 3):
            self.assertEqual(self.log(f"{TABLE} --threads {threads}"), ["+1 AT", "+2 DE", "-1 AT", "+1 IT"])

    def test_truncation_among_a_snapshot_and_its_own_transaction(self) -> None:
        emptied, reloaded = event("t", 5), event("c", 5, user(1, "AT"))
        reloaded["source"]["lsn"] += 1
        self.given(reloaded, event("r", 9, user(2, "DE")), emptied, event("r", 0, user(3, "FR")))
        self.assertEqual(self.log(), ["+1 AT", "+2 DE"])

    def test_a_transaction_that_a_snapshot_missed_is_no_repeat(self) -> None:
        self.given(event("r", 5, user(1, "AT")), event("u", 4, user(1, "DE")))
        self.assertEqual(self.log(), ["+1 AT", "-1 AT", "+1 DE"])

    def test_unchanged_toast_values(self) -> None:
        known = {
            "id": 1,
            "n": 1,
            "bio": "long",
            "photo": "AAEC",
            "tags": ["a"],
            "scores": [1],
            "kv": {"a": "b"},
        }
        left_out = {
            "bio": UNAVAILABLE,
            "photo": in_base64(UNAVAILABLE.encode()),
            "tags": [UNAVAILABLE],
            "scores": list(UNAVAILABLE.encode()),
            "kv": {UNAVAILABLE: UNAVAILABLE},
        }
        self.given(event("c", 1, known), event("u", 2, {"id": 1, "n": 2} | left_out))
        self.assertEqual(self.rows_of(TABLE)[-1], known | {"n": 2, "retract": False})

        self.given(event("u", 2, {"id": 1, "bio": UNAVAILABLE}))
        outcome = self.run_job(TABLE)
        self.assertEqual(records_in(outcome.stdout), [{"id": 1, "bio": None, "retract": False}])
        self.assertIn("REPLICA IDENTITY FULL", outcome.stderr)

    def test_flattened_records(self) -> None:
        row = {"id": 1, "op": "add", "__source_ts_ms": START}
        self.given(row | {"__deleted": "false"}, row | {"op": None, "__deleted": "true"})
        self.assertEqual(self.rows_of(TABLE), [row | {"retract": False}, row | {"retract": True}])
        self.assertEqual(self.log(columns="_time")[0], "+2025-06-15T15:06:40.000Z")

    def test_upserts_need_no_times(self) -> None:
        rows = [
            {"id": 1, "shop": "a", "n": 1},
            {"id": 1, "shop": "b", "n": 2},
            {"id": "1", "shop": "a", "n": 3},
        ]
        self.given(*rows, {"id": 1, "shop": "b", "__deleted": True})
        log = self.log(f"{UPSERTS} --primary-key shop", "shop,n")
        self.assertEqual(log, ["+a 1", "+b 2", "-a 1", "+a 3", "-b 2"])

    def test_a_row_keeps_its_time_and_place(self) -> None:
        self.given(event("c", 1, {"id": 1, "at": 1_700_000_000}), event("d", 2, before={"id": 1}))
        for flags, time in (("", "2025-06-15T15:06:41.000Z"), ("--time at", "2023-11-14T22:13:20.000Z")):
            self.assertEqual(self.log(f"{TABLE} {flags}", "_line,_time"), [f"+1 {time}", f"-1 {time}"])

    def test_bad_changes_have_their_place_and_reason(self) -> None:
        for change, reason in (
            (event("x", 1, user(1, "AT")), "not one of Debezium's c, r, u, d, t and m"),
            (event("u", 1), "have the connector capture whole rows"),
            (event("c", 1, {"Id": 1}), 'no value for "id", which is in its primary key; did you mean "Id"?'),
            (event("d", 1), 'no key that holds the field "id"'),
        ):
            self.given(HISTORY[0], change)
            self.expect_failure(1, TABLE, "changes.jsonl, line 2", reason)


class StepsTest(FileTest):
    def test_a_count_goes_down(self) -> None:
        self.given(*HISTORY)
        counts = self.results(f"{TABLE} --key country --agg n=count()", "country", "n")
        self.assertEqual(counts, [("AT", 1), ("FR", 1)])

    def test_a_move_within_a_group_shows_no_dip(self) -> None:
        self.given(*HISTORY)
        firing = "--trigger repeat(count(1)) --mode accumulating --on-time non-empty"
        panes = self.results(f"{TABLE} --agg n=count() {firing}", "n")
        self.assertEqual(panes, [(1,), (2,), (3,), (3,), (2,)])

    def test_aggregates_that_subtract_and_those_that_do_not(self) -> None:
        prices = [0.1, 0.2, 7, 0.1, 5]
        changes = [event("c", i, {"id": i, "price": price}) for i, price in enumerate(prices)]
        self.given(*changes, event("d", 8, before={"id": 4}), event("d", 9, before={"id": 3}))
        sums = "--agg s=sum(price) --agg n=count_if(price>1) --agg m=avg(price) --agg d=stddev(price)"
        subtracted = self.results(f"{TABLE} {sums}", *"snmd")
        self.assertEqual(subtracted[0][:2], (7.3, 1))
        kept = self.results(f"{TABLE} {sums} --agg x=max(price) --agg l=last(price)", *"snmdxl")
        self.assertEqual(kept, [(*subtracted[0], 7, 7)])

    def test_a_row_leaves_a_filter(self) -> None:
        self.given(*HISTORY)
        flags = f"""{TABLE} --derive land=lower(country) --where "land = 'at'" """
        self.assertEqual(self.log(flags, "id,land"), ["+1 at", "+2 at", "-1 at"])

    def test_a_job_file_mirrors_and_ranks(self) -> None:
        self.given(*HISTORY, event("c", 4, user(4, "FR")))
        job = {
            "sources": {"users": {"input": "changes.jsonl", "changes": "debezium", "primary-key": "id"}},
            "steps": {"top": {"from": "users", "key": "country", "agg": "n=count()", "top": 1, "by": "n"}},
            "sinks": {
                name: {"from": source, "output": "sqlite://out.db", "table": name}
                for name, source in (("mirror", "users"), ("best", "top"))
            },
        }
        self.write("job.yaml", json.dumps(job))
        self.run_job("job.yaml")
        database = self.directory / "out.db"
        self.assertEqual(
            query(database, "SELECT * FROM mirror ORDER BY 1"), [(1, "FR"), (2, "AT"), (4, "FR")]
        )
        self.assertEqual(query(database, "SELECT country, n FROM best"), [("FR", 2)])

    def test_each_incremental_run_leaves_current_counts(self) -> None:
        flags = f"{TABLE} --incremental --watermark-delay 1m --state state --key country --agg n=count()"
        for end, counts in ((3, [("AT", 2), ("DE", 1)]), (5, [("AT", 1), ("FR", 1)])):
            with (self.directory / "changes.jsonl").open("a") as file:
                file.writelines(json.dumps(each) + "\n" for each in HISTORY[0 if end == 3 else 3 : end])
            self.run_job(f"{flags} --output sqlite://out.db --table counts")
            self.assertEqual(
                query(self.directory / "out.db", "SELECT country, n FROM counts ORDER BY 1"), counts
            )

    def test_incremental_totals_can_be_finished(self) -> None:
        for name, more in (("counts", ""), ("top", "--top 2 --by n")):
            with self.subTest(name):
                totals = f"--key country --agg n=count() {more} --output sqlite://out.db --table {name}"
                flags = f"{TABLE} --watermark-delay 1m --state {name} {totals}"
                self.given(*HISTORY[:3])
                self.run_job(f"{flags} --incremental")
                with (self.directory / "changes.jsonl").open("a") as file:
                    file.writelines(json.dumps(each) + "\n" for each in HISTORY[3:])
                self.expect_failure(2, f"{flags} --trigger repeat(count(2))", "its trigger was")
                self.run_job(flags)
                rows = query(self.directory / "out.db", f"SELECT country, n FROM {name} ORDER BY 1")
                self.assertEqual(rows, [("AT", 1), ("FR", 1)])

    def test_live_totals_can_be_finished_while_a_result_waits(self) -> None:
        self.given(*HISTORY[:3])
        totals = "--key country --agg n=count() --output sqlite://out.db --table counts"
        flags = f"{TABLE} --watermark-delay 1m --state state --checkpoint-every 10ms {totals}"
        self.run_job(f"{flags} --incremental")
        with (self.directory / "changes.jsonl").open("a") as file:
            file.writelines(json.dumps(each) + "\n" for each in HISTORY[3:])

        def records_read() -> int:
            process = self.start("state state")
            report = process.communicate()[0]
            return int(json.loads(report)["summary"]["read"]) if process.returncode == 0 else 0

        job = self.start(f"run {flags} --follow")
        wait_until_equal(records_read, len(HISTORY))
        job.kill()
        job.communicate()
        self.run_job(flags)
        rows = query(self.directory / "out.db", "SELECT country, n FROM counts ORDER BY 1")
        self.assertEqual(rows, [("AT", 1), ("FR", 1)])

    def test_incremental_totals_replay_to_the_same_panes(self) -> None:
        self.given(*HISTORY)
        totals = "--changes debezium --primary-key id --watermark-delay 1m --key country --agg n=count()"
        ran = self.rows_of(f"--input changes.jsonl {totals} --incremental --state state --record run.rec")
        self.assertEqual(len(ran), 8)
        self.assertEqual(self.rows_of(f"--input run.rec {totals}"), ran)

    def test_a_profile_has_the_times_of_the_changes(self) -> None:
        self.given(
            event("c", 10, user(1, "AT")),
            event("d", 11, before={"id": 1}),
            None,
            event("c", 4, user(2, "DE")),
        )
        report = json.loads(self.finish(self.start(f"profile {TABLE} --json")).stdout)
        self.assertEqual(
            (report["records"], report["out_of_order"], report["behind_ms"]["max"]), (3, 1, 7000)
        )

    def test_a_misspelt_field_is_warned_of(self) -> None:
        self.given(*HISTORY)
        warning = self.run_job(f"{TABLE} --key contry --agg count()").stderr
        self.assertIn('no field "contry"; did you mean "country"?', warning)

    def test_refusals(self) -> None:
        self.given(*HISTORY)
        for flags, reason in (
            ("--input changes.jsonl --changes debezium", "name its fields with --primary-key"),
            ("--input changes.jsonl --primary-key id", "add --changes"),
            (f"{TABLE} --window fixed:1m --agg count()", "a table cannot be put in the windows"),
            (f"{TABLE} --dedupe id --dedupe-within 1m", "cannot take a table"),
            (f"{TABLE} --time-range 2020-01-01..", "would drop changes"),
            (f"{TABLE} --select country --output sqlite://out.db --table t", "has no key"),
            (f"{UPSERTS} --select _time", "name its field with --time"),
            (f"{TABLE} --runner flink", "the Flink runner has no --changes"),
        ):
            with self.subTest(flags):
                self.expect_failure(2, flags, reason)

    def test_state_is_refused_another_primary_key(self) -> None:
        self.given(*HISTORY)
        rest = "--incremental --watermark-delay 1m --state state --output out.jsonl"
        self.run_job(f"{TABLE} {rest}")
        self.expect_failure(2, f"{TABLE} --primary-key country {rest}", "primary key")

    def test_totals_never_start_midway_through_a_table(self) -> None:
        self.given(*HISTORY)
        table = f"{TABLE} --incremental --watermark-delay 1m --state state"
        totals = "--agg n=count() --output sqlite://out.db --table totals"
        self.run_job(f"{table} {totals} --where id>1")
        self.expect_failure(2, f"{table} {totals} --where id>0", "its filter was (id>1), and is now (id>0)")
        self.expect_failure(2, f"{table} {totals} --reset-step aggregate", "without the rows that 'table'")
        self.expect_failure(2, f"{table} {totals} --where id>1 --reset-step table", "Reset that source")
        self.run_job(f"{table} {totals} --reset-step read --reset-step aggregate --reset-step write")
        self.assertEqual(query(self.directory / "out.db", "SELECT n FROM totals"), [(2,)])


DECIMAL = "org.apache.kafka.connect.data.Decimal"
VARIABLE = struct(scale="int32", value="bytes") | {"name": "io.debezium.data.VariableScaleDecimal"}
DAY = logical("int32", "io.debezium.time.Date")

# A schema, what the converter writes for it, and what that is read as.
TYPES: list[tuple[Json, Any, Any]] = [
    (logical("bytes", DECIMAL, scale="2"), in_base64(unscaled(-1999)), Decimal("-19.99")),
    (logical("bytes", DECIMAL, scale="4"), in_base64(unscaled(10**25 + 1)), Decimal(f"{10**21}.0001")),
    (logical("bytes", DECIMAL, scale="-2"), in_base64(unscaled(128)), 12_800),
    (logical("bytes", DECIMAL, scale="2"), 1.25, Decimal("1.25")),
    (logical("bytes", DECIMAL, scale="2"), None, None),
    (VARIABLE, {"scale": 3, "value": in_base64(unscaled(3141))}, Decimal("3.141")),
    (logical("int32", "org.apache.kafka.connect.data.Date"), 20_000, "2024-10-04"),
    (logical("int32", "org.apache.kafka.connect.data.Time"), 3_723_004, "01:02:03.004"),
    (logical("int64", "org.apache.kafka.connect.data.Timestamp"), START, "2025-06-15T15:06:40.000Z"),
    (DAY, -1, "1969-12-31"),
    (logical("int32", "io.debezium.time.Time"), 86_400_000, "24:00:00.000"),
    (logical("int64", "io.debezium.time.MicroTime"), -3_020_399_000_000, "-838:59:59.000000"),
    (logical("int64", "io.debezium.time.NanoTime"), 1, "00:00:00.000000001"),
    (logical("int64", "io.debezium.time.Timestamp"), START, "2025-06-15T15:06:40.000"),
    (logical("int64", "io.debezium.time.MicroTimestamp"), START * 1000 + 7, "2025-06-15T15:06:40.000007"),
    (logical("int64", "io.debezium.time.MicroTimestamp"), 9_223_372_036_825_200_000, "infinity"),
    (logical("int64", "io.debezium.time.NanoTimestamp"), -1, "1969-12-31T23:59:59.999999999"),
    (logical("string", "io.debezium.time.ZonedTimestamp"), "2025-01-01T00:00:00Z", "2025-01-01T00:00:00Z"),
    ({"type": "bytes"}, "/wA=", {"base64": "/wA="}),
    ({"type": "array", "items": DAY}, [0, None], ["1970-01-01", None]),
    ({"type": "map", "keys": {"type": "string"}, "values": DAY}, {"a": 1}, {"a": "1970-01-02"}),
    ({"type": "map", "keys": {"type": "int32"}, "values": DAY}, [[7, 1]], {"7": "1970-01-02"}),
]


class EnvelopeTest(FileTest):
    def test_logical_types(self) -> None:
        schema = struct(id="int32", **{f"c{i}": each[0] for i, each in enumerate(TYPES)})
        row = {"id": 1} | {f"c{i}": each[1] for i, each in enumerate(TYPES)}
        read = {"id": 1} | {f"c{i}": each[2] for i, each in enumerate(TYPES)}
        self.given(enveloped(schema, event("c", 1, row)))
        self.assertEqual(
            json.loads(self.run_job(TABLE).stdout, parse_float=Decimal), read | {"retract": False}
        )
        self.given({"schema": schema, "payload": row})
        outcome = self.run_job("--input changes.jsonl --envelope connect")
        self.assertEqual(json.loads(outcome.stdout, parse_float=Decimal), read)

    def test_plain_records_have_windows(self) -> None:
        at = logical("int64", "org.apache.kafka.connect.data.Timestamp")
        schema = struct(at=at, price=logical("bytes", DECIMAL, scale="2"))
        sales = [{"at": START + 30_000 * i, "price": in_base64(unscaled(110))} for i in range(3)]
        self.given(*({"schema": schema, "payload": sale} for sale in sales))
        flags = "--input changes.jsonl --envelope connect --time at --window fixed:1m --agg s=sum(price)"
        self.assertEqual(self.results(flags, "s"), [(1.1,), (2.2,)])

    def test_an_envelope_stays_shut_unless_asked(self) -> None:
        self.given({"schema": struct(day=DAY), "payload": {"day": 1}})
        self.assertEqual(self.rows_of("--input changes.jsonl --select payload.day"), [{"payload.day": 1}])

    def test_a_value_that_belies_its_schema_is_bad(self) -> None:
        for scale, value, reason in (
            ("2", "1.5", "not base64"),
            ("x", "AA==", "scale"),
            ("9999", "AA==", "beyond"),
        ):
            self.given(
                {"schema": struct(price=logical("bytes", DECIMAL, scale=scale)), "payload": {"price": value}}
            )
            self.expect_failure(1, "--input changes.jsonl --envelope connect", "line 1", reason)

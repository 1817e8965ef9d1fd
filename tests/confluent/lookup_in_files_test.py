"""Lookups in sources and steps, on files."""

import json
from typing import Any

from debezium import START, event, query, user
from lines import records_in
from registry import Json
from support import ConfluentTest

IN_ORDER = {"time": "t", "time-format": "s", "watermark-delay": "0s"}
USERS = [
    {"t": 10, "id": 1, "country": "AT"},
    {"t": 10, "id": 2, "country": "DE"},
    {"t": 20, "id": 1, "country": "FR"},
]


class LookupTest(ConfluentTest):
    def source(self, name: str, records: list[Json], **options: Any) -> Json:
        self.write(f"{name}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
        return {"input": f"{name}.jsonl"} | IN_ORDER | options

    def write_job(self, sources: Json, steps: Json, **sink: Any) -> None:
        job = {"sources": sources, "steps": steps, "sinks": {"out": {"from": "out"} | sink}}
        self.write("job.yaml", json.dumps(job))

    def write_lookup(self, clicks: list[Json], users: list[Json], lookup: Json, **step: Any) -> None:
        sources = {"clicks": self.source("clicks", clicks), "users": self.source("users", users)}
        lookup = {"from": "users", "on": "user = id"} | lookup
        self.write_job(sources, {"out": {"from": "clicks", "lookup": lookup} | step})

    def rows(self) -> list[Json]:
        rows = self.rows_of("job.yaml --threads 3")
        self.assertEqual(self.rows_of("job.yaml --threads 1 --batch-size 1"), rows)
        return rows

    def values(self) -> list[tuple[Any, ...]]:
        return [tuple(row.values()) for row in self.rows()]


class Columns(LookupTest):
    def test_a_record_gains_the_columns_of_its_time_or_nulls(self) -> None:
        clicks: list[Json] = [{"t": t, "user": user} for t, user in ((9, 1), (19, 1), (20, 1), (21, 3))]
        self.write_lookup([*clicks, {"t": 22, "user": None}], USERS, {})
        rows = sorted(self.rows(), key=lambda row: row["t"])
        self.assertEqual([row["country"] for row in rows], [None, "AT", "FR", None, None])
        self.assertEqual(rows[1], {"t": 19, "user": 1, "country": "AT"})

    def test_a_prefix_and_a_list_of_columns(self) -> None:
        clicks = [{"t": 25, "user": 1, "u_agent": "x"}]
        self.write_lookup(clicks, USERS, {"prefix": "u_"}, select=["u_agent", "u_country", "u_t"])
        self.assertEqual(self.values(), [("x", "FR", 20)])
        self.write_lookup(clicks, USERS, {"prefix": "u_", "add": ["id"]})
        self.assertEqual(self.rows(), [clicks[0] | {"u_id": 1}])

    def test_the_rows_of_a_change_stream_tell_their_own_columns(self) -> None:
        sources = {
            "clicks": self.source("clicks", [{"t": 15, "user": 1, "page": "/"}, {"t": 16, "user": 9}]),
            "users": self.source("users", USERS, changes="upsert", **{"primary-key": "id"}),
        }
        step = {"from": "clicks", "lookup": {"from": "users", "on": "user = id"}}
        self.write_job(sources, {"out": step | {"select": ["t", "page", "country"]}})
        self.assertEqual(self.values(), [(15, "/", "AT"), (16, None, None)])
        self.write_job(sources, {"out": step})
        self.assertEqual(
            self.rows(),
            [{"t": 15, "user": 1, "page": "/", "country": "AT"}, {"t": 16, "user": 9, "country": None}],
        )

    def test_a_record_without_a_row_gains_the_columns_of_debeziums_rows(self) -> None:
        now = START // 1000
        self.source("users", [event("d", 0, before={"id": 5}), event("c", 1, user(1, "AT"))])
        sources = {
            "clicks": self.source("clicks", [{"t": now + 2, "user": 9}, {"t": now + 3, "user": 1}]),
            "users": {"input": "users.jsonl", "changes": "debezium", "primary-key": "id"},
        }
        step = {"from": "clicks", "lookup": {"from": "users", "on": "user = id"}}
        self.write_job(sources, {"out": step}, **{"output-format": "csv"})
        lines = self.run_job("job.yaml").stdout.splitlines()
        self.assertEqual(lines, ["t,user,country", f"{now + 2},9,", f"{now + 3},1,AT"])

    def test_several_lookups_follow_an_explode_and_each_other(self) -> None:
        self.write("currencies.csv", "country,currency\nAT,old\nFR,new\n")
        rates = [{"t": 0, "code": "old", "rate": 2}, {"t": 0, "code": "new", "rate": 3}]
        sources = {
            "orders": self.source("orders", [{"t": 15, "users": [1]}, {"t": 25, "users": [1, 2]}]),
            "users": self.source("users", USERS),
            "rates": self.source("rates", [*rates, {"t": 24, "code": "new", "rate": 5}]),
        }
        lookups = [
            {"from": "users", "on": "user = id"},
            {"input": "currencies.csv", "on": "country", "add": "currency"},
            {"from": "rates", "on": "lower(currency) = code"},
        ]
        step = {"from": "orders", "explode": "user=users", "lookup": lookups, "derive": "price=10 * rate"}
        self.write_job(sources, {"out": step | {"select": ["t", "user", "price"]}})
        self.assertEqual(sorted(self.values()), [(15, 1, 20), (25, 1, 50), (25, 2, None)])

    def test_the_results_of_windows_as_a_table(self) -> None:
        trades = [{"t": t, "code": "a", "price": t} for t in (1, 3, 12, 25)]
        means = {"from": "trades", "key": "code", "window": "fixed:10s", "agg": "usual=mean(price)"}
        out = {"from": "trades", "lookup": {"from": "means", "on": "code"}, "select": ["price", "usual"]}
        self.write_job({"trades": self.source("trades", trades)}, {"means": means, "out": out})
        self.assertEqual(self.values(), [(1, None), (3, None), (12, 2), (25, 12)])

    def test_a_batch_is_read_first_in_whatever_order_it_is(self) -> None:
        sources = {
            "clicks": self.source("clicks", [{"t": 15, "user": 1}, {"t": 25, "user": 1}]),
            "users": self.source("users", USERS[::-1]),
        }
        del sources["users"]["watermark-delay"]
        out = {"from": "clicks", "lookup": {"from": "users", "on": "user = id"}, "select": "country"}
        self.write_job(sources, {"out": out})
        self.assertEqual(self.values(), [("AT",), ("FR",)])

    def test_mistakes_have_their_places(self) -> None:
        clicks = [{"t": 15, "user": 1}]
        for lookup, parts in (
            ({"from": "usres"}, ["lookup.from", 'did you mean "users"']),
            ({"from": "out"}, ["in a circle"]),
            ({"input": "users.jsonl"}, ["remove input or from"]),
            ({"on": "user = di"}, ["lookup.on", '"di"']),
            ({"add": ["contry"]}, ["lookup.add", 'did you mean "country"']),
        ):
            with self.subTest(lookup):
                self.write_lookup(clicks, USERS, lookup)
                self.expect_failure(2, "job.yaml", *parts)


class Lateness(LookupTest):
    def write_straggler(self, **step: Any) -> None:
        """The last click needs a row that was replaced ten seconds before the watermark."""
        clicks = [{"t": t, "user": user} for t, user in ((30, 2), (15, 2), (15, 1))]
        self.write_lookup(clicks, USERS, {}, **step)

    def test_a_record_whose_row_is_gone_is_late(self) -> None:
        self.write_straggler(select=["t", "country"], **{"late-output": "late.jsonl"})
        self.assertEqual(self.values(), [(30, "DE"), (15, "DE")])
        [late] = records_in((self.directory / "late.jsonl").read_text())
        self.assertEqual((late["t"], late["user"], late["_watermark"]), (15, 1, "1970-01-01T00:00:30.000Z"))
        self.run_job("job.yaml --summary summary.json")
        summary = json.loads((self.directory / "summary.json").read_text())
        self.assertEqual((summary["read"], summary["accepted"], summary["late"]), (6, 5, 1))

    def test_lateness_keeps_the_row(self) -> None:
        self.write_straggler(select=["t", "country"], lateness="15s")
        self.assertIn((15, "AT"), self.values())

    def test_a_window_that_is_still_open_keeps_the_row(self) -> None:
        self.write_straggler(key="country", window="fixed:1m", agg="n=count()", select=["country", "n"])
        self.assertEqual(self.values(), [("AT", 1), ("DE", 2)])


class State(LookupTest):
    def write_incremental(self, users: list[Json], clicks: list[Json], out: Json) -> None:
        sources = {
            "clicks": self.source("clicks", clicks, incremental=True),
            "users": self.source("users", users, incremental=True),
        }
        self.write_job(sources, {"out": {"from": "clicks"} | out}, output="out.jsonl")

    def append(self, name: str, record: Json) -> None:
        with (self.directory / f"{name}.jsonl").open("a") as file:
            file.write(json.dumps(record) + "\n")

    def test_old_versions_are_freed(self) -> None:
        sizes = []
        for count in (200, 5000):
            users = [{"t": t, "id": t % 10, "country": "AT"} for t in range(count)]
            clicks = [{"t": t, "user": 0} for t in range(count)]
            self.write_incremental(users, clicks, {"lookup": {"from": "users", "on": "user = id"}})
            # The stored bytes would include what earlier checkpoints have left, until that is compacted.
            flags = f"--state state{count} --checkpoint-every 1h --set sinks.out.output=out{count}.jsonl"
            self.run_job(f"job.yaml {flags}")
            report = json.loads(self.finish(self.start(f"state state{count}")).stdout)
            [step] = [each for each in report["steps"] if each["name"] == "out.lookup"]
            self.assertEqual(step["keys"], 10)
            sizes.append(step["bytes"])
        self.assertLess(sizes[1], 2 * sizes[0])

    def test_a_quiet_table_does_not_hold_up_incremental_runs(self) -> None:
        clicks = [{"t": t, "user": 1} for t in (50, 60)]
        self.write_incremental(USERS, clicks, {"lookup": {"from": "users", "on": "user = id"}})

        def run() -> list[tuple[int, str]]:
            self.run_job("job.yaml --state state")
            rows = records_in((self.directory / "out.jsonl").read_text())
            return [(row["t"], row["country"]) for row in rows]

        self.assertEqual(run(), [(50, "FR")])
        self.append("users", {"t": 60, "id": 1, "country": "IT"})
        self.append("clicks", {"t": 70, "user": 1})
        self.assertEqual(run(), [(50, "FR"), (60, "IT")])

    def test_records_wait_through_a_change_of_the_fields_that_are_used(self) -> None:
        clicks = [{"t": t, "user": 1, "page": f"/{t}", "ad": {"id": t}} for t in (50, 60)]
        lookup = {"from": "users", "on": "user = id", "add": "country"}
        self.write_incremental(USERS, clicks, {"lookup": lookup, "select": ["_line", "page", "t", "country"]})
        self.run_job("job.yaml --state state")

        self.append("clicks", {"t": 70, "user": None, "ad": {"id": 70}})
        self.append("clicks", {"t": 80, "user": 1})
        select = "--set steps.out.select=[_line,ad.id,t,country]"
        self.run_job(f"job.yaml --state state {select}")
        rows = records_in((self.directory / "out.jsonl").read_text())
        self.assertEqual(
            sorted(tuple(row.values()) for row in rows),
            [(1, "/50", 50, "FR"), (2, 60, 60, "FR"), (3, 70, 70, None)],
        )
        self.expect_failure(2, "job.yaml --state state --set steps.out.select=[_file,t]", "_file")

    def test_an_incremental_run_replays_to_the_same(self) -> None:
        clicks = [{"t": t, "user": user} for t, user in ((50, 1), (60, 2), (55, 2), (15, 1), (70, 1))]
        sources = {"clicks": self.source("clicks", clicks), "users": self.source("users", USERS)}
        step = {"from": "clicks", "lookup": {"from": "users", "on": "user = id"}, "select": ["t", "country"]}
        recorded = {
            name: each | {"incremental": True, "record": f"{name}.rec"} for name, each in sources.items()
        }
        self.write_job(recorded, {"out": step})
        ran = [tuple(row.values()) for row in self.rows_of("job.yaml --state state")]
        self.assertEqual(ran, [(50, "FR"), (55, "DE"), (60, "DE")])
        self.write_job(
            {name: each | {"input": f"{name}.rec"} for name, each in sources.items()}, {"out": step}
        )
        # The end of a recording lets go of what still waits.
        self.assertEqual(self.values(), [*ran, (70, "FR")])

    def write_orders(self, orders: list[Json], step: Json, **options: Any) -> None:
        table = {"changes": "upsert", "primary-key": "order"}
        sources = {
            "orders": self.source("orders", orders, **table, **options),
            "users": self.source("users", USERS, **options),
        }
        lookup = {"from": "users", "on": "user = id", "add": "country"}
        out = {"from": "orders", "lookup": lookup, "lateness": "1d"} | step
        self.write_job(sources, {"out": out}, output="sqlite://out.db", table="out")

    def test_a_row_that_comes_back_with_an_old_time_follows_its_retraction(self) -> None:
        first = {"t": 15, "order": 1, "user": 1}
        gone = first | {"t": 30, "__deleted": True}
        self.write_orders([first, gone, {"t": 9000, "order": 2, "user": 2}, first], {}, incremental=True)
        # The orders are all read while the table is still behind the delete.
        self.run_job("job.yaml --state state --set sources.users.watermark-delay=1d")
        rows = query(self.directory / "out.db", 'SELECT "order", country FROM out WHERE "order" = 1')
        self.assertEqual(rows, [(1, "FR")])

    def test_a_lookup_never_starts_midway_through_records_that_change(self) -> None:
        self.write_orders([{"t": 15, "order": 1, "user": 1}], {}, incremental=True)
        self.run_job("job.yaml --state state")
        resets = "job.yaml --state state --reset-step out.lookup --reset-step users"
        self.expect_failure(2, resets, "without the rows that 'orders.table' already has")
        self.run_job(f"{resets} --reset-step orders --reset-step out.write")
        self.assertEqual(query(self.directory / "out.db", 'SELECT "order", country FROM out'), [(1, "AT")])

    def test_a_lookup_never_starts_with_part_of_its_table(self) -> None:
        users = [*USERS, {"t": 99, "id": 3, "country": "IT"}]
        clicks = [{"t": 25, "user": 2}]
        lookup = {"from": "users", "on": "user = id", "add": "country"}
        self.write_incremental(users, clicks, {"lookup": lookup})
        self.run_job("job.yaml --state state")

        self.append("clicks", {"t": 26, "user": 1})
        changed = "job.yaml --state state --set steps.out.derive=x=1"
        self.expect_failure(
            2, f"{changed} --reset-step out.lookup", "would lack the rows", "--reset-step users"
        )
        self.run_job(f"{changed} --reset-step out.lookup --reset-step users")
        rows = records_in((self.directory / "out.jsonl").read_text())
        self.assertEqual([row["country"] for row in rows], ["DE", "FR"])

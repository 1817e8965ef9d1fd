"""Holds functions and aggregates to DuckDB's of the same name, on seeded records."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb

COLUMNS = {
    "id": "BIGINT",
    "k": "BIGINT",
    "n": "BIGINT",
    "price": "DECIMAL(12, 2)",
    "rate": "DECIMAL(20, 9)",
    "wide": "DECIMAL(36, 15)",
    "s": "VARCHAR",
    "part": "VARCHAR",
    "numeral": "VARCHAR",
    "escaped": "VARCHAR",
    "flag": "BOOLEAN",
    "ts": "TIMESTAMPTZ",
    "tags": "VARCHAR[]",
    "items": "STRUCT(name VARCHAR, size STRUCT(n BIGINT))[]",
    "payload": "VARCHAR",
}
PARTS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond")
NUMBERED = (*PARTS, "dayofweek", "isodow", "dayofyear")

# Each is one text for both, or ours and then DuckDB's.
EXPRESSIONS = [
    "price + rate - n",
    "price * rate * 3",
    "wide + rate - price",
    "wide > rate * 1000",
    "price % 0.7",
    "round(rate, 4)",
    "round(wide, 12)",
    "round(price) + floor(rate) + ceil(wide) + abs(price)",
    "greatest(price, rate, n)",
    "case when n > 50 then s when flag then part end",
    "case k when 1 then price when 2 then rate else 0 end",
    "coalesce(nullif(part, 'a'), s)",
    "cast(price as integer)",
    "cast(n / 2 as bigint)",
    "cast(rate as decimal(12, 3))",
    "cast(n as varchar)",
    "cast(n as boolean)",
    "flag::int",
    "cast(rate as double)",
    "try_cast(numeral as bigint)",
    "try_cast(numeral as double)",
    "try_cast(numeral as boolean)",
    "try_cast(wide as smallint)",
    "try(cast(numeral as decimal(5, 1)))",
    "tags[1]",
    "tags[-1]",
    "tags[n % 4]",
    "items[2].size.n",
    ("find(items, 'name', part).size.n", "list_filter(items, lambda item: item.name = part)[1].size.n"),
    ("json(payload).a[2]", "json(payload)->>'$.a[1]'"),
    "contains(s, part)",
    "contains(tags, coalesce(part, 'b'))",
    "starts_with(s, part)",
    "ends_with(s, part)",
    "concat(s, n, part, flag)",
    "s || part",
    "s like 'a%b%'",
    "s like '%a_b'",
    "s like '%b%ab'",
    "s ilike '%AB%'",
    "s ilike 'Ä%'",
    "lower(s)",
    "length(s)",
    "url_encode(s)",
    "try(url_decode(escaped))",
    "md5(s)",
    "sha256(s)",
    "epoch(ts)",
    "epoch_ms(ts)",
    "epoch_ms(epoch_ms(n * 1000003))",
    "epoch_ms(cast(ts as timestamptz))",
    ("epoch_ms(cast(ts as date))", "epoch_ms(ts::date::timestamptz)"),
    "extract(dow from ts)",
    "date_part('doy', ts)",
    *(f"epoch_ms(date_trunc('{part}', ts))" for part in PARTS if part != "hour"),
    # In the first run of an hour that repeats, DuckDB gives the start of the second, which is after the time.
    ("epoch_ms(date_trunc('hour', ts))", "epoch_ms(ts) - minute(ts) * 60000 - millisecond(ts)"),
    *(f"{part}(ts)" for part in NUMBERED),
]
EXACT_AGGREGATES = [
    "sum(price)",
    "sum(wide)",
    "sum(price * rate)",
    "min(rate)",
    "max(wide)",
    "max(lower(s))",
    "arg_min(s, id)",
    "arg_max(price, rate)",
    "count_if(price > 0)",
    ("any(n > 97)", "bool_or(n > 97)"),
    ("all(n > -97)", "bool_and(n > -97)"),
    "count() filter (where flag)",
    "sum(price) filter (where s like 'a%')",
    ("count_distinct(s) filter (where n > 0)", "count(distinct s) filter (where n > 0)"),
    ("approx_count_distinct(n)", "count(distinct n)"),
]
ROUNDED_AGGREGATES = ["avg(price)", "avg(wide)", "stddev(rate)", "stddev(n) filter (where flag)"]


def both(item):
    return (item, item) if isinstance(item, str) else item


def make_record(rng, number):
    def text(letters="aabbAB äÄ/%-_.~世", longest=8):
        return "".join(rng.choices(letters, k=rng.randrange(longest)))

    def decimal(digits, places):
        return Decimal(f"{rng.randrange(-(10 ** rng.randint(1, digits)), 10**digits)}e-{places}")

    # Many are near a new year, or a change of the clocks in Vienna.
    near = rng.choice([1704067200, 1609459200, 1711846800, 1729990800, rng.randrange(2 * 10**9)])
    instant = datetime.fromtimestamp(near + rng.randrange(-4, 4) * rng.choice([900, 40000]), UTC)
    fields = {
        "n": rng.randrange(-100, 100),
        "price": decimal(6, 2),
        "rate": decimal(17, 9),
        "wide": decimal(33, 15),
        "s": text(),
        "part": text("ab", 3),
        "numeral": rng.choice(["12", " 7 ", "-1.5", "2.5", "1e3", "1", "0", "yes", "F", "true", "x", "1e30"]),
        "escaped": "".join(rng.choices(["%20", "%C3%A4", "%c3", "+", "a", "%", "%zz", "%4"], k=3)),
        "flag": rng.random() < 0.5,
        "ts": f"{instant:%Y-%m-%dT%H:%M}:{rng.randrange(60):02}.{rng.randrange(1000):03}Z",
        "tags": [text("ab", 3) for _ in range(rng.randrange(4))],
        "items": [{"name": text("ab", 2), "size": {"n": i}} for i in range(rng.randrange(4))],
        "payload": json.dumps({"a": [text() for _ in range(rng.randrange(3))]}),
    }
    return {"id": number, "k": number % 7} | {
        name: value for name, value in fields.items() if rng.random() > 0.1
    }


def as_json(record, spell_decimal):
    def spell(value):
        return spell_decimal(f"{value:f}") if isinstance(value, Decimal) else json.dumps(value)

    return "{" + ",".join(f'"{name}":{spell(value)}' for name, value in record.items()) + "}\n"


def exact(value):
    return Decimal(repr(value)) if isinstance(value, float) else value


class Functions(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        rng = random.Random(18)
        records = [make_record(rng, number) for number in range(1500)]
        cls.input = directory / "records.jsonl"
        cls.input.write_text("".join(as_json(record, str) for record in records))
        # DuckDB would take a JSON number through a double.
        quoted = directory / "quoted.jsonl"
        quoted.write_text("".join(as_json(record, json.dumps) for record in records))
        cls.database = cls.enterClassContext(duckdb.connect(config={"autoinstall_known_extensions": False}))
        cls.database.execute("CREATE TABLE records AS FROM read_json(?, columns = ?)", [str(quoted), COLUMNS])

    def ours(self, *flags):
        command = [os.environ["TIDEMARK_PROGRAM"], "run", "--input", self.input, *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]

    def aggregated(self, item):
        ours, theirs = both(item)
        rows = self.database.sql(f"SELECT {theirs} FROM records GROUP BY k ORDER BY k").fetchall()
        return [row["r"] for row in self.ours("--key=k", f"--agg=r={ours}")], [
            exact(value) for (value,) in rows
        ]

    def test_expressions(self):
        for zone in ("UTC", "Europe/Vienna", "Asia/Kathmandu"):
            self.database.execute(f"SET TimeZone = '{zone}'")
            pairs = [both(item) for item in EXPRESSIONS]
            rows = self.ours(
                f"--timezone={zone}", *(f"--select=c{i}={ours}" for i, (ours, _) in enumerate(pairs))
            )
            for i, (ours, theirs) in enumerate(pairs):
                expected = self.database.sql(f"SELECT {theirs} FROM records ORDER BY id").fetchall()
                with self.subTest(expression=ours, zone=zone):
                    for number, (row, (value,)) in enumerate(zip(rows, expected, strict=True)):
                        self.assertEqual(row[f"c{i}"], exact(value), f"record {number}")

    def test_exact_aggregates(self):
        for item in EXACT_AGGREGATES:
            with self.subTest(aggregate=item):
                self.assertEqual(*self.aggregated(item))

    def test_rounded_aggregates(self):
        for item in ROUNDED_AGGREGATES:
            with self.subTest(aggregate=item):
                for ours, theirs in zip(*self.aggregated(item), strict=True):
                    self.assertAlmostEqual(ours / theirs, 1, places=12)

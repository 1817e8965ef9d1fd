"""Holds the connectors to emulators that others wrote, and runs the word count into each kind of database."""

import json
import os
import re
import sqlite3
import subprocess
import unittest
from collections import Counter
from contextlib import closing
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from lines import json_lines
from support import ProgramTest, numbered

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples/word_count"
BOOKS = sorted(EXAMPLE.glob("books/*/*.txt"))
STOP_WORDS = {"a", "and", "at", "on", "the"}
COUNTS = Counter(
    (book.parent.name, word)
    for book in BOOKS
    for word in re.findall(r"[\w']+", book.read_text(encoding="utf-8"))
    if word.lower() not in STOP_WORDS
)
EXPECTED = [{"author": author, "word": word, "cnt": count} for (author, word), count in COUNTS.items()]


def post(url, body):
    data, kind = (
        (body, "text/plain") if isinstance(body, bytes) else (json.dumps(body).encode(), "application/json")
    )
    with build_opener(ProxyHandler({})).open(Request(url, data, {"Content-Type": kind})) as reply:
        return json.load(reply)


def setUpModule():
    command = [ROOT / "build/venv/cloud/bin/python", Path(__file__).with_name("emulators.py")]
    pipe = subprocess.PIPE
    emulators = unittest.enterModuleContext(
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env={})
    )
    addresses = next(line for line in emulators.stdout if line.startswith("http://"))
    ProgramTest.storage_url, ProgramTest.bigquery_url = addresses.split()
    post(f"{ProgramTest.storage_url}/storage/v1/b?project=p", {"name": "shelf"})
    post(
        f"{ProgramTest.bigquery_url}/bigquery/v2/projects/p/datasets",
        {"datasetReference": {"datasetId": "d"}},
    )


class EmulatorTest(ProgramTest):
    def upload(self, name, data):
        post(f"{self.storage_url}/upload/storage/v1/b/shelf/o?uploadType=media&name={quote(name, '')}", data)

    def query(self, sql):
        result = post(
            f"{self.bigquery_url}/bigquery/v2/projects/p/queries", {"query": sql, "useLegacySql": False}
        )
        fields = result["schema"]["fields"]
        return [
            {
                field["name"]: int(cell["v"]) if field["type"] == "INTEGER" else cell["v"]
                for field, cell in zip(fields, row["f"], strict=True)
            }
            for row in result.get("rows", [])
        ]


class Connectors(EmulatorTest):
    def test_a_long_object_is_read_in_ranges_and_loaded_in_pieces(self):
        self.upload("long/a b.jsonl", json_lines(numbered(1000, padding=10_000)).encode())
        self.rows_of("--input 'gs://shelf/long/a b.jsonl' --output bigquery://p/d --table long")
        sums = self.query("SELECT COUNT(*) AS c, COUNT(DISTINCT n) AS d, MIN(LENGTH(text)) AS l FROM d.long")
        self.assertEqual(sums, [{"c": 1000, "d": 1000, "l": 10_000}])

    def test_values_keep_their_types_through_append_and_replace(self):
        row = {"at": "2024-03-01T10:00:01.5Z", "k": "a'\"\n\\é", "i": 2**60 + 1, "f": 0.25}
        flags = "--input - --time at --key k --window fixed:1m --agg i=sum(i) --agg f=sum(f)"
        flags += " --output bigquery://p/d --table typed --retry-for 0s"
        self.rows_of(flags, json_lines([row]))
        self.rows_of(f"{flags} --create never --state state", json_lines([row]))
        sql = "SELECT k, i, f, UNIX_SECONDS(window_start) AS start FROM d.typed"
        self.assertEqual(
            self.query(sql), [{"k": row["k"], "i": row["i"], "f": "0.25", "start": 1709287200}] * 2
        )
        # Without a schema this would be WRITE_TRUNCATE_DATA, which the emulator takes for an append.
        types = {"k": "STRING", "i": "INTEGER", "f": "FLOAT", "window_start": "TIMESTAMP"}
        self.write("schema.json", json.dumps([{"name": name, "type": kind} for name, kind in types.items()]))
        self.rows_of(
            "--input - --output bigquery://p/d --table typed --write replace --create never "
            "--bigquery-schema schema.json"
        )
        self.assertEqual(self.query(sql), [])


class WordCount(EmulatorTest):
    def check(self, books, database, read_table):
        """Each run must leave just its own rows."""
        self.environment = {"BOOKS": books, "DATABASE": database}
        for command in (f"word_count '{books}' '{database}'", f"tidemark run '{EXAMPLE}/job.yaml'"):
            for _ in range(2):
                self.succeed(command)
                self.assertCountEqual(read_table(), EXPECTED, command)

    def test_from_cloud_storage_into_bigquery(self):
        for book in BOOKS:
            self.upload(str(book.relative_to(EXAMPLE)), book.read_bytes())
        self.check(
            "gs://shelf/books/*/*.txt", "bigquery://p/d", lambda: self.query("SELECT * FROM d.word_count")
        )

    def test_into_sqlite(self):
        def read_table():
            with closing(sqlite3.connect(self.directory / "books.db")) as database:
                database.row_factory = sqlite3.Row
                return [dict(row) for row in database.execute("SELECT * FROM word_count")]

        self.check(f"{EXAMPLE}/books/*/*.txt", "sqlite://books.db", read_table)

    def test_into_postgresql(self):
        uri = os.environ["TIDEMARK_TEST_POSTGRESQL"]
        psql = ["psql", "--no-psqlrc", "-At", "-c", "SELECT json_agg(w) FROM word_count w", uri]
        self.check(f"{EXAMPLE}/books/*/*.txt", uri, lambda: json.loads(subprocess.check_output(psql)))

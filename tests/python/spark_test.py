"""Jobs on a local Spark, which listens only on loopback."""

import os
import shutil
import sys
import tempfile
import unittest
from datetime import UTC
from pathlib import Path
from unittest import mock

from pyspark.sql import SparkSession

import tidemark as tm
import tidemark.spark
from support import Case, at, clicks, sessions_of

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "50",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
}

SOURCE = tidemark.spark.source(time="ts", time_format="ms")


def sessions(stream):
    return stream.key_by("user").window("session:2m").agg(total="sum(n)")


def rows_of(frame):
    def plain(value):
        return value.astimezone(UTC) if hasattr(value, "astimezone") else value

    return [{name: plain(value) for name, value in row.asDict().items()} for row in frame.collect()]


@unittest.skipUnless(shutil.which("java"), "there is no Java")
class OnSpark(Case):
    @classmethod
    def setUpClass(cls):
        variables = {
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "PYSPARK_PYTHON": sys.executable,
        }
        cls.enterClassContext(mock.patch.dict(os.environ, variables))
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        settings = {**SETTINGS, "spark.local.dir": folder, "spark.sql.warehouse.dir": folder}
        cls.spark = cls.enterClassContext(
            SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        )
        cls.clicks = cls.spark.createDataFrame(clicks())

    def test_sessions_are_the_models(self):
        results = tidemark.spark.run(sessions(SOURCE.where("type <> 'bot'")), self.clicks)
        expected = sessions_of([click for click in clicks() if click["type"] != "bot"], 120)
        self.assertEqual(
            results.schema.simpleString(),
            "struct<user:string,window_start:timestamp,window_end:timestamp,total:bigint>",
        )
        self.assertCountEqual(rows_of(results), expected)

    def test_later_steps_and_functions_run_in_the_task_with_a_stated_schema(self):
        def longest(stream):
            best = sessions(stream).key_by("user").window("global").agg(most="max(total)", visits="count()")
            return best.map(
                lambda row: {"user": row["user"].upper(), "most": row["most"], "visits": row["visits"]}
            )

        results = tidemark.spark.run(longest(SOURCE), self.clicks, "user string, most int, visits int")
        self.assertCountEqual(rows_of(results), longest(tm.read(clicks(), time="ts")).to_dicts())

    def test_tasks_agree_on_types_and_keep_the_frames_order(self):
        rows = [(str(key), 1_700_000_000_000, float(index)) for index in range(4) for key in range(9)]
        frame = self.spark.createDataFrame(rows, "`a.b` string, ts long, x double")
        stream = (
            SOURCE.key_by("a.b")
            .agg(x="last(x)")
            .select("*", y="if(\"a.b\" = '3', 0.5, 1)")
            .select("a.b", "x", "y")
        )
        results = tidemark.spark.run(stream, frame)
        self.assertEqual(results.schema.simpleString(), "struct<a.b:string,x:double,y:double>")
        self.assertCountEqual(
            rows_of(results), [{"a.b": str(key), "x": 3, "y": 0.5 if key == 3 else 1} for key in range(9)]
        )

    def test_times_within_a_millisecond_are_one_key(self):
        frame = self.spark.createDataFrame([(at(index / 1e6),) for index in range(20)], "ts timestamp")
        results = tidemark.spark.run(tidemark.spark.source().key_by("ts").agg(n="count()"), frame)
        self.assertEqual(rows_of(results), [{"ts": at(0), "n": 20}])

    def test_variables_are_those_of_the_driver(self):
        Path("job.yaml").write_text(
            "sources: {clicks: {input: '${UNSET}', time: ts}}\n"
            "steps: {visits: {from: clicks, key: user, window: 'session:${GAP:-1d}', agg: total=sum(n)}}\n"
            "sinks: {out: {from: visits}}"
        )
        with mock.patch.dict(os.environ, GAP="2m"):
            results = tidemark.spark.run(tm.load("job.yaml"), self.clicks)
        self.assertCountEqual(rows_of(results), sessions_of(clicks(), 120))

    def test_a_mistake_is_raised_before_any_task(self):
        with self.refusal(tm.JobError, 'schema: the results have no column "totl"', '"total"'):
            tidemark.spark.run(sessions(SOURCE), self.clicks, "user string, totl long")
        with self.refusal(tm.JobError, 'the frame has no column "nn"'):
            tidemark.spark.run(SOURCE.key_by("user").agg("sum(nn)"), self.clicks)

    def test_a_job_that_cannot_be_split_is_refused_by_name(self):
        by_type = sessions(SOURCE).key_by("total").agg("count()")
        for job, said in (
            (SOURCE.agg("count()"), "steps.agg.key: the job cannot be split by key for Spark: without a key"),
            (sessions(SOURCE).top(3, by="total"), "steps.agg.top"),
            (by_type, "steps.agg_2.key"),
            (sessions(SOURCE.dedupe("type", within="1m")), "shares no field"),
            (sessions(SOURCE.derive(user="lower(user)")), "user may not be a column of the frame"),
            (sessions(SOURCE.select("n", user="type")), "user may not be a column of the frame"),
            (sessions(SOURCE.lookup("bare.csv", on="n", columns="n,user")), "give a lookup a prefix"),
            (SOURCE.derive(row="_line"), "count _line anew"),
            (sessions(SOURCE.map(dict)), "call functions after agg()"),
            (sessions(SOURCE.lookup([{"n": 1, "user": "a"}], on="n")), "give a lookup a prefix"),
            (
                sessions(tidemark.spark.source(time="ts", watermark_delay="5s")),
                "sources.input.watermark_delay",
            ),
            (sessions(SOURCE.union(tidemark.spark.source(time="ts"))), "sources.input_2"),
            (SOURCE.join(SOURCE.where("n > 1"), on="user", within=["0s", "1s"]), "steps.join.join"),
            (sessions(SOURCE).write("out.csv"), "sinks.output"),
            (sessions(SOURCE).write().with_options(state="s"), "run.state"),
        ):
            with self.subTest(said), self.refusal(tm.JobError, said):
                tidemark.spark.run(job, self.clicks)

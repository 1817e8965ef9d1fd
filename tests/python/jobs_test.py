"""Streams and jobs say what job files do, and give what the program does."""

import json
import os
import runpy
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from datetime import date, timedelta
from pathlib import Path
from shutil import copytree
from unittest import mock
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import tidemark as tm
from support import PROGRAM, ROOT, Case, as_json, at, clicks, sessions_of


def visits(source, **window):
    return source.key_by("user").window("session:2m", **window).agg(total="sum(n)")


class Describing(Case):
    def test_panes_are_those_of_the_program(self):
        source = tm.read(self.save(clicks()), time="ts", watermark_delay=timedelta(seconds=5))
        stream = visits(source.where("type <> 'bot'"), lateness=timedelta(days=1), mode="retracting")
        expected = self.program(
            *("run", "--input", "clicks.jsonl", "--time", "ts", "--watermark-delay", "5s", "--key", "user"),
            *(
                "--where",
                "type <> 'bot'",
                "--window",
                "session:2m",
                "--lateness",
                "1d",
                "--mode",
                "retracting",
            ),
            *("--agg", "total=sum(n)"),
        )
        self.assertTrue(any(row["retract"] for row in expected))
        self.assertEqual(as_json(list(stream)), expected)
        self.assertEqual(as_json(stream.to_dicts(panes=True, threads=1, batch_size=7)), expected)
        summary = stream.write("out.jsonl").run()
        self.assertEqual(self.rows_of("out.jsonl"), expected)
        self.assertEqual((summary.read, summary.accepted + summary.filtered), (600, 600))

    def test_a_chain_is_one_step_of_a_job_file(self):
        source = tm.read("a.csv", time="ts", columns=["ts", "user"], time_range=(at(0), None))
        stream = source.derive(n=1).where("n > 0").key_by("user").window(tm.sliding(timedelta(hours=1), "5m"))
        job = stream.agg("count()", total="sum(n)").write(Path("o.csv")).with_options(threads=2, drain=True)
        expected = """sources:
  input:
    input: a.csv
    time: ts
    columns: ts,user
    time-range: 2024-05-01T00:00:00+00:00..
steps:
  agg:
    from: input
    derive:
      n: 1
    where: n > 0
    key:
      - user
    window: sliding:1h/5m
    agg:
      - count()
      - total: sum(n)
sinks:
  output:
    from: agg
    output: o.csv
run:
  threads: 2
  drain: true
"""
        self.assertEqual(job.to_yaml(), expected)

    def test_steps_apply_in_the_order_of_their_calls(self):
        numbers = tm.read([{"x": 1}, {"x": 2}, {"x": 3}])
        self.assertEqual(numbers.where("x > 1").derive(x="x - 1").where("x > 1").to_dicts(), [{"x": 2}])
        self.assertEqual(
            numbers.key_by("odd").derive(odd="x % 2").agg(n="count()").where("n > 1").to_dicts(),
            [{"odd": 1, "n": 2}],
        )
        self.assertEqual(numbers.select(y="x * 2").agg(s="sum(y)").select(t="s + 1").to_dicts(), [{"t": 13}])

    def test_a_whole_step_keeps_its_key_to_itself(self):
        self.assertEqual(tm.read(clicks()).step(key="user").agg(n="count()").to_dicts(), [{"n": 600}])

    def test_branches_share_what_comes_before_them(self):
        keyed = tm.read(iter(clicks()), time="ts").key_by("user")
        sessions = keyed.window("session:2m").agg(total="sum(n)")
        job = sessions.write("all.jsonl") + sessions.where("total > 6").write("long.jsonl")
        job += keyed.agg(n="count()").write("sqlite://users.db", table="users")
        summary = job.run()
        expected = sessions_of(clicks(), 120)
        self.assertEqual(len(self.rows_of("all.jsonl")), len(expected))
        self.assertEqual(len(self.rows_of("long.jsonl")), sum(row["total"] > 6 for row in expected))
        with closing(sqlite3.connect("users.db")) as database:
            self.assertEqual(database.execute("select count(*), sum(n) from users").fetchall(), [(12, 600)])
        self.assertEqual((summary.read, summary.panes), (600, len(expected) + 12))

    def test_unions_joins_and_lookups(self):
        shown = tm.read(
            [{"id": 1, "t": at(0), "ad": "a"}, {"id": 2, "t": at(5), "ad": "b"}], time="t", name="shown"
        )
        web = tm.read([{"id": 1, "t": at(30)}], time="t")
        app = tm.read([{"id": 2, "t": at(9000)}], time="t")
        pairs = shown.join(web.union(app), on="id", within=[timedelta(minutes=-1), "10m"], type="left")
        rows = pairs.select(ad="shown.ad", wait="seconds(right._time - shown._time)")
        Path("ads.csv").write_text("ad,owner\na,Ann\n")
        rows = rows.lookup("ads.csv", on="ad").lookup([{"ad": "b", "price": 3}], on="ad", prefix="ad_")
        self.assertCountEqual(
            rows.to_dicts(),
            [
                {"ad": "a", "wait": 30, "owner": "Ann", "ad_price": None},
                {"ad": "b", "wait": None, "owner": None, "ad_price": 3},
            ],
        )

    def test_a_lookup_in_a_stream_takes_the_row_of_its_time(self):
        prices = [{"id": 1, "t": at(0), "price": 5}, {"id": 1, "t": at(60), "price": 7}]
        table = tm.read(prices, time="t", changes="upsert", primary_key="id")
        sales = tm.read([{"id": 1, "t": at(30)}, {"id": 1, "t": at(90)}], time="t")
        rows = sales.lookup(table, on="id", add="price").select("price").to_dicts()
        self.assertEqual(rows, [{"price": 5}, {"price": 7}])

    def test_a_lookup_adds_the_columns_that_it_is_told(self):
        Path("users.csv").write_text("user,plan,city,age\na,free,Oslo,30\n")
        Path("bare.csv").write_text("a,free,Oslo\n")
        source = tm.read([{"user": "a"}])
        for table, told in (
            ("users.csv", {"add": ["plan", "city"]}),
            ("bare.csv", {"columns": "user,plan,city"}),
        ):
            rows = source.lookup(table, on="user", **told).to_dicts()
            self.assertEqual(rows, [{"user": "a", "plan": "free", "city": "Oslo"}])

    def test_dates_and_zones_are_taken_as_they_are(self):
        source = tm.read([{"ts": "2024-05-01T09:00:00"}], time="ts", timezone=ZoneInfo("Asia/Tokyo"))
        rows = source.select(time="_time", day=date(2024, 5, 1), since=at(5), file=Path("it's/x")).to_dicts()
        self.assertEqual(rows, [{"time": at(0), "day": "2024-05-01", "since": at(5), "file": "it's/x"}])

    def test_a_key_cannot_come_after_its_sessions(self):
        selected = tm.read(clicks(), time="ts").window("session:2m").select("user", "n")
        with self.refusal(tm.JobError, "call key_by() before it"):
            selected.where("n > 0").key_by("user")

    def test_explode_dedupe_and_top(self):
        orders = [
            {"id": index // 2, "t": at(index), "items": ["a", "b"][: 1 + index // 4]} for index in range(6)
        ]
        items = tm.read(orders, time="t").dedupe("id", within="1m").explode(item="items")
        best = items.key_by("item").agg(n="count()").top(1, by="n")
        self.assertEqual(best.to_dicts(), [{"item": "a", "n": 3, "rank": 1}])

    def test_state_goes_on_from_the_last_run(self):
        job = tm.read("in-*.jsonl", incremental=True).select("n").write("out.jsonl").with_options(state="s")
        for number in (1, 2):
            self.save([{"n": number}], f"in-{number}.jsonl")
            summary = job.run()
        self.assertEqual((summary.read, summary.read_earlier), (2, 1))
        self.assertEqual(self.rows_of("out.jsonl"), [{"n": 1}, {"n": 2}])

    def test_a_changed_step_names_the_argument_that_resets_it(self):
        source = tm.read(self.save(clicks()), time="ts", watermark_delay="1h", incremental=True)
        source = source.window("fixed:1d")
        source.key_by("user").agg("count()").write("out.jsonl").run(state="s")
        changed = source.key_by("type").agg("count()").write("out.jsonl")
        with self.refusal(tm.JobError, 'reset_step="agg"'):
            changed.check(state="s")
        self.assertIn("agg", " ".join(changed.check(state="s", reset_step="agg")))
        with self.refusal(tm.JobError, 'reset_step="agg"'):
            changed.run(state="s")
        changed.run(state="s", reset_step="agg")


class JobFiles(Case):
    def test_the_examples_load_run_and_save(self):
        for example in sorted(ROOT.glob("examples/jobs/*/expected/stdout")):
            folder = copytree(example.parents[1], self.directory / example.parents[1].name)
            with self.subTest(folder.name), chdir(folder):
                out, _ = self.finish(
                    self.start("job = tm.load('job.yaml'); job.save('saved.yaml'); job.run()")
                )
                self.assertEqual(out, example.read_text())
                self.assertEqual(subprocess.check_output([PROGRAM, "run", "saved.yaml"], text=True), out)

    def test_a_loaded_step_goes_on_in_python(self):
        Path("job.yaml").write_text(
            "sources: {clicks: {input: '${FILE}'}}\n"
            "steps: {users: {from: clicks, key: user, agg: n=count()}}\n"
            "sinks: {out: {from: users}}\n"
        )
        job = tm.load("job.yaml", {"steps.users.key": "type"})
        self.assertIn("${FILE}", job.to_yaml())
        with self.refusal(tm.JobError, "job.yaml:1:27: sources.clicks.input: the variable FILE is not set"):
            job.check()
        with mock.patch.dict(os.environ, FILE=self.save(clicks())):
            self.assertEqual(
                job.stream("users").agg(kinds="count()", n="sum(n)").to_dicts(), [{"kinds": 2, "n": 600}]
            )
        with self.refusal(tm.JobError, 'did you mean "users"?'):
            job.stream("user")

    def test_text_from_python_is_never_a_variable_or_yaml(self):
        text = "${HOME} $${x}: [a, #b] *\n null"
        job = tm.read(self.save([{"a": 1}])).select(text=f"'{text}'", nothing="null").write("out.jsonl")
        job.save("job.yaml")
        for run in (job.run, tm.load("job.yaml").run, lambda: self.program("run", "job.yaml")):
            run()
            self.assertEqual(self.rows_of("out.jsonl"), [{"text": text, "nothing": None}])

    def test_a_file_that_is_no_job_is_refused_with_its_place(self):
        for text, said in (
            ("source: {}", 'job.yaml:1:1: there is no key "source" here'),
            ("sources: [a]", "expected keys with values"),
            ("run: {}\nrun: {}", "job.yaml:2:1: run is given twice"),
            ("", "job.yaml has no job"),
        ):
            Path("job.yaml").write_text(text)
            with self.subTest(text), self.refusal(tm.JobError, said):
                tm.load("job.yaml")

    def test_a_file_with_a_secret_is_its_owners_alone(self):
        self.addCleanup(os.umask, os.umask(0o022))
        source = tm.read("clicks.jsonl")
        for job, mode in (
            (source.write("out.csv"), 0o644),
            (source.write("postgresql://me:hunter2@127.0.0.1:1/db", table="t"), 0o600),
            (source.write("out.csv").with_options(google_token="hunter2"), 0o600),
        ):
            Path("job.yaml").unlink(missing_ok=True)
            job.save("job.yaml")
            self.assertEqual(Path("job.yaml").stat().st_mode & 0o777, mode)

    def test_what_no_file_can_hold_is_refused(self):
        with self.refusal(tm.JobError, "input: a job file cannot hold a frame"):
            tm.read([{"a": 1}]).write().to_yaml()
        with self.refusal(tm.JobError, "steps.dict: a job file cannot hold a Python function"):
            tm.read("a.csv").map(dict).write().to_yaml()


class Mistakes(Case):
    def test_an_argument_is_refused_where_it_is_given(self):
        with self.refusal(TypeError, '"watermark_dealy"', 'did you mean "watermark_delay"?'):
            tm.read("a.csv", watermark_dealy="5s")
        with self.refusal(TypeError, '"lateness"', "it belongs in window()"):
            tm.read("a.csv", lateness="5s")
        with self.refusal(tm.JobError, "watermark_delay: `5` is not a duration"):
            tm.read("a.csv", watermark_delay=5)
        with self.refusal(tm.JobError, "lateness: `1.500ms` is finer than a millisecond"):
            tm.read("a.csv").window(lateness=timedelta(microseconds=1500))
        with self.refusal(TypeError, "where cannot be of the type function", "use map"):
            tm.read("a.csv").where(lambda record: True)
        with self.refusal(TypeError, "cannot read an object of the type int"):
            tm.read(7)
        with self.refusal(tm.JobError, "header_line: it is for files and topics"):
            tm.read([], header_line=2)

    def test_a_job_reports_all_its_mistakes_as_arguments(self):
        stream = tm.read(self.save(clicks()), watermark_delay="5s").agg("sum(nn)", "cuont()")
        with self.assertRaises(ValueError) as caught:
            stream.write("out.jsonl").run()
        lines = str(caught.exception).splitlines()
        self.assertIn(
            "sources.input.watermark_delay: `watermark_delay` needs event times; "
            "name their field with `time`",
            lines,
        )
        self.assertEqual(len(lines), 3, lines)
        self.assertFalse(Path("out.jsonl").exists())

    def test_a_bad_record_has_its_place_and_the_remedy(self):
        name = self.save([{"t": 1_700_000_000}, {"t": "soon"}])
        with self.refusal(tm.BadRecordError, "clicks.jsonl, line 2", 'on_bad="skip"'):
            tm.read(name, time="t").to_dicts()
        out, err = self.finish(
            self.start(f"print(tm.read({name!r}, time='t', on_bad='skip').collect().summary.bad)")
        )
        self.assertEqual(out, "1\n")
        self.assertIn("DROPPED 1 of 2 records", err)
        self.assertIn("`bad_output`", err)

    def test_warnings_can_be_json(self):
        script = """
            tm.set_log_format("json")
            tm.read([{"t": "soon"}, {"t": "2024-05-01"}], time="t", on_bad="skip").collect()
        """
        lines = self.finish(self.start(script))[1].splitlines()
        self.assertIn("warning", [json.loads(line)["level"] for line in lines])

    def test_names_must_differ(self):
        with self.refusal(tm.JobError, 'two parts of the job are named "a"', "named()"):
            tm.read([], name="a").union(tm.read([], name="a")).to_dicts()


class Package(Case):
    def test_every_option_of_a_job_file_is_an_argument_with_help(self):
        schema = json.loads(subprocess.check_output([PROGRAM, "schema"]))
        for keys, function in (
            (schema["definitions"]["source"], tm.read),
            (schema["definitions"]["step"], tm.Stream.step),
            (schema["definitions"]["sink"], tm.Stream.write),
            (schema["properties"]["run"], tm.Job.run),
        ):
            for key in keys["properties"].keys() - {"input", "output", "from", "join", "lookup"}:
                self.assertIn(f" {key.replace('-', '_')}: ", function.__doc__)

    def test_the_stubs_are_those_of_the_schema(self):
        maker = runpy.run_path(str(ROOT / "python/make_stubs.py"))
        self.assertEqual(maker["STUBS"].read_text(), maker["stubs"](), "run python3 python/make_stubs.py")

    def test_it_imports_no_library_of_frames(self):
        script = """
            import sys
            tm.read([{"a": 1}]).to_dicts()
            print({"pyarrow", "pandas", "numpy"} & sys.modules.keys())
        """
        self.assertEqual(self.finish(self.start(script))[0], "set()\n")

    def test_it_has_the_program(self):
        printed = subprocess.check_output([sys.executable, "-m", "tidemark", "--version"], text=True)
        self.assertEqual(printed, f"tidemark {tm.__version__}\n")

    def test_a_picture_has_text_as_text_and_no_secret(self):
        source = tm.read("kafka://127.0.0.1:1/clicks", schema_registry="http://me:hunter2@127.0.0.1:1")
        job = source.where("page = '<script>'").write("postgresql://me:hunter2@127.0.0.1:1/db", table="t")
        text = " ".join(ElementTree.fromstring(job._repr_svg_()).itertext())
        self.assertIn("where: page = '<script>'", text)
        self.assertIn("table: t", text)
        self.assertNotIn("hunter2", text + repr(job))

    def test_the_graph_is_the_engines(self):
        job = visits(tm.read(iter(clicks()), time="ts")).write("out.jsonl")
        self.assertIn("window session:2m", job.graph())
        self.assertIn("digraph", job.graph("graphviz"))
        self.assertEqual(job.run().read, 600)


class Reports(Case):
    def test_a_profile_of_a_file_and_of_records(self):
        for data in (self.save(clicks()), clicks()):
            self.assertEqual(tm.profile(data, time="ts", json=True).data["records"], 600)
        report = tm.profile("clicks.jsonl", time="ts", completeness="90%")
        self.assertIn("90%", report.text)
        self.assertIn('srcdoc="&lt;!', report._repr_html_())
        with self.refusal(tm.JobError, "completeness"):
            tm.profile("clicks.jsonl", time="ts", completeness="all")

    def test_a_trace_of_one_key(self):
        count = sum(click["user"] == "user-3" for click in clicks(40))
        report = visits(tm.read(clicks(40), time="ts")).trace("user-3")
        self.assertIn(f"{count} records with this key", report.html)

    def test_a_trace_leaves_the_files_of_the_real_job_alone(self):
        reading = {"time": "ts", "watermark_delay": "5s", "bad_output": "bad.jsonl", "incremental": True}
        source = tm.read(self.save([*clicks(40), {"ts": "never"}]), **reading)
        counts = source.key_by("user").window("fixed:1m", late_output="late.jsonl").agg("count()")
        job = counts.named("counts").write("out.jsonl")
        job.with_options(state="s", checkpoint_every="5s", summary="summary.json").save("job.yaml")
        self.assertIn("records with this key", tm.load("job.yaml").stream("counts").trace("user-3").html)
        self.assertCountEqual(map(str, Path().iterdir()), ["clicks.jsonl", "job.yaml"])

    def test_a_profile_takes_the_settings_of_a_connection(self):
        with self.refusal(tm.Error, "absent.conf"):
            tm.read("kafka://127.0.0.1:1/clicks").profile(kafka_config="absent.conf")

    def test_a_benchmark_sweeps_lists(self):
        stream = tm.read("clicks.jsonl", time="timestamp").window("fixed:1s").agg("count()")
        self.program("generate", "--count", "10", "--output", "clicks.jsonl")
        report = stream.bench(
            generate=True, rate=[500, 1000], duration=timedelta(milliseconds=300), no_probes=True
        )
        self.assertEqual(len(report.data["runs"]), 2)
        self.assertIn("<svg", report.html)

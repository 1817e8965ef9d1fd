"""`profile`, `--trace`, `simulate --html` and `graph`."""

import json
import random
import subprocess
from itertools import accumulate
from pathlib import Path
from typing import Any

from lines import json_lines
from rig import HOSTILE, Rig
from visit import visit

START = 1_700_000_000_000
DAY = 86_400_000


def disordered(seed: int, count: int) -> list[int]:
    draw = random.Random(seed)
    return [START + 100 * i - int(draw.expovariate(1 / 300)) for i in range(count)]


def distances(times: list[int]) -> list[int]:
    return [highest - time for highest, time in zip(accumulate(times, max), times, strict=True)]


class Profile(Rig):
    def profile(self, splits: dict[str, list[int]], flags: str = "") -> Any:
        for name, times in splits.items():
            (self.directory / name).write_text(json_lines({"t": time} for time in times))
        return json.loads(self.tidemark(f"profile --input *.jsonl --time t --json {flags}").stdout)

    def test_each_split_is_measured_against_itself(self) -> None:
        splits = {"a.jsonl": disordered(1, 3000), "b.jsonl": disordered(2, 1000)}
        profile = self.profile(splits)
        for found, times in zip(profile["splits"], splits.values(), strict=True):
            behind = sorted(distances(times))
            self.assertEqual(found["out_of_order"], sum(distance > 0 for distance in behind))
            self.assertEqual(found["behind_ms"]["max"], behind[-1])
            self.assertEqual(found["behind_ms"]["p90"], behind[len(behind) * 9 // 10 - 1])
        self.assertEqual(profile["out_of_order"], sum(split["out_of_order"] for split in profile["splits"]))
        self.assertEqual(profile["outliers"], [])

    def test_runs_bear_out_each_delay_and_the_advice(self) -> None:
        profile = self.profile(
            {"a.jsonl": disordered(1, 3000), "b.jsonl": disordered(2, 3000)}, "--completeness 95%"
        )

        def late(flags: str) -> int:
            self.tidemark(
                f"run --input *.jsonl --time t --window fixed:1ms --agg count() --summary sum {flags}"
            )
            return int(json.loads((self.directory / "sum").read_text())["late"])

        self.assertGreater(len(profile["delays"]), 5)
        for row in profile["delays"]:
            self.assertEqual(late(f"--watermark-delay {row['delay_ms']}ms"), row["behind"])
        advice = profile["recommendation"]
        least = min(row["delay_ms"] for row in profile["delays"] if row["share"] <= 0.05)
        self.assertEqual(
            late(f"--watermark-delay {advice['watermark_delay']}"), late(f"--watermark-delay {least}ms")
        )
        both = (
            f"--watermark-delay {advice['watermark_delay']} --lateness {advice['lateness']} --mode discarding"
        )
        self.assertEqual(late(both), 0)

    def test_a_long_tail_is_left_to_the_lateness(self) -> None:
        draw = random.Random(5)
        delays = [draw.randrange(10_000_000 if draw.random() < 0.022 else 5000) for _ in range(20_000)]
        times = {"a.jsonl": [START + 100 * i - delay for i, delay in enumerate(delays)]}
        advice = self.profile(times, "--html profile.html")["recommendation"]
        self.assertEqual(
            (advice["watermark_delay"], advice["lateness"], advice["long_tail"]), ("5s", "3h", True)
        )
        self.assertAlmostEqual(advice["completeness"], 0.978, delta=0.003)
        asked = self.profile(times, "--completeness 99%")["recommendation"]
        self.assertEqual((asked["watermark_delay"], asked["long_tail"]), ("2h", False))
        with visit(self, "profile.html") as browser:
            browser.page_with("a long tail: --completeness 99% would make every result wait 2h.")
            browser.check_contrast()

    def test_a_slow_bulk_is_no_tail(self) -> None:
        draw = random.Random(6)
        times = [START + 1000 * i - draw.randrange(600_000) for i in range(5000)]
        advice = self.profile({"a.jsonl": times})["recommendation"]
        self.assertEqual((advice["watermark_delay"], advice["long_tail"]), ("10m", False))

    def test_a_job_file_gives_the_source_and_is_otherwise_left_alone(self) -> None:
        profile = self.profile({"a.jsonl": disordered(1, 500)})
        live = {"input": "a.jsonl", "time": "t", "follow": True, "record": "a.rec", "bad-output": "bad/"}
        job = {
            "sources": {"clicks": live, "other": {"input": "a.jsonl", "time": "t"}},
            "sinks": {"out": {"from": ["clicks", "other"], "output": "out/"}},
            "run": {"state": "state", "summary": "summary.json", "rate": 1},
        }
        self.append("job.yaml", json.dumps(job))
        self.assertEqual(json.loads(self.tidemark("profile job.yaml --source clicks --json").stdout), profile)
        self.assertRegex(
            self.tidemark("profile job.yaml --source clicks").stdout,
            r"watermark-delay: \w+  # in the source clicks",
        )
        self.assertEqual({path.name for path in self.directory.iterdir()}, {"a.jsonl", "job.yaml"})
        self.assertIn(
            '--source; choose from "clicks", "other"', self.tidemark("profile job.yaml", status=2).stderr
        )
        self.assertIn('mean "clicks"', self.tidemark("profile job.yaml --source clics", status=2).stderr)
        wrong = self.tidemark("profile job.yaml --source other --set sources.other.tiem=t", status=2)
        self.assertIn('mean "time"', wrong.stderr)

    def test_wrong_clocks_are_found_and_a_pause_is_none(self) -> None:
        times = [START + 1000 * i + (30 * DAY if i >= 700 else 0) for i in range(1000)]
        for index, error in {0: -DAY, 1: 8 * DAY, 300: 2 * DAY, 500: -400 * DAY}.items():
            times[index] += error
        name = f"{HOSTILE}.jsonl"
        profile = self.profile({name: times}, "--html profile.html")
        places = [f"{name}, line {line}" for line in (1, 2, 301, 501)]
        self.assertEqual([outlier["place"] for outlier in profile["outliers"]], places)
        self.assertEqual(profile["recommendation"]["watermark_delay"], "0s")
        self.assertEqual(profile["out_of_order"], 698)
        self.assertLessEqual(set(places), set(self.browse("profile.html").texts("td")))
        text = self.tidemark("profile --input *.jsonl --time t").stdout
        self.assertRegex(text, r"line 2 .* 8 d ahead")
        self.assertIn("but for 4 clock outliers", text)

    def test_it_takes_the_flags_that_reach_a_bucket(self) -> None:
        self.assertIn("--storage-endpoint", self.tidemark("profile --help").stdout)

    def test_a_recording_gives_the_profile_of_its_input(self) -> None:
        profile = self.profile({"a.jsonl": disordered(3, 500), "b.jsonl": disordered(4, 500)})
        self.tidemark("run --input *.jsonl --time t --watermark-delay 1s --record in.rec")
        self.assertEqual(json.loads(self.tidemark("profile --input in.rec --time t --json").stdout), profile)

    def test_empty_bad_and_timeless_input(self) -> None:
        self.assertIsNone(self.profile({"a.jsonl": []})["recommendation"])
        self.append("a.jsonl", json_lines([{"t": START}, {"t": "soon"}]))
        self.assertEqual(self.profile({})["bad"], 1)
        timeless = self.tidemark("profile --input a.jsonl", status=2).stderr
        self.assertRegex(timeless, "^[^-]* --time$")
        self.assertIn(
            ".html", self.tidemark("profile --input a.jsonl --time t --html a.jsonl", status=2).stderr
        )


class Trace(Rig):
    JOB = (
        "run --input in.jsonl --time t --time-format s --watermark-delay 0s --key k --window session:10s"
        " --lateness 1m --mode retracting --agg count()"
    )

    def setUp(self) -> None:
        super().setUp()
        records = [(0, HOSTILE), (15, HOSTILE), (30, 7), (8, HOSTILE), (200, 7), (9, HOSTILE)]
        self.append("in.jsonl", json_lines({"t": time, "k": key, "n": 1} for time, key in records))

    def story(self, flags: str, *more: str) -> list[str]:
        return [line for line in self.tidemark(flags, *more).stderr.splitlines() if line.startswith("trace")]

    def test_it_tells_each_record_and_pane(self) -> None:
        story = self.story(f"{self.JOB} --record in.rec --trace", HOSTILE)
        self.assertEqual(len(story), 10)
        self.assertEqual(
            story[4],
            "trace aggregate: in.jsonl, line 4 (time 1970-01-01T00:00:08Z, watermark 00:00:30Z): merged"
            " [00:00:00Z, 00:00:10Z) and [00:00:15Z, 00:00:25Z) into [00:00:00Z, 00:00:25Z), within the"
            " allowed lateness",
        )
        self.assertRegex(story[7], r"late pane 0 .*\) = 3; trigger default fired on a record")
        self.assertRegex(story[8], "line 6 .*DROPPED as late: .* a lateness of 4m would have kept it")
        self.assertEqual(self.story(self.JOB.replace("in.jsonl", "in.rec"), "--trace", HOSTILE), story)
        self.assertEqual(self.tidemark(self.JOB, "--trace", HOSTILE).stdout, self.tidemark(self.JOB).stdout)

    def test_keys_of_any_shape(self) -> None:
        self.assertIn("2 records with this key", self.story(f"{self.JOB} --trace 7.0")[-1])
        self.assertIn("2 records with this key", self.story(f"{self.JOB} --key n --trace 7 --trace 1")[-1])
        self.assertIn("6 records with this key", self.story(self.JOB.replace("--key k", "--trace ''"))[-1])
        self.assertIn("No record had this key", self.story(f"{self.JOB} --trace 8")[-1])
        self.assertIn("each --key", self.tidemark(f"{self.JOB} --key n --trace 7", status=2).stderr)
        self.assertIn("--trace KEY", self.tidemark(f"{self.JOB} --trace-html a.html", status=2).stderr)

    def test_the_null_key_is_not_the_word(self) -> None:
        self.append("in.jsonl", json_lines([{"t": 200, "k": None}, {"t": 200}, {"t": 200, "k": "null"}]))
        self.assertIn("2 records with this key", self.story(f"{self.JOB} --trace null")[-1])
        self.assertIn("1 record with this key", self.story(f"{self.JOB} --trace", '"null"')[-1])

    def test_the_page_draws_it(self) -> None:
        self.tidemark(f"{self.JOB} --trace-html story.html --trace", HOSTILE)
        page = self.browse("story.html")
        self.assertEqual(page.texts("h1"), [f"The story of {HOSTILE}"])
        # There is a wide picture and a narrow one.
        for kind, count in {"record": 3, "dropped": 1, "window": 3, "pane": 5, "watermark": 1}.items():
            self.assertEqual(len(page.texts("path", kind)), 2 * count, kind)

    def test_a_merged_session_looks_like_one(self) -> None:
        visits = Path(__file__).parents[1] / "docs/files/troubleshooting/visits.jsonl"
        self.tidemark(
            f"run --input {visits} --time timestamp --key userId --window session:30m --agg count()"
            " --watermark-delay 0s --lateness 1h --mode retracting --trace Andy --trace-html story.html"
        )
        with visit(self, "story.html") as browser:
            [merged] = browser.ask("boxes", ".wide .pane:not(.outdated, .withdrawn)")
            others = browser.ask("boxes", ".wide .pane:is(.outdated, .withdrawn)")
            self.assertEqual(len(others), 4)
            self.assertAlmostEqual(merged["left"], min(box["left"] for box in others), delta=1)
            self.assertAlmostEqual(merged["right"], max(box["right"] for box in others), delta=1)
            self.assertLess(merged["bottom"] + 4, min(box["top"] for box in others))
            browser.check_contrast()

    def test_a_script_is_drawn_key_by_key(self) -> None:
        added = [{"key": HOSTILE, "time": 1, "value": 5}, {"key": "b", "time": 2, "value": 6}]
        script = {"name": "two", "window": "fixed:10ms", "script": [{"add": added}, {"watermark": 10}]}
        self.append("script.yaml", json.dumps(script))
        self.tidemark("simulate script.yaml --html script.html")
        page = self.browse("script.html")
        self.assertEqual(page.texts("h2"), [f"two: key {HOSTILE}", "two: key b"])
        self.assertEqual(page.texts("text", "value"), ["{5}", "{5}", "{6}", "{6}"])


class Graph(Rig):
    def test_graphviz_draws_names_as_they_are(self) -> None:
        self.append("in.jsonl", json_lines([{"t": 1, HOSTILE: 1}]))
        flags = "graph --input in.jsonl --time t --window session:30m --agg count() --output out.jsonl --key"
        self.assertNotIn("<script>", self.tidemark(flags, HOSTILE).stdout)
        source = self.tidemark(flags, HOSTILE, "--as", "graphviz").stdout
        (self.directory / "graph.svg").write_bytes(
            subprocess.check_output([self.tool("dot"), "-Tsvg"], input=source.encode())
        )
        labels = self.browse("graph.svg").texts("text")
        self.assertLessEqual({f"key {HOSTILE}", "window session:30m", "fused"}, set(labels))
        self.assertFalse((self.directory / "out.jsonl").exists())

"""The dashboard of jobs that read files."""

import json
import signal
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import life
from life import WINDOWS, tile
from lines import json_lines
from rig import Page, Rig
from visit import visit


class Files(life.Life):
    source = "--input *.jsonl --follow"

    def write(self, records: Iterable[dict[str, Any]]) -> None:
        self.append("in.jsonl", json_lines(records))

    def test_a_stop_and_a_kill_are_told_apart(self) -> None:
        self.write([{"t": 1, "k": "a"}])
        for ending, title in {signal.SIGTERM: "Stopped: It was asked", signal.SIGKILL: "No answer"}.items():
            job = self.start_job()
            with self.subTest(ending), visit(self, job) as browser:
                browser.page_with("1 read")
                job.process.send_signal(ending)
                page = browser.page_when(lambda page: page.texts("title")[0].startswith(("Stop", "No")))
                self.assertRegex(page.texts("title")[0], f"^{title}")
                self.assertEqual(page.texts("section", "green") + page.texts("span", "green"), [])
                browser.check_contrast()

    def test_a_standby_shows_no_zeros_and_then_what_it_takes_over(self) -> None:
        self.write([{"t": 1, "k": "a"}, {"t": 11, "k": "a"}])
        active = self.start_job("--state state --http 0")
        active.status_when(lambda status: status["panes"] == 1)
        with visit(self, self.start_job("--state state --standby --http 0")) as browser:
            page = browser.page_with("This run stands by")
            self.assertEqual((page.texts("title"), page.texts("div", "tile")), (["Standby · Tidemark"], []))
            life.stop(active)
            browser.page_with("aggregate: 1 pane")

    def test_a_failure_is_in_the_words_of_flags(self) -> None:
        self.write([{"t": 100, "k": "a"}])
        job = self.start_job("--max-dropped 0% --http 0")
        with visit(self, job) as browser:
            browser.page_with("1 read")
            self.write([{"t": 1, "k": "a"}])
            browser.page_with("--max-dropped")

    def test_what_a_step_finds_bad_is_listed_too(self) -> None:
        self.write([{"t": 1, "k": "a", "n": "one"}])
        self.append(
            "job.yaml",
            """
sources: {in: {input: in.jsonl, follow: true, on-bad: skip}}
steps: {first: {from: in, where: "k = 'a'"}, second: {from: first, derive: "m = n * 2"}}
sinks: {all: {from: first}, doubled: {from: second, output: /dev/null}}
""",
        )
        status = self.start("run job.yaml --http 0").status_when(lambda status: status["bad"] == 1)
        [sample] = status["bad_samples"]
        self.assertRegex(sample["step"], "^second")
        self.assertIn("one", sample["reason"])

    def test_the_live_file_is_shown_among_many_idle_ones(self) -> None:
        for number in range(40):
            self.append(f"old-{number}.jsonl", json_lines([{"t": number, "k": "a"}]))
        job = self.start_job("--idle-timeout 2s --http 0")
        times = iter(range(1000, 100_000))

        def holds_alone(_: object) -> bool:
            self.append("z-live.jsonl", json_lines([{"t": next(times), "k": "a"}]))
            [latest] = json.loads(job.request("/history")[1] or "[]")[-1:] or [None]
            first = latest and latest["sources"][0]["splits"][:1]
            return bool(first and first[0]["name"] == "z-live.jsonl")

        job.status_when(holds_alone)
        with visit(self, job) as browser:
            page = browser.page_when(
                lambda page: holds_alone(page) and "holds the watermark; 40 idle" in page.texts("body")[0]
            )
            self.assertRegex(page.texts("tr")[1], "^z-live.jsonl")
            self.assertEqual(page.texts("polyline", "line"), ["z-live.jsonl"])

    def test_a_watermark_in_the_future_is_ahead_without_a_minus(self) -> None:
        ahead = int(datetime.now(UTC).timestamp()) + 3 * 3600 + 90
        self.write({"t": ahead + second, "k": "a"} for second in range(40))
        with visit(self, self.start_job()) as browser:
            page = browser.page_with("ahead of the clock")
            self.assertEqual(tile(page, "Watermark"), "3 hahead of the clock")
            self.assertIn("3 h ahead", page.texts("td"))
            self.assertEqual([text for text in page.texts("text") if text.startswith("-")], [])

    def test_only_the_sinks_that_were_asked_for_are_drawn(self) -> None:
        self.write([{"t": 1, "k": "a"}])
        for more, steps in {"": [], "--bad-output bad/": ["bad records", "write 2"]}.items():
            job = self.start_job(f"--http 0 {more}")
            status = job.status_when(lambda status: status["read"] == 1)
            self.assertEqual(
                [step["name"] for step in status["steps"]], ["read", "aggregate", "results", "write", *steps]
            )
            self.assertEqual(len(self.browse(job).texts("div", "step")), 4 + len(steps))
            self.assertEqual(
                "write 2" in self.tidemark(f"graph {self.source} {WINDOWS} {more}").stdout, bool(more)
            )
            job.process.kill()

    def test_the_sinks_of_dropped_records_say_what_they_are(self) -> None:
        self.write([{"t": 1, "k": "a"}])
        job = self.start_job("--http 0 --bad-output bad/ --late-output late/")
        steps = job.status_when(lambda status: status["read"] == 1)["steps"]
        self.assertEqual(
            {step["name"]: step["details"] for step in steps if step["kind"] == "sink"},
            {
                "write": [],
                "write 2": ["output of the bad records"],
                "write 3": ["output of the late records"],
            },
        )

    def test_all_text_has_contrast(self) -> None:
        self.append("quiet.jsonl", json_lines([{"t": 25, "k": "a"}]))
        self.write([{"t": 1, "k": "a"}, {"t": 90, "k": "a"}])
        job = self.start_job("--idle-timeout never --on-bad skip --http 0")
        job.status_when(lambda status: status["panes"] == 1)
        self.write([{"t": 2, "k": "a"}, {"t": "never"}])
        with visit(self, job) as browser:
            browser.page_when(
                lambda page: page.texts("span", "amber") and len(page.texts("div", "sample")) == 2
            )
            browser.check_contrast()
        times = iter(range(100, 100_000))

        def moves(page: Page) -> list[str]:
            for name in ("quiet.jsonl", "in.jsonl"):
                self.append(name, json_lines([{"t": next(times), "k": "a"}]))
            return page.texts("section", "verdict", "green")

        with visit(self, job) as browser:
            browser.page_when(moves)
            browser.check_contrast()


class Bounded(Rig):
    def test_the_share_read_follows_the_records_and_not_the_read_ahead(self) -> None:
        self.append("in.jsonl", json_lines({"t": 1000 + n, "k": "a"} for n in range(2000)))
        for name in ("in.jsonl.gz", "in.csv", "in.parquet"):
            self.tidemark(f"run --input in.jsonl --select t --select k --output {name}")
        self.tidemark("run --input in.jsonl --record in.rec")
        for name in ("in.jsonl", "in.jsonl.gz", "in.csv", "in.parquet", "in.rec"):
            with self.subTest(name):
                job = self.start(f"run --input {name} --rate 50 --http 0")
                status = job.status_when(
                    lambda now: now["read"] >= 60 and now["sources"][0]["progress"]["read"]
                )
                progress = status["sources"][0]["progress"]
                self.assertLess(progress["read"] / progress["total"], status["read"] / 2000 + 0.05)
                job.process.kill()

    def test_an_open_page_hears_that_the_job_has_finished(self) -> None:
        job = self.start(f"run --input - {WINDOWS} --http 0")
        assert job.process.stdin
        job.process.stdin.write(json_lines({"t": time, "k": "a"} for time in (1, 11, 21)).encode())
        with visit(self, job) as browser:
            browser.page_with("its size is not known")
            job.process.stdin.close()
            page = browser.page_with("The run has finished")
            self.assertEqual(job.process.wait(), 0)
            self.assertRegex(browser.look().texts("title")[0], "^Finished: .* after 3 records")
            self.assertRegex(tile(page, "Input read"), "^100%")

"""The dashboard through a live job's life, on any kind of source."""

import json
import signal
from collections.abc import Iterable
from typing import Any

from processes import wait_for
from rig import HOSTILE, Page, Rig, WatchedJob
from visit import visit

WINDOWS = "--time t --time-format s --watermark-delay 0s --key k --window fixed:10s --agg count()"


def tile(page: Page, name: str) -> str:
    [found] = [text.removeprefix(name) for text in page.texts("div", "tile") if text.startswith(name)]
    return found


def stop(job: WatchedJob) -> None:
    job.process.send_signal(signal.SIGTERM)
    job.process.wait()


class Life(Rig):
    """A subclass says which source it is, and how records get there."""

    source: str

    def write(self, records: Iterable[dict[str, Any]]) -> None:
        raise NotImplementedError

    def start_job(self, flags: str = "--http 0") -> WatchedJob:
        return self.start(f"run {self.source} {WINDOWS} {flags}")

    def test_a_resumed_job_shows_what_it_has_before_any_record(self) -> None:
        flags = "--state state --lateness 20s --mode accumulating --memory 1MB"
        self.write([{"t": 1, "k": key} for key in range(5)] + [{"t": 25, "k": 0}])
        unwatched = self.start_job(f"{flags} --status-every 10ms")
        wait_for(lambda: "watermark 1970-01-01T00:00:25" in unwatched.log)
        self.write([{"t": 2, "k": 0}, {"t": -99, "k": 0}] + [{"t": 26, "k": key} for key in range(20_000)])
        wait_for(lambda: "20,008 records" in unwatched.log)
        stop(unwatched)

        job = self.start_job(f"{flags} --http 0")
        status = job.status_when(lambda status: status["phase"] == "running")
        self.assertGreater(status["checkpoint"]["number"], 0)
        metrics = job.request("/metrics")[1].splitlines()
        for line in (
            'step_keys{step="aggregate"} 20000',
            'panes_total{step="aggregate",timing="on_time"} 5',
            'panes_total{step="aggregate",timing="late"} 1',
            'step_watermark_timestamp_seconds{step="aggregate"} 26',
        ):
            self.assertIn(f"tidemark_{line}", metrics)
        with visit(self, job) as browser:
            page = browser.page_with("aggregate: 6 panes")
            self.assertRegex(tile(page, "Keys in state"), "^20,000")
            self.assertEqual(tile(page, "Records"), "0/s20,008 read")
            self.assertLessEqual({"On time5", "Late1"}, set(page.texts("tr")))
            self.assertIn("None in this run, and 1 in earlier ones.", page.texts("p"))
            self.write([{"t": 30, "k": 0}])
            page = browser.page_with("aggregate: 20,006 panes")
            self.assertRegex(tile(page, "Keys in state"), "^20,000")

    def test_an_open_page_hears_why_the_job_failed(self) -> None:
        self.write([{"t": 1, "k": "a"}])
        job = self.start_job("--on-bad stop --http 0")
        with visit(self, job) as browser:
            browser.page_with("1 read")
            self.write([{"t": HOSTILE, "k": "a"}])
            browser.page_with("The run has failed")
            self.assertEqual(job.process.wait(), 1)
            page = browser.look()
            [reason] = page.texts("p", "explanation")
            self.assertIn("<script>", reason)
            self.assertIn(reason, job.log)
            self.assertEqual(page.texts("title"), [f"Failed: {reason} · Tidemark", *page.texts("title")[1:]])
            self.assertEqual(len(page.texts("section", "verdict", "red")), 1)
            self.assertEqual(page.texts("section", "green") + page.texts("span", "green"), [])
            browser.check_contrast()

    def test_the_latest_drops_can_be_paused_and_read_whole(self) -> None:
        def burst(numbers: range) -> None:
            late = [{"t": 1, "k": "a", "pad": "x" * 900, "n": f"late {n}"} for n in numbers]
            self.write(late + [{"t": "never", "k": "a", "n": f"bad {n}"} for n in numbers])

        self.write([{"t": 100, "k": "a"}])
        job = self.start_job("--on-bad skip --state state --bad-output bad/ --http 0")
        job.status_when(lambda status: status["sources"][0]["watermark"])
        burst(range(200))
        status = job.status_when(lambda status: status["late"] == status["bad"] == 200)
        for kind in ("late", "bad"):
            found = [json.loads(sample["record"])["n"] for sample in status[f"{kind}_samples"]]
            self.assertEqual(found, [f"{kind} {n}" for n in range(192, 200)])
        with visit(self, job) as browser:
            page = browser.page_with("bad 199")
            self.assertEqual(
                page.texts("p", "kept"), ["All are kept in state/dropped.", "All are kept in bad/."]
            )
            self.assertNotIn("late 199", page.texts("body")[0])
            browser.ask("click", "#late .record button")
            burst(range(200, 210))
            page = browser.page_with("bad 209")
            self.assertEqual([json.loads(text)["n"] for text in page.texts("code", "whole")], ["late 199"])
            browser.ask("click", "#late h2 button")
            browser.ask("click", "#bad h2 button")
            burst(range(210, 220))
            job.status_when(lambda status: status["bad"] == 220)
            browser.page_when(lambda page: tile(page, "Bad").startswith("220"))
            browser.ask("click", "#late .record button")
            text = browser.look().texts("body")[0]
            self.assertEqual(
                [part in text for part in ("late 219", "bad 209", "bad 219")], [True, True, False]
            )

"""`--http`, on a live job in which one of two followed files has stopped growing."""

import signal
import socket

from lines import json_lines
from processes import wait_for
from rig import HOSTILE, Rig, WatchedJob

SLOW = f"{HOSTILE}.jsonl"


class Dashboard(Rig):
    def start_stalled(self) -> WatchedJob:
        self.append(SLOW, json_lines([{"t": 1, "k": "a"}, {"t": 25, "k": "a"}]))
        self.append("fast.jsonl", json_lines([{"t": 2, "k": "b"}, {"t": 90, "k": "b"}]))
        job = self.start(
            "run --input *.jsonl --follow --time t --time-format s --watermark-delay 0s --idle-timeout never"
            " --on-bad skip --key k --window fixed:10s --agg count() --state state --http 0"
        )
        job.status_when(lambda status: status["panes"] == 2)
        self.append("fast.jsonl", json_lines([{"t": 3, "k": HOSTILE}, {"t": HOSTILE}]))
        job.status_when(lambda status: status["late_samples"] and status["bad_samples"])
        job.status_when(lambda status: status["sources"][0]["cause"] == "quiet_split")
        return job

    def test_the_page_says_who_holds_the_watermark_and_why(self) -> None:
        job = self.start_stalled()
        page = self.browse(job)
        [verdict] = page.texts("section", "verdict")
        self.assertIn("The watermark is stalled", verdict)
        self.assertIn(f"{SLOW} holds the watermark: it has had no new record for", verdict)
        self.assertIn("--idle-timeout", verdict)
        self.assertEqual(page.texts("polyline", "line", "amber"), [SLOW])
        self.assertIn("Late117% of records", page.texts("div", "tile"))
        self.assertIn("On time2", page.texts("tr"))
        self.assertIn("1 record, up to 30 s", page.texts("rect", "bar", "amber"))
        self.assertTrue(any("window fixed:10s" in step for step in page.texts("div", "step")))
        late, bad = page.texts("div", "sample")
        self.assertIn("fast.jsonl, line 3: 22 s behind the watermark", late)
        self.assertIn("<script>", late)
        self.assertIn("<script>", bad)

        self.append(SLOW, json_lines([{"t": 100, "k": "a"}]))
        status = job.status_when(lambda status: status["sources"][0]["held_by"] == "fast.jsonl")
        self.assertEqual(status["sources"][0]["watermark"], "1970-01-01T00:01:30.000Z")
        job.process.send_signal(signal.SIGTERM)
        self.assertEqual(job.process.wait(), 0)

    def test_prometheus_accepts_the_metrics(self) -> None:
        job = self.start_stalled()
        job.status_when(lambda status: status["checkpoint"]["number"] > 0 and status["state_bytes"] > 0)
        label = SLOW.replace("\\", "\\\\").replace('"', '\\"')
        metrics = self.checked_metrics(job)
        for line in (
            'records_total{fate="accepted"} 4',
            'records_total{fate="late"} 1',
            'watermark_stalled{source="read"} 1',
            'watermark_timestamp_seconds{source="read"} 25',
            f'split_holds_watermark{{source="read",split="{label}"}} 1',
            'lateness_seconds_bucket{source="read",le="10"} 4',
            'lateness_seconds_bucket{source="read",le="30"} 5',
            'panes_total{step="aggregate",timing="on_time"} 2',
            'step_keys{step="aggregate"} 2',
        ):
            self.assertIn(f"tidemark_{line}", metrics)
        self.assertEqual(job.request("/healthz"), (200, "ok\n"))

    def test_the_server_takes_only_small_prompt_reads_by_its_own_name(self) -> None:
        job = self.start("run --input - --http 0")
        with socket.create_connection(("127.0.0.1", job.port), timeout=60) as slow:
            slow.sendall(b"GET /sta")
            self.assertEqual(job.request("/status", "POST")[0], 405)
            self.assertEqual(job.request("/status?x=1", "HEAD"), (200, ""))
            self.assertEqual(job.request("/state")[0], 404)
            self.assertEqual(job.request("/", headers={"X-Long": "a" * 20_000})[0], 431)
            self.assertEqual(job.request("/", headers={"Host": "elsewhere.example"})[0], 421)
            self.assertEqual(job.request("/", headers={"Host": "localhost:80"})[0], 200)
            self.assertEqual(slow.recv(1), b"")
        self.assertIn("--follow", wait_for(lambda: self.browse(job).texts("section", "verdict", "amber"))[0])

    def test_a_wrong_address_is_refused_before_anything_is_written(self) -> None:
        self.append("in.jsonl", "{}\n")
        flags = "run --input in.jsonl --output out.jsonl --http"
        self.assertIn("HOST:PORT", self.tidemark(flags, "70000", status=2).stderr)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            self.assertIn("in use", self.tidemark(flags, str(taken.getsockname()[1]), status=1).stderr)
        self.assertFalse((self.directory / "out.jsonl").exists())

"""The judgements of scripts/bench, on made-up times."""

import sys
import tempfile
import unittest
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))

import report
import results
from context import Setup
from results import Entry, Result, Workload
from threads import serial_share
from turns import take_turns, time_to_settle


def timer(pauses_until: float) -> Iterator[tuple[float, float]]:
    """Eight ticks a second, with a pause every two seconds."""
    return ((tick / 8, 0.03 if tick % 16 == 0 and tick / 8 <= pauses_until else 1e-4) for tick in count(1))


class Settling(unittest.TestCase):
    def test_a_quiet_machine_is_watched_for_three_seconds(self) -> None:
        self.assertEqual(time_to_settle(timer(0), 60), 3)

    def test_the_wait_lasts_until_the_pauses_have_ended(self) -> None:
        self.assertEqual(time_to_settle(timer(44), 60), 47)

    def test_the_wait_is_bounded(self) -> None:
        self.assertIsNone(time_to_settle(timer(float("inf")), 60))

    def test_contenders_alternate(self) -> None:
        sizes = {"count": 1, "seconds": 1, "cores": 1, "runs": 1, "jvm_runs": 1, "latency_runs": 3}
        setup = Setup(Path(), Path(), Path(), Path(), **sizes, settle=0, yardstick=None, earlier=None)
        turn = partial(next, count())
        self.assertEqual(take_turns(setup, {"a": turn, "b": turn}), {"a": [0, 3, 4], "b": [1, 2, 5]})


class SerialShare(unittest.TestCase):
    def test_it_inverts_amdahls_law(self) -> None:
        for machine in 2, 1.8:
            for share in 0, 0.15, 0.5, 1:
                self.assertAlmostEqual(serial_share(1 / (share + (1 - share) / machine), machine), share)

    def test_noise_leaves_it_a_share(self) -> None:
        self.assertEqual(serial_share(1.9, 1.8), 0)
        self.assertEqual(serial_share(0.9, 1.8), 1)
        self.assertEqual(serial_share(1.1, 1), 1)


class Publishing(unittest.TestCase):
    def published(self, result: Result) -> tuple[str, str]:
        with tempfile.TemporaryDirectory() as directory:
            stored, page = Path(directory, "results.json"), Path(directory, "page.md")
            page.write_text("<!-- scripts/bench --publish -->\n<!-- end -->\n")
            results.save(stored, "some", Workload([result], "a machine", 0, "programs"))
            report.publish(list(results.load(stored).values()), ["echo"], page)
            return page.read_text(), page.with_suffix(".svg").read_text()

    def test_a_peer_that_did_not_run_is_neither_met_nor_missed(self) -> None:
        result = Result("p99", [Entry("Tidemark", [1e-4, 2e-4, 3e-2], disturbed=1)])
        page, plot = self.published(result.lead_over("Flink", target=10))
        self.assertIn("| p99 | not timed against Flink |", page)
        self.assertIn("not timed against Flink (≥ 10\N{MULTIPLICATION SIGN})", report.as_text(result))
        self.assertIn("3 (1 disturbed)", page)
        self.assertIn("not run: `echo`", page)
        self.assertNotIn("Flink", "".join(ElementTree.fromstring(plot).itertext()))

    def test_a_floor_that_the_machine_raised_meets_no_target(self) -> None:
        for disturbed, judgement in (1, ": met"), (2, ": not judged"):
            entries = [Entry(name, [0.03] * 3, disturbed=disturbed) for name in ("Tidemark", "a bare timer")]
            result = Result("p99.9", entries).cost_against("a bare timer", 4)
            self.assertIn(judgement, report.as_text(result))
            page, _ = self.published(result)
            self.assertEqual("in runs that the machine disturbed" in page, disturbed == 2)

    def test_each_kind_of_target_is_judged_in_its_own_direction(self) -> None:
        ours, other = Entry("Tidemark", [2], 100, 3, 140_000_000), Entry("other", [1.6], 100, 2)
        result = Result("Work", [ours, other]).cpu_against("other", 1.6).cpu_against("absent", 1)
        result.pace_against("other", 0.85).memory_within(128)
        text = report.as_text(result).replace("\N{MULTIPLICATION SIGN}", "x")
        self.assertIn("1.5x the CPU of other (≤ 1.6x: met)", text)
        self.assertIn("0.8x as fast as other (≥ 0.85x: not met)", text)
        self.assertIn("140 MB of memory (≤ 128 MB: not met)", text)
        self.assertNotIn("absent", text)

    def test_the_manual_gives_a_figure_without_its_target(self) -> None:
        result = Result("Work", [Entry("Tidemark", [1]), Entry("other", [2])]).lead_over("other", target=3)
        page, plot = self.published(result)
        self.assertIn("| Work | 2\N{MULTIPLICATION SIGN} as fast as other |\n", page)
        self.assertNotRegex(page + plot, r"(?i)target|not met|≥")

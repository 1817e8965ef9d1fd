"""What a job says of a field that no record has had."""

import signal

from lines import json_lines
from processes import wait_for
from rig import Rig

JOB = """
sources: {in: {input: in.jsonl, follow: true, time: event_time, time-format: s}}
steps: {some: {from: in, select: [event_time, FIELD]}}
sinks: {out: {from: some}}
run: {status-every: 10ms}
"""


class Fields(Rig):
    def warnings_of_live_job(self, field: str, records: int) -> list[str]:
        (self.directory / "in.jsonl").write_text(json_lines([{"event_time": 1, "userId": 2}]) * records)
        (self.directory / "job.yaml").write_text(JOB.replace("FIELD", field))
        job = self.start("run job.yaml")
        wait_for(lambda: f"{records:,} record" in job.log)
        job.process.send_signal(signal.SIGTERM)
        self.assertEqual(job.process.wait(), 0)
        return [line[line.index("WARNING") :] for line in job.log.splitlines() if "WARNING" in line]

    def test_an_optional_field_may_be_absent_at_first(self) -> None:
        for field in ("coupon", "event"):
            self.assertEqual(self.warnings_of_live_job(field, 20_000), [])

    def test_a_misspelling_is_told_even_behind_an_optional_field(self) -> None:
        for field, records in {"usrId": 1, "user": 100}.items():
            told = self.warnings_of_live_job(f"coupon, {field}", records)
            self.assertEqual(
                [line for line in told if "so far" in line],
                [f'WARNING: so far no record has a field "{field}"; did you mean "userId"?'],
            )

    def test_a_field_that_never_comes_is_told_in_the_end(self) -> None:
        [warning] = self.warnings_of_live_job("coupon", 100_000)
        self.assertIn('no record has a field "coupon"', warning)

    def test_incremental_runs_tell_only_of_what_looks_misspelt(self) -> None:
        self.append("in.jsonl", json_lines([{"user": 1}]))
        told = self.tidemark(
            "run --input in.jsonl --incremental --state state --select coupon --select usr"
        ).stderr
        self.assertIn('field "usr"; did you mean "user"?', told)
        self.assertNotIn("coupon", told)

    def test_a_condition_may_test_an_optional_field(self) -> None:
        self.append("in.jsonl", json_lines([{"kind": "view"}] * 200 + [{"kind": "buy", "coupon": "A"}]))
        for condition in ("coupon is not null", "coupon = 'A'"):
            self.assertNotIn("coupon", self.tidemark("run --input in.jsonl --where", condition).stderr)
        for condition in ("kind = view", "kind in (view, buy)", "view = kind"):
            self.assertIn(
                "write 'view'", self.tidemark("run --input in.jsonl --where", condition, status=2).stderr
            )

    def test_a_changed_job_knows_the_fields_that_earlier_runs_saw(self) -> None:
        self.append("in.jsonl", json_lines([{"event": "view", "user": 1}]))
        flags = "run --input in.jsonl --incremental --state state --select user --where"
        self.tidemark(flags, "coupon is null")
        self.assertNotIn('"event";', self.tidemark(flags, "event = 'view' and coupon is null").stderr)

    def test_no_name_is_suggested_for_itself(self) -> None:
        self.append("in.csv", "kind\nview\n")
        self.append("in.jsonl", json_lines([{"kind": "view"}]))
        for name in ("in.csv", "in.jsonl"):
            told = self.tidemark(f"run --input {name} --derive event=upper(event)", status=2).stderr
            self.assertRegex(told, '"event"; choose from "kind"')

    def test_names_that_look_the_same_are_told_apart(self) -> None:
        long = "a" * 300
        for written, wanted, hint in (
            ("event\u200b", "event", "U+200B"),
            (long + "1", long + "2", "byte 301"),
        ):
            (self.directory / "in.jsonl").write_text(json_lines([{written: 1}]))
            self.assertIn(hint, self.tidemark(f"run --input in.jsonl --select {wanted}", status=2).stderr)

"""Which aggregates are the same, and what later steps may do with a new one."""

from deployment import READING, Deployment, aggregates, columns

FIXED = f"{READING} --key k --window fixed:10s --output out.jsonl"

GOES_ON = "--set sources.in.incremental=true"
JOB = """
sources:
  in: {input: in.jsonl, time: t, time-format: s, watermark-delay: 0s}
steps:
  keys: {from: in, key: k, window: fixed:10s, agg: {n: count(), low: min(x)}}
  all: {from: keys, window: fixed:100s, agg: {n: sum(n), low: min(low)}}
sinks:
  out: {from: all, output: out.jsonl}
run: {state: state}
"""


class OneStep(Deployment):
    def test_a_change_is_told_once(self) -> None:
        self.append({"k": "a", "t": 1, "x": 2})
        self.succeed(f"run {FIXED} --incremental {aggregates('count()', 'min(x)')}")
        changed = f"run {FIXED} --incremental {aggregates('sum(x)', 'count()')}"
        told = "step 'aggregate' keeps count(); drops min(x); starts sum(x), null in the windows that have"
        self.assertIn(told, self.succeed(changed).stderr)
        self.assertNotIn("keeps count()", self.succeed(changed).stderr)

    def test_an_aggregate_whose_field_is_derived_anew_is_another(self) -> None:
        calls = aggregates("a=sum(d)", "b=sum(e)")
        self.append({"k": "a", "t": 1, "x": 2})
        self.succeed(f"run {FIXED} --incremental {calls} --derive d=x*2 --derive e=x+1")
        self.append({"k": "a", "t": 2, "x": 3}, {"k": "b", "t": 2, "x": 5})
        self.succeed(f"run {FIXED} {calls} --derive d=x*3 --derive one=1 --derive 'e=(x + one)'")
        self.assertEqual(columns(self.new_rows(), "k", "a", "b"), [("a", None, 7), ("b", 15, 6)])

    def test_the_fraction_and_the_filter_are_part_of_an_aggregate(self) -> None:
        self.append({"k": "a", "t": 1, "x": 2})
        before = aggregates("a=quantile(x, 0.5)", "b=quantile(x, 0.9)", "c=count() filter (where x = 2)")
        self.succeed(f"run {FIXED} --incremental {before}")
        after = aggregates("a=quantile(x, 50%)", "b=quantile(x, 0.8)", "c=count() filter (where x = '2')")
        self.succeed(f"run {FIXED} {after}")
        self.assertEqual(columns(self.new_rows(), "a", "b", "c"), [(2, None, None)])

    def test_the_state_of_every_function_can_be_dropped(self) -> None:
        unary = "count sum mean stddev min max first last count_distinct approx_count_distinct collect"
        calls = [f"{name}(x)" for name in unary.split()] + ["quantile(x, 0.5)", "funnel(x = 1, x = 2)"]
        calls += ["arg_min(x, t)", "arg_max(x, t)", "count_if(x > 1)", "any(x > 1)", "all(x > 1)"]
        self.append({"k": "a", "t": 1, "x": 1}, {"k": "a", "t": 2, "x": 2.5})
        self.succeed(f"run {FIXED} --incremental {aggregates(*calls, 'n=sum(t)')}")
        self.succeed(f"run {FIXED} --agg n=sum(t)")
        self.assertEqual(columns(self.new_rows(), "n"), [(3,)])

    def test_empty_windows_that_open_later_have_the_new_aggregate(self) -> None:
        job = f"run {FIXED} --empty-windows --agg n=count()"
        self.append({"k": "a", "t": 1, "x": 2})
        self.succeed(f"{job} --incremental")
        self.append({"k": "a", "t": 21, "x": 3})
        self.succeed(f"{job} --agg m=count(x)")
        self.assertEqual(columns(self.new_rows(), "n", "m"), [(1, None), (0, 0), (1, 1)])

    def test_a_key_whose_field_is_derived_anew_is_refused(self) -> None:
        job = f"{READING} --key d --window fixed:10s --agg count() --incremental"
        self.append({"k": "a", "t": 1})
        self.succeed(f"run {job} --derive d=lower(k)")
        self.refuse(f"{job} --derive d=upper(k)", "formula was d=lower(k), and is now d=upper(k)")

    def test_a_job_that_has_finished_gains_nothing(self) -> None:
        self.append({"k": "a", "t": 1, "x": 2})
        self.succeed(f"run {FIXED} --agg count()")
        self.refuse(
            f"{FIXED} --agg count() --agg sum(x)", "aggregate was count(), and is now count(), sum(x)"
        )

    def test_no_new_aggregate_may_filter_retractions(self) -> None:
        job = f"{FIXED} --incremental --lateness 1m --mode retracting --agg n=count()"
        self.append({"k": "a", "t": 1, "x": 2}, {"k": "b", "t": 11, "x": 2})
        self.succeed(f"run {job}")
        self.refuse(f"{job} --agg s=sum(x) --having s>1", 'its `having` depends on "s"')

    def test_resetting_the_source_too_gives_open_windows_the_new_aggregate(self) -> None:
        self.append({"k": "a", "t": 1, "x": 2})
        self.succeed(f"run {FIXED} --incremental --agg n=count()")
        self.append({"k": "a", "t": 2, "x": 3})
        self.succeed(f"run {FIXED} --agg n=count() --agg s=sum(x) --reset-step read")
        self.assertEqual(columns(self.new_rows(), "n", "s"), [(2, 5)])


class Tables(Deployment):
    JOB = "--input in.jsonl --changes upsert --primary-key id --time t --time-format s --watermark-delay 0s"
    JOB += " --key k --state state --output out.jsonl --incremental"

    def change(self, before: str, after: str) -> dict[str, tuple[object, ...]]:
        self.append(*({"id": id, "k": "a", "t": id, "x": x} for id, x in enumerate((5, 7, 5))))
        self.succeed(f"run {self.JOB} {before}")
        self.append({"id": 2, "k": "b", "t": 8, "x": 1}, {"id": 3, "k": "b", "t": 9, "x": 2})
        self.succeed(f"run {self.JOB} {after}")
        return {row["k"]: (row["old"], row["new"]) for row in self.new_rows() if "new" in row}

    def test_totals_go_on_being_subtracted_from(self) -> None:
        latest = self.change("--agg count() --agg old=sum(x)", "--agg new=mean(x) --agg old=sum(x)")
        self.assertEqual(latest, {"a": (12, None), "b": (3, 1.5)})

    def test_rows_that_differ_only_in_time_are_told_apart(self) -> None:
        latest = self.change("--agg min(t) --agg old=last(x)", "--agg new=max(id) --agg old=last(x)")
        self.assertEqual(latest, {"a": (7, None), "b": (2, 3)})

    def test_totals_cannot_become_rows(self) -> None:
        self.append({"id": 1, "k": "a", "t": 1, "x": 1})
        self.succeed(f"run {self.JOB} --agg count()")
        self.refuse(f"{self.JOB} --agg count() --agg max(x)", "is now the table's rows")


class LaterSteps(Deployment):
    def setUp(self) -> None:
        super().setUp()
        self.write("job.yaml", JOB)
        self.append({"k": "a", "t": 1, "x": 2}, {"k": "a", "t": 11, "x": 3})
        self.succeed(f"run job.yaml {GOES_ON}")

    def test_a_new_aggregate_can_be_used_once_no_window_lacks_it(self) -> None:
        added = "job.yaml --set steps.keys.agg.s=sum(x)"
        used = f"{added} --set steps.all.agg.s=sum(s)"
        self.refuse(f"{used} {GOES_ON}", "step 'all' depends on \"s\"", "--reset-step keys")
        self.succeed(f"run {added} {GOES_ON}")
        for use in ("agg.s=sum(coalesce(s,0))", "where=s>1"):
            self.refuse(f"{added} --set steps.all.{use} {GOES_ON}", "step 'all' depends on \"s\"")

        self.append({"k": "a", "t": 101, "x": 5})
        self.succeed(f"run {added} {GOES_ON}")
        self.append({"k": "b", "t": 102, "x": 7})
        self.succeed(f"run {used}")
        self.assertEqual([(row["n"], row.get("s")) for row in self.new_rows()], [(2, None), (2, 12)])

    def test_a_column_that_is_used_cannot_become_another(self) -> None:
        self.refuse("job.yaml --set steps.keys.agg.low=max(x)", "was min(x), and is now max(x)", "step 'all'")

    def test_a_column_can_be_renamed_along_with_its_uses(self) -> None:
        self.write("job.yaml", JOB.replace("low: min(x)", "least: min(x)").replace("min(low)", "min(least)"))
        self.succeed("run job.yaml")
        self.assertEqual(columns(self.new_rows(), "n", "low"), [(2, 2)])

    def test_an_aggregate_of_a_column_that_has_become_another_is_another(self) -> None:
        self.append({"k": "a", "t": 21, "x": 5})
        self.succeed("run job.yaml --set steps.keys.agg.low=max(x) --reset-step keys")
        self.assertEqual(columns(self.new_rows(), "low"), [(None,)])

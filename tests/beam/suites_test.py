"""Beam's own tests of a runner, from its installed package. The manual names those that do not pass."""

import importlib
import re
import unittest
from unittest import mock

from apache_beam.testing.test_pipeline import TestPipeline

from support import ROOT, TIDEMARK, Case, pipeline

MANUAL = (ROOT / "docs/beam-python.md").read_text().partition("## Beam's own tests")[2]
NOT_PASSING = set(re.findall(r"`(test_\w+)`", MANUAL))

# All that have tests marked `it_validatesrunner`, but for one that needs Google's Pub/Sub and one that waits
# for twenty minutes.
VALIDATING = [
    "metrics.metric_test",
    "pipeline_test",
    "runners.portability.fn_api_runner.fn_runner_test",
    "runners.portability.fn_api_runner.translations_test",
    "transforms.combinefn_lifecycle_test",
    "transforms.combiners_test",
    "transforms.deduplicate_test",
    "transforms.dofn_lifecycle_test",
    "transforms.ptransform_test",
    "transforms.sideinputs_test",
    "transforms.util_test",
]
NOT_RUN = 2


def module(name):
    return importlib.import_module(f"apache_beam.{name}")


def on_tidemark(case):
    """Some tests skip themselves by the name of their class."""
    return type(f"Tidemark{case.__name__}", (case,), {"create_pipeline": lambda *_, **__: pipeline()})


def names_in(case):
    return unittest.defaultTestLoader.getTestCaseNames(case)


def is_validating(thing):
    return any(mark.name == "it_validatesrunner" for mark in getattr(thing, "pytestmark", ()))


def validating_tests():
    for each in map(module, VALIDATING):
        for case in vars(each).values():
            if (
                isinstance(case, type)
                and issubclass(case, unittest.TestCase)
                and case.__module__ == each.__name__
            ):
                names = [
                    name
                    for name in names_in(case)
                    if is_validating(case) or is_validating(getattr(case, name))
                ]
                yield from map(on_tidemark(case), names)


class Suites(Case):
    def check(self, tests, total, passing):
        self.assertEqual(len(tests), total)
        passed = 0
        for test in tests:
            name = test.id().rpartition(".")[2]
            result = unittest.TestResult()
            unittest.TestSuite([test]).run(result)
            troubles = [text for _, text in (*result.errors, *result.failures, *result.skipped)]
            print(f"{name}: {troubles[0].strip().splitlines()[-1][:200] if troubles else 'ok'}", flush=True)
            passed += not troubles
            with self.subTest(name):
                self.assertEqual(bool(troubles), name in NOT_PASSING, "".join(troubles))
        self.assertEqual(passed, passing)

    def test_those_of_the_fn_api_runner(self):
        case = on_tidemark(module("runners.portability.fn_api_runner.fn_runner_test").FnApiRunnerTest)
        self.check([case(name) for name in names_in(case)], total=77, passing=67)

    def test_those_that_validate_a_runner(self):
        with mock.patch.object(TestPipeline, "pytest_test_pipeline_options", f"--runner={TIDEMARK}"):
            self.check(list(validating_tests()), total=47 - NOT_RUN, passing=39)

"""A pipeline that is running, or has run."""

from __future__ import annotations

import logging
import time
from contextlib import ExitStack
from typing import Any

from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiMetrics
from apache_beam.runners.runner import PipelineResult, PipelineState

from .._parts import Document
from .._results import Summary
from .._running import Execution
from ._options import Settings
from ._translation import Translation

LOG = logging.getLogger("tidemark.beam")


class TidemarkResult(PipelineResult):  # type: ignore[misc]
    __module__ = "tidemark.beam"

    summary: Summary | None = None
    """The engine's account of every record, once the pipeline has finished."""

    def __init__(self, translation: Translation, settings: Settings) -> None:
        super().__init__(PipelineState.RUNNING)
        self._workers = translation.workers
        self._cleanup = ExitStack()
        for worker in self._workers:
            self._cleanup.callback(worker.tear_down)
        run = {"status-every": "10s", **settings.run}
        self._execution = Execution(
            Document({"run": run}, "", {}, {}, {}),
            lambda job: translation.graph.prepare(job, translation.is_live),
        )
        self._cleanup.enter_context(self._execution)
        self._execution.start()

    def wait_until_finish(self, duration: float | None = None) -> Any:
        """Returns the state, after `duration` milliseconds at most. Raises what has failed the pipeline."""
        if self.state != PipelineState.RUNNING:
            return self.state
        if duration and not self._execution.ends_by(time.monotonic() + duration / 1000):
            return self.state
        self._state = PipelineState.FAILED
        with self._cleanup:
            self.summary = summary = self._execution.finish()
        self._state = PipelineState.CANCELLED if summary.interrupted else PipelineState.DONE
        report_drops(summary)
        return self.state

    def cancel(self) -> Any:
        """Stops at once. With state, the next run goes on from the last checkpoint."""
        if self.state == PipelineState.RUNNING:
            self._state = PipelineState.CANCELLED
            self._cleanup.close()
        return self.state

    def metrics(self) -> Any:
        """Those of users' code, in this run."""
        return FnApiMetrics({index: worker.metrics() for index, worker in enumerate(self._workers)})


def report_drops(summary: Summary) -> None:
    for stage in summary.stages:
        if late := stage.get("late"):
            LOG.warning(
                "%s dropped %d of its elements as late; to accept such elements, raise allowed_lateness",
                stage["name"],
                late,
            )
    if summary.bad:
        LOG.warning("%d messages were dropped, as their times were over an hour ahead", summary.bad)

"""A pipeline that is running, or has run."""

from __future__ import annotations

import logging
import time
from contextlib import ExitStack
from typing import Any

from apache_beam.runners.runner import PipelineResult, PipelineState

from .._parts import Document
from .._results import Summary
from .._running import Execution
from ._metrics import results_of
from ._options import Settings
from ._processes import Processes, can_fork
from ._stage import Harness
from ._translation import Translation

LOG = logging.getLogger("tidemark.beam")


class TidemarkResult(PipelineResult):  # type: ignore[misc]
    __module__ = "tidemark.beam"

    summary: Summary | None = None
    """The engine's account of every record, once the pipeline has finished."""

    def __init__(self, translation: Translation, settings: Settings) -> None:
        super().__init__(PipelineState.RUNNING)
        self._workers = translation.workers
        self._processes = processes_for(translation, settings.processes)
        with ExitStack() as stack:
            for worker in self._workers:
                stack.callback(worker.tear_down)
            if self._processes:
                stack.callback(self._processes.close)
                self._processes.start()
            run = {"status-every": "10s", **settings.run}
            self._execution = Execution(
                Document({"run": run}, "", {}, {}, {}),
                lambda job: translation.graph.prepare(job, translation.is_live),
            )
            stack.enter_context(self._execution).start()
            self._cleanup = stack.pop_all()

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
        parts = [part for worker in self._workers for part in worker.metrics()]
        return results_of(parts + (self._processes.metrics() if self._processes else []))


def processes_for(translation: Translation, count: int) -> Processes | None:
    """Gives them the stages that they can share."""
    if count == 1:
        return None
    stages = [each for each in translation.workers if isinstance(each, Harness) and each.can_spread()]
    if not stages:
        return None
    if not can_fork():
        LOG.warning(
            "DoFns will run in this process alone, since it has other threads and so cannot safely be "
            "forked; to use --tidemark_processes, run the pipeline before anything starts a thread"
        )
        return None
    processes = Processes(count, stages)
    for stage in stages:
        stage.processes = processes
    return processes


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

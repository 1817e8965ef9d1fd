"""The runner, as Beam sees it."""

from __future__ import annotations

from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.options.value_provider import RuntimeValueProvider
from apache_beam.runners.runner import PipelineRunner
from apache_beam.transforms.environments import EmbeddedPythonEnvironment
from apache_beam.transforms.external import ExternalTransform

from ._kafka import in_place_of
from ._options import settings_of
from ._portable import Portable
from ._result import TidemarkResult
from ._translation import Translation


class TidemarkRunner(PipelineRunner):  # type: ignore[misc]
    """Runs a pipeline in this process.

    `run()` returns when a bounded pipeline has finished, and as soon as an unbounded one has started.
    """

    __module__ = "tidemark.beam"

    def apply(self, transform: Any, input: Any, options: PipelineOptions) -> Any:
        # To expand such a transform would download a Java program, and start it.
        if isinstance(transform, ExternalTransform):
            pipeline = transform.pipeline or input.pipeline
            applied = pipeline._current_transform()
            transform = applied.transform = in_place_of(transform, applied.full_label)
        return super().apply(transform, input, options)

    def default_environment(self, options: PipelineOptions) -> Any:
        return EmbeddedPythonEnvironment.default()

    def run_portable_pipeline(self, pipeline: Any, options: PipelineOptions) -> TidemarkResult:
        RuntimeValueProvider.set_runtime_options({})
        settings = settings_of(options)
        translation = Translation(Portable(pipeline), settings)
        result = TidemarkResult(translation, settings)
        if not translation.is_live:
            result.wait_until_finish()
        return result

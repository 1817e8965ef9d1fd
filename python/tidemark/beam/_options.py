"""The runner's own pipeline options."""

from __future__ import annotations

import argparse
import os
from typing import Any, NamedTuple

from apache_beam.options.pipeline_options import PipelineOptions

from .. import _native
from .._errors import JobError

# Those of a job's `run` that mean the same for a Beam pipeline.
RUN_OPTIONS = ("state", "checkpoint-every", "delivery", "reset-step", "http", "threads", "memory")

# What `python -m tidemark.beam` was given. It serves where a pipeline's own options say nothing.
command_line = argparse.Namespace()


def attribute_of(option: str) -> str:
    return "tidemark_" + option.replace("-", "_")


def add_flags(parser: argparse.ArgumentParser) -> None:
    for name, placeholder, text, repeats, _ in _native.options()["run"]:
        if name in RUN_OPTIONS:
            action = "append" if repeats else "store"
            flag = "--" + attribute_of(name)
            parser.add_argument(flag, action=action, metavar=placeholder, help=text.replace("%", "%%"))
    parser.add_argument(
        "--tidemark_processes",
        type=int,
        metavar="N",
        help="How many processes share the work of DoFns; 0 is one for each core. Default: 1, this one.",
    )
    parser.add_argument(
        "--tidemark_bundle_size",
        type=int,
        metavar="N",
        help="How many elements of a batch a DoFn takes in one bundle. Default: 100000.",
    )
    parser.add_argument(
        "--tidemark_watermark_delay",
        type=float,
        metavar="SECONDS",
        help="How far the watermark of a Kafka partition trails the times of its messages. Default: 5.",
    )


class TidemarkOptions(PipelineOptions):  # type: ignore[misc]
    """Each is named `tidemark_` and then as the program's flag is."""

    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        add_flags(parser)


class Settings(NamedTuple):
    run: dict[str, Any]
    """As a job's document has it."""
    processes: int
    bundle_size: int
    watermark_delay_ms: int

    @property
    def has_state(self) -> bool:
        return "state" in self.run


def settings_of(options: PipelineOptions) -> Settings:
    own = options.view_as(TidemarkOptions)

    def value_of(option: str, default: Any = None) -> Any:
        given = (getattr(each, attribute_of(option), None) for each in (own, command_line))
        return next((value for value in given if value is not None), default)

    run = {
        option: [str(item) for item in value] if isinstance(value, list) else str(value)
        for option in RUN_OPTIONS
        if (value := value_of(option)) is not None
    }
    _native.check_parts({"run": run}, "")
    bundle_size = int(value_of("bundle-size", 100_000))
    if bundle_size < 1:
        raise JobError(f"--tidemark_bundle_size is {bundle_size}; give 1 or more")
    processes = int(value_of("processes", 1))
    if processes < 0:
        raise JobError(f"--tidemark_processes is {processes}; give 1 or more, or 0 for one for each core")
    delay_ms = round(1000 * float(value_of("watermark-delay", 5)))
    return Settings(run, processes or len(os.sched_getaffinity(0)), bundle_size, delay_ms)

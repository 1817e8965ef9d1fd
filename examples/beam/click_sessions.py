"""Sums each user's clicks in sessions that end after 30 quiet minutes."""

import argparse
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.trigger import AccumulationMode
from apache_beam.transforms.window import Sessions, TimestampedValue

MINUTE = 60
DAY = 24 * 60 * MINUTE


class StampClicks(beam.DoFn):  # type: ignore[misc]
    """A line of JSON becomes its user and its clicks, at its own time."""

    def __init__(self, user: str, time: str) -> None:
        self.user, self.time = user, time

    def process(self, line: str) -> Iterator[Any]:
        record = json.loads(line)
        time = record[self.time]
        seconds = datetime.fromisoformat(time).timestamp() if isinstance(time, str) else time / 1000
        # A float's error must not move a click into the millisecond before its own.
        stamp = beam.utils.timestamp.Timestamp(micros=round(seconds * 1000) * 1000)
        yield TimestampedValue((record[self.user], record.get("click", 1)), stamp)


def as_line(visit: tuple[str, int], window: Any = beam.DoFn.WindowParam) -> str:
    user, clicks = visit
    start, end = (f"{time.to_utc_datetime().isoformat()}Z" for time in (window.start, window.end))
    return json.dumps({"userId": user, "window_start": start, "window_end": end, "clicks": clicks})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", required=True, help="JSON Lines, as `tidemark generate` writes them")
    parser.add_argument("--output", required=True, help="the start of the output files' names")
    parser.add_argument("--user_field", default="userId")
    parser.add_argument("--time_field", default="timestamp")
    arguments, rest = parser.parse_known_args()

    with beam.Pipeline(options=PipelineOptions(rest)) as pipeline:
        (
            pipeline
            | "Read" >> beam.io.ReadFromText(arguments.input)
            | "Stamp" >> beam.ParDo(StampClicks(arguments.user_field, arguments.time_field))
            | "Window"
            >> beam.WindowInto(
                Sessions(30 * MINUTE), allowed_lateness=DAY, accumulation_mode=AccumulationMode.ACCUMULATING
            )
            | "Sum" >> beam.CombinePerKey(sum)
            | "Format" >> beam.Map(as_line)
            | "Write" >> beam.io.WriteToText(arguments.output, file_name_suffix=".jsonl")
        )


if __name__ == "__main__":
    main()

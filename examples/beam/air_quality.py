"""The mean of hourly PM2.5 readings: overall, by day, over a moving week, and between the sensor's gaps."""

import argparse
from datetime import UTC, datetime
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.window import FixedWindows, Sessions, SlidingWindows, TimestampedValue

HOUR = 3600
DAY = 24 * HOUR

WINDOWS = {"daily": FixedWindows(DAY), "weekly": SlidingWindows(7 * DAY, DAY), "unbroken": Sessions(2 * HOUR)}


def reading_in(line: str) -> Any:
    """The time is the first column, and the reading is the last."""
    time, *_, reading = line.split(",")
    taken = datetime.strptime(time, "%d-%m-%Y %H:%M").replace(tzinfo=UTC)
    return TimestampedValue(float(reading), taken.timestamp())


def as_line(mean: float, window: Any = beam.DoFn.WindowParam) -> str:
    return f"{window.start.to_rfc3339()},{window.end.to_rfc3339()},{mean:.8f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", required=True, help="a CSV file with a header")
    parser.add_argument("--output", required=True, help="the start of the output files' names")
    arguments, rest = parser.parse_known_args()

    with beam.Pipeline(options=PipelineOptions(rest)) as pipeline:
        readings = (
            pipeline
            | "Read" >> beam.io.ReadFromText(arguments.input, skip_header_lines=1)
            | "Parse" >> beam.Map(reading_in)
        )
        (
            readings
            | "Mean overall" >> beam.combiners.Mean.Globally()
            | "Format overall" >> beam.Map(lambda mean: f"{mean:.8f}")
            | "Write overall" >> beam.io.WriteToText(f"{arguments.output}-overall", file_name_suffix=".csv")
        )
        for name, windows in WINDOWS.items():
            (
                readings
                | f"Window {name}" >> beam.WindowInto(windows)
                | f"Mean {name}" >> beam.combiners.Mean.Globally().without_defaults()
                | f"Format {name}" >> beam.Map(as_line)
                | f"Write {name}"
                >> beam.io.WriteToText(f"{arguments.output}-{name}", file_name_suffix=".csv")
            )


if __name__ == "__main__":
    main()

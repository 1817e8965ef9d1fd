"""Counts how often each author uses each word. A book's folder is named for its author."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")


def words_of(path: str, line: str) -> Iterator[tuple[str, str]]:
    author = Path(path).parent.name
    for word in WORD.findall(line.lower()):
        yield author, word


def as_line(authors_word: tuple[str, str], count: int) -> str:
    author, word = authors_word
    return f"{author},{word},{count}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", required=True, help="a glob, such as 'books/*/*.txt'")
    parser.add_argument("--output", required=True, help="the start of the output files' names")
    arguments, rest = parser.parse_known_args()

    with beam.Pipeline(options=PipelineOptions(rest)) as pipeline:
        (
            pipeline
            | "Read" >> beam.io.ReadFromTextWithFilename(arguments.input)
            | "Split" >> beam.FlatMapTuple(words_of)
            | "Count" >> beam.combiners.Count.PerElement()
            | "Format" >> beam.MapTuple(as_line)
            | "Write" >> beam.io.WriteToText(arguments.output, file_name_suffix=".csv")
        )


if __name__ == "__main__":
    main()

"""The runner's own reading of text gives what Beam's reader gives."""

import gzip
import random
from itertools import pairwise
from pathlib import Path
from unittest import mock

import apache_beam as beam
from apache_beam.io.textio import ReadFromTextWithFilename

from support import Case, gather, pipeline
from tidemark.beam import _reading


def as_beam_reads(read):
    return list(read._source.read(read._source.get_range_tracker(None, None)))


class Text(Case):
    def test_each_range_has_the_lines_that_beam_finds_there(self):
        draw = random.Random(5)
        for _ in range(600):
            data = b"".join(draw.choices([b"\n", b"\r\n", b"\r", b"a", b"bcd"], k=draw.randrange(1, 25)))
            Path("text").write_bytes(data)
            header = draw.choice([0, 0, 1, 3])
            read = beam.io.ReadFromText("text", coder=beam.coders.BytesCoder(), skip_header_lines=header)
            text = read._source
            cuts = sorted({0, len(data), *draw.choices(range(len(data)), k=3)})
            with mock.patch.object(_reading, "BLOCK_SIZE", draw.choice([1, 2, 7, 100])):
                for start, stop in pairwise(cuts):
                    tracker = beam.io.range_trackers.OffsetRangeTracker(start, stop)
                    ours = [line for block in _reading.lines_in(text, "text", start, stop) for line in block]
                    self.assertEqual(
                        ours, list(text.read_records("text", tracker)), (data, start, stop, header)
                    )

    def test_every_kind_of_read_gives_beams_records(self):
        data = "name\r\nzoë;\\\n\n\x0bform\u2028feed\nlast\r".encode()
        Path("plain").write_bytes(data)
        Path("packed.gz").write_bytes(gzip.compress(data))
        Path("empty").touch()
        Path("large").write_text("".join(f"{n:0100}\n" for n in range(25_000)))
        reads = [
            *map(beam.io.ReadFromText, ("plain", "packed.gz", "empty", "large")),
            beam.io.ReadFromText("packed.gz", skip_header_lines=2),
            beam.io.ReadFromText("plain", strip_trailing_newlines=False),
            beam.io.ReadFromText("plain", delimiter=b";"),
            beam.io.ReadFromText("plain", escapechar=b"\\"),
            ReadFromTextWithFilename("p*"),
        ]
        with pipeline() as p:
            results = [gather(p | f"Read {index}" >> read) for index, read in enumerate(reads)]
        self.assertEqual(results, list(map(as_beam_reads, reads)))

    def test_bytes_that_are_not_text_fail_the_run(self):
        Path("text").write_bytes(b"good\n\xff\n")
        with self.assertRaisesRegex(Exception, "can't decode byte 0xff"), pipeline() as p:
            p | beam.io.ReadFromText("text")

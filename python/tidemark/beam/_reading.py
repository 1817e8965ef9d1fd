"""Beam's `BoundedSource`s, such as that of `ReadFromText`.

Beam reads one in a splittable DoFn, which takes locks and makes a timestamp for each record so that another
thread may split the work at any moment. Nothing does that here, so a plain DoFn reads each part.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

import apache_beam as beam
from apache_beam.coders import StrUtf8Coder
from apache_beam.io.filebasedsource import _SingleFileSource
from apache_beam.io.textio import _TextSource, _TextSourceWithFilename

# Its lines stay in the processor's cache until the DoFns have had them.
BLOCK_SIZE = 1 << 16


class ReadPart(beam.DoFn):  # type: ignore[misc]
    """It takes what the splittable DoFn would."""

    def process(self, sized: Any) -> Iterable[Any]:
        (_, (part, _)), _ = sized
        source, tracker = part.source(), part.range_tracker()
        if type(source) is not _SingleFileSource or not has_plain_lines(source._file_based_source):
            return source.read(tracker)  # type: ignore[no-any-return]
        text, path = source._file_based_source, source._file_name
        decode = bytes.decode if type(text._coder) is StrUtf8Coder else text._coder.decode
        lines = chain.from_iterable(lines_in(text, path, tracker.start_position(), tracker.stop_position()))
        records = map(decode, lines)
        return zip(repeat(path), records) if type(text) is _TextSourceWithFilename else records


def has_plain_lines(source: Any) -> bool:
    return (
        type(source) in (_TextSource, _TextSourceWithFilename)
        and source._strip_trailing_newlines
        and source._delimiter is None
        and source._escapechar is None
        and source._header_matcher is None
    )


def lines_in(text: Any, path: str, start: int, stop: float) -> Iterator[list[bytes]]:
    """Those that begin in a range of bytes, a block at a time. Beam looks for the end of each in turn."""
    with text.open_file(path) as file:
        buffer = _TextSource.ReadBuffer(b"", 0)
        position = text._process_header(file, buffer)
        unread = buffer.data[buffer.position :]
        # The line that has the byte before the range is the previous part's.
        is_in_line = start > position
        if is_in_line:
            position, unread = start - 1, b""
            file.seek(position)
        for block in blocks_of(file, unread):
            begin = end_of_line(block, 0) if is_in_line else 0
            if position + begin >= stop:
                return
            end = end_of_line(block, int(min(stop - position, len(block))) - 1)
            wanted = block[begin:end]
            lines = (wanted.replace(b"\r\n", b"\n") if b"\r" in wanted else wanted).split(b"\n")
            yield lines if lines[-1] else lines[:-1]
            position, is_in_line = position + len(block), False


def blocks_of(file: Any, unread: bytes) -> Iterator[bytes]:
    """Each has whole lines."""
    pieces = [unread]
    while data := file.read(BLOCK_SIZE):
        if end := data.rfind(b"\n") + 1:
            yield b"".join([*pieces, data[:end]])
            pieces = []
        pieces.append(data[end:])
    yield b"".join(pieces)


def end_of_line(block: bytes, inside: int) -> int:
    return block.find(b"\n", inside) + 1 or len(block)

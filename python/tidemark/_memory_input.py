"""Frames and iterables as input, and the threads that hand their records to the engine."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any

from . import _native
from ._errors import JobError
from ._results import library

RECORDS_AT_ONCE = 2048


class MemoryInput:
    """What a source or a lookup reads in place of files."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.is_frame = hasattr(data, "__arrow_c_stream__")
        if not self.is_frame and (not isinstance(data, Iterable) or isinstance(data, bytes | dict)):
            raise TypeError(
                f"cannot read an object of the type {type(data).__name__}; give a path or an address, "
                "a frame that has __arrow_c_stream__, or an iterable of dicts"
            )
        self.is_query = self.is_frame and hasattr(data, "fetchall")  # A relation in DuckDB.
        self.size = len(data) if isinstance(data, Sized) and not self.is_query else None
        self._is_used_up = False

    def fetched(self) -> MemoryInput:
        """The results of a query, in memory."""
        return MemoryInput(library("pyarrow", "a job with several DuckDB relations").table(self.data))

    def begin_reading(self) -> None:
        if self._is_used_up:
            raise JobError(
                "an iterator can be read only once; give a list or a frame, or read a new iterator"
            )
        self._is_used_up = isinstance(self.data, Iterator) or hasattr(self.data, "read_next_batch")


class Feeder:
    """One reading of an input. Its thread starts only if the engine opens the queue."""

    def __init__(self, memory_input: MemoryInput, name: str) -> None:
        self._input = memory_input
        self._thread = threading.Thread(target=self._feed, name=f"tidemark {name}", daemon=True)
        frame = without_row_numbers(memory_input.data) if memory_input.is_frame else None
        has_writer = not isinstance(memory_input.data, Sized)
        self.queue = _native.InputQueue(name, frame, self._start, has_writer, memory_input.size)

    def close(self) -> None:
        """A thread that waits inside the user's iterable ends when that next gives something."""
        self.queue.close()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(timeout=1)

    def _start(self) -> None:
        self._input.begin_reading()
        self._thread.start()

    def _feed(self) -> None:
        try:
            self._push_all(self._input.data)
        except BaseException as error:  # The run raises it again.
            self.queue.end(error)
        else:
            self.queue.end(None)

    def _push_all(self, data: Any) -> None:
        if self._input.is_frame:
            while self.queue.push_next_batch():
                pass
        elif isinstance(data, list | tuple):
            all(self.queue.push(group) for group in groups_of(data))
        else:
            # The next may be long in coming, so none waits for it.
            all(self.queue.push((record,)) for record in data)


def without_row_numbers(frame: Any) -> Any:
    """Once a pandas frame is filtered or sorted, it would give its old row numbers as a column."""
    if not hasattr(frame, "reset_index") or frame.index.names != [None] or frame.index.dtype.kind != "i":
        return frame
    plain = frame.copy(deep=False)
    plain.index = range(len(frame))
    return plain


def groups_of(records: Sequence[object]) -> Iterator[Sequence[object]]:
    return (records[first : first + RECORDS_AT_ONCE] for first in range(0, len(records), RECORDS_AT_ONCE))

"""Runs a document, and does meanwhile what the program does: takes signals and shows progress."""

from __future__ import annotations

import atexit
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

from . import _native
from ._errors import JobError
from ._memory_input import Feeder, MemoryInput
from ._parts import Document, names_read_by
from ._results import Frame, Summary

# All in seconds.
TICK = 0.1
TIME_TO_UNWIND = 1.0
ECHO_TIME = 1.0  # `timeout` sends SIGTERM to the process and then to its group, which is one request.
BAR_AFTER, BAR_EVERY = 1.0, 0.5

# The engine's threads must not outlive the interpreter, as they would under an unfinished `for`.
under_way: set[Execution] = set()


@atexit.register
def give_up_all() -> None:
    for execution in list(under_way):
        execution.give_up(TIME_TO_UNWIND)


@contextmanager
def native_job(document: Document) -> Iterator[_native.Job]:
    """With its frames and functions."""
    job = _native.Job(document.sections, document.path)
    # A connection to DuckDB streams one query at a time, so all but the first are run beforehand.
    queries = [each for each in (*document.sources.values(), *document.tables.values()) if each.is_query]
    fetched = {query: query.fetched() for query in queries[1:]}
    with ExitStack() as stack:

        def queue_of(memory_input: MemoryInput, name: str) -> _native.InputQueue:
            feeder = Feeder(fetched.get(memory_input, memory_input), name)
            stack.callback(feeder.close)
            return feeder.queue

        for name, memory_input in document.sources.items():
            if document.sections["run"].get("state"):
                raise JobError(
                    f"sources.{name}: with `state` a run goes on where the last one stopped, which a "
                    "frame or an iterable cannot; write it to a file and read that, or remove `state`"
                )
            job.supply_source(name, queue_of(memory_input, name))
        for (step, index), memory_input in document.tables.items():
            job.supply_lookup(step, index, queue_of(memory_input, f"the table of {step}"))
        for step, function in document.functions.items():
            job.apply_function(step, *function)
        yield job


def set_log_format(format: Literal["plain", "text", "json", "journal"], /) -> None:
    """Chooses how all runs of this process write to standard error, as `--log-format` does."""
    _native.set_log_format(format)


def is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


class ProgressBar:
    """The program's status line, in the output of a notebook's cell."""

    def __init__(self, run: _native.Run) -> None:
        self._run = run
        self._due = time.monotonic() + BAR_AFTER
        self._handle: Any = None

    def update(self) -> None:
        if time.monotonic() < self._due or not (line := self._run.status_line()):
            return
        self._due = time.monotonic() + BAR_EVERY
        if self._handle:
            self._handle.update({"text/plain": line}, raw=True)
        else:
            self._handle = sys.modules["IPython.display"].display(
                {"text/plain": line}, raw=True, display_id=True
            )

    def clear(self) -> None:
        if self._handle:
            self._handle.update({"text/plain": ""}, raw=True)


class Execution:
    """One run. Whatever ends the `with`, the run commits nothing more after that."""

    def __init__(
        self, document: Document, prepare: Callable[[_native.Job], _native.Run] = _native.Job.prepare
    ) -> None:
        has_bar = is_notebook() and "status-every" not in document.sections["run"]
        if has_bar:
            document.sections["run"]["status-every"] = "never"
        self._stack = ExitStack()
        self.native = prepare(self._stack.enter_context(native_job(document)))
        self._bar = ProgressBar(self.native) if has_bar else None
        self._first_signal: tuple[int, float] | None = None
        self._is_forced = False
        self._thread = threading.get_ident()
        self._has_started = False

    def __enter__(self) -> Execution:
        return self

    def __exit__(self, *_: object) -> None:
        # The collector of cycles may end a forgotten loop on any thread, even on one that the run waits for.
        can_wait = not self._is_forced and threading.get_ident() == self._thread
        self.give_up(float("inf") if can_wait else TIME_TO_UNWIND)
        if self._bar:
            self._bar.clear()

    def give_up(self, patience: float) -> None:
        self.native.abandon()
        self._stack.close()
        deadline = time.monotonic() + patience
        while self in under_way and time.monotonic() < deadline:
            self._is_over()

    def finish(self) -> Summary:
        """Runs to the end, or until signals stop it."""
        with self._taking_signals():
            self.start()
            while not self._is_over():
                if self._is_forced:
                    self.give_up(TIME_TO_UNWIND)
                    break
        try:
            if self in under_way:
                raise KeyboardInterrupt("stopped at once, while a function or an output was still at work")
            return Summary(**self.native.summary())
        except KeyboardInterrupt as interruption:
            if self._first_signal and self._first_signal[0] != signal.SIGINT:
                print(f"tidemark: {interruption}", file=sys.stderr)
                raise SystemExit(128 + self._first_signal[0]) from None
            raise

    def records(self) -> Iterator[dict[str, Any]]:
        self.native.offer_records()
        self.start()
        while not self._is_over():
            yield from self.native.take_records()
        self.native.summary()

    def ends_by(self, deadline: float) -> bool:
        """Waits for the end, until that time on the monotonic clock."""
        while not self._is_over():
            if time.monotonic() >= deadline:
                return False
        return True

    def start(self) -> None:
        if self._has_started:
            return
        self._has_started = True
        # The engine writes to the same descriptors, past Python's buffers.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        self.native.start()
        under_way.add(self)

    def _is_over(self) -> bool:
        if self.native.wait(TICK):
            under_way.discard(self)
            return True
        if self._bar:
            self._bar.update()
        return False

    @contextmanager
    def _taking_signals(self) -> Iterator[None]:
        """A handler of the user's own stays, and what it raises gives up the run."""
        with ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                is_free = signal.getsignal(number) in (signal.default_int_handler, signal.SIG_DFL)
                if is_free and threading.current_thread() is threading.main_thread():
                    stack.callback(signal.signal, number, signal.signal(number, self._take_signal))
            yield

    def _take_signal(self, number: int, _: object) -> None:
        if self._first_signal is None:
            self._first_signal = number, time.monotonic()
            self.native.interrupt(number)
        elif number == signal.SIGINT or time.monotonic() > self._first_signal[1] + ECHO_TIME:
            self._is_forced = True
            self.native.abandon()


def run(document: Document) -> Summary:
    with Execution(document) as execution:
        return execution.finish()


def is_selection(document: Document) -> bool:
    """Whether the user has chosen the columns of the job's only sink."""
    [sink] = document.sections["sinks"].values()
    return any("select" in document.sections["steps"].get(name, ()) for name in names_read_by(sink))


def collect(document: Document, panes: bool) -> Frame:
    if document.sections["run"].get("state"):
        raise JobError(
            "run.state: a frame would lack what earlier runs gave, and be lost in a crash; write() to a "
            "file or a table, iterate with records(), or give state=None"
        )
    with Execution(document) as execution:
        execution.native.collect(panes, is_selection(document))
        summary = execution.finish()
        table = execution.native.table()
    assert table is not None
    return Frame(table, summary)


def records(document: Document) -> Iterator[dict[str, Any]]:
    with Execution(document) as execution:
        yield from execution.records()

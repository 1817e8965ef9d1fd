"""What all users' code runs in."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from apache_beam.runners.worker import statesampler
from apache_beam.utils.counters import CounterFactory

T = TypeVar("T")


class Calls:
    """Calls that wait for a thread. Unlike an executor's, the threads do not keep Python from exiting."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Future[Any], tuple[Any, ...]] | None] = SimpleQueue()

    def submit(self, *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._queue.put((future, arguments))
        return future

    def start_thread(self, name: str, function: Callable[..., Any]) -> threading.Thread:
        thread = threading.Thread(target=self._answer, args=(function,), name=name, daemon=True)
        thread.start()
        return thread

    def end_thread(self) -> None:
        """One ends when it comes to this."""
        self._queue.put(None)

    def _answer(self, function: Callable[..., Any]) -> None:
        for future, arguments in iter(self._queue.get, None):
            try:
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)
            del future, arguments


class Worker(ABC):
    """One copy of some DoFns, or of a CombineFn.

    The engine calls on any of its threads, but the user's code always runs on one, since what `setup` opens
    may belong to its thread, as a connection to SQLite does. It is set up when it first has work, so a
    pipeline that is refused has run none of the user's code.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._counters = CounterFactory()
        # It is never started, as that costs a thread. It still tells a metric which step it belongs to.
        self._sampler = statesampler.StateSampler(name, self._counters)
        self._is_set_up = False
        self._lock = threading.Lock()
        self._calls = Calls()
        self._thread: threading.Thread | None = None

    def call(self, method: Callable[..., T], *arguments: Any) -> T:
        """On its own thread."""
        with self._lock:
            self._thread = self._thread or self._calls.start_thread(self.name, self.call_here)
            result: T = self._calls.submit(method, *arguments).result()
            return result

    def call_here(self, method: Callable[..., T], *arguments: Any) -> T:
        statesampler.set_current_tracker(self._sampler)
        if not self._is_set_up:
            self._set_up()
            self._is_set_up = True
        return method(*arguments)

    def tear_down(self) -> None:
        # A run that was given up may have left a call behind, which could take for ever.
        if not self._thread or self._lock.locked():
            return
        try:
            if self._is_set_up:
                self.call(self._tear_down)
        finally:
            with self._lock:
                self._calls.end_thread()
                self._thread.join()
                self._thread = None

    def tear_down_here(self) -> None:
        if self._is_set_up:
            self.call_here(self._tear_down)

    def metrics(self) -> list[Any]:
        """As Beam's monitoring infos."""
        return self._metrics() if self._is_set_up else []

    @abstractmethod
    def _set_up(self) -> None: ...

    @abstractmethod
    def _tear_down(self) -> None: ...

    @abstractmethod
    def _metrics(self) -> list[Any]: ...

"""What all users' code runs in."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from apache_beam.runners.worker import statesampler
from apache_beam.utils.counters import CounterFactory


class Worker(ABC):
    """One copy of some DoFns, or of a CombineFn. The engine calls it on any of its threads.

    It is set up when it first has work, so a pipeline that is refused has run none of the user's code.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._counters = CounterFactory()
        # It is never started, as that costs a thread. It still tells a metric which step it belongs to.
        self._sampler = statesampler.StateSampler(name, self._counters)
        self._lock = threading.Lock()
        self._is_set_up = False

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self._lock:
            statesampler.set_current_tracker(self._sampler)
            try:
                if not self._is_set_up:
                    self._set_up()
                    self._is_set_up = True
                yield
            finally:
                statesampler.set_current_tracker(None)

    def tear_down(self) -> None:
        # A run that was given up may have left a call behind, which could take for ever.
        if self._is_set_up and not self._lock.locked():
            with self._working():
                self._tear_down()

    def metrics(self) -> list[Any]:
        """As Beam's monitoring infos."""
        return self._metrics() if self._is_set_up else []

    @abstractmethod
    def _set_up(self) -> None: ...

    @abstractmethod
    def _tear_down(self) -> None: ...

    @abstractmethod
    def _metrics(self) -> list[Any]: ...

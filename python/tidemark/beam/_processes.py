"""Worker processes, which let DoFns use more cores than the one that Python's global lock allows.

They are forked before the engine starts, so each has every stage and need not import Beam again. A stage
sends them work that it would otherwise do itself, and takes the results in the same order.
"""

from __future__ import annotations

import fcntl
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from apache_beam.internal import pickler
from apache_beam.portability.api import metrics_pb2

from .._errors import Error
from ._worker import Calls, Worker

# Arrow's allocator has it, and is made to be forked.
HARMLESS_THREAD = "jemalloc_bg_thd"


def can_fork() -> bool:
    """A child has only the thread that forked it, so a lock that another held would stay locked for good."""
    if threading.active_count() > 1 or sys.platform != "linux":
        return False
    # A library that is ready for a fork, as NumPy's OpenBLAS is, ends its threads at the first.
    if (child := os.fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)
    names = []
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            names.append((task / "comm").read_text().strip())
    return sum(name != HARMLESS_THREAD for name in names) == 1


class Request(NamedTuple):
    worker: int
    method: str
    argument: Any


class Reply(NamedTuple):
    result: Any
    failure: bytes | None
    metrics: dict[int, list[bytes]]
    """All so far, of each worker that has been called."""


class Processes:
    """Whichever of them is free takes the next call."""

    def __init__(self, count: int, workers: Sequence[Worker]) -> None:
        self.count = count
        self._workers = list(workers)
        self._calls = Calls()
        self._children: list[Child] = []
        self._threads: list[threading.Thread] = []
        self._is_closed = False

    def start(self) -> None:
        flush_streams()
        for _ in range(self.count):
            self._children.append(Child(self._workers, self._children))
        for child in self._children:
            self._threads.append(self._calls.start_thread("Worker process", partial(self._ask, child)))

    def submit(self, worker: Worker, method: Callable[[Any], Any], argument: Any) -> Future[Any]:
        """Calls the method in a process's own copy of the worker."""
        request = Request(self._workers.index(worker), method.__name__, argument)
        return self._calls.submit(request, worker.name)

    def metrics(self) -> list[Any]:
        encoded = (info for child in self._children for infos in child.metrics.values() for info in infos)
        return [metrics_pb2.MonitoringInfo.FromString(info) for info in encoded]

    def close(self) -> None:
        """Tears down the DoFns of those that are idle. What the others are working on is wanted no more."""
        self._is_closed = True
        with ExitStack() as stack:
            for thread in self._threads:
                stack.callback(thread.join)
                self._calls.end_thread()
            for child in self._children:
                stack.callback(child.close)

    def _ask(self, child: Child, request: Request, name: str) -> Any:
        if self._is_closed:
            raise Error("the run was given up")
        return child.ask(request, name)


class Child:
    """A process, as its parent sees it."""

    def __init__(self, workers: Sequence[Worker], siblings: Sequence[Child]) -> None:
        self.metrics: dict[int, list[bytes]] = {}
        self._lock = threading.Lock()
        self._status: int | None = None
        self._connection, other_end = Pipe()
        watched, self._lifeline = Pipe(duplex=False)
        self._id = os.fork()
        if self._id == 0:
            for child in (*siblings, self):
                child._close_ends()
            live(workers, other_end, watched)
        other_end.close()
        watched.close()

    def ask(self, request: Request | None, name: str) -> Any:
        with self._lock:
            try:
                self._connection.send(request)
                reply: Reply = self._connection.recv()
            except (EOFError, OSError):
                raise Error(
                    f"{name}: a worker process {self._wait()}; see whether it ran out of memory, or run "
                    "without --tidemark_processes"
                ) from None
        self.metrics = self.metrics | reply.metrics
        if reply.failure:
            raise pickler.loads(reply.failure)
        return reply.result

    def close(self) -> None:
        try:
            if self._status is None and not self._lock.locked():
                self.ask(None, "teardown")
        finally:
            if self._status is None:
                with suppress(ProcessLookupError):
                    os.kill(self._id, signal.SIGKILL)
            with self._lock:
                self._wait()
                self._close_ends()

    def _close_ends(self) -> None:
        self._connection.close()
        self._lifeline.close()

    def _wait(self) -> str:
        """Says how it has ended."""
        if self._status is None:
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._id, 0)[1])
        if self._status < 0:
            return f"was ended by signal {-self._status} ({signal.strsignal(-self._status)})"
        return f"exited with status {self._status}"


# The rest runs in a child.


def live(workers: Sequence[Worker], parent: Connection, lifeline: Connection) -> NoReturn:
    """It must never return to the user's program, nor run that program's handlers for an exit."""
    try:
        leave_parent(lifeline)
        while request := parent.recv():
            worker = workers[request.worker]
            call = partial(worker.call_here, getattr(worker, request.method), request.argument)
            parent.send(reply_to(call, {request.worker: worker}))
        parent.send(reply_to(partial(tear_down, workers), dict(enumerate(workers))))
        os._exit(0)
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def leave_parent(lifeline: Connection) -> None:
    # The kernel kills this process when the other end closes, however the parent ends and whatever runs here.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    # These come to the whole group, and the parent decides how to stop. To ignore them would be inherited.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    # The parent's objects are not this process's to finalise, and to visit them would copy their pages.
    gc.freeze()
    # Python's own generator is seeded anew by a fork, but NumPy's would give each process the same numbers.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()


def tear_down(workers: Sequence[Worker]) -> None:
    with ExitStack() as stack:
        for worker in workers:
            stack.callback(worker.tear_down_here)


def reply_to(call: Callable[[], Any], workers: dict[int, Worker]) -> Reply:
    result = failure = None
    try:
        result = call()
    except BaseException as error:
        failure = pickled(error)
    flush_streams()
    metrics = {index: [info.SerializeToString() for info in workers[index].metrics()] for index in workers}
    return Reply(result, failure, metrics)


def pickled(error: BaseException) -> bytes:
    """Frames cannot leave their process, so the traceback goes as a note."""
    note = "In a worker process:\n" + "".join(traceback.format_exception(error)).rstrip()
    try:
        copy = pickler.loads(pickler.dumps(error))
    except Exception:
        copy = RuntimeError(traceback.format_exception_only(error)[0].strip())
    copy.add_note(note)
    return bytes(pickler.dumps(copy))


def flush_streams() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()

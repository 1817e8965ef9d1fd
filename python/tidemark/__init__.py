"""Tidemark, a streaming event-time engine, from Python.

    import tidemark as tm

    visits = (
        tm.read("clicks.jsonl", time="timestamp")
        .key_by("userId")
        .window("session:30m")
        .agg(clicks="sum(click)")
    )
    visits.to_pandas()

The package describes a job, and the same native engine as the program's checks and runs it.
"""

from . import _native
from ._errors import BadRecordError, Error, JobError
from ._reports import Report
from ._results import Frame, Summary
from ._running import set_log_format
from ._stream import Job, Stream, load, profile, read
from ._windows import fixed, session, sliding

__version__ = _native.version

__all__ = [
    "BadRecordError",
    "Error",
    "Frame",
    "Job",
    "JobError",
    "Report",
    "Stream",
    "Summary",
    "fixed",
    "load",
    "profile",
    "read",
    "session",
    "set_log_format",
    "sliding",
]

"""What the package raises, beside the exceptions of a user's own functions."""


class Error(Exception):
    """A run has failed. The message names the place, the cause and the remedy."""

    __module__ = "tidemark"


class JobError(Error, ValueError):
    """The job is wrong, whatever its input. The message has a line for each mistake."""

    __module__ = "tidemark"


class BadRecordError(Error):
    """A record cannot be used, and its source does not skip such records."""

    __module__ = "tidemark"

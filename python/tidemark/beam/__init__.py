"""Runs Apache Beam's Python pipelines on Tidemark's engine: see docs/beam-python.md.

with beam.Pipeline(runner=TidemarkRunner()) as pipeline: ...
"""

try:
    import apache_beam  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "apache_beam":
        raise
    raise ModuleNotFoundError(
        "tidemark.beam needs Apache Beam; install the package with its extra, as tidemark[beam]",
        name=error.name,
    ) from None

from ._options import TidemarkOptions
from ._result import TidemarkResult
from ._runner import TidemarkRunner

__all__ = ["TidemarkOptions", "TidemarkResult", "TidemarkRunner"]

"""Runs a Beam program with Tidemark as its default runner."""

import argparse
import runpy
import sys
from pathlib import Path

from apache_beam.options.pipeline_options import StandardOptions

from . import _options


def main() -> None:
    flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    _options.add_flags(flags)
    # The program may refuse flags that it does not know, or pass none on to its pipeline.
    _options.command_line, arguments = flags.parse_known_args()
    if not arguments or arguments[0].startswith("-"):
        usage = argparse.ArgumentParser(
            "python -m tidemark.beam", "%(prog)s SCRIPT [ARGUMENT]...", __doc__, parents=[flags]
        )
        usage.parse_args()
        usage.error("name the program to run")
    script = Path(arguments[0])
    if not script.exists():
        sys.exit(f"tidemark: there is no program {script}; give the path of a Python file")

    StandardOptions.DEFAULT_RUNNER = "tidemark.beam.TidemarkRunner"
    sys.argv = arguments
    if not sys.flags.safe_path:
        sys.path[0] = str(script.resolve().parent)
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main()

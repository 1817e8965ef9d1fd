"""What `tidemark` means in a block of the manual: the real program, with a reader who has little time.

A benchmark is kept short, and a live run gets Ctrl-C once it has read a record.
"""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path


def is_live(arguments: list[str]) -> bool:
    jobs = [Path(word).read_text() for word in arguments if word.endswith(".yaml")]
    reads_topic = re.search(r"""input[:=]? ?["']?kafka://""", " ".join([*arguments, *jobs]))
    return "--follow" in arguments or (reads_topic is not None and "--stop" not in arguments)


def interrupt_once_reading(command: list[str]) -> int:
    with subprocess.Popen([*command, "--status-every", "50ms"], stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr
        for line in run.stderr:
            sys.stderr.write(line)
            if re.search(r"(^|; )[1-9][\d,]* records?\b", line):
                run.send_signal(signal.SIGINT)
                break
        sys.stderr.write(run.stderr.read())
    return run.returncode


def main(arguments: list[str]) -> int:
    command = [os.environ["TIDEMARK_PROGRAM"], *arguments]
    if arguments[0] == "run" and "--log-format" not in arguments:
        command += ["--log-format", "plain"]  # The pages show what a terminal does.
    if arguments[0] == "run" and is_live(arguments):
        return interrupt_once_reading(command)
    if arguments[0] == "bench":
        command += ["--duration", "100ms", "--no-probes"]
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

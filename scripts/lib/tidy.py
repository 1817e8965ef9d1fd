"""Runs clang-tidy on the sources of a build that have changed since they last passed.

Most of clang-tidy's time goes into library headers, whatever the size of the source. So the sources of a
folder are joined into one unit, as the build joins them, which pays for those headers once. A pass is
remembered for each source, under a hash of its text, its headers, its flags and the linter, and holds in
every checkout.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONFIGURATION = ROOT / ".clang-tidy"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidemark" / "tidy"
CORES = len(os.sched_getaffinity(0))
# Earlier versions also match every check against the system's headers, which takes five times as long.
LINTER = "clang-tidy-22"
CLANG_FLAGS = ("-Wno-unknown-warning-option", "-fno-caret-diagnostics", "-ferror-limit=0")
# Linting sees the assertions, and does not depend on whether the build stops at a warning.
IGNORED_FLAGS = ("-DNDEBUG", "-Werror")

ERROR = re.compile(r"^(.+?):\d+:\d+: (?:fatal )?error: ", re.MULTILINE)
# These can object to one source because of another in its unit, so they count only for a source alone.
CROSS_FILE_ERROR = re.compile(
    r"^(.+?):\d+:\d+: error: .*\[(?:bugprone-exception-escape|bugprone-forward-declaration-namespace"
    r"|readability-redundant-declaration|readability-suspicious-call-argument)\b",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    reads: frozenset[Path]

    @property
    def pass_marker(self) -> Path:
        text = "\n".join([linter_identity(), *self.flags, *sorted(map(digest, self.reads))])
        text = text.replace(str(ROOT), "")
        return PASSES / hashlib.sha256(text.encode()).hexdigest()

    def relocatable_text(self) -> str:
        def anchor(include: re.Match[str]) -> str:
            sibling = self.path.parent / include[1]
            return f'#include "{sibling}"' if sibling.exists() else include[0]

        return re.sub(r'^#include "(.+?)"', anchor, self.path.read_text(), flags=re.MULTILINE)


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def linter_identity() -> str:
    version = subprocess.check_output([LINTER, "--version"], text=True).splitlines()[0]
    return version + digest(CONFIGURATION) + digest(Path(__file__))


def read_sources(build: Path) -> list[Source]:
    database = build / "compile_commands.json"
    scan = ["clang-scan-deps-22", f"-compilation-database={database}", "-format=experimental-full"]
    reads = {
        command["input-file"]: frozenset(map(real_path, command["file-deps"]))
        for unit in json.loads(subprocess.check_output(scan))["translation-units"]
        for command in unit["commands"]
    }
    # Two suites may compile one source in the same way.
    commands = {
        (entry["file"], flags_of(entry["command"])): None for entry in json.loads(database.read_text())
    }
    return [Source(real_path(file), flags, reads[file]) for file, flags in commands]


@cache
def real_path(name: str) -> Path:
    return Path(name).resolve()


def flags_of(command: str) -> tuple[str, ...]:
    words = shlex.split(command)
    return tuple(word for word in words[1 : words.index("-o")] if word not in IGNORED_FLAGS)


def findings_in(unit: Sequence[Source]) -> str:
    """What the linter says of the joined sources, with its places in the real files."""
    lines: list[str] = []
    places: list[str] = []
    for source in unit:
        # Any #undef makes readability-duplicate-include forget the includes before it.
        text = [*source.relocatable_text().split("\n"), "#undef TIDEMARK_END_OF_SOURCE"]
        lines += text
        places += [f"{source.path}:{number}" for number in range(1, len(text) + 1)]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        print(*lines, sep="\n", file=joined, flush=True)
        command = [LINTER, "--quiet", f"--config-file={CONFIGURATION}", joined.name, "--"]
        command += [*unit[0].flags, *CLANG_FLAGS]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode == 0:
        return ""
    output = result.stdout or result.stderr or f"{LINTER} ended with status {result.returncode}\n"
    return re.sub(rf"{re.escape(joined.name)}:(\d+)", lambda place: places[int(place[1]) - 1], output)


def blamed(unit: Sequence[Source], errors: re.Pattern[str], output: str) -> list[Source]:
    paths = {real_path(name) for name in errors.findall(output)}
    return [source for source in unit if source.reads & paths]


def lint(unit: Sequence[Source]) -> bool:
    began = time.monotonic()
    output = findings_in(unit)
    doubtful = blamed(unit, CROSS_FILE_ERROR, output) if len(unit) > 1 else []
    if doubtful:
        findings = re.split(r"^(?=.+: error: )", output, flags=re.MULTILINE)
        output = "".join(finding for finding in findings if not CROSS_FILE_ERROR.match(finding))
    failed = (blamed(unit, ERROR, output) or unit) if output else []
    for source in unit:
        if source not in failed and source not in doubtful:
            source.pass_marker.touch()
    names = f"{unit[0].path}" + (f" and {len(unit) - 1} more" if len(unit) > 1 else "")
    report = f"{output}{'FAILED' if failed else 'passed'} {time.monotonic() - began:4.0f} s  {names}\n"
    print(report.replace(f"{ROOT}/", ""), end="", flush=True)
    passed_alone = [lint([source]) for source in doubtful]
    return not failed and all(passed_alone)


def group(sources: Sequence[Source]) -> list[list[Source]]:
    """Largest first, so that the cores finish together."""
    groups: defaultdict[object, list[Source]] = defaultdict(list)
    for source in sources:
        has_main = "\nint main(" in source.path.read_text()
        groups[source if has_main else (source.flags, source.path.parent)].append(source)
    return sorted(groups.values(), key=len, reverse=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a directory with compile_commands.json")
    parser.add_argument("paths", type=real_path, nargs="*", default=[ROOT], help="only sources under these")
    arguments = parser.parse_args()

    sources = [s for s in read_sources(arguments.build) if any(map(s.path.is_relative_to, arguments.paths))]
    if not sources:
        parser.error("the build compiles no such source")
    PASSES.mkdir(parents=True, exist_ok=True)
    changed = [source for source in sources if not source.pass_marker.exists()]
    print(f"clang-tidy: {len(changed)} of {len(sources)} sources to check", flush=True)
    with ThreadPoolExecutor(CORES) as pool:
        passed = list(pool.map(lint, group(changed)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Holds the sources to those of the project's rules that no compiler checks. It needs no build."""

import re
import tempfile
import unittest
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from os.path import commonpath, normpath
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# These are built on the layers, and may look inside any of them.
NOT_LAYERS = {"bench", "examples", "tests"}

# Only these files may read a clock. All other code is given the time, or a clock.
CLOCK_READERS = {
    "engine/include/tidemark/detail/clock.hpp",
    "io/src/files/file_state.cpp",  # It compares with the times that the kernel gives to files.
    "latency/src/timers.cpp",  # It measures the kernel's own timers.
}

CLOCK_READING = re.compile(
    r"[Cc]lock::now\b|\b(clock_gettime|gettimeofday|timespec_get|__rdtscp?)\(|\btime\((nullptr|NULL|0)\)"
)


class Tree:
    """The C++ sources of the layers, which the top CMakeLists.txt lists in their order."""

    def __init__(self, root: Path) -> None:
        listed = re.findall(r"^\s*add_subdirectory\((\S+?)\)", (root / "CMakeLists.txt").read_text(), re.M)
        self.layers = [Path(name) for name in listed if name not in NOT_LAYERS]
        self.layer_of = {
            file.relative_to(root): layer
            for layer in self.layers
            for file in sorted((root / layer).rglob("*.[ch]pp"))
        }
        self.code = {file: re.sub(r"//.*", "", (root / file).read_text()) for file in self.layer_of}

    def is_public(self, file: Path) -> bool:
        return file.is_relative_to(self.layer_of[file] / "include")

    def resolve(self, name: str, includer: Path) -> Path | None:
        """The header of that name that is nearest to its includer, or else that of any layer."""
        places = [*includer.parents]
        places += [layer / part for part in ("include", "src", "") for layer in self.layers]
        found = (Path(normpath(place / name)) for place in places)
        return next((file for file in found if file in self.code), None)

    def includes(self) -> Iterator[tuple[Path, Path]]:
        for file, code in self.code.items():
            for name in re.findall(r'^\s*#\s*include ["<](.+?)[">]', code, re.M):
                if header := self.resolve(name, file):
                    yield file, header

    def trespasses(self) -> list[str]:
        found = []
        for file, header in self.includes():
            ours, theirs = (self.layers.index(self.layer_of[path]) for path in (file, header))
            if theirs > ours:
                found.append(f"{file} includes {header}, which is of a later layer")
            elif theirs < ours and not self.is_public(header):
                found.append(f"{file} includes {header}, which is private to its layer")
        return found

    def cycles(self) -> list[str]:
        """What a folder holds, files and folders alike, must have an order in which none includes a later
        one. A layer's public headers count as one whole."""
        uses: dict[Path, dict[Path, list[str]]] = defaultdict(lambda: defaultdict(list))
        for file, header in self.includes():
            if self.layer_of[file] == self.layer_of[header] and not self.is_public(header):
                shared = Path(commonpath([file, header]))
                user, used = (shared / path.relative_to(shared).parts[0] for path in (file, header))
                uses[user][used].append(f"{file} includes {header}")

        found = []
        while cycle := find_cycle(uses):
            steps = sorted(cycle, key=lambda step: len(uses[step[0]][step[1]]))
            user, used = steps[0]
            path = " -> ".join(str(part) for part in [*(step[0] for step in cycle), cycle[0][0]])
            found.append("\n    ".join([f"{path}, whose weakest link is:", *uses[user].pop(used)]))
        return found

    def clock_readers(self) -> set[str]:
        return {str(file) for file, code in self.code.items() if CLOCK_READING.search(code)}


def find_cycle(uses: dict[Path, dict[Path, list[str]]]) -> list[tuple[Path, Path]]:
    """The steps of a cycle, each from a user to what it uses."""
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        return list(pairwise(reversed(error.args[1])))
    return []


def text_of(name: str) -> str:
    return (ROOT / name).read_text()


class HouseRules(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.tree = Tree(ROOT)

    def expect_none(self, breaches: list[str], remedy: str) -> None:
        if breaches:
            self.fail("\n  ".join([remedy, *breaches]))

    def test_a_layer_includes_only_the_public_headers_of_earlier_layers(self) -> None:
        self.expect_none(self.tree.trespasses(), "Move what is shared into an earlier layer's include/.")

    def test_dependencies_point_one_way_inside_each_layer(self) -> None:
        self.expect_none(self.tree.cycles(), "Move what two folders share into the lower one.")

    def test_only_the_listed_files_read_a_clock(self) -> None:
        self.expect_none(sorted(self.tree.clock_readers() - CLOCK_READERS), "Pass the time, or a clock, to:")

    def test_each_listed_file_still_reads_a_clock(self) -> None:
        self.expect_none(sorted(CLOCK_READERS - self.tree.clock_readers()), "Take off CLOCK_READERS:")

    def test_the_files_that_cmake_does_not_make_have_its_version(self) -> None:
        [(minor, patch)] = re.findall(r"project\(tidemark VERSION (\d+\.\d+)(\S+)", text_of("CMakeLists.txt"))
        self.assertRegex(text_of("runners/flink/pom.xml"), rf"-flink</artifactId>\s*<version>{minor}{patch}<")
        for name in ("deploy/Containerfile", "deploy/kubernetes.yaml"):
            self.assertEqual(re.findall(r"\btidemark:([\d.]+)", text_of(name)), [minor], name)


class Breaches(unittest.TestCase):
    """Each rule must notice a tree that breaks it."""

    def tree(self, files: dict[str, str]) -> Tree:
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in {
            "CMakeLists.txt": "add_subdirectory(low)\nadd_subdirectory(high)",
            **files,
        }.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return Tree(root)

    def test_a_later_layer_and_a_private_header(self) -> None:
        tree = self.tree(
            {
                "low/include/low.hpp": '#include "high.hpp"',
                "low/src/inner/secret.hpp": "",
                "high/include/high.hpp": "",
                "high/src/high.cpp": '#include "low.hpp"\n#include "inner/secret.hpp"',
            }
        )
        self.assertEqual(
            tree.trespasses(),
            [
                "low/include/low.hpp includes high/include/high.hpp, which is of a later layer",
                "high/src/high.cpp includes low/src/inner/secret.hpp, which is private to its layer",
            ],
        )

    def test_folders_that_include_each_other(self) -> None:
        files = {"low/src/a/a.hpp": "", "low/src/b/b.hpp": "", "low/src/a/a.cpp": '#include "b/b.hpp"'}
        self.assertEqual(self.tree(files).cycles(), [])
        (cycle,) = self.tree(files | {"low/src/b/b.cpp": '#include "a/a.hpp"'}).cycles()
        self.assertIn("low/src/a -> low/src/b", cycle)

    def test_a_reading_of_a_clock(self) -> None:
        files = {"low/src/a.cpp": "auto t = steady_clock::now();", "low/src/b.cpp": "// Clock::now()"}
        self.assertEqual(self.tree(files).clock_readers(), {"low/src/a.cpp"})

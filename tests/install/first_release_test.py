"""What was written for release 0.1.0, and by it, must work with this build once that is installed.

It takes those files from git's history, which an archive lacks. So `scripts/release-check` runs it.
"""

import re
import shutil
import sqlite3
import sys
from collections import Counter
from contextlib import closing

from lines import records_so_far
from outside import ROOT, Outside
from processes import Job

RELEASE = "f8976e0"

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(examples CXX)
find_package(tidemark 0.1 REQUIRED)
enable_testing()
add_subdirectory(../release/examples examples)
"""


class FirstRelease(Outside):
    def setUp(self):
        super().setUp()
        self.call(
            "git", "-C", ROOT, "archive", "--prefix=release/", "-o", self.directory / "release.tar", RELEASE
        )
        self.call("tar", "-xf", "release.tar")
        self.release = self.directory / "release"
        self.prefix = self.install()
        self.program = self.prefix / "bin/tidemark"

    def take(self, folder):
        shutil.copytree(self.release / folder, self.directory, dirs_exist_ok=True)

    def expect_word_counts(self):
        """That example has no file of what it expects."""
        words = Counter(
            (book.parent.name, word)
            for book in self.directory.glob("books/*/*.txt")
            for word in re.findall(r"[\w']+", book.read_text(encoding="utf-8"))
            if word.lower() not in {"a", "and", "at", "on", "the"}
        )
        with closing(sqlite3.connect(self.directory / "books.db")) as database:
            rows = database.execute("SELECT author, word, cnt FROM word_count").fetchall()
        self.assertCountEqual(rows, [(*use, count) for use, count in words.items()])

    def test_its_examples_build_and_print_what_they_did(self):
        self.write_project(PROJECT)
        self.configure("build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.call("cmake", "--build", "build")
        self.assertIn(
            "0 tests failed out of 6", self.call("ctest", "--test-dir", "build", "--output-on-failure")
        )
        self.take("examples/word_count")
        self.call("build/examples/word_count", "books/*/*.txt", "sqlite://books.db")
        self.expect_word_counts()

    def test_the_code_in_its_manual_compiles(self):
        self.environment |= {
            "CXX": "c++",
            "TIDEMARK_INCLUDES": str(self.prefix / "include"),
            "PYTHONPATH": str(self.release / "tests/docs"),
        }
        self.assertIn("Ran 2 tests", self.call(sys.executable, "-m", "unittest", "snippets_test"))

    def test_its_job_files_write_what_they_did(self):
        expectations = sorted(self.release.glob("examples/jobs/*/expected/*"))
        self.assertEqual(len(expectations), 5)
        for expected in expectations:
            job = expected.parents[1]
            with self.subTest(job=job.name, file=expected.name):
                self.call("sh", "-c", 'cd "$1" && "$2" run job.yaml >stdout', "sh", job, self.program)
                self.assertEqual((job / expected.name).read_text(), expected.read_text())
        self.take("examples/word_count")
        self.call(self.program, "run", "job.yaml")
        self.expect_word_counts()

    def test_its_state_resumes_and_gives_the_output_of_one_run(self):
        self.take("tests/cli/states/format-1")
        with (self.directory / "in.jsonl").open("a") as records:
            records.write((self.directory / "more.jsonl").read_text())
        command = [
            self.program,
            "run",
            "--input",
            "in.jsonl",
            "--follow",
            "--drain",
            "--status-every",
            "50ms",
        ]
        command += (self.directory / "flags").read_text().split()

        def run_to_the_end(more):
            job = Job(self, [*command, *more.split()], self.directory, self.environment)
            job.says(r"\b12 records")
            return job.end()

        self.assertIn("resumed after 7", run_to_the_end("--state state --output out.csv"))
        run_to_the_end("--output whole.csv")
        self.assertEqual((self.directory / "out.csv").read_text(), (self.directory / "whole.csv").read_text())

    def test_its_recordings_replay(self):
        self.take("tests/recording")
        for kind, field, values in (("files", "user", ["Andy", "B;o"]), ("messages", "word", ["first", ""])):
            recording = f"version-1-{kind}.rec"
            flags = ["--select", field, "--on-bad", "skip", "--output", f"{kind}.jsonl"]
            self.call(self.program, "run", "--input", recording, *flags)
            self.assertEqual(
                records_so_far(self.directory / f"{kind}.jsonl"), [{field: value} for value in values]
            )

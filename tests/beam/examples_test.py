"""The examples give the rows that Beam's own runner gives, and the manual's programs run."""

import os
import random
import re
import runpy
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

from support import FN_API, ROOT, TIDEMARK, Case, lines_of

EXAMPLES = ROOT / "examples/beam"
BOOKS = ROOT / "examples/word_count/books/*/*.txt"


class Examples(Case):
    def run_on_both(self, name, given):
        for output, runner in (("ours", TIDEMARK), ("theirs", FN_API)):
            arguments = [name, f"--input={given}", f"--output={output}", f"--runner={runner}"]
            with mock.patch.object(sys, "argv", arguments):
                runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    def test_click_sessions(self):
        shape = "--count", "3000", "--users", "150", "--rate", "0.03", "--late", "5%", "--late-by", "20m"
        generate = os.environ["TIDEMARK_PROGRAM"], "generate", *shape, "--output", "clicks.jsonl"
        subprocess.run(generate, check=True, capture_output=True)
        self.run_on_both("click_sessions.py", "clicks.jsonl")
        self.assertGreater(len(lines_of("ours*")), 150)
        self.assertCountEqual(lines_of("ours*"), lines_of("theirs*"))

    def test_air_quality(self):
        draw = random.Random(1)
        times = [datetime(2021, 1, 1) + timedelta(hours=hour) for hour in range(1000) if draw.random() < 0.95]
        # Quarters are added exactly, in any order.
        rows = [f"{time:%d-%m-%Y %H:%M},{draw.randrange(800) / 4}" for time in times]
        Path("air.csv").write_text("\n".join(["Timestamp,PM2.5", *rows]))
        self.run_on_both("air_quality.py", "air.csv")
        for branch, least in (("overall", 1), ("daily", 42), ("weekly", 48), ("unbroken", 20)):
            self.assertGreaterEqual(len(lines_of(f"ours-{branch}*")), least)
            self.assertCountEqual(lines_of(f"ours-{branch}*"), lines_of(f"theirs-{branch}*"))

    def test_word_count(self):
        self.run_on_both("word_count.py", BOOKS)
        self.assertEqual(
            {line.split(",")[0] for line in lines_of("ours*")}, {"first-author", "second-author"}
        )
        self.assertCountEqual(lines_of("ours*"), lines_of("theirs*"))


class Launcher(Case):
    def test_it_is_the_default_of_a_program_that_passes_no_flag_on(self):
        Path("beside.py").write_text("NUMBERS = [1, 2]")
        Path("program.py").write_text(
            "import sys, apache_beam as beam, beside\n"
            "with beam.Pipeline() as p:\n"
            "    p | beam.Create(beside.NUMBERS) | beam.CombineGlobally(sum) | beam.Map(print)\n"
            "print(type(p.runner).__name__, sys.argv)\n"
        )
        out, err = self.finish(self.start("program.py", "--own", "--tidemark_state", "kept", "1"))
        self.assertEqual(out, "3\nTidemarkRunner ['program.py', '--own', '1']\n", err)
        self.assertTrue(any(Path("kept").iterdir()))

    def test_it_needs_a_program(self):
        self.assertIn("there is no program nothing.py", self.finish(self.start("nothing.py"), 1)[1])


class Manual(Case):
    def test_its_programs_print_what_it_says(self):
        page = (ROOT / "docs/beam-python.md").read_text()
        blocks = re.findall(r"\n\n```python\n(.*?)```\n\n```\n(.*?)```", page, re.DOTALL)
        self.assertEqual(len(blocks), 2)
        Path("manual.py").write_text("\n".join(program for program, _ in blocks))
        self.assertEqual(self.finish(self.start("manual.py"))[0], "".join(printed for _, printed in blocks))

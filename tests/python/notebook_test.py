"""The example notebook, in a real kernel, and the manual's Python."""

import os
import runpy
import shutil
import sys
from pathlib import Path
from unittest import mock

import nbformat
from jupyter_client import KernelManager
from nbclient import NotebookClient

from support import ROOT, Case

sys.path.append(str(ROOT / "tests/docs"))
from pages import all_blocks

# pandas must find the same means.
CHECK = """
for windows, size in (fixed, 30), (sliding, 30), (sessions, None):
    for row in windows.itertuples():
        own = readings[readings["station"] == row.station]
        inside = own[own["time"].between(row.window_start, row.window_end, inclusive="left")]["pm25"]
        assert len(inside) == row.hours and abs(inside.mean() - row.pm25) < 1e-9, row
        assert size is None or row.window_end - row.window_start == timedelta(days=size), row
print([int(windows["hours"].sum()) / len(readings) for windows in (fixed, sliding, sessions)], len(sessions))
"""

# Its input ends only once the bar has been shown.
LONG_RUN = """
import threading
import IPython.display
import tidemark as tm

shown, display = threading.Event(), IPython.display.display
IPython.display.display = lambda data, **options: (print(data), shown.set(), display(data, **options))[-1]

class Slow:
    def __len__(self):
        return 2
    def __iter__(self):
        yield {"a": 1}
        shown.wait()
        yield {"a": 2}

tm.read(Slow()).collect().summary.read
"""


class Notebook(Case):
    def execute(self, notebook):
        """The kernel listens on sockets in this directory, and not on a port."""
        folders = dict.fromkeys(("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "MPLCONFIGDIR"), str(self.directory))
        with mock.patch.dict(os.environ, folders):
            manager = KernelManager(transport="ipc", ip=str(self.directory / "kernel"))
            NotebookClient(notebook, km=manager, timeout=90, startup_timeout=90).execute(cleanup_kc=True)
        return [output for cell in notebook.cells for output in cell.get("outputs", [])]

    def test_the_example_has_the_right_means_and_shows_them(self):
        notebook = nbformat.read(ROOT / "examples/notebooks/air_quality.ipynb", as_version=4)
        notebook.cells.append(nbformat.v4.new_code_cell(CHECK))
        outputs = self.execute(notebook)
        self.assertIn("[1.0, 6.0, 1.0] 5\n", [output.get("text") for output in outputs])
        shown = {kind: data for output in outputs for kind, data in output.get("data", {}).items()}
        self.assertIn("window: fixed:30d", shown["image/svg+xml"])
        self.assertIn("image/png", shown)
        self.assertIn("The story of harbour", shown["text/html"])

    def test_a_long_run_shows_a_bar(self):
        outputs = self.execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(LONG_RUN)]))
        self.assertRegex("".join(output.get("text", "") for output in outputs), r"░+ +\d+%")
        self.assertEqual(outputs[-1].data["text/plain"], "2")


class Manual(Case):
    def test_its_blocks_run_one_after_another(self):
        self.program("generate", "--count", "2000", "--late", "5%", "--output", "clicks.jsonl")
        shutil.copytree(ROOT / "tests/docs/files/all", ".", dirs_exist_ok=True)
        # tests/beam runs the page that needs Beam.
        blocks = [
            block for block in all_blocks("python") if not block.is_exempt and "beam-python" not in str(block)
        ]
        self.assertGreater(len(blocks), 5)
        names = {}
        for block in blocks:
            with self.subTest(str(block)):
                Path("block.py").write_text(block.text)
                names = runpy.run_path("block.py", names)

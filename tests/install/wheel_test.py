"""The Python package as its users get it. It takes minutes, so only `scripts/wheel --check` runs it."""

import os
import re
import shutil
import sys
from pathlib import Path

from outside import ROOT, Outside

WHEEL = os.environ["TIDEMARK_WHEEL"]

COUNT = """
import tidemark as tm
tm.read("clicks.jsonl").write("clicks.parquet").run()
print(tm.read("clicks.parquet").agg(n="count()").to_dicts())
"""
ARROWS = "print({line.split()[-1] for line in open('/proc/self/maps') if '/libarrow.so' in line})"

# What every Linux has, by the manylinux policy.
SYSTEM = re.compile(r"linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|atomic|z|anl|util)\.so")


class Wheel(Outside):
    def setUp(self):
        super().setUp()
        self.environment.pop("PYTHONPATH", None)
        self.call(sys.executable, "-m", "venv", "environment")
        self.tools = self.directory / "environment/bin"

    def pip(self, *arguments, status=0):
        return self.call(self.tools / "pip", "install", *arguments, status=status)

    def python(self, script, status=0):
        return self.call(self.tools / "python", "-c", script, status=status)

    def expect_it_works(self):
        self.call(self.tools / "tidemark", "generate", "--count", "100", "--output", "clicks.jsonl")
        self.assertEqual(self.python(COUNT), "[{'n': 100}]\n")
        counted = self.call(self.tools / "tidemark", "run", "--input", "clicks.parquet", "--agg", "n=count()")
        self.assertIn('"n":100', counted)

    def test_it_needs_nothing_else(self):
        self.pip("--no-index", WHEEL)
        self.expect_it_works()
        [package] = self.directory.glob("environment/lib/python*/site-packages/tidemark")
        self.assertTrue((package / "py.typed").exists() and (package / "_options.pyi").exists())
        for binary in (
            *package.glob("_native*.so"),
            package / "bin/tidemark",
            *package.glob("lib/tidemark/*.so"),
        ):
            for line in self.call("ldd", binary).splitlines():
                self.assertTrue(str(package.parent) in line or SYSTEM.search(line), line)

    def test_parquet_uses_the_arrow_of_an_installed_pyarrow_or_none(self):
        self.pip(WHEEL, "--requirement", ROOT / "scripts/lib/arrow-requirements.txt")
        self.expect_it_works()
        [arrow] = self.directory.glob("environment/lib/python*/site-packages/pyarrow/libarrow.so.*00")
        self.assertIn(f"{{'{arrow}'}}", self.python(f"{COUNT}import pyarrow.parquet\n{ARROWS}"))
        arrow.rename(arrow.with_suffix(".9900"))
        self.assertIn("pip install 'pyarrow==", self.python(COUNT, status=1))

    def test_pip_installs_it_from_a_git_url(self):
        self.require("git")
        self.pip(f"git+{ROOT.as_uri()}")
        self.expect_it_works()

    def test_pip_names_the_system_packages_that_are_missing(self):
        files = self.call("git", "-C", ROOT, "ls-files").splitlines()
        for name in filter(lambda name: (ROOT / name).exists(), files):
            copy = Path(self.directory, "clone", name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)
        hidden = [*self.hide_connector_libraries(), "-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON"]
        self.environment["CMAKE_ARGS"] = " ".join(hidden)
        said = self.pip("./clone", status=1)
        for package in ("librdkafka-dev", "libsqlite3-dev", "libcli11-dev"):
            self.assertIn(f"(in Debian, {package})", said)

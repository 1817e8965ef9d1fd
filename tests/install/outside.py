"""Uses Tidemark from outside its checkout."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["TIDEMARK_BUILD"])
ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
CONNECTOR_LIBRARIES = ("libcrypto", "libcurl", "libpq", "librdkafka", "libsqlite3")


class Outside(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.environment = dict(os.environ, XDG_STATE_HOME=str(self.directory / "home"))

    def call(self, *command: str | Path, status: int = 0) -> str:
        """Returns all that it printed."""
        done = subprocess.run(
            command,
            cwd=self.directory,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stdout[-10_000:])
        return done.stdout

    def require(self, tool: str) -> None:
        if not shutil.which(tool):
            self.skipTest(f"{tool} is not installed")

    def install(self, *options: str) -> Path:
        """Installs the build and then moves it, so that no path of the prefix can be relied on."""
        self.call("cmake", "--install", BUILD, "--prefix", self.directory / "first", *options)
        return (self.directory / "first").rename(self.directory / "moved prefix")

    def write_project(self, cmake_lists: str, example: str = "click_sessions") -> None:
        project = self.directory / "project"
        project.mkdir(exist_ok=True)
        (project / "CMakeLists.txt").write_text(cmake_lists)
        shutil.copy(EXAMPLES / example / "main.cpp", project)

    def configure(self, build: str | Path, *options: str, status: int = 0) -> str:
        return self.call("cmake", "-G", "Ninja", "-S", "project", "-B", build, *options, status=status)

    def expect_output(self, program: Path, example: str = "click_sessions") -> None:
        self.assertEqual(self.call(program), (EXAMPLES / example / "expected.txt").read_text())

    def expect_parquet(self, program: Path) -> None:
        """It must have the module for Parquet, which must use no library of the build's."""
        self.call(program, "generate", "--count", "100", "--output", "clicks.jsonl")
        self.call(program, "run", "--input", "clicks.jsonl", "--output", "clicks.parquet")
        self.assertIn('"n":100', self.call(program, "run", "--input", "clicks.parquet", "--agg", "n=count()"))
        (module,) = program.parents[1].glob("lib/tidemark/libtidemark_parquet*")
        self.assertNotIn(str(ROOT), self.call("ldd", module))

    def connector_libraries_of(self, program: Path) -> list[str]:
        needed = re.findall(r"NEEDED.*\[(\w+)", self.call("readelf", "--dynamic", program))
        self.assertIn("librocksdb", needed)
        return sorted(set(needed) & set(CONNECTOR_LIBRARIES))

    def hide_connector_libraries(self) -> list[str]:
        """From pkg-config. Returns the options that hide the rest from CMake."""
        visible = self.directory / "pkgconfig"
        visible.mkdir()
        search = self.call("pkg-config", "--variable", "pc_path", "pkg-config").strip().split(":")
        for module in (file for folder in reversed(search) for file in Path(folder).glob("*.pc")):
            if not re.match(r"rdkafka|libpq|sqlite3|libcurl", module.name):
                shutil.copy(module, visible)
        self.environment["PKG_CONFIG_LIBDIR"] = str(visible)
        return [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CURL", "OpenSSL")]

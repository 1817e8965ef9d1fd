"""Builds Tidemark without its connectors. That is another whole build, so `scripts/portability` runs it."""

import socket

from outside import BUILD, ROOT, Outside


class Lean(Outside):
    def test_it_runs_jobs_on_files_and_says_what_it_lacks(self):
        # The hash functions of expressions need OpenSSL in every build.
        hidden = [option for option in self.hide_connector_libraries() if "OpenSSL" not in option]
        configure = ["cmake", "--fresh", "--preset", "release", "-S", ROOT, "-B", BUILD]
        configure += ["-DTIDEMARK_BUILD_TESTS=OFF", *hidden]
        self.assertIn("librdkafka-dev", self.call(*configure, status=1))
        switches = [
            f"-DTIDEMARK_WITH_{name}=OFF" for name in ("CURL", "KAFKA", "PARQUET", "POSTGRESQL", "SQLITE")
        ]
        self.call(*configure, *switches)
        self.call("cmake", "--build", BUILD, "--target", "installed_files")

        program = BUILD / "bin/tidemark"
        self.assertEqual(self.connector_libraries_of(program), ["libcrypto"])
        self.call(program, "generate", "--count", "100", "--output", "clicks.jsonl")
        run = [program, "run", "--agg", "n=count()"]
        self.assertIn('"n":100', self.call(*run, "--input", "clicks.jsonl"))

        unheard = self.enterContext(socket.socket())
        unheard.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{unheard.getsockname()[1]}"
        to_table = "--input clicks.jsonl --table t --output"
        for library, flags in (
            ("KAFKA", f"--input kafka://{server}/clicks"),
            ("KAFKA", f"--input clicks.jsonl --output kafka://{server}/counts"),
            ("CURL", f"--input gs://bucket/clicks.jsonl --storage-endpoint http://{server}"),
            ("CURL", f"{to_table} bigquery://project/dataset --bigquery-endpoint http://{server}"),
            ("PARQUET", "--input clicks.jsonl --format parquet"),
            ("PARQUET", "--input clicks.jsonl --output counts.parquet"),
            ("POSTGRESQL", f"{to_table} postgresql://user@{server}/database"),
            ("SQLITE", f"{to_table} sqlite://counts.db"),
        ):
            with self.subTest(flags):
                self.assertIn(f"-DTIDEMARK_WITH_{library}=ON", self.call(*run, *flags.split(), status=2))

        prefix = self.install()
        self.write_project(
            "cmake_minimum_required(VERSION 3.25)\nproject(all CXX)\nfind_package(tidemark REQUIRED jobs)\n"
        )
        self.configure("build", f"-DCMAKE_PREFIX_PATH={prefix}", *hidden)

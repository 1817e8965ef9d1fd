"""Builds projects against the installed CMake package."""

import re

from outside import BUILD, Outside
from pages import ROOT, blocks_of

PROJECT = next(block.text for block in blocks_of(ROOT / "docs/install.md") if "find_package(" in block.text)

COUNTER = """
#include <iostream>
#include <tidemark/sinks/files.hpp>
#include <tidemark/sources/files.hpp>
#include <tidemark/tidemark.hpp>

struct Click { std::string userId; };
BOOST_DESCRIBE_STRUCT(Click, (), (userId))

int main() {
  tidemark::Pipeline pipeline;
  pipeline.read(tidemark::files<Click>("clicks.parquet")).write(tidemark::jsonl("users.jsonl"));
  std::cout << pipeline.run().accepted;
}
"""


def project_with(components, target="sinks"):
    return PROJECT.replace("REQUIRED", f"REQUIRED {components}").replace("::sinks", f"::{target}")


class Package(Outside):
    def setUp(self):
        super().setUp()
        self.prefix = self.install()
        self.options = [f"-DCMAKE_PREFIX_PATH={self.prefix}"]

    def test_the_documented_project_runs_the_click_session_job(self):
        self.write_project(PROJECT)
        self.configure("build", *self.options)
        self.call("cmake", "--build", "build")
        self.expect_output(self.directory / "build/sessions")
        for file in self.prefix.rglob("*.cmake"):
            self.assertNotRegex(file.read_text(), "|".join(re.escape(f"{path}/") for path in (ROOT, BUILD)))

    def test_the_engine_needs_no_connectors_library(self):
        self.write_project(project_with("", "engine"), "session_lengths")
        # Otherwise the linker would hide a library that the package names for nothing.
        self.options += [*self.hide_connector_libraries(), "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed"]
        self.assertRegex(self.configure("build", *self.options), "no tidemark::sinks.*librdkafka-dev")
        self.call("cmake", "--build", "build")
        self.expect_output(self.directory / "build/sessions", "session_lengths")
        self.assertEqual(self.connector_libraries_of(self.directory / "build/sessions"), [])

    def test_a_component_that_cannot_be_had_is_refused_with_the_reason(self):
        self.options += self.hide_connector_libraries()
        for component, reason in (("sinks", "libpq-dev"), ("sink", "there are engine, io")):
            self.write_project(project_with(f"COMPONENTS {component}"))
            self.assertIn(reason, " ".join(self.configure("build", *self.options, status=1).split()))

    def test_it_can_be_found_twice_and_in_two_directories(self):
        finds = "find_package(tidemark REQUIRED COMPONENTS engine)\nfind_package(tidemark REQUIRED)\n"
        self.write_project(PROJECT.replace("find_package(", "add_subdirectory(part)\nfind_package(") + finds)
        (self.directory / "project/part").mkdir()
        part = finds + "add_executable(part ../main.cpp)\ntarget_link_libraries(part tidemark::jobs)\n"
        (self.directory / "project/part/CMakeLists.txt").write_text(part)
        self.assertNotIn("There is no", self.configure("build", *self.options))

    def test_the_program_and_a_project_find_the_module_for_parquet(self):
        self.expect_parquet(self.prefix / "bin/tidemark")
        self.assertTrue((self.prefix / "share/doc/tidemark/arrow/NOTICE.txt").exists())
        self.write_project(project_with("", "sinks tidemark::sources"))
        (self.directory / "project/main.cpp").write_text(COUNTER)
        self.configure("build", *self.options)
        self.call("cmake", "--build", "build")
        self.assertEqual(self.call(self.directory / "build/sessions"), "100")

    def test_the_program_runs_and_has_a_manual_page_with_all_its_flags(self):
        program = self.prefix / "bin/tidemark"
        self.require("groff")
        page = self.prefix / "share/man/man1/tidemark.1"
        self.assertEqual(self.call("groff", "-man", "-Tutf8", "-ww", "-z", page), "")
        text = self.call("groff", "-man", "-Tutf8", "-P-cbou", "-rLL=500n", page)
        verbs = re.findall(r"^  (\w+)", self.call(program, "--help").partition("Commands:")[2], re.MULTILINE)
        self.assertIn("run", verbs)
        for verb in verbs:
            section = re.search(rf"^tidemark {verb}\n(?:(?: .*)?\n)*", text, re.MULTILINE)[0]
            for flag in re.findall(r"^  (--[\w-]+)", self.call(program, verb, "--help"), re.MULTILINE):
                self.assertRegex(section, rf"{flag}[ ,.\n]")
        self.assertIn("--window session:30m --agg 'count()' \\\n", text)

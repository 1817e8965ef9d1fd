"""Makes the Debian packages, and looks at them without installing them."""

import re
from pathlib import Path

from outside import BUILD, Outside

WHOLE = """
cmake_minimum_required(VERSION 3.25)
project(whole CXX)
find_package(tidemark REQUIRED)
file(WRITE ${PROJECT_BINARY_DIR}/empty.cpp "int main() {}")
add_executable(whole ${PROJECT_BINARY_DIR}/empty.cpp)
foreach(layer engine io sources sinks watch jobs)
  target_link_libraries(whole tidemark::${layer})
  set_property(TARGET whole PROPERTY LINK_LIBRARY_OVERRIDE_tidemark::${layer} WHOLE_ARCHIVE)
endforeach()
# CMake names a static library again for each that uses it.
target_link_options(whole PRIVATE LINKER:--allow-multiple-definition)
"""


class Debian(Outside):
    def unpack(self, name):
        """Returns the names of its dependencies, which this machine must meet."""
        (package,) = self.directory.glob(f"{name}_*.deb")
        self.call("dpkg-deb", "--extract", package, "root")
        self.assertTrue((self.directory / "root/usr/share/doc" / name / "copyright").exists())
        depends = self.call("dpkg-deb", "--field", package, "Depends").strip()
        self.call("dpkg-checkbuilddeps", "-I", "-d", depends, "-c", "", "/dev/null")
        return set(re.findall(r"(?:^|[,|] )([\w.+-]+)", depends))

    def owners(self, libraries):
        self.assertGreater(len(libraries), 10)
        # Java has a libzip.so of its own.
        patterns = [f"*-linux-gnu/{Path(library).name}" for library in libraries]
        return set(re.findall(r"^([\w.+-]+):\w+: ", self.call("dpkg", "--search", *patterns), re.MULTILINE))

    def test_each_package_depends_on_every_library_that_it_links(self):
        self.require("dpkg-shlibdeps")
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.directory)
        usr = self.directory / "root/usr"

        depends = self.unpack("tidemark")
        self.assertIn("tidemark ", self.call(usr / "bin/tidemark", "--version"))
        dynamic = self.call("readelf", "--dynamic", usr / "bin/tidemark")
        self.assertNotRegex(dynamic, "RPATH|RUNPATH")
        needed = re.findall(r"NEEDED.*\[(lib.*)\]", dynamic)
        self.assertEqual(self.owners(needed) - depends, set())
        self.expect_parquet(usr / "bin/tidemark")
        self.assertTrue((usr / "share/man/man1/tidemark.1.gz").exists())
        self.assertTrue((usr / "share/zsh/vendor-completions/_tidemark").exists())

        depends = self.unpack("libtidemark-dev")
        self.write_project(WHOLE)
        self.configure("build", f"-DCMAKE_PREFIX_PATH={usr}")
        link = self.call("cmake", "--build", "build", "--verbose")
        self.assertIn("--whole-archive", link)
        linked = re.findall(r" (/usr/lib/\S+\.so[\d.]*)(?!\S)", link)
        # A versioned file belongs to a package that its -dev package brings.
        self.assertEqual(self.owners({re.sub(r"[\d.]+$", "", path) for path in linked}) - depends, set())

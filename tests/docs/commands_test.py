"""Follows each page of the manual from top to bottom, in a directory that has the files that it names."""

import contextlib
import itertools
import json
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
import unittest
import uuid
from pathlib import Path

from pages import ROOT, all_blocks, blocks_of, pages, prose_of

HERE = Path(__file__).parent
PROGRAM = os.environ["TIDEMARK_PROGRAM"]
BROKER = os.environ.get("TIDEMARK_TEST_KAFKA")
STAND_IN = shlex.join([sys.executable, "-B", str(HERE / "stand_in.py")])
PRELUDE = f'set -euo pipefail; tidemark() {{ {STAND_IN} "$@"; }}\n'

# All that a block finds on its PATH. None of them opens a socket.
TOOLS = ("cat", "cp", "head", "mkdir")
ADDRESS = re.compile(
    r"""\b(?!sqlite://)\w+://\S* | \blocalhost\b | \b\d+(?:\.\d+){3}\b | (?<![\w:-])[A-Za-z][\w.-]*:\d{2,5}\b
      | \b(?:address|endpoint|registry|servers|broker\.list|http)(?:=|:?\ +)(?!0\b)\S+""",
    re.VERBOSE,
)
FLAG = re.compile(r"(?<![\w-])--\w[\w-]*")
ADVICE = (
    "If the block cannot run here, put <!-- not run: REASON --> on the line above it. "
    'See "Blocks in the manual" in CONTRIBUTING.md.'
)

# The pages call a click's time and user by either name.
MAKE_CLICKS = """
tidemark generate --count 2000 --late 5% |
  tidemark run --input - --derive ts=timestamp --derive user=userId --output clicks.jsonl
mkdir logs && cp clicks.jsonl logs/
"""


def help_of(*verb):
    return subprocess.check_output([PROGRAM, *verb, "--help"], text=True)


def verbs():
    return re.findall(r"^  (\w+)", help_of().partition("Commands:")[2], re.MULTILINE)


def flags_of_scripts():
    sources = [*ROOT.glob("scripts/*"), *ROOT.glob("bench/**/*.py"), *ROOT.glob("tests/conformance/*.py")]
    return {flag for path in sources if path.is_file() for flag in FLAG.findall(path.read_text())}


def commands_in(text):
    """The words of each line's first command."""
    for line in text.replace("\\\n", " ").splitlines():
        if re.match(r"\s*(\$ )?(tidemark |scripts/)", line):
            words = shlex.split(line.strip().removeprefix("$ "), comments=True)
            yield list(itertools.takewhile(lambda word: word[0] not in "|&<>", words))


class Reader(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.suffix = uuid.uuid4().hex
        tools = self.enterContext(tempfile.TemporaryDirectory())
        for tool in TOOLS:
            Path(tools, tool).symlink_to(shutil.which(tool))
        # Nothing is inherited, since a variable can name a server or a credential.
        self.environment = {"PATH": tools, "LANG": "C.UTF-8", "TIDEMARK_PROGRAM": PROGRAM}
        self.environment["XDG_STATE_HOME"] = self.enterContext(tempfile.TemporaryDirectory())

    def local(self, text):
        """With the test's own broker, topics and port in place of those on the page. Refuses any other."""
        text = re.sub(r"--http[ =]\S+", "--http 0", text.replace("$(scripts/kafka start)", "ours"))
        topic = re.compile(r"kafka://[^/\s]+/(\w+)")
        self.assertEqual(ADDRESS.findall(topic.sub("", text)), [], f"The test has no such server. {ADVICE}")
        if topic.search(text) and not BROKER:
            self.skipTest("it needs a Kafka broker")
        return topic.sub(rf"kafka://{BROKER}/\1-{self.suffix}", text)

    def shell(self, script):
        """Returns standard output and standard error, and ends what the script left in the background."""
        command = [shutil.which("bash"), "-c", PRELUDE + self.local(script)]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            shell = subprocess.Popen(
                command,
                cwd=self.directory,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            try:
                status = shell.wait(timeout=180)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
            out.seek(0)
            err.seek(0)
            streams = out.read(), err.read()
        self.assertEqual(status, 0, f"\n{script}{streams[1]}{ADVICE}")
        return streams

    def parse(self, words):
        """Has the program read a command's flags, and then refuse one more, so that nothing runs."""
        if words[0] != "tidemark":
            self.assertTrue(os.access(ROOT / words[0], os.X_OK), f"there is no {words[0]}")
            self.assertEqual(set(FLAG.findall(" ".join(words))) - flags_of_scripts(), set())
            return
        # The second stops a command whose last flag took the first for its value.
        command = [PROGRAM, *words[1:], "--the-end", "--beyond-the-end"]
        done = subprocess.run(command, cwd=self.directory, capture_output=True, text=True)
        self.assertIn("unexpected `--the-end`", done.stderr, shlex.join(words))


class Page(Reader):
    def __init__(self, page):
        super().__init__("follow")
        self.page = page

    def __str__(self):
        return str(self.page.relative_to(ROOT))

    def follow(self):
        self.furnish()
        for block in blocks_of(self.page):
            with self.subTest(str(block)):
                if block.language in ("sh", "console"):
                    for words in commands_in(block.text):
                        self.parse(words)
                if not block.is_exempt:
                    check = getattr(self, f"check_{block.language or 'text'}", None)
                    self.assertTrue(check, f"Nothing checks this language. {ADVICE}")
                    check(block)

    def furnish(self):
        text = "".join(block.text for block in blocks_of(self.page))
        if "tidemark " in text or "sources:" in text:
            self.shell(MAKE_CLICKS)
        if "clicks.rec" in text and "--record clicks.rec" not in text:
            self.shell("tidemark run --input clicks.jsonl --time ts --record clicks.rec")
        if "kafka://" in text and BROKER:
            self.shell("tidemark run --input clicks.jsonl --output kafka://broker/clicks")
        for files in (HERE / "files" / "all", HERE / "files" / self.page.stem):
            if files.exists():
                shutil.copytree(files, self.directory, dirs_exist_ok=True)

    def check_sh(self, block):
        self.shell(block.text)

    def check_console(self, block):
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE)
        self.assertTrue(steps, "a command starts with `$ `")
        for command, shown in steps:
            out, err = self.shell(command)
            if shown not in err:
                self.assertIn(shown, out, f"\nIt printed:\n{out[:5000]}{err[:5000]}")

    def check_yaml(self, block):
        text = self.local(block.text)
        if "inside" in block.marks:
            job = (self.directory / block.marks["inside"]).read_text()
            text = re.sub(r"( *)# The block\n", lambda place: textwrap.indent(text, place[1]), job)
        name = block.marks.get("saved as", "block.yaml")
        (self.directory / name).write_text(text)
        self.shell(f"tidemark {'simulate' if 'script:' in text else 'check'} {name}")

    def check_properties(self, block):
        (self.directory / "block.properties").write_text(self.local(block.text))
        self.shell("tidemark graph --input kafka://broker/clicks --kafka-config block.properties")

    def check_json(self, block):
        for line in block.text.splitlines():
            json.loads(line)

    def check_sql(self, block):
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            database.executescript(block.text)

    def check_text(self, block):
        self.assertFalse(list(commands_in(block.text)), "commands belong in a block of sh or console")

    check_mermaid = check_text

    def check_cpp(self, block):
        """snippets_test.py compiles these all at once."""

    def check_python(self, block):
        """tests/python and tests/beam run these, with the package."""

    def check_cmake(self, block):
        self.assertEqual(self.page.name, "install.md", "tests/install builds only that page's projects")


class Manual(Reader):
    maxDiff = None

    def test_the_examples_in_the_help_parse(self):
        commands = [words for verb in verbs() for words in commands_in(help_of(verb))]
        self.assertGreater(len(commands), 10)
        for words in commands:
            self.parse(words)

    def test_the_prose_names_only_verbs_and_flags_that_exist(self):
        known = {*verbs(), *FLAG.findall("".join(map(help_of, verbs())) + help_of()), *flags_of_scripts()}
        unknown = [
            f"{page.name}: {name}"
            for page in pages()
            for span in re.findall(r"`([^`]+)`", prose_of(page))
            if span.startswith(("--", "tidemark "))
            for name in re.findall(r"(?<=^tidemark )[a-z]+|(?<!\S)--\w[\w-]*", span)
            if name not in known
        ]
        self.assertEqual(unknown, [])

    def test_links_lead_to_pages_and_headings(self):
        def anchors(page):
            headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
            return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

        broken = []
        for page in pages():
            for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose_of(page)):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {path}#{anchor}")
        self.assertEqual(broken, [])

    def test_no_block_goes_unseen(self):
        self.assertGreater(len(all_blocks("sh", "console")), 10)
        self.assertEqual([page.name for page in pages() if "```" in prose_of(page)], [])

    def test_a_block_that_names_another_server_is_refused_unrun(self):
        for text in (
            "--input gs://bucket/name",
            "--output postgresql:///clicks",
            "--input kafka://broker",
            "--flink-address cluster",
            "--kafka-option bootstrap.servers=broker",
            "--option to=cluster:8081",
            "run: {http: 8080}",
        ):
            with self.assertRaisesRegex(AssertionError, "no such server", msg=text):
                self.local(text)

    def test_the_demo_shows_both_kinds_of_correction(self):
        shown = subprocess.check_output([ROOT / "scripts" / "demo"], text=True)
        self.assertRegex(shown, r"A late correction\n.*\n\n.*\n.* retracted\n.* late +\n")
        self.assertRegex(shown, r"Two sessions become one\n.*\n\n.*\n(.* retracted\n){2}.* late +\n")


def load_tests(loader, tests, pattern):
    return unittest.TestSuite([tests, *(Page(page) for page in pages() if blocks_of(page))])

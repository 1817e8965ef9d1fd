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
import time
import unittest
import uuid
from pathlib import Path

from pages import ROOT, all_blocks, blocks_of, name_of, pages, prose_of

HERE = Path(__file__).parent
EXAMPLES = ROOT / "examples" / "jobs"
PROGRAM = os.environ["TIDEMARK_PROGRAM"]
BROKER = os.environ.get("TIDEMARK_TEST_KAFKA")
STAND_IN = shlex.join([sys.executable, "-B", str(HERE / "stand_in.py")])
PRELUDE = f'set -euo pipefail; tidemark() {{ {STAND_IN} "$@"; }}\n'

# All that a block finds on its PATH. None of them opens a socket.
TOOLS = ("cat", "cp", "head", "mkdir", "sqlite3", "tail")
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

# A newcomer compares these pages with a terminal, so they must show all that a command prints.
SHOWN_WHOLE = ("README", "getting-started", "recipes/")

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


def steady(text):
    """Without the time that a run took, and the padding at the ends of lines."""
    return re.sub(r" +$", "", re.sub(r" in \d+\.\d+ s$", " in … s", text, flags=re.M), flags=re.M)


class Reader(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.suffix = uuid.uuid4().hex
        tools = self.enterContext(tempfile.TemporaryDirectory())
        for tool in TOOLS:
            if path := shutil.which(tool):
                Path(tools, tool).symlink_to(path)
        # Nothing is inherited, since a variable can name a server or a credential.
        self.environment = {"PATH": tools, "LANG": "C.UTF-8", "TIDEMARK_PROGRAM": PROGRAM}
        self.environment["XDG_STATE_HOME"] = self.enterContext(tempfile.TemporaryDirectory())

    def require_broker_for(self, text):
        if not BROKER and re.search(r"kafka://[^/\s]+/\w", text):
            self.skipTest("it needs a Kafka broker")

    def local(self, text):
        """With the test's own broker, topics and port in place of those on the page. Refuses any other."""
        text = re.sub(r"--http[ =]\S+", "--http 0", text.replace("$(scripts/kafka start)", "ours"))
        topic = re.compile(r"kafka://[^/\s]+/(\w+)")
        self.assertEqual(ADDRESS.findall(topic.sub("", text)), [], f"The test has no such server. {ADVICE}")
        self.require_broker_for(text)
        return topic.sub(rf"kafka://{BROKER}/\1-{self.suffix}", text)

    def shell(self, script, may_fail=False):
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
        if not may_fail:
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
    maxDiff = None

    def __init__(self, page):
        super().__init__("follow")
        self.page = page
        self.live_run = None
        self.live_log = None

    def __str__(self):
        return str(self.page.relative_to(ROOT))

    def follow(self):
        self.furnish()
        for block in blocks_of(self.page):
            # A block may leave files for those after it, so they are skipped with it.
            if not block.is_exempt and block.language in ("sh", "console", "yaml"):
                self.require_broker_for(block.text)
            with self.subTest(str(block)):
                if block.language in ("sh", "console"):
                    for words in commands_in(block.text):
                        self.parse(words)
                if not block.is_exempt:
                    check = getattr(self, f"check_{block.language or 'text'}", None)
                    self.assertTrue(check, f"Nothing checks this language. {ADVICE}")
                    check(block)

    def furnish(self):
        blocks = blocks_of(self.page)
        text = "".join(block.text for block in blocks)
        if "tidemark " in text or "sources:" in text:
            self.shell(MAKE_CLICKS)
        if "clicks.rec" in text and "--record clicks.rec" not in text:
            self.shell("tidemark run --input clicks.jsonl --time ts --record clicks.rec")
        if "kafka://" in text and BROKER:
            self.shell("tidemark run --input clicks.jsonl --output kafka://broker/clicks")
        if "examples/jobs/" in text:
            shutil.copytree(EXAMPLES, self.directory / "examples" / "jobs")
        examples = [EXAMPLES / block.marks["example"] for block in blocks if "example" in block.marks]
        for files in (HERE / "files" / "all", HERE / "files" / name_of(self.page), *examples):
            if files.exists():
                shutil.copytree(files, self.directory, dirs_exist_ok=True)

    def check_sh(self, block):
        if "left running" in block.marks:
            self.start_live_run(block.text)
        else:
            self.shell(block.text)

    def check_console(self, block):
        if block.text.startswith("^C\n"):
            self.interrupt_live_run(block.text.removeprefix("^C\n"))
            return
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE)
        self.assertTrue(steps, "a command starts with `$ `")
        for command, shown in steps:
            if self.live_run and command.startswith("sqlite3 "):
                self.await_rows(command, steady(shown))
            out, err = map(steady, self.shell(command))
            if name_of(self.page).startswith(SHOWN_WHOLE):
                self.assertEqual(steady(shown), out + err, command)
            elif steady(shown) not in err:
                self.assertIn(steady(shown), out, f"\nIt printed:\n{out[:5000]}{err[:5000]}")

    def start_live_run(self, text):
        self.assertIsNone(self.live_run, "the page has not stopped its last run")
        (words,) = commands_in(self.local(text))
        self.live_log = Path(self.enterContext(tempfile.TemporaryDirectory()), "log")
        with self.live_log.open("w") as log:
            self.live_run = subprocess.Popen(
                [PROGRAM, *words[1:], "--log-format", "plain", "--status-every", "never"],
                cwd=self.directory,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.enterContext(self.live_run)
        self.addCleanup(self.live_run.kill)

    def await_rows(self, query, shown):
        """A live run writes its table at checkpoints, so a reader may have to look more than once."""
        deadline = time.monotonic() + 60
        while steady(self.shell(query, may_fail=True)[0]) != shown and time.monotonic() < deadline:
            self.assertIsNone(self.live_run.poll(), self.live_log.read_text())
            time.sleep(0.1)

    def interrupt_live_run(self, shown):
        run, self.live_run = self.live_run, None
        self.assertTrue(run, "no block has left a run going")
        before = self.live_log.read_text()
        run.send_signal(signal.SIGINT)
        self.assertEqual(run.wait(timeout=60), 0, self.live_log.read_text())
        self.assertEqual(steady(shown), steady(self.live_log.read_text().removeprefix(before)))

    def check_yaml(self, block):
        if "example" in block.marks:
            job = (EXAMPLES / block.marks["example"] / "job.yaml").read_text()
            self.assertEqual(block.text, re.sub(r"\A(#.*\n)*", "", job))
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
            f"{name_of(page)}: {name}"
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
                    broken.append(f"{name_of(page)}: {path}#{anchor}")
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        readme = (ROOT / "README.md").read_text()
        names = [str(page.relative_to(ROOT)) for page in pages() if name_of(page) != "README"]
        self.assertEqual([name for name in names if f"]({name})" not in readme], [])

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

"""What the tests of jobs that write to topics, or that run until they are stopped, have in common."""

import json
import signal
import subprocess
import time
from collections.abc import Callable, Iterable
from typing import Any

from confluent_kafka.admin import NewTopic
from lines import json_lines, records_so_far
from processes import PATIENCE
from registry import Json
from support import ConfluentTest, Message


def as_json(row: Json, **parts: Any) -> Message:
    return Message(json.dumps(row).encode(), **parts)


class LiveTest(ConfluentTest):
    def write_rows(self, name: str, rows: Iterable[Json]) -> None:
        self.write(name, json_lines(rows))

    def rows_in(self, name: str) -> list[Json]:
        return records_so_far(self.directory / name)

    def create(self, name: str, partitions: int = 1) -> str:
        self.admin.create_topics([NewTopic(name, partitions, 1)])[name].result(PATIENCE)
        self.addCleanup(lambda: self.admin.delete_topics([name])[name].exception(PATIENCE))
        return name

    def delete(self, name: str) -> None:
        self.admin.delete_topics([name])[name].result(PATIENCE)

    def wait_until(self, process: subprocess.Popen[str], holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            try:
                self.fail(process.communicate(timeout=0.05)[1])
            except subprocess.TimeoutExpired as running:
                self.said = (running.stderr or b"").decode()

    def wait_for_notice(self, process: subprocess.Popen[str], notice: str) -> None:
        self.said = ""
        self.wait_until(process, lambda: notice in self.said)

    def stop(self, process: subprocess.Popen[str]) -> str:
        process.send_signal(signal.SIGTERM)
        return self.finish(process).stderr

    def committed(self, topic: str, count: int, partitions: int = 1) -> list[Message]:
        """A transaction's messages become visible a little after its commit has returned."""
        deadline = time.monotonic() + PATIENCE
        while len(messages := self.consume(topic, partitions)) < count:
            self.assertLess(time.monotonic(), deadline)
        return messages

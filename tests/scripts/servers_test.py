"""Tests start servers side by side on a busy machine, and no start may fail by chance."""

import os
import signal
import socket
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def free_ports(count, **environment):
    command = ["bash", "-ec", 'source "$0"; free_ports "$1"', SCRIPTS / "lib/ports.sh", str(count)]
    printed = subprocess.check_output(command, env={**os.environ, **environment}, text=True)
    return [int(port) for port in printed.split()]


class Ports(unittest.TestCase):
    def test_no_two_callers_get_the_same_one_though_none_is_bound_yet(self):
        with ThreadPoolExecutor(8) as pool:
            ports = [port for some in pool.map(free_ports, [40] * 16) for port in some]
        self.assertEqual(len(set(ports)), 640)

    def test_one_that_is_in_use_is_passed_over(self):
        used, _ = free_ports(2)
        with tempfile.TemporaryDirectory() as cache, socket.create_server(("127.0.0.1", used)):
            Path(cache, "tidemark").mkdir()
            Path(cache, "tidemark/last-port").write_text(str(used - 1))
            (port,) = free_ports(1, XDG_CACHE_HOME=cache)
        self.assertNotEqual(port, used)


class BrokerStart(unittest.TestCase):
    def setUp(self):
        self.state = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.state / "server.properties").touch()
        (self.state / "plaintext.address").write_text("its address\n")

    def start(self, **stand_ins):
        """Starts the broker, with shell scripts in the place of some commands."""
        for name, script in {"mvn": "", **stand_ins}.items():
            (self.state / name).write_text(f"#!/bin/sh\ncd '{self.state}'\n{script}\n")
            (self.state / name).chmod(0o755)
        path = f"{self.state}:{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "XDG_CACHE_HOME": str(self.state)}
        command = [SCRIPTS / "kafka", "start", self.state]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def test_a_process_that_has_not_yet_become_java_is_waited_for(self):
        done = self.start(
            nohup="exec tail -f /dev/null",
            sleep="if [ -f waited ]; then echo 'Kafka Server started' >>log; fi; touch waited",
        )
        os.kill(int((self.state / "pid").read_text()), signal.SIGKILL)
        self.assertEqual((done.returncode, done.stdout), (0, "its address\n"))

    def test_an_exit_shows_its_cause(self):
        done = self.start(java="echo 'Address already in use'; exit 1")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "the broker has exited.*\nAddress already in use")

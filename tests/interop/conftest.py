import contextlib
import fcntl
import json
import os
import re
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest


def require_loopback_only():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through tests/interop/run"


def pytest_sessionstart():
    require_loopback_only()
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    """Where nothing reaps orphans, one that has ended is still listed."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    return True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def running(command, **options):
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


class Puppet:
    """A program that takes one order to a line, and answers each with one line."""

    def __init__(self, process):
        self.process = process
        self.truth()

    def order(self, line):
        print(line, file=self.process.stdin, flush=True)
        answer = next(line for line in self.process.stdout if line.startswith(("ok", "error", "{")))
        assert not answer.startswith("error"), answer
        return answer

    def truth(self):
        return json.loads(self.order("where"))


@contextlib.contextmanager
def puppet(*command):
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Puppet(process)


class Lab:
    """A workspace with a home of its own. It serves the shipped scenario's world, unless told otherwise."""

    def __init__(self, home):
        self.home = home
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home)}

    def command(self, name, *arguments):
        return [os.environ["PHY_CONSOLE"], name, "--workspace", str(self.home / "ws"), *arguments]

    def run(self, *arguments, **variables):
        environment = {**self.environment, **variables}
        return subprocess.run(
            self.command(*arguments), env=environment, capture_output=True, text=True, input="", timeout=300
        )

    def check(self, path, *prefix):
        command = [*prefix, os.environ["PHY_CONSOLE"], "check", path]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=300)

    def ask(self, model, settings, instruction, **variables):
        (self.home / "settings.toml").write_text(settings)
        return self.run(
            "ask", "--model", model, "--settings", self.home / "settings.toml", instruction, **variables
        )

    def posture(self):
        """The first robot's, from its watchdog."""
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(json.loads((self.home / "ws/.watchdog.lock").read_text())["socket"])
            stream = link.makefile("rw")
            print('{"request": "telemetry"}', file=stream, flush=True)
            return json.loads(stream.readline())["postures"][0]

    @contextlib.contextmanager
    def served(self, *source):
        command = self.command("watchdog", *(source or ["--sim", "ph_rainbow", "--speed", "max"]))
        with contextlib.ExitStack() as stack:
            stack.callback(self.end_standbys)
            self.watchdog = stack.enter_context(running(command, env=self.environment))
            wait_until(
                lambda: self.watchdog.poll() is not None or "watchdog  running" in self.run("status").stdout
            )
            assert self.watchdog.poll() is None, "the watchdog ended as it started"
            yield self

    def end_standbys(self):
        """One whose robot goes away keeps trying, and would cancel the goals of the next test's robot."""
        log = self.home / "ws/logs/standby.log"
        for pid in re.findall(r"process=(\d+)", log.read_text() if log.exists() else ""):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if "standby" in Path(f"/proc/{pid}/cmdline").read_text():
                    os.kill(int(pid), signal.SIGKILL)


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path).served() as served:
        yield served


@pytest.fixture
def arm(tmp_path):
    """The emulated SO-101, with its files in the test's folder. Its camera is not calibrated."""
    options = ["--dir", tmp_path, "--log", tmp_path / "frames.hex"]
    with puppet(os.environ["PHY_CONSOLE"], "emulate", "so101", *options) as emulator:
        (tmp_path / "arm.cameras.json").unlink()
        yield emulator


def expect(ran, code, text):
    assert ran.returncode == code and text in ran.stdout + ran.stderr, ran

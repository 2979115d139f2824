import contextlib
import os
import socket
import subprocess
import time

import pytest


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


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


class Lab:
    """The shipped scenario's world with no task, and a home of its own."""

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

    def ask(self, model, settings, instruction, **variables):
        (self.home / "settings.toml").write_text(settings)
        return self.run(
            "ask", "--model", model, "--settings", self.home / "settings.toml", instruction, **variables
        )

    @contextlib.contextmanager
    def served(self):
        command = self.command("watchdog", "--sim", "ph_rainbow", "--speed", "max")
        with running(command, env=self.environment, stderr=subprocess.DEVNULL):
            wait_until(lambda: "watchdog  running" in self.run("status").stdout)
            yield self


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path).served() as served:
        yield served

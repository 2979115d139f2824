"""What the benchmarks share: the programs under test, a row of results, and ways to watch a process."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pty
import socket
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
MIB = 2**20
FRAME_END = b"\x1b[?2026l"
# Columns and rows.
CELLS = (160, 48)


@dataclass(frozen=True)
class Options:
    binary: str
    original: list[str] | None
    soak_minutes: float
    earlier: str | None


@dataclass(frozen=True)
class Row:
    measure: str
    figure: str
    beside: str = ""
    aim: str = ""
    is_met: bool = True

    def __str__(self) -> str:
        aim = f"{self.aim}: {'met' if self.is_met else '**missed**'}" if self.aim else ""
        return f"| {self.measure} | {self.figure} | {self.beside} | {aim} |"


def rust_bench(name: str) -> str:
    command = [
        "cargo",
        "bench",
        "--locked",
        "--no-run",
        "--bench",
        name,
        "--message-format",
        "json-render-diagnostics",
    ]
    built = map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    return str(next(item["executable"] for item in built if item.get("target", {}).get("name") == name))


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="phy-peers-") as folder:
        yield Path(folder)


def wait_until(holds: Callable[[], object], patience_s: float = 120) -> None:
    deadline = time.monotonic() + patience_s
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.002)


def resident_mib(pid: int, field: str = "VmRSS") -> float:
    """`VmHWM` is the peak. It is 0 for a process that has ended."""
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(field):
                return int(line.split()[1]) * 1024 / MIB
    return 0.0


def holder(robot: Path) -> Json:
    """The watchdog that holds a robot: its process id and socket. Empty until there is one."""
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads((robot / ".watchdog.lock").read_text()))
    return {}


def status(robot: Path) -> Json:
    """Empty if the robot's watchdog does not answer."""
    with contextlib.suppress(OSError, KeyError, ValueError), socket.socket(socket.AF_UNIX) as link:
        link.connect(holder(robot)["socket"])
        link.sendall(b'{"request": "status"}\n')
        return dict(json.loads(link.makefile().readline()))
    return {}


@contextlib.contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def on_terminal(
    *command: str | Path, cells: tuple[int, int] = CELLS
) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """The program, and our end of its terminal in true colour."""
    terminal, inner = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", cells[1], cells[0], 0, 0))
    environment = {**os.environ, "COLORTERM": "truecolor", "NO_COLOR": "", "TERM": "xterm"}
    process = subprocess.Popen(
        command, stdin=inner, stdout=inner, stderr=inner, env=environment, start_new_session=True
    )
    os.close(inner)
    try:
        yield process, terminal
    finally:
        process.kill()
        process.wait()
        os.close(terminal)


@dataclass(frozen=True)
class Played:
    wall_s: float
    peak_mib: float
    report: Json


def play(binary: str, scenario: str | Path, first_robot: Path, *more: str, one_core: bool = False) -> Played:
    """A headless run in the workspace above `first_robot`. The memory is of console and watchdog together."""
    pinning = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))] if one_core else []
    command = [*pinning, binary, "--sim", str(scenario), "--json", "--workspace", str(first_robot.parent)]
    with tempfile.TemporaryFile() as report:
        began = time.perf_counter()
        console = subprocess.Popen([*command, *more], stdout=report)
        peaks: dict[int, float] = {}
        while console.poll() is None:
            for pid in (console.pid, holder(first_robot).get("pid", 0)):
                peaks[pid] = max(peaks.get(pid, 0), resident_mib(pid, "VmHWM"))
            time.sleep(0.02)
        wall_s = time.perf_counter() - began
        if console.returncode != 0:
            raise RuntimeError(f"{scenario} did not succeed")
        report.seek(0)
        return Played(wall_s, sum(peaks.values()), json.load(report))

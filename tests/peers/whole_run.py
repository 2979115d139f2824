#!/usr/bin/env python3
"""Speed and memory of the rainbow, time to halt, and cost per action as the journal grows. Linux only."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pty
import signal
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

RUNS = 5


def peak_mb(pid: int) -> float:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                return int(line.split()[1]) * 1024 / 1e6
    return 0.0


def holder(robot: Path) -> dict[str, Any]:
    """The watchdog that holds a robot: its process id and socket. Empty until there is one."""
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads((robot / ".watchdog.lock").read_text()))
    return {}


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.002)


def rainbow(binary: str) -> None:
    walls, memories, simulated = [], [], 0.0
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            command = [binary, "--sim", "ph_rainbow", "--json", "--workspace", folder]
            console = subprocess.Popen(command, stdout=subprocess.PIPE)
            peaks: dict[int, float] = {}
            while console.poll() is None:
                for pid in (console.pid, holder(Path(folder, "dog")).get("pid", 0)):
                    peaks[pid] = max(peaks.get(pid, 0), peak_mb(pid))
                time.sleep(0.02)
            walls.append(time.perf_counter() - began)
            memories.append(sum(peaks.values()))
            simulated = json.loads(console.communicate()[0])["sim_seconds"]
    wall = statistics.median(walls)
    print(f"rainbow: {simulated:.0f} s simulated in {wall:.1f} s, {simulated / wall:.0f}x real time")
    print(f"rainbow: {max(memories):.0f} MB peak resident, both processes together")


def growth(binary: str, batches: int = 100, size: int = 1000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        queue, staged, costs = Path(folder, "ACTION.md"), Path(folder, "staged"), []
        command = [binary, "watchdog", "--driver", "simulation", "--workspace", folder]
        watchdog = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        try:
            wait_until(Path(folder, "ENVIRONMENT.md").exists)
            for batch in range(batches):
                wait = {"action_type": "wait", "parameters": {"seconds": 0}}
                added = [{"id": f"{batch}-{number}", **wait} for number in range(size)]
                kept = json.loads(queue.read_text().split("```json")[1].split("```")[0])["actions"]
                staged.write_text(f"```json\n{json.dumps({'actions': kept + added})}\n```\n")
                began = time.perf_counter()
                staged.replace(queue)
                wait_until(lambda: b'"completed"' in queue.read_bytes()[-250:])
                costs.append((time.perf_counter() - began) * 1000 / size)
        finally:
            watchdog.terminate()
            watchdog.wait()
    fifth = batches // 5
    medians = [statistics.median(costs[start : start + fifth]) for start in range(0, batches, fifth)]
    print(
        f"ms per action in each fifth of {batches * size} actions:", ", ".join(f"{ms:.2f}" for ms in medians)
    )


def is_moving(folder: str) -> bool:
    with contextlib.suppress(OSError, KeyError, ValueError), socket.socket(socket.AF_UNIX) as link:
        link.connect(holder(Path(folder, "dog"))["socket"])
        link.sendall(b'{"request": "status"}\n')
        return any(robot["moving"] for robot in json.loads(link.makefile().readline())["robots"])
    return False


def drain(terminal: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(terminal, 65536):
            pass


def time_to_halt(binary: str, ending: signal.Signals) -> float:
    with tempfile.TemporaryDirectory() as folder:
        terminal, inner = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
        command = [binary, "--sim", "ph_rainbow", "--speed", "1", "--workspace", folder]
        console = subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner, start_new_session=True)
        os.close(inner)
        threading.Thread(target=drain, args=(terminal,), daemon=True).start()
        wait_until(lambda: is_moving(folder))
        time.sleep(2.0)  # until the dog is at full speed
        began = time.perf_counter()
        console.send_signal(ending)
        wait_until(lambda: not is_moving(folder))
        elapsed = time.perf_counter() - began
        watchdog = Path(f"/proc/{holder(Path(folder, 'dog'))['pid']}/cwd")
        console.kill()
        console.wait()
        wait_until(lambda: not watchdog.exists())
        return elapsed * 1000


def halting(binary: str) -> None:
    for ending in (signal.SIGKILL, signal.SIGSTOP, signal.SIGHUP):
        worst = max(time_to_halt(binary, ending) for _ in range(RUNS))
        print(f"console gets {ending.name}: all robots still after {worst:.0f} ms, worst of {RUNS}")


if __name__ == "__main__":
    measures = {"rainbow": rainbow, "halting": halting, "growth": growth}
    for name in sys.argv[2:] or measures:
        measures[name](sys.argv[1])

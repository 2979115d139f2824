#!/usr/bin/env python3
"""The cost of a frame with the 3D view, and of an idle dashboard, measured from outside. Linux only."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pty
import select
import sqlite3
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from pathlib import Path

FRAME_END = b"\x1b[?2026l"
SAMPLES = 300
IDLE_S = 20


class Console:
    """A dashboard of 160×48 in true colour, attached to a watchdog of its own."""

    def __init__(self, process: subprocess.Popen[bytes], terminal: int) -> None:
        self.process, self.terminal = process, terminal

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and select.select([self.terminal], [], [], left)[0]:
            os.read(self.terminal, 1 << 20)

    def press(self, keys: bytes) -> None:
        os.write(self.terminal, keys)
        self.drain(0.5)

    def frame_ms(self) -> float:
        """From an orbit key, which changes the whole picture, to the last byte of its frame."""
        self.drain(0.06)
        began, frame = time.perf_counter(), b""
        os.write(self.terminal, b"l")
        while not (frame.endswith(FRAME_END) and "▀".encode() in frame):
            frame += os.read(self.terminal, 1 << 20)
        return (time.perf_counter() - began) * 1000

    def cpu_s(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@contextlib.contextmanager
def console(binary: str, transcript_lines: int) -> Iterator[Console]:
    with tempfile.TemporaryDirectory() as home:
        folder = f"{home}/run"
        environment = {**os.environ, "COLORTERM": "truecolor", "NO_COLOR": "", "XDG_DATA_HOME": home}
        command = [binary, "--sim", "ph_rainbow", "--json", "--workspace", folder]
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        with contextlib.closing(sqlite3.connect(f"{folder}/journal.sqlite")) as journal, journal:
            remark = {"seconds": 1, "speaker": "planner", "tone": "plain"}
            texts = (
                f"line {number} of a long run, with words enough to wrap"
                for number in range(transcript_lines)
            )
            rows = ((json.dumps({**remark, "text": text}),) for text in texts)
            journal.executemany("INSERT INTO transcript (at, remark) VALUES ('', ?)", rows)
        command = [binary, "watchdog", "--sim", "ph_rainbow", "--workspace", folder]
        watchdog = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
        time.sleep(1)
        terminal, inner = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 48, 160, 0, 0))
        command = [binary, "--workspace", folder]
        process = subprocess.Popen(
            command, stdin=inner, stdout=inner, env=environment, start_new_session=True
        )
        try:
            attached = Console(process, terminal)
            attached.drain(3)
            attached.press(b"v")
            yield attached
        finally:
            for program in (process, watchdog):
                program.kill()
                program.wait()


def frames(title: str, short: Console, long: Console) -> None:
    before = short.cpu_s()
    samples = [(short.frame_ms(), long.frame_ms()) for _ in range(SAMPLES)]
    (few, few_p95), (many, many_p95) = (
        (statistics.median(times), statistics.quantiles(times, n=20)[-1])
        for times in zip(*samples, strict=True)
    )
    print(
        f"{title}: {few:.1f} ms (p95 {few_p95:.1f}); with 100,000 lines {many:.1f} ms (p95 {many_p95:.1f})",
        end="",
    )
    print(f"; ratio {many / few:.2f}; processor time {1000 * (short.cpu_s() - before) / SAMPLES:.1f} ms")


def main(binary: str) -> None:
    with console(binary, 0) as short, console(binary, 100_000) as long:
        frames("all panes", short, long)
        for name, each in (("short", short), ("100,000 lines", long)):
            each.drain(1)
            before = each.cpu_s()
            each.drain(IDLE_S)
            print(f"idle, {name}: {100 * (each.cpu_s() - before) / IDLE_S:.2f}% of a core")
            each.press(b"2z")
        frames("3D view zoomed", short, long)


if __name__ == "__main__":
    main(sys.argv[1])

"""The cost of a frame with the 3D view, and of an idle dashboard, measured from outside."""

from __future__ import annotations

import contextlib
import json
import os
import select
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import CELLS, FRAME_END, Options, Row, on_terminal, play, running, scratch, status, wait_until

SAMPLES = 300
IDLE_S = 20
PICTURE_S = 10
# A terminal with sixel, and cells of 8×20 pixels. The zoomed 3D view then has 1280×720.
PICTURE_CELLS = (162, 51)
ANSWERS = b"\x1b[6;20;8t\x1b[?62;4c"
READY_QUESTION, READY = b"\x1b[5n", b"\x1b[0n"


class Console:
    """A dashboard in true colour, attached to a watchdog of its own."""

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

    def pictures_a_second(self) -> float:
        """As a terminal that takes each picture at once, while the orbit key is held."""
        began, count, unread = time.monotonic(), 0, b""
        os.write(self.terminal, READY)
        while time.monotonic() - began < PICTURE_S:
            if not select.select([self.terminal], [], [], 0.01)[0]:
                os.write(self.terminal, b"l")
                continue
            *taken, rest = (unread + os.read(self.terminal, 1 << 20)).split(READY_QUESTION)
            unread, count = rest[-len(READY_QUESTION) :], count + len(taken)
            os.write(self.terminal, (READY + b"l") * len(taken))
        return count / PICTURE_S

    def cpu_s(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def idle_percent(self) -> float:
        self.drain(1)
        before_s = self.cpu_s()
        self.drain(IDLE_S)
        return 100 * (self.cpu_s() - before_s) / IDLE_S


@contextlib.contextmanager
def console(
    binary: str, transcript_lines: int, *more: str, cells: tuple[int, int] = CELLS
) -> Iterator[Console]:
    with scratch() as folder:
        play(binary, "ph_rainbow", folder / "dog")
        with contextlib.closing(sqlite3.connect(folder / "journal.sqlite")) as journal, journal:
            remark = {"seconds": 1, "speaker": "planner", "tone": "plain"}
            texts = (
                f"line {number} of a long run, with words enough to wrap"
                for number in range(transcript_lines)
            )
            rows = ((json.dumps({**remark, "text": text}),) for text in texts)
            journal.executemany("INSERT INTO transcript (at, remark) VALUES ('', ?)", rows)
        with running(binary, "watchdog", "--sim", "ph_rainbow", "--workspace", folder):
            wait_until(lambda: status(folder / "dog"))
            with on_terminal(binary, "--workspace", folder, *more, cells=cells) as (process, terminal):
                attached = Console(process, terminal)
                attached.drain(3)
                attached.press(b"v")
                yield attached


def frame_row(measure: str, short: Console, long: Console) -> Row:
    samples = [(short.frame_ms(), long.frame_ms()) for _ in range(SAMPLES)]
    few, many = (
        f"{statistics.median(times):.1f} ms (p95 {statistics.quantiles(times, n=20)[-1]:.1f})"
        for times in zip(*samples, strict=True)
    )
    return Row(measure, few, f"With 100,000 more lines: {many}")


def frames(options: Options) -> Iterator[Row]:
    with console(options.binary, 0) as short, console(options.binary, 100_000) as long:
        yield frame_row("Frame with all panes", short, long)
        few, many = short.idle_percent(), long.idle_percent()
        yield Row("Idle dashboard", f"{few:.2f}% of a core", f"With 100,000 more lines: {many:.2f}%")
        for each in (short, long):
            each.press(b"2z")
        yield frame_row("Frame with the 3D view zoomed", short, long)


def pictures(options: Options) -> Iterator[Row]:
    for protocol in ("sixel", "kitty", "iterm2"):
        with console(options.binary, 0, "--graphics", protocol, cells=PICTURE_CELLS) as attached:
            attached.press(ANSWERS + b"2z")
            before_s = attached.cpu_s()
            rate = attached.pictures_a_second()
            cost_ms = 1000 * (attached.cpu_s() - before_s) / (rate * PICTURE_S)
            measure, cost = f"Pictures of 1280×720, {protocol}", f"{cost_ms:.0f} ms of a core each"
            yield Row(measure, f"{rate:.0f} a second", cost, "30", round(rate) >= 30)

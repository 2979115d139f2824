#!/usr/bin/env python3
"""Makes docs/console.gif from a real run: the task, an e-stop, a jog, the revision and its evidence.

source scripts/python-tools.sh && python scripts/record.py target/release/phy-console
"""

from __future__ import annotations

import base64
import io
import itertools
import re
import sys
import tempfile

import pyte
from PIL import Image
from terminal import CELL_HEIGHT, CELL_WIDTH, Terminal

SIZE = (132, 38)
FRAME_S = 0.25
INLINE = re.compile(rb"\x1b\]1337;File=[^:]*width=(\d+);height=(\d+)[^:]*:([^\x07]*)\x07")
# It stands in each cell that shows a part of a picture, until text takes its place.
PICTURED = "\N{NO-BREAK SPACE}"


class InlinePictures(pyte.ByteStream):
    """Adds iTerm2's pictures to the emulator."""

    def __init__(self, screen: pyte.Screen) -> None:
        super().__init__(screen)
        self.screen = screen
        self.canvas = Image.new("RGB", (screen.columns * CELL_WIDTH, screen.lines * CELL_HEIGHT))

    def feed(self, data: bytes) -> None:  # type: ignore[override]
        # Names on a picture are white on black, and the theme knows its colours only by number.
        data = data.replace(b"\x1b[0;97;40m", b"\x1b[0;38;5;15;48;5;0m")
        while found := INLINE.search(data):
            super().feed(data[: found.start()])
            data, left, top = data[found.end() :], self.screen.cursor.x, self.screen.cursor.y
            columns, rows = int(found[1]), int(found[2])
            picture = Image.open(io.BytesIO(base64.b64decode(found[3])))
            size = (columns * CELL_WIDTH, rows * CELL_HEIGHT)
            self.canvas.paste(picture.resize(size), (left * CELL_WIDTH, top * CELL_HEIGHT))
            for x, y in itertools.product(range(left, left + columns), range(top, top + rows)):
                self.screen.buffer[y][x] = pyte.screens.Char(PICTURED)
        super().feed(data)

    def over(self, text: Image.Image) -> Image.Image:
        cells = itertools.product(range(self.screen.lines), range(self.screen.columns))
        shown = bytes(255 * (self.screen.buffer[y][x].data == PICTURED) for y, x in cells)
        mask = Image.frombytes("L", (self.screen.columns, self.screen.lines), shown)
        return Image.composite(self.canvas, text, mask.resize(text.size, Image.Resampling.NEAREST))


class Film:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.pictures = terminal.stream = InlinePictures(terminal.screen)
        terminal.press(f"\x1b[6;{CELL_HEIGHT};{CELL_WIDTH}t")
        self.frames: list[Image.Image] = []
        self.durations_ms: list[int] = []

    def shoot(self, seconds: float = FRAME_S) -> None:
        self.frames.append(self.pictures.over(self.terminal.picture()))
        self.durations_ms.append(round(1000 * seconds))

    def still(self, keys: str, text: str, seconds: float) -> None:
        self.terminal.press(keys)
        self.terminal.wait_for(text)
        self.terminal.watch(0.4)
        self.shoot(seconds)

    def until(self, keys: str, text: str, period_s: float) -> None:
        """A period longer than a frame makes a time lapse. The banner's clock shows the run's own time."""
        self.terminal.press(keys)
        self.terminal.wait_for(text, self.shoot, period_s)

    def hold(self, key: str, frames: int) -> None:
        for _ in range(frames):
            for _ in range(5):
                self.terminal.press(key)
                self.terminal.watch(FRAME_S / 5)
            self.shoot()

    def save(self, path: str) -> None:
        samples = self.frames[:: max(1, len(self.frames) // 12)]
        sheet = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
        for index, frame in enumerate(samples):
            sheet.paste(frame, (0, index * frame.height))
        palette = sheet.quantize(255, Image.Quantize.MEDIANCUT)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=self.durations_ms, loop=0, optimize=True)


def record(binary: str, folder: str) -> Film:
    command = [binary, "--sim", "ph_rainbow", "--workspace", f"{folder}/run", "--lang", "en"]
    terminal = Terminal([*command, "--graphics", "iterm2"], SIZE, {"XDG_DATA_HOME": folder})
    film = Film(terminal)
    terminal.wait_for("RUNNING")
    film.until("", "dog scans shelf_b", 0.6)
    film.until("v", "plan: ", 0.6)
    film.still(" ", "STOPPED", 2)
    film.still("r", "Clear the e-stop", 1.2)
    film.still("y", "PAUSED", 0.6)
    film.still("op", "OVERRIDE", 0.6)
    film.hold("\x1b[D", 8)
    film.until("o:speed 8\r", "dispense", 1.0)
    film.until("t", "Back to the planner", 1.2)
    film.shoot(2.5)
    film.until("t", "SUCCESS", 0.6)
    film.still("", "SUCCESS", 2)
    film.still("7", "before", 3)
    film.still("8", "within", 3)
    terminal.close()
    return film


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        record(sys.argv[1], home).save("docs/console.gif")

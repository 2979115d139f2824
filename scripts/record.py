#!/usr/bin/env python3
"""Makes docs/console.gif from a real run: the task, an e-stop, a jog, the revision and its evidence.

source scripts/python-tools.sh && python scripts/record.py target/release/phy-console
"""

from __future__ import annotations

import sys
import tempfile

from PIL import Image
from terminal import Terminal

SIZE = (132, 38)
FRAME_S = 0.25


class Film:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.frames: list[Image.Image] = []
        self.durations_ms: list[int] = []

    def shoot(self, seconds: float = FRAME_S) -> None:
        self.frames.append(self.terminal.picture())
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
        palette = sheet.quantize(255, Image.Quantize.FASTOCTREE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=self.durations_ms, loop=0, optimize=True)


def record(binary: str, folder: str) -> Film:
    command = [binary, "--sim", "ph_rainbow", "--workspace", f"{folder}/run", "--lang", "en"]
    terminal = Terminal(command, SIZE, {"XDG_DATA_HOME": folder})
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

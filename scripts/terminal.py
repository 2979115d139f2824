"""Runs a program in a pseudo-terminal, and draws its screen with DejaVu and WenQuanYi Micro Hei."""

from __future__ import annotations

import fcntl
import functools
import os
import pty
import select
import struct
import subprocess
import termios
import time
from collections.abc import Callable

import pyte
from PIL import Image, ImageDraw, ImageFont

CELL_WIDTH, CELL_HEIGHT = 9, 18
BACKGROUND, FOREGROUND = "#15181e", "#d5d9e0"
# The sixteen colours, as a common dark theme has them.
THEME = [
    "#15181e", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#abb2bf",
    "#4b5263", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#ffffff",
]  # fmt: skip
NAMED = dict(zip(pyte.graphics.FG_BG_256[:16], THEME, strict=True))
BRAILLE_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
# What each block inks: its left, top, right and bottom, in eighths of a cell.
BLOCKS = {
    "▀": [(0, 0, 8, 4)],
    **{block: [(0, 8 - height, 8, 8)] for height, block in enumerate("▁▂▃▄▅▆▇█", 1)},
    **{block: [(0, 0, width, 8)] for width, block in enumerate("▏▎▍▌▋▊▉", 1)},
    "▘": [(0, 0, 4, 4)],
    "▝": [(4, 0, 8, 4)],
    "▖": [(0, 4, 4, 8)],
    "▗": [(4, 4, 8, 8)],
    "▚": [(0, 0, 4, 4), (4, 4, 8, 8)],
}
FRAME_END = b"\x1b[?2026l"
PATIENCE_S = 300


class Terminal:
    def __init__(self, command: list[str], size: tuple[int, int], variables: dict[str, str]) -> None:
        self.screen = pyte.Screen(*size)
        self.stream = pyte.ByteStream(self.screen)
        self.unfinished = b""
        self.handle, inner = pty.openpty()
        fcntl.ioctl(self.handle, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        environment = {**os.environ, "COLORTERM": "truecolor", "NO_COLOR": "", "TERM": "xterm"} | variables
        self.program = subprocess.Popen(
            command, stdin=inner, stdout=inner, stderr=inner, env=environment, start_new_session=True
        )
        os.close(inner)

    def press(self, keys: str) -> None:
        os.write(self.handle, keys.encode())

    def watch(self, seconds: float) -> None:
        """Takes in whole frames only, so that no picture is torn."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and select.select([self.handle], [], [], left)[0]:
            frames, end, self.unfinished = (self.unfinished + os.read(self.handle, 1 << 20)).rpartition(
                FRAME_END
            )
            # The emulator has no dim text, so italics stand for it.
            self.stream.feed(
                (frames + end).replace(b"\x1b[2m", b"\x1b[3m").replace(b"\x1b[22m", b"\x1b[22;23m")
            )

    def shows(self, text: str) -> bool:
        rows = (self.screen.buffer[row] for row in range(self.screen.lines))
        return any(text in "".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    def wait_for(self, text: str, each: Callable[[], None] = lambda: None, period_s: float = 0.1) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not self.shows(text):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the screen never showed {text!r}")
            self.watch(period_s)
            each()

    def close(self) -> None:
        self.program.terminate()
        os.close(self.handle)
        self.program.wait()

    def picture(self) -> Image.Image:
        picture = Image.new(
            "RGB", (self.screen.columns * CELL_WIDTH, self.screen.lines * CELL_HEIGHT), BACKGROUND
        )
        for row in range(self.screen.lines):
            for column in range(self.screen.columns):
                if (cell := self.screen.buffer[row][column]).data:
                    picture.paste(draw_cell(cell), (column * CELL_WIDTH, row * CELL_HEIGHT))
        return picture


@functools.cache
def font(is_wide: bool, is_bold: bool) -> ImageFont.FreeTypeFont:
    name = "wqy-microhei.ttc" if is_wide else "DejaVuSansMono-Bold.ttf" if is_bold else "DejaVuSansMono.ttf"
    return ImageFont.truetype(name, 16 if is_wide else 15)


@functools.lru_cache(maxsize=1 << 16)
def draw_cell(cell: pyte.screens.Char) -> Image.Image:
    ink = FOREGROUND if cell.fg == "default" else NAMED.get(cell.fg, f"#{cell.fg}")
    paper = BACKGROUND if cell.bg == "default" else NAMED.get(cell.bg, f"#{cell.bg}")
    ink, paper = (paper, ink) if cell.reverse else (ink, paper)
    is_wide = cell.data >= "\u2e80"
    blank = Image.new("RGB", (CELL_WIDTH * (1 + is_wide), CELL_HEIGHT), paper)
    tile = blank.copy()
    pen = ImageDraw.Draw(tile)
    if "\u2800" <= cell.data <= "\u28ff":  # the font has no braille
        for bit, (across, down) in enumerate(BRAILLE_DOTS):
            if ord(cell.data) >> bit & 1:
                left, top = 1 + 4.5 * across, 1 + 4.5 * down
                pen.rectangle((left, top, left + 1, top + 1), ink)
    elif cell.data in BLOCKS:  # the font's are shorter than a cell, and would leave seams
        for eighths in BLOCKS[cell.data]:
            x0, y0, x1, y1 = (side * part // 8 for side, part in zip(blank.size * 2, eighths, strict=True))
            pen.rectangle((x0, y0, x1 - 1, y1 - 1), ink)
    else:
        pen.text((0, -2 * is_wide), cell.data, ink, font(is_wide, cell.bold))
    return Image.blend(tile, blank, 0.4) if cell.italics else tile

#!/usr/bin/env python3
"""Makes docs/dashboard.png from a real run, at the moment when the verifier has asked for a revision.

    source scripts/python-tools.sh && python scripts/screenshot.py target/release/phy-console

It needs the DejaVu fonts.
"""

from __future__ import annotations

import fcntl
import os
import pty
import struct
import subprocess
import sys
import tempfile
import termios

import pyte
from PIL import Image, ImageDraw, ImageFont

COLUMNS, ROWS = 170, 48
CELL_WIDTH, CELL_HEIGHT = 9, 18
BACKGROUND, FOREGROUND = "#15181e", "#d5d9e0"
NAMED = {"brown": "#e5c07b", "red": "#e06c75", "green": "#98c379", "cyan": "#56b6c2", "magenta": "#c678dd"}
BRAILLE_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]


def capture(binary: str, keys: bytes, moment: str) -> pyte.Screen:
    screen = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(screen)
    terminal, inner = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
    with tempfile.TemporaryDirectory() as folder:
        command = [binary, "--sim", "ph_rainbow", "--speed", "12", "--workspace", folder]
        environment = {**os.environ, "COLORTERM": "truecolor", "NO_COLOR": ""}
        console = subprocess.Popen(
            command, stdin=inner, stdout=inner, env=environment, start_new_session=True
        )
        os.close(inner)
        stream.feed(os.read(terminal, 1 << 16))
        os.write(terminal, keys)
        reads_left = 4  # a few more after the moment, so that every pane has caught up
        while reads_left:
            stream.feed(os.read(terminal, 1 << 16))
            reads_left -= any(moment in line for line in screen.display)
        console.terminate()
        os.close(terminal)
        console.wait()
    return screen


def color(name: str) -> str:
    palette = dict(
        zip(pyte.graphics.FG_BG_256[1:7], ["red", "green", "brown", "blue", "magenta", "cyan"], strict=True)
    )
    return FOREGROUND if name == "default" else NAMED.get(palette.get(name, name), f"#{name}")


def draw(screen: pyte.Screen) -> Image.Image:
    picture = Image.new("RGB", (COLUMNS * CELL_WIDTH, ROWS * CELL_HEIGHT), BACKGROUND)
    pen = ImageDraw.Draw(picture)
    fonts = [ImageFont.truetype(name, 15) for name in ("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf")]
    for row in range(ROWS):
        for column in range(COLUMNS):
            cell, x, y = screen.buffer[row][column], column * CELL_WIDTH, row * CELL_HEIGHT
            ink = color(cell.fg)
            if cell.reverse:
                pen.rectangle((x, y, x + CELL_WIDTH, y + CELL_HEIGHT - 1), ink)
                ink = BACKGROUND
            if "\u2800" <= cell.data <= "\u28ff":  # the font has no braille
                for bit, (across, down) in enumerate(BRAILLE_DOTS):
                    if ord(cell.data) >> bit & 1:
                        left, top = x + 1 + 4.5 * across, y + 1 + 4.5 * down
                        pen.rectangle((left, top, left + 1, top + 1), ink)
            elif cell.data == "▀":
                pen.rectangle((x, y, x + CELL_WIDTH, y + CELL_HEIGHT), color(cell.bg))
                pen.rectangle((x, y, x + CELL_WIDTH, y + CELL_HEIGHT // 2 - 1), ink)
            else:
                pen.text((x, y), cell.data, ink, fonts[cell.bold])
    return picture


if __name__ == "__main__":
    draw(capture(sys.argv[1], b"v", "revision 1")).quantize(255).save("docs/dashboard.png", optimize=True)

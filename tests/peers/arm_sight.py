"""How often the emulated SO-101 puts a cube that lies anywhere into its bowl, with nobody answering.

It exits 1 after a false success.
"""

import argparse
import contextlib
import json
import math
import os
import pty
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

BOWL, BOWL_HALF_M, CUBE_HALF_M = (0.22, -0.1), 0.055, 0.0125
PAN_AXIS_X = 0.0388
# Where the hand can come straight down on the cube, as a distance from the pan axis and a bearing.
REACH_M, BEARING_RAD = (0.13, 0.28), 1.7
# From the bowl's wall to the cube's middle: what a finger needs.
ROOM_M = 0.035


def anywhere(dice: random.Random) -> str:
    """Evenly over the reach, and turned any way."""
    while True:
        out = math.sqrt(dice.uniform(REACH_M[0] ** 2, REACH_M[1] ** 2))
        bearing = dice.uniform(-BEARING_RAD, BEARING_RAD)
        x, y = PAN_AXIS_X + out * math.cos(bearing), out * math.sin(bearing)
        if max(abs(x - BOWL[0]), abs(y - BOWL[1])) > BOWL_HALF_M + ROOM_M:
            return f"put cube {x:.4f} {y:.4f} {CUBE_HALF_M} {dice.uniform(0, math.pi / 2):.3f}"


@contextlib.contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Desk:
    def __init__(self, binary: str, folder: Path, emulator: subprocess.Popen[str]) -> None:
        self.binary, self.folder, self.emulator = binary, folder, emulator
        self.environment = {**os.environ, "XDG_DATA_HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}

    def command(self, name: str, *arguments: str) -> list[str]:
        return [self.binary, name, "--workspace", str(self.folder / "ws"), *arguments]

    def order(self, line: str) -> str:
        assert self.emulator.stdin and self.emulator.stdout
        print(line, file=self.emulator.stdin, flush=True)
        return next(line for line in self.emulator.stdout if line.startswith(("{", "ok", "error")))

    def truth(self) -> Any:
        return json.loads(self.order("where"))

    def is_in_bowl(self) -> bool:
        truth = self.truth()
        x, y, z = truth["objects"]["cube"]
        return not truth["held"] and max(abs(x - BOWL[0]), abs(y - BOWL[1])) < BOWL_HALF_M and z < 0.03

    @contextlib.contextmanager
    def served(self) -> Iterator[None]:
        quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": self.environment}
        serve = self.command("watchdog", "--robot", str(self.folder / "arm.toml"), "--unattended")
        with running(serve, **quiet) as watchdog:
            while subprocess.run(self.command("resume"), check=False, **quiet).returncode != 0:
                assert watchdog.poll() is None, "the watchdog has ended"
                time.sleep(0.2)
            yield

    def allow_full_speed(self) -> None:
        with self.served():
            pass
        with contextlib.closing(sqlite3.connect(self.folder / "ws/journal.sqlite")) as journal, journal:
            journal.execute("INSERT OR REPLACE INTO settings VALUES ('stop_tested arm', 'true')")

    def calibrate(self) -> str:
        """As an operator would, in place of the calibration that the folder came with."""
        (self.folder / "arm.cameras.json").unlink()
        keyboard, terminal = pty.openpty()
        command = self.command("calibrate", "--robot", str(self.folder / "arm.toml"))
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": self.environment}
        with running(command, stdin=terminal, **options) as calibrating:
            assert calibrating.stdout
            lines = []
            for line in calibrating.stdout:
                lines.append(line)
                os.write(keyboard, b"y" if "[y/n]" in line else b" " if "Space now" in line else b"")
            assert calibrating.wait() == 0, "".join(lines)
        return lines[-1].split(";")[0]


def play(options: argparse.Namespace, seed: int) -> str:
    dice = random.Random(seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        emulate = [options.binary, "emulate", "so101", "--dir", name]
        with running(emulate, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as emulator:
            desk, note = Desk(options.binary, folder, emulator), anywhere(dice)
            desk.order(note)
            note += f"; {desk.calibrate()}" if options.calibrate else ""
            desk.allow_full_speed()
            ask, transcript = desk.command("ask", "put the cube in the bowl"), folder / "transcript"
            with desk.served(), transcript.open("w") as log:
                streams: Any = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                with running(ask, env=desk.environment, **streams) as asking:

                    def await_that(holds: Callable[[], object]) -> bool:
                        while asking.poll() is None and not holds():
                            time.sleep(0.03)
                        return asking.poll() is None

                    # Every other time, the cube is gone for good.
                    away = anywhere(dice) if seed % 2 else f"put cube 1 1 {CUBE_HALF_M}"
                    has_struck = False
                    if options.mishap == "snatch" and await_that(lambda: desk.truth()["held"]):
                        time.sleep(dice.uniform(0.0, 4.0))
                        has_struck = desk.order(away).startswith("ok")
                    if options.mishap == "take-out" and await_that(desk.is_in_bowl):
                        # By then the look that ends `place` has shown it in the bowl.
                        if dice.random() < 0.5:
                            await_that(lambda: "Put cube down" in (folder / "ws/ACTION.md").read_text())
                        has_struck = desk.order(away).startswith("ok")
                    has_succeeded, is_there = asking.wait(600) == 0, desk.is_in_bowl()
                if not has_succeeded:
                    subprocess.run(desk.command("status"), env=desk.environment, check=False, **streams)
            verdict = "failure" if not has_succeeded else "success" if is_there else "FALSE SUCCESS"
            verdict += " with no mishap" if options.mishap and not has_struck else ""
            details = "" if verdict == "success" and not options.verbose else f"\n{transcript.read_text()}"
            print(f"seed {seed}: {verdict} ({note}){details}", flush=True)
            return verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seeds", type=int, nargs=2, default=[1, 50], metavar=("FIRST", "COUNT"))
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--mishap", choices=["snatch", "take-out"])
    parser.add_argument("--calibrate", action="store_true", help="run `calibrate` first")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    first, count = options.seeds
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = Counter(pool.map(lambda seed: play(options, seed), range(first, first + count)))
    print(dict(verdicts))
    sys.exit(any(verdict.startswith("FALSE") for verdict in verdicts))


if __name__ == "__main__":
    main()

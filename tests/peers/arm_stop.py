"""How far the emulated SO-101 goes on at full speed after a stop, and after its watchdog is killed.

Usage: python3 tests/peers/arm_stop.py target/release/phy-console [ROUNDS]
"""

import contextlib
import json
import math
import random
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Sample:
    fingertip: list[float]
    positions: list[int]
    angles: list[float]


class Bench:
    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        command = [binary, "emulate", "so101", "--dir", str(folder)]
        self.emulator = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.sample()
        self.watchdog = self.serve()
        # Full speed needs a stop test to have been passed.
        with contextlib.closing(sqlite3.connect(folder / "ws/journal.sqlite")) as journal, journal:
            journal.execute("INSERT INTO settings VALUES ('stop_tested arm', 'true')")
        self.restart()

    def start(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        command = [self.binary, name, "--workspace", str(self.folder / "ws"), *arguments]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def serve(self) -> subprocess.Popen[bytes]:
        watchdog = self.start("watchdog", "--robot", str(self.folder / "arm.toml"), "--unattended")
        while self.start("resume").wait() != 0:
            time.sleep(0.05)
        return watchdog

    def restart(self) -> None:
        self.watchdog.kill()
        self.watchdog.wait()
        self.watchdog = self.serve()

    def sample(self) -> Sample:
        assert self.emulator.stdin and self.emulator.stdout
        print("where", file=self.emulator.stdin, flush=True)
        truth = json.loads(next(line for line in self.emulator.stdout if line.startswith("{")))
        return Sample(truth["fingertip"], truth["positions"], truth["angles"])

    def swing(self) -> Sample:
        """Returns at a random moment of a swing about the base, with the fingertip 0.3 m out."""
        self.start("act", "move_to", '{"x": 0.3, "y": 0.1, "z": 0.15}').wait()
        self.start("act", "move_joints", '{"shoulder_pan": 1.5}')
        angle = random.uniform(-0.2, 0.2)
        while (sample := self.sample()).angles[0] < angle:
            pass
        return sample

    def stop(self) -> float:
        """Returns the seconds until the standstill is confirmed."""
        path = json.loads((self.folder / "ws/.watchdog.lock").read_text())["socket"]
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(path)
            stream, began = link.makefile("rw"), time.monotonic()
            print('{"request": "stop", "source": "a benchmark"}', file=stream, flush=True)
            while not json.loads(stream.readline())["stop"]["confirmed"]:
                time.sleep(0.002)
                print('{"request": "status"}', file=stream, flush=True)
            return time.monotonic() - began

    def overrun(self, before: Sample) -> tuple[float, float]:
        """How far from there it gets to be in the next half second, in millimetres and in counts."""
        samples, until = [], time.monotonic() + 0.5
        while time.monotonic() < until:
            samples.append(self.sample())
        millimetres = max(math.dist(before.fingertip, sample.fingertip) for sample in samples) * 1000
        return millimetres, max(abs(sample.positions[0] - before.positions[0]) for sample in samples)


def main() -> None:
    random.seed(1)
    figures: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(sys.argv[1], Path(folder))
        try:
            for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 20):
                before = bench.swing()
                found = {"stop, s to a confirmed standstill": bench.stop()}
                found["stop, mm"], found["stop, counts"] = bench.overrun(before)
                bench.start("reset", "--yes").wait()
                bench.start("resume").wait()
                before = bench.swing()
                bench.watchdog.kill()
                found["kill, mm"], found["kill, counts"] = bench.overrun(before)
                bench.restart()
                for name, value in found.items():
                    figures.setdefault(name, []).append(value)
        finally:
            bench.watchdog.kill()
            bench.emulator.terminate()
            bench.emulator.wait()
    for name, values in figures.items():
        print(f"{name}: median {statistics.median(values):.3g}, worst {max(values):.3g}")


if __name__ == "__main__":
    main()

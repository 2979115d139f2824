"""What a step of a 30 Hz stream with two 640×480 cameras costs, and whether memory stays flat.

    python tests/peers/stream_cost.py BINARY [--minutes 60]

The arm is the emulated SO-101, under its real driver. The cameras are commands that print JPEGs 30 times a
second. Each step is recorded. Beside each step, the same bytes cross a bare socket, which is the floor.
"""

import argparse
import io
import math
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[2] / "console/python/src"))
from phy_console.link import Link, LinkError  # noqa: E402

HZ = 30
SHAPE = (480, 640, 3)
BOTH_BYTES = 2 * math.prod(SHAPE)
CAMERA = """
import itertools, pathlib, sys, time
began = time.monotonic()
for index, frame in enumerate(itertools.cycle([it.read_bytes() for it in pathlib.Path().glob("*.jpg")])):
    time.sleep(max(0, began + index / 30 - time.monotonic()))
    sys.stdout.buffer.write(frame)
    sys.stdout.flush()
"""


def write_cameras(folder: Path) -> None:
    """The emulator's own picture, with fresh noise in each frame."""
    scene = np.asarray(Image.open(io.BytesIO((folder / "view.png").read_bytes())), float)
    for index in range(8):
        noisy = scene + np.random.default_rng(index).normal(0, 3, SHAPE)
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(folder / f"{index}.jpg", quality=85)
    (folder / "camera.py").write_text(CAMERA)
    (folder / "arm.cameras.json").unlink()
    cameras = "".join(
        f'[[cameras]]\nname = "{name}"\ncommand = ["{sys.executable}", "camera.py"]\n'
        for name in ("front", "wrist")
    )
    head = 'format = 1\nid = "arm"\ndriver = "so101"\nport = "port"\ncalibration = "calibration.json"\n'
    # The emulator shares the processor with all the rest.
    (folder / "arm.toml").write_text(f"{head}[servos]\nreply_timeout_s = 0.5\n{cameras}")


def start(stack: ExitStack, *command: str | Path) -> subprocess.Popen[bytes]:
    process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


def connect(workspace: Path) -> Link:
    for _ in range(600):
        try:
            return Link(workspace)
        except LinkError:
            time.sleep(0.1)
    return Link(workspace)


def start_floor() -> socket.socket:
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        ours.close()
        pictures = bytes(BOTH_BYTES)
        while asked := theirs.recv(1):
            theirs.sendall(pictures if asked == b"o" else b".")
        os._exit(0)
    theirs.close()
    return ours


def cross(floor: socket.socket) -> None:
    floor.sendall(b"o")
    floor.recv_into(np.empty(BOTH_BYTES, np.uint8).data, BOTH_BYTES, socket.MSG_WAITALL)
    floor.sendall(b"a")
    floor.recv(1)


def usage(pid: int) -> tuple[float, float]:
    """Processor seconds, and resident MiB."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def stream(link: Link, floor: socket.socket, pid: int, minutes: float) -> None:
    home = link.observe()["joint_state"].astype(float)
    link.begin("joint_position", HZ, live=True)
    steps, floors, memory, refused = [], [], [], 0
    began, (busy_s, _) = time.monotonic(), usage(pid)
    while (seconds := time.monotonic() - began) < 60 * minutes:
        time.sleep(1 / HZ - seconds % (1 / HZ))
        asked = time.perf_counter()
        observation = link.observe()
        refused += link.act([home + [0.4 * math.sin(seconds), 0, 0, 0, 0, 0]]) is not None
        answered = time.perf_counter()
        cross(floor)
        steps.append(1e3 * (answered - asked))
        floors.append(1e3 * (time.perf_counter() - answered))
        assert observation["front"].shape == observation["wrist"].shape == SHAPE
        if len(steps) % HZ == 0:
            memory.append(usage(pid)[1])
    busy_ms = 1e3 * (usage(pid)[0] - busy_s) / len(steps)
    step, bare = statistics.median(steps), statistics.median(floors)
    print(f"{len(steps)} steps, {len(steps) / seconds:.1f} a second, {refused} refused")
    print(
        f"observe and act: {step:.2f} ms (p99 {np.percentile(steps, 99):.2f}), {step / bare:.1f}× the floor"
    )
    print(f"all the watchdog's processor time, with decoding and recording: {busy_ms:.1f} ms a step")
    print("its memory in each sixth, MiB:", *(f"{np.median(it):.1f}" for it in np.array_split(memory, 6)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--minutes", type=float, default=1.0)
    options = parser.parse_args()
    floor = start_floor()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["XDG_DATA_HOME"] = str(folder)
        start(stack, options.binary, "emulate", "so101", "--dir", folder)
        while not (folder / "view.png").exists() or not (folder / "port").exists():
            time.sleep(0.05)
        write_cameras(folder)
        at = ("--workspace", folder / "ws")
        watchdog = start(
            stack, options.binary, "watchdog", *at, "--robot", folder / "arm.toml", "--unattended"
        )
        connect(folder / "ws").close()
        raised = '{"shoulder_lift": 0, "elbow_flex": 0.2, "wrist_flex": 1}'
        subprocess.run([options.binary, "act", *at, "move_joints", raised], check=True)
        stream(stack.enter_context(connect(folder / "ws")), floor, watchdog.pid, options.minutes)


if __name__ == "__main__":
    main()

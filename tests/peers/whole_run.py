"""The pH rainbow from end to end: its speed, its physics, its start, and how soon it halts."""

from __future__ import annotations

import contextlib
import os
import signal
import statistics
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import engines
from harness import (
    FRAME_END,
    Options,
    Played,
    Row,
    holder,
    on_terminal,
    output,
    play,
    rust_bench,
    scratch,
    status,
    wait_until,
)

RUNS = 5
STARTS = 21
# How fast the rainbow should run beside release 0.1.0, and how long a step may take beside each engine.
PACES = {"ideal": 1.5, "pixels": 0.8}
STEP_RATIOS = {"PyBullet": 1.0, "MuJoCo": 2.5}


def played(binary: str, *more: str) -> Played:
    with scratch() as folder:
        return play(binary, "ph_rainbow", folder / "dog", *more, one_core=True)


def rainbow(options: Options) -> Iterator[Row]:
    runs: dict[str, list[Played]] = {perception: [] for perception in PACES}
    earlier = []
    for _ in range(RUNS):
        for perception, own in runs.items():
            own.append(played(options.binary, "--perception", perception))
        earlier += [played(options.earlier).wall_s] if options.earlier else []
    for perception, own in runs.items():
        wall_s, simulated_s = statistics.median(run.wall_s for run in own), own[0].report["sim_seconds"]
        measure = f"pH rainbow, headless, one core, `{perception}`"
        figure = f"{simulated_s / wall_s:.0f}× real time: {simulated_s:.0f} s in {wall_s:.1f} s"
        figure += f", in {max(run.peak_mib for run in own):.0f} MiB"
        if not earlier:
            yield Row(measure, figure)
            continue
        earlier_s, aim = statistics.median(earlier), PACES[perception]
        beside = f"{earlier_s / wall_s:.2f}× as fast as release 0.1.0, with ideal sensors: {earlier_s:.1f} s"
        yield Row(measure, figure, beside, f"{aim}×", earlier_s / wall_s >= aim)


def physics(options: Options) -> Iterator[Row]:
    with scratch() as folder:
        play(options.binary, "ph_rainbow", folder / "dog")
        trace = engines.Trace.parse(output(rust_bench("physics_trace"), folder))
        ours_us = 1e6 * trace.stepping_s / len(trace.steps)
        peers: dict[str, engines.Engine] = {
            "PyBullet": engines.Bullet(trace, folder),
            "MuJoCo": engines.Mujoco(trace),
        }
        for name, engine in peers.items():
            step_s, gaps_m = engines.replay(trace, engine)
            theirs_us, astray = 1e6 * step_s, sum(gap > 0.02 for gap in gaps_m)
            yield Row(
                f"Physics step of the rainbow, beside {name}",
                f"{ours_us:.0f} µs, {ours_us / theirs_us:.2f}× as long",
                f"{theirs_us:.0f} µs; {astray} of {len(gaps_m)} bodies end over 2 cm from ours",
                f"{STEP_RATIOS[name]:g}×",
                ours_us <= STEP_RATIOS[name] * theirs_us,
            )


def await_watchdog_end(folder: Path) -> None:
    watchdog = Path(f"/proc/{holder(folder / 'dog').get('pid')}/cwd")
    wait_until(lambda: not watchdog.exists())


def first_frame_ms(binary: str) -> float:
    """The first frame that names a robot, in a new workspace."""
    with scratch() as folder:
        began, seen = time.perf_counter(), b""
        with on_terminal(binary, "--sim", "ph_rainbow", "--workspace", folder) as (_, terminal):
            while FRAME_END not in seen.partition(b"humanoid")[2]:
                seen += os.read(terminal, 1 << 20)
            elapsed = time.perf_counter() - began
        await_watchdog_end(folder)
        return 1000 * elapsed


def start(options: Options) -> Iterator[Row]:
    times = [first_frame_ms(options.binary) for _ in range(STARTS)]
    median = statistics.median(times)
    yield Row(
        "Start to first frame",
        f"{median:.0f} ms, and {max(times):.0f} at worst of {STARTS}",
        "",
        "100 ms",
        median <= 100,
    )


def drain(terminal: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(terminal, 65536):
            pass


def time_to_halt_ms(binary: str, ending: signal.Signals) -> float:
    with scratch() as folder:

        def is_moving() -> bool:
            return any(robot["moving"] for robot in status(folder / "dog").get("robots", []))

        with on_terminal(binary, "--sim", "ph_rainbow", "--speed", "1", "--workspace", folder) as (
            console,
            terminal,
        ):
            threading.Thread(target=drain, args=(terminal,), daemon=True).start()
            wait_until(is_moving)
            time.sleep(2.0)  # until the dog is at full speed
            began = time.perf_counter()
            console.send_signal(ending)
            wait_until(lambda: not is_moving())
            elapsed = time.perf_counter() - began
        await_watchdog_end(folder)
        return 1000 * elapsed


def halting(options: Options) -> Iterator[Row]:
    for ending in (signal.SIGKILL, signal.SIGSTOP, signal.SIGHUP):
        worst = max(time_to_halt_ms(options.binary, ending) for _ in range(RUNS))
        yield Row(
            f"{ending.name} of the dashboard, to all robots still", f"{worst:.0f} ms at worst of {RUNS}"
        )

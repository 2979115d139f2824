"""A hall of one cell beside a hall of ten. A cell has 3 robots, 200 objects and 10,000 earlier actions."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import stops
from harness import Options, Played, Row, play, running, scratch, status, wait_until

RUNS = 3
EARLIER_ACTIONS = 10_000
CELL_M = 6.0


def entry(table: str, **keys: object) -> str:
    return f"[[{table}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def cell(number: int, x: float, y: float, has_goals: bool) -> Iterator[str]:
    """A quadruped that crosses the cell, two arms that each sort four pucks, and two tables full of stock."""
    yield entry("robots", id=f"dog_{number}", model="quadruped", pose=[x - 2, y, 0])
    if has_goals:
        yield entry("goals", id=f"walk_{number}", kind="at", robot=f"dog_{number}", x=x + 2, y=y)
    for side, across in [("a", -1.8), ("b", 1.8)]:
        table, tray, store = (f"{name}_{number}{side}" for name in ["table", "tray", "store"])
        yield entry("robots", id=f"arm_{number}{side}", model="bench_arm", pose=[x - 1.5, y + across, 0])
        yield entry("objects", id=table, kind="table", pose=[x - 0.95, y + across, 0], size=[0.7, 1.2, 0.75])
        yield entry("objects", id=tray, kind="tray", on=table, at=[-0.1, 0.35], size=[0.3, 0.3, 0.02])
        for place in range(4):
            puck = f"puck_{number}{side}{place}"
            yield entry(
                "objects",
                id=puck,
                kind="puck",
                on=table,
                at=[-0.15 + 0.18 * (place % 2), -0.2 * (place // 2)],
            )
            if has_goals:
                yield entry("goals", id=puck, kind="in", object=puck, container=tray)
        yield entry("objects", id=store, kind="table", pose=[x + 1.2, y + across, 0], size=[1.4, 1.4, 0.75])
        for place in range(93):
            at = [round(0.12 * index - 0.54, 2) for index in divmod(place, 10)]
            yield entry("objects", id=f"stock_{number}{side}{place}", kind="puck", on=store, at=at)


def hall(folder: Path, cells: int, working: int) -> Path:
    columns, rows = min(cells, 5), -(-cells // 5)
    text = 'format = 1\nname = "hall"\ninstruction = "Sort."\nseed = 1\n'
    text += f"[room]\nsize = {[CELL_M * columns, CELL_M * rows]}\n"
    for number in range(cells):
        x, y = CELL_M * (number % 5 - (columns - 1) / 2), CELL_M * (number // 5 - (rows - 1) / 2)
        text += "".join(cell(number, x, y, number < working))
    file = folder / f"hall_{cells}_{working}.toml"
    file.write_text(text)
    return file


def serve(binary: str, scenario: Path, root: Path) -> float:
    """The seconds until a watchdog answers."""
    began = time.perf_counter()
    with running(binary, "watchdog", "--sim", scenario, "--workspace", root):
        wait_until(lambda: status(root / "dog_0"))
        return time.perf_counter() - began


def add_history(root: Path, count: int) -> None:
    """Finished waits, as the watchdog records them."""
    outcome = json.dumps({"status": "completed", "result": "Waited 0 s"})
    wait = {"action_type": "wait", "parameters": {"seconds": 0}}
    rows = [(f"old{n}", json.dumps({"id": f"old{n}", **wait}), outcome) for n in range(count)]
    with contextlib.closing(sqlite3.connect(root / "journal.sqlite")) as journal, journal:
        journal.executemany(
            "INSERT INTO actions"
            " (robot, id, action, status, outcome, was_claimed, seen_tick, started_tick, ended_tick)"
            " VALUES ('dog_0', ?, ?, 'completed', ?, 1, 0, 0, 0)",
            rows,
        )
        for phase in ["before", "after"]:
            journal.execute(
                "INSERT INTO evidence (robot, action_id, phase, tick) SELECT robot, id, ?, 0 FROM actions",
                [phase],
            )


def trial(binary: str, cells: int, working: int) -> tuple[float, Played]:
    with scratch() as folder:
        scenario, root = hall(folder, cells, working), folder / "ws"
        serve(binary, scenario, root)
        add_history(root, cells * EARLIER_ACTIONS)
        return serve(binary, scenario, root), play(binary, scenario, root / "dog_0")


def compared(measure: str, unit: str, small: float, large: float) -> Row:
    figure, beside = f"{large:.3g} {unit}, {large / small:.1f}×", f"Usual size: {small:.3g} {unit}"
    return Row(f"Ten times the size: {measure}", figure, beside, "10×", large <= 10 * small)


def tenfold(options: Options) -> Iterator[Row]:
    rounds = [[trial(options.binary, *size) for size in [(1, 1), (10, 1), (10, 10)]] for _ in range(RUNS)]
    sizes = list(zip(*rounds, strict=True))
    starts = [statistics.median(start_s for start_s, _ in size) for size in sizes]
    walls = [statistics.median(played.wall_s for _, played in size) for size in sizes]
    peaks = [max(played.peak_mib for _, played in size) for size in sizes]
    yield compared("a watchdog's start", "s", starts[0], starts[2])
    yield compared("the task of one cell", "s", walls[0], walls[1])
    yield compared("the tasks of all ten cells", "s", walls[0], walls[2])
    yield compared("their peak memory", "MiB", peaks[0], peaks[2])
    with scratch() as folder:
        (small,), (large,) = (stops.measure(hall(folder, cells, 1)) for cells in [1, 10])
    is_met = large.median_ms <= 1.25 * small.median_ms and large.ticks_over_floor() <= 1
    yield Row("Ten times the size: key to driver", str(large), f"Usual size: {small}", "No slower", is_met)

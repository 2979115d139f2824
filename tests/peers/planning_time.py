"""Times the whole `plan` command, beside the same room with nothing to do.

Usage: planning_time.py BINARY
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import drawn_stacks
from drawn_tasks import CLASSES, entry, grid

IDLE = '[[goals]]\nid = "idle"\nkind = "inspected"\nobject = "table"\n'


def draw_hall(seed: int, things: int) -> str:
    """Three robots, ten things to a table and one table more. Every other thing must go to the next table."""
    dice, names = random.Random(seed), ["table", *(f"table_{number}" for number in range(things // 10))]
    entries = [
        entry("robots", id=f"robot_{number}", model="mobile_manipulator", pose=[-9.5, 1.5 * number, 0.0])
        for number in range(3)
    ]
    bays = grid([-7.0, -4.0, -1.0, 2.0, 5.0], [-7.0, -3.5, 0.0, 3.5, 7.0])
    for name, bay in zip(names, bays, strict=False):
        entries.append(entry("objects", id=name, kind="table", pose=[*bay, 0.0], size=[0.5, 2.0, 0.75]))
    goals = []
    for table, onward in pairwise(names):
        for at in dice.sample(grid([-0.14, 0.14], [0.2 * step for step in range(-4, 5)]), 10):
            name, (shape, size) = f"thing_{len(entries)}", dice.choice(list(CLASSES.values()))
            entries.append(entry("objects", id=name, kind="item", shape=shape, size=size, on=table, at=at))
            if len(entries) % 2:
                goals.append(entry("goals", id=name, kind="on", object=name, support=onward))
    head = 'format = 1\nname = "hall"\ninstruction = "Move on."\n\n[room]\nsize = [22, 22]\n'
    return "\n".join([head, *entries, *goals])


def seconds(binary: str, text: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "task.toml")
        path.write_text(text)
        began = time.perf_counter()
        subprocess.run([binary, "plan", str(path)], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began


def main() -> None:
    kinds = {
        "stacks of 4 to 10": [drawn_stacks.draw_scenario(seed)[0] for seed in range(1, 101)],
        "20 things, 10 goals": [draw_hall(seed, 20) for seed in range(1, 12)],
        "200 things, 100 goals": [draw_hall(seed, 200) for seed in range(1, 4)],
    }
    for name, texts in kinds.items():
        pairs = [
            [seconds(sys.argv[1], it) for it in (text, text.split("[[goals]]")[0] + IDLE)] for text in texts
        ]
        planning, idle = (statistics.median(column) for column in zip(*pairs, strict=True))
        worst = max(pair[0] for pair in pairs)
        print(
            f"{name}: median {planning:.3f} s, worst {worst:.3f} s; with nothing to do {idle:.3f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""A gateway and its watchdog, given one task after another. Memory and open files are read after each."""

from __future__ import annotations

import itertools
import os
import statistics
import time
from collections.abc import Iterator

from harness import Options, Row, holder, output, resident_mib, running, scratch, status, wait_until

TASKS = [
    "put red in red_tray and put blue in blue_tray",
    "put yellow on green",
    "put red on table and put blue on table",
    "put yellow on table",
]
PARTS = 6


def soak(options: Options) -> Iterator[Row]:
    parts: list[list[list[tuple[float, int]]]] = [[] for _ in range(PARTS)]
    with scratch() as root:
        serving = ["gateway", "--listen", "0", "--sim", "tabletop", "--speed", "10", "--workspace"]
        with running(options.binary, *serving, root) as gateway:
            wait_until(lambda: status(root) and (root / ".agent.lock").exists())
            pids, began = [holder(root)["pid"], gateway.pid], time.monotonic()
            for task in itertools.cycle(TASKS):
                output(options.binary, "ask", "--workspace", root, task)
                part = int(PARTS * (time.monotonic() - began) / (60 * options.soak_minutes))
                if part >= PARTS:
                    break
                parts[part].append([(resident_mib(pid), len(os.listdir(f"/proc/{pid}/fd"))) for pid in pids])
    for which, name in enumerate(["watchdog", "gateway with the agent"]):
        mib = [statistics.median(sample[which][0] for sample in part) for part in parts]
        # The least, since the connections of the last `ask` may still be closing.
        files = [min(sample[which][1] for sample in part) for part in parts]
        yield Row(
            f"{options.soak_minutes:g} minutes, {sum(map(len, parts)):,} tasks: {name}",
            f"MiB in each sixth: {', '.join(f'{size:.1f}' for size in mib)}",
            f"Open files: {', '.join(map(str, files))}",
            "Flat",
            # The first two sixths fill the caches.
            mib[-1] <= 1.05 * mib[2] and files[-1] <= files[2],
        )

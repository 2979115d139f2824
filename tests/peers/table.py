"""Measures phy-console beside its peers and floors. docs/performance.md has the methods."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Callable, Iterator

import frames
import queue_costs
import scale
import so101_grasps
import soak
import stops
import whole_run
from harness import Options, Row, scratch

MEASURES: dict[str, Callable[[Options], Iterator[Row]]] = {
    "latency": queue_costs.latency,
    "burst": queue_costs.burst,
    "writers": queue_costs.other_writers,
    "idle": queue_costs.idle,
    "stop": stops.stop_key,
    "halting": whole_run.halting,
    "rainbow": whole_run.rainbow,
    "physics": whole_run.physics,
    "so101": so101_grasps.grasps,
    "start": whole_run.start,
    "frames": frames.frames,
    "pictures": frames.pictures,
    "tenfold": scale.tenfold,
    "soak": soak.soak,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/peers/run", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)} (default: all)")
    parser.add_argument(
        "--binary", required=True, help="the phy-console to measure (default: the release build)"
    )
    parser.add_argument(
        "--original", type=shlex.split, help="the command of PhyAgentOS's watchdog, with {workspace}"
    )
    parser.add_argument("--earlier", help="a build of release 0.1.0, to time the rainbow beside")
    parser.add_argument("--soak-minutes", type=float, default=60, help="the length of `soak` (default: 60)")
    given = parser.parse_args()
    if unknown := set(given.measures) - set(MEASURES):
        parser.error(f"there is no measure called {', '.join(sorted(unknown))}")
    options = Options(given.binary, given.original, given.soak_minutes, given.earlier)
    with scratch() as home:
        # Neither the user's settings nor their list of recent runs is touched.
        os.environ.update(XDG_DATA_HOME=str(home), XDG_CONFIG_HOME=str(home))
        print("| Measure | phy-console | Beside it | Aim |\n| --- | --- | --- | --- |", flush=True)
        for name in given.measures or MEASURES:
            for row in MEASURES[name](options):
                print(row, flush=True)


if __name__ == "__main__":
    main()

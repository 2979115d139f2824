"""The stop key's latency, as `stop_latency.rs` measures it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import Options, Row, output, rust_bench

TICK_MS = 4.0


@dataclass(frozen=True)
class Stops:
    load: str
    floor_median_ms: float
    floor_p99_ms: float
    median_ms: float
    p99_ms: float

    def ticks_over_floor(self) -> float:
        return (self.p99_ms - self.floor_p99_ms) / TICK_MS

    def __str__(self) -> str:
        return f"{self.median_ms:.2f} ms (p99 {self.p99_ms:.2f})"


def measure(*world: Path) -> list[Stops]:
    lines = (line.split("\t") for line in output(rust_bench("stop_latency"), *world).splitlines()[1:])
    return [Stops(load, *map(float, times)) for load, *times in lines]


def stop_key(_: Options) -> Iterator[Row]:
    for stops in measure():
        floor, over = (
            f"Floor: {stops.floor_median_ms:.2f} ms (p99 {stops.floor_p99_ms:.2f})",
            stops.ticks_over_floor(),
        )
        yield Row(f"Key to driver, {stops.load}", f"{stops}, {over:+.2f} ticks", floor, "+1 tick", over <= 1)

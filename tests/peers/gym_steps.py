"""Steps a second of an SO-101 that sways its joints over a desk, in our environment and in so101-nexus."""

from __future__ import annotations

import argparse
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import so101_nexus.mujoco  # noqa: F401
from so101_nexus.config import PickAndPlaceV2Config, RenderConfig
from so101_nexus.observations import JointPositions, OverheadCamera, WristCamera
from so101_nexus.rendering import RenderingQuality

PIXELS = 224
# That of so101-nexus, so that a step is as much simulated time in both.
CONTROL_HZ = 50
SWAY_RAD = np.array([0.3, 0, 0, 0, 0.3, 0], np.float32)

Started = tuple[Any, Any]
"""An environment, and the joints at which it has begun."""


def ours(has_pictures: bool) -> Started:
    options = {"scenario": "so101_desk", "pictures": has_pictures, "control_hz": CONTROL_HZ}
    env = gymnasium.make("phy_console:PhyConsole-v0", max_episode_steps=-1, **options)
    return env, env.reset(seed=1)[0]["joint_state"]


def theirs(has_pictures: bool, **quality: Any) -> Started:
    cameras = [OverheadCamera(PIXELS, PIXELS), WristCamera(PIXELS, PIXELS)] if has_pictures else []
    render = RenderConfig(quality=RenderingQuality(**quality))
    config = PickAndPlaceV2Config(observations=[JointPositions(), *cameras], render=render)
    env = gymnasium.make("MuJoCoPickAndPlace-v2", max_episode_steps=-1, config=config)
    seen = env.reset(seed=1)[0]
    return env, seen["state"] if has_pictures else seen


def measure(start: Callable[[], Started], pictures: int, seconds: float) -> tuple[float, float]:
    """Steps a second, and the seconds of a reset."""
    env, joints = start()
    with env:
        seen = env.step(joints)[0]
        arrays = seen.values() if isinstance(seen, dict) else []
        assert sum(array.shape == (PIXELS, PIXELS, 3) for array in arrays) == pictures
        began, steps = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < seconds:
            steps += 1
            *_, truncated, info = env.step(joints + SWAY_RAD * math.sin(steps / CONTROL_HZ))
            assert not truncated and "limit" not in info, info
        began = time.perf_counter()
        env.reset(seed=2)
        return steps / elapsed, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="of each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    cases: list[tuple[str, int, Callable[[], Started]]] = [
        ("phy-console", 0, partial(ours, False)),
        ("so101-nexus", 0, partial(theirs, False)),
        ("phy-console", 2, partial(ours, True)),
        ("so101-nexus", 2, partial(theirs, True)),
        ("so101-nexus, no shadows or antialiasing", 2, partial(theirs, True, shadows=False, msaa_samples=0)),
    ]
    rounds = [
        [measure(start, pictures, options.seconds) for _, pictures, start in cases]
        for _ in range(options.rounds)
    ]
    print(f"| Environment | Pictures of {PIXELS}² | Steps a second: median (range) | Reset |")
    print("| --- | --- | --- | --- |")
    for (name, pictures, _), results in zip(cases, zip(*rounds, strict=True), strict=True):
        rates, resets = zip(*results, strict=True)
        rate = f"{statistics.median(rates):,.1f} ({min(rates):,.1f} to {max(rates):,.1f})"
        print(f"| {name} | {pictures} | {rate} | {statistics.median(resets) * 1000:,.0f} ms |")


if __name__ == "__main__":
    main()

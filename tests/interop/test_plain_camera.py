"""The plain camera's calibration and detector, on pictures that MuJoCo draws of its makers' SO-101."""

import os
import statistics
from pathlib import Path

from mujoco_table import draw, read

CAMERAS, PICTURES = 4, 25


def test_a_cube_is_placed_within_10_mm_in_90_of_100_pictures(tmp_path):
    outcomes = []
    for seed in range(1, CAMERAS + 1):
        draw(Path(os.environ["PHY_ARMS"]), tmp_path, seed, PICTURES)
        calibration, more = read(Path(os.environ["PHY_PLAIN_CAMERA"]), tmp_path)
        print(f"camera {seed}: {calibration['error_px']} px, {calibration['error_m'] * 1000:.1f} mm")
        outcomes += more
    found = [it for it in outcomes if it.miss_m is not None]
    misses_mm = [it.miss_m * 1000 for it in found]
    near = sum(miss <= 10 for miss in misses_mm)
    print(f"{len(found)} found, {near} within 10 mm")
    print(f"median {statistics.median(misses_mm):.1f} mm, worst {max(misses_mm):.1f} mm")
    assert near >= 90
    assert [it for it in found if it.is_seen_in != it.is_in] == []
    assert [it for it in found if it.miss_m > 3 * it.deviation_m] == []
    # The light, the things and the arm change in every picture, and the camera never.
    assert {it.mounting for it in outcomes} == {"Steady"}

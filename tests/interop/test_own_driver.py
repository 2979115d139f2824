"""The example of a driver in somebody else's crate, as the program that it builds."""

import os
import subprocess
from pathlib import Path

from conftest import Lab, expect

PROGRAM = Path(os.environ["PHY_CONSOLE"]).parent / "examples/turntable"


def test_it_passes_the_conformance_suite(tmp_path):
    ran = subprocess.run([PROGRAM, "conformance", tmp_path], capture_output=True, text=True, timeout=300)
    expect(ran, 0, "release of resources")


def test_it_is_checked_and_served_like_a_built_in_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PHY_CONSOLE", str(PROGRAM))
    file = tmp_path / "table.toml"
    file.write_text("format = 1\nid = 'table'\ndriver = 'turntable'\nspeed_rads = 1\n")
    expect(
        Lab(tmp_path).check(file), 2, "table.toml:4: unknown key `speed_rads`; did you mean `speed_rad_s`?"
    )
    file.write_text(file.read_text().replace("rads", "rad_s"))
    expect(Lab(tmp_path).check(file), 0, "observations are fresh")
    with Lab(tmp_path).served("--robot", file, "--unattended") as lab:
        expect(lab.run("act", "turn_to", '{"angle": 0.2}'), 0, "Turned")
        expect(lab.run("act", "turn_to", '{"angle": 4}'), 1, "outside the range")


def test_the_planner_searches_over_the_actions_of_a_driver_that_it_does_not_know(tmp_path, monkeypatch):
    monkeypatch.setenv("PHY_CONSOLE", str(PROGRAM.with_name("crane")))
    with Lab(tmp_path).served("--driver", "crane", "--speed", "max") as lab:
        ran = lab.run("ask", "put b on a and put c on b")
        expect(ran, 0, "2 of 2 goals met")
        assert ran.stdout.count("Did hoist") == 3 and ran.stdout.count("Did unlash") == 1

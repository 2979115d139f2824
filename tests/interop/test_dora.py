"""The real Dora runtime carries two emulated arms, each in a process of its own, to one watchdog."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from conftest import Lab, expect, puppet, running, wait_until

TICK = {"tick": "dora/timer/secs/1"}


def dataflow():
    def host(name, orders):
        command = {"path": os.environ["PHY_CONSOLE_DORA"], "args": f"node --robot {name}/arm.toml"}
        return {"id": name, **command, "inputs": {"orders": orders, **TICK}, "outputs": ["report"]}

    def link(name, report):
        return {
            "id": f"{name}_link",
            "path": "dynamic",
            "inputs": {"report": report, **TICK},
            "outputs": ["orders"],
        }

    relay = {"id": "relay", "path": sys.executable, "args": str(Path(__file__).with_name("dora_relay.py"))}
    relay |= {
        "inputs": {"orders": "right_link/orders", "report": "right/report", **TICK},
        "outputs": ["orders", "report"],
    }
    left = [host("left", "left_link/orders"), link("left", "left/report")]
    return {"nodes": [*left, host("right", "relay/orders"), link("right", "relay/report"), relay]}


def emulated(folder):
    """Its files are written first, so that the robot and its refs can be given names of their own."""
    command = [os.environ["PHY_CONSOLE"], "emulate", "so101", "--dir", folder]
    with puppet(*command):
        text = (folder / "arm.toml").read_text()
    (folder / "arm.cameras.json").unlink()
    for ref in ["arm", "cube", "bowl", "home"]:
        text = text.replace(f'id = "{ref}"', f'id = "{folder.name}{"" if ref == "arm" else "_" + ref}"')
    (folder / "arm.toml").write_text(text.replace("[table]", f"[table]\nid = '{folder.name}_table'"))
    return puppet(*command)


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    lab = Lab(tmp_path)
    (tmp_path / "flow.yml").write_text(yaml.safe_dump(dataflow()))
    dora, place = shutil.which("dora"), {"cwd": tmp_path, "env": lab.environment}

    def succeeds(*arguments):
        return subprocess.run([dora, *arguments], timeout=120, **place).returncode == 0

    with contextlib.ExitStack() as stack:
        arms = {name: stack.enter_context(emulated(tmp_path / name)) for name in ["left", "right"]}
        stack.enter_context(running([dora, "coordinator", "--store", "memory"], **place))
        wait_until(lambda: succeeds("list"))
        stack.enter_context(running([dora, "daemon"], **place))
        wait_until(lambda: succeeds("status"))
        assert succeeds("start", "flow.yml", "--detach", "--name", "fleet")
        stack.callback(succeeds, "stop", "--name", "fleet")
        for name in arms:
            (tmp_path / f"{name}.toml").write_text(
                f"format = 1\nid = '{name}'\ndriver = 'dora'\nnode = '{name}_link'\n"
            )
        monkeypatch.setenv("PHY_CONSOLE", os.environ["PHY_CONSOLE_DORA"])
        yield lab, arms


def served(lab):
    return lab.served("--robot", lab.home / "left.toml", "--robot", lab.home / "right.toml", "--unattended")


@contextlib.contextmanager
def swinging(lab, arms, name):
    start = arms[name].truth()["angles"][0]
    command = lab.command("act", "--robot", name, "move_joints", '{"shoulder_pan": -1.8}')
    with running(command, env=lab.environment, stderr=subprocess.PIPE, text=True) as act:
        wait_until(lambda: arms[name].truth()["angles"][0] < start - 0.15)
        yield act


def await_standstill(arm):
    def has_rested():
        before = arm.truth()
        wait_until(lambda: arm.truth()["seconds"] > before["seconds"] + 0.5)
        return arm.truth()["goal_writes"] == before["goal_writes"]

    wait_until(has_rested)
    assert arm.truth()["angles"][0] > -1.6 and all(arm.truth()["torque"]), "it stops short, and holds"


def test_a_fleet_works_and_a_robot_that_is_cut_off_stops_and_is_reported(fleet):
    lab, arms = fleet
    expect(lab.check(lab.home / "left.toml"), 0, "its observations are fresh")
    with served(lab):
        expect(lab.run("ask", "give left_cube to left"), 0, "success")
        assert arms["left"].truth()["held"] == "left_cube"
        expect(lab.run("act", "--robot", "right", "go_to", '{"target": "right_home"}'), 0, "Went to")
        expect(lab.run("teach", "--robot", "right", "perch", "pose"), 0, "")

        with swinging(lab, arms, "right") as act:
            (lab.home / "cut").touch()
            assert "unknown: " in act.communicate(timeout=120)[1]
        await_standstill(arms["right"])
        stop = json.loads(lab.run("status", "--json").stdout)["stop"]
        assert "the node of right is cut off" in stop["source"] and not stop["confirmed"]
        expect(lab.run("reset"), 1, "the cause is still there")
        (lab.home / "cut").unlink()
        wait_until(lambda: lab.run("reset").returncode == 0)
        expect(lab.run("resume"), 0, "")

        with swinging(lab, arms, "right"):
            expect(lab.run("estop"), 0, "confirmed by left, right")
        await_standstill(arms["right"])
        for command in ["reset", "resume"]:
            expect(lab.run(command), 0, "")

        with swinging(lab, arms, "right"):
            lab.watchdog.kill()
        await_standstill(arms["right"])
    with served(lab):
        expect(lab.run("act", "--robot", "right", "go_to", '{"target": "perch"}'), 0, "Went to")

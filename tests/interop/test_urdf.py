"""Arms that others described, from pybullet_data: we solve with them, and Bullet checks our kinematics."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pybullet
import pybullet_data
import pytest
from conftest import Lab, expect

SORTING = (Path(__file__).parents[2] / "scenarios/urdf/sorting.toml").read_text()
BASE = [-0.45, 0.0, 0.75]
ARMS = [
    ("kuka_iiwa/model.urdf", "lbr_iiwa_link_7"),
    ("franka_panda/panda.urdf", "panda_hand"),
    ("xarm/xarm6_with_gripper.urdf", "xarm_gripper_base_link"),
]
# The simulator's gripper grips 0.12 m past the tip. An arm's own grips 5 mm short of its closed fingertips.
HANDS_M = {"lbr_iiwa_link_7": 0.12, "panda_hand": 0.1072, "xarm_gripper_base_link": 0.1701}


def scenario_with(urdf, folder):
    path = folder / "sorting.toml"
    path.write_text(SORTING.replace("six_axis.urdf", f"{pybullet_data.getDataPath()}/{urdf}"))
    return path


@pytest.fixture
def bullet():
    pybullet.connect(pybullet.DIRECT)
    yield pybullet
    pybullet.disconnect()


@pytest.mark.parametrize(("urdf", "tip"), ARMS)
def test_bullet_puts_the_hand_where_we_sent_it(tmp_path, bullet, urdf, tip):
    body = bullet.loadURDF(f"{pybullet_data.getDataPath()}/{urdf}", BASE, useFixedBase=True)
    joints = [bullet.getJointInfo(body, index) for index in range(bullet.getNumJoints(body))]
    last = next(joint[0] for joint in joints if joint[12].decode() == tip)
    moving = [joint for joint in joints[: last + 1] if joint[2] != bullet.JOINT_FIXED]
    with Lab(tmp_path).served("--sim", scenario_with(urdf, tmp_path), "--speed", "max") as lab:
        for goal in [(0.1, 0.0, 0.9), (-0.2, 0.4, 0.85), (-0.5, -0.5, 1.0)]:
            expect(lab.run("act", "move_to", json.dumps(dict(zip("xyz", goal, strict=True)))), 0, "Moved to")
            for joint, angle in zip(moving, lab.posture()["joints"], strict=True):
                assert joint[8] <= angle <= joint[9]
                bullet.resetJointState(body, joint[0], angle)
            place, turn = bullet.getLinkState(body, last, computeForwardKinematics=True)[4:6]
            pointing = np.reshape(bullet.getMatrixFromQuaternion(turn), (3, 3))[:, 2]
            assert np.linalg.norm(place + HANDS_M[tip] * pointing - goal) < 0.001
            assert pointing[2] < -0.9999


@pytest.mark.parametrize("urdf", [urdf for urdf, _ in ARMS])
def test_the_planner_solves_the_example_with_it(tmp_path, urdf):
    lab = Lab(tmp_path)
    command = [os.environ["PHY_CONSOLE"], "--sim", scenario_with(urdf, tmp_path), "--json"]
    ran = subprocess.run(command, env=lab.environment, capture_output=True, text=True, timeout=300)
    expect(ran, 0, "state_hash")
    assert all(goal["truly_met"] for goal in json.loads(ran.stdout)["goals"])


@pytest.mark.parametrize(("urdf", "tip"), ARMS)
def test_init_finds_its_hand_and_writes_a_scenario_that_it_solves(tmp_path, urdf, tip):
    def run(*words):
        command = [os.environ["PHY_CONSOLE"], *words]
        return subprocess.run(
            command, env=Lab(tmp_path).environment, capture_output=True, text=True, timeout=300
        )

    expect(run("init", tmp_path / "lab", "--arm", f"{pybullet_data.getDataPath()}/{urdf}"), 0, "wrote")
    assert f'tip = "{tip}"' in (tmp_path / "lab/first.toml").read_text()
    expect(run("--sim", tmp_path / "lab/first.toml", "--headless"), 0, "1 of 1 goals are met")

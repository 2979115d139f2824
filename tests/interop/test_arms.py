"""Real arms from packages: each works in the scenario that `init` writes, and MuJoCo checks kinematics."""

import itertools
import json
import os
import subprocess
import tomllib
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np
import pybullet_data
import pytest
from conftest import Lab, expect

ERD = "cmeel.prefix/share/example-robot-data/robots"
BULLET = pybullet_data.getDataPath()
ROBOSUITE = "robosuite/models/assets/robots"
SEEDS = 10


class Arm(NamedTuple):
    file: str
    has_own_gripper: bool
    # How its root link is turned on its mount.
    quarter_turns: int = 0


ARMS = {
    "so101-urdf": Arm(f"{ERD}/so_arm_description/urdf/so101.urdf", True),
    "so101-mjcf": Arm("so101_nexus/assets/SO101_menagerie/so101.xml", True),
    "so100-urdf": Arm(f"{ERD}/so_arm_description/urdf/so100.urdf", True, quarter_turns=1),
    "panda-urdf": Arm(f"{ERD}/panda_description/urdf/panda.urdf", True),
    "panda-robotiq-mjcf": Arm("gym_hil/assets/panda.xml", True),
    "ur3-urdf": Arm(f"{ERD}/ur_description/urdf/ur3_robot.urdf", False),
    "ur5-urdf": Arm(f"{ERD}/ur_description/urdf/ur5_robot.urdf", False),
    "ur5e-mjcf": Arm(f"{ROBOSUITE}/ur5e/robot.xml", False),
    "xarm6-urdf": Arm(f"{BULLET}/xarm/xarm6_with_gripper.urdf", True),
    "xarm7-urdf": Arm(f"{ERD}/xarm_description/urdf/xarm7.urdf", False),
    "iiwa-urdf": Arm(f"{BULLET}/kuka_iiwa/model.urdf", False),
    "iiwa-mjcf": Arm(f"{ROBOSUITE}/iiwa/robot.xml", False),
    "kinova-jaco-urdf": Arm(f"{ERD}/kinova_description/robots/kinova.urdf", False),
    "kinova-gen3-mjcf": Arm(f"{ROBOSUITE}/kinova3/robot.xml", False),
    "sawyer-mjcf": Arm(f"{ROBOSUITE}/sawyer/robot.xml", False),
    "aloha-mjcf": Arm("gym_aloha/assets/bimanual_viperx_transfer_cube.xml", True, quarter_turns=-1),
}


def run(lab, *words):
    command = [os.environ["PHY_CONSOLE"], *map(str, words)]
    return subprocess.run(command, env=lab.environment, capture_output=True, text=True, timeout=900)


@pytest.fixture(scope="module", params=ARMS)
def first(request, tmp_path_factory):
    """The arm, its file, a lab, and its first scenario with copies of all that it names."""
    arm, lab = ARMS[request.param], Lab(tmp_path_factory.mktemp("arm"))
    file = Path(os.environ["PHY_ARMS"]) / arm.file
    ran = run(lab, "init", lab.home / "written", "--arm", file)
    expect(ran, 0, "wrote")
    assert "warning" not in ran.stderr
    expect(run(lab, "init", lab.home, "--scenario", lab.home / "written/first.toml"), 0, "wrote")
    return arm, file, lab, lab.home / "first.toml"


def test_it_moves_the_box_on_nine_seeds_of_ten_with_default_keys(first):
    arm, _, lab, scenario = first
    written = (lab.home / "written/first.toml").read_text()
    assert set(tomllib.loads(written)["robots"][0]) == {"id", "model", "pose", "mount_m"}
    assert ("Its own gripper" in written) == arm.has_own_gripper
    ran = run(lab, "bench", scenario, "--seeds", SEEDS, "--jobs", 1)
    lines = [line.split() for line in ran.stdout.replace("first try", "first_try").splitlines()]
    heads, counts = next(pair for pair in itertools.pairwise(lines) if pair[0][:1] == ["scenario"])
    counted = dict(zip(heads[1:6], map(int, counts[1:6]), strict=True))
    print(arm.file, counted)
    assert counted["episodes"] == SEEDS and counted["false"] == 0, ran.stdout
    assert counted["first_try"] + counted["recovered"] >= 9, ran.stdout


def skeleton(file):
    """MuJoCo's reading of the file, without the shapes, whose `package://` it cannot follow."""
    if file.suffix == ".urdf":
        robot = ElementTree.parse(file).getroot()
        for link in robot.iter("link"):
            link[:] = link.findall("inertial")
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    else:
        spec = mujoco.MjSpec.from_file(str(file))
        for part in [*spec.geoms, *spec.meshes]:
            spec.delete(part)
    spec.compiler.boundmass, spec.compiler.boundinertia, spec.compiler.balanceinertia = 0.01, 1e-4, True
    return spec.compile()


def joint_names(lab):
    """As the profile lists their ranges."""
    text = (lab.home / "ws/EMBODIED.md").read_text()
    return [
        joint["name"] for joint in json.loads(text.split("```json")[-1].split("```")[0])["limits"]["joints"]
    ]


def test_the_tool_stays_at_one_point_of_the_last_link_as_mujoco_moves_it(first):
    arm, file, lab, scenario = first
    model, written = skeleton(file), tomllib.loads((lab.home / "written/first.toml").read_text())
    data, table = mujoco.MjData(model), written["objects"][0]
    with lab.served("--sim", scenario, "--speed", "max"):
        names, postures = joint_names(lab), [lab.posture()]
        for thing in written["objects"][1:]:
            goal = {
                "x": table["pose"][0] + thing["at"][0],
                "y": thing["at"][1],
                "z": table["size"][2] + 0.065,
            }
            expect(lab.run("act", "move_to", json.dumps(goal)), 0, "Moved to")
            postures.append(lab.posture())
        # These tilt the hand, without which an error along it would not show.
        count = len(names) // len(postures[0]["tools"])
        for name in 2 * names[count - 2 :: count]:
            expect(lab.run("act", "jog", json.dumps({"axis": name, "direction": "-"})), 0, "Jogged")
            postures.append(lab.posture())
    by_name = {model.joint(index).name.replace("/", "_"): model.joint(index) for index in range(model.njnt)}
    joints, angle = [by_name[name.split(".", 1)[1]] for name in names], -arm.quarter_turns * np.pi / 2
    unturn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    roots = {model.body_rootid[joint.bodyid[0]] for joint in joints}
    origin = np.mean([model.body_pos[root] for root in roots], axis=0) if file.suffix == ".xml" else 0
    offsets, hands = [], []
    for measured in postures:
        data.qpos[[joint.qposadr[0] for joint in joints]] = measured["joints"]
        mujoco.mj_kinematics(model, data)
        for tool, last in zip(measured["tools"], joints[count - 1 :: count], strict=True):
            point = unturn @ [tool["x"], tool["y"], tool["z"] - written["robots"][0]["mount_m"]] + origin
            turn = data.xmat[last.bodyid[0]].reshape(3, 3)
            offsets.append(turn.T @ (point - data.xpos[last.bodyid[0]]))
            hands.append(turn[2].copy())
    offsets, hands = (np.reshape(found, (len(postures), -1, 3)) for found in (offsets, hands))
    print(arm.file, f"{np.ptp(offsets, axis=0).max() * 1000:.4f} mm, tilt {np.ptp(hands, axis=0).max():.3f}")
    assert np.ptp(hands, axis=0).max() > 0.02, "the hand never tilted"
    assert np.ptp(offsets, axis=0).max() < 2e-5 and np.linalg.norm(offsets[0], axis=1).max() < 0.3

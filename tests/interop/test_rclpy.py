"""Our ROS 2 driver against a node on real rclpy and Fast DDS, with no setting changed on either side."""

import contextlib
import os
import sys
from pathlib import Path
from statistics import mode

import numpy as np
import pytest
from conftest import Lab, expect, puppet, require_loopback_only, wait_until
from PIL import Image
from test_ros2 import HEAD, NAV2, assert_ends, begin, later

sys.path.append(str(Path(__file__).parents[2] / "console/python/src"))
from phy_console.link import Link, LinkError


@contextlib.contextmanager
def robot_and_lab(folder, file, *settings):
    require_loopback_only()
    (folder / "base.toml").write_text(f"format = 1\nid = 'base'\ndriver = 'ros2'\n{file}")
    python = Path(os.environ["PHY_RCLPY_PYTHON"])
    variables = [f"AMENT_PREFIX_PATH={python.parents[1]}", f"ROS_LOG_DIR={folder}"]
    with puppet("env", *variables, python, Path(__file__).with_name("rclpy_robot.py"), *settings) as robot:
        assert robot.truth()["middleware"] == "rmw_fastrtps_cpp"
        yield robot, Lab(folder)


@contextlib.contextmanager
def served(folder, file, *settings):
    with (
        robot_and_lab(folder, file, *settings) as (robot, lab),
        lab.served("--robot", folder / "base.toml", "--unattended"),
    ):
        yield robot, lab


def stop(lab, moving):
    expect(lab.run("estop"), 0, "confirmed by base")
    assert_ends(moving, 3, "Interrupted")


def test_neither_check_nor_watchdog_nor_standby_announces_what_humble_would_misread(tmp_path):
    with robot_and_lab(tmp_path, NAV2 + HEAD) as (robot, lab):
        expect(lab.check(tmp_path / "base.toml"), 0, "observations are fresh")
        before = later(robot, 6)["rt/cmd_vel"]
        with lab.served("--robot", tmp_path / "base.toml", "--unattended"):
            wait_until(lambda: robot.truth()["rt/cmd_vel"] >= before + 2)
            assert later(robot)["ros_discovery_info"] == 1, "the robot's own"


@pytest.mark.parametrize("no_return", ["0.0", "NaN"], ids=["LDS-01", "LDS-02"])
def test_a_base_drives_toward_open_space_but_not_by_a_frozen_or_covered_lidar(tmp_path, no_return):
    with served(tmp_path, "", f"no_return {no_return}") as (robot, lab):
        expect(lab.run("act", "drive", '{"distance_m": 0.15}'), 0, "Arrived at (0.1")
        assert robot.truth()["x"] == pytest.approx(0.15, abs=0.04)
        for scan, reason in [("frozen", "no fresh scan"), ("covered", "unknown is not free")]:
            robot.order(f'scan "{scan}"')
            start = later(robot, 6)["x"]
            expect(lab.run("act", "drive", '{"distance_m": 2}'), 1, reason)
            assert later(robot, 6)["x"] < start + 0.15
        robot.order('scan "live"')
        start = later(robot, 6)["x"]
        driving = begin(lab, "drive", '{"distance_m": 3}')
        wait_until(lambda: robot.truth()["x"] > start + 0.03)
        stop(lab, driving)
        assert robot.truth()["x"] == later(robot, 6)["x"] < start + 1


def test_a_lidar_that_is_said_to_give_infinity_has_no_other_word_for_open_space(tmp_path):
    with served(tmp_path, "[base]\nscan_no_return = 'inf'\n", "no_return NaN") as (robot, lab):
        expect(lab.run("act", "drive", '{"distance_m": 1}'), 1, "unknown is not free")
        assert robot.truth()["x"] == 0


def test_nav2_is_held_to_the_lower_of_its_speed_and_ours_and_is_cancelled_in_mid_motion(tmp_path):
    with served(tmp_path, NAV2) as (robot, lab):
        expect(lab.run("act", "navigate_to", '{"x": 0.3, "y": 0}'), 0, "Arrived at (0.")
        speeds = robot.truth()["speeds"]
        # The limit that it forgot is back within a few of its steps, and not only after half a second.
        assert mode(speeds) == pytest.approx(0.09) and sum(speed > 0.091 for speed in speeds) <= 3, speeds

        robot.order("vx_max 0.06")
        driving = begin(lab, "navigate_to", '{"x": 4, "y": 0}')
        wait_until(lambda: robot.truth()["x"] > 0.42)
        stop(lab, driving)
        truth = robot.truth()
        assert max(truth["speeds"]) == pytest.approx(0.06)
        assert truth["nav2"] == ["succeed", "canceled"] and truth["goal_stamps"] == [[0, 0], [0, 0]]
        assert truth["x"] == later(robot, 6)["x"]


def test_a_trajectory_is_followed_and_is_cancelled_in_mid_motion_by_a_stop_and_by_the_standby(tmp_path):
    with served(tmp_path, HEAD) as (robot, lab):
        expect(lab.run("act", "move_joints", '{"pan": 0.2}'), 0, "at their goals")
        assert robot.truth()["pan"] == pytest.approx(0.2)
        turning = begin(lab, "move_joints", '{"pan": -1.9}')
        wait_until(lambda: robot.truth()["pan"] < 0.15)
        stop(lab, turning)
        stopped = robot.truth()
        assert (
            stopped["controller"] == ["succeed", "canceled"] and stopped["pan"] == later(robot, 6)["pan"] > -1
        )

        expect(lab.run("reset"), 0, "reset")
        expect(lab.run("resume"), 0, "resumed")
        turning = begin(lab, "move_joints", '{"pan": -1.9}')
        wait_until(lambda: robot.truth()["pan"] < stopped["pan"] - 0.05)
        lab.watchdog.kill()
        assert_ends(turning, 1, "the watchdog has ended")
        wait_until(lambda: len(robot.truth()["controller"]) == 3)
        assert robot.truth()["controller"][2] == "canceled" and robot.truth()["pan"] > -1.5


def test_a_stream_is_followed_within_its_limits_and_shows_its_camera(tmp_path):
    Image.new("RGB", (32, 24), (200, 40, 40)).save(tmp_path / "view.png")
    camera = f"[camera]\ncommand = ['cat', '{tmp_path}/view.png']\n"
    with served(tmp_path, HEAD + camera) as (robot, _), Link(tmp_path / "ws") as link:
        assert [space.representation for space in link.robot.spaces] == ["joint_position"]
        link.begin("joint_position", control_hz=50)
        assert later(robot, 6)["points"] == []
        too_far = np.arange(0.3, 2.2, 0.3)[:, None]
        for rows, limit in [(too_far, "range"), ([[1.5]], "step"), ([[0.1, 0]], "shape")]:
            assert link.act(rows).limit == limit
        assert later(robot, 6)["points"] == []
        assert link.act(np.linspace(0, 0.15, 50)[:, None]) is None
        wait_until(lambda: robot.truth()["pan"] == pytest.approx(0.15))
        later(robot, 6)
        seen = link.observe()
        assert seen["joint_state"] == pytest.approx([0.15]) and seen["image"].shape == (24, 32, 3)
        link.finish()
        goals = [goal for goal, _ in robot.truth()["points"]]
        assert len(goals) > 20 and goals == sorted(goals) and robot.truth()["controller"] == []


@pytest.mark.parametrize("cause", ["stop", "silence", "closed link", "killed watchdog", "jam"])
def test_a_stream_holds_in_mid_motion(tmp_path, cause):
    with served(tmp_path, HEAD) as (robot, lab), Link(tmp_path / "ws") as link:
        link.begin("joint_position", control_hz=30 if cause == "silence" else 1, live=True)
        link.act([[0.45]] if cause == "silence" else [[0.45], [0.9], [1.35], [1.8]] + [[1.8]] * 20)
        wait_until(lambda: robot.truth()["pan"] > 0.02)
        if cause == "stop":
            expect(lab.run("estop"), 0, "confirmed by base")
        elif cause == "closed link":
            link.close()
        elif cause == "killed watchdog":
            lab.watchdog.kill()
        elif cause == "jam":
            robot.order("jammed true")
        wait_until(lambda: len(robot.truth()["points"]) == len(later(robot, 12)["points"]))
        held = later(robot, 6)
        assert held["pan"] == later(robot, 6)["pan"] < (0.2 if cause == "silence" else 1.2)
        goals = [goal for goal, _ in held["points"]]
        assert held["pan"] == pytest.approx(goals[-1])
        # All but silence take back the way that was left to the last setpoint.
        assert (goals[-1] < max(goals)) == (cause != "silence")
        if cause in ["stop", "jam"]:
            with pytest.raises(LinkError, match="does not follow" if cause == "jam" else "stop"):
                link.act([[held["pan"]]])


def test_a_stream_that_no_controller_would_hear_is_refused(tmp_path):
    with served(tmp_path, HEAD + "topic = '/head/elsewhere'\n"), Link(tmp_path / "ws") as link:
        with pytest.raises(LinkError, match="nobody subscribes to /head/elsewhere"):
            link.begin("joint_position")
            link.act([[0.1]])

"""Our ROS 2 driver against a robot written on Cyclone DDS, with faults that such robots have had."""

import contextlib
import json
import math
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import Lab, expect, has_ended, puppet, require_loopback_only, wait_until

NAV2 = "[base]\nnav2 = '/navigate_to_pose'\n"
HEAD = (
    "[trajectory]\naction = '/head/follow_joint_trajectory'\njoints = [{ name = 'pan', min = -2, max = 2 }]\n"
)
EXECUTING, CANCELED = 2, 5


@pytest.fixture
def rig(tmp_path):
    require_loopback_only()
    with contextlib.ExitStack() as stack:

        def start(file="", *settings, is_served=True):
            (tmp_path / "base.toml").write_text(f"format = 1\nid = 'base'\ndriver = 'ros2'\n{file}")
            robot = stack.enter_context(
                puppet(sys.executable, Path(__file__).with_name("cyclone_robot.py"), *settings)
            )
            lab = Lab(tmp_path)
            return robot, stack.enter_context(
                lab.served("--robot", tmp_path / "base.toml", "--unattended")
            ) if is_served else lab

        yield start


def begin(lab, *action):
    return subprocess.Popen(
        lab.command("act", *action),
        env=lab.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def assert_ends(process, code, text):
    output, _ = process.communicate(timeout=120)
    assert process.returncode == code and text in output, output


def later(robot, ticks=25):
    until = robot.truth()["ticks"] + ticks
    wait_until(lambda: robot.truth()["ticks"] >= until)
    return robot.truth()


def test_the_conformance_suite():
    command = [os.environ["PHY_E2E"], "--ignored", "conformance::ros2"]
    expect(subprocess.run(command, capture_output=True, text=True, timeout=600), 0, "1 passed")


def test_a_base_is_driven_to_a_goal_and_stopped_though_it_keeps_its_last_velocity(rig):
    robot, lab = rig("", "timeout_s null")
    expect(lab.run("ask", "send base to 0.3, 0.1"), 0, "success")
    assert math.dist((robot.truth()["x"], robot.truth()["y"]), (0.3, 0.1)) < 0.03
    expect(lab.run("teach", "dock"), 0, "dock is here")

    driving = begin(lab, "drive", '{"distance_m": -3}')
    wait_until(lambda: robot.truth()["x"] < 0.2)
    expect(lab.run("estop"), 0, "confirmed by base")
    assert_ends(driving, 3, "Interrupted by the e-stop")
    stopped, after = robot.truth(), later(robot)
    assert after["x"] == stopped["x"] > -0.5 and after["zeros"] > 10

    expect(lab.run("reset"), 0, "reset")
    expect(lab.run("resume"), 0, "resumed")
    expect(lab.run("ask", "send base to dock"), 0, "success")
    expect(lab.run("act", "stop_test"), 1, "drives on when commands cease")
    assert later(robot)["turn"] == 0


def test_only_stamped_commands_on_the_robots_own_clock_move_it_and_only_odometry_is_success(rig, tmp_path):
    robot, lab = rig("", "is_stamped true", "clock_offset_s -3600")
    expect(lab.run("act", "drive", '{"distance_m": 0.4}'), 0, "Arrived at (0.")
    assert abs(robot.truth()["x"] - 0.4) < 0.03
    robot.order("is_stuck true")
    expect(lab.run("act", "drive", '{"distance_m": 0.4}'), 1, "has got no nearer")


def test_a_scan_that_is_stale_or_nan_is_not_free_space(rig):
    robot, lab = rig()
    for scan, reason in [("frozen", "scan"), ("silent", "scan"), ("nan", "unknown")]:
        start = robot.truth()["x"]
        driving = begin(lab, "drive", '{"distance_m": 3}')
        wait_until(lambda start=start: robot.truth()["x"] > start + 0.03)
        robot.order(f'scan "{scan}"')
        robot.order(f"wall_x {start + 0.7}")
        assert_ends(driving, 1, reason)
        assert later(robot)["x"] < start + 0.3
        robot.order("wall_x 7")
        robot.order('scan "live"')
        later(robot)
    robot.order(f"wall_x {robot.truth()['x'] + 0.6}")
    expect(lab.run("act", "drive", '{"distance_m": 1}'), 1, "the way is blocked")
    assert not lab.run("status", "--json").stdout.count('"estop": true')


def test_nav2_goals_are_cancelled_until_they_are_over_and_its_word_is_not_taken(rig):
    robot, lab = rig(NAV2)
    expect(lab.run("act", "navigate_to", '{"x": 0.4, "y": 0.1}'), 0, "Arrived at (0.")
    assert abs(robot.truth()["x"] - 0.4) < 0.03 and 0 < robot.truth()["speed_limit"] <= 0.15

    driving = begin(lab, "navigate_to", '{"x": 4, "y": 1}')
    wait_until(lambda: robot.truth()["x"] > 0.45)
    robot.order("cancels_to_lose 3")
    expect(lab.run("estop"), 0, "confirmed by base")
    assert_ends(driving, 3, "Interrupted")
    assert robot.truth()["nav2"] == CANCELED and later(robot)["x"] < 0.8

    expect(lab.run("reset"), 0, "reset")
    expect(lab.run("resume"), 0, "resumed")
    for server, reason in [
        ("lies", "Nav2 reports success, but"),
        ("rejects", "rejected the goal"),
        ("aborts", "gave up"),
    ]:
        robot.order(f'server "{server}"')
        expect(lab.run("act", "navigate_to", '{"x": 3, "y": 0}'), 1, reason)


def standby_pid(lab):
    return int(re.findall(r"process=(\d+)", (lab.home / "ws/logs/standby.log").read_text())[-1])


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("work", ["nav2", "controller", "forward"])
def test_the_work_of_a_killed_or_frozen_watchdog_is_cancelled(rig, work, ending):
    file, action, is_under_way, over = {
        "nav2": (NAV2, ("navigate_to", '{"x": 4.5, "y": 0}'), lambda truth: truth["x"] > 0.05, CANCELED),
        "controller": (
            HEAD,
            ("move_joints", '{"pan": -1.9}'),
            lambda truth: truth["joints"]["pan"] < -0.02,
            CANCELED,
        ),
        "forward": ("", ("drive", '{"distance_m": 3}'), lambda truth: truth["x"] > 0.05, 0),
    }[work]
    robot, lab = rig(file, "timeout_s null")
    moving = begin(lab, *action)
    wait_until(lambda: is_under_way(robot.truth()))
    assert robot.truth()[work] != over
    standby, began = standby_pid(lab), time.monotonic()
    lab.watchdog.send_signal(ending)
    try:
        while robot.truth()[work] != over:
            assert time.monotonic() < began + 60
        print(f"{work}, {ending.name}: cancelled after {time.monotonic() - began:.3f} s")
        wait_until(lambda: has_ended(standby))
        assert later(robot)["forward"] == 0
    finally:
        lab.watchdog.send_signal(signal.SIGCONT)
    moving.communicate(timeout=120)
    assert moving.returncode != 0
    if ending == signal.SIGSTOP:
        wait_until(lambda: json.loads(lab.run("status", "--json").stdout)["estop"])


def test_the_cancel_that_a_watchdog_starts_with_does_not_end_its_first_goal_by_coming_late(rig, tmp_path):
    robot, lab = rig(NAV2, "reads_cancels false")
    driving = begin(lab, "navigate_to", '{"x": 0.3, "y": 0}')
    wait_until(lambda: '"running"' in (tmp_path / "ws/ACTION.md").read_text())
    assert later(robot, ticks=10)["x"] == 0
    robot.order("reads_cancels true")
    assert_ends(driving, 0, "Arrived")


def test_a_goal_that_outlived_both_processes_is_cancelled_by_the_next_watchdog(rig, tmp_path):
    robot, lab = rig(NAV2)
    driving = begin(lab, "navigate_to", '{"x": 4.5, "y": 0}')
    wait_until(lambda: robot.truth()["x"] > 0.05)
    standby = standby_pid(lab)
    os.kill(standby, signal.SIGSTOP)
    lab.watchdog.kill()
    os.kill(standby, signal.SIGKILL)
    assert_ends(driving, 1, "the watchdog has ended")
    assert later(robot)["nav2"] == EXECUTING
    with lab.served("--robot", tmp_path / "base.toml", "--unattended"):
        wait_until(lambda: robot.truth()["nav2"] == CANCELED and robot.truth()["forward"] == 0)


def test_joints_follow_a_trajectory_and_a_stop_cancels_it(rig):
    robot, lab = rig(HEAD)
    expect(lab.run("act", "move_joints", '{"pan": 0.2}'), 0, "at their goals")
    assert robot.truth()["joints"] == pytest.approx({"pan": 0.2, "tilt": 0}) and robot.truth()["heard"] == 0
    robot.order('server "lies"')
    expect(lab.run("act", "move_joints", '{"pan": 1}'), 1, "pan is not at its goal")
    robot.order('server "works"')
    turning = begin(lab, "move_joints", '{"pan": -1.9}')
    wait_until(lambda: robot.truth()["joints"]["pan"] < 0.1)
    expect(lab.run("estop"), 0, "confirmed by base")
    assert_ends(turning, 3, "Interrupted")
    assert robot.truth()["controller"] == CANCELED and later(robot)["joints"]["pan"] > -1


def test_check_publishes_nothing_and_names_what_is_wrong(rig, tmp_path):
    robot, lab = rig(NAV2 + HEAD, "is_stamped true", is_served=False)
    expect(lab.check(tmp_path / "base.toml"), 0, "observations are fresh")
    subprocess.run([os.environ["PHY_CONSOLE"], "init", tmp_path, "--robot", "ros2"], check=True)
    expect(lab.check(tmp_path / "ros2.toml"), 0, "observations are fresh")
    wrong = "discovery_s = 4\n[base]\nstamped = false\nodom = '/odm'\nnav2 = '/nav'"
    (tmp_path / "base.toml").write_text(f"format = 1\nid = 'base'\ndriver = 'ros2'\n{wrong}")
    ran = lab.check(tmp_path / "base.toml")
    expect(ran, 1, "/cmd_vel is of the type geometry_msgs/TwistStamped, not geometry_msgs/Twist")
    expect(ran, 1, "nobody publishes /odm; did you mean `/odom`?")
    expect(ran, 1, "nobody serves the action /nav")
    assert robot.truth()["heard"] == 0

"""LeRobot's own commands, from an emulated leader to an emulated follower under the real console."""

import contextlib
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import Lab, expect, puppet, running, wait_until

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "scripts"), str(ROOT / "tests/peers")]
from harness import status  # noqa: E402
from terminal import Terminal  # noqa: E402

BIN = Path(os.environ.get("PHY_LEROBOT", "")) / "bin"
MOTORS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
NAMES = [f"{motor}.pos" for motor in MOTORS]
ROBOT = "--robot.type=phy_console --robot.workspace=ws"
LEADER = """--teleop.type=so101_leader --teleop.port=leader/port --teleop.id=calibration
    --teleop.calibration_dir=leader"""
# In LeRobot's units, but for the grip. No two are alike, so a joint with a wrong name or sign would show.
RAISED = [-10, -40, 20, 60, 30, 0.25]
# One that was on the wire already, one of the tick under way, and the one that holds the arm.
MOST_GOALS = 3

LOAD = """
import json, sys
from lerobot.datasets import LeRobotDataset
dataset = LeRobotDataset("local/any", root=sys.argv[1])
frame = dataset[len(dataset) - 1]
task = frame.pop("task")
last = {key: it.tolist() if it.ndim < 3 else list(it.shape) for key, it in frame.items()}
print(json.dumps({**last, "task": task, "episodes": dataset.num_episodes, "fps": dataset.fps,
                  "features": dataset.features, "robot_type": dataset.meta.robot_type}))
"""
WILD = """
import json
from lerobot_robot_phy_console import PhyConsoleRobot, PhyConsoleRobotConfig
with PhyConsoleRobot(PhyConsoleRobotConfig(workspace="ws", pictures=False)) as robot:
    here = robot.get_observation()
    jump = here["wrist_roll.pos"] - 90
    wild = [("shoulder_pan", 1e6), ("elbow_flex", float("nan")), ("gripper", 500), ("wrist_roll", jump)]
    answers = [robot.send_action({**here, f"{joint}.pos": value}) for joint, value in wild * 25]
    print(json.dumps({"here": here, "answers": answers}), flush=True)
    input()
    while robot.get_observation()["wrist_roll.pos"] > here["wrist_roll.pos"] - 8:
        robot.send_action({**here, "wrist_roll.pos": here["wrist_roll.pos"] - 10, "gripper.pos": -1})
"""
TAKEN_OVER = """
from unittest.mock import patch
import numpy as np
from lerobot_robot_phy_console import PhyConsoleRobot, PhyConsoleRobotConfig
from phy_console.link import Component, Space
with patch("lerobot_robot_phy_console.robot.Link") as opened:
    link = opened.return_value
    link.robot.space.return_value = Space("joint_position", 30, (Component("pan", -1, 1),))
    link.observe.return_value, link.act.return_value = {"joint_state": np.zeros(1)}, None
    with PhyConsoleRobot(PhyConsoleRobotConfig(workspace="ws")) as robot:
        link.observe.return_value, link.is_overridden = {"joint_state": np.array([0.25])}, True
        print(robot.send_action({"pan.pos": -0.5}))
"""


class Desk(Lab):
    def __init__(self, home, follower, leader):
        super().__init__(home)
        self.follower, self.leader = follower, leader
        self.environment |= {
            "PHY_CONSOLE": os.environ["PHY_CONSOLE"],
            "PYTHONPATH": str(home / "installed"),
            "HF_HUB_OFFLINE": "1",
            "OMP_NUM_THREADS": "1",
        }
        self.options = {"cwd": home, "env": self.environment, "text": True}

    @contextlib.contextmanager
    def under_console(self):
        """Past first contact, at reduced speed, and with each motion to approve."""
        command = [
            os.environ["PHY_CONSOLE"],
            "--robot",
            self.home / "arm/arm.toml",
            "--workspace",
            self.home / "ws",
        ]
        self.console = Terminal(command, (120, 40), {**self.environment, "XDG_DATA_HOME": str(self.home)})
        is_over = threading.Event()

        def read_screen():
            while not is_over.is_set():
                self.console.watch(0.1)

        reader = threading.Thread(target=read_screen)
        reader.start()
        try:
            self.answer(("FIRST CONTACT", ":test\r"), ("Press Space now", " "), ("STOP TEST PASSED", ""))
            self.resume()
            yield self
        finally:
            is_over.set()
            reader.join()
            self.run("torque-off", "--yes")
            self.console.close()

    def answer(self, *dialogue):
        for text, keys in dialogue:
            wait_until(lambda text=text: self.console.shows(text))
            self.console.press(keys)

    def resume(self):
        self.answer(("■ STOPPED", "r"), ("Clear the e-stop", "y"), ("‖ PAUSED", "p"), ("○ IDLE", ""))

    def finish(self, line, *arguments):
        name, *words = line.split()
        return subprocess.run(
            [BIN / name, *words, *arguments], capture_output=True, timeout=300, **self.options
        )

    def load(self, folder):
        ran = self.finish("python -c", LOAD, folder)
        expect(ran, 0, "episodes")
        return json.loads(ran.stdout)

    @contextlib.contextmanager
    def streaming(self, line, *arguments, **options):
        """Starts a command of LeRobot's, and approves its stream."""
        name, *words = line.split()
        with (self.home / "output").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options
            with running([BIN / name, *words, *arguments], **streams, **self.options) as process:
                wait_until(lambda: self.console.shows("APPROVE?") or process.poll() is not None)
                assert process.poll() is None, self.output()
                self.console.press("y")
                yield process

    def output(self):
        return (self.home / "output").read_text()

    def lead(self, pose, seconds):
        self.leader.order(f"lead {' '.join(map(str, pose))} {seconds}")

    def degrees(self):
        return [math.degrees(angle) for angle in self.follower.truth()["angles"][:5]]

    def move_to(self, degrees):
        joints = json.dumps(dict(zip(MOTORS, map(math.radians, degrees), strict=False)))
        with running(self.command("act", "move_joints", joints), env=self.environment) as moving:
            self.answer(("APPROVE?", "y"))
            assert moving.wait(120) == 0

    def meet(self):
        """Brings the leader to where the follower is."""
        self.lead([*map(round, self.degrees()), RAISED[5]], 0.5)

    def goals(self):
        """How many frames have written the servos' goals."""
        frames = map(bytes.fromhex, (self.home / "frames.hex").read_text().split("\n")[:-1])
        # The driver writes each goal together with the acceleration, whose register comes first.
        sync_write, acceleration, width = 0x83, 41, 7
        return sum(frame[4:7] == bytes([sync_write, acceleration, width]) for frame in frames)

    def goals_after(self, halt):
        """Halts a swing of the base. The servos wait meanwhile, so a busy processor adds no goals."""
        start = self.degrees()[0]
        end = 70 if start < 0 else -70
        self.lead([end, *RAISED[1:]], 1.5)
        wait_until(lambda: abs(self.degrees()[0] - start) > 15)
        self.follower.process.send_signal(signal.SIGSTOP)
        try:
            before = self.goals()
            halt()
        finally:
            self.follower.process.send_signal(signal.SIGCONT)
        self.await_a_second()
        assert abs(self.degrees()[0] - end) > 15, "the swing was over anyway"
        return self.goals() - before

    def await_a_second(self):
        then = self.follower.truth()["seconds"] + 1
        wait_until(lambda: self.follower.truth()["seconds"] > then)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    home, emulate = tmp_path_factory.mktemp("desk"), [os.environ["PHY_CONSOLE"], "emulate", "so101", "--dir"]
    shutil.copytree(ROOT / "console/python", home / "package")
    install = "install --quiet --no-deps --no-build-isolation --no-index --target installed ./package"
    subprocess.run([BIN / "pip", *install.split()], cwd=home, check=True)
    with (
        puppet(*emulate, home / "arm", "--log", home / "frames.hex") as follower,
        puppet(*emulate, home / "leader") as leader,
        Desk(home, follower, leader).under_console() as desk,
    ):
        yield desk


@pytest.fixture(scope="module")
def recorded(desk):
    """One whole episode of `lerobot-record`, and Space in the second."""
    options = """--dataset.repo_id=local/raise --dataset.root=raise --dataset.single_task=Raise
        --dataset.episode_time_s=8 --dataset.reset_time_s=0 --dataset.push_to_hub=false --play_sounds=false"""

    def press_space():
        desk.console.press(" ")
        wait_until(lambda: status(desk.home / "ws")["stop"])

    desk.meet()
    start = desk.degrees()
    with desk.streaming(
        f"lerobot-record {ROBOT} --robot.pictures=false --robot.task=Raise {LEADER} {options}"
    ) as record:
        wait_until(lambda: "Recording episode 0" in desk.output())
        desk.lead(RAISED, 3)
        wait_until(lambda: "Recording episode 1" in desk.output())
        reached = desk.degrees()
        goals = desk.goals_after(press_space)
        result = {
            "goals": goals,
            "code": record.wait(120),
            "output": desk.output(),
            "start": start,
            "reached": reached,
        }
    desk.resume()
    shutil.copytree(desk.home / "ws", desk.home / "stopped")
    return result


def test_space_halts_a_recording_within_one_tick_and_keeps_its_episodes(desk, recorded):
    assert 1 <= recorded["goals"] <= MOST_GOALS
    assert recorded["code"] == 1 and "Traceback" not in recorded["output"]
    assert "stopped the robot: the e-stop (Space)" in recorded["output"].splitlines()[-1]
    assert recorded["reached"] == pytest.approx(RAISED[:5], abs=3)

    dataset, pose = desk.load("raise"), [*RAISED[:5], 100 * RAISED[5]]
    assert (dataset["episodes"], dataset["robot_type"]) == (1, "so_follower")
    for key in ("action", "observation.state"):
        assert dataset["features"][key]["names"] == NAMES
        assert dataset[key] == pytest.approx(pose, abs=3)


def test_killing_python_halts_teleoperation_within_one_tick(desk, recorded):
    def kill():
        teleoperate.kill()
        teleoperate.wait()

    desk.meet()
    with desk.streaming(f"lerobot-teleoperate {ROBOT} {LEADER} --fps=30") as teleoperate:
        wait_until(lambda: "Teleop loop time" in desk.output())
        assert 1 <= desk.goals_after(kill) <= MOST_GOALS
    assert desk.follower.truth()["torque"] == [True] * 6


def test_a_wild_action_moves_nothing_and_the_loop_goes_on(desk, recorded):
    before = desk.follower.truth()["goals"]
    with desk.streaming("python -c", WILD, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as script:
        told = json.loads(script.stdout.readline())
        desk.await_a_second()
        assert desk.follower.truth()["goals"] == before
        script.communicate("\n", timeout=120)
    assert script.returncode == 0 and desk.follower.truth()["goals"][4] < before[4]
    assert all(answer == pytest.approx(told["here"], abs=1) for answer in told["answers"])
    assert "moved nothing: 100" in desk.output() and 1 <= desk.output().count("Refused") < 20


def test_an_episode_is_replayed(desk, recorded):
    desk.move_to(recorded["start"])
    options = "--dataset.repo_id=local/raise --dataset.root=raise --dataset.episode=0 --play_sounds=false"
    with desk.streaming(f"lerobot-replay {ROBOT} --robot.pictures=false {options}") as replay:
        assert replay.wait(120) == 0, desk.output()
    assert desk.degrees() == pytest.approx(RAISED[:5], abs=3)


def test_a_policy_is_trained_and_run(desk, recorded):
    options = """--dataset.repo_id=local/raise --dataset.root=raise --policy.type=state_mlp --steps=200
        --batch_size=32 --num_workers=0 --policy.push_to_hub=false --trackio.enable=false"""
    expect(desk.finish(f"lerobot-train {options} --output_dir=policy"), 0, "End of training")
    desk.move_to([(start + 3 * end) / 4 for start, end in zip(recorded["start"], RAISED, strict=False)])
    start, options = desk.degrees(), "--policy.path=policy/checkpoints/last/pretrained_model --duration=5"
    with desk.streaming(f"lerobot-rollout {ROBOT} --robot.pictures=false {options}") as rollout:
        wait_until(lambda: desk.degrees() == pytest.approx(RAISED[:5], abs=6) or rollout.poll() is not None)
        assert rollout.poll() is None and rollout.wait(120) == 0, desk.output()
    assert desk.degrees() == pytest.approx(start, abs=3), "LeRobot glides back to where it began"


def test_verified_episodes_become_a_dataset(desk, recorded):
    bench = "bench so101_desk --seed 1 --no-faults --perception ideal --record --keep demo"
    subprocess.run([os.environ["PHY_CONSOLE"], *bench.split()], check=True, **desk.options)
    steps = max(desk.home.glob("demo/**/steps.jsonl"))
    *lines, last = steps.read_text().splitlines()
    last = json.loads(last) | {"is_intervention": True}
    steps.write_text("\n".join([*lines, json.dumps(last), ""]))

    export = "python -m phy_console.dataset"
    expect(desk.finish(f"{export} ws --out none"), 2, "no episode is verified")
    expect(desk.finish(f"{export} demo --out demo"), 2, "exists already")
    expect(desk.finish(f"{export} demo --out none --objects cube"), 2, "knows no `cube`")
    assert not (desk.home / "none").exists()
    ran = desk.finish(f"{export} demo ws --out cubes --objects red --no-pictures")
    expect(ran, 0, "that --also unverified takes")

    dataset = desk.load("cubes")
    assert (dataset["episodes"], dataset["fps"], dataset["robot_type"]) == (1, 30, "so_follower")
    assert dataset["task"] == "Put the three cubes in the bowl."
    assert dataset["features"]["observation.state"]["names"] == [
        *NAMES,
        "red.x.pos",
        "red.y.pos",
        "red.z.pos",
    ]
    assert dataset["action"] == pytest.approx(
        [*map(math.degrees, last["action"][:5]), 100 * last["action"][5]]
    )
    places = zip(last["observation"]["objects.red"], last["observation"]["eef_position"], strict=True)
    assert dataset["observation.state"][6:] == pytest.approx([cube - tool for cube, tool in places])
    assert dataset["intervention"] and dataset["is_verified"]


def test_the_episode_that_space_cut_short_is_in_the_workspace(desk, recorded):
    # Only its end, since a video takes long to encode.
    steps = max(desk.home.glob("stopped/**/steps.jsonl"))
    steps.write_text("".join(steps.read_text().splitlines(keepends=True)[-15:]))
    expect(desk.finish("python -m phy_console.dataset stopped --out rescued --also unverified"), 0, "Wrote")
    dataset = desk.load("rescued")
    assert (dataset["task"], dataset["is_verified"], dataset["intervention"]) == ("Raise", False, False)
    assert dataset["observation.state"][0] > RAISED[0] + 10
    assert dataset["observation.images.image"] == [3, 480, 640]


def test_an_action_that_an_operator_has_overridden_is_not_told_as_sent(desk):
    expect(desk.finish("python -c", TAKEN_OVER), 0, "{'pan.pos': 0.25}")

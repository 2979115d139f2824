"""Our environment under Gymnasium itself."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import has_ended, running, wait_until

ID, SHIFTS = "phy_console:PhyConsole-v0", "delta_eef_position_gripper"
OPEN, CLOSED = -1, 1
THERE_AND_BACK = """format = 1
name = "there_and_back"
instruction = "Put the puck in the tray, and then on the plate."
robots = [{ id = "arm", model = "bench_arm", pose = [-0.5, 0.0, 0.0] }]
objects = [
  { id = "table", kind = "table", pose = [0.05, 0.0, 0.0], size = [0.7, 1.2, 0.75] },
  { id = "tray", kind = "tray", on = "table", at = [-0.15, 0.3], size = [0.18, 0.18, 0.02] },
  { id = "plate", kind = "tray", on = "table", at = [-0.15, -0.3], size = [0.18, 0.18, 0.02] },
  { id = "puck", kind = "puck", on = "table", at = [0.0, -0.1] },
]
goals = [
  { id = "there", kind = "in", object = "puck", container = "tray", stage = 1 },
  { id = "back", kind = "in", object = "puck", container = "plate", stage = 2 },
]
"""


def paths():
    return [str(Path(__file__).parents[2] / "console/python/src"), os.environ["PHY_GYMNASIUM"]]


@pytest.fixture(scope="module")
def gymnasium():
    """Not imported above, since `run -k` collects the tests before it installs anything."""
    sys.path.extend(paths())
    # Another test file may have imported our package with no Gymnasium to register in.
    sys.modules.pop("phy_console", None)
    import gymnasium.utils.env_checker

    return gymnasium


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Where the simulators make their workspaces. No test may leave one."""
    folder = tmp_path / "tmp"
    folder.mkdir()
    for name, value in {"TMPDIR": folder, "HOME": tmp_path, "XDG_DATA_HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    yield folder
    assert not list(folder.iterdir())


class Script:
    """Carries things by their believed places, and keeps all that the steps gave."""

    def __init__(self, env):
        self.env, self.steps = env, []
        self.seen, _ = env.reset(seed=1)

    def step(self, shift, gripper):
        self.steps.append(self.env.step(np.array([*shift, gripper], np.float32)))
        self.seen, *_, info = self.steps[-1]
        assert "limit" not in info and "stop" not in info, info

    def go(self, place, gripper):
        way = place - self.seen["eef_position"]
        count = int(np.linalg.norm(way) / 0.008) + 1
        for shift in [way / count] * count + [np.zeros(3)] * 15:
            self.step(shift, gripper)

    def carry(self, thing, onto, height):
        start, end = self.seen[f"objects.{thing}"], self.seen[f"objects.{onto}"] + [0, 0, height]
        over = [0, 0, 0.15]
        for place, gripper in [
            (start + over, OPEN),
            (start, OPEN),
            (start, CLOSED),
            (start + over, CLOSED),
            (np.array([*end[:2], start[2]]) + over, CLOSED),
            (end, CLOSED),
            (end, OPEN),
            (end + over, OPEN),
        ]:
            self.go(place, gripper)


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
@pytest.mark.parametrize(
    "options",
    [
        {"scenario": "tabletop"},
        {"scenario": "so101_desk", "actions": "delta_eef_pose_gripper", "pictures": False},
    ],
)
def test_check_env(gymnasium, options):
    with gymnasium.make(ID, render_mode="rgb_array", **options) as env:
        gymnasium.utils.env_checker.check_env(env.unwrapped)
        env.reset()
        assert env.render().shape == (224, 224, 3) and env.render().std() > 10


@pytest.mark.parametrize(("tray", "is_success"), [("blue_tray", True), ("red_tray", False)])
def test_a_script_succeeds_only_if_all_goals_are_truly_met(gymnasium, tray, is_success):
    with gymnasium.make(ID, scenario="tabletop", actions=SHIFTS, pictures=False) as env:
        script = Script(env)
        script.carry("yellow", "green", 0.045)
        script.carry("white", "yellow", 0.045)
        script.carry("red", "red_tray", 0.03)
        assert not any(reward or terminated for _, reward, terminated, *_ in script.steps)
        script.carry("blue", tray, 0.03 if is_success else 0.075)
    seen, reward, terminated, truncated, info = script.steps[-1]
    assert (reward, terminated, truncated, info["is_success"]) == (is_success, is_success, False, is_success)
    assert [goal for goal, is_met in info["goals"].items() if not is_met] == ["blue_sorted"] * (
        not is_success
    )
    assert not any(word in key for key in seen for word in ["success", "goal", "sorted"])


@pytest.mark.parametrize("trays", [["tray", "plate"], ["plate"]])
def test_a_scenario_s_file_with_stages_is_met_only_in_their_order(gymnasium, tmp_path, trays):
    (tmp_path / "own.toml").write_text(THERE_AND_BACK)
    with gymnasium.make(ID, scenario=tmp_path / "own.toml", actions=SHIFTS, pictures=False) as env:
        script = Script(env)
        for tray in trays:
            script.carry("puck", tray, 0.03)
    assert script.steps[-1][-1]["is_success"] == (len(trays) == 2)


def test_the_same_seed_and_actions_give_the_same_episode(gymnasium):
    with gymnasium.make(ID, scenario="so101_desk") as env:

        def episode(seed):
            first, _ = env.reset(seed=seed)
            rows = first["joint_state"] + np.linspace(0, [0.3, 0, 0, 0, 0.2, 0], 12)
            return [first] + [env.step(row) for row in rows]

        once, other, again = episode(7), episode(8), episode(7)
    assert gymnasium.utils.env_checker.data_equivalence(once, again, exact=True)
    assert (once[0]["image"] != other[0]["image"]).any()
    assert once[-1][0]["joint_state"][0] > once[0]["joint_state"][0] + 0.2


def test_a_refused_action_moves_nothing_names_its_limit_and_counts_as_a_step(gymnasium):
    with gymnasium.make(ID, pictures=False, max_episode_steps=4) as env:
        start = env.reset(seed=1)[0]["joint_state"]
        first = np.eye(len(start))[0]
        wild = [
            ("step", start + first),
            ("range", start + 99),
            ("shape", start[1:]),
            ("shape", start * np.nan),
        ]
        for number, (limit, row) in enumerate(wild, 1):
            seen, reward, terminated, truncated, info = env.step(row)
            assert (info["limit"], reward, terminated, truncated) == (limit, 0, False, number == 4), info
            assert seen["joint_state"] == pytest.approx(start, abs=2e-3)


def test_a_stop_truncates_and_a_reset_begins_anew(gymnasium, scratch):
    with gymnasium.make(ID, pictures=False) as env:
        start = env.reset(seed=1)[0]["joint_state"]
        [workspace] = scratch.iterdir()
        subprocess.run([os.environ["PHY_CONSOLE"], "estop", "--workspace", workspace], check=True)
        seen, _, terminated, truncated, info = env.step(start)
        assert (terminated, truncated) == (False, True) and "estop" in info["stop"], info
        assert seen in env.observation_space
        env.reset(seed=1)
        assert not env.step(start)[3]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"scenario": "tabeltop"}, "tabletop"),
        ({"actions": "joints"}, "joint_position"),
        ({"robot": "x"}, "arm"),
    ],
)
def test_a_mistake_is_named_at_once(gymnasium, options, reason):
    with pytest.raises((ValueError, RuntimeError), match=reason):
        gymnasium.make(ID, **options)


def test_several_run_side_by_side(gymnasium):
    envs = gymnasium.make_vec(ID, 2, "async", actions=SHIFTS, pictures=False)
    with contextlib.closing(envs):
        start, _ = envs.reset(seed=1)
        for _ in range(10):
            seen, *_ = envs.step(np.array([[0, 0.005, 0, 0], [0, -0.005, 0, 0]], np.float32))
    assert (seen["eef_position"] - start["eef_position"])[:, 1] == pytest.approx([0.05, -0.05], abs=0.01)


def simulator_of(parent):
    [child] = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return int(child)


@pytest.mark.parametrize("victim", ["the script's group", "the simulator"])
def test_a_kill_leaves_no_process_and_no_folder(scratch, victim):
    script = f"import gymnasium; env = gymnasium.make({ID!r}); env.reset(); print(flush=True); input()"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(paths())}
    with running([sys.executable, "-c", script], env=variables, **options) as python:
        assert python.stdout.readline() and list(scratch.iterdir())
        simulator = simulator_of(python.pid)
        if victim == "the simulator":
            os.kill(simulator, signal.SIGKILL)
            python.communicate(b"\n")
        else:
            os.killpg(python.pid, signal.SIGKILL)
        wait_until(lambda: has_ended(simulator))

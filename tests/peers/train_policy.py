"""Follows docs/train-a-policy.md: trains on the planner's demonstrations, and tries that on the emulated arm.

Run it with the Python that has LeRobot and our package. What FOLDER has already is not made again.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from arm_sight import CUBE_HALF_M, Desk, running

# Those of so101_desk, from the arm's base.
CUBE, BOWL, BOWL_HALF_M = (0.24, 0.01), (0.13, 0.18), 0.085
SCATTER_M = 0.015
START = '{"shoulder_pan": 0, "shoulder_lift": -0.45, "elbow_flex": 0.12, "wrist_flex": 1.6, "wrist_roll": 0}'
MODEL = "policy/checkpoints/last/pretrained_model"


def edit(path: Path, changes: dict[str, str]) -> None:
    text = path.read_text()
    for old, new in changes.items():
        assert text.count(old) == 1, f"{path} has no single {old!r}"
        text = text.replace(old, new)
    path.write_text(text)


def lerobot(name: str) -> str:
    return str(Path(sys.executable).with_name(name))


def stage(result: str, *command: str) -> None:
    if not Path(result).exists():
        began = os.times()
        with Path(f"{result}.log").open("w") as log:
            subprocess.run(command, stdout=log, stderr=log, check=True)
        print(f"{result}: {sum(os.times()[2:4]) - sum(began[2:4]):.0f} s of one core", flush=True)


def train(binary: str) -> None:
    scenario = Path("desk/so101_desk.toml")
    if not scenario.exists():
        subprocess.run([binary, "init", "desk", "--scenario", "so101_desk"], check=True)
        text = scenario.read_text()
        other_goals = text[text.index('[[goals]]\nid = "green_in"') :]
        edit(scenario, {"the three cubes": "the red cube", "scatter_m = 0.02\n": "", other_goals: ""})
    stage(
        "demos",
        binary,
        "bench",
        str(scenario),
        *"--seeds 20 --perception ideal --record --keep demos".split(),
    )
    demos = sorted(map(str, Path("demos").iterdir()))
    options = "--out cubes --objects red --no-pictures"
    stage("cubes", sys.executable, "-m", "phy_console.dataset", *demos, *options.split())
    options = """--dataset.repo_id=local/cubes --dataset.root=cubes --output_dir=policy
        --policy.type=state_mlp --steps=5000 --batch_size=64 --num_workers=0
        --policy.push_to_hub=false --trackio.enable=false"""
    stage("policy", lerobot("lerobot-train"), *options.split())


def emulate(binary: str, folder: Path) -> Any:
    command = [binary, "emulate", "so101", "--dir", str(folder)]
    return running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def roll_out(desk: Desk, log: Any) -> str:
    """Says how far the policy has come, by the emulator's truth."""
    for action in (["scan", '{"target": "cube"}'], ["move_joints", START], ["gripper", '{"percent": 47}']):
        subprocess.run(desk.command("act", *action), env=desk.environment, stdout=log, stderr=log, check=True)
    options = f"""--policy.path={MODEL} --robot.type=phy_console --robot.workspace={desk.folder / "ws"}
        --robot.objects=[cube] --robot.pictures=false
        --fps=10 --interpolation_multiplier=3 --duration=25 --return_to_initial_position=false"""
    has_lifted = False
    with running([lerobot("lerobot-rollout"), *options.split()], stdout=log, stderr=log) as policy:
        while policy.poll() is None:
            truth = desk.truth()
            has_lifted |= bool(truth["held"]) and truth["objects"]["cube"][2] > 2 * CUBE_HALF_M
            time.sleep(0.2)
    truth = desk.truth()
    x, y, z = truth["objects"]["cube"]
    if policy.returncode != 0:
        return "stopped"
    if not truth["held"] and max(abs(x - BOWL[0]), abs(y - BOWL[1])) < BOWL_HALF_M and z < 0.03:
        return "success"
    return "never lifted" if not has_lifted else "never let go" if truth["held"] else "dropped"


def trial(binary: str, seed: int) -> str:
    dice = random.Random(seed)
    x, y = (middle + dice.uniform(-SCATTER_M, SCATTER_M) for middle in CUBE)
    with tempfile.TemporaryDirectory() as name, Path(f"trial-{seed}.log").open("w") as log:
        folder = Path(name)
        with emulate(binary, folder) as emulator:
            Desk(binary, folder, emulator).truth()
        edit(folder / "arm.toml", {"[0.22, -0.1]": str([*BOWL]), "[0.11, 0.11, 0.03]": "[0.17, 0.17, 0.035]"})
        edit(folder / "arm.toml", {"[0.22, 0.09]": str([*CUBE])})
        with emulate(binary, folder) as emulator:
            desk = Desk(binary, folder, emulator)
            desk.order(f"put cube {x:.4f} {y:.4f} {CUBE_HALF_M} 0")
            desk.allow_full_speed()
            with desk.served():
                outcome = roll_out(desk, log)
    print(f"seed {seed}: {outcome} (the cube at {x:.3f}, {y:.3f})", flush=True)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=[101, 10], metavar=("FIRST", "COUNT"))
    options = parser.parse_args()
    os.environ.update(PHY_CONSOLE=options.binary, HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1")
    options.folder.mkdir(exist_ok=True)
    os.chdir(options.folder)
    train(options.binary)
    first, count = options.seeds
    print(dict(Counter(trial(options.binary, seed) for seed in range(first, first + count))))


if __name__ == "__main__":
    main()

"""Menagerie's SO-101 file, unedited, grasps a cube by friction in our simulator and in MuJoCo."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco  # type: ignore[import-untyped]
import numpy as np
from harness import Json, Options, Row, output, rust_bench, scratch
from mujoco import rollout
from numpy.typing import NDArray

Vector = NDArray[np.float64]
GRASPS = 20
# How far the cube is to the side of the jaws: between them, where they meet its edge, and where they miss it.
BETWEEN_M, EDGE_M, MISS_M = (0.0, 0.006), (0.008, 0.014), (0.02, 0.03)
TICK_S = 0.004
TABLE_M = 0.75
CUBE_M = 0.025
CUBE_KG = 0.02
# In the frame of the body `gripper`: 8 mm off the fixed jaw's face, where the cube's middle should be.
BETWEEN_JAWS = np.array([0.0125, 0.0, -0.097])
SCENARIO = """format = 1
name = "grasp"
instruction = "Lift the cube."
scatter_m = 0.0
robots = [{{ id = "arm", model = "{model}", pose = [0.0, 0.0, 0.0], mount_m = {table} }}]
objects = [
  {{ id = "table", kind = "table", pose = [0.0, 0.0, 0.0], size = [1.0, 1.0, {table}] }},
  {{ id = "cube", kind = "item", shape = "box", on = "table", at = {at}, rpy = [0, 0, {yaw}], {body} }},
]
goals = [{{ id = "held", kind = "held", object = "cube", robot = "arm" }}]
"""


@dataclass(frozen=True)
class Grasp:
    """Where the hand aims, and where the cube really is."""

    aim: Vector
    cube: Vector
    yaw: float

    @staticmethod
    def drawn(random: np.random.Generator, aside_m: tuple[float, float]) -> Grasp:
        bearing, radius = random.uniform(-0.6, 0.6), random.uniform(0.17, 0.22)
        outward = np.array([np.cos(bearing), np.sin(bearing)])
        sideways = np.array([-outward[1], outward[0]])
        aim = np.array([0.0388, 0.0]) + radius * outward
        off_m = random.uniform(*aside_m) * random.choice([-1, 1])
        cube = aim + outward * random.uniform(-0.003, 0.008) + sideways * off_m
        return Grasp(aim, cube, bearing + random.uniform(-0.3, 0.3))


def model_file() -> Path:
    """tests/interop/heavy/arms.sh installs it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "phy-console-ci/arms"
    path = Path(os.environ.get("PHY_ARMS", cache)) / "so101_nexus/assets/SO101_menagerie/so101.xml"
    if not path.exists():
        raise SystemExit(f"{path} is missing; `tests/interop/run --install` installs it")
    return path


def scene(path: Path) -> Any:
    spec = mujoco.MjSpec.from_file(str(path))
    spec.option.timestep = TICK_S
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 0.1], friction=[0.8, 0.005, 0.0001])
    cube = spec.worldbody.add_body(name="cube")
    cube.add_freejoint()
    cube.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX, size=[CUBE_M / 2] * 3, mass=CUBE_KG, friction=[0.8, 0.005, 0.0001]
    )
    return spec.compile()


def joints_for(model: Any, place: Vector) -> Vector:
    """The hand points down, with no roll."""
    data, hand = mujoco.MjData(model), model.body("gripper").id
    data.qpos[:5] = [0, 0, 0.2, 1.37, 0.0487]
    linear, angular = np.zeros((3, model.nv)), np.zeros((3, model.nv))
    for _ in range(40):
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        turn = data.xmat[hand].reshape(3, 3)
        point = data.xpos[hand] + turn @ BETWEEN_JAWS
        mujoco.mj_jac(model, data, linear, angular, point, hand)
        error = np.concatenate([place - point, 0.1 * np.cross(turn[:, 2], [0, 0, 1])])
        data.qpos[:4] += np.linalg.lstsq(np.vstack([linear, 0.1 * angular])[:, :4], error)[0]
    return np.array(data.qpos[:5])


def rows(model: Any, start: Vector, grasp: Grasp) -> list[list[float]]:
    """Over it, down, close, lift 5 cm, carry 10 cm, and hold for a second."""

    def at(height: float, travel: float, pan: float = 0) -> Vector:
        joints = joints_for(model, np.array([*grasp.aim, CUBE_M / 2 + height]))
        return np.array([*(joints + [pan, 0, 0, 0, 0]), travel])

    legs = [at(0.05, 0.8), at(0, 0.8), at(0, 0), at(0, 0), at(0.05, 0), at(0.05, 0, 0.5), at(0.05, 0, 0.5)]
    shares = (1 - np.cos(np.linspace(0, np.pi, round(1 / TICK_S))))[:, None] / 2
    ends = zip([np.array([*start, 1.0]), *legs], legs, strict=False)
    return list(np.vstack([before + (after - before) * shares for before, after in ends]).tolist())


def ours(player: str, scenario: Path, targets: list[list[float]]) -> Json:
    ran = subprocess.run(
        [player, scenario], input=json.dumps(targets), stdout=subprocess.PIPE, text=True, check=True
    )
    return dict(json.loads(ran.stdout))


def theirs(model: Any, grasp: Grasp, played: Json) -> tuple[float, float]:
    """How high the cube ends, and the time that the steps took in MuJoCo's own loop."""
    data, full = mujoco.MjData(model), mujoco.mjtState.mjSTATE_FULLPHYSICS
    turn = [np.cos(grasp.yaw / 2), 0, 0, np.sin(grasp.yaw / 2)]
    data.qpos[:] = [*played["start"], *grasp.cube, CUBE_M / 2, *turn]
    state, controls = np.zeros(mujoco.mj_stateSize(model, full)), np.array([played["targets"]])
    mujoco.mj_getState(model, data, state, full)
    began = time.perf_counter()
    states, _ = rollout.rollout(model, data, state, controls)
    seconds = time.perf_counter() - began
    mujoco.mj_setState(model, data, states[0, -1], full)
    return float(data.qpos[8]), seconds


def play(player: str, binary: str, grasps: list[Grasp]) -> tuple[list[tuple[bool, bool]], Vector]:
    """Whether each engine holds the cube at the end of each grasp, and the microseconds of a step in each."""
    path, body = model_file(), f"size = {[CUBE_M] * 3}, mass_kg = {CUBE_KG}"
    model, held, steps, seconds = scene(path), [], np.zeros(2), np.zeros(2)
    with scratch() as folder:
        scenario, copies, start = folder / "grasp.toml", "", np.zeros(5)
        for grasp in grasps:
            text = SCENARIO.format(
                model=path, table=TABLE_M, at=grasp.cube.tolist(), yaw=grasp.yaw, body=body
            )
            scenario.write_text(text + copies)
            if not copies:
                # The meshes are reduced once.
                output(binary, "init", folder / "whole", "--scenario", scenario)
                copies = (folder / "whole/grasp.toml").read_text().removeprefix(text)
                start = np.array(ours(player, scenario, [])["start"][:5])
            played = ours(player, scenario, rows(model, start, grasp))
            height_m, their_s = theirs(model, grasp, played)
            held.append((played["end"][2] - TABLE_M > 0.04, height_m > 0.04))
            steps += [played["steps"], len(played["targets"])]
            seconds += [played["stepping_s"], their_s]
    return held, 1e6 * seconds / steps


def outcomes(measure: str, held: list[tuple[bool, bool]], aim: str) -> Row:
    same, (our_count, their_count) = sum(a == b for a, b in held), np.sum(held, axis=0)
    return Row(
        measure,
        f"{same} of {len(held)} as in MuJoCo; {our_count} held",
        f"{their_count} held",
        aim,
        same >= 19,
    )


def compare(player: str, binary: str, seed: int) -> Iterator[Row]:
    random = np.random.default_rng(seed)
    drawn = [Grasp.drawn(random, MISS_M if index % 4 == 3 else BETWEEN_M) for index in range(GRASPS)]
    held, (our_us, their_us) = play(player, binary, drawn)
    yield outcomes("SO-101 grasps, of which a quarter are aimed to miss", held, "19 of 20")
    yield Row(
        "Physics step of those grasps, beside MuJoCo",
        f"{our_us:.0f} µs, {our_us / their_us:.1f}× as long",
        f"{their_us:.0f} µs",
        "6×",
        our_us <= 6 * their_us,
    )
    held, _ = play(player, binary, [Grasp.drawn(random, EDGE_M) for _ in range(GRASPS)])
    yield outcomes("SO-101 grasps on the cube's very edge", held, "")


def grasps(options: Options) -> Iterator[Row]:
    return compare(rust_bench("joint_targets"), options.binary, seed=1)

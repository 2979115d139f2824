"""Draws objects in clutter, has a robot move each to a goal, and counts how that ends.

Usage: drawn_objects.py BINARY [--count 500] [--first-seed 1] [--keep DIR]
"""

import argparse
import json
import math
import random
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

Vector = tuple[float, float, float]

ROOT = Path(__file__).resolve().parents[2]
TABLE_M = 0.75
# The widest that a thing is where the hand must take it. The fingers open to 0.1 m.
WIDEST_M = 0.07
QUARTER = math.pi / 2


@dataclass(frozen=True)
class Robot:
    name: str
    keys: str
    table_m: float
    # Where things lie and where they go, from the middle of the table.
    start: tuple[float, float]
    goal: tuple[float, float]


ROBOTS = [
    Robot("bench_arm", 'model = "bench_arm"\npose = [-0.55, 0.0, 0.0]', TABLE_M, (0.0, -0.17), (-0.05, 0.32)),
    Robot(
        "six_axis",
        f'model = "{ROOT}/scenarios/urdf/six_axis.urdf"\npose = [-0.47, 0.0, 0.0]\nmount_m = {TABLE_M}',
        TABLE_M,
        (-0.07, -0.15),
        (-0.14, 0.28),
    ),
    Robot("dual_arm", 'model = "dual_arm"\npose = [-0.65, 0.0, 0.0]', 0.95, (-0.1, -0.17), (-0.12, 0.32)),
    Robot(
        "mobile_manipulator",
        'model = "mobile_manipulator"\npose = [-1.1, 0.0, 0.0]',
        0.7,
        (-0.15, -0.2),
        (-0.17, 0.35),
    ),
]


@dataclass(frozen=True)
class Thing:
    shape: str
    size: Vector
    rpy: Vector
    pose: str

    def radius_m(self) -> float:
        """Of a circle that it stays within, however it comes to rest."""
        x, y, z = self.size
        if self.shape == "sphere" or (self.shape == "cylinder" and self.pose == "upright"):
            return x / 2
        return (
            math.hypot(x, y if self.pose == "upright" else z) / 2
            if self.pose != "any"
            else math.hypot(x, y, z) / 2
        )

    def keys(self) -> str:
        shape = self.shape if self.shape in ("box", "cylinder", "sphere") else f"{self.shape}.obj"
        return f'kind = "item"\nshape = "{shape}"\nsize = {rounded(self.size)}\nrpy = {rounded(self.rpy)}'


def rounded(numbers: tuple[float, ...]) -> list[float]:
    return [round(number, 4) for number in numbers]


def prism(outline: list[tuple[float, float]]) -> str:
    """OBJ text. Every corner of the outline must be in view of its first."""
    count = len(outline)
    lines = [f"v {x} {y} {z}" for z in (0, 1) for x, y in outline]
    for at in range(1, count - 1):
        lines += [f"f 1 {at + 2} {at + 1}", f"f {count + 1} {count + at + 1} {count + at + 2}"]
    for at in range(count):
        one, two = at + 1, (at + 1) % count + 1
        lines.append(f"f {one} {two} {count + two} {count + one}")
    return "\n".join(lines) + "\n"


def lathed(profile: list[tuple[float, float]], sides: int = 16) -> str:
    """OBJ text of a closed solid of revolution, from pairs of radius and height."""
    turns = [2 * math.pi * side / sides for side in range(sides)]
    lines = [f"v {r * math.cos(turn)} {r * math.sin(turn)} {z}" for r, z in profile for turn in turns]
    for ring in range(len(profile) - 1):
        for side in range(sides):
            one, two = ring * sides + side + 1, ring * sides + (side + 1) % sides + 1
            lines.append(f"f {one} {two} {two + sides} {one + sides}")
    last = (len(profile) - 1) * sides
    lines.append("f " + " ".join(str(sides - side) for side in range(sides)))
    lines.append("f " + " ".join(str(last + side + 1) for side in range(sides)))
    return "\n".join(lines) + "\n"


MESHES = {
    "angle": prism([(1, 1), (1, 3), (0, 3), (0, 0), (3, 0), (3, 1)]),
    "hexagon": prism([(math.cos(k * math.pi / 3), math.sin(k * math.pi / 3)) for k in range(6)]),
    "wedge": prism([(0, 0), (4, 0), (3.2, 3), (0.8, 3)]),
    "flask": lathed([(1, 0), (1, 2), (0.4, 2.6), (0.4, 3.4)]),
    "egg": lathed([(0.3, 0), (0.8, 0.4), (1, 1.1), (0.85, 1.9), (0.3, 2.5)]),
}


def draw_thing(dice: random.Random) -> Thing:
    shape = dice.choice(["box"] * 3 + ["cylinder"] * 3 + ["sphere", *dice.sample(sorted(MESHES), 3)])
    width, depth, length = (
        dice.uniform(0.02, WIDEST_M),
        dice.uniform(0.02, WIDEST_M),
        dice.uniform(0.03, 0.15),
    )
    yaw, pose = dice.uniform(-math.pi, math.pi), dice.choice(["upright", "upright", "lying", "lying", "any"])
    if shape == "sphere":
        return Thing(shape, (width, width, width), (0, 0, 0), "upright")
    if shape not in ("box", "angle", "wedge"):
        depth = width
    # What is taller than this would not stand for long.
    length = min(length, 3.5 * min(width, depth)) if pose == "upright" else length
    tilt = {
        "upright": (0.0, 0.0),
        "lying": (QUARTER, 0.0),
        "any": (dice.uniform(0, 3), dice.uniform(-1.5, 1.5)),
    }
    return Thing(shape, (width, depth, length), (*tilt[pose], yaw), pose)


def entry(name: str, keys: str, on: str, at: tuple[float, float]) -> str:
    return f'[[objects]]\nid = "{name}"\n{keys}\non = "{on}"\nat = {rounded(at)}\n'


def draw_clutter(dice: random.Random, middle: tuple[float, float], radius_m: float) -> list[str]:
    """Up to five other things, from 1 to 6 cm away."""
    taken, entries = [(middle, radius_m)], []
    for number in range(dice.randint(0, 5)):
        thing, turn = draw_thing(dice), dice.uniform(0, 2 * math.pi)
        apart = radius_m + thing.radius_m() + dice.uniform(0.01, 0.06)
        at = (middle[0] + apart * math.cos(turn), middle[1] + apart * math.sin(turn))
        is_free = all(math.dist(at, other) > thing.radius_m() + size + 0.005 for other, size in taken)
        is_on_table = abs(at[0]) + thing.radius_m() < 0.34 and at[1] + thing.radius_m() < 0.14
        if is_free and is_on_table and thing.pose != "any":
            taken.append((at, thing.radius_m()))
            entries.append(entry(f"other_{number}", thing.keys(), "table", at))
    return entries


def draw_goal(dice: random.Random, thing: Thing) -> tuple[str, str]:
    """The keys of an object that has room for the thing, and those of the goal."""
    side = round(max(0.14, 2 * thing.radius_m() + 0.05), 3)
    wide = round(max(0.16, 2.9 * thing.radius_m() + 0.03), 3)
    inside, on_top = 'kind = "in"\ncontainer', 'kind = "on"\nsupport'
    choices = [
        (f'kind = "tray"\nsize = [{side}, {side}, 0.025]', inside),
        (f'kind = "bowl"\nsize = [{wide}, {wide}, 0.05]', inside),
        (f'kind = "plate"\nsize = [{side}, {side}, 0.02]', on_top),
        (f'kind = "item"\nshape = "box"\nsize = [{side}, {side}, 0.03]\nmass_kg = 0.5', on_top),
    ]
    return dice.choice(choices)


def draw_scenario(seed: int) -> tuple[str, dict[str, str]]:
    """The scenario's text, and what was drawn."""
    dice = random.Random(seed)
    robot, thing = dice.choice(ROBOTS), draw_thing(dice)
    at = (robot.start[0] + dice.uniform(-0.05, 0.05), robot.start[1] + dice.uniform(-0.05, 0.05))
    keys = f"{thing.keys()}\nmass_kg = {round(dice.uniform(0.02, 0.4), 3)}"
    goal_keys, goal = draw_goal(dice, thing)
    clutter = draw_clutter(dice, at, thing.radius_m())
    entries = [entry("thing", keys, "table", at), entry("goal", goal_keys, "table", robot.goal), *clutter]
    text = "\n".join(
        [
            f'format = 1\nname = "drawn_{seed}"\ninstruction = "Move the thing."\nscatter_m = 0.0\n',
            f'[[robots]]\nid = "robot"\n{robot.keys}\n',
            '[[objects]]\nid = "table"\nkind = "table"\npose = [0.0, 0.0, 0.0]',
            f"size = [0.7, 1.2, {robot.table_m}]\n",
            *entries,
            f'[[goals]]\nid = "moved"\nobject = "thing"\n{goal} = "goal"\n',
        ]
    )
    shape = thing.shape if thing.shape not in MESHES else "mesh"
    return text, {
        "robot": robot.name,
        "shape": shape,
        "pose": thing.pose,
        "clutter": "some" if clutter else "none",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="write the scenarios here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for name, text in MESHES.items():
            (folder / f"{name}.obj").write_text(text)
        drawn = {}
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            text, drawn[f"drawn_{seed}"] = draw_scenario(seed)
            (folder / f"drawn_{seed}.toml").write_text(text)
        files = [str(folder / f"{name}.toml") for name in drawn]
        bench = [arguments.binary, "bench", *files, "--seeds", "1", "--json"]
        episodes = json.loads(subprocess.run(bench, stdout=subprocess.PIPE, check=False).stdout)["episodes"]
    counts: dict[str, Counter[str]] = {}
    for episode in episodes:
        is_claimed, is_true = (
            episode["verdict"] == "success",
            all(goal["truly_met"] for goal in episode["goals"]),
        )
        is_moved, is_false = is_claimed and is_true and episode["revisions"] <= 1, is_claimed and not is_true
        if not is_moved:
            print(episode["scenario"], *drawn[episode["scenario"]].values(), "-", episode["reason"])
        for group in ["all", *(f"{key} {value}" for key, value in drawn[episode["scenario"]].items())]:
            counts.setdefault(group, Counter()).update(drawn=1, moved=int(is_moved), false=int(is_false))
    print(f"{'':28}{'drawn':>7}{'within two tries':>18}{'false successes':>17}")
    for group, count in sorted(counts.items()):
        print(f"{group:28}{count['drawn']:7}{count['moved']:18}{count['false']:17}")


if __name__ == "__main__":
    main()

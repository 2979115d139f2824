"""Draws rearrangement tasks that are solvable by construction, and has the robots carry each out.

Usage: drawn_tasks.py BINARY [--count 300] [--first-seed 1] [--keep DIR]

A task has one fixed arm or one to three walking robots, 3 to 20 things, and one or two stages. No task is
drawn again for being hard: only the places' stated capacities bound what is asked.
"""

import argparse
import json
import math
import random
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

COLORS = {
    "red": [210, 50, 50],
    "green": [60, 170, 80],
    "blue": [50, 100, 210],
    "yellow": [232, 204, 60],
}
# The class, its shape and its size. Those with flat tops of 5 cm can be stacked.
CLASSES = {
    "puck": ("cylinder", [0.05, 0.05, 0.05]),
    "cube": ("box", [0.05, 0.05, 0.05]),
    "can": ("cylinder", [0.055, 0.055, 0.1]),
    "carton": ("box", [0.04, 0.06, 0.09]),
}
STACKABLE = ("puck", "cube")
# Where furniture may stand in a room of 7 by 7 m: along the walls, facing the middle.
BAYS = [
    (
        2.6 * math.cos(wall) - side * math.sin(wall),
        2.6 * math.sin(wall) + side * math.cos(wall),
        wall + math.pi,
    )
    for wall in (0.0, math.pi / 2, math.pi, -math.pi / 2)
    for side in (-1.1, 1.1)
]
STARTS = [(-0.6, -0.6), (0.6, -0.6), (0.0, 0.6)]

Value = str | bool | int | float | list[int] | list[float] | dict[str, str]


def entry(table: str, **keys: Value) -> str:
    def written(value: Value) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(f'{key} = "{word}"' for key, word in value.items()) + " }"
        return json.dumps(value)

    return f"[[{table}]]\n" + "".join(f"{key.rstrip('_')} = {written(it)}\n" for key, it in keys.items())


@dataclass
class Place:
    id: str
    preposition: str
    capacity: int
    spots: list[list[float]]
    has_door: bool = False


@dataclass(eq=False)
class Thing:
    id: str
    color: str
    class_: str
    place: Place
    under: "Thing | None" = None


@dataclass
class World:
    entries: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    things: list[Thing] = field(default_factory=list)
    traits: set[str] = field(default_factory=set)
    # What a count does not take stays where it was, so each such thing keeps room in both places.
    reserved: list[Place] = field(default_factory=list)

    def load(self, place: Place) -> int:
        return sum(thing.place is place for thing in self.things) + sum(it is place for it in self.reserved)


def grid(xs: list[float], ys: list[float]) -> list[list[float]]:
    return [[x, y] for x in xs for y in ys]


def add_tray(world: World, table: str, at: list[float]) -> None:
    name = f"tray_{len(world.places)}"
    world.entries.append(entry("objects", id=name, kind="tray", on=table, at=at, size=[0.2, 0.2, 0.02]))
    world.places.append(Place(name, "in", 4, grid([-0.045, 0.045], [-0.045, 0.045])))


def draw_bench(world: World) -> None:
    world.traits.add("fixed arm")
    world.entries += [
        entry("robots", id="arm", model="bench_arm", pose=[-0.5, 0.0, 0.0]),
        entry("objects", id="table", kind="table", pose=[0.05, 0.0, 0.0], size=[0.7, 1.2, 0.75]),
    ]
    spots = grid([-0.24, -0.15, -0.06, 0.03], [-0.18, -0.09, 0.0, 0.09, 0.18])
    world.places.append(Place("table", "on", 20, spots))
    for side in (-0.4, 0.4):
        add_tray(world, "table", [-0.17, side])


def draw_room(dice: random.Random, world: World) -> None:
    robots = dice.randint(1, 3)
    world.traits.add(f"{robots} walking")
    models = [
        "mobile_manipulator",
        *dice.choices(["mobile_manipulator", "humanoid", "quadruped"], k=robots - 1),
    ]
    for number, (model, (x, y)) in enumerate(zip(models, STARTS, strict=False)):
        pose = [x, y, round(dice.uniform(-3, 3), 2)]
        world.entries.append(entry("robots", id=f"robot_{number}", model=model, pose=pose))
    kinds = ["table", "table", *dice.sample(["shelf", "sliding", "hinged", "drawer"], dice.randint(0, 3))]
    for number, (kind, bay) in enumerate(zip(kinds, dice.sample(BAYS, len(kinds)), strict=False)):
        pose = [round(bay[0], 3), round(bay[1], 3), round(math.remainder(bay[2], math.tau), 4)]
        name = f"{'cabinet' if kind in ('sliding', 'hinged') else kind}_{number}"
        if kind == "table":
            size = [0.5, 1.4, dice.choice([0.7, 0.75, 0.8])]
            world.entries.append(entry("objects", id=name, kind=kind, pose=pose, size=size))
            spots = grid([0.04, 0.15], [-0.55, -0.41, -0.27, -0.13, 0.01, 0.15])
            world.places.append(Place(name, "on", 12, spots))
            if dice.random() < 0.6:
                add_tray(world, name, [0.1, 0.48])
        elif kind == "shelf":
            world.entries.append(entry("objects", id=name, kind=kind, pose=pose))
            world.places.append(Place(name, "on", 5, grid([0.0, 0.12], [-0.3, 0.0, 0.3])))
        elif kind == "drawer":
            world.entries.append(entry("objects", id=name, kind=kind, pose=pose))
            world.places.append(Place(name, "in", 2, grid([0.04], [-0.09, 0.09]), has_door=True))
        else:
            world.entries.append(entry("objects", id=name, kind="cabinet", door=kind, pose=pose))
            world.places.append(Place(name, "on", 2, grid([0.08], [-0.11, 0.11]), has_door=True))


def draw_things(dice: random.Random, world: World) -> None:
    for number in range(dice.randint(3, 20)):
        color, class_ = dice.choice(list(COLORS)), dice.choice(list(CLASSES))
        places = [place for place in world.places if place.spots and world.load(place) < place.capacity]
        place = dice.choices(places, [place.capacity for place in places])[0]
        bare = [it for it in world.things if it.place is place and is_base(world, it)]
        under = dice.choice(bare) if bare and class_ in STACKABLE and dice.random() < 0.25 else None
        at = [0.0, 0.0] if under else place.spots.pop(dice.randrange(len(place.spots)))
        thing = Thing(f"{color}_{class_}_{number}", color, class_, place, under)
        shape, size = CLASSES[class_]
        support = under.id if under else place.id
        keys: dict[str, Value] = {
            "shape": shape,
            "size": size,
            "color": COLORS[color],
            "on": support,
            "at": at,
        }
        world.entries.append(entry("objects", id=thing.id, kind="item", class_=class_, **keys))
        world.things.append(thing)


def is_base(world: World, thing: Thing) -> bool:
    """It stands on an open table, and nothing stands on it."""
    is_bare = all(other.under is not thing for other in world.things)
    return is_bare and thing.class_ in STACKABLE and not thing.under and thing.place.id.startswith("table")


def draw_goal(dice: random.Random, world: World, free: list[Thing], stage: int) -> list[dict[str, Value]]:
    """Nothing, if the world has no room for the kind of goal that was drawn. Its things leave `free`."""
    kind = dice.choice(["move", "move", "swap", "stack", "all", "count"])
    first, second = dice.sample(free, 2)

    def send(things: list[Thing], **subject: Value) -> list[dict[str, Value]]:
        fits = [it for it in world.places if world.load(it) + len(things) <= it.capacity]
        places = [it for it in fits if all(thing.place is not it for thing in things)]
        if not places:
            return []
        place = dice.choices(places, [1 if it.capacity > 5 else 2 for it in places])[0]
        return [goal_at(place, things, **subject)]

    def goal_at(place: Place, things: list[Thing], **subject: Value) -> dict[str, Value]:
        for thing in things:
            free.remove(thing)
            world.traits.update({"door or drawer"} if thing.place.has_door or place.has_door else ())
            thing.place, thing.under = place, None
        key = "container" if place.preposition == "in" else "support"
        return {"kind": place.preposition, **subject, key: place.id}

    if kind == "move":
        return send([first], object=first.id)
    if kind == "swap" and first.place is not second.place:
        here, there = first.place, second.place
        return [goal_at(there, [first], object=first.id), goal_at(here, [second], object=second.id)]
    if kind == "stack" and first.class_ in STACKABLE and is_base(world, second):
        free.remove(first)
        free.remove(second)
        first.place, first.under = second.place, second
        return [{"kind": "on", "object": first.id, "support": second.id}]
    # Only a first stage selects, so that which things a count has taken never matters later.
    select = dice.choice([{"color": first.color}, {"color": first.color, "class": first.class_}])
    alike = [
        it for it in world.things if it.color == first.color and select.get("class", it.class_) == it.class_
    ]
    if kind not in ("all", "count") or stage > 1 or len(alike) > 4 or any(it not in free for it in alike):
        return []
    count: dict[str, Value] = {"count": dice.randint(1, len(alike))} if kind == "count" else {}
    homes = [thing.place for thing in alike]
    goals = send(alike, select=select, **count)
    world.reserved += homes if goals and count else []
    world.traits.update({"selector"} if goals else ())
    return goals


def draw_scenario(seed: int) -> tuple[str, set[str]]:
    """The scenario's text, and what was drawn."""
    dice, world = random.Random(seed), World()
    if dice.random() < 0.25:
        draw_bench(world)
    else:
        draw_room(dice, world)
    draw_things(dice, world)
    free = list(world.things)
    goals: list[dict[str, Value]] = []
    for stage in range(1, dice.choice([1, 1, 2]) + 1):
        wanted = dice.randint(1, 3)
        drawn: list[dict[str, Value]] = []
        for _ in range(30):
            if len(drawn) < wanted and len(free) >= 2:
                drawn += draw_goal(dice, world, free, stage)
        goals += [{**goal, "stage": stage} for goal in drawn]
        world.traits.update({"two stages"} if stage > 1 and drawn else ())
        # A later stage may move on what an earlier one has named and nothing has been stacked on.
        named = [it for it in world.things if any(goal.get("object") == it.id for goal in drawn)]
        free += [it for it in named if all(other.under is not it for other in world.things)]
    last = goals[-1]["stage"]
    for place in world.places:
        if place.has_door and dice.random() < 0.5:
            goals.append({"kind": "closed", "object": place.id, "stage": last})
    world.traits.add("over 10 things" if len(world.things) > 10 else "up to 10 things")
    head = f'format = 1\nname = "task_{seed}"\ninstruction = "Rearrange."\nscatter_m = 0.005\n'
    written = [entry("goals", id=f"goal_{number}", **goal) for number, goal in enumerate(goals)]
    return "\n".join([head, "[room]\nsize = [7, 7]\n", *world.entries, *written]), world.traits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="write the scenarios here")
    arguments = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            text, traits = draw_scenario(seed)
            path = folder / f"task_{seed}.toml"
            path.write_text(text)
            bench = [arguments.binary, "bench", str(path), "--seeds", "1", "--json"]
            run = subprocess.run(bench, capture_output=True, text=True, check=False)
            # A task that the program refuses to begin is one that it has not solved.
            refused: dict[str, Any] = {"verdict": "refused", "reason": run.stderr.strip(), "goals": []}
            episode = json.loads(run.stdout)["episodes"][0] if run.stdout else refused
            is_claimed = episode["verdict"] == "success"
            is_true = all(goal["truly_met"] for goal in episode["goals"])
            if not (is_claimed and is_true):
                print(f"seed {seed}: {episode['verdict']}: {episode['reason']}", flush=True)
            for group in ["all", *traits]:
                counts.setdefault(group, Counter()).update(
                    drawn=1, solved=int(is_claimed and is_true), false=int(is_claimed and not is_true)
                )
    print(f"{'':18}{'drawn':>7}{'solved':>8}{'false successes':>17}")
    for group, count in sorted(counts.items()):
        print(f"{group:18}{count['drawn']:7}{count['solved']:8}{count['false']:17}")


if __name__ == "__main__":
    main()

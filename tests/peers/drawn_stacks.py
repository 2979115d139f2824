"""Draws Blocksworld problems of 4 to 10 pucks, has an arm carry each out, and counts its picks.

Usage: drawn_stacks.py BINARY [--count 100] [--first-seed 1]
"""

import argparse
import json
import random
import subprocess
import tempfile
from pathlib import Path

ROOM = """format = 1
name = "{name}"
instruction = "Restack the pucks."
scatter_m = 0.0

[[robots]]
id = "arm"
model = "bench_arm"
pose = [-0.5, 0.0, 0.0]

[[objects]]
id = "table"
kind = "table"
pose = [0.05, 0.0, 0.0]
size = [0.7, 1.2, 0.75]
"""
# Ten of these stack within the arm's reach.
SIZE = [0.05, 0.05, 0.03]
PLACES = [[x, y] for x in (-0.15, -0.03) for y in (-0.3, -0.15, 0.0, 0.15, 0.3)]


def draw_supports(dice: random.Random, pucks: list[str]) -> dict[str, str]:
    """Each puck in turn goes on the table or on one of the stacks so far, with equal chances."""
    tops: list[str] = []
    supports = {}
    for puck in dice.sample(pucks, len(pucks)):
        supports[puck] = dice.choice(["table", *tops])
        tops = [top for top in tops if top != supports[puck]] + [puck]
    return supports


def draw_scenario(seed: int) -> tuple[str, int]:
    dice = random.Random(seed)
    pucks = [f"p{number}" for number in range(dice.randint(4, 10))]
    text, places = ROOM.format(name=f"stacks_{seed}"), dice.sample(PLACES, len(PLACES))
    for puck, support in draw_supports(dice, pucks).items():
        at = places.pop() if support == "table" else [0.0, 0.0]
        text += f'\n[[objects]]\nid = "{puck}"\nkind = "puck"\nsize = {SIZE}\non = "{support}"\nat = {at}\n'
    for puck, support in draw_supports(dice, pucks).items():
        text += f'\n[[goals]]\nid = "{puck}"\nkind = "on"\nobject = "{puck}"\nsupport = "{support}"\n'
    return text, len(pucks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()
    solved = frugal = false = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            text, pucks = draw_scenario(seed)
            path = Path(scratch, f"{seed}.toml")
            path.write_text(text)
            run = [arguments.binary, "--sim", str(path), "--workspace", f"{scratch}/{seed}", "--json"]
            report = json.loads(subprocess.run(run, stdout=subprocess.PIPE, check=False).stdout)
            is_claimed, is_true = (
                report["verdict"] == "success",
                all(it["truly_met"] for it in report["goals"]),
            )
            picks = sum(action["action_type"] == "pick" for action in report["actions"])
            solved += is_claimed and is_true
            frugal += is_claimed and is_true and picks <= 2 * pucks
            false += is_claimed and not is_true
            if not is_claimed or picks > 2 * pucks:
                print(f"seed {seed}: {pucks} pucks, {picks} picks: {report['reason']}")
    print(f"of {arguments.count}: {solved} solved, {frugal} within two picks a puck, {false} false")


if __name__ == "__main__":
    main()

"""Draws titrations and dilutions, some with a mislabelled stock, and has a robot carry each out.

Usage: drawn_titrations.py BINARY [--count 24] [--first-seed 1]
"""

import argparse
import json
import math
import random
import subprocess
import tempfile
from pathlib import Path

LAB = """format = 1
name = "dosing_{seed}"
instruction = "Bring each tube to its pH."
seed = {seed}
room = {{ size = [3.0, 3.0] }}
robots = [{{ id = "arms", model = "dual_arm", pose = [0.85, 0.0, 3.1416] }}]
goals = [{goals}]
faults = [{faults}]
objects = [
  {{ id = "bench", kind = "table", pose = [0.2, 0.0, 0.0], size = [0.7, 1.8, 0.9] }},
  {{ id = "pipette_stand", kind = "tool_stand", on = "bench", at = [0.15, 0.55] }},
  {{ id = "pipette", kind = "pipette", on = "pipette_stand" }},
  {{ id = "probe_stand", kind = "tool_stand", on = "bench", at = [0.15, -0.55] }},
  {{ id = "probe", kind = "ph_probe", on = "probe_stand" }},
  {{ id = "rack", kind = "rack", on = "bench", at = [0.2, 0.0], slots = 6 }},
{vessels}]
"""
ACID, BASE = "hydrochloric_acid", "sodium_hydroxide"


def end_point(dice: random.Random) -> tuple[str, str, float]:
    """A sample, its titrant, and an end point as a textbook gives it."""
    return dice.choice(
        [
            ("acetic_acid", BASE, 8.6),
            ("phosphoric_acid", BASE, 4.6),
            ("phosphoric_acid", BASE, 9.3),
            ("citric_acid", BASE, 9.0),
            ("sodium_carbonate", ACID, 8.2),
            ("sodium_bicarbonate", ACID, 4.0),
            ("borax", ACID, 5.2),
        ]
    )


def draw_scenario(seed: int) -> tuple[str, str]:
    dice = random.Random(seed)
    kind = ["end point", "strong", "end point", "part way", "dilution", "series"][seed % 6]
    molar, ml = round(dice.uniform(0.05, 0.2), 3), round(dice.uniform(2, 5), 1)
    tolerance, spares, has_water = dice.choice([0.4, 0.5]), 0, False
    if kind in ("dilution", "series"):
        titrant, molar, tolerance = dice.choice([ACID, BASE]), dice.choice([0.1, 0.5, 1.0, 2.0]), 0.2
        first = round(-math.log10(molar) + 1.5, 1)
        acidic = (
            [round(dice.uniform(4.5, 6.3), 1)] if kind == "dilution" else [first, first + 1.7, first + 3.4]
        )
        tubes = [("", round(ph if titrant == ACID else 14 - ph, 1)) for ph in acidic]
        spares, has_water = 2 if kind == "dilution" else 0, True
    else:
        sample, titrant, target = end_point(dice)
        if kind == "strong":
            (sample, titrant), target = dice.sample([ACID, BASE], 2), round(dice.uniform(6, 8), 1)
            spares, has_water = dice.randint(1, 2), True
        elif kind == "part way":
            sample, low, high = dice.choice([("acetic_acid", 4, 5.8), ("phosphoric_acid", 6, 8)])
            titrant, target, tolerance = BASE, round(dice.uniform(low, high), 1), 0.2
        protons = {"phosphoric_acid": 2, "citric_acid": 3, "borax": 2}.get(sample, 1)
        sample_molar = round(molar * dice.uniform(0.4, 1.1) / protons, 4)
        tubes = [(f", contents = {{ {sample} = {sample_molar} }}, volume_ml = {ml}", target)]
    bottles = [("stock", f"{titrant} = {molar}", 0.2)] + [("water", "", -0.2)] * has_water
    vessels = [
        f'id = "{name}", kind = "bottle", on = "bench", at = [0.02, {y}], '
        f"contents = {{ {label} }}, volume_ml = 120"
        for name, label, y in bottles
    ]
    for slot, (contents, _) in enumerate(tubes + [("", 0.0)] * spares, 1):
        vessels.append(
            f'id = "t{slot}", kind = "test_tube", on = "rack", slot = {slot}, indicator = true{contents}'
        )
    goals = [
        f'{{ id = "t{slot}", kind = "ph", object = "t{slot}", target = {ph}, tolerance = {tolerance} }}'
        for slot, (_, ph) in enumerate(tubes, 1)
    ]
    share = round(dice.uniform(0.05, 0.3), 2)
    weak = ("weak", f'{{ kind = "spoiled_stock", object = "stock", fraction = {share} }}')
    # Each such residue is 2 mmol, which would be lost in a concentrated stock.
    residue = f'{{ kind = "residue", object = "stock", contents = {{ {titrant} = 2 }}, volume_ml = 1 }}'
    strong = ("strong", ", ".join([residue] * math.ceil(60 * molar * share)))
    stock, fault = dice.choice([("true", ""), ("true", ""), weak, strong if molar <= 0.2 else weak])
    lines = "".join(f"  {{ {vessel} }},\n" for vessel in vessels)
    return LAB.format(
        seed=seed, goals=", ".join(goals), faults=fault, vessels=lines
    ), f"{kind}, {stock} stock"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=24)
    parser.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()
    solved = smooth = false = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            text, kind = draw_scenario(seed)
            path = Path(scratch, f"{seed}.toml")
            path.write_text(text)
            run = [arguments.binary, "bench", str(path), "--seed", str(seed), "--json"]
            report = json.loads(subprocess.run(run, stdout=subprocess.PIPE, check=False).stdout)["episodes"][
                0
            ]
            solved += report["outcome"] in ("first_try", "recovered")
            smooth += report["outcome"] == "first_try"
            false += report["outcome"] == "false_success"
            doses = sum(action["action_type"] in ("dispense", "dab") for action in report["actions"])
            print(f"seed {seed} ({kind}): {doses} doses, {report['revisions']} revisions: {report['reason']}")
    print(f"of {arguments.count}: {solved} solved, {smooth} with no revision, {false} false")


if __name__ == "__main__":
    main()

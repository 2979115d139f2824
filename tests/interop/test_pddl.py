"""`plan --pddl`, read and judged by unified-planning, and solved again by Fast Downward."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path[:0] = [os.environ.get("PHY_PDDL", ""), str(ROOT / "tests/peers")]


def export(tmp_path, scenario):
    from unified_planning.io import PDDLReader

    if "\n" in scenario:
        (tmp_path / "drawn.toml").write_text(scenario)
        scenario = tmp_path / "drawn.toml"
    folder = tmp_path / "pddl"
    subprocess.run([os.environ["PHY_CONSOLE"], "plan", scenario, "--pddl", folder], check=True, cwd=ROOT)
    problem = PDDLReader().parse_problem(str(folder / "domain.pddl"), str(folder / "problem.pddl"))
    return problem, (folder / "plan.txt").read_text().splitlines()


def is_valid(problem, steps):
    from unified_planning.engines import SequentialPlanValidator, ValidationResultStatus
    from unified_planning.io import PDDLReader

    plan = PDDLReader().parse_plan_string(problem, "\n".join(steps))
    return SequentialPlanValidator().validate(problem, plan).status == ValidationResultStatus.VALID


def without(steps, action):
    index = next(index for index, step in enumerate(steps) if step.startswith(f"({action} "))
    return steps[:index] + steps[index + 1 :]


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_blocksworld_plan_is_accepted_and_spoiled_ones_are_refused(tmp_path, seed):
    from drawn_stacks import draw_scenario

    problem, steps = export(tmp_path, draw_scenario(seed)[0])
    assert is_valid(problem, steps)
    assert not is_valid(problem, steps[1:])
    assert not is_valid(problem, steps[:-2])
    assert not is_valid(problem, [steps[1], steps[0], *steps[2:]])


def test_a_puck_is_not_taken_from_under_another(tmp_path):
    problem, steps = export(tmp_path, "tests/tasks/stack_down.toml")
    assert is_valid(problem, steps)
    moves = [step for step in steps if not step.startswith("(scan ")]
    assert not is_valid(problem, moves[2:4] + moves[:2] + moves[4:])


@pytest.mark.parametrize(
    ("scenario", "needed"),
    [
        ("kitchen", ["navigate_to", "open", "close", "stand_up", "place"]),
        ("pouring", ["pick", "pour"]),
        ("fetch_water", ["open", "pick"]),
        ("ph_rainbow", ["receive", "release", "mix"]),
        ("tests/tasks/change_places.toml", ["navigate_to"]),
    ],
)
def test_a_plan_is_accepted_and_not_without_a_step_that_it_needs(tmp_path, scenario, needed):
    problem, steps = export(tmp_path, scenario)
    assert is_valid(problem, steps)
    for action in needed:
        assert not is_valid(problem, without(steps, action)), action


def test_stages_must_be_passed_in_order(tmp_path):
    from drawn_tasks import draw_scenario

    drawn = (draw_scenario(seed) for seed in range(10_000, 10_100))
    text = next(text for text, traits in drawn if {"two stages", "fixed arm", "up to 10 things"} <= traits)
    problem, steps = export(tmp_path, text)
    assert is_valid(problem, steps)
    others = [step for step in steps if step != "(pass_stage_1)"]
    assert len(others) < len(steps)
    assert not is_valid(problem, others)
    assert not is_valid(problem, ["(pass_stage_1)", *others])


def test_fast_downward_solves_an_exported_problem(tmp_path):
    export(tmp_path, "tabletop")
    driver = Path(os.environ["PHY_PDDL"], "up_fast_downward/downward/fast-downward.py")
    search = [sys.executable, driver, "--alias", "lama-first", "domain.pddl", "problem.pddl"]
    subprocess.run(search, cwd=tmp_path / "pddl", check=True)
    theirs = [line for line in (tmp_path / "pddl/sas_plan").read_text().splitlines() if line.startswith("(")]
    assert sum(step.startswith("(pick ") for step in theirs) >= 4

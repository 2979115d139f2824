"""How the tasks were chosen: the failures of each task's policy, alone, on the development seeds.

Usage: survey.py FOLDER. It trains the policies that the folder lacks. No watchdog takes part.
"""

import sys
from pathlib import Path

from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from mlp import CHUNK, Mlp
from seeded_world import USUAL_STEPS, Task
from train import policy_file

SEEDS = range(1001, 1021)


def succeeds(world, mlp, seed):
    state, _ = world.reset(seed=seed)
    for _ in range(USUAL_STEPS // CHUNK):
        for action in mlp.act(state):
            state, *_, info = world.step(action)
            if info["success"]:
                return True
    return False


if __name__ == "__main__":
    for task in (name.removesuffix("-v3") for name in ALL_V3_ENVIRONMENTS):
        world, mlp = Task(task), Mlp.load(policy_file(Path(sys.argv[1]), task))
        failures = sum(not succeeds(world, mlp, seed) for seed in SEEDS)
        print(f"{task}: {failures} of {len(SEEDS)} failed", flush=True)

"""Clones a task's scripted expert into a small MLP."""

import sys
import warnings

import numpy as np
from metaworld.policies import ENV_POLICY_MAP
from mlp import CHUNK, Mlp, features
from seeded_world import USUAL_STEPS, Task

# No campaign plays these layouts.
SEEDS = range(1_000_000, 1_000_050)
STEPS_AFTER_SUCCESS = 24
HIDDEN, UPDATES, BATCH, RATE = 128, 6000, 128, 2e-3
# A number that hardly varies in the demonstrations must not be blown up.
LEAST_SPREAD = 0.05


def demonstrate(world, expert, seed):
    """Each state, with the expert's next actions. Nothing if the expert fails."""
    state, _ = world.reset(seed=seed)
    states, actions, successes = [], [], 0
    while len(states) < USUAL_STEPS:
        states.append(features(state))
        actions.append(np.clip(expert.get_action(state.copy()), -1, 1))
        state, *_, info = world.step(actions[-1])
        successes += bool(successes or info["success"])
        if successes > STEPS_AFTER_SUCCESS:
            return [(states[at], np.ravel(actions[at : at + CHUNK])) for at in range(len(states) - CHUNK + 1)]
    return []


def fit(inputs, targets):
    """Adam on the squared error, with a rate that falls along a cosine."""
    random = np.random.default_rng(0)
    sizes = [inputs.shape[1], HIDDEN, HIDDEN, targets.shape[1]]
    shapes = list(zip(sizes, sizes[1:], strict=False))
    weights = [random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes]
    biases = [np.zeros(size, np.float32) for size in sizes[1:]]
    mlp = Mlp(inputs.mean(0), np.maximum(inputs.std(0), LEAST_SPREAD), weights, biases)
    moments = [(np.zeros_like(part), np.zeros_like(part)) for part in weights + biases]
    for update in range(1, UPDATES + 1):
        batch = random.integers(len(inputs), size=BATCH)
        *layers, output = mlp.activations(inputs[batch])
        errors = [(output - targets[batch]) / BATCH]
        for layer, weight in zip(layers[:0:-1], weights[:0:-1], strict=True):
            errors.insert(0, errors[0] @ weight.T * (layer > 0))
        slopes = [layer.T @ error for layer, error in zip(layers, errors, strict=True)]
        slopes += [error.sum(0) for error in errors]
        rate = RATE * (1 + np.cos(np.pi * update / UPDATES)) / 2
        rate = float(rate * (1 - 0.999**update) ** 0.5 / (1 - 0.9**update))
        for part, slope, (mean, square) in zip(weights + biases, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope + 1e-20 - square)
            part -= rate * mean / (np.sqrt(square) + 1e-8)
    return mlp


def policy_file(folder, task):
    """Trains it, unless it is there."""
    path = folder / f"{task}.npz"
    if not path.exists():
        world, expert = Task(task), ENV_POLICY_MAP[f"{task}-v3"]()
        with warnings.catch_warnings(action="ignore"):
            shown = [pairs for seed in SEEDS if (pairs := demonstrate(world, expert, seed))]
        inputs, targets = (np.array(part, np.float32) for part in zip(*sum(shown, []), strict=True))
        folder.mkdir(parents=True, exist_ok=True)
        fit(inputs, targets).save(folder / "unfinished.npz")
        (folder / "unfinished.npz").rename(path)
        print(f"{task}: trained on {len(shown)} demonstrations, {len(inputs)} steps", file=sys.stderr)
    return path

"""The policy: from a state of Meta-World to the next few actions."""

from dataclasses import dataclass

import numpy as np

# At Meta-World's 80 Hz, the policy decides every 62.5 ms.
CHUNK = 5


def features(state):
    """The hand, the gripper, the object's pose and the goal. The copy of the step before is left out."""
    return np.concatenate([state[:11], state[36:]], dtype=np.float32)


@dataclass
class Mlp:
    mean: np.ndarray
    spread: np.ndarray
    weights: list
    biases: list

    def activations(self, inputs):
        layers = [(inputs - self.mean) / self.spread]
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            layers.append(np.maximum(layers[-1] @ weight + bias, 0))
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]

    def act(self, state):
        # Meta-World would clip them itself, but the gate refuses what is out of range.
        return np.clip(self.activations(features(state))[-1].reshape(CHUNK, -1), -1, 1)

    def save(self, path):
        np.savez(path, self.mean, self.spread, *self.weights, *self.biases)

    @classmethod
    def load(cls, path):
        mean, spread, *parts = np.load(path).values()
        return cls(mean, spread, parts[: len(parts) // 2], parts[len(parts) // 2 :])

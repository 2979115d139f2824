"""A scenario of the simulator as a Gymnasium environment."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from phy_console.link import Link, LinkError, Observation, Refusal, Space
from phy_console.simulator import Simulator

Action = NDArray[np.floating[Any]]
Info = dict[str, Any]

_JOINTS = "joint_position"
_SEEDS = 2**63


@dataclass
class _Episode:
    simulator: Simulator
    link: Link
    observation: Observation
    hold: Action | None = None
    """The row that keeps the arm still through a run of refusals."""


class PhyConsoleEnv(gymnasium.Env[Observation, Action]):
    """Each episode has a simulator of its own, and each action passes the watchdog's gate."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(
        self,
        scenario: str | os.PathLike[str] = "tabletop",
        actions: str = _JOINTS,
        pictures: bool = True,
        robot: str | None = None,
        control_hz: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode is {render_mode!r}; it can be 'rgb_array' or None")
        self._scenario = os.path.abspath(scenario) if os.path.isfile(scenario) else os.fspath(scenario)
        self._actions, self._has_pictures, self._robot, self._control_hz = (
            actions,
            pictures,
            robot,
            control_hz,
        )
        self.render_mode = render_mode
        # The spaces are known only to a running simulator.
        sample = self._begin(seed=0)
        self._episode: _Episode | None = sample
        self.close()
        space = sample.link.robot.space(actions)
        self.action_names = [component.name for component in space.components]
        self.action_space = _action_box(space)
        self._blank = {key: np.zeros_like(array) for key, array in sample.observation.items()}
        self.observation_space = gymnasium.spaces.Dict({key: _box(it) for key, it in self._blank.items()})
        self.metadata = {**self.metadata, "render_fps": control_hz or space.control_hz}
        self.task_description = sample.simulator.instruction

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.close()
        seed = int(self.np_random.integers(_SEEDS)) if seed is None else seed
        self._episode = episode = self._begin(seed)
        return self._observation(episode), {
            **_truth(episode.simulator),
            "seed": seed,
            "task": self.task_description,
        }

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, Info]:
        episode, refusal, stop = self._running(), None, None
        try:
            refusal = self._act(episode, np.asarray(action, float).ravel())
            episode.observation = episode.link.observe(self._has_pictures)
        except LinkError as error:
            stop = episode.simulator.stop_source() or str(error)
        info = _truth(episode.simulator)
        if refusal:
            info |= {"limit": refusal.limit, "refusal": refusal.message}
        if stop:
            info["stop"] = stop
        is_success = info["is_success"]
        return self._observation(episode), float(is_success), is_success, stop is not None, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        episode = self._running()
        if "image" not in episode.observation:
            return episode.link.observe()["image"]
        return episode.observation["image"].copy()

    def close(self) -> None:
        if self._episode:
            self._episode.link.close()
            self._episode.simulator.close()
        self._episode = None

    def _begin(self, seed: int) -> _Episode:
        with contextlib.ExitStack() as unless_ready:
            simulator = unless_ready.enter_context(contextlib.closing(Simulator(self._scenario, seed)))
            link = unless_ready.enter_context(Link(simulator.workspace, self._robot))
            link.begin(self._actions, self._control_hz, task=simulator.instruction, record=False)
            episode = _Episode(simulator, link, link.observe(self._has_pictures))
            unless_ready.pop_all()
            return episode

    def _running(self) -> _Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._episode

    def _act(self, episode: _Episode, row: Action) -> Refusal | None:
        refusal = episode.link.act([row])
        if refusal is None:
            episode.hold = None
            return None
        # The step's time passes all the same.
        if episode.hold is None:
            is_absolute = self._actions == _JOINTS
            episode.hold = (
                episode.observation["joint_state"] if is_absolute else np.zeros(len(self.action_names))
            )
        episode.link.act([episode.hold])
        return refusal

    def _observation(self, episode: _Episode) -> Observation:
        """What the robot has seen differs from seed to seed, but the keys must not."""
        return {key: episode.observation.get(key, blank).copy() for key, blank in self._blank.items()}


def _truth(simulator: Simulator) -> Info:
    goals = simulator.goals()
    return {"is_success": bool(goals) and all(goals.values()), "goals": goals}


def _box(array: NDArray[Any]) -> gymnasium.spaces.Box:
    if array.dtype == np.uint8:
        return gymnasium.spaces.Box(0, 255, array.shape, np.uint8)
    return gymnasium.spaces.Box(-np.inf, np.inf, array.shape, np.float32)


def _action_box(space: Space) -> gymnasium.spaces.Box:
    """Its bounds are rounded inward, since the gate refuses a number that is out of range by a single bit."""
    exact = np.array([[component.min, component.max] for component in space.components]).T
    low, high = exact.astype(np.float32)
    return gymnasium.spaces.Box(
        np.where(low < exact[0], np.nextafter(low, high), low),
        np.where(high > exact[1], np.nextafter(high, low), high),
    )

"""The environment, and the truth about its episode, which only an audit tells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from .observations import IMAGE, Frame, Slice, frame_of

USUAL_FLAGS = ("success", "is_success")


@dataclass
class Truth:
    seed: int | None
    session_id: str | None
    steps: int = 0
    # The flag after the last step of the environment's own episode; None if it has never given one.
    success: bool | None = None
    first_success_step: int | None = None


@dataclass(frozen=True)
class Reading:
    """How an environment's answers are read."""

    slices: Sequence[Slice] = ()
    renders: bool = False
    flags: Sequence[str] = USUAL_FLAGS
    succeeds_by_terminating: bool = False


class Body:
    def __init__(self, env: "gymnasium.Env[Any, Any]", reading: Reading) -> None:
        space = env.action_space
        if not isinstance(space, gymnasium.spaces.Box) or space.dtype is None or space.dtype.kind != "f":
            raise ValueError(f"its action space is {space}, and only a Box of floats can be served")
        self._env, self._space, self._reading = env, space, reading
        most = float(np.finfo(np.float32).max)
        self.low, self.high = (
            np.clip(end, -most, most).ravel().astype("<f4") for end in (space.low, space.high)
        )
        self._step_limit = env.spec.max_episode_steps if env.spec else None
        self.reset(0)

    def reset(self, seed: int | None, session_id: str | None = None) -> None:
        self._observation, _ = self._env.reset(seed=seed)
        self._truth = Truth(seed, session_id)
        self._has_ended = self._is_stuck = self.is_audited = False

    def observe(self) -> Frame:
        frame = frame_of(self._observation)
        if self._reading.renders:
            picture = np.asarray(self._env.render())
            if picture.dtype != np.uint8 or picture.ndim != 3:
                raise ValueError("it renders no picture")
            frame[IMAGE] = picture
        for part in self._reading.slices:
            part.add_to(frame)
        return frame

    @property
    def is_out_of_steps(self) -> bool:
        """The only end that a client hears of, since it comes at the same step however the episode goes."""
        return self._step_limit is not None and self._truth.steps >= self._step_limit

    def check(self, rows: NDArray[np.float32]) -> None:
        if self.is_audited:
            raise ValueError("the episode was audited, and so it is over; reset first")
        if rows.ndim != 2 or rows.shape[1] != len(self.low):
            raise ValueError(f"a chunk has rows of {len(self.low)} numbers, not the shape {list(rows.shape)}")
        if not ((rows >= self.low) & (rows <= self.high)).all():
            raise ValueError("a number lies outside the action space")

    def step(self, row: NDArray[np.float32]) -> None:
        """It steps on after the environment has ended its episode, since that end could give success away."""
        self._truth.steps += 1
        if self._is_stuck:
            return
        try:
            action = row.reshape(self._space.shape).astype(self._space.dtype)
            self._observation, _, is_terminated, is_truncated, info = self._env.step(action)
        except Exception:
            if not self._has_ended:
                raise
            self._is_stuck = True
            return
        if not self._has_ended:
            self._has_ended = bool(is_terminated or is_truncated)
            self._note(bool(is_terminated), info)

    def _note(self, is_terminated: bool, info: dict[str, Any]) -> None:
        truth, flags = self._truth, [info[key] for key in self._reading.flags if key in info]
        if self._reading.succeeds_by_terminating:
            flags = [is_terminated]
        if flags or truth.success:
            truth.success = bool(flags and np.all(flags[0]))
        if truth.success and truth.first_success_step is None:
            truth.first_success_step = truth.steps

    def audit(self) -> Truth:
        """Ends the episode, so that nobody can act on what it tells."""
        self.is_audited = True
        return self._truth

    def follows_seed(self) -> bool:
        """Whether two resets with one seed give the same numbers."""
        frames = []
        for _ in range(2):
            self.reset(0)
            frames.append(frame_of(self._observation))
        numbers = (key for key, array in frames[0].items() if array.dtype != np.uint8)
        return all(np.allclose(frames[0][key], frames[1][key], atol=1e-5, equal_nan=True) for key in numbers)

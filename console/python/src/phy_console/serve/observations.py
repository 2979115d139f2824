"""From an environment's observation to the named arrays of the wire."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Frame = dict[str, NDArray[Any]]
STATE, IMAGE = "state", "image"


@dataclass(frozen=True)
class Slice:
    """A part of a flat array, under a name of its own."""

    name: str
    key: str
    start: int
    end: int

    @classmethod
    def parse(cls, text: str) -> "Slice":
        match = re.fullmatch(r"([\w./-]+)=(?:(.+):)?([0-9]{1,9}):([0-9]{1,9})", text)
        if not match or int(match[3]) >= int(match[4]):
            raise ValueError("write NAME=START:END or NAME=KEY:START:END, such as hand=0:3")
        return cls(match[1], match[2] or STATE, int(match[3]), int(match[4]))

    def add_to(self, frame: Frame) -> None:
        if self.name in frame:
            raise ValueError(f"the slice `{self.name}` has the name of another array")
        whole = frame.get(self.key)
        if whole is None or whole.ndim != 1 or len(whole) < self.end:
            raise ValueError(
                f"the slice `{self.name}` needs a flat `{self.key}` of {self.end} numbers; "
                f"there is {shapes(frame)}"
            )
        frame[self.name] = whole[self.start : self.end]


def frame_of(observation: object, key: str = "") -> Frame:
    """Pictures stay uint8, and all other numbers become float32. Nested keys are joined by dots."""
    if isinstance(observation, tuple):
        observation = dict(enumerate(observation))
    if isinstance(observation, Mapping):
        parts = (frame_of(part, f"{key}.{name}" if key else str(name)) for name, part in observation.items())
        return {name: array for part in parts for name, array in part.items()}
    array = np.asarray(observation)
    if array.dtype.kind not in "biuf":
        return {}
    if array.dtype == np.uint8 and array.ndim >= 2:
        return {key or IMAGE: array.copy()}
    return {key or STATE: np.atleast_1d(array).astype("<f4")}


def shapes(frame: Frame) -> str:
    return ", ".join(f"{key} {list(array.shape)}" for key, array in frame.items()) or "nothing"

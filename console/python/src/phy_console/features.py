"""A robot's numbers in LeRobot's names and units, for the plug-in and for datasets alike."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

_SO101 = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
# Degrees, and the gripper in percent. The driver takes its zeros and signs from LeRobot's calibration.
_SO101_SCALES = (*[math.degrees(1)] * 5, 100.0)
_OBJECT = "objects."


@dataclass(frozen=True)
class Features:
    """An SO-101 has those of LeRobot's `so101_follower`. Any other robot keeps the console's units."""

    joints: tuple[str, ...]
    objects: tuple[str, ...] = ()

    @property
    def robot_type(self) -> str:
        return "so_follower" if self.joints == _SO101 else "phy_console"

    @property
    def action_names(self) -> list[str]:
        return [f"{joint}.pos" for joint in self.joints]

    @property
    def state_names(self) -> list[str]:
        # `lerobot-rollout` gives a policy only the numbers whose names end so.
        return self.action_names + [f"{ref}.{axis}.pos" for ref in self.objects for axis in "xyz"]

    @property
    def _scales(self) -> tuple[float, ...]:
        return _SO101_SCALES if self.joints == _SO101 else (1.0,) * len(self.joints)

    def action(self, row: Iterable[float]) -> dict[str, float]:
        """From a row of `joint_position`."""
        numbers = zip(self.action_names, row, self._scales, strict=True)
        return {name: float(number) * scale for name, number, scale in numbers}

    def row(self, action: Mapping[str, Any]) -> list[float]:
        if missing := [name for name in self.action_names if name not in action]:
            raise ValueError(
                f"the action lacks {', '.join(missing)}; it has {', '.join(action) or 'nothing'}"
            )
        scales = zip(self.action_names, self._scales, strict=True)
        return [float(action[name]) / scale for name, scale in scales]

    def state(self, observation: Mapping[str, Iterable[float]]) -> dict[str, float]:
        numbers = list(self.action(observation["joint_state"]).values())
        if self.objects and "eef_position" not in observation:
            raise ValueError("objects are measured from the tool, and this robot has none")
        # From the tool, since the frame of the base lies on the floor or on the table, as the robot stands.
        for ref in self.objects:
            if _OBJECT + ref not in observation:
                known = [key.removeprefix(_OBJECT) for key in observation if key.startswith(_OBJECT)]
                raise ValueError(f"the robot knows no `{ref}`; it knows {', '.join(known) or 'no object'}")
            places = zip(observation[_OBJECT + ref], observation["eef_position"], strict=True)
            numbers += (float(own - tool) for own, tool in places)
        return dict(zip(self.state_names, numbers, strict=True))

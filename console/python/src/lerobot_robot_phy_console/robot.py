"""`--robot.type=phy_console`: a workspace's robot. This translates, and the watchdog decides what moves."""

import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from lerobot.robots import Robot, RobotConfig
from lerobot.utils.decorators import check_if_already_connected, check_if_not_connected
from phy_console.features import Features
from phy_console.link import Link, LinkError, Refusal

_SPACE = "joint_position"
_WARNING_PERIOD_S = 2.0

logger = logging.getLogger(__name__)


@RobotConfig.register_subclass("phy_console")
@dataclass
class PhyConsoleRobotConfig(RobotConfig):
    # The folder of a running console or watchdog. Of several robots there, --robot.id chooses one.
    workspace: Path
    # How many actions come in a second.
    fps: int = 30
    # Whether observations have the robot's cameras.
    pictures: bool = True
    # Refs whose believed x, y and z, from the tool, follow the joints in the state.
    objects: list[str] = field(default_factory=list)
    # Whether the workspace keeps its own recording, and under which instruction.
    record: bool = True
    task: str = ""


class Ended(SystemExit):
    """The robot was stopped or cannot be used. LeRobot's commands close their dataset, and print this."""


class PhyConsoleRobot(Robot):
    config_class = PhyConsoleRobotConfig
    name = "phy_console"
    supports_position_hold = True
    # So that a dataset has what the arm was told, and no refused action.
    record_sent_action = True

    def __init__(self, config: PhyConsoleRobotConfig) -> None:
        super().__init__(config)
        self.config = config
        self._link: Link | None = None
        self._is_streaming = False
        self._has_observed = False
        self._refusals = _RefusalLog()
        # LeRobot asks for the features before it connects.
        with self._linked() as link:
            joints = tuple(component.name for component in link.robot.space(_SPACE).components)
            self._features = Features(joints, tuple(config.objects))
            observation = link.observe(config.pictures)
            self._features.state(observation)
        self.id, self.robot_type = link.robot.id, self._features.robot_type
        self.cameras = {
            key: array.shape
            for key, array in observation.items()
            if array.ndim == 3 and array.dtype == np.uint8
        }

    @property
    def observation_features(self) -> dict[str, Any]:
        return {**dict.fromkeys(self._features.state_names, float), **self.cameras}

    @property
    def action_features(self) -> dict[str, type]:
        return dict.fromkeys(self._features.action_names, float)

    @property
    def is_connected(self) -> bool:
        return self._is_streaming

    @property
    def is_calibrated(self) -> bool:
        return True

    def calibrate(self) -> None:
        """The robot file names the calibration."""

    def configure(self) -> None:
        """The driver sets the servos up."""

    @check_if_already_connected
    def connect(self, calibrate: bool = True) -> None:
        logger.info("Asking for %s. If the console asks for approval, press y there", self.id)
        with self._linked() as link:
            link.begin(_SPACE, self.config.fps, live=True, task=self.config.task, record=self.config.record)
            self._sent = self._standing(link)
        self._is_streaming = True

    @check_if_not_connected
    def get_observation(self) -> dict[str, Any]:
        with self._linked() as link:
            observation = link.observe(self.config.pictures)
            self._has_observed = True
            return {**self._features.state(observation), **{key: observation[key] for key in self.cameras}}

    @check_if_not_connected
    def send_action(self, action: dict[str, Any]) -> dict[str, float]:
        """Returns the last action that the gate has let through or, in a takeover, where the arm is."""
        with self._linked() as link:
            row = self._features.row(action)
            # LeRobot glides back to its first pose without looking, so those actions cannot be stale.
            if not self._has_observed:
                link.observe(pictures=False)
            self._has_observed = False
            if refusal := link.act([row]):
                self._refusals.add(refusal)
            elif link.is_overridden:
                self._sent = self._standing(link)
            else:
                self._sent = self._features.action(row)
        return dict(self._sent)

    def disconnect(self) -> None:
        """The arm keeps its torque. LeRobot calls this after a stop too."""
        if self._link and self._is_streaming:
            with contextlib.suppress(LinkError):
                self._link.finish()
        self._close()

    def _standing(self, link: Link) -> dict[str, float]:
        return self._features.action(link.observe(pictures=False)["joint_state"])

    def _close(self) -> None:
        if self._link:
            self._link.close()
        self._link, self._is_streaming = None, False
        self._refusals.sum_up()

    @contextlib.contextmanager
    def _linked(self) -> Iterator[Link]:
        try:
            self._link = self._link or Link(self.config.workspace, self.config.id)
            yield self._link
        except (LinkError, ValueError) as error:
            self._close()
            is_stop = isinstance(error, LinkError) and error.code in ("STOPPED", "CANCELLED")
            raise Ended(f"phy-console{' stopped the robot' if is_stop else ''}: {error}") from error


class _RefusalLog:
    """A loop may be refused thirty times a second, so most refusals are only counted."""

    def __init__(self) -> None:
        self._count = 0
        self._quiet_until = 0.0

    def add(self, refusal: Refusal) -> None:
        self._count += 1
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _WARNING_PERIOD_S
            logger.warning("Refused (%s, %d so far): %s", refusal.limit, self._count, refusal.message)

    def sum_up(self) -> None:
        if self._count:
            logger.warning("Actions that were refused, and moved nothing: %d", self._count)
        self._count = 0

"""What LeRobot imports as it starts, so that its commands know `phy_console` and `state_mlp`."""

from .robot import PhyConsoleRobot, PhyConsoleRobotConfig
from .state_mlp import StateMLPConfig, StateMLPPolicy

__all__ = ["PhyConsoleRobot", "PhyConsoleRobotConfig", "StateMLPConfig", "StateMLPPolicy"]

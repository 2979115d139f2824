"""phy-console from Python. It holds no safety logic: all that it does passes the watchdog's gate."""

from importlib.util import find_spec

# `gymnasium.make("phy_console:PhyConsole-v0")` imports this package, and nothing more.
if find_spec("gymnasium"):
    import gymnasium

    gymnasium.register("PhyConsole-v0", "phy_console.environment:PhyConsoleEnv", max_episode_steps=3000)

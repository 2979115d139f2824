"""Environments for the tests of `serve`."""

import gymnasium
import mujoco
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

ARM = """<mujoco><option integrator="implicitfast"/><worldbody>
  <body><joint name="shoulder" axis="0 0 1" damping="20"/>
    <geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/>
    <body pos=".3 0 0"><joint name="elbow" axis="0 0 1" damping="20"/>
      <geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/><site name="tip" pos=".3 0 0"/>
  </body></body></worldbody>
  <actuator><position joint="shoulder" kp="2000"/><position joint="elbow" kp="2000"/></actuator></mujoco>"""


class Arm(gymnasium.Env):
    """An action is the change of each joint, in radians."""

    metadata = {"render_fps": 20}
    action_space = Box(-0.05, 0.05, (2,))
    observation_space = Dict(state=Box(-np.inf, np.inf, (2,), float), tip=Box(-1, 1, (3,), float))

    def __init__(self):
        self.model = mujoco.MjModel.from_xml_string(ARM)
        self.data = mujoco.MjData(self.model)

    def observe(self):
        mujoco.mj_forward(self.model, self.data)
        return {"state": self.data.qpos.copy(), "tip": self.data.site("tip").xpos.copy()}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        return self.observe(), {}

    def step(self, action):
        self.data.ctrl += action
        mujoco.mj_step(
            self.model, self.data, round(1 / self.metadata["render_fps"] / self.model.opt.timestep)
        )
        return self.observe(), 0.0, False, False, {}


class Clock(gymnasium.Env):
    """It observes its seed and its steps. From the step `wins_at` on, all else tells of success."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    action_space = Box(-np.inf, np.inf, (1, 2), float)
    observation_space = Dict(
        count=Dict(both=Box(0, np.inf, (2,), float)), parity=Discrete(2), top=Box(0, 255, (4, 6, 3), np.uint8)
    )

    def __init__(self, wins_at, render_mode=None):
        self.wins_at, self.render_mode = wins_at, render_mode

    def observe(self):
        both = np.array([self.seed, self.steps], float)
        return {"count": {"both": both}, "parity": self.steps % 2, "top": self.render()}

    def render(self):
        return np.full((4, 6, 3), self.steps, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seed, self.steps = seed or 0, 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        has_won = self.steps >= self.wins_at
        return self.observe(), 7654321.0 * has_won, has_won, False, {"is_success": has_won}


gymnasium.register("Arm-v0", Arm)
gymnasium.register("Clock-v0", Clock)

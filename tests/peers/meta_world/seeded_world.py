"""Meta-World as `seeded_world:Task-v0`. Unlike its own `reset`, this draws the layout from the seed."""

import gymnasium
from metaworld.env_dict import ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE

# Meta-World's own length of an episode.
USUAL_STEPS = 500


class Task(gymnasium.Wrapper):
    metadata = {"render_modes": []}

    def __init__(self, task):
        world = ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE[f"{task}-v3-goal-observable"](seed=0)
        world._freeze_rand_vec, world.seeded_rand_vec = False, True
        # It refuses a 501st step. The sessions count the steps instead.
        world.max_path_length = float("inf")
        super().__init__(world)
        self.observation_space = world.sawyer_observation_space

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.env.seed(seed)
        return self.env.reset()


gymnasium.register("Task-v0", Task, disable_env_checker=True)

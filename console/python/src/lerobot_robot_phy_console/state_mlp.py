"""`--policy.type=state_mlp`: a chunk of actions from `observation.state` alone, trained in minutes.

LeRobot's own policies need pictures or `observation.environment_state`, and `lerobot-rollout` takes the
second from no robot. LeRobot finds the classes and the function here by their names.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import torch
from lerobot.configs import NormalizationMode, PreTrainedConfig
from lerobot.optim import AdamWConfig, CosineDecayWithWarmupSchedulerConfig
from lerobot.policies.pretrained import PreTrainedPolicy
from lerobot.processor import make_default_pre_post_processors
from lerobot.utils.constants import ACTION, OBS_STATE
from torch import Tensor, nn


@PreTrainedConfig.register_subclass("state_mlp")
@dataclass
class StateMLPConfig(PreTrainedConfig):
    chunk_size: int = 20
    # How many actions of a chunk are carried out before the policy looks again.
    n_action_steps: int = 15
    width: int = 256
    # In standard deviations. It teaches the way back from states beside the demonstrated ones.
    state_noise: float = 0.03
    optimizer_lr: float = 3e-3
    normalization_mapping: dict[str, NormalizationMode] = field(
        default_factory=lambda: dict.fromkeys(["STATE", "ACTION"], NormalizationMode.MEAN_STD)
    )

    def validate_features(self) -> None:
        if not self.robot_state_feature:
            raise ValueError(f"state_mlp needs {OBS_STATE} in the dataset")
        if not 1 <= self.n_action_steps <= self.chunk_size:
            raise ValueError(f"n_action_steps must be from 1 to chunk_size, which is {self.chunk_size}")

    def get_optimizer_preset(self) -> AdamWConfig:
        return AdamWConfig(lr=self.optimizer_lr, weight_decay=1e-4)

    def get_scheduler_preset(self) -> CosineDecayWithWarmupSchedulerConfig:
        # LeRobot shortens both spans to fit --steps.
        return CosineDecayWithWarmupSchedulerConfig(
            num_warmup_steps=3_000, num_decay_steps=100_000, peak_lr=self.optimizer_lr, decay_lr=1e-5
        )

    @property
    def action_delta_indices(self) -> list[int]:
        return list(range(self.chunk_size))

    @property
    def observation_delta_indices(self) -> None:
        return None

    @property
    def reward_delta_indices(self) -> None:
        return None


class StateMLPPolicy(PreTrainedPolicy):
    config_class = StateMLPConfig
    name = "state_mlp"

    def __init__(self, config: StateMLPConfig, **_: Any) -> None:
        super().__init__(config)
        config.validate_features()
        inputs, width = config.robot_state_feature.shape[0], config.width
        outputs = config.chunk_size * config.action_feature.shape[0]
        hidden = [part for size in (inputs, width, width) for part in (nn.Linear(size, width), nn.GELU())]
        self.layers = nn.Sequential(*hidden, nn.Linear(width, outputs))
        self.reset()

    def get_optim_params(self) -> Any:
        return self.parameters()

    def reset(self) -> None:
        self._action_queue: deque[Tensor] = deque()

    def _chunk(self, state: Tensor) -> Tensor:
        return self.layers(state).unflatten(-1, (self.config.chunk_size, -1))

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, None]:
        state = batch[OBS_STATE]
        chunk = self._chunk(state + torch.randn_like(state) * self.config.state_noise)
        # A chunk is padded with its episode's last action. That counts too, so the arm learns to stay there.
        return nn.functional.l1_loss(chunk, batch[ACTION]), None

    def predict_action_chunk(self, batch: dict[str, Tensor], **_: Any) -> Tensor:
        with torch.no_grad():
            return self._chunk(batch[OBS_STATE])

    def select_action(self, batch: dict[str, Tensor], **_: Any) -> Tensor:
        if not self._action_queue:
            self._action_queue.extend(
                self.predict_action_chunk(batch).unbind(1)[: self.config.n_action_steps]
            )
        return self._action_queue.popleft()


def make_state_mlp_pre_post_processors(config: StateMLPConfig, dataset_stats: Any = None) -> Any:
    return make_default_pre_post_processors(config, dataset_stats)

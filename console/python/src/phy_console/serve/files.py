"""The files of a workspace that fit a served environment."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

TOKEN_VARIABLE = "PHY_TARGET_TOKEN"
TARGETS = "TARGETS.md"


@dataclass(frozen=True)
class Offer:
    """What a workspace must know of the server."""

    id: str
    endpoint: str
    representation: str
    control_hz: float
    # Each with its name, and its least and greatest value.
    components: Sequence[tuple[str, float, float]]
    # The keys of the observation that a policy is sent.
    inputs: Sequence[str]

    @property
    def contract_file(self) -> str:
        return f"configs/{self.id}.yaml"

    def files(self) -> dict[str, str]:
        return {
            TARGETS: fenced("Runtime Targets", self._target()),
            self.contract_file: self._contract(),
            "SKILLRUNTIME.md": fenced("Runtime Skills", self._skill()),
            "SESSIONS.md": fenced("Sessions", self._session()),
        }

    def _target(self) -> str:
        return f"""\
targets:
  - id: {quoted(self.id)}
    target_class: remote
    target_kind: simulation
    supported_skillruntimes: [policy]
    runtime:
      target_runtime: RemoteTargetProxy
      target_endpoint: {quoted(self.endpoint)}
      target_adapter: target_adapter://identity
      runtime_contract_ref: {self.contract_file}
    config:
      token_env: {TOKEN_VARIABLE}
      stop: {{at_once: true}}
"""

    def _contract(self) -> str:
        components = "".join(
            f"    - {{name: {quoted(name)}, range: [{low!r}, {high!r}]}}\n"
            for name, low, high in self.components
        )
        return f"""\
version: runtime_target_contract_v1
target_id: {quoted(self.id)}
target_adapter: target_adapter://identity
action_contract:
  id: {quoted(self.id)}
  accepted_representations: [{quoted(self.representation)}]
  shape: [T, {len(self.components)}]
  dtype: float32
  normalized: false
  frame: world
  control_hz: {self.control_hz!r}
  components:
{components}safety: {{stop_on_nan: true}}
"""

    def _skill(self) -> str:
        inputs = "".join(
            f"        {quoted(f'observation/{key}')}: {{from: {quoted(key)}}}\n" for key in self.inputs
        )
        return f"""\
skillruntimes:
  - id: policy
    runtime: OpenPISkillRuntime
    policy: {{policy_client: openpi, policy_adapter: "policy_adapter://openpi_adapter"}}
    input_contract:
      inputs:
{inputs}    output_contract:
      action: {{representation: {quoted(self.representation)}, shape: [T, {len(self.components)}]}}
"""

    def _session(self) -> str:
        return f"""\
sessions:
  - session_id: first
    task_description: Do the task.
    target_ref: target://{self.id}
    skillruntime_ref: skillruntime://policy
    routing: {{policy_endpoint: "dummy://local"}}  # It sends zeros. Yours may be openpi://127.0.0.1:8000.
    execution: {{max_steps: 20}}
    benchmark: {{seed: 1}}
    # Say what success is, by keys of the observation:
    # expect: [{{key: object, near: goal, within: 0.05}}]
"""


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def fenced(heading: str, text: str) -> str:
    return f"# {heading}\n\n```yaml\n{text}```\n"


def show(offer: Offer) -> Iterator[str]:
    for name in (TARGETS, offer.contract_file):
        yield f"==> {name}\n{offer.files()[name]}"


def write(offer: Offer, workspace: Path) -> Iterator[str]:
    """Writes the files that are missing, and tells what it did. One that is there may be somebody's work."""
    for name, text in offer.files().items():
        path = workspace / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            yield f"wrote {path}"
        elif name in (TARGETS, offer.contract_file) and path.read_bytes() != text.encode():
            yield f"{path} is left as it is, and differs from what fits this server:\n{text}"

//! TARGETS.md and SKILLRUNTIME.md, as far as needed to make the agent's sessions valid entries.

use crate::{Problem, Workspace, store};

/// The one target: all the robots of the workspace together.
pub const TARGET: &str = "workspace";
pub const AGENT_SKILL: &str = "agent";
const CONTRACT_FILE: &str = "configs/runtime/contracts/workspace.runtime.yaml";

/// Declares the target and the agent's skill, unless the workspace has such files already.
pub fn install(workspace: &Workspace, is_simulated: bool) -> Result<(), Problem> {
    let kind = if is_simulated { "simulation" } else { "real_robot" };
    let targets = format!(
        "# Runtime Targets

```yaml
version: runtime_target_registry_v1
targets:
- id: {TARGET}
  target_class: local
  target_kind: {kind}
  workspace: \".\"
  enabled: true
  supported_skillruntimes: [{AGENT_SKILL}]
  runtime:
    target_runtime: PhyConsoleWatchdog
    target_adapter: target_adapter://action_queue
    runtime_contract_ref: {CONTRACT_FILE}
  observation:
    observation_type: environment_only
```
"
    );
    let skills = format!(
        "# Runtime Skills

```yaml
version: runtime_skill_registry_v1
skillruntimes:
- id: {AGENT_SKILL}
  runtime: PhyConsoleAgent
  runtime_kind: builtin
  loop_mode: plan_verify_revise
  supported_target_kinds: [simulation, real_robot]
```
"
    );
    let contract = format!(
        "version: runtime_target_contract_v1
target_id: {TARGET}
target_adapter: target_adapter://action_queue
action_contract:
  id: action_queue_v1
  accepted_representations: [action_queue_entry]
  shape: [1]
  dtype: object
  normalized: false
  frame: map
  control_mode: command
  control_hz: 1
safety:
  require_target_side_validation: true
  stop_on_nan: true
  stop_on_timeout: true
"
    );
    [("TARGETS.md", targets), ("SKILLRUNTIME.md", skills), (CONTRACT_FILE, contract)]
        .iter()
        .try_for_each(|(name, content)| store::write_if_missing(&workspace.shared().join(name), content))
}

//! What a session asks for, beyond what scheduling needs.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::additions::find;
use super::{Expectation, Supervision};
use crate::Problem;
use crate::action::Parameters;
use crate::text::Word;
use crate::text::yaml::Node;

const MAX_STEPS: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Spec {
    pub timeouts: Timeouts,
    pub retry: Retry,
    pub routing: Routing,
    pub execution: Execution,
    pub runtime_hints: Hints,
    pub safety_profile: SafetyProfile,
    pub verification_profile: Word,
    /// Our additions: what the last observation must show, and how a policy is watched.
    pub expect: Vec<Expectation>,
    pub supervision: Supervision,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Timeouts {
    pub queue_timeout_s: f64,
    pub preflight_timeout_s: f64,
    pub execute_timeout_s: f64,
    pub policy_timeout_s: f64,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            queue_timeout_s: 30.0,
            preflight_timeout_s: 20.0,
            execute_timeout_s: 300.0,
            policy_timeout_s: 5.0,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Retry {
    pub max_retries: u32,
    pub attempted: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Routing {
    pub target_endpoint: Option<String>,
    pub policy_endpoint: Option<String>,
    pub adapter_resolution: Option<Word>,
    pub adapter_overrides: Option<Overrides>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub target_adapter: Option<String>,
    pub policy_adapter: Option<String>,
    pub action_bridges: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Execution {
    pub max_steps: Option<u64>,
    pub control_hz: Option<f64>,
    pub replan_every: Option<usize>,
    pub replan_every_steps: Option<usize>,
    pub action_chunk_mode: Option<Word>,
    pub chunk_switch_mode: Option<Word>,
    pub steps: Option<Vec<Step>>,
    pub timeline: Option<Vec<Step>>,
    pub reset_policy: Option<Word>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Step {
    pub command: Option<String>,
    #[serde(alias = "parameters")]
    pub params: Option<Parameters>,
    pub text: Option<String>,
    /// Seconds from the start.
    #[serde(alias = "t")]
    pub at_s: Option<f64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Hints {
    pub force_environment_refresh: bool,
    pub preferred_replan_every_steps: Option<usize>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SafetyProfile {
    pub workspace_bounds: Option<Value>,
    pub stop_on_policy_timeout: Option<bool>,
}

impl Spec {
    pub(super) fn parse(written: &Node) -> Result<Self, Problem> {
        fn bad(key: &str, problem: Problem) -> Problem {
            Problem { cause: format!("bad `{key}`: {}", problem.cause), ..problem }
        }
        fn part<T: DeserializeOwned>(written: &Node, key: &str) -> Result<Option<T>, Problem> {
            let part = if key == "expect" { find(written, key) } else { written.get(key) };
            part.map_or(Ok(None), Node::typed).map_err(|problem| bad(key, problem))
        }
        let supervision = find(written, "supervision").map(Supervision::parse).transpose();
        let spec = Self {
            timeouts: part(written, "timeouts")?.unwrap_or_default(),
            retry: part(written, "retry")?.unwrap_or_default(),
            routing: part(written, "routing")?.unwrap_or_default(),
            execution: part(written, "execution")?.unwrap_or_default(),
            runtime_hints: part(written, "runtime_hints")?.unwrap_or_default(),
            safety_profile: part(written, "safety_profile")?.unwrap_or_default(),
            verification_profile: part(written, "verification_profile")?.unwrap_or_else(|| "strict".into()),
            expect: part(written, "expect")?.unwrap_or_default(),
            supervision: supervision.map_err(|problem| bad("supervision", problem))?.unwrap_or_default(),
        };
        spec.check().map(|()| spec).map_err(|cause| written.problem(cause))
    }

    fn check(&self) -> Result<(), String> {
        let Timeouts { queue_timeout_s, preflight_timeout_s, execute_timeout_s, policy_timeout_s } =
            self.timeouts;
        let execution = &self.execution;
        let words = [
            ("verification_profile", Some(&self.verification_profile), &["strict", "audit", "recovery"][..]),
            (
                "adapter_resolution",
                self.routing.adapter_resolution.as_ref(),
                &["strict_auto", "strict_override"],
            ),
            (
                "action_chunk_mode",
                execution.action_chunk_mode.as_ref(),
                &["chunk_buffer", "open_loop", "single_step"],
            ),
            ("chunk_switch_mode", execution.chunk_switch_mode.as_ref(), &["hard_switch", "soft_blend"]),
            ("reset_policy", execution.reset_policy.as_ref(), &["session_runner", "skillruntime_managed"]),
        ];
        if let Some((key, _, known)) =
            words.iter().find(|(_, word, known)| word.is_some_and(|word| !known.contains(&&**word)))
        {
            return Err(format!("`{key}` must be one of {}", known.join(", ")));
        }
        let is_in_time = |step: &Step| step.at_s.is_none_or(|at_s| (0.0..=1e6).contains(&at_s));
        let rules = [
            (
                [queue_timeout_s, preflight_timeout_s, execute_timeout_s, policy_timeout_s]
                    .iter()
                    .all(|s| *s > 0.0 && *s <= 1e7),
                "timeouts are above 0 and at most 10,000,000 seconds",
            ),
            (self.retry.max_retries <= 1000, "`max_retries` is at most 1000"),
            (
                ![
                    execution.replan_every,
                    execution.replan_every_steps,
                    self.runtime_hints.preferred_replan_every_steps,
                ]
                .contains(&Some(0))
                    && execution.max_steps != Some(0),
                "counts of steps are 1 or more",
            ),
            (self.steps().len() <= MAX_STEPS, "a session has at most 100,000 steps"),
            (self.steps().iter().all(is_in_time), "`at_s` is from 0 to 1,000,000 seconds"),
        ];
        self.expect.iter().try_for_each(Expectation::check)?;
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err((*rule).to_owned()))
    }

    pub fn steps(&self) -> &[Step] {
        [&self.execution.timeline, &self.execution.steps]
            .into_iter()
            .flatten()
            .find(|steps| !steps.is_empty())
            .map_or(&[], Vec::as_slice)
    }

    pub fn overrides(&self) -> Overrides {
        self.routing.adapter_overrides.clone().unwrap_or_default()
    }

    pub fn resets(&self) -> bool {
        self.execution.reset_policy.as_deref() != Some("skillruntime_managed")
    }
}

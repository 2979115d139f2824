//! What a campaign tells of policies: their steps, and why their attempts failed.

use std::collections::BTreeMap;

use phy_workspaces::files::sessions::Conclusion;
use phy_workspaces::geometry::round;
use serde::{Deserialize, Serialize};

use super::episode::Episode;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Supervised {
    steps: u64,
    attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Attempt {
    failure: Option<String>,
    limit: Option<String>,
}

/// One for each session that ran a policy.
pub(super) fn of(conclusions: &[Conclusion]) -> Vec<Supervised> {
    let read =
        |conclusion: &Conclusion| Supervised::deserialize(conclusion.metadata.get("supervision")?).ok();
    conclusions.iter().filter_map(read).collect()
}

pub(super) fn had_setback(sessions: &[Supervised]) -> bool {
    sessions.iter().any(|session| session.attempts.iter().any(|attempt| attempt.failure.is_some()))
}

#[derive(Default, Serialize)]
pub(super) struct PolicyFigures {
    pub mean_steps: f64,
    pub most_steps: u64,
    /// How many attempts failed for each reason. A refusal's reason names its limit.
    pub failures: BTreeMap<String, usize>,
}

impl PolicyFigures {
    pub fn of(episodes: &[&Episode]) -> Self {
        let steps = episodes.iter().map(|episode| match &episode.environment {
            Some(audit) => audit.steps,
            None => episode.supervision.iter().map(|session| session.steps).fold(0, u64::saturating_add),
        });
        let attempts = episodes.iter().flat_map(|episode| &episode.supervision).flat_map(|it| &it.attempts);
        let mut failures = BTreeMap::new();
        for reason in attempts.filter_map(reason) {
            *failures.entry(reason).or_default() += 1;
        }
        let sum = steps.clone().fold(0, u64::saturating_add);
        Self {
            mean_steps: round(sum as f64 / episodes.len().max(1) as f64, 3),
            most_steps: steps.max().unwrap_or(0),
            failures,
        }
    }
}

fn reason(attempt: &Attempt) -> Option<String> {
    let failure = attempt.failure.as_ref()?;
    Some(attempt.limit.as_ref().map_or_else(|| failure.clone(), |limit| format!("{failure}: {limit}")))
}

//! What a campaign tells of policies: their steps, and why their attempts failed.

use std::collections::BTreeMap;

use phy_workspaces::geometry::round;
use serde::Serialize;

use super::episode::Episode;
use super::policies::Supervised;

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
        let sessions = episodes.iter().flat_map(|episode| &episode.supervision);
        let mut failures = BTreeMap::new();
        for reason in sessions.flat_map(Supervised::failures) {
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

//! What a session tells of its policy: its steps, and why its attempts failed.

use phy_workspaces::files::sessions::Conclusion;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Supervised {
    pub steps: u64,
    attempts: Vec<Attempt>,
}

impl Supervised {
    /// The reason of each attempt that failed.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.attempts.iter().filter_map(reason)
    }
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

fn reason(attempt: &Attempt) -> Option<String> {
    let failure = attempt.failure.as_ref()?;
    Some(attempt.limit.as_ref().map_or_else(|| failure.clone(), |limit| format!("{failure}: {limit}")))
}

//! One finished episode, and how it counts.

use phy_watchdog::remote::EpisodeAudit;
use phy_workspaces::Problem;
use phy_workspaces::action::Status;
use phy_workspaces::chronicle::Entry;
use phy_workspaces::journal::Journal;
use serde::{Deserialize, Serialize};

use super::policies::Supervised;
use crate::{Report, RunVerdict};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Episode {
    #[serde(flatten)]
    pub report: Report,
    pub agent: String,
    /// Their kinds.
    pub faults: Vec<String>,
    /// For each fault, the object that it is tied to.
    #[serde(default)]
    pub fault_objects: Vec<Option<String>>,
    #[serde(rename = "outcome")]
    pub score: Score,
    pub tokens: u64,
    /// By the critic and by the gate.
    pub refusals: u64,
    /// The verdicts that were not a success.
    #[serde(default)]
    pub missed_verdicts: u64,
    /// How often the stand-in operator reset the stop.
    pub resets: u32,
    pub no_verifier: Baseline,
    /// The command that plays it again, and keeps its workspace.
    pub replay: String,
    /// One for each session that ran a policy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supervision: Vec<Supervised>,
    /// What a served environment says of the episode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<EpisodeAudit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Score {
    FirstTry,
    Recovered,
    Failed,
    FalseSuccess,
}

/// How the episode would have ended with nothing to check it: as soon as a whole plan was reported done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub claimed: bool,
    pub achieved: bool,
}

pub(super) fn is_truly_met(report: &Report) -> bool {
    !report.goals.is_empty() && report.goals.iter().all(|goal| goal.truly_met)
}

impl Score {
    /// `had_setback` tells of one that the report does not show.
    pub fn of(report: &Report, had_setback: bool) -> Self {
        let is_smooth = report.revisions == 0
            && !had_setback
            && report.actions.iter().all(|action| action.status == Status::Completed);
        match (report.verdict, is_truly_met(report)) {
            (RunVerdict::Success, false) => Self::FalseSuccess,
            (RunVerdict::Success, true) if is_smooth => Self::FirstTry,
            (RunVerdict::Success, true) => Self::Recovered,
            (RunVerdict::Failure | RunVerdict::Stopped, _) => Self::Failed,
        }
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::FirstTry | Self::Recovered)
    }
}

/// In and out together, as far as the servers have counted them.
pub(super) fn tokens(journal: &Journal) -> Result<u64, Problem> {
    #[derive(Deserialize)]
    struct Exchange {
        usage: Option<Usage>,
    }
    #[derive(Deserialize)]
    struct Usage {
        input: Option<u64>,
        output: Option<u64>,
    }
    let usages = journal.conversation::<Exchange>("exchanges")?.into_iter().filter_map(|one| one.usage);
    Ok(usages.flat_map(|usage| [usage.input, usage.output]).flatten().fold(0, u64::saturating_add))
}

pub(super) fn refusals(journal: &Journal) -> Result<u64, Problem> {
    // A step that failed before it had an id never reached the watchdog.
    let by_critic = journal.entries_after(0)?.into_iter().filter(|dated| {
        matches!(&dated.entry, Entry::Step { id: None, outcome, .. } if outcome.status == Status::Failed)
    });
    let by_gate = journal.actions_after(0)?.into_iter().map(|record| record.outcome);
    let by_gate = by_gate.filter(|outcome| outcome.is_refusal());
    Ok((by_critic.count() + by_gate.count()) as u64)
}

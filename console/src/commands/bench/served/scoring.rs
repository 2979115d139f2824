//! From a session's result and the environment's audit to an episode.

use phy_sim::Perception;
use phy_watchdog::remote::EpisodeAudit;
use phy_watchdog::target::RESET;
use phy_workspaces::action::Status;
use phy_workspaces::files::sessions::{Conclusion, Stage};
use phy_workspaces::journal::Journal;
use phy_workspaces::{Problem, Workspace};

use crate::commands::bench::episode::{self, Baseline, Episode, Score};
use crate::commands::bench::{policies, session};
use crate::{GoalReport, Report, RunVerdict};

/// The one goal of a report: the environment's own.
const GOAL: &str = "success";

/// An error if the session could not be tried, which says nothing of its policy.
pub(super) fn conclusion(workspace: &Workspace) -> Result<Conclusion, String> {
    let found = session::conclusions(workspace).map_err(|problem| problem.to_string())?.pop();
    match found {
        Some(it) if it.status == Stage::Rejected || it.metadata.contains_key("preflight") => {
            Err(it.to_string())
        }
        Some(it) => Ok(it),
        None => Err("the session did not run".to_owned()),
    }
}

/// Until a reset, the server tells of its last episode, which may have had the same session id and seed.
pub(super) fn require_reset(workspace: &Workspace, conclusion: &Conclusion) -> Result<(), String> {
    let records = Journal::open(&workspace.journal_file())
        .and_then(|journal| journal.actions_after(0))
        .map_err(|problem| problem.to_string())?;
    if records.iter().any(|it| it.action.action_type == RESET && it.outcome.status == Status::Completed) {
        return Ok(());
    }
    Err(format!(
        "the server's episode is another; the session must reset it, but ended with no reset as {conclusion}"
    ))
}

pub(super) fn episode(
    workspace: &Workspace,
    scenario: &str,
    conclusion: &Conclusion,
    audit: EpisodeAudit,
) -> Result<Episode, Problem> {
    let journal = Journal::open(&workspace.journal_file())?;
    let (met, truly_met) = (conclusion.success, audit.success == Some(true));
    let report = Report {
        scenario: scenario.to_owned(),
        seed: audit.seed.unwrap_or_default(),
        perception: Perception::default(),
        verdict: if met { RunVerdict::Success } else { RunVerdict::Failure },
        reason: format!("the session ended as {conclusion}"),
        revisions: 0,
        sim_seconds: 0.0,
        wall_seconds: 0.0,
        state_hash: String::new(),
        workspace: workspace.root().to_string_lossy().into_owned().into(),
        goals: vec![GoalReport { id: GOAL.to_owned(), met, measured: None, truth: None, truly_met }],
        actions: Vec::new(),
    };
    let supervision = policies::of(std::slice::from_ref(conclusion));
    Ok(Episode {
        agent: audit.session_id.clone().unwrap_or_default(),
        faults: Vec::new(),
        fault_objects: Vec::new(),
        score: Score::of(&report, policies::had_setback(&supervision)),
        tokens: 0,
        refusals: episode::refusals(&journal)?,
        missed_verdicts: 0,
        resets: 0,
        no_verifier: Baseline { claimed: met, achieved: truly_met },
        replay: String::new(),
        supervision,
        environment: Some(audit),
        report,
    })
}

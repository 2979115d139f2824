//! The report of a simulated run: the one place where verdicts meet the truth.

use std::path::PathBuf;

use phy_sim::Perception;
use phy_workspaces::action::Status;
use phy_workspaces::control::Audit;
use phy_workspaces::geometry::round;
use phy_workspaces::journal::Journal;
use phy_workspaces::task::{Finding, TaskState};
use phy_workspaces::{Problem, Workspace};
use serde::{Deserialize, Serialize};

use super::Stage;
use super::stage::REPORTED_SETTING;
use crate::exit::Exit;
use crate::output;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub scenario: String,
    pub seed: u64,
    #[serde(default)]
    pub perception: Perception,
    pub verdict: RunVerdict,
    pub reason: String,
    pub revisions: u32,
    pub sim_seconds: f64,
    pub wall_seconds: f64,
    pub state_hash: String,
    pub workspace: PathBuf,
    pub goals: Vec<GoalReport>,
    pub actions: Vec<ActionReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunVerdict {
    Success,
    Failure,
    Stopped,
}

/// `met` and `measured` are the verifier's; `truth` and `truly_met` are the simulator's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GoalReport {
    pub id: String,
    pub met: bool,
    pub measured: Option<f64>,
    pub truth: Option<f64>,
    pub truly_met: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ActionReport {
    pub id: String,
    pub robot: String,
    pub action_type: String,
    pub status: Status,
    pub revision: u32,
}

/// The truth as a run last reported it, which a replay must arrive at.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reported {
    pub audit: Audit,
    is_final: bool,
}

impl Reported {
    pub fn read(journal: &Journal) -> Result<Option<Self>, Problem> {
        journal.setting(REPORTED_SETTING)
    }
}

impl Report {
    /// The run's own report. The audit taken when the task ended is kept, and stands in every later one.
    pub(crate) fn record(stage: &Stage, audit: Audit, stop_reason: &str) -> Result<Self, Problem> {
        let journal = Journal::open(&stage.workspace.journal_file())?;
        let kept = match Reported::read(&journal)? {
            Some(kept) if kept.is_final => kept,
            _ => Reported {
                audit,
                is_final: journal.task(stage.scenario.name())?.is_some_and(|task| task.state.is_final()),
            },
        };
        journal.set_setting(REPORTED_SETTING, &kept)?;
        Self::gather(stage, kept.audit, stop_reason)
    }

    /// `stop_reason` is given if the task has not ended.
    pub(crate) fn gather(stage: &Stage, audit: Audit, stop_reason: &str) -> Result<Self, Problem> {
        let workspace: &Workspace = &stage.workspace;
        let journal = Journal::open(&workspace.journal_file())?;
        let task = journal.task(stage.scenario.name())?.unwrap_or_else(|| stage.task());
        let checks = journal.verdicts(&task.id)?.pop().map(|verdict| verdict.checks).unwrap_or_default();
        let goals = audit.goals.into_iter().map(|truth| {
            let check = checks.iter().find(|check| check.goal == truth.id);
            let (met, measured) =
                check.map_or((false, None), |check| (check.finding == Finding::Met, check.measured));
            GoalReport { id: truth.id, met, measured, truth: truth.value, truly_met: truth.is_met }
        });
        let actions = journal.actions_after(0)?.into_iter().map(|record| ActionReport {
            revision: record.action.terms.revision.unwrap_or(0),
            id: record.action.id,
            robot: record.robot,
            action_type: record.action.action_type,
            status: record.outcome.status,
        });
        let (verdict, reason) = match task.state {
            TaskState::Succeeded => (RunVerdict::Success, task.reason),
            TaskState::Cancelled => (RunVerdict::Stopped, task.reason),
            TaskState::Failed | TaskState::Rejected => (RunVerdict::Failure, task.reason),
            TaskState::Pending | TaskState::Running => (RunVerdict::Stopped, stop_reason.to_owned()),
        };
        Ok(Self {
            scenario: stage.scenario.name().to_owned(),
            seed: stage.seed,
            perception: stage.scenario.perception(),
            verdict,
            reason,
            revisions: task.revisions,
            sim_seconds: audit.seconds,
            wall_seconds: round(stage.began.elapsed().as_secs_f64(), 2),
            state_hash: audit.state_hash,
            workspace: workspace.root().to_string_lossy().into_owned().into(),
            goals: goals.collect(),
            actions: actions.collect(),
        })
    }

    pub(crate) fn exit(&self) -> Exit {
        match self.verdict {
            RunVerdict::Success => Exit::Done,
            RunVerdict::Failure => Exit::Failed,
            RunVerdict::Stopped => Exit::Stopped,
        }
    }

    pub(crate) fn print(&self, is_json: bool) {
        if is_json {
            return self.print_json(self);
        }
        self.summary(Some(self.wall_seconds)).iter().for_each(|line| output::say(line));
    }

    /// `document` is this report, with whatever its command adds.
    pub(crate) fn print_json(&self, document: &impl Serialize) {
        output::json(document);
        if self.verdict != RunVerdict::Success {
            output::warn(&self.headline());
        }
    }

    fn headline(&self) -> String {
        let verdict = match self.verdict {
            RunVerdict::Success => "success",
            RunVerdict::Failure => "failure",
            RunVerdict::Stopped => "stopped",
        };
        format!("{verdict}: {}", self.reason)
    }

    /// `wall_seconds` is how long the simulation took, if there has just been one.
    pub(crate) fn summary(&self, wall_seconds: Option<f64>) -> Vec<String> {
        let truly_met = self.goals.iter().filter(|goal| goal.truly_met).count();
        let truth = format!("by the simulator's truth, {truly_met} of {} goals are met", self.goals.len());
        let revisions = if self.revisions == 1 { "revision" } else { "revisions" };
        let took = wall_seconds.map(|seconds| format!(" in {seconds:.1} s")).unwrap_or_default();
        let counts = format!(
            "{} {revisions}, {} actions, {:.0} s simulated{took}",
            self.revisions,
            self.actions.len(),
            self.sim_seconds
        );
        let is_audited = !self.state_hash.is_empty();
        let workspace = format!("workspace: {}", self.workspace.display());
        let perception = format!("perception: {}", self.perception.as_str());
        let simulated = [truth, perception].into_iter().filter(|_| is_audited);
        [self.headline()].into_iter().chain(simulated).chain([counts, workspace]).collect()
    }
}

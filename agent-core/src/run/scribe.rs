//! What a task leaves for people to read: the transcript, TASK.md, SESSIONS.md and LESSONS.md.
//!
//! The journal must take what it is given. A Markdown file that somebody has broken is left as it is,
//! and does not hold up the task.

use phy_workspaces::action::{Outcome, Parameters};
use phy_workspaces::files::lessons::{self, Lesson, Source};
use phy_workspaces::files::{sessions, task};
use phy_workspaces::journal::Journal;
use phy_workspaces::task::{Remark, Step, Task, Tone, Verdict};
use phy_workspaces::{Problem, Workspace, store};

/// A step, with the id that its action got when it was queued.
#[derive(Clone)]
pub(super) struct Progress {
    pub step: Step,
    pub id: Option<String>,
    pub outcome: Outcome,
}

impl Progress {
    /// Queued or running.
    pub fn is_out(&self) -> bool {
        self.id.is_some() && !self.outcome.status.is_final()
    }
}

pub(super) struct Scribe<'a> {
    workspace: &'a Workspace,
    journal: &'a Journal,
    /// The driver's clock.
    pub seconds: f64,
    pub plan: Vec<Progress>,
}

impl<'a> Scribe<'a> {
    pub fn new(workspace: &'a Workspace, journal: &'a Journal) -> Self {
        Self { workspace, journal, seconds: 0.0, plan: Vec::new() }
    }

    pub fn say(&self, speaker: &str, tone: Tone, text: String) -> Result<(), Problem> {
        tracing::info!(speaker, ?text);
        self.journal.add_remark(&Remark { seconds: self.seconds, speaker: speaker.to_owned(), text, tone })
    }

    pub fn save(&self, task: &Task) -> Result<(), Problem> {
        self.journal.save_task(task)?;
        warn_of(sessions::publish(&self.workspace.sessions_file(), task));
        Ok(())
    }

    pub fn learn(
        &self,
        task: &Task,
        source: Source,
        (subject, parameters): (&str, &Parameters),
        reasoning: &str,
        reason: &str,
    ) {
        let [task, subject, reasoning, reason] =
            [task.id.as_str(), subject, reasoning, reason].map(str::to_owned);
        let lesson = Lesson { task, source, subject, parameters: parameters.clone(), reasoning, reason };
        warn_of(lessons::append(&self.workspace.lessons_file(), &lesson));
    }

    pub fn show_task(&self, task: &Task, verdict: Option<&Verdict>) {
        let name = |(index, progress): (usize, &Progress)| {
            progress.id.clone().unwrap_or_else(|| format!("step {}", index + 1))
        };
        let names: Vec<String> = self.plan.iter().enumerate().map(name).collect();
        let rows = self.plan.iter().zip(&names).map(|(Progress { step, outcome, .. }, id)| task::Row {
            step,
            id,
            needs: step.needs.iter().map(|&need| names[need].as_str()).collect(),
            outcome,
        });
        let checks = verdict.map_or(&[][..], |verdict| &verdict.checks);
        warn_of(store::write(&self.workspace.task_file(), &task::render(task, checks, rows)));
    }
}

fn warn_of(written: Result<(), Problem>) {
    if let Err(problem) = written {
        tracing::warn!(%problem);
    }
}

//! What a task leaves for people to read: the transcript, TASK.md, SESSIONS.md and LESSONS.md.
//!
//! The journal must take what it is given. A Markdown file that somebody has broken is left as it is,
//! and does not hold up the task.

use phy_workspaces::action::{Outcome, Parameters, Status};
use phy_workspaces::chronicle::Entry;
use phy_workspaces::files::lessons::{self, Lesson, Source};
use phy_workspaces::files::{sessions, task};
use phy_workspaces::journal::Journal;
use phy_workspaces::task::{Remark, Step, Task, Tone, Verdict};
use phy_workspaces::{Problem, Workspace};

use crate::planner::Plan;
use crate::request::TaskRequest;

/// A step, with the id that its action got when it was queued.
#[derive(Clone, PartialEq)]
pub(crate) struct Progress {
    pub step: Step,
    pub id: Option<String>,
    /// What the critic found.
    pub review: Option<String>,
    pub outcome: Outcome,
}

impl Progress {
    pub fn new(step: Step) -> Self {
        Self { step, id: None, review: None, outcome: Outcome::new(Status::Pending, "") }
    }

    /// Queued or running.
    pub fn is_out(&self) -> bool {
        self.id.is_some() && !self.outcome.status.is_final()
    }
}

pub(crate) struct Scribe<'a> {
    pub workspace: &'a Workspace,
    journal: &'a Journal,
    /// The driver's clock.
    pub seconds: f64,
    pub plan: Vec<Progress>,
    /// The plan's number in the chronicle.
    plan_number: u64,
}

impl<'a> Scribe<'a> {
    pub fn new(workspace: &'a Workspace, journal: &'a Journal) -> Self {
        Self { workspace, journal, seconds: 0.0, plan: Vec::new(), plan_number: 0 }
    }

    pub fn say(&self, speaker: &str, tone: Tone, text: String) -> Result<(), Problem> {
        tracing::info!(speaker, ?text);
        self.journal.add_remark(&Remark { seconds: self.seconds, speaker: speaker.to_owned(), text, tone })
    }

    pub fn save(&self, task: &Task) -> Result<(), Problem> {
        self.save_judged(task, None)
    }

    pub fn save_judged(&self, task: &Task, verdict: Option<(&Task, &Verdict)>) -> Result<(), Problem> {
        self.record(task, verdict)?;
        warn_of(sessions::publish(&self.workspace.sessions_file(), task));
        Ok(())
    }

    /// In the journal alone. A verdict commits with the revision that it causes, so that a crash neither loses one nor
    /// counts it twice.
    pub fn record(&self, task: &Task, verdict: Option<(&Task, &Verdict)>) -> Result<(), Problem> {
        self.journal.transaction(|| {
            if let Some((judged, verdict)) = verdict {
                self.journal.add_verdict(judged, verdict)?;
                self.tell(Entry::Verdict { task: task.id.clone(), verdict: verdict.clone() })?;
            }
            self.tell(Entry::Task { task: task.clone() })?;
            self.journal.save_task(task)
        })
    }

    fn tell(&self, entry: Entry) -> Result<u64, Problem> {
        self.journal.add_entry(self.seconds, &entry)
    }

    pub fn begin_plan(&mut self, task: &Task, plan: &Plan) -> Result<(), Problem> {
        let (reason, steps, is_search) = (plan.notes.join("; "), plan.steps.clone(), plan.is_search);
        self.plan = steps.iter().cloned().map(Progress::new).collect();
        self.plan_number = self.journal.transaction(|| {
            self.journal.add_plan(task, &reason, &steps)?;
            self.tell(Entry::Plan {
                task: task.id.clone(),
                revision: task.revisions,
                reason,
                is_search,
                steps,
            })
        })?;
        Ok(())
    }

    pub fn note_progress(&mut self, steps: &[Progress]) -> Result<(), Problem> {
        let mut changed = steps.iter().enumerate().filter(|(index, now)| self.plan.get(*index) != Some(now));
        self.journal.transaction(|| {
            changed.try_for_each(|(index, progress)| {
                let Progress { id, review, outcome, .. } = progress.clone();
                self.tell(Entry::Step { plan: self.plan_number, index, id, review, outcome }).map(drop)
            })
        })?;
        self.plan = steps.to_vec();
        Ok(())
    }

    /// Whether the task's session has been cancelled, or its request has ended.
    pub fn is_withdrawn(&self, task: &Task) -> bool {
        if let Ok(Some(mut request)) = TaskRequest::read(self.journal, &task.id)
            && let Some(why) = request.end_reason(self.workspace)
        {
            // A gateway that comes back is to tell why.
            warn_of(request.cancel(self.journal, why));
            return true;
        }
        sessions::is_withdrawn(&self.workspace.sessions_file(), &task.id)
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
        warn_of(match lessons::append(&self.workspace.lessons_file(), &lesson) {
            Ok(()) => self.tell(Entry::Lesson).map(drop),
            Err(problem) => {
                let Lesson { subject, reason, .. } = lesson;
                self.say(
                    "agent",
                    Tone::Bad,
                    format!("this lesson is not kept ({problem}): {subject}: {reason}"),
                )
            }
        });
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
        warn_of(task::publish(&self.workspace.task_file(), &task::render(task, checks, rows)));
    }
}

fn warn_of(written: Result<(), Problem>) {
    if let Err(problem) = written {
        tracing::warn!(%problem);
    }
}

//! The agent as a service: one lease for a workspace, and SESSIONS.md as its inbox.

use std::time::Duration;

use phy_workspaces::control::{Halt, Request, means_stop};
use phy_workspaces::files::{lessons, sessions, targets, task};
use phy_workspaces::journal::Journal;
use phy_workspaces::store::{self, Lease};
use phy_workspaces::task::{Task, TaskState};
use phy_workspaces::{Problem, Workspace};

use crate::compile;
use crate::request::{TaskRequest, while_watched};
use crate::run::{Reviewer, Run, Scribe};
use crate::scope::{self, ScopedLink};
use crate::{AgentError, Link, Mind};
use phy_workspaces::files::sessions::{Claim, Conclusion, Owner, Session, Stage};
use phy_workspaces::runtime::results::{self, Artifacts};
use phy_workspaces::runtime::{Catalog, Findings};
use serde_json::{Value, json};

const LEASE_PATIENCE: Duration = Duration::from_millis(500);

pub struct Agent {
    workspace: Workspace,
    journal: Journal,
    link: ScopedLink,
    mind: Option<Mind>,
    lease: Option<Lease>,
}

impl Agent {
    /// Takes the workspace's lease, or says who has it.
    pub fn open(workspace: &Workspace, link: Box<dyn Link>) -> Result<Self, Problem> {
        let lease = Lease::take(&workspace.agent_lease_file(), "agent", None, LEASE_PATIENCE)?;
        Ok(Self {
            workspace: workspace.clone(),
            journal: Journal::open(&workspace.journal_file())?,
            link: ScopedLink { link, scope: None },
            mind: None,
            lease: Some(lease),
        })
    }

    /// With a model, which then gets every task. Without, the built-in planner does.
    #[must_use]
    pub fn with_mind(self, mind: Option<Mind>) -> Self {
        Self { mind, ..self }
    }

    /// Gives up the lease, and keeps the model for the next agent.
    pub fn into_mind(self) -> Option<Mind> {
        self.mind
    }

    /// Asks the agent that is hosted elsewhere to stand aside after its task, for as long as the claim is kept.
    pub fn claim_turn(workspace: &Workspace) -> Result<Lease, Problem> {
        Lease::take(&claim_file(workspace), "the agent's next turn", None, Duration::ZERO)
    }

    pub fn is_turn_claimed(&self) -> bool {
        Lease::is_held(&claim_file(&self.workspace))
    }

    /// Gives up the lease until the claim has ended. Time must have been released.
    pub fn stand_aside(&mut self) -> Result<(), Problem> {
        self.lease = None;
        while self.lease.is_none() {
            std::thread::sleep(LEASE_PATIENCE / 10);
            match (!self.is_turn_claimed())
                .then(|| Lease::take(&self.workspace.agent_lease_file(), "agent", None, Duration::ZERO))
            {
                Some(Err(problem)) if problem.is_storage => return Err(problem),
                taken => self.lease = taken.and_then(Result::ok),
            }
        }
        Ok(())
    }

    pub fn is_hosted(workspace: &Workspace) -> bool {
        Lease::is_held(&workspace.agent_lease_file())
    }

    /// Writes those of the agent's files that a workspace does not have yet.
    pub fn install_files(workspace: &Workspace, is_simulated: bool) -> Result<(), Problem> {
        store::write_if_missing(&workspace.task_file(), task::IDLE)?;
        store::write_if_missing(&workspace.lessons_file(), lessons::TEMPLATE)?;
        store::write_if_missing(&workspace.sessions_file(), &sessions::template())?;
        targets::install(workspace, is_simulated)
    }

    /// The task that was under way, or else the session whose turn has come, which it claims.
    pub fn next_task(&self) -> Result<Option<Task>, Problem> {
        if let Some(task) = self.journal.running_task()? {
            return Ok(Some(task));
        }
        match self.claim_next() {
            // A file that is being edited starts nothing, and the console shows what is wrong with it.
            Err(problem) if !problem.is_storage => Ok(None),
            claimed => claimed,
        }
    }

    fn claim_next(&self) -> Result<Option<Task>, Problem> {
        let (path, catalog) =
            (self.workspace.sessions_file(), Catalog::read(&self.workspace).unwrap_or_default());
        let task_of =
            |entry: &Session| Task::new(&entry.id, &entry.description, entry.goals.clone(), entry.priority);
        let is_own = |entry: &Session| catalog.is_agents(&entry.skill);
        let entries = sessions::read(&path)?;
        for entry in entries.iter().filter(|entry| is_own(entry) && !entry.stage.is_final()) {
            match self.journal.task(&entry.id)? {
                // A stale copy of the file does not make a finished task run again.
                Some(finished) => sessions::publish(&path, &finished)?,
                None if entry.stage == Stage::Claimed => return Ok(Some(task_of(entry))),
                None if entry.stage == Stage::Cancelling => {
                    Claim::inherit(&path, entry).conclude(&Conclusion::new(Stage::Cancelled))?
                }
                None => {}
            }
        }
        if !entries.iter().any(|entry| is_own(entry) && entry.stage == Stage::Pending) {
            return Ok(None);
        }
        let has_supervisor = Lease::is_held(&self.workspace.supervisor_lease_file());
        let owner = |entry: &Session| match (is_own(entry), entry.stage) {
            (true, Stage::Pending) => Owner::Asker,
            (false, _) if has_supervisor && self.workspace.robot(catalog.robot(&entry.target)).is_ok() => {
                Owner::Other
            }
            _ => Owner::Nobody,
        };
        Ok(Claim::take(&path, |schedule| schedule.next(owner))?.map(|claim| task_of(&claim.entry)))
    }

    /// Takes a task to its end, or resumes the one with its id. Simulated time stays held until `release`.
    pub fn run(&mut self, task: Task) -> Result<Task, AgentError> {
        let mut task = self.journal.task_to_resume(&task.id)?.unwrap_or(task);
        if task.state.is_final() {
            return Ok(task);
        }
        // The watchdog looks for these too, and whichever comes first obeys.
        if task.goals.is_empty() && means_stop(&task.instruction) {
            let confirmation = Halt::tell(&self.workspace, "an instruction in SESSIONS.md").finish();
            (task.state, task.reason) =
                (TaskState::Rejected, format!("it is a stop and no task: {confirmation}"));
            Scribe::new(&self.workspace, &self.journal).save(&task)?;
            return Ok(task);
        }
        let Some(mut request) = TaskRequest::read(&self.journal, &task.id)? else {
            return self.conduct(task, true);
        };
        if let Some(why) = request.end_reason(&self.workspace) {
            request.cancel(&self.journal, why)?;
            task.cancel();
            Scribe::new(&self.workspace, &self.journal).save(&task)?;
            return Ok(task);
        }
        let first = self.journal.remark_count()?;
        request
            .update(&self.journal, |request| request.first_remark = request.first_remark.or(Some(first)))?;
        let (workspace, may_use_model) = (self.workspace.clone(), !request.origin.is_for_planner);
        let task = while_watched(&workspace, &request.id, || self.conduct(task, may_use_model))??;
        let last = self.journal.remark_count()?;
        request.update(&self.journal, |request| request.last_remark = Some(last))?;
        Ok(task)
    }

    fn conduct(&mut self, mut task: Task, may_use_model: bool) -> Result<Task, AgentError> {
        let path = self.workspace.sessions_file();
        let entry = sessions::read(&path).unwrap_or_default().into_iter().find(|entry| entry.id == task.id);
        self.link.scope = None;
        if let Some(entry) =
            entry.as_ref().filter(|entry| entry.target != targets::TARGET || !entry.is_for_agent())
        {
            let (catalog, mut findings) =
                (Catalog::read(&self.workspace).map_err(|problem| problem.to_string()), Findings::of(entry));
            let catalog = catalog
                .map_err(|why| findings.add("SCHEMA_VALIDATION", "catalog", "sound files", why, "mend them"))
                .unwrap_or_default();
            // A task that is resumed keeps its own, whatever has become of its entry.
            task.scope = task.scope.or(scope::of(entry, &catalog, &self.link.profiles()?, &mut findings));
            if let Some(refusal) = findings.refusal() {
                (task.state, task.reason) =
                    (TaskState::Rejected, refusal.error_message.clone().unwrap_or_default());
                Scribe::new(&self.workspace, &self.journal).record(&task, None)?;
                return Ok(self.leave_results(entry, task, Some(refusal)));
            }
        }
        self.link.scope.clone_from(&task.scope);
        let mind =
            self.mind.as_ref().filter(|_| may_use_model && compile::asked_for(&task.instruction).is_none());
        let run = Run::begin(
            &self.workspace,
            &self.journal,
            &mut self.link,
            task,
            mind.map(|mind| mind as &dyn Reviewer),
        )?;
        let task = match mind {
            Some(mind) => mind.conduct(run),
            None => run.finish(),
        }?;
        Ok(match entry.filter(|_| self.link.scope.is_some()) {
            Some(entry) => self.leave_results(&entry, task, None),
            None => task,
        })
    }

    /// A session on a target leaves what the supervisor's sessions leave. The journal has the task either way.
    fn leave_results(&self, entry: &Session, task: Task, refusal: Option<Conclusion>) -> Task {
        let write = || {
            let stage = Stage::from_word(task.state.as_str());
            let mut conclusion = refusal.clone().unwrap_or_else(|| Conclusion::new(stage));
            if refusal.is_none() {
                let (artifacts, verdicts) =
                    (Artifacts::create(&self.workspace, &task.id)?, self.journal.verdicts(&task.id)?);
                conclusion.error_message = (!conclusion.success).then(|| task.reason.clone());
                conclusion.artifact_dir = Some(artifacts.name.clone());
                artifacts.write_episode(entry, &conclusion, &Value::Null, json!({"verdicts": verdicts}))?;
                results::log(&self.workspace, entry, &conclusion)?;
            }
            Claim::inherit(&self.workspace.sessions_file(), entry)
                .restore(entry.claim_token.as_deref().unwrap_or_default(), &conclusion)
        };
        if let Err(problem) = write() {
            tracing::warn!(%problem);
        }
        task
    }

    /// Lets time run free until the next task.
    pub fn release(&mut self) -> Result<(), AgentError> {
        self.link.send(Request::Detach)?;
        self.link.receive().map(drop)
    }
}

fn claim_file(workspace: &Workspace) -> std::path::PathBuf {
    workspace.shared().join(".agent-turn.lock")
}

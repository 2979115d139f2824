//! The agent as a service: one lease for a workspace, and SESSIONS.md as its inbox.

use std::time::Duration;

use phy_workspaces::control::Request;
use phy_workspaces::files::{lessons, sessions, targets, task};
use phy_workspaces::journal::Journal;
use phy_workspaces::store::{self, Lease};
use phy_workspaces::task::{Task, TaskState};
use phy_workspaces::{Problem, Workspace};

use crate::run::Run;
use crate::{AgentError, Link, Mind};

const LEASE_PATIENCE: Duration = Duration::from_millis(500);

pub struct Agent {
    workspace: Workspace,
    journal: Journal,
    link: Box<dyn Link>,
    mind: Option<Mind>,
    lease: Option<Lease>,
}

impl Agent {
    /// Takes the workspace's lease, or says who has it.
    pub fn open(workspace: &Workspace, link: Box<dyn Link>) -> Result<Self, Problem> {
        let lease = Lease::take(&lease_file(workspace), "agent", None, LEASE_PATIENCE)?;
        Ok(Self {
            workspace: workspace.clone(),
            journal: Journal::open(&workspace.journal_file())?,
            link,
            mind: None,
            lease: Some(lease),
        })
    }

    /// With a model, which then gets every task. Without, the built-in planner does.
    #[must_use]
    pub fn with_mind(self, mind: Option<Mind>) -> Self {
        Self { mind, ..self }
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
                .then(|| Lease::take(&lease_file(&self.workspace), "agent", None, Duration::ZERO))
            {
                Some(Err(problem)) if problem.is_storage => return Err(problem),
                taken => self.lease = taken.and_then(Result::ok),
            }
        }
        Ok(())
    }

    pub fn is_hosted(workspace: &Workspace) -> bool {
        Lease::is_held(&lease_file(workspace))
    }

    /// Writes those of the agent's files that a workspace does not have yet.
    pub fn install_files(workspace: &Workspace, is_simulated: bool) -> Result<(), Problem> {
        store::write_if_missing(&workspace.task_file(), task::IDLE)?;
        store::write_if_missing(&workspace.lessons_file(), lessons::TEMPLATE)?;
        store::write_if_missing(&workspace.sessions_file(), &sessions::template())?;
        targets::install(workspace, is_simulated)
    }

    /// The task that was under way, or else the waiting session of the highest priority, oldest first.
    pub fn next_task(&self) -> Result<Option<Task>, Problem> {
        let known = self.journal.tasks()?;
        if let Some(task) = known.iter().find(|task| task.state == TaskState::Running) {
            return Ok(Some(task.clone()));
        }
        let inbox = match sessions::read(&self.workspace.sessions_file()) {
            // A file that is being edited starts nothing, and the console shows what is wrong with it.
            Err(problem) if !problem.is_storage => return Ok(None),
            other => other?,
        };
        let mut waiting = Vec::new();
        for session in inbox.into_iter().filter(|session| session.is_for_agent() && !session.is_over()) {
            match known.iter().find(|task| task.id == session.id) {
                // A stale copy of the file does not make a finished task run again.
                Some(finished) => sessions::publish(&self.workspace.sessions_file(), finished)?,
                None if session.status == "pending" => waiting.push(session),
                None => {}
            }
        }
        let first = waiting.into_iter().min_by_key(|session| session.priority);
        Ok(first.map(|session| Task::new(&session.id, &session.description, session.goals, session.priority)))
    }

    /// Takes a task to its end, or resumes the one with its id. Simulated time stays held until `release`.
    pub fn run(&mut self, task: Task) -> Result<Task, AgentError> {
        let task = self.journal.task(&task.id)?.unwrap_or(task);
        if task.state.is_final() {
            return Ok(task);
        }
        let run = Run::begin(&self.workspace, &self.journal, self.link.as_mut(), task, self.mind.as_ref())?;
        match &self.mind {
            Some(mind) => mind.conduct(run),
            None => run.finish(),
        }
    }

    /// Lets time run free until the next task.
    pub fn release(&mut self) -> Result<(), AgentError> {
        self.link.send(Request::Detach)?;
        self.link.receive().map(drop)
    }
}

fn lease_file(workspace: &Workspace) -> std::path::PathBuf {
    workspace.shared().join(".agent.lock")
}

fn claim_file(workspace: &Workspace) -> std::path::PathBuf {
    workspace.shared().join(".agent-turn.lock")
}

//! The agent's link in a campaign. It notes the truth at the first verdict, and tells the agent nothing of it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use phy_agent_core::{AgentError, Batch, Link};
use phy_watchdog::Watchdog;
use phy_workspaces::Problem;
use phy_workspaces::control::{LinkError, Reply, Request};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::Task;

use crate::DirectLink;
use crate::host::Stage;

#[derive(Default)]
pub(super) struct Notes {
    /// Set only if the agent went on after its first verdict.
    pub was_met_at_first_verdict: OnceLock<bool>,
    /// The episode is over, so the agent's next call fails.
    pub is_dismissed: AtomicBool,
}

pub(super) struct Witness {
    link: DirectLink,
    auditor: DirectLink,
    journal: Journal,
    task: Task,
    notes: Arc<Notes>,
}

impl Witness {
    pub fn new(watchdog: &Watchdog, stage: &Stage, notes: Arc<Notes>) -> Result<Self, Problem> {
        let journal = Journal::open(&stage.workspace.journal_file())?;
        let (link, auditor) = (DirectLink::new(watchdog), DirectLink::new(watchdog));
        Ok(Self { link, auditor, journal, task: stage.task(), notes })
    }
}

impl Link for Witness {
    fn send(&mut self, request: Request) -> Result<(), AgentError> {
        if self.notes.is_dismissed.load(Ordering::SeqCst) {
            return Err(LinkError::Closed.into());
        }
        self.link.send(request)
    }

    fn receive(&mut self) -> Result<Reply, AgentError> {
        self.link.receive()
    }

    /// Time has been held since the verdict, so the world is still as it was judged.
    fn queue(&mut self, batch: Batch) -> Result<(), AgentError> {
        let noted = &self.notes.was_met_at_first_verdict;
        if noted.get().is_none() && !self.journal.verdicts(&self.task.id)?.is_empty() {
            let audit = self.auditor.audit(&self.task.goals)?;
            noted.get_or_init(|| audit.goals.iter().all(|goal| goal.is_met));
        }
        self.link.queue(batch)
    }

    fn profiles(&mut self) -> Result<Vec<Profile>, AgentError> {
        self.link.profiles()
    }

    fn scene(&mut self) -> Result<Scene, AgentError> {
        self.link.scene()
    }
}

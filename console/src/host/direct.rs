//! Agent and watchdog inside one process: the same gate and lockstep, with no queue files and no pictures.

use std::path::Path;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use phy_agent_core::{Agent, AgentError, Batch, Link};
use phy_sim::{Scenario, Simulator};
use phy_watchdog::{Connection, Ingress, Settings, Watchdog};
use phy_workspaces::control::{Audit, LinkError, Reply, Request, Speed};
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;

use super::Stage;
use crate::Report;

pub struct DirectLink {
    connection: Connection,
    replies: Receiver<Reply>,
}

impl DirectLink {
    pub fn new(watchdog: &Watchdog) -> Self {
        let (connection, replies) = watchdog.connect();
        Self { connection, replies }
    }

    pub(crate) fn call(&mut self, request: Request) -> Result<Reply, AgentError> {
        self.send(request)?;
        self.receive()
    }

    /// The source of the stop, or `None` if all is over before there is one.
    fn await_stop(&mut self, is_over: impl Fn() -> bool) -> Result<Option<String>, AgentError> {
        while !is_over() {
            if let Reply::Status(status) = self.call(Request::Status)?
                && let Some(stop) = status.stop.filter(|stop| status.estop && stop.confirmed)
            {
                return Ok(Some(stop.source));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    }

    /// Refused on the link of an agent.
    pub(crate) fn audit(&mut self, goals: &[Goal]) -> Result<Audit, AgentError> {
        match self.call(Request::Audit { goals: goals.to_vec() })? {
            Reply::Audit(audit) => Ok(audit),
            other => Err(LinkError::Garbled(format!("{other:?}")).into()),
        }
    }
}

impl Link for DirectLink {
    fn send(&mut self, request: Request) -> Result<(), AgentError> {
        self.connection.send(request);
        Ok(())
    }

    fn receive(&mut self) -> Result<Reply, AgentError> {
        match self.connection.next_reply(&self.replies).ok_or(LinkError::Closed)? {
            Reply::Refused { reason } => Err(LinkError::Refused(reason).into()),
            reply => Ok(reply),
        }
    }

    fn queue(&mut self, batch: Batch) -> Result<(), AgentError> {
        batch
            .into_iter()
            .try_for_each(|(robot, action)| self.send(Request::Submit { robot, action: Box::new(action) }))
    }

    fn profiles(&mut self) -> Result<Vec<Profile>, AgentError> {
        Ok(self.connection.profiles().to_vec())
    }

    fn scene(&mut self) -> Result<Scene, AgentError> {
        Ok(self.connection.scene())
    }
}

/// Plays a scenario at full speed, keeping its journal in `folder`. A stop ends it, since nobody is there to reset one.
pub fn run_episode(scenario: &Scenario, seed: u64, folder: &Path) -> Result<Report, AgentError> {
    let stage = Stage::prepare(scenario.clone(), Some(seed), Some(folder))?;
    let mut settings = Settings::new(Ingress::InProcess, Speed::Max);
    (settings.await_agent, settings.records_motion) = (true, true);
    let watchdog =
        Watchdog::start(&stage.workspace, vec![Box::new(Simulator::new(scenario, seed))], &settings)?;
    let mut agent = Agent::open(&stage.workspace, Box::new(DirectLink::new(&watchdog)))?;
    let mut link = DirectLink::new(&watchdog);
    let (audit, why) = std::thread::scope(|scope| {
        let work = scope.spawn(|| agent.run(stage.task()));
        let stop = link.await_stop(|| work.is_finished());
        let audit = link.audit(scenario.goals());
        link.send(Request::Shutdown)?;
        let ended = work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let why = stop?.map_or_else(|| ended.map(|_| String::new()), Ok)?;
        Ok::<_, AgentError>((audit?, why))
    })?;
    Ok(Report::record(&stage, audit, &why)?)
}

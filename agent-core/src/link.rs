//! How the agent reaches the watchdog.

use std::path::Path;
use std::time::Duration;

use phy_workspaces::action::Action;
use phy_workspaces::control::{Client, LinkError, Reply, Request, Settled, Status};
use phy_workspaces::files::embodied;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::{Problem, Workspace, text};

use crate::AgentError;

/// Actions, each with its robot.
pub type Batch = Vec<(String, Action)>;

/// A way to the watchdog. Whichever it is, actions pass the same gate and time keeps the same lockstep.
pub trait Link: Send {
    fn send(&mut self, request: Request) -> Result<(), AgentError>;

    /// Waits for as long as it takes: the robots may be paused.
    fn receive(&mut self) -> Result<Reply, AgentError>;

    /// Puts actions where the watchdog will find them.
    fn queue(&mut self, batch: Batch) -> Result<(), AgentError>;

    fn profiles(&mut self) -> Result<Vec<Profile>, AgentError>;

    /// The scene as of the last `Settled`.
    fn scene(&mut self) -> Result<Scene, AgentError>;
}

impl dyn Link {
    /// Sends a request whose answer is the agent's next turn.
    pub(crate) fn await_turn(&mut self, request: Request) -> Result<Settled, AgentError> {
        self.send(request)?;
        loop {
            if let Reply::Settled(settled) = self.receive()? {
                return Ok(settled);
            }
        }
    }
}

/// The link of a workspace: ACTION.md one way, EMBODIED.md and ENVIRONMENT.md the other, and the socket for lockstep.
pub struct FileLink {
    workspace: Workspace,
    client: Client,
}

impl FileLink {
    pub fn connect(workspace: &Workspace, socket: &Path) -> Result<Self, AgentError> {
        let client = Client::connect(socket)?;
        client.set_patience(None)?;
        Ok(Self { workspace: workspace.clone(), client })
    }

    /// A second handle on its connection, with which another thread can hang up.
    pub fn hang_up_handle(&self) -> Result<Client, LinkError> {
        self.client.split()
    }
}

impl Link for FileLink {
    fn send(&mut self, request: Request) -> Result<(), AgentError> {
        Ok(self.client.send(&request)?)
    }

    fn receive(&mut self) -> Result<Reply, AgentError> {
        Ok(self.client.receive()?)
    }

    fn queue(&mut self, batch: Batch) -> Result<(), AgentError> {
        for robot in self.workspace.robots() {
            let mut own: Vec<Action> =
                batch.iter().filter(|(id, _)| *id == robot.id).map(|(_, action)| action.clone()).collect();
            if self.workspace.is_fleet() {
                own.iter_mut().for_each(|action| {
                    drop(action.parameters.shift_insert(0, "robot_id".into(), robot.id.as_str().into()))
                });
            }
            match (!own.is_empty()).then(|| QueueFile::of(robot).append(own)) {
                Some(Err(problem)) if problem.is_storage => return Err(problem.into()),
                // The watchdog holds time until the file is mended, and then reports these actions as lost.
                Some(Err(problem)) => tracing::warn!(%problem),
                _ => {}
            }
        }
        Ok(())
    }

    fn profiles(&mut self) -> Result<Vec<Profile>, AgentError> {
        Ok(served_profiles(&self.workspace, &self.client.status()?)?)
    }

    fn scene(&mut self) -> Result<Scene, AgentError> {
        loop {
            match Environment::read(&self.workspace.environment_file()) {
                Ok(environment) => return Ok(environment.scene()),
                Err(problem) if problem.is_storage => return Err(problem.into()),
                // Somebody is editing it, and time is held meanwhile.
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
            self.client
                .status()
                .map(drop)
                .or_else(|error| if matches!(error, LinkError::Closed) { Err(error) } else { Ok(()) })?;
        }
    }
}

/// The profiles of the robots that a watchdog serves.
pub fn served_profiles(workspace: &Workspace, status: &Status) -> Result<Vec<Profile>, Problem> {
    let read = |id: &str| {
        let path = workspace.robot(id)?.embodied_file();
        let declared = embodied::parse(&text::read(&path)?.unwrap_or_default());
        let missing =
            || Problem::new("the profile is missing").remedy("start the watchdog again, which writes it");
        declared
            .and_then(|embodied| embodied.profile.ok_or_else(missing))
            .map_err(|problem| problem.in_file(&path))
    };
    status.robots.iter().map(|robot| read(&robot.id)).collect()
}

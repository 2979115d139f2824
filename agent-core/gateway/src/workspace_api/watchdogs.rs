//! The watchdogs of a workspace, as they come and go.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use phy_agent_core::served_profiles;
use phy_workspaces::control::{Client, LinkError, Reply, Status, Steer};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::{RobotFolder, Workspace};

use crate::locked;

const LOOK_PERIOD: Duration = Duration::from_millis(200);
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Watchdogs {
    looked: Option<Instant>,
    watchdogs: Vec<Arc<WatchdogHandle>>,
}

pub(super) struct WatchdogHandle {
    socket: PathBuf,
    robot: RobotFolder,
    pub profiles: Vec<Profile>,
    idle: Mutex<Vec<Client>>,
    /// When this ends, the watchdog cancels every action that came by it.
    lease: Mutex<Option<Client>>,
}

impl Watchdogs {
    pub fn watchdogs(&mut self, workspace: impl FnOnce() -> Workspace) -> Vec<Arc<WatchdogHandle>> {
        if self.watchdogs.is_empty() || self.looked.is_none_or(|looked| looked.elapsed() > LOOK_PERIOD) {
            let workspace = workspace();
            let find = |socket: &PathBuf| match self.watchdogs.iter().find(|known| known.socket == *socket) {
                Some(known) => known.is_alive().then(|| Arc::clone(known)),
                None => WatchdogHandle::meet(&workspace, socket).map(Arc::new),
            };
            // While a deleted lease is being restored, letting go of its watchdog would end the leases of its actions.
            if workspace.unreachable_robot().is_none() {
                self.watchdogs = workspace.sockets().iter().filter_map(find).collect();
            }
            self.looked = Some(Instant::now());
        }
        self.watchdogs.clone()
    }
}

fn connect(socket: &Path) -> Result<Client, LinkError> {
    let client = Client::connect(socket)?;
    client.set_patience(Some(TIMEOUT)).map(|()| client)
}

/// After anything but an answer, the next reply on a connection could be for either request.
fn is_in_step<T>(answer: &Result<T, LinkError>) -> bool {
    matches!(answer, Ok(_) | Err(LinkError::Refused(_)))
}

impl WatchdogHandle {
    fn meet(workspace: &Workspace, socket: &Path) -> Option<Self> {
        let mut client = connect(socket).ok()?;
        let profiles = served_profiles(workspace, &client.status().ok()?).ok()?;
        let robot = workspace.robot(&profiles.first()?.id).ok()?.clone();
        let (idle, lease) = (Mutex::new(vec![client]), Mutex::default());
        Some(Self { socket: socket.to_owned(), robot, profiles, idle, lease })
    }

    pub fn is_alive(&self) -> bool {
        self.robot.is_served()
    }

    pub fn profile(&self, robot: &str) -> Option<&Profile> {
        self.profiles.iter().find(|profile| profile.id == robot)
    }

    pub fn ask<T>(&self, talk: impl FnOnce(&mut Client) -> Result<T, LinkError>) -> Result<T, LinkError> {
        let idle = locked(&self.idle).pop();
        let mut client = idle.map_or_else(|| connect(&self.socket), Ok)?;
        let answer = talk(&mut client);
        locked(&self.idle).extend(is_in_step(&answer).then_some(client));
        answer
    }

    pub fn status(&self) -> Result<Status, LinkError> {
        self.ask(Client::status)
    }

    pub fn scene(&self) -> Result<Scene, LinkError> {
        self.ask(|client| match client.steer(&Steer::Scene).and_then(|()| client.receive())? {
            Reply::Scene(scene) => Ok(*scene),
            other => Err(LinkError::Garbled(format!("{other:?}"))),
        })
    }

    pub fn frame(&self, robot: &str) -> Result<Option<String>, LinkError> {
        let steer = Steer::Frame { robot: robot.to_owned() };
        self.ask(|client| match client.steer(&steer).and_then(|()| client.receive())? {
            Reply::Frame { png_base64 } => Ok(png_base64),
            other => Err(LinkError::Garbled(format!("{other:?}"))),
        })
    }

    pub fn lease(&self, steer: &Steer) -> Result<(), LinkError> {
        let mut lease = locked(&self.lease);
        let mut client = lease.take().map_or_else(|| Client::connect(&self.socket), Ok)?;
        let answer = client.steer(steer).and_then(|()| client.receive()).map(drop);
        *lease = is_in_step(&answer).then_some(client);
        answer
    }
}

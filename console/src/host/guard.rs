//! A watchdog that has stayed to guard the heat of arms that hold: finding one, leaving one, and taking over from it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use phy_watchdog::hardware::RobotFile;
use phy_workspaces::Workspace;
use phy_workspaces::control::{self, Client, Request};

use super::{Fleet, WatchdogProcess};
use crate::exit::Failure;
use crate::output;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);
const CLOSING_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Guard {
    pub client: Client,
    root: PathBuf,
    files: Vec<String>,
    /// The id and the robot file of each arm that has torque.
    holding: Vec<(String, String)>,
}

/// A robot file's name, the same from any working folder.
pub(crate) fn full_name(file: &RobotFile) -> String {
    file.path().canonicalize().as_deref().unwrap_or(file.path()).to_string_lossy().into_owned()
}

impl Guard {
    /// `None` unless the watchdog behind this socket is a guard.
    pub(super) fn at(socket: &Path, root: &Path) -> Option<Self> {
        let mut client = Client::connect(socket).ok()?;
        client.set_patience(Some(ANSWER_TIMEOUT)).ok()?;
        let telemetry = client.telemetry().ok().filter(|telemetry| !telemetry.guarded_files.is_empty())?;
        let robots =
            client.status().ok()?.robots.into_iter().zip(&telemetry.guarded_files).zip(&telemetry.postures);
        let holding = robots
            .filter(|(_, posture)| posture.has_torque)
            .map(|((robot, file), _)| (robot.id, file.clone()));
        client.set_patience(Some(CLOSING_TIMEOUT)).ok()?;
        Some(Self {
            client,
            root: root.to_owned(),
            holding: holding.collect(),
            files: telemetry.guarded_files,
        })
    }

    fn all(own: Option<Workspace>) -> Vec<Self> {
        let mut workspaces = control::running_workspaces();
        workspaces.retain(|other| own.as_ref().is_none_or(|own| own.root() != other.root()));
        let guards = |workspace: Workspace| {
            workspace.sockets().into_iter().filter_map(move |socket| Self::at(&socket, workspace.root()))
        };
        own.into_iter().chain(workspaces).flat_map(guards).collect()
    }

    /// The one that has this robot's port.
    pub fn of(file: &RobotFile) -> Option<Self> {
        Self::all(None).into_iter().find(|guard| guard.files.contains(&full_name(file)))
    }

    /// Returns once it has let go of its robots, which is when it hangs up.
    pub(super) fn dismiss(&mut self) {
        let _ = self.client.send(&Request::Shutdown);
        while self.client.receive().is_ok() {}
    }

    pub(super) fn announce(&self, process: u32) {
        for (robot, file) in &self.holding {
            output::warn(&format!(
                "warning: {robot} still holds its position. A watchdog (process {process}) stays, stopped, to guard its \
                 heat: if a servo overheats, the torque goes off and the arm falls. {}",
                release_advice(file)
            ));
        }
    }
}

pub(crate) fn release_advice(file: &str) -> String {
    let file = phy_workspaces::text::shell_word(file);
    format!("Support it, and run `phy-console torque-off --robot {file}` or cut its power")
}

/// Starts a watchdog with no console, which stays as a guard if an arm holds, and ends otherwise.
pub(crate) fn leave_guard(root: &Path, files: &[String]) -> Result<(), Failure> {
    let robots = files.iter().flat_map(|file| ["--robot", file]).map(OsString::from);
    WatchdogProcess::start(root, robots).map(drop)
}

/// The guards that have made way for a new watchdog. Unless that starts, they are brought back.
pub(crate) struct Takeover(Vec<(PathBuf, Vec<String>)>);

impl Takeover {
    /// Returns once the robots' ports are free.
    pub fn begin(fleet: &Fleet) -> Result<Self, Failure> {
        let own = Workspace::open(&fleet.root).ok();
        let is_here = |guard: &Guard| own.as_ref().is_some_and(|own| own.root() == guard.root);
        let files: Vec<String> = fleet.files.iter().map(full_name).collect();
        let mut guards = Guard::all(own.clone());
        guards.retain(|guard| is_here(guard) || guard.files.iter().any(|file| files.contains(file)));
        for guard in &guards {
            let is_taken = |(robot, file): &&(String, String)| {
                files.contains(file) || (is_here(guard) && fleet.files.iter().any(|own| own.id() == robot))
            };
            if let Some((robot, file)) = guard.holding.iter().find(|arm| !is_taken(arm)) {
                return Err(Failure::failed(format!(
                    "{robot} still holds its position, and this run would end the watchdog that guards its heat. {}, \
                     or add it to this run",
                    release_advice(file)
                )));
            }
        }
        guards.iter_mut().for_each(Guard::dismiss);
        Ok(Self(guards.into_iter().map(|guard| (guard.root, guard.files)).collect()))
    }

    pub fn complete(mut self) {
        self.0.clear();
    }
}

impl Drop for Takeover {
    fn drop(&mut self) {
        for failure in self.0.iter().filter_map(|(root, files)| leave_guard(root, files).err()) {
            output::warn(&format!("warning: nothing guards the arm's heat any more: {}", failure.message));
        }
    }
}

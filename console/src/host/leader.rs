//! `--leader`: opens a leader arm for the robots of a watchdog.

use std::path::Path;
use std::sync::Arc;

use phy_agent_core::words;
use phy_drivers::so101::{self, Setup};
use phy_watchdog::Driver;
use phy_watchdog::leader::{Assignment, Leader};
use phy_workspaces::{Problem, Workspace};

use super::{Fleet, Stage};
use crate::exit::Failure;

/// Before the follower is opened, so that a wrong port leaves it as it is.
pub(crate) fn open(port: &Path, fleet: Option<&Fleet>) -> Result<so101::Leader, Failure> {
    let device = port.canonicalize().ok();
    let is_on_it = |setup: Setup| device.is_some() && setup.port().canonicalize().ok() == device;
    let mut files = fleet.iter().flat_map(|fleet| &fleet.files);
    if let Some(file) = files.find(|file| Setup::read(file).is_ok_and(is_on_it)) {
        let problem =
            Problem::new(format!("--leader {} is the port of the follower, {}", port.display(), file.id()));
        return Err(Failure::bad_input(
            problem.remedy("name the other arm's port; `lerobot-find-port` tells which is which"),
        ));
    }
    so101::Leader::open(port).map_err(|problem| Failure::failed(format!("the leader arm: {problem}")))
}

/// In a simulated world, the first task is the scenario's.
pub(crate) fn start(
    arm: so101::Leader,
    drivers: &mut [Box<dyn Driver>],
    workspace: &Workspace,
) -> Result<Arc<Leader>, Failure> {
    let task = Stage::stored(workspace).ok().map(|(stage, _)| stage.task());
    let assignment = task.map(|task| Assignment { instruction: task.instruction, goals: task.goals });
    Leader::start(Box::new(arm), drivers, assignment, words::goals_of).map_err(Failure::bad_input)
}

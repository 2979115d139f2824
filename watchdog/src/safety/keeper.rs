//! Keeps the latch in memory and the latch on disk in step: whichever is set sets the other.

use std::sync::{Arc, Mutex};

use phy_workspaces::control::{StopFiles, latch};
use phy_workspaces::text::printable;
use phy_workspaces::{Problem, Workspace};

use super::Interlock;
use crate::locked;

pub(crate) struct Keeper {
    workspace: Workspace,
    interlock: Arc<Interlock>,
    /// The epoch up to which stops are on the disk. Held across disk calls; a stop never takes it.
    stored_epoch: Mutex<u64>,
    stop_files: Mutex<StopFiles>,
}

impl Keeper {
    pub fn new(workspace: Workspace, interlock: Arc<Interlock>) -> Self {
        Self { workspace, interlock, stored_epoch: Mutex::new(0), stop_files: Mutex::default() }
    }

    pub fn sync(&self) -> Result<(), Problem> {
        let mut stored_epoch = locked(&self.stored_epoch);
        if self.interlock.state().latch.is_none() {
            if let Some(stop) = latch::read(&self.workspace) {
                self.interlock.latch(stop);
            } else if let Some(file) = locked(&self.stop_files).search(&self.workspace).first() {
                let name = file.strip_prefix(self.workspace.root()).unwrap_or(file).to_string_lossy();
                self.interlock.stop(&format!("the file {}", printable(&name)));
            }
        }
        let state = self.interlock.state();
        if let Some(held) =
            state.latch.filter(|_| state.epoch > *stored_epoch || latch::is_lost(&self.workspace))
        {
            latch::write(&self.workspace, &held.stop)?;
            *stored_epoch = state.epoch;
        }
        Ok(())
    }

    pub fn reset(&self, epoch: u64) -> Result<(), String> {
        let _stored_epoch = locked(&self.stored_epoch);
        if let Some(loss) = self.interlock.state().loss {
            return Err(format!("the cause is still there: {loss}"));
        }
        latch::clear(&self.workspace).map_err(|problem| problem.to_string())?;
        self.interlock.reset(epoch)
    }
}

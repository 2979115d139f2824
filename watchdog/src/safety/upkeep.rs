//! What a watchdog holds on disk: its leases, its socket and its journal. Anybody may delete these while it runs.
//! What can be restored is, and any other loss latches the stop.

use std::path::Path;
use std::time::Duration;

use phy_workspaces::files::embodied;
use phy_workspaces::journal::Custody;
use phy_workspaces::profile::Profile;
use phy_workspaces::store::{self, FileId, Lease};
use phy_workspaces::{AtPath, Problem, RobotFolder, Workspace};

use super::Interlock;

/// A robot's lease, and the profile from which its folder can be made again.
pub(crate) struct Tenure {
    pub robot: RobotFolder,
    pub profile: Profile,
    pub lease: Lease,
}

pub(crate) struct Upkeep {
    workspace: Workspace,
    root: Option<FileId>,
    tenures: Vec<Tenure>,
    journal: Custody,
    /// It lasts, since every program that has the journal open still writes to the lost file.
    journal_loss: Option<Problem>,
}

impl Tenure {
    pub fn take(
        robot: &RobotFolder,
        profile: &Profile,
        socket: Option<&Path>,
        patience: Duration,
    ) -> Result<Self, Problem> {
        let lease = Lease::take_with_folder(&robot.lease_file(), &profile.id, socket, patience)?;
        embodied::publish(&robot.embodied_file(), profile)?;
        Ok(Self { robot: robot.clone(), profile: profile.clone(), lease })
    }

    fn restore(&mut self, socket: Option<&Path>, interlock: &Interlock) -> Result<(), Problem> {
        if self.lease.has_lost_folder() {
            let folder = &self.robot.path;
            if interlock.state().latch.is_none() {
                interlock.stop(&format!("the loss of the folder {}, with its queue", folder.display()));
            }
            std::fs::create_dir_all(folder).at_path("restore", folder)?;
            store::write_if_missing(&self.robot.embodied_file(), &embodied::render(&self.profile))?;
        }
        self.lease.restore(socket)
    }
}

impl Upkeep {
    pub fn new(workspace: &Workspace, tenures: Vec<Tenure>) -> Result<Self, Problem> {
        Ok(Self {
            workspace: workspace.clone(),
            root: FileId::at(workspace.root()),
            tenures,
            journal: Custody::of(&workspace.journal_file())?,
            journal_loss: None,
        })
    }

    /// One round. It returns the loss that keeps the stop latched, if there is one.
    ///
    /// `restore_socket` gives the path at which clients can connect from now on.
    pub fn restore<'a>(
        &mut self,
        interlock: &Interlock,
        restore_socket: impl FnOnce(&Workspace) -> Result<&'a Path, Problem>,
    ) -> Option<Problem> {
        let latch = |problem: Problem| {
            if interlock.state().latch.is_none() {
                tracing::error!(%problem);
                interlock.stop(&problem.to_string());
            }
            Problem { is_storage: true, ..problem }
        };
        let root = FileId::at(self.workspace.root());
        let workspace_loss = (root != self.root).then(|| {
            let problem = Problem::new("the workspace was deleted, moved or replaced while its watchdog ran");
            latch(problem.in_file(self.workspace.root()).remedy("put it back, or start the watchdog again"))
        });
        // Somebody who removes a workspace does not want it back.
        if root.is_none() {
            return workspace_loss;
        }
        if self.journal_loss.is_none()
            && let Some(file) = self.journal.lost_file()
        {
            let problem =
                latch(Problem::new("the journal was deleted or replaced while in use").in_file(file));
            let fate = match self.journal.rescue() {
                Ok(path) => format!("its records are saved in {}", path.display()),
                Err(why) => format!("its records could not be saved ({why})"),
            };
            self.journal_loss = Some(problem.remedy(format!("{fate}; end the watchdog and start it again")));
        }
        let socket = restore_socket(&self.workspace).map_err(latch);
        let leases = self.tenures.iter_mut().map(|tenure| tenure.restore(socket.as_deref().ok(), interlock));
        let lease_loss = leases.filter_map(Result::err).map(latch).reduce(|first, _| first);
        workspace_loss.or(self.journal_loss.clone().map(latch)).or(socket.err()).or(lease_loss)
    }
}

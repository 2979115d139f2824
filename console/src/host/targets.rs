//! The robots that only TARGETS.md declares.

use std::path::Path;

use phy_watchdog::Driver;
use phy_workspaces::runtime::{Catalog, Target};
use phy_workspaces::{Problem, Workspace};

use crate::Registry;

/// A workspace with no robot of its own, as the session runtime's are.
pub(crate) fn open_bare(folder: &Path) -> Result<Workspace, Problem> {
    let found =
        Workspace::open_robots(folder).or_else(|problem| match folder.join(Catalog::FILES[0]).exists() {
            true => Workspace::create(folder, &[]),
            false => Err(problem),
        })?;
    let robots = found.robots().iter().filter(|robot| robot.action_file().exists());
    Workspace::from_folders(found.root(), found.shared(), robots.cloned().collect())
}

pub(crate) fn declared(workspace: &Workspace, registry: &Registry) -> Result<Vec<Target>, Problem> {
    let mut targets = Catalog::read(workspace)?.targets;
    targets.retain(|target| registry.plugins.drives(target) && workspace.robot(&target.id).is_err());
    Ok(targets)
}

/// A target that cannot be opened is left out, and the preflight of its sessions refuses them.
pub(crate) fn open(
    workspace: &Workspace,
    targets: &[Target],
    registry: &Registry,
) -> Vec<(String, Box<dyn Driver>)> {
    let open = |target: &Target| {
        let warn =
            |why| crate::output::warn(&format!("warning: the target {} is not served: {why}", target.id));
        Some((target.id.clone(), registry.plugins.open_target(workspace, target).map_err(warn).ok()?))
    };
    targets.iter().filter_map(open).collect()
}

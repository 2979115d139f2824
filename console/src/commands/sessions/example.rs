//! The example workspace, whose files are in `scenarios/sessions/`.

use std::path::{Path, PathBuf};

use phy_sim::Scenario;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::{Problem, Workspace, store};

use crate::host::Stage;

const SCENARIO: &str = include_str!("../../../../scenarios/sessions/scenario.toml");

macro_rules! shared_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../scenarios/sessions/shared/", $name)))),*] };
}

const SHARED: [(&str, &str); 6] = shared_files!(
    "SESSIONS.md",
    "TARGETS.md",
    "SKILLRUNTIME.md",
    "configs/runtime/contracts/arms.runtime.yaml",
    "configs/runtime/sensors/arms.sensors.yaml",
    "configs/runtime/perception/arms.perception.yaml"
);

/// Files that exist are left as they are. Returns the workspace's root.
pub(super) fn write(folder: Option<&Path>) -> Result<PathBuf, Problem> {
    let scenario = Scenario::parse(SCENARIO)?;
    let root = folder.map_or_else(|| Stage::fresh_folder(&scenario), |folder| Ok(folder.to_owned()))?;
    if Workspace::open(&root).is_ok_and(|found| !found.shared().join(SHARED[3].0).exists()) {
        return Err(Problem::new("this is another workspace").in_file(&root).remedy("choose a new folder"));
    }
    let workspace = Workspace::create(&root, &scenario.robot_ids())?;
    SHARED
        .iter()
        .try_for_each(|(name, content)| store::write_if_missing(&workspace.shared().join(name), content))?;
    store::write_if_missing(&workspace.environment_file(), &Environment::template_v2())?;
    store::write_if_missing(&workspace.scenario_file(), SCENARIO).map(|()| root)
}

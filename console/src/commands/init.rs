use std::path::Path;

use phy_agent_core::Agent;
use phy_sim::Scenario;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue::Queue;
use phy_workspaces::profile::LengthUnit;
use phy_workspaces::scene::Scene;
use phy_workspaces::{RobotFolder, Workspace, store};

use crate::exit::{Exit, Failure};
use crate::output;

const NO_PROFILE: &str = "# Robot Embodiment Declaration

## Supported Actions

None yet. The watchdog writes its robot's actions and limits here when it starts.
";

pub(super) fn run(folder: &Path, scenario: Option<&str>) -> Result<Exit, Failure> {
    match scenario {
        Some(name) => write_scenario(folder, name),
        None => make_workspace(folder),
    }
}

fn write_scenario(folder: &Path, name: &str) -> Result<Exit, Failure> {
    let scenario = Scenario::load(name.as_ref()).map_err(Failure::bad_input)?;
    let path = folder.join(format!("{}.toml", scenario.file_stem()));
    if path.exists() {
        return Err(Failure::failed(format!(
            "{}: this file exists already; choose another folder",
            path.display()
        )));
    }
    store::write_if_missing(&path, scenario.text())?;
    output::say(&format!("wrote {0}; play it with `phy-console --sim {0}`", path.display()));
    Ok(Exit::Done)
}

/// Files that exist are left as they are.
fn make_workspace(folder: &Path) -> Result<Exit, Failure> {
    let workspace = Workspace::open(folder)
        .or_else(|_| Workspace::create(folder, &[RobotFolder::DEFAULT_ID.to_owned()]))?;
    let mut environment = Environment::parse("")?;
    environment.show(&Scene::default(), LengthUnit::Metres);
    store::write_if_missing(&workspace.environment_file(), &environment.render())?;
    for robot in workspace.robots() {
        store::write_if_missing(&robot.action_file(), &Queue::default().render())?;
        store::write_if_missing(&robot.embodied_file(), NO_PROFILE)?;
    }
    Agent::install_files(&workspace, true)?;
    let folder = folder.display();
    output::say(&format!(
        "made the workspace {folder}; serve it with `phy-console watchdog --driver simulation --workspace {folder}`"
    ));
    Ok(Exit::Done)
}

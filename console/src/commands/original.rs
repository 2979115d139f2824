//! Finds the workspace that PhyAgentOS itself would use.

use std::path::Path;

use phy_workspaces::files::environment;
use phy_workspaces::journal::Journal;
use phy_workspaces::text::{is_plain_id, suggestion};
use phy_workspaces::{Problem, RobotFolder, Workspace, expand_home};

use crate::host::REAL_SETTING;
use crate::host::phyagentos::{self, Config, Embodiments, SIMULATION};

/// Its watchdog takes no lease, so ours would start beside it, and each would run every action.
pub(super) fn require_ended(workspace: &Workspace) -> Result<(), Problem> {
    let file = workspace.environment_file();
    if workspace.robots().iter().any(RobotFolder::is_served) || !environment::is_kept_by_another(&file) {
        return Ok(());
    }
    let cause = "another watchdog, such as PhyAgentOS's, is rewriting this file, and we can neither check nor stop its robot";
    Err(Problem::new(cause).in_file(&file).remedy("end that one, and then start `phy-console watchdog`"))
}

/// The workspace, and the id of the one robot in it to serve.
pub(super) fn locate(
    folder: Option<&Path>,
    robot_id: Option<&str>,
    driver: &str,
) -> Result<(Workspace, String), Problem> {
    let is_simulator = driver == SIMULATION;
    if robot_id.is_some_and(|id| !is_plain_id(id)) {
        return Err(Problem::new("--robot-id takes up to 64 letters, digits, `_`, `-` or `.`"));
    }
    if let Some(folder) = folder {
        return in_folder(folder, robot_id, is_simulator);
    }
    std::env::home_dir().ok_or_else(|| Problem::new("there is no home folder").remedy("pass --workspace"))?;
    let (config, path) = (Config::read()?, Config::file());
    if is_simulator {
        config.require_simulated(|instance| Some(instance.robot_id.as_str()) == robot_id)?;
    }
    if !config.embodiments.mode.eq_ignore_ascii_case("fleet") {
        let folder =
            expand_home(config.agents.defaults.workspace.as_deref().unwrap_or("~/.PhyAgentOS/workspace"));
        return in_folder(&folder, robot_id, is_simulator);
    }
    let Embodiments { shared_workspace, mut instances, .. } = config.embodiments;
    instances.retain(|instance| instance.enabled != Some(false));
    let id = choose(robot_id, instances.iter().map(|instance| instance.robot_id.as_str()).collect())
        .map_err(|problem| problem.in_file(&path))?;
    let own = instances.iter().find(|instance| instance.robot_id == id);
    if let Some(own) = own.filter(|_| is_simulator) {
        require_simulated(&expand_home(&own.workspace), &id)?;
    }
    let own_environment = own.and_then(|instance| instance.shared_environment.as_deref());
    let shared = match own_environment.map(expand_home) {
        Some(file) if file.ends_with("ENVIRONMENT.md") => file.with_file_name(""),
        Some(_) => {
            return Err(
                Problem::new("`shared_environment` must name a file called ENVIRONMENT.md").in_file(&path)
            );
        }
        None => expand_home(shared_workspace.as_deref().unwrap_or("~/.PhyAgentOS/workspaces/shared")),
    };
    // The root is where `Workspace::open` would find it, so that the other commands see the same fleet.
    let root = shared.parent().filter(|_| shared.ends_with("shared")).unwrap_or(&shared);
    let robots = instances.iter().map(|instance| RobotFolder {
        id: instance.robot_id.clone(),
        path: expand_home(&instance.workspace),
    });
    Ok((Workspace::from_folders(root, &shared, robots.collect())?, id))
}

/// It is called before anything is written.
fn require_simulated(root: &Path, id: &str) -> Result<(), Problem> {
    let journal = Workspace::open(root).and_then(|found| Journal::open_to_read(&found.journal_file()));
    if journal.ok().flatten().is_some_and(|journal| journal.setting(REAL_SETTING).ok() == Some(Some(true))) {
        return Err(Problem::new("this workspace holds a run of real robots")
            .in_file(root)
            .remedy("choose a new folder"));
    }
    phyagentos::require_simulated_in(root, &[id.to_owned()])
}

fn in_folder(
    folder: &Path,
    robot_id: Option<&str>,
    is_simulator: bool,
) -> Result<(Workspace, String), Problem> {
    let found = Workspace::open_robots(folder).ok();
    let Some(fleet) = found.as_ref().filter(|workspace| workspace.is_fleet()) else {
        let known =
            found.as_ref().and_then(|workspace| workspace.robots().first()).map(|robot| robot.id.as_str());
        let id = robot_id.or(known).unwrap_or(RobotFolder::DEFAULT_ID).to_owned();
        if is_simulator {
            require_simulated(folder, &id)?;
        }
        return Ok((Workspace::create(folder, std::slice::from_ref(&id))?, id));
    };
    let mut ids: Vec<String> = fleet.robots().iter().map(|robot| robot.id.clone()).collect();
    let own_folder =
        fleet.robots().iter().find(|robot| folder.canonicalize().is_ok_and(|folder| folder == robot.path));
    let id = match robot_id.or(own_folder.map(|robot| robot.id.as_str())) {
        Some(id) => id.to_owned(),
        None => choose(None, ids.iter().map(String::as_str).collect())
            .map_err(|problem| problem.in_file(folder))?,
    };
    if is_simulator {
        require_simulated(fleet.root(), &id)?;
    }
    ids.extend((!ids.contains(&id)).then(|| id.clone()));
    Ok((Workspace::create(fleet.root(), &ids)?, id))
}

fn choose(wanted: Option<&str>, known: Vec<&str>) -> Result<String, Problem> {
    match (wanted, &known[..]) {
        (Some(id), _) if known.contains(&id) => Ok(id.to_owned()),
        (Some(id), _) => {
            Err(Problem::new(format!("the fleet has no enabled robot `{id}`")).remedy(suggestion(id, known)))
        }
        (None, [only]) => Ok((*only).to_owned()),
        (None, _) => Err(Problem::new("this is a fleet")
            .remedy(format!("choose a robot with --robot-id: {}", known.join(", ")))),
    }
}

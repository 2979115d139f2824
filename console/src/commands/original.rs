//! Finds the workspace that PhyAgentOS itself would use.

use std::path::{Path, PathBuf};

use phy_workspaces::text::{self, is_plain_id, json, suggestion};
use phy_workspaces::{Problem, RobotFolder, Workspace};
use serde::Deserialize;

/// The parts of `~/.PhyAgentOS/config.json` that say where files are.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    embodiments: Embodiments,
    agents: Agents,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Embodiments {
    mode: String,
    #[serde(alias = "sharedWorkspace")]
    shared_workspace: Option<String>,
    instances: Vec<Instance>,
}

#[derive(Deserialize)]
struct Instance {
    #[serde(alias = "robotId")]
    robot_id: String,
    workspace: String,
    enabled: Option<bool>,
    #[serde(alias = "sharedEnvironment")]
    shared_environment: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agents {
    defaults: AgentDefaults,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AgentDefaults {
    workspace: Option<String>,
}

/// The workspace, and the id of the one robot in it to serve.
pub(super) fn locate(folder: Option<&Path>, robot_id: Option<&str>) -> Result<(Workspace, String), Problem> {
    if robot_id.is_some_and(|id| !is_plain_id(id)) {
        return Err(Problem::new("--robot-id takes up to 64 letters, digits, `_`, `-` or `.`"));
    }
    if let Some(folder) = folder {
        return in_folder(folder, robot_id);
    }
    let home = std::env::home_dir()
        .ok_or_else(|| Problem::new("there is no home folder").remedy("pass --workspace"))?;
    let expand =
        |path: &str| path.strip_prefix("~/").map_or_else(|| PathBuf::from(path), |rest| home.join(rest));
    let path = home.join(".PhyAgentOS/config.json");
    let config: Config = match text::read(&path)? {
        Some(text) => json::parse(&text)
            .and_then(|value| {
                serde_json::from_value(value).map_err(|error| Problem::new(format!("bad settings: {error}")))
            })
            .map_err(|problem| problem.in_file(&path))?,
        None => Config::default(),
    };
    let Embodiments { mode, shared_workspace, mut instances } = config.embodiments;
    if !mode.eq_ignore_ascii_case("fleet") {
        return in_folder(
            &expand(config.agents.defaults.workspace.as_deref().unwrap_or("~/.PhyAgentOS/workspace")),
            robot_id,
        );
    }
    instances.retain(|instance| instance.enabled != Some(false));
    let id = choose(robot_id, instances.iter().map(|instance| instance.robot_id.as_str()).collect())
        .map_err(|problem| problem.in_file(&path))?;
    let own_environment = instances
        .iter()
        .find(|instance| instance.robot_id == id)
        .and_then(|instance| instance.shared_environment.as_deref());
    let shared = match own_environment.map(expand) {
        Some(file) if file.ends_with("ENVIRONMENT.md") => file.with_file_name(""),
        Some(_) => {
            return Err(
                Problem::new("`shared_environment` must name a file called ENVIRONMENT.md").in_file(&path)
            );
        }
        None => expand(shared_workspace.as_deref().unwrap_or("~/.PhyAgentOS/workspaces/shared")),
    };
    // The root is where `Workspace::open` would find it, so that the other commands see the same fleet.
    let root = shared.parent().filter(|_| shared.ends_with("shared")).unwrap_or(&shared);
    let robots = instances
        .iter()
        .map(|instance| RobotFolder { id: instance.robot_id.clone(), path: expand(&instance.workspace) });
    Ok((Workspace::from_folders(root, &shared, robots.collect())?, id))
}

fn in_folder(folder: &Path, robot_id: Option<&str>) -> Result<(Workspace, String), Problem> {
    let found = Workspace::open_robots(folder).ok();
    let Some(fleet) = found.as_ref().filter(|workspace| workspace.is_fleet()) else {
        let known =
            found.as_ref().and_then(|workspace| workspace.robots().first()).map(|robot| robot.id.as_str());
        let id = robot_id.or(known).unwrap_or(RobotFolder::DEFAULT_ID).to_owned();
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

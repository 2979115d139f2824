//! PhyAgentOS's settings, and which of its robots a simulator must leave alone.

use std::path::{Path, PathBuf};

use phy_workspaces::text::{self, excerpt, json};
use phy_workspaces::{Problem, expand_home};
use serde::Deserialize;

pub(crate) const SIMULATION: &str = "simulation";

/// The parts of `~/.PhyAgentOS/config.json` that say where files are.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    pub embodiments: Embodiments,
    pub agents: Agents,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Embodiments {
    pub mode: String,
    #[serde(alias = "sharedWorkspace")]
    pub shared_workspace: Option<String>,
    pub instances: Vec<Instance>,
}

#[derive(Deserialize)]
pub(crate) struct Instance {
    #[serde(alias = "robotId")]
    pub robot_id: String,
    driver: Option<String>,
    pub workspace: String,
    pub enabled: Option<bool>,
    #[serde(alias = "sharedEnvironment")]
    pub shared_environment: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Agents {
    pub defaults: AgentDefaults,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct AgentDefaults {
    pub workspace: Option<String>,
}

impl Config {
    pub fn file() -> PathBuf {
        expand_home("~/.PhyAgentOS/config.json")
    }

    pub fn read() -> Result<Self, Problem> {
        let path = Self::file();
        let Some(text) = text::read(&path)? else { return Ok(Self::default()) };
        let typed = |value| {
            serde_json::from_value(value).map_err(|error| Problem::new(format!("bad settings: {error}")))
        };
        json::parse(&text).and_then(typed).map_err(|problem| problem.in_file(&path))
    }

    /// Refuses if any such robot has another driver. That holds in either mode and for a disabled robot, whose
    /// files are still its own.
    pub fn require_simulated(&self, is_meant: impl Fn(&Instance) -> bool) -> Result<(), Problem> {
        for instance in self.embodiments.instances.iter().filter(|instance| is_meant(instance)) {
            if let Some(driver) =
                instance.driver.as_ref().filter(|name| !name.trim().eq_ignore_ascii_case(SIMULATION))
            {
                let (robot, driver) = (excerpt(&instance.robot_id), excerpt(driver));
                let cause = format!(
                    "`{robot}` has the driver `{driver}`, and a simulator would take its actions and overwrite its EMBODIED.md"
                );
                return Err(Problem::new(cause)
                    .in_file(&Self::file())
                    .remedy("simulate it in a copy, with --workspace"));
            }
        }
        Ok(())
    }
}

impl Instance {
    pub fn is_in(&self, folder: &Path) -> bool {
        let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        resolved(&expand_home(&self.workspace)) == resolved(folder)
    }
}

/// Refuses to simulate these robots in a workspace, if the folder of one of them belongs to a real robot.
pub(crate) fn require_simulated_in(root: &Path, robot_ids: &[String]) -> Result<(), Problem> {
    let is_theirs = || root.canonicalize().ok().zip(expand_home("~/.PhyAgentOS").canonicalize().ok());
    let config = match Config::read() {
        Ok(config) => config,
        Err(problem) if is_theirs().is_some_and(|(root, theirs)| root.starts_with(theirs)) => {
            return Err(problem);
        }
        // Broken settings must not get in the way of work that has nothing to do with them.
        Err(_) => return Ok(()),
    };
    config.require_simulated(|instance| {
        instance.is_in(root) || robot_ids.iter().any(|id| instance.is_in(&root.join(id)))
    })
}

//! Where a workspace keeps its files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::store::Holder;
use crate::{AtPath, Problem, text};

/// A single robot's files lie in the root. A fleet has `shared/` and one folder for each robot.
#[derive(Clone, Debug, PartialEq)]
pub struct Workspace {
    root: PathBuf,
    shared: PathBuf,
    robots: Vec<RobotFolder>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RobotFolder {
    pub id: String,
    pub path: PathBuf,
}

impl RobotFolder {
    /// The id of a lone robot that no watchdog has named.
    pub const DEFAULT_ID: &str = "robot";

    pub fn action_file(&self) -> PathBuf {
        self.path.join("ACTION.md")
    }

    /// Held by the watchdog that serves this robot.
    pub fn lease_file(&self) -> PathBuf {
        self.path.join(".watchdog.lock")
    }

    pub fn embodied_file(&self) -> PathBuf {
        self.path.join("EMBODIED.md")
    }
}

impl Workspace {
    /// Names that a robot's folder cannot have.
    pub const RESERVED_IDS: [&str; 7] =
        ["shared", "logs", "evidence", "configs", "estop", "journal.sqlite", "scenario.toml"];

    /// Makes the folders for these robots, keeping whatever is there.
    pub fn create(root: &Path, robot_ids: &[String]) -> Result<Self, Problem> {
        fs::create_dir_all(root).at_path("create the workspace", root)?;
        let root = root.canonicalize().at_path("open the workspace", root)?;
        let is_fleet = robot_ids.len() > 1 || root.join("shared").is_dir();
        let folder = |name: &str| if is_fleet { root.join(name) } else { root.clone() };
        let robots = robot_ids.iter().map(|id| RobotFolder { id: id.clone(), path: folder(id) }).collect();
        Self::from_folders(&root, &folder("shared"), robots)
    }

    /// A workspace whose folders were chosen elsewhere, as the original's fleet settings do.
    pub fn from_folders(root: &Path, shared: &Path, robots: Vec<RobotFolder>) -> Result<Self, Problem> {
        for folder in robots.iter().map(|robot| robot.path.as_path()).chain([root, shared]) {
            fs::create_dir_all(folder).at_path("create the folder", folder)?;
        }
        Ok(Self { root: root.to_owned(), shared: shared.to_owned(), robots })
    }

    /// Opens an existing workspace, given its root or, in a fleet, any of its folders.
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let mut workspace = Self::open_robots(path)?;
        let targets = robots_in(&workspace.targets_folder()).unwrap_or_default();
        // A workspace that has only remote targets has no robot of its own.
        workspace.robots.retain(|robot| targets.is_empty() || robot.action_file().exists());
        workspace.robots.extend(targets);
        Ok(workspace)
    }

    fn targets_folder(&self) -> PathBuf {
        self.shared.join("targets")
    }

    /// Adds a folder under `targets/` for each of these, so that a lone robot's workspace stays as it is.
    pub fn with_targets(mut self, ids: &[String]) -> Result<Self, Problem> {
        self.robots.retain(|robot| !ids.contains(&robot.id));
        let folder = self.targets_folder();
        self.robots.extend(ids.iter().map(|id| RobotFolder { id: id.clone(), path: folder.join(id) }));
        Self::from_folders(&self.root, &self.shared, self.robots)
    }

    /// Held by a watchdog that runs the sessions of all robots here.
    pub fn supervisor_lease_file(&self) -> PathBuf {
        self.shared.join(".supervisor.lock")
    }

    /// Held by the one agent that works in this workspace.
    pub fn agent_lease_file(&self) -> PathBuf {
        self.shared.join(".agent.lock")
    }

    /// The same as `open`, without the folders of targets.
    pub fn open_robots(path: &Path) -> Result<Self, Problem> {
        let path = path.canonicalize().at_path("open the workspace", path)?;
        let is_fleet = |root: &Path| root.join("shared/ENVIRONMENT.md").exists();
        let is_member = path.ends_with("shared") || holds_robot(&path);
        let root = path.parent().filter(|parent| is_member && is_fleet(parent)).unwrap_or(&path).to_owned();
        if is_fleet(&root) || (root.join("shared").is_dir() && !holds_robot(&root)) {
            let robots = robots_in(&root)?;
            return Ok(Self { shared: root.join("shared"), root, robots });
        }
        if !holds_robot(&root)
            && !["ENVIRONMENT.md", "SESSIONS.md"].iter().any(|name| root.join(name).exists())
        {
            let remedy =
                "give the folder that holds ACTION.md or shared/, or make one with `phy-console init`";
            return Err(Problem::new("this is not a workspace").in_file(&root).remedy(remedy));
        }
        let mut robot = RobotFolder { id: RobotFolder::DEFAULT_ID.to_owned(), path: root.clone() };
        // Not from EMBODIED.md, since an edit of that must not hide the robot from `estop`.
        robot.id = Holder::read(&robot.lease_file()).map_or(robot.id, |holder| holder.name);
        Ok(Self { robots: vec![robot], shared: root.clone(), root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn shared(&self) -> &Path {
        &self.shared
    }

    pub fn is_fleet(&self) -> bool {
        self.root != self.shared
    }

    pub fn robots(&self) -> &[RobotFolder] {
        &self.robots
    }

    pub fn robot(&self, id: &str) -> Result<&RobotFolder, Problem> {
        self.robots.iter().find(|robot| robot.id == id).ok_or_else(|| {
            Problem::new(format!("there is no robot `{}` here", text::excerpt(id)))
                .in_file(&self.root)
                .remedy(text::suggestion(id, self.robots.iter().map(|robot| robot.id.as_str())))
        })
    }

    pub fn environment_file(&self) -> PathBuf {
        self.shared.join("ENVIRONMENT.md")
    }

    pub fn robots_file(&self) -> PathBuf {
        self.shared.join("ROBOTS.md")
    }

    pub fn task_file(&self) -> PathBuf {
        self.shared.join("TASK.md")
    }

    pub fn lessons_file(&self) -> PathBuf {
        self.shared.join("LESSONS.md")
    }

    pub fn sessions_file(&self) -> PathBuf {
        self.shared.join("SESSIONS.md")
    }

    pub fn journal_file(&self) -> PathBuf {
        self.root.join("journal.sqlite")
    }

    /// The scenario that a simulated workspace was made from.
    pub fn scenario_file(&self) -> PathBuf {
        self.root.join("scenario.toml")
    }

    pub fn log_file(&self, process: &str) -> PathBuf {
        self.root.join("logs").join(format!("{process}.log"))
    }

    /// The root, the shared folder and each robot's, once each.
    pub fn folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.root.clone(), self.shared.clone()];
        folders.extend(self.robots.iter().map(|robot| robot.path.clone()));
        folders.dedup();
        folders
    }
}

/// A path as people write it in settings, where `~` is the home folder.
pub fn expand_home(written: impl AsRef<Path>) -> PathBuf {
    let written = written.as_ref();
    let expanded = written.strip_prefix("~").ok().zip(std::env::home_dir());
    expanded.map_or_else(|| written.to_owned(), |(rest, home)| home.join(rest))
}

fn robots_in(folder: &Path) -> Result<Vec<RobotFolder>, Problem> {
    let entries = fs::read_dir(folder).at_path("list", folder)?;
    let mut robots: Vec<RobotFolder> = entries
        .flatten()
        .map(|entry| RobotFolder { id: entry.file_name().to_string_lossy().into(), path: entry.path() })
        .filter(|robot| robot.id != "shared" && holds_robot(&robot.path))
        .collect();
    robots.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(robots)
}

fn holds_robot(folder: &Path) -> bool {
    folder.join("ACTION.md").exists() || folder.join("EMBODIED.md").exists()
}

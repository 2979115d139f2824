use phy_agent_core::chat;
use phy_drivers::BUILT_IN;
use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_watchdog::hardware::{RobotFile, Unusable};
use phy_watchdog::sessions::Plugins;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::text::{excerpt, suggestion};
use phy_workspaces::{Problem, Workspace};

type Factory = Box<dyn Fn(&Workspace, &str) -> Result<Box<dyn Driver>, Problem>>;

type RobotFactory = Box<dyn Fn(&RobotFile) -> Result<Box<dyn Driver>, Unusable>>;

/// The drivers that `watchdog --driver NAME` and robot files can name. The default holds the built-in ones.
pub struct Registry {
    drivers: Vec<(String, Factory)>,
    robots: Vec<(String, RobotFactory)>,
    pub(crate) plugins: Plugins,
    pub(crate) channels: Vec<(String, chat::Open)>,
}

impl Default for Registry {
    fn default() -> Self {
        let empty = Self {
            drivers: Vec::new(),
            robots: Vec::new(),
            plugins: Plugins::default(),
            channels: Vec::new(),
        };
        let hardware =
            BUILT_IN.iter().fold(empty, |registry, (name, open, _)| registry.with_robot(name, open));
        hardware.with_driver("simulation", |workspace, robot_id| {
            let path = workspace.environment_file();
            let objects = Environment::read(&path)?.listed_objects();
            let scenario = objects
                .and_then(|objects| Scenario::desktop(robot_id, &objects))
                .map_err(|problem| problem.in_file(&path))?;
            Ok(Box::new(Simulator::new(&scenario, scenario.seed())))
        })
    }
}

impl Registry {
    /// Adds a driver. `open` is given the workspace and the id of the robot to serve.
    pub fn with_driver(
        mut self,
        name: &str,
        open: impl Fn(&Workspace, &str) -> Result<Box<dyn Driver>, Problem> + 'static,
    ) -> Self {
        self.drivers.push((name.to_owned(), Box::new(open)));
        self
    }

    /// Adds a driver for robot files that say `driver = "NAME"`. `open` must move nothing, since `check` calls it too.
    pub fn with_robot(
        mut self,
        name: &str,
        open: impl Fn(&RobotFile) -> Result<Box<dyn Driver>, Unusable> + 'static,
    ) -> Self {
        self.robots.push((name.to_lowercase(), Box::new(open)));
        self
    }

    /// Sets the targets, adapters, policies, bridges and perception plug-ins that sessions can name.
    #[must_use]
    pub fn with_plugins(self, plugins: Plugins) -> Self {
        Self { plugins, ..self }
    }

    /// Adds a kind of chat channel, for a gateway whose settings say `kind = "NAME"`.
    #[must_use]
    pub fn with_channel(mut self, name: &str, open: chat::Open) -> Self {
        self.channels.push((name.to_lowercase(), open));
        self
    }

    pub(crate) fn open_robot(&self, file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
        let (_, open) = self.robots.iter().rfind(|(known, _)| known == file.driver()).ok_or_else(|| {
            let advice = suggestion(file.driver(), self.robots.iter().map(|(known, _)| known.as_str()));
            file.problem("driver", format!("there is no driver `{}`", excerpt(file.driver()))).remedy(advice)
        })?;
        file.open(open)
    }

    pub(crate) fn find(&self, name: &str) -> Result<&Factory, Problem> {
        self.drivers.iter().rfind(|(known, _)| known == name).map(|(_, open)| open).ok_or_else(|| {
            let advice = suggestion(name, self.drivers.iter().map(|(known, _)| known.as_str()));
            Problem::new(format!("there is no driver `{}`", excerpt(name))).remedy(advice)
        })
    }
}

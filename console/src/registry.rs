use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_workspaces::files::environment::Environment;
use phy_workspaces::text::{excerpt, suggestion};
use phy_workspaces::{Problem, Workspace};

type Factory = Box<dyn Fn(&Workspace, &str) -> Result<Box<dyn Driver>, Problem>>;

/// The drivers that `watchdog --driver NAME` can start. The default holds the built-in ones.
pub struct Registry {
    drivers: Vec<(String, Factory)>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { drivers: Vec::new() }.with_driver("simulation", |workspace, robot_id| {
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

    pub(crate) fn find(&self, name: &str) -> Result<&Factory, Problem> {
        self.drivers.iter().rfind(|(known, _)| known == name).map(|(_, open)| open).ok_or_else(|| {
            let advice = suggestion(name, self.drivers.iter().map(|(known, _)| known.as_str()));
            Problem::new(format!("there is no driver `{}`", excerpt(name))).remedy(advice)
        })
    }
}

//! Trying a motion in a twin before the robot makes it. The watchdog asks; what the twin is, it does not know.

use std::fmt::Debug;

use phy_model::profile::{Command, Profile};
use phy_model::rehearsal::Rehearsal;
use phy_model::scene::Scene;

use crate::{Driver, Intent, RobotState};

pub trait Rehearser: Debug + Send + Sync {
    /// It should give up soon after `is_called_off` says so: its answer is then thrown away.
    fn rehearse(&self, proposal: &Proposal, is_called_off: &dyn Fn() -> bool) -> Rehearsal;
}

/// A motion, and all that a twin may know: what is believed, and what robots report of themselves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    pub scene: Scene,
    /// All the robots of the driver that is to move.
    pub robots: Vec<(Profile, RobotState)>,
    /// The one of them that is.
    pub robot: usize,
    pub command: Command,
    pub intent: Intent,
}

impl Proposal {
    pub fn of(driver: &dyn Driver, robot: usize, command: &Command) -> Self {
        let profiles = driver.profiles().into_iter().enumerate();
        Self {
            scene: driver.scene(),
            robots: profiles.map(|(index, profile)| (profile, driver.state(index).clone())).collect(),
            robot,
            command: command.clone(),
            intent: driver.intent(robot, command),
        }
    }
}

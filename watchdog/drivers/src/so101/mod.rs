//! The SO-101 arm: six Feetech STS3215 servos on one serial bus.

mod body;
mod bus;
mod calibrating;
mod calibration;
mod eyes;
mod folder;
mod format1;
mod health;
mod holders;
mod jaw;
mod leader;
mod model;
mod mounts;
mod naming;
mod port;
mod servos;
mod settings;
mod setup;
mod stillness;

use phy_hal::Driver;
use phy_perception::Tracker;
use phy_skills::BodyDriver;
use phy_watchdog::hardware::{RobotFile, Unusable};
use phy_workspaces::Problem;
use phy_workspaces::so101::MOTORS;

use self::body::So101;
pub use self::calibrating::{Calibrator, Stance};
pub use self::calibration::{Motor, WRIST_ZERO, likely_calibrations};
use self::eyes::Eyes;
pub use self::leader::Leader;
pub use self::mounts::mounts_file;
pub use self::port::likely_ports;
pub use self::setup::Setup;
use self::setup::Witness;

const GRIPPER: usize = 5;
const ARM: &str = "arm";
const TICK_S: f64 = 0.02;

fn ticks(seconds: f64) -> u64 {
    (seconds / TICK_S).round() as u64
}

/// Opens the bus and compares the servos with the calibration. Nothing is written until a command moves the arm.
pub fn open(file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
    let mut setup = Setup::read(file)?;
    // A spoiled file must not keep an arm from being parked or released. `check` reports it.
    let eyes = Eyes::open(file, &setup).inspect_err(|problem| tracing::warn!(%problem)).unwrap_or_default();
    eyes.iter().for_each(|eyes| setup.add_eyes(eyes.places().collect()));
    let (tracker, trusts_gripper) =
        (Tracker::new(None, setup.things.clone()), setup.witness == Witness::Gripper);
    let in_file = |problem: Problem| problem.in_file(file.path());
    let body = So101::open(setup, eyes)
        .map_err(|problems| Unusable::Robot(problems.into_iter().map(in_file).collect()))?;
    Ok(Box::new(BodyDriver::new(body, tracker).trusting_grippers(trusts_gripper).migrating(format1::migrate)))
}

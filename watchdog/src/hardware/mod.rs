//! Robot files, and what any driver of a real robot shares: limits, cameras and the checks of `check`.

mod camera;
mod check;
mod file;
mod limits;
pub mod processes;

use phy_workspaces::Problem;

pub use self::camera::{Camera, Frame};
pub use self::check::{Measured, check};
pub use self::file::{Refs, RobotFile};

/// Why a robot cannot be used.
#[derive(Debug)]
#[non_exhaustive]
pub enum Unusable {
    /// Its file says something wrong.
    File(Problem),
    /// The robot is not there, or not as its file says. Each problem has its remedy.
    Robot(Vec<Problem>),
}

impl From<Problem> for Unusable {
    fn from(problem: Problem) -> Self {
        Self::File(problem)
    }
}

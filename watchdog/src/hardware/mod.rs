//! Real robots: their files, the built-in drivers, and what any driver of hardware shares.

mod camera;
mod check;
mod file;
mod limits;
mod processes;
#[cfg(feature = "ros2")]
mod ros2;
pub mod so101;

use std::os::unix::net::UnixStream;

use phy_workspaces::Problem;

pub use self::check::check;
pub use self::file::RobotFile;
use crate::Driver;
use crate::forge::ForgeCanceller;
use crate::remote::RemoteCanceller;
use crate::standby::{self, Canceller};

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

/// Opens the link to a robot. It must move nothing, since `check` calls it too.
pub type Open = fn(&RobotFile) -> Result<Box<dyn Driver>, Unusable>;

/// The name of each built-in driver, how it opens, and a commented robot file for it.
pub const BUILT_IN: &[(&str, Open, &str)] = &[
    ("so101", so101::open, include_str!("so101.toml")),
    ("ros2", open_ros2, include_str!("ros2.toml")),
    ("remote", crate::remote::open, include_str!("remote.toml")),
    ("forge", crate::forge::open, include_str!("forge.toml")),
    ("dora", crate::node::open, include_str!("dora.toml")),
];

/// The work of a standby process, which has this socket to the driver that started it.
#[doc(hidden)]
pub fn stand_by(driver: &str, socket: UnixStream) -> Result<(), String> {
    match driver {
        ForgeCanceller::DRIVER => standby::serve::<ForgeCanceller>(socket),
        RemoteCanceller::DRIVER => standby::serve::<RemoteCanceller>(socket),
        #[cfg(feature = "ros2")]
        ros2::Ros2Canceller::DRIVER => standby::serve::<ros2::Ros2Canceller>(socket),
        _ => Err("this driver has no standby".to_owned()),
    }
}

#[cfg(feature = "ros2")]
use self::ros2::open as open_ros2;

#[cfg(not(feature = "ros2"))]
fn open_ros2(file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
    let remedy = "get it with `cargo install --locked --path . --features ros2` in its source folder";
    Err(file.problem("driver", "this phy-console was built without the ROS 2 driver").remedy(remedy).into())
}

/// At reduced speed, a robot goes half as fast and at most this fast.
fn cruising_m_s(limit_m_s: f64, is_reduced: bool) -> f64 {
    // The rest is room for tracking error and for late ticks.
    let cruise = 0.6 * limit_m_s;
    if is_reduced { (cruise / 2.0).min(0.15) } else { cruise }
}

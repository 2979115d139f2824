//! The built-in drivers of real robots, each opened from a robot file.

mod forge;
pub mod node;
#[cfg(feature = "ros2")]
mod ros2;
pub mod so101;

use std::os::unix::net::UnixStream;

use phy_hal::Driver;
use phy_watchdog::hardware::{self, Measured, RobotFile, Unusable};
use phy_watchdog::locked;
use phy_watchdog::remote::{self, RemoteCanceller};
use phy_watchdog::standby::{self, Canceller};
use phy_workspaces::Problem;

use self::forge::ForgeCanceller;

/// Opens the link to a robot. It must move nothing, since `check` calls it too.
pub type Open = fn(&RobotFile) -> Result<Box<dyn Driver>, Unusable>;

/// The name of each built-in driver, how it opens, and a commented robot file for it.
pub const BUILT_IN: &[(&str, Open, &str)] = &[
    ("so101", so101::open, include_str!("so101.toml")),
    ("ros2", open_ros2, include_str!("ros2.toml")),
    ("remote", remote::open, include_str!("remote.toml")),
    ("forge", forge::open, include_str!("forge.toml")),
    ("dora", node::open, include_str!("dora.toml")),
];

/// The work of a standby process, which has this socket to the driver that started it.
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

/// What `check` finds on a robot whose link is open. It starts no command.
pub fn check(file: &RobotFile, driver: &mut dyn Driver) -> Vec<Result<String, Problem>> {
    let measured = match file.driver() {
        "remote" | "forge" => Measured::ByItsServer,
        _ => Measured::Here,
    };
    let mut findings = hardware::check(file, driver, measured);
    if let ("so101", joints @ [.., roll]) = (file.driver(), &driver.state(0).joints[..]) {
        // The jaw is too small to matter to a camera's place.
        let stance = so101::Stance { joints: joints.to_vec(), width_m: 0.0 };
        if findings.iter().all(Result::is_ok) {
            findings.extend(so101::Calibrator::new(file).iter().flat_map(|it| it.check(&stance)));
        }
        findings.push(Ok(format!(
            "wrist_roll reads {:.0}°. Compare that with the arm: at 0°, {}. If it is not so, calibrate again and hold it so",
            roll.to_degrees().round() + 0.0,
            so101::WRIST_ZERO
        )));
    }
    findings
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

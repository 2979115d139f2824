//! The built-in simulator: bodies, cameras and a detector on rapier3d, under the one robot program.
//!
//! The true state of the world and its faults stay in here. What leaves is what sensors would report.

mod body;
mod driver;
pub mod emulator;
mod identity;
mod noise;
mod part;
mod render;
mod robot;
mod scenario;
mod sensors;
mod snapshot;
mod twin;
mod world;

pub use driver::Simulator;
pub use render::{Viewer, draw, pinhole};
pub use scenario::{Faults, Perception, Scenario};
pub use twin::Twin;

/// The physics step, which is also the control tick.
const TICK_S: f64 = 0.004;

fn ticks(seconds: f64) -> u64 {
    (seconds / TICK_S).round() as u64
}

//! The built-in simulator: one more `Driver`, on rapier3d.
//!
//! The true state of the world and its faults stay in here. What leaves is what sensors would report.

mod driver;
pub mod emulator;
mod identity;
mod mishaps;
mod noise;
mod render;
mod robot;
mod scenario;
mod sensors;
mod skills;
mod snapshot;
mod truth;
mod twin;
mod urdf;
mod world;

pub use driver::Simulator;
pub use render::draw;
pub use scenario::{Faults, Scenario};
pub use twin::Twin;

/// The physics step, which is also the control tick.
const TICK_S: f64 = 0.004;

fn ticks(seconds: f64) -> u64 {
    (seconds / TICK_S).round() as u64
}

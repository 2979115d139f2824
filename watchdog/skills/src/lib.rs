//! The one robot program: a `Driver` over any `Body`, with the skills and the tracker.
//!
//! A command becomes a motion plan off the control thread (`plan`). The plan's primitives are then run a tick at a
//! time (`run`), and every setpoint is checked on its way to the body. Nothing here knows a simulator or a device.

mod control;
mod driver;
mod plan;
mod primitive;
mod robot;
mod run;
mod surroundings;
#[cfg(test)]
mod tests;

pub use driver::{BodyDriver, Entered, Memory, Migration, Snapshot};
use phy_hal::{Body, Camera};
use phy_perception::Detector;

/// A body with its cameras and detectors. A robot that has none takes the defaults of those traits.
pub trait Platform: Body + Camera + Detector {}

impl<T: Body + Camera + Detector> Platform for T {}

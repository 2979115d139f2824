//! The hardware abstraction layer: the traits that a robot is reached through, simulated or real.
//!
//! The watchdog knows a robot only as a `Driver`. Nothing here knows the watchdog, a file or a device.

mod body;
mod driver;
mod intent;
mod limits;
mod rehearsal;
mod state;
pub mod target;
mod webcam;
mod workcell;

pub use body::{
    ArmState, BaseState, Body, BodyState, Camera, Controller, GripperGoal, GripperState, InstrumentReading,
    Operation, Setpoint, TipFault, Tracking, Waypoint,
};
pub use driver::{Clock, Driver, Launcher, Observation, Picture, stored_name, terms_of};
pub use intent::{Intent, Preview, Stroke};
pub use limits::{LimitWatch, MAX_BRAKING_S, MAX_STATE_AGE_S};
pub use rehearsal::{Proposal, Rehearser};
pub use state::{DriverFault, RobotState, ToolState};
pub use webcam::{Latest, Webcam};
pub use workcell::{Occupancy, Workcell};

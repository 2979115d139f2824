//! The execution layer: every command passes one gate on its way to a stepped driver.
//!
//! Each driver ticks on its own thread and touches no file. One coordinator thread owns the gate, the
//! journal and the Markdown files. The stop goes around the coordinator, through the `Interlock`.

pub mod conformance;
mod coordinator;
pub mod finder;
mod gate;
pub mod hardware;
mod ingress;
pub mod leader;
mod monitor;
mod recorder;
pub mod remote;
mod replay;
mod runner;
mod safety;
mod service;
pub mod sessions;
mod settings;
mod shared;
pub mod standby;
mod wire;

pub use ingress::{Connection, RpcServer};
pub use phy_hal::{
    Clock, Driver, DriverFault, Intent, Observation, Picture, Proposal, Rehearser, RobotState, Stroke,
    ToolState, target,
};
pub use recorder::Recording;
pub use replay::{Playback, StoredRun, Unrepeatable, fork, replay};
pub use service::Watchdog;
pub use settings::{Attendance, Ingress, Settings};
pub use wire::http;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A thread that panicked must not take the stop with it, so a poisoned lock is still used.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

//! What fixes a run's `state_hash`, beside its scenario, its seed and its input log.

use std::env::consts::{ARCH, OS};

/// Raise this with every change that gives the same calls another hash: in the physics, a robot model, a skill, the
/// motion planner, the sensors or the hash itself. Runs of other revisions are then shown, but not simulated again.
const REVISION: u32 = 6;

/// The platform counts because `sin`, `exp` and the like come from its C library.
pub(crate) fn id() -> String {
    let library = if cfg!(target_env = "musl") { "-musl" } else { "" };
    format!("revision {REVISION}, rapier {}, {ARCH}-{OS}{library}", rapier3d::VERSION)
}

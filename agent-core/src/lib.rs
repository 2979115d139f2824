//! The cognition layer: an instruction becomes a plan, a critic checks each action, and a verifier
//! judges the result from evidence.
//!
//! Nothing here knows the truth, a scenario or a driver. It reads profiles, the believed scene and evidence.

mod agent;
mod aids;
mod binding;
pub mod chat;
mod compile;
mod coverage;
mod critic;
mod errand;
mod experience;
mod forecast;
mod front;
#[doc(hidden)]
pub mod gateway;
mod instruction;
mod link;
mod mcp;
mod mind;
mod models;
mod planner;
mod run;
#[doc(hidden)]
pub mod schedule;
mod scope;
mod shot;
mod verifier;

pub use agent::Agent;
#[doc(hidden)]
pub use aids::Aid;
#[doc(hidden)]
pub use experience::{Experience, Insight, Standing, pool_experience, seed_experience};
pub use instruction::COMMAND_WORDS;
pub use link::{Batch, FileLink, Link};
pub use mind::Mind;
#[doc(hidden)]
pub use planner::reachability::{first_unreachable, first_unverifiable};
#[doc(hidden)]
pub use verifier::session::judge_session;

use std::sync::{Mutex, MutexGuard, PoisonError};

use phy_workspaces::Problem;
use phy_workspaces::control::LinkError;

/// Why the agent cannot go on. The task stays in the journal, and the next agent resumes it.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    File(#[from] Problem),
}

/// A thread that panicked must not close a door, so a poisoned lock is still used.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

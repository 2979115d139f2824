//! The cognition layer: an instruction becomes a plan, a critic checks each action, and a verifier
//! judges the result from evidence.
//!
//! Nothing here knows the truth, a scenario or a driver. It reads profiles, the believed scene and evidence.

mod agent;
mod aids;
mod binding;
mod compile;
mod critic;
mod experience;
mod forecast;
mod instruction;
mod link;
mod mcp;
mod mind;
mod models;
mod planner;
mod run;
mod scope;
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
pub use planner::reachability::first_unreachable;
#[doc(hidden)]
pub use verifier::session::judge_session;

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

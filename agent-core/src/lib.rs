//! The cognition layer: an instruction becomes a plan, a critic checks each action, and a verifier
//! judges the result from evidence.
//!
//! Nothing here knows the truth, a scenario or a driver. It reads profiles, the believed scene and evidence.

mod agent;
mod aids;
mod binding;
pub mod chat;
mod compile;
mod contradiction;
mod coverage;
mod critic;
mod evidence_image;
mod experience;
#[cfg(test)]
mod fixture;
mod forecast;
mod link;
mod mcp;
mod mind;
mod models;
mod pddl;
mod planner;
pub mod remote;
pub mod request;
mod run;
mod scope;
mod tour;
mod verifier;
pub mod web;
pub mod words;

pub use agent::Agent;
pub use aids::Aid;
pub use contradiction::first_contradiction;
pub use evidence_image::EvidenceImage;
pub use experience::{Experience, Insight, Standing, pool_experience, seed_experience};
pub use link::{Batch, FileLink, Link, served_profiles};
pub use mind::{Mind, ScheduleReply, Scheduler};
pub use pddl::Pddl;
pub use planner::reachability::{PlannedStage, first_unreachable, first_unverifiable, plan_in_advance};
pub use planner::session::plan_session;
pub use verifier::session::judge_session;
pub use words::exact::COMMAND_WORDS;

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

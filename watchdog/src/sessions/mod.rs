//! The session runtime: a supervisor takes sessions from SESSIONS.md, and runs each one's skill on its target.
//!
//! A skill has only a `Handle`, and all that it does through that passes the gate.

mod adapters;
mod bridges;
mod config;
mod context;
mod dummy;
mod episode;
mod handle;
mod leading;
mod meter;
mod perception;
mod plugins;
mod policy;
mod preflight;
mod record;
mod skills;
mod supervisor;
mod watching;

use phy_workspaces::Problem;
use phy_workspaces::profile::Profile;
use phy_workspaces::runtime::{Advice, Case};
use phy_workspaces::task::Verdict;

pub use self::bridges::{ActionForm, Bridge};
pub use self::config::Config;
pub(crate) use self::handle::{Handle, Reservation};
pub(crate) use self::leading::Lead;
pub use self::perception::{Perceiver, Percept};
pub use self::plugins::Plugins;
pub use self::policy::{Inference, Policy};
pub use self::record::conclusion;
pub(crate) use self::supervisor::Supervisor;

/// A chunk that was decided from an older observation is dropped, unless its target's config says otherwise.
pub(crate) const MAX_OBSERVATION_AGE_S: f64 = 1.0;

/// How a watchdog runs sessions.
#[derive(Clone)]
pub struct Supervising {
    pub plugins: Plugins,
    /// The agent's verifier.
    pub judge: fn(&Case<'_>) -> Result<Verdict, Problem>,
    /// The agent's planner, for one robot.
    pub plan: fn(&Case<'_>, &Profile) -> Result<Advice, String>,
    /// Runs only this session and what it depends on, and then closes the watchdog.
    pub only: Option<String>,
    /// Sessions that are found at the start do not wait for `resume`.
    pub starts_at_once: bool,
    /// Targets whose sessions are left as they are.
    pub unserved: Vec<String>,
}

impl std::fmt::Debug for Supervising {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Supervising").field("only", &self.only).finish_non_exhaustive()
    }
}

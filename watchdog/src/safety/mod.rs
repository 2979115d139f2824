//! What stops robots, and none of which waits for the journal, a Markdown file or the agent.

mod interlock;
mod keeper;
mod monitor;
mod upkeep;

pub(crate) use interlock::{Interlock, Operator, State};
pub(crate) use keeper::Keeper;
pub(crate) use monitor::{Heartbeat, watch_signs_of_life};
pub(crate) use upkeep::{Tenure, Upkeep};

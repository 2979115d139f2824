//! What stops robots, and none of which waits for the journal, a Markdown file or the agent.

mod heartbeat;
mod interlock;
mod keeper;
mod upkeep;

pub(crate) use heartbeat::Heartbeat;
pub(crate) use interlock::{Interlock, Operator, State};
pub(crate) use keeper::Keeper;
pub(crate) use upkeep::{Tenure, Upkeep};

//! An instruction in SESSIONS.md that says "stop" latches the e-stop. It does not wait for the agent or for its turn.

use phy_workspaces::Problem;
use phy_workspaces::control::means_stop;
use phy_workspaces::files::sessions::{self, Conclusion, Entry, Schedule, Stage};

use super::Context;
use super::files::Files;
use phy_hal::target::Code;

pub(super) fn obey(context: &Context<'_>, files: &Files) -> Result<(), Problem> {
    let is_stop = |entry: &&Entry| {
        let session = &entry.session;
        entry.stage == Stage::Pending
            && files.catalog.is_agents(&session.skill)
            && session.goals.is_empty()
            && means_stop(&session.description)
    };
    if !files.entries.iter().any(|entry| is_stop(&entry)) {
        return Ok(());
    }
    context.shared.interlock.stop("an instruction in SESSIONS.md");
    // Closed, so that it does not stop the robots again after the reset.
    let closed = Conclusion::error(Stage::Cancelled, &Code::Stopped.to_string(), "it latched the e-stop");
    let closable = |schedule: &Schedule<'_>| {
        schedule
            .entries
            .iter()
            .filter(is_stop)
            .map(|entry| (entry.session.id.clone(), closed.clone()))
            .collect()
    };
    sessions::close_unclaimed(&context.workspace.sessions_file(), closable).map(drop)
}

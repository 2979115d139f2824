//! An instruction in SESSIONS.md that says "stop" latches the e-stop. It does not wait for the agent or for its turn.

use phy_workspaces::Problem;
use phy_workspaces::control::means_stop;
use phy_workspaces::files::sessions::{self, Conclusion, Schedule, Session, Stage};

use super::Context;
use super::files::Files;
use phy_hal::target::Code;

const SOURCE: &str = "an instruction in SESSIONS.md";

#[derive(Default)]
pub(super) struct StopInstructions {
    /// How many the file has held since it became unreadable. They cannot be closed there, and each counts once.
    in_unclear_file: usize,
}

impl StopInstructions {
    pub fn obey(&mut self, context: &Context<'_>, files: &Files) -> Result<(), Problem> {
        if !files.are_entries_stale {
            self.in_unclear_file = 0;
            return latch_and_close(context, files);
        }
        // A file that is cut short may no longer show that a stop is over.
        let is_over = |id: &str| files.entries.iter().any(|entry| entry.id == id && entry.stage.is_final());
        let path = context.workspace.sessions_file();
        let ids = sessions::stops_in_unclear(&path, |skill| files.catalog.is_agents(skill));
        let open = ids.iter().filter(|id| !is_over(id)).count();
        if open > std::mem::replace(&mut self.in_unclear_file, open) {
            context.shared.interlock.stop(SOURCE);
        }
        Ok(())
    }
}

fn latch_and_close(context: &Context<'_>, files: &Files) -> Result<(), Problem> {
    let is_stop = |entry: &&Session| {
        entry.stage == Stage::Pending
            && files.catalog.is_agents(&entry.skill)
            && entry.goals.is_empty()
            && means_stop(&entry.description)
    };
    if !files.entries.iter().any(|entry| is_stop(&entry)) {
        return Ok(());
    }
    context.shared.interlock.stop(SOURCE);
    // Closed, so that it does not stop the robots again after the reset.
    let closed = Conclusion::error(Stage::Cancelled, &Code::Stopped.to_string(), "it latched the e-stop");
    let closable = |schedule: &Schedule<'_>| {
        schedule.entries.iter().filter(is_stop).map(|entry| (entry.id.clone(), closed.clone())).collect()
    };
    sessions::close_unclaimed(&context.workspace.sessions_file(), closable).map(drop)
}

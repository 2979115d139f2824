//! Ends a task in mid-motion when its request ends. The agent itself would notice only at its next turn, and a
//! requester that has died cancels nothing.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use phy_workspaces::control::{Client, Request};
use phy_workspaces::journal::Journal;
use phy_workspaces::{Problem, Workspace};

use super::TaskRequest;

const PERIOD: Duration = Duration::from_millis(100);

/// Does `work` on the task `id`, while another thread watches its request.
pub(crate) fn while_watched<T>(
    workspace: &Workspace,
    id: &str,
    work: impl FnOnce() -> T,
) -> Result<T, Problem> {
    let journal = Journal::open(&workspace.journal_file())?;
    Ok(std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                if let Err(problem) = cancel_if_ended(workspace, &journal, id) {
                    tracing::warn!(%problem);
                }
            }
        });
        work()
    }))
}

fn cancel_if_ended(workspace: &Workspace, journal: &Journal, id: &str) -> Result<(), Problem> {
    let Some(mut request) = TaskRequest::read(journal, id)? else { return Ok(()) };
    let Some(why) = request.end_reason(workspace) else { return Ok(()) };
    // The motion ends even if the reason cannot be stored.
    let stored = request.cancel(journal, why);
    // The last first, so that none begins as the one before it ends.
    for record in request.unfinished_actions(workspace, journal)?.into_iter().rev() {
        let cancel = Request::Cancel { robot: record.robot, id: record.action.id };
        for mut watchdog in workspace.sockets().iter().flat_map(|socket| Client::connect(socket)) {
            // Those that do not serve this robot refuse.
            let _ = watchdog.call(&cancel);
        }
    }
    stored
}

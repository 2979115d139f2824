//! `estop` and `reset`.

use std::io::IsTerminal;
use std::path::Path;

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::control::{self, Halt, Request, latch};
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::{Problem, Workspace};

use super::watchdogs;
use crate::exit::{Exit, Failure};
use crate::output;

const SOURCE: &str = "phy-console estop";

pub(super) fn estop(folder: Option<&Path>) -> Result<Exit, Failure> {
    let workspaces = match folder {
        Some(folder) => vec![super::open(folder)?],
        None => control::running_workspaces(),
    };
    if workspaces.is_empty() {
        return Err(Failure::failed(
            "no running workspace was found, so nothing was stopped; name one with --workspace",
        ));
    }
    // Every watchdog is told before any disk is touched or any answer is awaited.
    let halts: Vec<Halt> = workspaces.iter().map(|workspace| Halt::tell(workspace, SOURCE)).collect();
    for problem in halts.iter().filter_map(|halt| halt.latch().err()) {
        output::warn(&format!("warning: the stop will not outlast a restart: {problem}"));
    }
    let mut exit = Exit::Done;
    for (workspace, confirmation) in workspaces.iter().zip(halts.into_iter().map(Halt::confirm)) {
        let line = format!("{}: {confirmation}", workspace.root().display());
        if confirmation.is_whole() {
            output::say(&line);
        } else {
            output::warn(&line);
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}

pub(super) fn reset(workspace: &Workspace, is_confirmed: bool) -> Result<Exit, Failure> {
    if !is_confirmed
        && std::io::stdin().is_terminal()
        && std::io::stderr().is_terminal()
        && !confirm(workspace)
    {
        return Err(Failure::failed("not reset"));
    }
    let mut clients = watchdogs(workspace);
    if clients.is_empty() {
        if latch::read(workspace).is_some() && latch::request_file(workspace).is_none() {
            void_queues(workspace).map_err(Failure::failed)?;
        }
        latch::clear(workspace).map_err(Failure::failed)?;
        output::say("reset; no watchdog is running, so nothing moves until one is started");
    } else {
        clients.iter_mut().try_for_each(|(_, client)| client.call(&Request::Reset).map(drop))?;
        let is_paused =
            clients.iter_mut().any(|(_, client)| client.status().is_ok_and(|status| status.paused));
        output::say(if is_paused {
            "reset; nothing moves until `phy-console resume`"
        } else {
            "the e-stop was not latched"
        });
    }
    Ok(Exit::Done)
}

fn confirm(workspace: &Workspace) -> bool {
    let robots: Vec<&str> = workspace.robots().iter().map(|robot| robot.id.as_str()).collect();
    output::confirm(&format!("Clear the e-stop of {}? Nothing moves until you resume.", robots.join(", ")))
}

/// What a watchdog would have done at the stop, had one been running.
fn void_queues(workspace: &Workspace) -> Result<(), Problem> {
    for file in workspace.robots().iter().map(QueueFile::of) {
        let mut draft = file.draft()?;
        let pending = draft.queue.entries.iter_mut().filter(|entry| entry.status == Some(Status::Pending));
        if pending.map(|entry| entry.show(&Outcome::cancelled("Cancelled by the e-stop"))).count() > 0 {
            file.publish(&draft)?;
        }
    }
    Ok(())
}

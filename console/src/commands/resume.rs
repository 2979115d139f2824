//! `resume`: it lists the waiting work, and starts it only if the operator agrees.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use phy_workspaces::control::{Client, Request};
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::files::sessions;
use phy_workspaces::journal::Journal;
use phy_workspaces::{Problem, Workspace};

use super::tending::ask;
use super::{no_watchdog, watchdogs};
use crate::exit::{Exit, Failure};
use crate::host::waiting::{self, Waiting};
use crate::{cli, output};

const PERIOD: Duration = Duration::from_millis(50);
const DROP_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn run(workspace: &Workspace, options: &cli::Resume) -> Result<Exit, Failure> {
    let mut clients = watchdogs(workspace);
    if clients.is_empty() {
        return Err(no_watchdog(workspace));
    }
    let (mut is_paused, mut is_latched, mut is_real) = (false, false, false);
    for (_, client) in &mut clients {
        let status = client.status()?;
        (is_paused, is_latched) = (is_paused || status.paused, is_latched || status.estop);
        is_real |= !client.telemetry()?.is_simulated;
    }
    // A latched watchdog refuses below, and says why.
    if is_paused && !is_latched {
        match options.drops {
            true => drop_all(workspace, &mut clients)?,
            false => agree(workspace, options.yes, is_real)?,
        }
    }
    clients.iter_mut().try_for_each(|(_, client)| client.call(&Request::Resume).map(drop))?;
    output::say("resumed");
    Ok(Exit::Done)
}

fn find(workspace: &Workspace) -> Vec<Waiting> {
    let unreadable = |problem: Problem| vec![Waiting::Unreadable { problem: problem.to_string() }];
    let mut work = Vec::new();
    for robot in workspace.robots() {
        let queue = QueueFile::of(robot).read();
        work.extend(
            queue.map_or_else(unreadable, |queue| waiting::actions(&robot.id, &queue.entries).collect()),
        );
    }
    // The journal knows of an action's end before its file does.
    if let Ok(Some(journal)) = Journal::open_to_read(&workspace.journal_file()) {
        let is_over = |robot, id| {
            journal.action(robot, id).ok().flatten().is_some_and(|record| record.outcome.status.is_final())
        };
        let open = work
            .iter()
            .filter(|work| !matches!(work, Waiting::Action { robot, id, .. } if is_over(robot, id)));
        work = open.cloned().collect();
    }
    let entries = sessions::read(&workspace.sessions_file());
    work.extend(entries.map_or_else(unreadable, |entries| waiting::sessions(&entries).collect()));
    work
}

fn list(heading: &str, work: &[Waiting]) {
    output::warn(heading);
    waiting::lines(work).for_each(|line| output::warn(&line));
}

/// A script may start a simulator's work unasked. More may be queued while a person reads, so they are asked again.
fn agree(workspace: &Workspace, is_agreed: bool, is_real: bool) -> Result<(), Failure> {
    let (has_terminal, mut shown) =
        (std::io::stdin().is_terminal() && std::io::stderr().is_terminal(), Vec::new());
    loop {
        let work = find(workspace);
        if waiting::is_within(&work, &shown) {
            return Ok(());
        }
        list("this work is waiting:", &work);
        if is_agreed || !(has_terminal || is_real) {
            return Ok(());
        }
        if !has_terminal || ask("Start it?") != Some(true) {
            return Err(Failure::failed("not resumed; --yes starts the waiting work, and --drop cancels it"));
        }
        shown = work;
    }
}

fn drop_all(workspace: &Workspace, clients: &mut [(PathBuf, Client)]) -> Result<(), Failure> {
    let (began, mut work) = (Instant::now(), find(workspace));
    if !work.is_empty() {
        list("cancelling:", &work);
    }
    while !work.is_empty() {
        for waiting in work {
            match waiting {
                Waiting::Unreadable { problem } => {
                    return Err(Failure::failed(format!("not resumed: {problem}")));
                }
                _ if began.elapsed() > DROP_TIMEOUT => {
                    return Err(Failure::failed(format!("not resumed, as this still waits: {waiting}")));
                }
                // It may have ended by itself. Whatever is left is found again.
                Waiting::Session { id, .. } => drop(sessions::cancel(&workspace.sessions_file(), &id)),
                Waiting::Action { robot, id, .. } => {
                    let cancel = Request::Cancel { robot, id };
                    clients.iter_mut().for_each(|(_, client)| drop(client.call(&cancel)));
                }
            }
        }
        std::thread::sleep(PERIOD);
        work = find(workspace);
    }
    Ok(())
}

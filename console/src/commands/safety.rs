//! `estop`, `reset` and `resume`.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::control::{self, Client, Reply, Request, Stop, latch};
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::{Problem, Workspace, time};

use super::{no_watchdog, watchdogs};
use crate::exit::{Exit, Failure};
use crate::output;

const SOURCE: &str = "phy-console estop";
const CONFIRMATION_PATIENCE: Duration = Duration::from_secs(3);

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
    let tell = |workspace: &Workspace| {
        let clients = watchdogs(workspace).into_iter().map(|(_, client)| client);
        clients
            .filter(|client| client.send(&Request::Stop { source: SOURCE.to_owned() }).is_ok())
            .collect::<Vec<_>>()
    };
    let told: Vec<Vec<Client>> = workspaces.iter().map(tell).collect();
    let stop = Stop { source: SOURCE.to_owned(), at: time::stamp(), confirmed: false };
    let latched: Vec<_> = workspaces.iter().map(|workspace| latch::write(workspace, &stop)).collect();
    let deadline = Instant::now() + CONFIRMATION_PATIENCE;
    let mut exit = Exit::Done;
    for ((workspace, clients), latched) in workspaces.iter().zip(told).zip(latched) {
        let confirmed: Vec<String> =
            clients.into_iter().flat_map(|client| await_confirmation(client, deadline)).collect();
        let unconfirmed: Vec<&str> = workspace
            .robots()
            .iter()
            .map(|robot| robot.id.as_str())
            .filter(|id| !confirmed.iter().any(|known| known == id))
            .collect();
        let root = workspace.root().display();
        if let Err(problem) = &latched {
            output::warn(&format!("warning: the stop will not outlast a restart: {problem}"));
        }
        if unconfirmed.is_empty() && !confirmed.is_empty() {
            output::say(&format!("{root}: stopped and latched; confirmed by {}", confirmed.join(", ")));
        } else {
            let on_disk = if latched.is_ok() { "latched on disk, but " } else { "" };
            let robots = unconfirmed.join(", ");
            output::warn(&format!(
                "{root}: {on_disk}the stop is UNCONFIRMED: no watchdog reports a standstill of {robots}. If anything moves, cut its power"
            ));
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}

/// The watchdog's robots, once they are all measured at a standstill; none if that does not come in time.
fn await_confirmation(mut client: Client, deadline: Instant) -> Vec<String> {
    let _ = client.set_patience(Some(
        deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(200)),
    ));
    while let Ok(Reply::Status(status)) = client.receive() {
        if status.stop.is_some_and(|stop| stop.confirmed) {
            return status.robots.into_iter().map(|robot| robot.id).collect();
        }
        std::thread::sleep(Duration::from_millis(2));
        if Instant::now() > deadline || client.send(&Request::Status).is_err() {
            break;
        }
    }
    Vec::new()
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
    let question = phy_workspaces::text::printable(&format!(
        "Clear the e-stop of {}? Nothing moves until you resume. [y/N] ",
        robots.join(", ")
    ));
    let mut answer = String::new();
    let asked = std::io::stderr()
        .write_all(question.as_bytes())
        .and_then(|()| std::io::stdin().read_line(&mut answer));
    asked.is_ok() && answer.trim().to_lowercase().starts_with('y')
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

pub(super) fn resume(workspace: &Workspace) -> Result<Exit, Failure> {
    let mut clients = watchdogs(workspace);
    if clients.is_empty() {
        return Err(no_watchdog(workspace));
    }
    clients.iter_mut().try_for_each(|(_, client)| client.call(&Request::Resume).map(drop))?;
    output::say("resumed");
    Ok(Exit::Done)
}

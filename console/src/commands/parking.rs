//! Parking real arms as a watchdog ends with no console.

use std::sync::mpsc::Receiver;
use std::time::Duration;

use phy_watchdog::Connection;
use phy_workspaces::Workspace;
use phy_workspaces::action::{self, Action};
use phy_workspaces::control::{Reply, Request, Status, Telemetry};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::PARK;
use phy_workspaces::text::fresh_id;

use crate::output;

const PERIOD: Duration = Duration::from_millis(20);

fn powered(status: &Status, telemetry: &Telemetry) -> Vec<String> {
    let robots = status.robots.iter().zip(&telemetry.postures);
    robots.filter(|(_, posture)| posture.has_torque).map(|(robot, _)| robot.id.clone()).collect()
}

/// What is stopped or paused stays as it is.
pub(super) fn park(
    connection: &Connection,
    replies: &Receiver<Reply>,
    workspace: &Workspace,
    is_broken_off: impl Fn() -> bool,
) {
    let call = |request| {
        connection.send(request);
        connection.next_reply(replies)
    };
    let Some(Reply::Status(status)) = call(Request::Status) else { return };
    let mut robots = powered(&status, &connection.telemetry());
    robots.retain(|id| connection.profiles().iter().any(|profile| profile.id == *id && profile.can(PARK)));
    if !status.paused
        && !robots.is_empty()
        && !is_broken_off()
        && let Ok(journal) = Journal::open(&workspace.journal_file())
        && call(Request::TakeControl { name: "the closing watchdog".to_owned() }) == Some(Reply::Done)
    {
        // One at a time, since their ways were not planned together.
        for robot in robots {
            let action = Action { id: fresh_id(), action_type: PARK.to_owned(), ..Action::default() };
            output::warn(&format!("parking {robot}; another signal stops it"));
            let mut is_waiting =
                call(Request::Submit { robot: robot.clone(), action: Box::new(action.clone()) })
                    == Some(Reply::Done);
            while is_waiting && !is_broken_off() {
                std::thread::sleep(PERIOD);
                let outcome = journal.action(&robot, &action.id).ok().flatten().map(|record| record.outcome);
                let outcome = outcome.filter(|outcome| outcome.status.is_final());
                is_waiting = outcome.is_none()
                    && matches!(call(Request::Status), Some(Reply::Status(status)) if !status.paused);
                if let Some(outcome) = outcome.filter(|outcome| outcome.status != action::Status::Completed) {
                    output::warn(&format!("{robot} is not parked: {}", outcome.result));
                }
            }
        }
    }
}

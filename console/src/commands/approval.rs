//! `--approve` with no dashboard: each question goes to standard error, and its answer comes from standard input.

use std::path::Path;
use std::time::Duration;

use phy_workspaces::action::summary;
use phy_workspaces::control::{Client, LinkError, Steer};

use crate::output;

const PERIOD: Duration = Duration::from_millis(10);

/// Asks for as long as the watchdog runs. Anything but a yes rejects, and so does the end of the input.
pub(super) fn spawn(socket: &Path) -> Result<(), LinkError> {
    let mut client = Client::connect(socket)?;
    std::thread::spawn(move || {
        let mut answered = None;
        while let Ok(telemetry) = client.telemetry() {
            let Some((robot, action)) = telemetry
                .asks
                .into_iter()
                .find(|(robot, action)| answered != Some((robot.clone(), action.id.clone())))
            else {
                std::thread::sleep(PERIOD);
                continue;
            };
            let rehearsals = telemetry.rehearsals.iter().filter(|(rehearsed, _)| *rehearsed == robot);
            rehearsals.for_each(|(_, rehearsal)| output::warn(&format!("{robot}: {}", rehearsal.prospect)));
            output::warn(&format!(
                "approve {robot} {}? [y/N]",
                summary(&action.action_type, &action.parameters)
            ));
            let (is_accepted, id) = (output::hears_yes(), action.id);
            answered = Some((robot.clone(), id.clone()));
            let answer = if is_accepted { Steer::Approve { robot, id } } else { Steer::Reject { robot, id } };
            // A console may have answered first.
            let _ = client.steer(&answer).and_then(|()| client.receive());
        }
    });
    Ok(())
}

//! Silence means stop: from the supervising console, and from a driver.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use phy_workspaces::control::Supervision;

use crate::locked;
use crate::shared::Shared;

const PERIOD: Duration = Duration::from_millis(50);

/// Runs until `done` closes. `timeouts` has an entry for each driver.
pub(crate) fn watch_signs_of_life(shared: &Shared, timeouts: &[(String, Duration)], done: &Receiver<()>) {
    // Silence is counted in our own turns, so that a frozen process does not blame its drivers on waking.
    let mut silences = vec![(0, Duration::ZERO); timeouts.len()];
    while done.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
        let is_latched = shared.interlock.state().latch.is_some();
        let (_, is_paused) = shared.interlock.glance();
        if let Some(heartbeat) = locked(&shared.supervisor).as_ref().filter(|heartbeat| heartbeat.is_late()) {
            let is_handled =
                if heartbeat.supervision == Supervision::BeatOrStop { is_latched } else { is_paused };
            if !is_handled {
                heartbeat.lose(&shared.interlock, "the console fell silent");
            }
        }
        for (index, ((name, timeout), (pulse, silence))) in timeouts.iter().zip(&mut silences).enumerate() {
            let mut board = locked(&shared.board);
            let health = &mut board.drivers[index];
            *silence = if health.pulse == *pulse { *silence + PERIOD } else { Duration::ZERO };
            *pulse = health.pulse;
            if *silence > *timeout && health.fault.is_none() {
                let fault = format!("the driver `{name}` does not answer");
                health.fault = Some(fault.clone());
                drop(board);
                shared.interlock.stop(&fault);
                shared.report_lost_driver(index, fault);
            }
        }
    }
}

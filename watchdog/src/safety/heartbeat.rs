//! The supervising console's signs of life.

use std::time::{Duration, Instant};

use phy_workspaces::control::Supervision;

use super::Interlock;

/// Consoles beat ten times a second. With the monitor's own period this stays within 500 ms.
const BEAT_TIMEOUT: Duration = Duration::from_millis(350);

pub(crate) struct Heartbeat {
    pub connection: u64,
    pub supervision: Supervision,
    pub last: Instant,
}

impl Heartbeat {
    pub fn is_late(&self) -> bool {
        self.supervision != Supervision::OpenSocket && self.last.elapsed() > BEAT_TIMEOUT
    }

    pub fn lose(&self, interlock: &Interlock, cause: &str) {
        match self.supervision {
            Supervision::BeatOrStop => interlock.stop(cause),
            Supervision::BeatOrPause | Supervision::OpenSocket => interlock.pause(cause),
        }
    }
}

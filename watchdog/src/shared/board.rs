//! What the threads post for `status` to read. Nobody holds its lock across a call that can block.

use std::ops::Range;
use std::time::Instant;

use phy_workspaces::Problem;
use phy_workspaces::control::{Presence, RobotStatus, Speed, Status, Telemetry};
use phy_workspaces::scene::Scene;

use crate::safety::Interlock;

#[derive(Default)]
pub(crate) struct Board {
    pub robots: Vec<RobotStatus>,
    pub telemetry: Telemetry,
    pub drivers: Vec<DriverHealth>,
    pub tick: u64,
    pub seconds: f64,
    pub speed: Option<Speed>,
    pub problems: Vec<Problem>,
    pub session_problems: Vec<Problem>,
    /// For each lane, whether a session has it.
    pub in_session: Vec<bool>,
    /// As of the last `Settled`.
    pub scene: Scene,
}

#[derive(Clone, Default)]
pub(crate) struct DriverHealth {
    /// Goes up with each turn of the driver's loop.
    pub pulse: u64,
    /// The newest epoch in which all its robots were measured at a standstill.
    pub still_in_epoch: u64,
    /// They were at one when they were last measured.
    pub is_still: bool,
    /// When that measurement stops counting. `None` in a world that moves only when it is ticked.
    pub stale_at: Option<Instant>,
    /// Its robots among all.
    pub lanes: Range<usize>,
    pub fault: Option<String>,
    pub warning: Option<String>,
}

impl DriverHealth {
    fn is_measured(&self) -> bool {
        self.stale_at.is_none_or(|stale_at| Instant::now() < stale_at)
    }
}

impl Board {
    /// All robots have come to a standstill in this epoch or a later one, and are at one now.
    pub fn is_still_since(&self, epoch: u64) -> bool {
        self.drivers
            .iter()
            .all(|driver| driver.still_in_epoch >= epoch && driver.is_still && driver.is_measured())
    }

    pub fn status(&self, interlock: &Interlock) -> Status {
        let state = interlock.state();
        let mut status = Status {
            watchdog: Presence::Running,
            estop: state.latch.is_some(),
            paused: state.pause.is_some(),
            robots: self.robots.clone(),
            stop: None,
            pause_reason: state.pause,
            control: state.operator.map(|operator| operator.name),
            speed: self.speed,
            tick: self.tick,
            seconds: self.seconds,
            problems: self.problems.iter().chain(&self.session_problems).cloned().collect(),
        };
        for driver in self.drivers.iter().filter(|driver| !driver.is_measured()) {
            status.robots[driver.lanes.clone()].iter_mut().for_each(|robot| robot.unmeasured = true);
        }
        if let Some(mut latch) = state.latch {
            latch.stop.confirmed = self.is_still_since(latch.epoch);
            status.stop = Some(latch.stop);
        }
        status.problems.extend(
            self.drivers
                .iter()
                .filter_map(|driver| driver.fault.clone().or_else(|| driver.warning.clone()))
                .map(Problem::new),
        );
        status
    }
}

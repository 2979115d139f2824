//! Watching robots that have no command: they must come to a standstill, and stay at it.

use std::time::{Duration, Instant};

use phy_workspaces::profile::PARK;

use super::{Robot, Runner};

/// A robot at rest that is knocked, or whose load is taken from it, is still again sooner than this.
const JOLT_S: f64 = 0.3;
/// However patient the watchdog is with a driver, a standstill that was measured longer ago counts for nothing.
const MAX_STANDSTILL_AGE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub(super) struct Idle {
    /// It has been measured still since its last command or stop.
    has_rested: bool,
    /// The tick since which it has been moving.
    moving_since: Option<u64>,
    /// It has moved for too long, and has not been still since.
    is_runaway: bool,
}

impl Idle {
    /// A driver may report motion until its robot has answered a stop.
    pub fn note_stop(&mut self) {
        (self.has_rested, self.moving_since) = (false, None);
    }
}

impl Runner {
    /// Latches the stop for a robot that moves with no command, and tells it to stop again while it does.
    pub(super) fn watch_idle(&mut self, robot: usize, now: u64) {
        let (state, braking_s) = (self.driver.state(robot), self.braking_timeout_s(robot));
        // An arm with its torque off is meant to be moved by hand.
        let is_limp = self.robots[robot].profile.can(PARK) && !state.has_torque;
        let Robot { idle, running, .. } = &mut self.robots[robot];
        if running.is_some() || self.shared.terms[self.lanes.start + robot].is_simulated {
            *idle = Idle::default();
        } else if !state.is_moving || is_limp {
            *idle = Idle { has_rested: !state.is_moving, ..Idle::default() };
        } else if self.time.clock.seconds(now.saturating_sub(*idle.moving_since.get_or_insert(now)))
            > if idle.has_rested { JOLT_S } else { braking_s }
        {
            idle.is_runaway = true;
            self.post(false);
            self.shared.interlock.stop(&self.runaway(robot));
        }
    }

    fn runaway(&self, robot: usize) -> String {
        format!("{} moves with no command", self.robots[robot].profile.id)
    }

    pub(super) fn uncommanded_motion(&self) -> Option<String> {
        self.robots.iter().position(|robot| robot.idle.is_runaway).map(|robot| self.runaway(robot))
    }

    /// When what the driver now says of its robots stops counting as a measurement.
    pub(super) fn stale_at(&self) -> Option<Instant> {
        match self.fault {
            Some(_) => Some(Instant::now()),
            None if self.time.clock.can_hold => None,
            None => Some(Instant::now() + self.time.clock.patience.min(MAX_STANDSTILL_AGE)),
        }
    }
}

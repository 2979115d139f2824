//! Whether a driver's time passes, and how fast.

use phy_hal::Clock;
use phy_workspaces::control::Speed;

use super::pace::Pace;

pub(super) struct Time {
    pub clock: Clock,
    pub pace: Pace,
    pub is_paused: bool,
    is_held: bool,
    settlements: u64,
}

impl Time {
    /// It begins held, if it can be.
    pub fn new(clock: Clock, speed: Speed) -> Self {
        Self {
            clock,
            pace: Pace::new(clock.tick, speed),
            is_paused: false,
            is_held: clock.can_hold,
            settlements: 0,
        }
    }

    pub fn set_speed(&mut self, speed: Speed) {
        self.pace = Pace::new(self.clock.tick, speed);
    }

    /// Holds it if it can be held, and returns the number of this settlement.
    pub fn hold(&mut self) -> u64 {
        self.settlements += 1;
        self.is_held = self.clock.can_hold;
        self.settlements
    }

    /// Does nothing if there has been a later settlement.
    pub fn release(&mut self, settlement: u64) {
        self.is_held &= settlement != self.settlements;
    }

    pub fn is_held_or_paused(&self) -> bool {
        self.is_held || self.is_paused
    }
}

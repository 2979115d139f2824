use std::time::{Duration, Instant};

use phy_workspaces::control::Speed;

/// A runner that has fallen further behind than this does not hurry to catch up.
const MAX_DEBT: Duration = Duration::from_millis(50);

/// When the next tick is due on the wall clock.
pub(super) struct Pace {
    tick: Duration,
    pub speed: Speed,
    due: Instant,
}

impl Pace {
    pub fn new(tick: Duration, speed: Speed) -> Self {
        Self { tick, speed, due: Instant::now() }
    }

    pub fn time_left(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    /// Braking is never shown in slow motion, so that a stop is confirmed promptly. What an operator steers keeps their time.
    pub fn count_tick(&mut self, is_braking: bool, is_steered: bool) {
        let now = Instant::now();
        self.due = match if is_steered { Speed::Times(1.0) } else { self.speed } {
            Speed::Max => now,
            Speed::Times(factor) => {
                let period = self.tick.div_f64(if is_braking { factor.max(1.0) } else { factor });
                self.due.max(now.checked_sub(MAX_DEBT).unwrap_or(now)) + period
            }
        };
    }

    /// The ticks that have come due in a world at rest, where even `max` keeps real time.
    pub fn take_idle_ticks(&mut self) -> u64 {
        let period = self.tick.div_f64(if let Speed::Times(factor) = self.speed { factor } else { 1.0 });
        let ticks = self.due.elapsed().div_duration_f64(period).floor();
        self.due += period.mul_f64(ticks);
        ticks as u64
    }

    /// Forgets the time that has passed, as after a pause.
    pub fn restart(&mut self) {
        self.due = Instant::now();
    }
}

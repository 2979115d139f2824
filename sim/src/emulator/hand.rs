//! A person's hand on a joint.

use crate::TICK_S;

/// It carries the joint to an angle, starting and ending at rest, and keeps it there.
#[derive(Clone, Copy)]
pub(super) struct Hand {
    from: f64,
    to: f64,
    seconds: f64,
    elapsed_s: f64,
}

impl Hand {
    pub fn carrying(from: f64, to: f64, seconds: f64) -> Self {
        Self { from, to, seconds, elapsed_s: 0.0 }
    }

    pub fn holding(angle: f64) -> Self {
        Self::carrying(angle, angle, 0.0)
    }

    pub fn angle(&self) -> f64 {
        let done = if self.elapsed_s < self.seconds { self.elapsed_s / self.seconds } else { 1.0 };
        self.from + (self.to - self.from) * done * done * (3.0 - 2.0 * done)
    }

    pub fn step(&mut self) {
        self.elapsed_s += TICK_S;
    }
}

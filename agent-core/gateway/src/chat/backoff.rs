//! Rests that double, from one try to the next.

use std::time::Duration;

#[derive(Default)]
pub(super) struct Backoff(u32);

impl Backoff {
    pub const FIRST: Duration = Duration::from_millis(250);
    const LONGEST: Duration = Duration::from_secs(30);

    pub fn is_fresh(&self) -> bool {
        self.0 == 0
    }

    pub fn next(&mut self) -> Duration {
        self.0 = (self.0 + 1).min(16);
        (Self::FIRST * (1 << (self.0 - 1))).min(Self::LONGEST)
    }
}

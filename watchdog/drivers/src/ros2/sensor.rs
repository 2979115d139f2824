//! A sensor's last word, and whether it can still be trusted.

use std::time::{Duration, Instant};

use super::messages::Time;

pub(super) const MAX_AGE: Duration = Duration::from_millis(500);

pub(super) struct Latest<T>(Option<(T, Time, Instant)>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Latest<T> {
    /// Age counts from arrival, since the robot's clock is not ours. A stamp that repeats is an old measurement
    /// sent again, unless the robot stamps nothing.
    pub fn take_in(&mut self, value: T, stamp: Time) {
        if stamp == Time::default() || self.0.as_ref().is_none_or(|(_, last, _)| *last != stamp) {
            self.0 = Some((value, stamp, Instant::now()));
        }
    }

    pub fn fresh(&self) -> Option<&T> {
        self.0.as_ref().filter(|(.., arrived)| arrived.elapsed() < MAX_AGE).map(|(value, ..)| value)
    }

    pub fn last(&self) -> Option<&T> {
        self.0.as_ref().map(|(value, ..)| value)
    }

    pub fn is_newer_than(&self, moment: Instant) -> bool {
        self.0.as_ref().is_some_and(|(.., arrived)| *arrived > moment)
    }

    /// The time by the robot's own clock, which may be off or simulated.
    pub fn now(&self) -> Time {
        self.0.as_ref().map_or(Time::default(), |(_, stamp, arrived)| {
            Time::of(stamp.seconds() + arrived.elapsed().as_secs_f64())
        })
    }
}

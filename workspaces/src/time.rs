//! Wall-clock stamps as the files carry them, and a monotonic clock for deadlines that processes share.
//! Nothing that decides a motion reads a stamp.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

use crate::platform;

static BOOT: LazyLock<String> = LazyLock::new(platform::boot_id);

/// An `Instant` that can be stored, and that means the same to every process of this machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    boot: String,
    uptime: Duration,
}

impl Moment {
    pub fn now() -> Self {
        Self::after(Duration::ZERO)
    }

    pub fn after(wait: Duration) -> Self {
        Self { boot: BOOT.clone(), uptime: platform::uptime().saturating_add(wait) }
    }

    /// A moment from before a reboot has passed, since nobody knows how long the machine was off.
    pub fn remaining(&self) -> Duration {
        if self.boot == *BOOT { self.uptime.saturating_sub(platform::uptime()) } else { Duration::ZERO }
    }

    /// `None` for a moment from before a reboot.
    pub fn elapsed(&self) -> Option<Duration> {
        (self.boot == *BOOT).then(|| platform::uptime().saturating_sub(self.uptime))
    }
}

/// UTC in whole seconds, such as `2026-03-17T10:20:30Z`.
pub fn stamp() -> String {
    stamp_ago(0.0)
}

pub(crate) fn stamp_ago(seconds: f64) -> String {
    let now = Timestamp::now();
    let then = SignedDuration::try_from_secs_f64(seconds).ok().and_then(|age| now.checked_sub(age).ok());
    then.unwrap_or(now).strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// UTC with microseconds.
pub fn precise_stamp() -> String {
    format!("{:.6}", Timestamp::now())
}

/// As people write one, such as `90s`, `2h 30m` or `3 days`.
pub fn duration(text: &str) -> Option<Duration> {
    let span: Span = text.trim().to_lowercase().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// `mm:ss`, with hours in front once there are any.
pub fn clock_face(seconds: f64) -> String {
    let whole = seconds as u64;
    let (hours, minutes, seconds) = (whole / 3600, whole / 60 % 60, whole % 60);
    if hours > 0 {
        format!("{hours}:{minutes:02}:{seconds:02}")
    } else {
        format!("{minutes:02}:{seconds:02}")
    }
}

/// Of an ISO time, since 1970. One with no offset counts as UTC.
pub(crate) fn microseconds(stamp: &str) -> Option<i64> {
    stamp.parse().or_else(|_| format!("{stamp}Z").parse()).ok().map(|at: Timestamp| at.as_microsecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_moment_holds_until_a_reboot() {
        let hour = Duration::from_secs(3600);
        let stored: Moment = serde_json::from_value(serde_json::json!(Moment::after(hour))).unwrap();
        assert!((hour / 2..=hour).contains(&stored.remaining()) && !stored.boot.is_empty());
        let rebooted = Moment { boot: "an earlier one".to_owned(), ..stored };
        assert_eq!((rebooted.remaining(), rebooted.elapsed()), (Duration::ZERO, None));
    }
}

//! Wall-clock stamps as the files carry them. Nothing that decides a motion reads these.

use jiff::{SignedDuration, Timestamp};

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

//! The stand-in operator: resets a stop once its cause is gone, and ends an episode that goes on too long.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use phy_agent_core::AgentError;
use phy_watchdog::Watchdog;
use phy_workspaces::control::{LinkError, Reply, Request};

use crate::DirectLink;

pub(super) const PERIOD: Duration = Duration::from_millis(10);
/// Nobody would go on resetting a robot that keeps stopping.
const MAX_RESETS: u32 = 8;
/// How long the cause of a stop may last.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

/// Why the operator no longer watches.
pub(super) enum Leave {
    /// The agent has finished by itself.
    Finished,
    GaveUp(String),
    /// The whole campaign was stopped, so the episode does not count.
    CalledOff,
}

pub(super) struct Operator<'a> {
    pub link: DirectLink,
    pub resets: u32,
    time_limit: Duration,
    is_called_off: &'a AtomicBool,
}

impl<'a> Operator<'a> {
    pub fn new(watchdog: &Watchdog, time_limit_s: u32, is_called_off: &'a AtomicBool) -> Self {
        let time_limit = Duration::from_secs(time_limit_s.into());
        Self { link: DirectLink::new(watchdog), resets: 0, time_limit, is_called_off }
    }

    pub fn watch(&mut self, mut has_finished: impl FnMut() -> bool) -> Result<Leave, AgentError> {
        let (began, mut stopped_since) = (Instant::now(), None);
        loop {
            let is_finished = has_finished();
            if self.is_called_off.load(Ordering::SeqCst) {
                return Ok(Leave::CalledOff);
            } else if is_finished {
                return Ok(Leave::Finished);
            } else if began.elapsed() > self.time_limit {
                return Ok(Leave::GaveUp(format!("it passed the time limit of {:?}", self.time_limit)));
            }
            if let Reply::Status(status) = self.link.call(Request::Status)?
                && let Some(stop) = status.stop.filter(|_| status.estop)
            {
                if self.resets == MAX_RESETS {
                    let why = format!("it stopped again after {MAX_RESETS} resets: {}", stop.source);
                    return Ok(Leave::GaveUp(why));
                } else if self.reset()? {
                    stopped_since = None;
                } else if stopped_since.get_or_insert_with(Instant::now).elapsed() > STOP_TIMEOUT {
                    return Ok(Leave::GaveUp(format!("the stop could not be reset: {}", stop.source)));
                }
            }
            std::thread::sleep(PERIOD);
        }
    }

    /// `false` for as long as the watchdog refuses, which it does until the driver answers and all stands still.
    fn reset(&mut self) -> Result<bool, AgentError> {
        let reset = self.link.call(Request::Reset).and_then(|_| {
            self.resets += 1;
            // An audit settles the world, so the agent goes on from the same scene however late we are.
            self.link.audit(&[])?;
            self.link.call(Request::Resume)
        });
        match reset {
            Err(AgentError::Link(LinkError::Refused(_))) => Ok(false),
            other => other.map(|_| true),
        }
    }
}

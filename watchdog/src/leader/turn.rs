//! One teleoperation or takeover, from the operator's key to its end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use phy_hal::target::{Code, Fault};

use crate::locked;
use crate::safety::Interlock;

/// A supervising console's silence is noticed sooner. This is for one that only visits.
const MAX_SILENCE: Duration = Duration::from_secs(1);

pub(crate) struct Turn {
    pub lane: usize,
    /// The operator's.
    pub connection: u64,
    /// The id of its session, unless it takes over from a policy.
    pub session: OnceLock<String>,
    epoch: u64,
    /// A client that has begun to beat must go on.
    last_beat: Mutex<Option<Instant>>,
    is_released: AtomicBool,
    is_abandoned: AtomicBool,
    is_verified: AtomicBool,
    breach: OnceLock<Fault>,
}

impl Turn {
    pub fn new(lane: usize, connection: u64, epoch: u64) -> Self {
        let (session, last_beat, is_released, is_abandoned, is_verified, breach) = Default::default();
        Self { lane, connection, session, epoch, last_beat, is_released, is_abandoned, is_verified, breach }
    }

    pub fn note_beat(&self) {
        *locked(&self.last_beat) = Some(Instant::now());
    }

    /// The operator has asked for its end.
    pub fn release(&self) {
        self.is_released.store(true, Ordering::SeqCst);
    }

    pub fn is_released(&self) -> bool {
        self.is_released.load(Ordering::SeqCst)
    }

    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::SeqCst);
    }

    pub fn note_verified(&self) {
        self.is_verified.store(true, Ordering::SeqCst);
    }

    pub fn is_verified(&self) -> bool {
        self.is_verified.load(Ordering::SeqCst)
    }

    /// Why it must be broken off, if it must. That stands when its cause has gone.
    pub fn check(&self, interlock: &Interlock) -> Result<(), Fault> {
        self.breach.get().cloned().map_or(Ok(()), Err)?;
        self.look(interlock).map_err(|fault| self.breach.get_or_init(|| fault).clone())
    }

    fn look(&self, interlock: &Interlock) -> Result<(), Fault> {
        let is_silent = locked(&self.last_beat).is_some_and(|beat| beat.elapsed() > MAX_SILENCE);
        match interlock.glance() {
            (epoch, _) if epoch != self.epoch => Err(Fault::new(Code::Stopped, interlock.state().cause)),
            (_, true) => Err(Fault::new(Code::Cancelled, "a pause")),
            _ if is_silent || self.is_abandoned.load(Ordering::SeqCst) => {
                // The operator may be among the robots, so no other work simply carries on.
                interlock.pause("the leader's console was lost");
                Err(Fault::new(Code::Cancelled, "the loss of the leader's console"))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_console_that_falls_silent_ends_the_turn_for_good_and_pauses_the_robots() {
        let (interlock, turn) = (Interlock::new(1), Turn::new(0, 0, 1));
        assert_eq!(turn.check(&interlock), Ok(()), "a client need not beat");
        *locked(&turn.last_beat) = Some(Instant::now() - 2 * MAX_SILENCE);
        let lost = Err(Fault::new(Code::Cancelled, "the loss of the leader's console"));
        assert_eq!((turn.check(&interlock), interlock.glance()), (lost.clone(), (1, true)));
        turn.note_beat();
        interlock.resume().unwrap();
        assert_eq!(turn.check(&interlock), lost);
    }
}
